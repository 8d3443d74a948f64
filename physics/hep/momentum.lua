-- Four-vectors, with the metric (+, -, -, -) and the beams along z.

---@class gpusim.hep.Momentum
---@field e number
---@field x number
---@field y number
---@field z number
---@operator add(gpusim.hep.Momentum): gpusim.hep.Momentum
---@operator sub(gpusim.hep.Momentum): gpusim.hep.Momentum
---@operator mul(number): gpusim.hep.Momentum
---@operator unm: gpusim.hep.Momentum
local Momentum = {}
Momentum.__index = Momentum

---@param e number
---@param x number
---@param y number
---@param z number
---@return gpusim.hep.Momentum
local function new(e, x, y, z) return setmetatable({ e = e, x = x, y = y, z = z }, Momentum) end

---@param q gpusim.hep.Momentum
function Momentum:__add(q) return new(self.e + q.e, self.x + q.x, self.y + q.y, self.z + q.z) end

---@param q gpusim.hep.Momentum
function Momentum:__sub(q) return new(self.e - q.e, self.x - q.x, self.y - q.y, self.z - q.z) end

function Momentum:__unm() return new(-self.e, -self.x, -self.y, -self.z) end

---@param p any a momentum and a number, in either order
---@param factor any
function Momentum.__mul(p, factor)
  if type(p) == "number" then p, factor = factor, p end
  return new(p.e * factor, p.x * factor, p.y * factor, p.z * factor)
end

function Momentum:__tostring()
  return ("(%s, %s, %s, %s)"):format(self.e, self.x, self.y, self.z)
end

---The product of the spatial parts.
---@param q gpusim.hep.Momentum
---@return number
function Momentum:dot3(q) return self.x * q.x + self.y * q.y + self.z * q.z end

---@param q gpusim.hep.Momentum
---@return number
function Momentum:dot(q) return self.e * q.e - self:dot3(q) end

---@return number
function Momentum:mass2() return self:dot(self) end

---0 for a space-like vector, which is what rounding may make of a massless one.
---@return number
function Momentum:mass() return math.sqrt(math.max(self:mass2(), 0.0)) end

---The length of the spatial part.
---@return number
function Momentum:length() return math.sqrt(self:dot3(self)) end

---@return number
function Momentum:pt2() return self.x * self.x + self.y * self.y end

---@return number
function Momentum:pt() return math.sqrt(self:pt2()) end

---@return number
function Momentum:cos_theta() return self.z / self:length() end

---@return number
function Momentum:phi() return math.atan(self.y, self.x) end

---@return number
function Momentum:rapidity() return math.log((self.e + self.z) / (self.e - self.z)) / 2 end

---The pseudorapidity, which is infinite on the beam axis.
---@return number
function Momentum:eta()
  local size = math.log((self:length() + math.abs(self.z)) / self:pt())
  return self.z < 0 and -size or size
end

---The distance in pseudorapidity and azimuth.
---@param q gpusim.hep.Momentum
---@return number
function Momentum:delta_r(q)
  local azimuth = math.atan(self.x * q.y - self.y * q.x, self.x * q.x + self.y * q.y)
  return math.sqrt((self:eta() - q:eta()) ^ 2 + azimuth ^ 2)
end

---From the rest frame of `frame` to the one in which it has that momentum.
---@param frame gpusim.hep.Momentum
---@param mass? number of `frame`, where it is known better than its components tell
---@return gpusim.hep.Momentum
function Momentum:boost(frame, mass)
  mass = mass or frame:mass()
  local product = self.e * frame.e + self:dot3(frame)
  local share = (self.e * mass + product) * (1 / (mass * (frame.e + mass)))
  return new(product * (1 / mass), self.x + share * frame.x, self.y + share * frame.y,
    self.z + share * frame.z)
end

---@param rapidity number which is added to its own
---@return gpusim.hep.Momentum
function Momentum:boost_z(rapidity)
  local grown = math.exp(rapidity)
  local plus, minus = (self.e + self.z) * (grown / 2), (self.e - self.z) * (0.5 / grown)
  return new(plus + minus, self.x, self.y, plus - minus)
end

---The same energy, in the opposite direction.
---@return gpusim.hep.Momentum
function Momentum:reversed() return new(self.e, -self.x, -self.y, -self.z) end

return new
