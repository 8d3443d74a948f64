-- MCX's older input format, .inp: a line for each setting, with comments after the numbers.
local check = require "gpusim.check"
local session = require "gpusim.photon.mcx.session"

---@class gpusim.photon.InpLines
---@field path string
---@field lines {number: integer, words: string[]}[] those that are not blank
---@field taken integer
local Lines = {}
Lines.__index = Lines

---@param text string
---@param path string
---@return gpusim.photon.InpLines
local function split(text, path)
  local lines, number = {}, 0
  for line in (text:gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n") do
    local words = {}
    for word in line:match("^[^#]*"):gmatch("%S+") do table.insert(words, word) end
    number = number + 1
    if #words > 0 then table.insert(lines, { number = number, words = words }) end
  end
  return setmetatable({ path = path, lines = lines, taken = 0 }, Lines)
end

---@param what string
---@return string[]
function Lines:words(what)
  self.taken = self.taken + 1
  if not self.lines[self.taken] then
    check.fail("%s: the file ends where a .inp file has %s", self.path, what)
  end
  return self.lines[self.taken].words
end

---@param what string
---@param least integer
---@param most? integer
---@return number[]
function Lines:numbers(what, least, most)
  local words, numbers = self:words(what), {}
  for i = 1, most or least do
    local word = words[i] or ""
    numbers[i] = tonumber(word)
    -- Something such as 1,5 is a mistake, and no comment.
    if not numbers[i] and (i <= least or word:find("^[-+.]?%d")) then
      check.fail("%s:%d: expected %d number%s here, for %s, but found %s", self.path,
        self.lines[self.taken].number, least, least > 1 and "s" or "", what,
        words[i] and check.describe(words[i]) or "fewer")
    end
    if not numbers[i] then break end
  end
  return numbers
end

---@param what string
---@param most integer of the numbers on its line
---@return integer count
---@return number? the second
function Lines:count(what, most)
  local count, second = table.unpack(self:numbers(what, 1, most))
  return check.integer(count, ("%s:%d: %s"):format(self.path, self.lines[self.taken].number, what),
    0), second
end

---@param lines gpusim.photon.InpLines
---@return table
local function read_domain(lines)
  local domain = { VolumeFile = lines:words("the volume's file")[1], Step = {}, Dim = {},
    Media = { { 0, 0, 1, 1 } } }
  for axis, name in ipairs { "x", "y", "z" } do
    domain.Step[axis], domain.Dim[axis] = table.unpack(
      lines:numbers("a voxel's edge and the number of voxels along " .. name, 2))
  end
  for label = 1, lines:count("the number of media", 1) do
    local mus, g, mua, n = table.unpack(lines:numbers("mus, g, mua and n of medium " .. label, 4))
    table.insert(domain.Media, { mua, mus, g, n })
  end
  return domain
end

---@param lines gpusim.photon.InpLines
---@return number[][]
local function read_detectors(lines)
  local detectors, count, radius = {}, lines:count("the number of detectors", 2)
  for number = 1, count do
    detectors[number] = lines:numbers("the position and radius of detector " .. number,
      radius and 3 or 4, 4)
    detectors[number][4] = detectors[number][4] or radius
  end
  return detectors
end

---@param text string
---@param path string
---@return table raw as if it were decoded from JSON
return function(text, path)
  local lines = split(text, path)
  local photons = lines:numbers("the number of photons", 1)[1]
  lines:numbers("a seed", 1) -- which MCX ignores
  local x, y, z, origin_type = table.unpack(lines:numbers("the source's position", 3, 4))
  local source = { Pos = { x, y, z }, Dir = lines:numbers("the source's direction", 3, 4) }
  local start, stop, width = table.unpack(lines:numbers("the gates' start, end and width", 3))
  local domain = read_domain(lines)
  domain.OriginType = origin_type
  local detectors = read_detectors(lines)
  if lines.taken < #lines.lines then
    source.Type = lines:words("the source's type")[1]
    source.Param1 = lines:numbers("the source's Param1", 4)
    source.Param2 = lines:numbers("the source's Param2", 4)
    if source.Type:lower():find("^pattern") then
      source.Pattern = { Data = lines:words("the pattern's file")[1] }
    end
  end
  return { Session = { Photons = photons, RNGSeed = session.DEFAULT_SEED }, Domain = domain,
    Forward = { T0 = start, T1 = stop, Dt = width },
    Optode = { Source = source, Detector = detectors } }
end
