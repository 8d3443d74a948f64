-- MCX's Domain and Shapes: the grid and its labels.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local formats = require "gpusim.photon.mcx.formats"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local read_shapes = require "gpusim.photon.mcx.shapes"
local shapes = require "gpusim.photon.shapes"
local values = require "gpusim.photon.mcx.values"
local voxels = require "gpusim.photon.mcx.voxels"

local volumes = {}

local PLANES = { "yz", "xz", "xy" }

---@param options gpusim.photon.Options
---@param format table
---@param list any
---@param origin number
local function paint(options, format, list, origin)
  if format.decode then check.fail("a list of shapes needs a Domain.MediaFormat with labels") end
  local scene = read_shapes(list, origin)
  if scene.size or not options.labels then
    options.size, options.labels, options.shapes = scene.size or options.size, scene.background, {}
  end
  local earlier = (options.shapes or {}) --[[@as table]]
  options.shapes = table.move(scene.shapes, 1, #scene.shapes, #earlier + 1, earlier)
end

---@param domain table<string, any>
---@return number
local function voxel_edge(domain)
  local unit = arguments.positive(domain.LengthUnit or 1, "Domain.LengthUnit")
  local x, y, z = table.unpack(arguments.numbers(domain.Step or { 1, 1, 1 }, 3, "Domain.Step"))
  if x ~= y or y ~= z then values.refuse("Domain.Step", "voxels that are not cubes") end
  return unit == 1 and x or unit
end

---An extent of 1 on exactly one axis keeps scattering in the plane of the other two.
---@param size integer[]
---@return string?
local function plane_of(size)
  local flat = {}
  for axis, extent in ipairs(size) do flat[#flat + 1] = extent == 1 and axis or nil end
  return #flat == 1 and PLANES[flat[1]] or nil
end

---@param options gpusim.photon.Options with its media
---@param document gpusim.photon.McxDocument
---@param origin number
---@param locate fun(name: string): string
---@return table format
---@return gpusim.Array? voxels {nx, ny, nz, channels}, unless they are plain labels
function volumes.set(options, document, origin, locate)
  local domain, given, extra = document.Domain, document.Shapes, document.Extra
  local format, cells = extra.format or formats.named(domain.MediaFormat), nil
  options.unit = voxel_edge(domain)
  options.size = domain.Dim and arguments.numbers(domain.Dim, 3, "Domain.Dim")
  local file = values.text(domain.VolumeFile, "Domain.VolumeFile")
  if file and given or not (file or given or extra.painted[1]) then
    check.fail("the volume must come from either Shapes or Domain.VolumeFile, but %s given",
      given and "both are" or "neither is")
  end
  if file and file:lower():find("%.json$") then
    local content = values.read_json(locate(file))
    given = type(content) == "table" and content.Shapes or check.fail("%s has no Shapes", file)
  elseif file and options.size then
    cells = voxels.from_bytes(format, values.read_file(locate(file)), options.size,
      not extra.is_row_major, file)
  end
  if type(given) == "userdata" then
    cells = given
  elseif jdata.is_jdata(given) then
    cells = voxels.from_jdata(format, given)
  elseif given then
    paint(options, format, given, origin)
  end
  if cells then voxels.set(options, format, cells) end
  for _, list in ipairs(extra.painted) do paint(options, format, list, origin) end
  if not options.size then check.fail("Domain.Dim is missing") end
  options.plane = plane_of(options.size)
  return format, format.decode and cells or nil
end

---The labels with all shapes painted in.
---@param options gpusim.photon.Options
---@return gpusim.Array
function volumes.labels(options)
  local given, element = options.labels --[[@as any]], #options.media > 0xff and "u16" or "u8"
  local labels = type(given) ~= "number" and given:convert { type = element }
    or gs.array { type = element, shape = options.size, fill = given }
  local list = (options.shapes or {}) --[[@as table]]
  for _, shape in ipairs(list) do shapes.paint(shape, labels) end
  return labels
end

return volumes
