-- What packets give to the maps `volume` and `surface`, and to their imaginary parts.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local narrow_beam = require "gpusim.photon.narrow_beam"
local new_map = require "gpusim.photon.map"
local tallies = require "gpusim.photon.tallies"

---@alias gpusim.photon.Deposit fun(packet: gpusim.photon.Packet, voxel: gpusim.Vec,
---  stretch: gpusim.photon.Stretch, ctx: gpusim.Context)

---@class gpusim.photon.Maps: gpusim.photon.Observer
---@field by_name table<string, gpusim.photon.Map>
---@field type string of their cells
---@field first_reducers fun(): table<string, gpusim.Reducer>, gpusim.photon.Spot? as gpusim 0.1.0
---stored them, which kept the spot apart
---@field deposit gpusim.photon.Deposit

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return string
local function type_of(options, setup)
  local size = setup.domain.size
  local _, cells = check.shape({ size[1], size[2], size[3], setup.clock.gates,
    table.unpack(setup.layers.shape) }, "the shape of a map")
  local usual = cells > tallies.CACHED_CELLS and options.real ~= "f64" and "f32" or "f64"
  return check.choice(options.map_type or usual, { "f32", "f64" }, "`map_type`")
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Maps
return function(options, setup)
  local domain, clock, output, frequency = setup.domain, setup.clock, setup.output, setup.frequency
  local perturbation = setup.perturbation
  local surface = options.surface == "void" and "void"
    or arguments.flag(options.surface, '`surface`, unless it is "void",', false)
  if surface and output.is_replayed then
    check.fail('`surface` cannot be used with output = "%s"', options.output or "jacobian_mua")
  end
  local has_volume = output.along ~= nil or output.at_scattering ~= nil
  local hot = has_volume and #setup.layers.shape == 0
    and narrow_beam.entry_box(setup.emitter, domain) or nil
  local by_name, maps = {}, { reducers = {}, type = type_of(options, setup) }
  maps.by_name = by_name

  -- An adjoint Jacobian takes the sum over the gates, whose error only a tally of its own gives.
  for kind, gates in pairs { volume = has_volume and clock.gates or nil,
    surface = surface and clock.gates or nil,
    steady = options.adjoint and #options.adjoint > 0 and clock.gates > 1 and 1 or nil } do
    for _, name in ipairs { kind, frequency and kind .. "_imag" } do
      by_name[name] = new_map({ name = name, gates = gates, type = maps.type,
        batches = options.batches, hot = kind == "volume" and hot or nil }, setup)
      for key, reducer in pairs(by_name[name].reducers) do maps.reducers[key] = reducer end
    end
  end

  function maps.first_reducers()
    local reducers = {}
    for _, map in pairs(by_name) do
      for key, reducer in pairs(map.new_reducers(nil, true)) do reducers[key] = reducer end
    end
    return reducers, by_name.volume and by_name.volume.spot
  end

  function maps.update()
    if setup.is_folded.sources and setup.is_folded.volume then return end
    for name, map in pairs(by_name) do
      local first = map.spot and (narrow_beam.entry_box(setup.emitter, domain) or map.spot).first
      if first then gs.move_hot_spot(map.reducers[name], { first[1], first[2], first[3], 1 }) end
    end
  end

  ---@param kind string
  ---@param packet gpusim.photon.Packet
  ---@param voxel gpusim.Vec
  ---@param share any of the packet's weight; complex in the frequency domain
  ---@param ctx gpusim.Context
  local function add(kind, packet, voxel, share, ctx)
    local gate, weight = packet.scored_gate or packet.gate, packet.scored_weight or packet.launched
    if not by_name[kind] or packet.is_unscored or clock.starts_late and gate == 0 then return end
    by_name[kind].add(packet, voxel, gate, weight * (frequency and share.re or share), ctx)
    if frequency then by_name[kind .. "_imag"].add(packet, voxel, gate, weight * share.im, ctx) end
  end

  function maps.deposit(packet, voxel, stretch, ctx)
    if not output.along then return end
    local track = frequency and frequency.track(packet, stretch) or stretch.track
    local share = output.along(track, stretch, packet.medium, domain.unit)
    if perturbation then
      share = share * perturbation.likelihood(packet, stretch.leg + (stretch.path or 0))
    end
    add("volume", packet, voxel, output.is_replayed and packet.scored_factor * share or share, ctx)
    add("steady", packet, voxel, share, ctx)
  end

  function maps.scattered(packet, versine, ctx)
    if not output.at_scattering then return end
    add("volume", packet, grid.voxel(packet),
      packet.scored_factor * output.at_scattering(versine, packet.medium), ctx)
  end

  function maps.finish(packet, ctx)
    if not surface or packet.exit == 0 then return end
    local voxel = grid.voxel(packet)
    local beyond = voxel + grid.exit_normal(packet)
    local is_in_grid = grid.contains(domain.size, beyond)
    if surface == "void" and not is_in_grid then return end
    local weight = packet.weight
    if perturbation then weight = weight * perturbation.likelihood(packet, 0.0) end
    add("surface", packet, is_in_grid and beyond or voxel,
      frequency and frequency.phase(packet.time.value) * weight or weight, ctx)
  end

  maps.update()
  return maps --[[@as gpusim.photon.Maps]]
end
