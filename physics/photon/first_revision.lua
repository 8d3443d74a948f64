-- The reducers that gpusim 0.1.0 stored in checkpoints, and the way from their results to today's.
local balance = require "gpusim.photon.balance"
local gs = require "gpusim"

local SHORTFALL, ROWS = 10, 10 -- a packet's shortfall was 1 less the weight that entered
local USUAL_RECORDS, OTHER_FACES = 1e6, 5

---Each row had the sum, the squares, and the products with the shortfall.
---@param raw table
---@param photons integer
local function convert_balance(raw, photons)
  local old = raw.balance.value:tolist()
  local shortfall, shortfall_squares = table.unpack(old[SHORTFALL])
  local rows = {}
  for row = 1, SHORTFALL - 1 do
    local sum, squares, with_shortfall = table.unpack(old[row])
    rows[row] = { sum = sum, squares = squares, with_launched = sum - with_shortfall }
  end
  balance.set_moments(raw, rows,
    { sum = photons - shortfall, squares = photons - 2 * shortfall + shortfall_squares },
    photons - raw.missed.value)
end

---The hot spot was a tally of its own.
---@param raw table
---@param box gpusim.photon.Spot
local function paste_spot(raw, box)
  for _, field in ipairs { "value", "stderr" } do
    raw.volume[field]:fill(raw.volume_spot[field], box.first, box.last)
  end
  raw.volume_spot = nil
end

---@param options gpusim.photon.Options
---@param maps gpusim.photon.Maps
---@param detection gpusim.photon.Detection?
---@return gpusim.FirstRevision
return function(options, maps, detection)
  local reduce, box = maps.first_reducers()
  reduce.balance, reduce.missed = gs.sum { shape = { ROWS, 3 } }, gs.count()
  if box then
    local shape = {}
    for axis, first in ipairs(box.first) do shape[axis] = box.last[axis] - first + 1 end
    reduce.volume_spot = gs.tally { shape = shape, batches = box.batches }
  end
  if detection then
    reduce.records = gs.collect { fields = detection.fields, overflow = "drop",
      capacity = math.max(options.max_records or USUAL_RECORDS, 1) }
  end
  local function convert(raw, photons)
    convert_balance(raw, photons)
    if box then paste_spot(raw, box) end
    -- Unless the model named a face, the beam was taken to head for +z.
    raw.heading = { value = gs.array { shape = { OTHER_FACES } } }
    return raw
  end
  -- A step's whole deposit went to the gate in which it ended.
  local has_gates = reduce.volume_later ~= nil or reduce.surface_later ~= nil
  return { reduce = reduce, convert = convert, changed = { volume = has_gates, surface = has_gates,
    volume_later = true, surface_later = true } }
end
