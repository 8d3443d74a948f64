-- The voxels and what fills them.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local live = require "gpusim.photon.live"
local media = require "gpusim.photon.media"
local new_labels = require "gpusim.photon.labels"

---@class gpusim.photon.Domain
---@field size integer[]
---@field unit number a voxel's edge, in mm
---@field outside {n: number} label 0, and what lies beyond the grid
---@field labels gpusim.photon.Labels
---@field media gpusim.photon.Medium[] for the host
---@field last_label integer
---@field some_label integer that `medium_at` takes
---@field has_live_media boolean
---@field mus_may_change boolean whether the options say so
---@field has_void boolean whether the kernel allows for label 0
---@field is_uniform boolean whether one medium fills the grid
---@field varies_by_voxel boolean whether voxels of one label may differ
---@field label_at fun(voxel: gpusim.Vec): integer
---@field medium_at fun(voxel: gpusim.Vec, label: integer): gpusim.photon.Medium
---@field may_have fun(name: string, above: number, below: number): boolean whether some voxel's
---property may lie strictly between two numbers
---@field derived fun(name: string, formula: gpusim.photon.Formula): gpusim.photon.Formula the same,
---but worked out by the host where there is one medium
---@field update fun() reads the options again
---@field publish fun() gives kernels the media, once all that the formulas read is up to date

---@alias gpusim.photon.Formula fun(medium: gpusim.photon.Medium): number

---@param options gpusim.photon.Options
---@return integer[]
local function size_of(options)
  local size, labels = {}, live.unwrap(options.labels)
  local given = options.size or type(labels) == "userdata" and labels.shape
  for axis, extent in ipairs(arguments.numbers(given, 3, "`size`")) do
    size[axis] = check.integer(extent, "each entry of `size`", 1, 1 << 20)
  end
  return size
end

---@param options gpusim.photon.Options
---@param complete_medium? fun(medium: table, label: integer)
---@param perturbation? gpusim.photon.Perturbation
---@return gpusim.photon.Domain
return function(options, complete_medium, perturbation)
  local size, is_folded = size_of(options), live.folded_groups(options.fold)
  local count = #media.read(options.media, complete_medium)
  local labels = new_labels(options, size, count, is_folded.volume)
  local by_voxel, is_divided = media.by_voxel(options.optics, size), options.split or options.mix
  local outside, set_outside = live.numbers("outside", is_folded.media)
  local domain = { size = size, unit = arguments.positive(options.unit or 1, "`unit`"),
    outside = outside, labels = labels, label_at = labels.at, last_label = count,
    has_live_media = not is_folded.media, varies_by_voxel = next(by_voxel) ~= nil }

  domain.mus_may_change = not is_folded.media
    and (labels.may_change or media.mus_may_change(options.media))

  local formulas, spans, first, last = {}, {}, 1, count
  local has_one_medium = count == 1 or labels.only ~= nil and not labels.array and not is_divided
  local rows = is_folded.media and media.folded_table()
    or has_one_medium and media.live_single(formulas)
    or media.live_table(count, options.real == "f64" and "f64" or "f32")

  function domain.medium_at(voxel, label)
    local medium = rows.get(label)
    if perturbation then medium = perturbation.absorbing(medium, label) end
    if not domain.varies_by_voxel then return medium end
    local own = {}
    for name in pairs(media.RANGES) do
      own[name] = by_voxel[name] and by_voxel[name].at(voxel) or medium[name]
    end
    return own
  end

  function domain.derived(name, formula)
    formulas[name] = formula
    return function(medium) return medium[name] or formula(medium) end
  end

  function domain.may_have(name, above, below)
    for _, span in ipairs(spans[name]) do
      if span[2] > above and span[1] < below then return true end
    end
    return false
  end

  local function read_media()
    domain.media = media.read(options.media, complete_medium)
    if #domain.media ~= count then
      check.fail("`media` now has %d entries, but the model was made for %d", #domain.media, count)
    end
    set_outside { n = arguments.within(live.value(options.outside or 1), "`outside`",
      table.unpack(media.RANGES.n)) }
    if not is_divided then first, last = math.max(labels.least, 1), labels.greatest end
    for name in pairs(media.RANGES) do
      spans[name] = {}
      for label = first, last do
        table.insert(spans[name], { domain.media[label][name], domain.media[label][name] })
      end
      if by_voxel[name] then spans[name] = { by_voxel[name].span() } end
    end
    domain.some_label = is_folded.volume and first or math.max(labels.only or 1, 1)
    domain.has_void = labels.least == 0 or is_divided ~= nil
      or not (labels.only or is_folded.volume)
    domain.is_uniform = labels.only ~= nil and not domain.varies_by_voxel and not is_divided
  end

  function domain.publish()
    if is_folded.volume or has_one_medium then return rows.set(domain.media, first, last) end
    rows.set(domain.media, 1, count)
  end

  function domain.update()
    labels.update()
    read_media()
  end

  read_media()
  domain.publish()
  return domain --[[@as gpusim.photon.Domain]]
end
