-- Where the launched weight goes. Each share is a ratio of two sums over the packets, and its error
-- allows for their correlation.
local gs = require "gpusim"

local balance = {}

-- Rows of the table of sums. Faces take the first six.
local TIMED_OUT, ABSORBED, SPECULAR, SHORTFALL, ROWS = 7, 8, 9, 10, 10
-- Its columns. A packet's shortfall is 1 less the weight that entered, which is most often 0.
local SUM, SQUARES, WITH_SHORTFALL = 1, 2, 3

---Many copies in memory, which cost the walk neither registers nor waiting.
---@return table<string, gpusim.Reducer>
function balance.reducers()
  return {
    balance = gs.sum { shape = { ROWS, 3 }, layout = gs.replicated(256) },
    missed = gs.count { layout = gs.replicated(256) },
  }
end

---@param ctx gpusim.Context
---@param row integer
---@param value number
---@param shortfall number
local function add(ctx, row, value, shortfall)
  value = gs.f64(value)
  ctx.out.balance:add(row, SUM, value)
  ctx.out.balance:add(row, SQUARES, value * value)
  if shortfall ~= 0 then ctx.out.balance:add(row, WITH_SHORTFALL, value * shortfall) end
end

---@param packet gpusim.photon.Packet
---@param specular number
---@param ctx gpusim.Context
function balance.start(packet, specular, ctx)
  local shortfall = 1 - gs.f64(packet.launched)
  if shortfall ~= 0 then add(ctx, SHORTFALL, shortfall, 0) end
  if specular ~= 0 then add(ctx, SPECULAR, specular, shortfall) end
  if packet.launched == 0 then ctx.out.missed:add() end
end

---@param packet gpusim.photon.Packet
---@param ctx gpusim.Context
function balance.finish(packet, ctx)
  local shortfall = 1 - gs.f64(packet.launched)
  add(ctx, ABSORBED, packet.launched + packet.gained - packet.weight, shortfall)
  add(ctx, packet.exit > 0 and packet.exit or TIMED_OUT, packet.weight, shortfall)
end

---@param raw table the launch's results
---@param photons integer
---@param beam integer the face that the beam heads for
---@return table results
function balance.results(raw, photons, beam)
  local sums = raw.balance.value:tolist()
  local shortfall, shortfall_squares = sums[SHORTFALL][SUM], sums[SHORTFALL][SQUARES]
  local launched = photons - shortfall
  local launched_squares = photons - 2 * shortfall + shortfall_squares

  local function error_of(squared_deviations)
    return math.sqrt(math.max(squared_deviations, 0) * photons / (photons - 1))
  end
  local function share(row)
    local sum, squares, with_shortfall = table.unpack(sums[row])
    local ratio = sum / launched
    local deviations = squares - 2 * ratio * (sum - with_shortfall) + ratio ^ 2 * launched_squares
    return { value = ratio, stderr = error_of(deviations) / launched }
  end

  local escaped = { value = gs.array { shape = { 6 } }, stderr = gs.array { shape = { 6 } } }
  for face = 1, 6 do
    for field, array in pairs(escaped) do array:set(face, share(face)[field]) end
  end
  return {
    launched = { value = launched / photons,
      stderr = error_of(shortfall_squares - shortfall ^ 2 / photons) / photons },
    absorbed = share(ABSORBED),
    transmittance = share(beam),
    reflectance = share((beam + 2) % 6 + 1),
    escaped = escaped,
    timed_out = share(TIMED_OUT),
    specular = sums[SPECULAR][SUM] > 0 and share(SPECULAR) or nil,
  }
end

---The running estimate of a progress bar.
---@param result_of fun(name: string): table
---@param photons integer
---@return string name
---@return table estimate
function balance.watch(result_of, photons)
  return "absorbed", balance.results({ balance = result_of("balance") }, photons, 1).absorbed
end

return balance
