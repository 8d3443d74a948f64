-- Amplified spontaneous emission in a disc of Yb:YAG. The disc is pumped through its top, and a
-- ring of absorbing cladding surrounds it.
--   ./dev run examples/ase_disc.lua -D rtol=0.005 -o out     (open out/ase.vtu in ParaView)
local ase = require "gpusim.ase"
local gs = require "gpusim"

local radius, height = 2.0, 0.6 -- cm
local spot, cladding_radius = 1.2, 1.75
local rings, planes = gs.const("rings", 8), gs.const("planes", 5)

---A Lorentzian line at 1030 nm.
---@param peak number in cm²
---@return gpusim.ase.Curve
local function line(peak)
  local curve = { wavelengths = {}, values = {} }
  for i = 1, 81 do
    curve.wavelengths[i] = 1010 + (i - 1) / 2
    curve.values[i] = peak / (1 + ((curve.wavelengths[i] - 1030) / 3) ^ 2)
  end
  return curve
end

local face = { inside = 1.82, outside = 1 }

return ase.model {
  name = "ase_disc",
  crystal = ase.crystal {
    mesh = ase.disc { radius = radius, height = height, rings = rings, planes = planes },
    density = 2.8e20,
    lifetime = 9.5e-4,
    beta = function(x, y, z)
      return 0.2 * math.exp(-((x ^ 2 + y ^ 2) / spot ^ 2) ^ 4 - 1.5 * (height - z))
    end,
    emission = line(2.2e-20),
    absorption = line(1.2e-21),
    cladding = {
      triangles = function(x, y) return x ^ 2 + y ^ 2 > cladding_radius ^ 2 end,
      absorption = 5,
    },
    bottom = face,
    top = face,
  },
  method = gs.const("method", "outward"),
  reflections = gs.const("reflections", true),
  rays = gs.const("rays", 2048),
  rtol = gs.const("rtol", 0.0),
}
