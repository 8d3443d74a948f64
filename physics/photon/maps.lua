-- The tallies over voxels and time gates: `volume` and `surface`.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local narrow_beam = require "gpusim.photon.narrow_beam"
local tallies = require "gpusim.photon.tallies"
local vec = require "gpusim.vec"

---Gives a voxel the product of a weight and a length, its `track`.
---@alias gpusim.photon.Deposit
---| fun(packet: gpusim.photon.Packet, voxel: gpusim.Vec, track: number, ctx: gpusim.Context)

---@class gpusim.photon.Maps
---@field reducers table<string, gpusim.Reducer>
---@field first_reducers fun(): table<string, gpusim.Reducer>, gpusim.photon.Spot? as gpusim 0.1.0
---stored them, which kept the spot apart
---@field deposit gpusim.photon.Deposit
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context)
---@field results fun(raw: table, photons: integer, launched: number, entered: integer): table

local OUTPUTS = { "fluence", "flux", "energy", "none" }
local LABELS = { fluence = "fluence (mm⁻²)", flux = "flux (mm⁻² s⁻¹)", energy = "share absorbed" }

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
---@param has_marks boolean
---@return gpusim.photon.Maps
return function(options, domain, clock, source, has_marks)
  local output = check.choice(options.output or "fluence", OUTPUTS, "`output`")
  if output == "flux" and not clock.stop then
    check.fail('output = "flux" divides by the width of a gate, so it needs `time`')
  end
  local is_normalised = arguments.flag(options.normalise, "`normalise`", true)
  local has_surface = arguments.flag(options.surface, "`surface`", false)
  local size, gates = domain.size, clock.gates
  local names = { volume = output ~= "none" or nil, surface = has_surface or nil }
  local hot = names.volume and narrow_beam.entry_box(source, domain)

  ---The first gate has the hot voxels, at the source, and the others have the bulk.
  ---@param first gpusim.photon.Spot? those hot voxels
  ---@param tiles_later boolean
  ---@return table<string, gpusim.Reducer>
  local function new_reducers(first, tiles_later)
    local reducers = {}
    for name in pairs(names) do
      reducers[name] = tallies.new { size = size, gates = 1, batches = options.batches,
        hot = name == "volume" and first or nil, may_tile = true }
      reducers[name .. "_later"] = gates > 1 and tallies.new { size = size, gates = gates - 1,
        batches = options.batches, may_tile = tiles_later } or nil
    end
    return reducers
  end

  -- Among the later gates, tiles cost marks more instructions than they save in the cache.
  local maps = { reducers = new_reducers(hot, not has_marks) }

  function maps.first_reducers()
    local _, spot = tallies.new { size = size, gates = 1, batches = options.batches, hot = hot,
      may_tile = true }
    return new_reducers(nil, true), spot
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

  function maps.deposit(packet, voxel, track, ctx)
    if output == "none" then return end
    add("volume", voxel, packet,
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
