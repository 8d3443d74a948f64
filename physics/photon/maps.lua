-- The tallies over voxels and time gates: `volume` and `surface`.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local narrow_beam = require "gpusim.photon.narrow_beam"
local vec = require "gpusim.vec"

---@class gpusim.photon.Maps
---@field reducers table<string, gpusim.Reducer>
---@field without_spot fun(): table<string, gpusim.Reducer>, table? the reducers, and the spot
---@field deposit fun(packet: gpusim.photon.Packet, track: number, ctx: gpusim.Context)
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context)
---@field results fun(raw: table, photons: integer, launched: number, entered: integer): table

local OUTPUTS = { "fluence", "flux", "energy", "none" }
local LABELS = { fluence = "fluence (mm⁻²)", flux = "flux (mm⁻² s⁻¹)", energy = "share absorbed" }
local CACHE_BYTES = 32 << 20
local TILE = { 2, 2, 2, 1 }
local FEW_COPIES = 4

---Batches that fill at the same time spare hot voxels a queue, for as long as they fit the cache.
---Beyond that, tiles keep a packet's next deposit near its last.
---@param size integer[]
---@param gates integer
---@param batches integer?
---@param hot? {first: integer[], last: integer[]} voxels that most packets cross
---@return gpusim.Reducer
---@return {first: integer[], last: integer[], batches: integer}? spot if it has one
local function new_tally(size, gates, batches, hot)
  local bytes = 8 * size[1] * size[2] * size[3] * gates
  batches = check.integer(batches or bytes <= 8 << 20 and 16 or 8, "`batches`", 2, 1024)
  local interleave = math.max(1, math.min(batches, CACHE_BYTES // bytes))
  while batches % interleave ~= 0 do interleave = interleave - 1 end
  local layout, spot = gs.replicated(1), nil
  if hot and interleave <= FEW_COPIES then
    local first, last = hot.first, hot.last
    spot = { first = { first[1], first[2], first[3], 1 },
      last = { last[1], last[2], last[3], gates }, batches = batches }
    layout = gs.hot_spot { first = spot.first, last = spot.last, outside = layout }
  end
  return gs.tally {
    shape = { size[1], size[2], size[3], gates }, batches = batches, interleave = interleave,
    tile = bytes > CACHE_BYTES and TILE or nil, layout = layout,
  }, spot
end

---Labels and extents for --plot.
---@param label string
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@return table
local function plot_of(label, domain, clock)
  local axes = {}
  for axis, name in ipairs { "x", "y", "z" } do
    axes[axis] = { label = name, unit = "mm", lo = 0, hi = domain.size[axis] * domain.unit }
  end
  local tick = 1e9 * clock.tick
  axes[4] = clock.stop and { label = "t", unit = "ns", lo = clock.start * tick,
    hi = clock.stop * tick } or {}
  return { label = label, axes = axes }
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@param source gpusim.photon.Source
---@return gpusim.photon.Maps
return function(options, domain, clock, source)
  local output = check.choice(options.output or "fluence", OUTPUTS, "`output`")
  if output == "flux" and not clock.stop then
    check.fail('output = "flux" divides by the width of a gate, so it needs `time`')
  end
  local is_normalised = arguments.flag(options.normalise, "`normalise`", true)
  local has_surface = arguments.flag(options.surface, "`surface`", false)
  local size, gates = domain.size, clock.gates
  local names = { volume = output ~= "none" or nil, surface = has_surface or nil }
  -- The first gate has the hot voxels, at the source, and the others have the bulk.
  local maps, spot = { reducers = {} }, nil
  for name in pairs(names) do
    local tally, own_spot = new_tally(size, 1, options.batches,
      name == "volume" and narrow_beam.entry_box(source, domain) or nil)
    maps.reducers[name], spot = tally, spot or own_spot
    maps.reducers[name .. "_later"] = gates > 1 and new_tally(size, gates - 1, options.batches)
      or nil
  end

  function maps.without_spot()
    local reducers = {}
    for name, tally in pairs(maps.reducers) do reducers[name] = tally end
    if spot then reducers.volume = new_tally(size, 1, options.batches) end
    return reducers, spot
  end

  ---@param name string
  ---@param voxel gpusim.Vec
  ---@param packet gpusim.photon.Packet
  ---@param share number of its launched weight
  ---@param ctx gpusim.Context
  local function add(name, voxel, packet, share, ctx)
    if clock.start > 0 and packet.gate == 0 then return end
    local value = packet.launched * share
    if gates > 1 and packet.gate > 1 then
      ctx.out[name .. "_later"]:add(voxel.x, voxel.y, voxel.z, packet.gate - 1, value)
    else
      ctx.out[name]:add(voxel.x, voxel.y, voxel.z, 1, value)
    end
  end

  ---Joins the tallies of one map.
  ---@param raw table
  ---@param name string
  ---@param field "value"|"stderr"
  ---@return gpusim.Array
  local function whole_map(raw, name, field)
    local first, later = raw[name][field], raw[name .. "_later"]
    if not later then return first end
    local shape = { size[1], size[2], size[3], gates }
    local all = gs.array { shape = shape }
    all:fill(first, { 1, 1, 1, 1 }, first.shape)
    all:fill(later[field], { 1, 1, 1, 2 }, shape)
    return all
  end

  function maps.deposit(packet, track, ctx)
    if output == "none" then return end
    add("volume", grid.voxel(packet), packet,
      output == "energy" and track * packet.medium.mua * domain.unit or track, ctx)
  end

  function maps.finish(packet, ctx)
    if not has_surface or packet.exit == 0 then return end
    local sign = packet.exit > 3 and 1 or -1
    local voxel = grid.voxel(packet)
    local beyond = voxel + grid.normal(vec(sign, sign, sign), (packet.exit - 1) % 3 + 1)
    add("surface", grid.contains(size, beyond) and beyond or voxel, packet, packet.weight, ctx)
  end

  function maps.results(raw, photons, launched, entered)
    local per_area = output == "energy" and 1 or domain.unit ^ -2
    local per_time = output == "flux" and 1 / clock.gate_seconds or 1
    local factor = is_normalised and per_area * per_time / launched or photons ^ 2 / entered
    local results = {}
    for name in pairs(names) do
      local label = name == "surface" and (output == "energy" and "share that escaped"
        or "escaping " .. (LABELS[output] or LABELS.fluence)) or LABELS[output]
      results[name] = { value = whole_map(raw, name, "value"):scale(factor),
        stderr = whole_map(raw, name, "stderr"):scale(factor),
        plot = plot_of(is_normalised and label or "sum of weights", domain, clock) }
    end
    return results
  end

  return maps
end
