-- MCX's Optode.Detector, and the faces of Session.BCFlags, which may detect too.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local jdata = require "gpusim.photon.mcx.jdata"
local mcx_sources = require "gpusim.photon.mcx.source"
local values = require "gpusim.photon.mcx.values"

local mcx_detectors = {}

local CONDITIONS = { a = "absorbing", r = "fresnel", m = "mirror", c = "cyclic" }

---@param list any
---@param origin number
---@return gpusim.photon.Detector[]
function mcx_detectors.read(list, origin)
  local detectors = {}
  for number, entry in ipairs(values.items(jdata.expand(list, "Optode.Detector"),
    "Optode.Detector")) do
    local what = ("Optode.Detector[%d]"):format(number)
    if check.is_list(entry) then
      local x, y, z, radius = table.unpack(arguments.numbers(entry, 4, what))
      entry = { Pos = { x, y, z }, R = radius }
    end
    local detector = values.members(entry, { "Pos", "R", "Dir" }, what)
    detectors[number] = { position = arguments.vector(detector.Pos, what .. ".Pos") - origin,
      radius = arguments.within(detector.R, what .. ".R", 0) }
    if detector.Dir then
      detectors[number].direction, detectors[number].focus =
        mcx_sources.read_direction(detector.Dir, what .. ".Dir")
    end
  end
  return detectors
end

---Six letters for the faces' conditions, and six digits for whether they detect.
---@param options gpusim.photon.Options
---@param flags string
function mcx_detectors.set_boundaries(options, flags)
  flags = flags:lower()
  if not (flags:sub(1, 6):find("^[_armc]*$") and flags:sub(7):find("^[01]*$") and #flags <= 12) then
    check.fail("Session.BCFlags must be up to six of the letters _ a r m c, then up to six of 0 "
      .. "and 1, not '%s'", flags)
  end
  local boundary = {}
  for i, face in ipairs(arguments.FACES) do
    boundary[face] = CONDITIONS[flags:sub(i, i)]
    if flags:sub(6 + i, 6 + i) == "1" then table.insert(options.detectors, { face = face }) end
  end
  options.boundary = boundary
end

return mcx_detectors
