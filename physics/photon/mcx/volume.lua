-- MCX's Domain and Shapes: the grid, its labels and its media.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local jdata = require "gpusim.photon.mcx.jdata"
local read_shapes = require "gpusim.photon.mcx.shapes"
local values = require "gpusim.photon.mcx.values"
local voxels = require "gpusim.photon.mcx.voxels"

local PROPERTIES = { "mua", "mus", "g", "n" }

---@param list any
---@return table[] media from label 1
---@return number outside
local function read_media(list)
  local media = {}
  list = jdata.expand(list, "Domain.Media")
  for number, entry in ipairs(values.items(list, "Domain.Media")) do
    local what, medium = ("Domain.Media[%d]"):format(number), {}
    local is_list = check.is_list(entry)
    entry = is_list and arguments.numbers(entry, 4, what) or values.members(entry, PROPERTIES, what)
    for i, name in ipairs(PROPERTIES) do
      medium[name] = check.number(entry[is_list and i or name], what .. "." .. name)
    end
    media[number] = medium
  end
  if #media < 2 then check.fail("Domain.Media needs an entry for the outside, then the media") end
  local outside = table.remove(media, 1)
  return media, outside.n
end

---@param options gpusim.photon.Options
---@param format table
---@param list any
---@param origin number
local function set_shapes(options, format, list, origin)
  if jdata.is_jdata(list) then return voxels.set_from_jdata(options, format, list) end
  if format.decode then check.fail("a list of shapes needs a Domain.MediaFormat with labels") end
  local scene = read_shapes(list, origin)
  options.size, options.labels, options.shapes = scene.size or options.size, scene.background,
    scene.shapes
end

---@param domain table<string, any>
---@return number
local function voxel_edge(domain)
  local unit = arguments.positive(domain.LengthUnit or 1, "Domain.LengthUnit")
  local x, y, z = table.unpack(arguments.numbers(domain.Step or { 1, 1, 1 }, 3, "Domain.Step"))
  if x ~= y or y ~= z then values.refuse("Domain.Step", "voxels that are not cubes") end
  return unit == 1 and x or unit
end

---@param options gpusim.photon.Options
---@param domain table<string, any>
---@param shapes any
---@param origin number
---@param locate fun(name: string): string
return function(options, domain, shapes, origin, locate)
  local format = voxels.format(domain.MediaFormat)
  options.media, options.outside = read_media(domain.Media)
  options.unit = voxel_edge(domain)
  options.size = domain.Dim and arguments.numbers(domain.Dim, 3, "Domain.Dim")
  local file = domain.VolumeFile or ""
  if type(file) ~= "string" then check.fail("Domain.VolumeFile must be a file's name") end
  if (file == "") == (shapes == nil) then
    check.fail("the volume must come from either Shapes or Domain.VolumeFile, but %s given",
      shapes and "both are" or "neither is")
  end
  if shapes then
    set_shapes(options, format, shapes, origin)
  elseif file:lower():find("%.json$") then
    local content = values.read_json(locate(file))
    set_shapes(options, format, type(content) == "table" and content.Shapes
      or check.fail("%s has no Shapes", file), origin)
  elseif options.size then
    voxels.set(options, format, values.read_file(locate(file)), true, file)
  end
  if not options.size then check.fail("Domain.Dim is missing") end
  if math.min(table.unpack(options.size)) == 1 then
    check.fail("Domain.Dim has an extent of 1, which asks MCX for scattering in two dimensions; "
      .. "gpusim does not support that, so use at least 2 voxels along each axis")
  end
end
