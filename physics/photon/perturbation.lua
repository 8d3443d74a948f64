-- Derivatives by the media's mua, mus and g, by perturbation Monte Carlo. Each packet keeps its
-- path. Absorption changes its weight, and scattering changes how likely the path is: by the factor
-- mus^k exp(-mus l) for k scatterings in a length l, and by the phase function at each angle.
local balance = require "gpusim.photon.balance"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local perturbation = {}

-- Cells of the tally of shares. Faces take the first six.
local TIMED_OUT, ABSORBED, LAUNCHED = 7, 8, 9

---For each property, the labels whose media have it from a param or a function.
---@alias gpusim.photon.Links table<string, {label: integer, read: fun(): number}[]>

---@class gpusim.photon.Perturbation: gpusim.photon.Observer
---@field absorbing fun(medium: table, label: integer): gpusim.photon.Medium whose mua has its
---derivative
---@field likelihood fun(packet: gpusim.photon.Packet, leg: number): number 1, with the derivative
---of the path's log density so far into its leg
---@field add_detectors fun(count: integer)
---@field detect fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) once it has its detector
---Gives the shares and the detectors their derivatives.
---@field add_to fun(results: table, raw: table, beam: integer, sums: gpusim.photon.Sums)

---Takes over the properties that it can differentiate. The host then reads those detached, and its
---reads of any other named param are refused.
---@param options gpusim.photon.Options the model's own copy
---@return gpusim.photon.Links?
function perturbation.link(options)
  if options.replay or not check.is_list(options.media) then return nil end
  local has_own_mus = options.isotropic_after == nil
  local can_vary = { mua = true, mus = has_own_mus, g = has_own_mus and not options.phase }
  local links, has_any = { mua = {}, mus = {}, g = {} }, false
  for label, medium in ipairs(options.media --[[@as table[] ]]) do
    for name, list in pairs(type(medium) == "table" and not getmetatable(medium) and links or {}) do
      local option = medium[name]
      local is_by_voxel = type(options.optics) == "table" and options.optics[name]
      if can_vary[name] and not is_by_voxel and live.is_callable(option) then
        local function read() return (option()) end
        table.insert(list, { label = label, read = read })
        medium[name], has_any = function() return gs.detach(read) end, true
      end
    end
  end
  return has_any and links or nil
end

