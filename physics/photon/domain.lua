-- The voxels and what fills them. Whatever is the same in every voxel becomes a constant.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local shapes = require "gpusim.photon.shapes"

---@class gpusim.photon.Medium
---@field mua number absorption coefficient, in 1/mm
---@field mus number scattering coefficient, in 1/mm
---@field g number mean cosine of scattering
---@field n number refractive index

---@class gpusim.photon.Domain
---@field size integer[]
---@field unit number a voxel's edge, in mm
---@field outside number the index of label 0, and beyond the grid
---@field last_label integer
---@field has_void boolean whether label 0 may occur
---@field has_label_function boolean
---@field is_uniform boolean whether one medium fills the grid
---@field varies_by_voxel boolean whether voxels of one label may differ
---@field label_at fun(voxel: gpusim.Vec): integer
---@field find_boxes fun(most?: integer): (fun(voxel: gpusim.Vec): integer)?, gpusim.Array? as the
---`boxes` of the labels, which must be an array
---@field medium_at fun(voxel: gpusim.Vec, label: integer): gpusim.photon.Medium
---@field may_have fun(name: string, above: number, below: number): boolean whether some voxel's
---property may lie strictly between two numbers

local PROPERTIES = { "mua", "mus", "g", "n" }
local RANGES = { mua = { 0, 1e30 }, mus = { 0, 1e30 }, g = { -1, 1 }, n = { 1e-3, 1e3 } }
local LEAST_REPEATS, MOST_CACHED_VOXELS = 8, 1 << 20
local DEFAULTS = { mua = 0, mus = 0, g = 0, n = 1 }

---@param media any
---@return gpusim.photon.Medium[]
local function check_media(media)
  if not check.is_list(media) or #media == 0 then
    check.fail("`media` must be a list such as {{mua = 0.01, mus = 1, g = 0.9, n = 1.37}}")
  end
  local checked = {}
  for label, medium in ipairs(media) do
    check.keys(medium, PROPERTIES, "medium " .. label)
    checked[label] = {}
    for name, range in pairs(RANGES) do
      checked[label][name] = arguments.within(medium[name] == nil and DEFAULTS[name]
        or medium[name], ("%s of medium %d"):format(name, label), table.unpack(range))
    end
  end
  return checked
end

---@param array any
---@param size integer[]
---@param what string
---@return gpusim.Array
local function check_volume(array, size, what)
  local shape = table.concat(arguments.array(array, 3, what).shape, ", ")
  if shape ~= table.concat(size, ", ") then
    check.fail("%s has the shape {%s}, but the grid has {%s}", what, shape,
      table.concat(size, ", "))
  end
  return array
end

---@param label integer
---@param media_count integer
local function refuse_label(label, media_count)
  check.fail("the volume has the label %d, but the last medium is %d", label, media_count)
end

---@param options gpusim.photon.Options
---@param size integer[]
---@param media_count integer
---@return integer|gpusim.Array|function
local function painted_labels(options, size, media_count)
  local labels, list = options.labels or 1, arguments.list(options.shapes or {}, "`shapes`")
  if type(labels) == "function" then
    if #list > 0 then check.fail("`shapes` cannot be painted over labels that are a function") end
    return labels
  end
  if type(labels) == "number" then
    labels = check.integer(labels, "`labels`", 0)
    if labels > media_count then refuse_label(labels, media_count) end
    if #list == 0 then return labels end
  end
  local element = media_count > 0xff and "u16" or "u8"
  local painted
  if type(labels) == "number" then
    painted = gs.array { type = element, shape = size }
    painted:fill(labels, { 1, 1, 1 }, size)
  else
    local given = check_volume(labels, size, "`labels`")
    -- The kernel gets a copy, since what it is compiled for must stay true.
    painted = given.type == element and given.layout == "aos"
      and gs.array { type = element, shape = size, bytes = given:tobytes() }
      or given:convert { type = element, layout = "aos" }
  end
  for number, shape in ipairs(list) do
    if shapes.check(shape).label > media_count then
      check.fail("shape %d has the label %d, but the last medium is %d", number, shape.label,
        media_count)
    end
    shapes.paint(shape, painted)
  end
  return painted
end

