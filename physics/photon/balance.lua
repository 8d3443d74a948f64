-- Where the launched weight goes. Each share is a ratio of two sums over the packets, and its error
-- allows for their correlation.
local check = require "gpusim.check"
local gs = require "gpusim"

local balance = {}

-- Rows of the table of sums. Faces take the first six.
local TIMED_OUT, ABSORBED, SPECULAR, LAUNCHED, ROWS = 7, 8, 9, 10, 10
-- Its columns. Most packets are plain: they enter with a weight of 1, and need fewer sums.
local PLAIN_SUM, SQUARES, OTHER_SUM, OTHER_PRODUCTS = 1, 2, 3, 4
local LEAST_WEIGHT = 1e-100 -- the errors need the squares
-- Every packet adds to the absorbed row. Single sums need no atomics, as each thread has its own.
local ABSORBED_SUMS = { "absorbed_plain", "absorbed_squares", "absorbed_other",
  "absorbed_products" }

---Many copies in memory, which cost the walk neither registers nor waiting.
---@return table<string, gpusim.Reducer>
function balance.reducers()
  local reducers = {
    balance = gs.sum { shape = { ROWS, 4 }, layout = gs.replicated(256) },
    missed = gs.count { layout = gs.replicated(256) },
    weighted = gs.count { layout = gs.replicated(256) },
  }
  for _, name in ipairs(ABSORBED_SUMS) do reducers[name] = gs.sum() end
  return reducers
end

---@param add_to fun(column: integer, term: number)
---@param value number in f64
---@param launched number
local function add_moments(add_to, value, launched)
  add_to(SQUARES, value * value)
  if launched == 1 then return add_to(PLAIN_SUM, value) end
  add_to(OTHER_SUM, value)
  add_to(OTHER_PRODUCTS, value * launched)
end

---@param ctx gpusim.Context
---@param row integer
---@param value number in f64
---@param launched number
local function add(ctx, row, value, launched)
  add_moments(function(column, term) ctx.out.balance:add(row, column, term) end, value, launched)
end

---@param packet gpusim.photon.Packet
---@param specular number
---@param ctx gpusim.Context
function balance.start(packet, specular, ctx)
  if specular ~= 0 then add(ctx, SPECULAR, specular, packet.launched) end
  if not packet.has_entered then
    ctx.out.missed:add()
  elseif packet.launched ~= 1 then
    ctx.out.weighted:add()
    ctx.out.balance:add(LAUNCHED, OTHER_SUM, packet.launched)
    ctx.out.balance:add(LAUNCHED, SQUARES, packet.launched * packet.launched)
  end
end

---@param packet gpusim.photon.Packet at the end of its walk
---@param ctx gpusim.Context
function balance.finish(packet, ctx)
  local launched = packet.launched
  add_moments(function(column, term) ctx.out[ABSORBED_SUMS[column]]:add(term) end,
    launched * packet.absorbed, launched)
  add(ctx, packet.exit > 0 and packet.exit or TIMED_OUT, launched * packet.weight, launched)
end

---Gives `raw` the results that packets with these sums would have left.
---@param raw table
---@param rows {sum: number, squares: number, with_launched: number}[] all but the launched weight's
---@param launched {sum: number, squares: number}
---@param entered integer
function balance.set_moments(raw, rows, launched, entered)
  local cells = gs.array { shape = { ROWS, 4 } }
  for row = 1, ROWS do
    local own = row == LAUNCHED and launched or rows[row]
    cells:set(row, OTHER_SUM, own.sum)
    cells:set(row, SQUARES, own.squares)
    cells:set(row, OTHER_PRODUCTS, row == LAUNCHED and 0 or rows[row].with_launched)
  end
  raw.balance, raw.weighted = { value = cells }, { value = entered }
  for column, name in ipairs(ABSORBED_SUMS) do
    raw[name] = { value = cells:get(ABSORBED, column) }
  end
end

---@class gpusim.photon.Sums
---@field rows number[][]
---@field photons integer
---@field entered integer
---@field launched number
---@field launched_squares number

---@param raw table the launch's results
---@param photons integer
---@return gpusim.photon.Sums
function balance.sums(raw, photons)
  local rows, entered = raw.balance.value:tolist(), photons - raw.missed.value
  for column, name in ipairs(ABSORBED_SUMS) do rows[ABSORBED][column] = raw[name].value end
  local plain = entered - raw.weighted.value
  return { rows = rows, photons = photons, entered = entered,
    launched = plain + rows[LAUNCHED][OTHER_SUM],
    launched_squares = plain + rows[LAUNCHED][SQUARES] }
end

---@param sums gpusim.photon.Sums
---@param squared_deviations number
---@return number
local function error_of_sum(sums, squared_deviations)
  return math.sqrt(math.max(squared_deviations, 0) * sums.photons / (sums.photons - 1))
end

---A share that no packet has reached may still be worth a few of them, so one is its error.
---@param sums gpusim.photon.Sums
---@param row integer
---@param is_impossible boolean?
---@return table
local function share(sums, row, is_impossible)
  local plain_sum, squares, other_sum, other_products = table.unpack(sums.rows[row])
  local ratio = (plain_sum + other_sum) / sums.launched
  local deviations = squares - 2 * ratio * (plain_sum + other_products)
    + ratio ^ 2 * sums.launched_squares
  if ratio == 0 and not is_impossible then deviations = sums.launched_squares / sums.entered end
  return { value = ratio, stderr = error_of_sum(sums, deviations) / sums.launched }
end

---@param face integer
---@return integer
function balance.opposite(face) return (face + 2) % 6 + 1 end

---@param sums gpusim.photon.Sums
---@param beam integer the face that the beam heads for
---@param setup gpusim.photon.Setup
---@return table results
function balance.results(sums, beam, setup)
  if sums.entered == 0 then
    check.fail("no photon entered the volume; check the source's position and direction")
  elseif sums.launched < LEAST_WEIGHT * sums.entered then
    check.fail("a source's weight must be at least %g on average", LEAST_WEIGHT)
  end
  local escaped = { value = gs.array { shape = { 6 } }, stderr = gs.array { shape = { 6 } } }
  for face = 1, 6 do
    for field, array in pairs(escaped) do array:set(face, share(sums, face)[field]) end
  end
  local photons, specular = sums.photons, share(sums, SPECULAR)
  return {
    launched = { value = sums.launched / photons,
      stderr = error_of_sum(sums, sums.launched_squares - sums.launched ^ 2 / photons) / photons },
    absorbed = share(sums, ABSORBED, not setup.domain.may_have("mua", 0, math.huge)),
    transmittance = share(sums, beam),
    reflectance = share(sums, balance.opposite(beam)),
    escaped = escaped,
    timed_out = share(sums, TIMED_OUT, not setup.clock.stop),
    specular = specular.value > 0 and specular or nil,
  }
end

---The running estimate of a progress bar.
---@param raw table the results so far
---@param photons integer
---@return string name
---@return table estimate
function balance.watch(raw, photons)
  return "absorbed", share(balance.sums(raw, photons), ABSORBED)
end

return balance
