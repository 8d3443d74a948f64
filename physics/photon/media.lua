-- The optical properties of each label, and of each voxel if `optics` gives them.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local media = {}

---@class gpusim.photon.Medium
---@field mua number absorption coefficient, in 1/mm
---@field mus number scattering coefficient, in 1/mm
---@field g number mean cosine of scattering
---@field n number refractive index
---@field [string] any what the host has derived from those

local PROPERTIES = { "mua", "mus", "g", "n" }
local DEFAULTS = { mua = 0, mus = 0, g = 0, n = 1 }
media.RANGES = { mua = { 0, 1e30 }, mus = { 0, 1e30 }, g = { -1, 1 }, n = { 1e-3, 1e3 } }

---@param array gpusim.Array
---@return table[]
local function rows_of(array)
  if arguments.array(array, 2, "`media`, unless it is a list,").shape[2] ~= #PROPERTIES then
    check.fail("`media` needs the four columns mua, mus, g and n, not %d", array.shape[2])
  end
  local list = {}
  for label, row in ipairs(array:tolist()) do
    list[label] = { mua = row[1], mus = row[2], g = row[3], n = row[4] }
  end
  return list
end

---The media as they are now, checked.
---@param option any
---@param complete? fun(medium: table, label: integer) gives a medium of spheres its mus and g
---@return gpusim.photon.Medium[]
function media.read(option, complete)
  local list, checked = live.value(option), {}
  if type(list) == "userdata" then list = rows_of(list) end
  if not check.is_list(list) or #list == 0 then
    check.fail("`media` must be a list such as {{mua = 0.01, mus = 1, g = 0.9, n = 1.37}}")
  end
  for label, given in ipairs(list) do
    local medium = live.entries(given)
    if complete then complete(medium, label) end
    if type(medium) == "table" and medium.spheres then
      check.fail("medium %d has `spheres`, which need the option `polarisation`", label)
    end
    check.keys(medium, PROPERTIES, "medium " .. label)
    checked[label] = {}
    for name, range in pairs(media.RANGES) do
      checked[label][name] = arguments.within(medium[name] == nil and DEFAULTS[name]
        or medium[name], ("%s of medium %d"):format(name, label), table.unpack(range))
    end
  end
  return checked
end

---@param option any
---@return boolean whether a later run may find another mus in it
function media.mus_may_change(option)
  if not check.is_list(option) or live.varies(option) then return true end
  for _, medium in ipairs(option) do
    if live.varies(medium.mus) or medium.spheres then return true end
  end
  return false
end

---Kernels get the media of the labels from `first` to `last`.
---@class gpusim.photon.MediaTable
---@field set fun(list: gpusim.photon.Medium[], first: integer, last: integer)
---@field get fun(label: integer): gpusim.photon.Medium

---Whatever is the same in all of them becomes a constant.
---@return gpusim.photon.MediaTable
function media.folded_table()
  local present, shared, before = {}, {}, 0
  local function set(list, first, last)
    before = first - 1
    for place = #present, last - before + 1, -1 do present[place] = nil end
    for _, name in ipairs(PROPERTIES) do
      shared[name] = list[first][name]
      for label = first, last do
        present[label - before] = present[label - before] or {}
        present[label - before][name] = list[label][name]
        if list[label][name] ~= list[first][name] then shared[name] = nil end
      end
    end
  end
  local function get(label)
    local medium = {}
    for _, name in ipairs(PROPERTIES) do
      medium[name] = shared[name] or present[label - before][name]
    end
    return medium
  end
  return { set = set, get = get }
end

---@param count integer
---@param real string
---@return gpusim.photon.MediaTable
function media.live_table(count, real)
  local rows = gs.array { type = real, shape = { count, #PROPERTIES } }
  local function set(list)
    for label, medium in ipairs(list) do
      for column, name in ipairs(PROPERTIES) do rows:set(label, column, medium[name]) end
    end
  end
  local function get(label)
    local medium = {}
    for column, name in ipairs(PROPERTIES) do medium[name] = rows:get(label, column) end
    return medium
  end
  return { set = set, get = get }
end

---One medium fits the kernel's arguments, which take no registers. So does what follows from it.
---@param formulas table<string, fun(medium: gpusim.photon.Medium): number>
---@return gpusim.photon.MediaTable
function media.live_single(formulas)
  local numbers, set_numbers = live.numbers("medium", false)
  local function set(list, _, label)
    set_numbers(list[label])
    for name, formula in pairs(formulas) do set_numbers { [name] = formula(list[label]) } end
  end
  local function get()
    local medium = {}
    for _, name in ipairs(PROPERTIES) do medium[name] = numbers[name] end
    for name in pairs(formulas) do medium[name] = numbers[name] end
    return medium
  end
  return { set = set, get = get }
end

---@class gpusim.photon.VoxelProperty
---@field at fun(voxel: gpusim.Vec): number
---@field span fun(): number[] the least and the greatest value that it may take now

---@param name string
---@param given any
---@param size integer[]
---@return gpusim.photon.VoxelProperty
local function voxel_property(name, given, size)
  local what, least, greatest = "optics." .. name, table.unpack(media.RANGES[name])
  if type(given) == "function" then
    local problem = ("a voxel's %s is not from %g to %g"):format(name, least, greatest)
    local function at(voxel)
      local value = given(voxel:unpack())
      assert(value >= least and value <= greatest, problem)
      return value
    end
    return { at = at, span = function() return media.RANGES[name] end }
  end
  local function span()
    arguments.volume(given, size, what .. ", unless it is a function,")
    return { arguments.within(given:min(), "each cell of " .. what, least, greatest),
      arguments.within(given:max(), "each cell of " .. what, least, greatest) }
  end
  return { at = function(voxel) return given:get(voxel:unpack()) end, span = span }
end

---@param optics any the option
---@param size integer[]
---@return table<string, gpusim.photon.VoxelProperty>
function media.by_voxel(optics, size)
  local properties = {}
  for name, given in pairs(check.keys(optics or {}, PROPERTIES, "`optics`")) do
    properties[name] = voxel_property(name, live.unwrap(given), size)
  end
  return properties
end

return media
