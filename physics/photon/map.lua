-- One map over voxels, gates and layers. Its first gate has the hot voxels, at the source, and the
-- others have the bulk, so each has a tally of its own.
local gs = require "gpusim"
local tallies = require "gpusim.photon.tallies"

---@class gpusim.photon.MapOptions
---@field name string
---@field gates integer
---@field type? string
---@field batches? integer
---@field hot? gpusim.photon.Spot

---@param options gpusim.photon.MapOptions
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Map
return function(options, setup)
  local name, later_name, gates = options.name, options.name .. "_later", options.gates
  local size, layers = setup.domain.size, setup.layers

  ---@param count integer of gates
  ---@return integer[]
  local function shape_of(count)
    return { size[1], size[2], size[3], count, table.unpack(layers.shape) }
  end

  ---@class gpusim.photon.Map
  local map = {}

  ---@param hot gpusim.photon.Spot?
  ---@param tiles_later boolean
  ---@return table<string, gpusim.Reducer>
  ---@return gpusim.photon.Spot?
  function map.new_reducers(hot, tiles_later)
    local first, spot = tallies.new { shape = shape_of(1), type = options.type,
      batches = options.batches, hot = hot, may_tile = true }
    local later = gates > 1 and tallies.new { shape = shape_of(gates - 1), type = options.type,
      batches = options.batches, may_tile = tiles_later } or nil
    return { [name] = first, [later_name] = later }, spot
  end

  -- Among the later gates, tiles cost marks more instructions than they save in the cache.
  map.reducers, map.spot = map.new_reducers(options.hot, not setup.cover.is_used)

  ---@param packet gpusim.photon.Packet
  ---@param voxel gpusim.Vec
  ---@param gate integer
  ---@param value number
  ---@param ctx gpusim.Context
  function map.add(packet, voxel, gate, value, ctx)
    layers.each(packet, function(factor, ...)
      if factor == 0 then return end
      local rest = { ... }
      rest[#rest + 1] = factor * value
      if gates > 1 and gate > 1 then
        ctx.out[later_name]:add(voxel.x, voxel.y, voxel.z, gate - 1, table.unpack(rest))
      else
        ctx.out[name]:add(voxel.x, voxel.y, voxel.z, 1, table.unpack(rest))
      end
    end)
  end

  ---Joins the two tallies, and frees their cells, which would double the memory.
  ---@param raw table
  ---@param field "value"|"stderr"
  ---@return gpusim.Array
  function map.take(raw, field)
    if gates == 1 then return raw[name][field] end
    local shape, first = shape_of(gates), {}
    for axis in ipairs(shape) do first[axis] = 1 end
    local all = gs.array { type = options.type, shape = shape }
    all:fill(raw[name][field], first, shape_of(1))
    first[4] = 2
    all:fill(raw[later_name][field], first, shape)
    raw[name][field], raw[later_name][field] = nil, nil
    if size[1] * size[2] * size[3] * gates > tallies.CACHED_CELLS then collectgarbage() end
    return all
  end

  return map
end