---0, with the derivative of a medium's property.
---@param links {label: integer, read: fun(): number}[]
---@param label integer
---@return number
local function change_of(links, label)
  local change = 0.0
  for i in gs.unroll(1, #links) do
    local value = links[i].read()
    if label == links[i].label then change = value - gs.detach(value) end
  end
  return change
end

---@param g number
---@param versine number
---@return number the derivative by g of the logarithm of Henyey and Greenstein's density
local function slope_by_g(g, versine)
  return -2 * g / (1 - g * g) - 3 * (g - 1 + versine) / ((1 - g) ^ 2 + 2 * g * versine)
end

---@param shares table the tally's result
---@param launched number the mean weight
---@param cell integer? all faces by default
---@return table<string, table>
local function derivatives_of(shares, launched, cell)
  local by_param = {}
  for param, own in pairs(shares.derivatives) do
    if own.value:get(LAUNCHED) ~= 0 then
      check.fail("the source's weight depends on '%s', so the shares have no derivative by it",
        param)
    end
    by_param[param] = {}
    for _, field in ipairs { "value", "stderr" } do
      local function at(place) return own[field]:get(place) / launched end
      by_param[param][field] = cell and at(cell) or gs.array { shape = { 6 }, fill = at }
    end
  end
  return by_param
end

---@param result table a tally's, or one of its derivatives
---@param factor number
---@return table
local function scaled(result, factor)
  ---@type table<string, any>
  local copy = { note = result.note, derivatives = result.derivatives and {} }
  for _, field in ipairs { "value", "stderr", "raw_stderr" } do
    local cells = result[field]
    copy[field] = type(cells) == "number" and cells * factor or cells
      and gs.array { shape = cells.shape, fill = function(i) return cells:get(i) * factor end }
  end
  for param, own in pairs(result.derivatives or {}) do
    copy.derivatives[param] = scaled(own, factor)
  end
  return copy
end

---@param results table
---@param raw table
---@param beam integer the face that the beam heads for
---@param sums gpusim.photon.Sums
local function add_to(results, raw, beam, sums)
  if not raw.shares.derivatives then return end
  local launched = results.launched.value
  for name, cell in pairs { absorbed = ABSORBED, timed_out = TIMED_OUT, transmittance = beam,
    reflectance = balance.opposite(beam) } do
    results[name].derivatives = derivatives_of(raw.shares, launched, cell)
  end
  results.escaped.derivatives = derivatives_of(raw.shares, launched)
  results.signal = raw.signal and scaled(raw.signal, 1 / launched)
  if raw.detected then
    results.detected.derivatives = scaled(raw.detected, sums.photons / sums.entered).derivatives
  end
end

---@param links gpusim.photon.Links?
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Perturbation?
function perturbation.new(links, setup)
  if not links then return nil end
  local own = { add_to = add_to, reducers = { shares = gs.tally { shape = { LAUNCHED } } } }

  ---@param packet gpusim.photon.Packet
  ---@param length number
  ---@return number
  local function score_after(packet, length)
    return packet.score - change_of(links.mus, packet.label) * (setup.domain.unit * length)
  end

  function own.absorbing(medium, label)
    if not gs.has_derivatives() then return medium end
    local changed = {}
    for name, value in pairs(medium) do changed[name] = value end
    changed.mua = medium.mua + change_of(links.mua, label)
    return changed
  end

  function own.likelihood(packet, leg)
    return gs.has_derivatives() and 1 + score_after(packet, leg) or 1
  end

  function own.start(packet) packet.score = gs.has_derivatives() and 0.0 or nil end

  function own.flown(packet, length)
    if not gs.has_derivatives() then return end
    local medium, label = packet.medium, packet.label
    assert(medium.mus > 0 or not gs.has_derivatives(change_of(links.mus, label)),
      "a derivative by mus needs a medium that scatters, but its mus is 0")
    assert(math.abs(medium.g) < 1 or not gs.has_derivatives(change_of(links.g, label)),
      "a derivative by g needs a g between -1 and 1")
    packet.score = score_after(packet, length)
  end

  function own.scattered(packet, versine)
    if not gs.has_derivatives() then return end
    local medium, by_g = packet.medium, change_of(links.g, packet.label)
    packet.score = packet.score + change_of(links.mus, packet.label) / medium.mus
    if gs.has_derivatives(by_g) then
      packet.score = packet.score + by_g * slope_by_g(medium.g, versine)
    end
  end

  function own.add_detectors(count)
    own.reducers.signal = gs.tally { shape = { count } }
    -- Under roulette, mua decides which packets live to be counted, and no score tells of that.
    own.reducers.detected = setup.roulette == 0 and gs.tally() or nil
  end

  function own.detect(packet, ctx)
    if not gs.has_derivatives() then return end
    local likelihood = own.likelihood(packet, 0.0)
    ctx.out.signal:add(packet.detector, likelihood * packet.launched * packet.weight)
    if own.reducers.detected then ctx.out.detected:add(likelihood) end
  end

  function own.finish(packet, ctx)
    if not gs.has_derivatives() then return end
    local weight = packet.launched * own.likelihood(packet, 0.0)
    ctx.out.shares:add(packet.exit > 0 and packet.exit or TIMED_OUT, weight * packet.weight)
    ctx.out.shares:add(ABSORBED, weight * packet.absorbed)
    if gs.has_derivatives(packet.launched) then ctx.out.shares:add(LAUNCHED, packet.launched) end
  end

  return own --[[@as gpusim.photon.Perturbation]]
end

return perturbation
