-- Which medium each voxel has. A volume of one label is never read.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local new_store = require "gpusim.photon.voxel_store"
local shapes = require "gpusim.photon.shapes"

---@class gpusim.photon.Labels
---@field least integer
---@field greatest integer
---@field only? integer the label of every voxel, if the kernel counts on that
---@field is_function boolean
---@field may_change? boolean
---@field array? gpusim.Array another one whenever the labels have changed
---@field at fun(voxel: gpusim.Vec): integer
---@field update fun()

---@param label integer
---@param media_count integer
local function check_label(label, media_count)
  if label <= media_count then return end
  check.fail("the volume has the label %d, but the last medium is %d", label, media_count)
end

---@param array gpusim.Array
---@param element string
---@return gpusim.Array
local function copy_of(array, element) return array:convert { type = element, layout = "aos" } end

---@param background integer|gpusim.Array
---@param list gpusim.photon.Shape[]
---@param size integer[]
---@param media_count integer
---@return gpusim.Array
local function painted(background, list, size, media_count)
  local element = media_count > 0xff and "u16" or "u8"
  local array
  if type(background) == "number" then
    array = gs.array { type = element, shape = size }
    array:fill(background, { 1, 1, 1 }, size)
  else
    array = copy_of(arguments.volume(background, size, "`labels`"), element)
  end
  for number, shape in ipairs(list) do
    if shapes.check(shape).label > media_count then
      check.fail("shape %d has the label %d, but the last medium is %d", number, shape.label,
        media_count)
    end
    shapes.paint(shape, array)
  end
  return array
end

---@param label_of function
---@param media_count integer
---@return gpusim.photon.Labels
local function from_function(label_of, media_count)
  local function at(voxel)
    local label = gs.i32(label_of(voxel:unpack()))
    assert(label >= 0 and label <= media_count, "`labels` gave a label that has no medium")
    return label
  end
  return { least = 0, greatest = media_count, is_function = true, at = at, update = function() end }
end

---@param options gpusim.photon.Options
---@param size integer[]
---@param media_count integer
---@param is_folded boolean
---@return gpusim.photon.Labels
return function(options, size, media_count, is_folded)
  local background, is_watched, version = live.unwrap(options.labels or 1)
  local list = options.shapes or {}
  if not live.is_callable(list) then arguments.list(list, "`shapes`") end
  local is_repainted = live.varies(list)
  local has_shapes = is_repainted or #list > 0
  if type(background) == "function" then
    if has_shapes then check.fail("`shapes` cannot be painted over labels that are a function") end
    return from_function(background, media_count)
  elseif type(background) == "number" then
    background = check.integer(background, "`labels`", 0)
    check_label(background, media_count)
  elseif is_repainted and not is_watched then
    background = painted(background, {}, size, media_count)
  end

  local store, labels = new_store(is_folded), { is_function = false }
  labels.may_change = is_watched or is_repainted
  local is_one_number = type(background) == "number" and not has_shapes

  local function set_range(least, greatest)
    check_label(greatest, media_count)
    if greatest == 0 and not options.split and not options.mix then
      check.fail("every voxel has the label 0, so light has nothing to enter")
    end
    local may_count_on_it = is_folded or is_one_number or media_count == 1
    labels.least, labels.greatest = least, greatest
    labels.only = least == greatest and may_count_on_it and least or nil
  end

  local function paint()
    local array = painted(background, arguments.list(live.entries(list), "`shapes`"), size,
      media_count)
    if labels.array and labels.array:tobytes() == array:tobytes() then return end
    set_range(array:min(), array:max())
    if not labels.only then store.set(copy_of(array, array.type)) end
    labels.array = array
  end

  function labels.at(voxel) return labels.only or store.get(voxel) end

  local painted_version = version and version()
  function labels.update()
    local now = version and version()
    if labels.may_change and (now == nil or now ~= painted_version) then
      painted_version = nil -- in case the painting fails half way
      paint()
    end
    painted_version = now
  end

  if is_one_number then set_range(background, background) else paint() end
  return labels
end