---Layers and shapes repeat a few columns of voxels. Stored once each, those stay in the cache
---where a large volume would not.
---@param labels gpusim.Array
---@return fun(voxel: gpusim.Vec): integer
local function array_reader(labels)
  local nx, ny, nz = table.unpack(labels.shape)
  local function read(voxel) return labels:get(voxel:unpack()) end
  if nx * ny * nz <= MOST_CACHED_VOXELS then return read end
  local bytes, numbers, columns, column_at = labels:tobytes(), {}, {}, {}
  local length, most = #bytes // (nx * ny), math.min(nx * ny // LEAST_REPEATS, 0xffff)
  for place = 1, nx * ny do
    local column = bytes:sub((place - 1) * length + 1, place * length)
    if not numbers[column] then
      if #columns == most then return read end
      table.insert(columns, column)
      numbers[column] = #columns
    end
    column_at[place] = numbers[column]
  end
  local index = gs.array { type = #columns > 0xff and "u16" or "u8", shape = { nx * ny },
    fill = column_at }:reshape { nx, ny }
  local distinct = gs.array { type = labels.type, shape = { #columns, nz },
    bytes = table.concat(columns) }
  return function(voxel) return distinct:get(index:get(voxel.x, voxel.y), voxel.z) end
end

---@param labels integer|gpusim.Array|function
---@param media_count integer
---@return fun(voxel: gpusim.Vec): integer
---@return integer least
---@return integer greatest
local function label_reader(labels, media_count)
  if type(labels) == "function" then
    return function(voxel)
      local label = gs.i32(labels(voxel:unpack()))
      assert(label >= 0 and label <= media_count, "`labels` gave a label that has no medium")
      return label
    end, 0, media_count
  end
  local least, greatest = labels --[[@as integer]], labels --[[@as integer]]
  local array = type(labels) ~= "number" and labels --[[@as gpusim.Array]]
  if array then least, greatest = array:min() --[[@as integer]], array:max() --[[@as integer]] end
  if greatest > media_count then refuse_label(greatest, media_count) end
  if greatest == 0 then check.fail("every voxel has the label 0, so light has nothing to enter") end
  if least == greatest then return function() return least end, least, greatest end
  return array_reader(array), least, greatest
end

---@param name string
---@param given any what `optics` has for this property
---@param media gpusim.photon.Medium[] those that may occur
---@param size integer[]
---@return fun(voxel: gpusim.Vec, place: integer): number
local function property_reader(name, given, media, size)
  local what, least, greatest = "optics." .. name, table.unpack(RANGES[name])
  if type(given) == "function" then
    local problem = ("a voxel's %s is not from %g to %g"):format(name, least, greatest)
    return function(voxel)
      local value = given(voxel:unpack())
      assert(value >= least and value <= greatest, problem)
      return value
    end
  elseif given ~= nil then
    check_volume(given, size, what .. ", unless it is a function,")
    arguments.within(given:min(), "each cell of " .. what, least, greatest)
    arguments.within(given:max(), "each cell of " .. what, least, greatest)
    return function(voxel) return given:get(voxel:unpack()) end
  end
  for _, medium in ipairs(media) do
    if medium[name] ~= media[1][name] then
      return function(_, place) return media[place][name] end
    end
  end
  return function() return media[1][name] end
end

---@param name string
---@param given any what `optics` has for this property
---@param media gpusim.photon.Medium[] those that may occur
---@return number[][] the least and the greatest of each run of values that it may take
local function property_spans(name, given, media)
  if type(given) == "function" then return { RANGES[name] } end
  if given ~= nil then return { { given:min(), given:max() } } end
  local spans = {}
  for i, medium in ipairs(media) do spans[i] = { medium[name], medium[name] } end
  return spans
end

---@param options gpusim.photon.Options
---@return gpusim.photon.Domain
return function(options)
  local size, given_size = {}, options.size or type(options.labels) == "userdata"
    and options.labels.shape
  for axis, extent in ipairs(arguments.numbers(given_size, 3, "`size`")) do
    size[axis] = check.integer(extent, "each entry of `size`", 1, 1 << 20)
  end
  local media = check_media(options.media)
  local labels = painted_labels(options, size, #media)
  local label_at, least, greatest = label_reader(labels, #media)
  local first = math.max(least, 1)
  local present, readers, spans = table.move(media, first, greatest, 1, {}), {}, {}
  local by_voxel = check.keys(options.optics or {}, PROPERTIES, "`optics`")
  for _, name in ipairs(PROPERTIES) do
    readers[name] = property_reader(name, by_voxel[name], present, size)
    spans[name] = property_spans(name, by_voxel[name], present)
  end
  return {
    size = size,
    unit = arguments.positive(options.unit or 1, "`unit`"),
    outside = arguments.within(options.outside or 1, "`outside`", table.unpack(RANGES.n)),
    last_label = #media,
    has_void = least == 0,
    has_label_function = type(options.labels) == "function",
    is_uniform = least == greatest and next(by_voxel) == nil,
    varies_by_voxel = next(by_voxel) ~= nil,
    label_at = label_at,
    find_boxes = function(most)
      local numbers, corners = (labels --[[@as gpusim.Array]]):boxes(most)
      return numbers and array_reader(numbers), corners
    end,
    medium_at = function(voxel, label)
      local medium = {}
      for name, read in pairs(readers) do medium[name] = read(voxel, label - first + 1) end
      return medium
    end,
    may_have = function(name, above, below)
      for _, span in ipairs(spans[name]) do
        if span[2] > above and span[1] < below then return true end
      end
      return false
    end,
  }
end
