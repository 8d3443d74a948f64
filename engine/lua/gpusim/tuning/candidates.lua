-- The changes that the tuner tries on a kernel: a list for each knob, the most promising first.
local arrays = require "gpusim.array"
local layouts = require "gpusim.tuning.layouts"
local morton = require "gpusim.morton"
local own_layouts = require "gpusim.layout"

local MOST_REGISTER_CELLS, MOST_SHARED_BYTES = 16, 1 << 20
local MOST_REPLICATED_BYTES, MOST_COPIED_CELLS = 64 << 20, 1 << 27
local MOST_CHECKED_CELLS, MOST_PADDING = 1 << 24, 4
local SAMPLES_PER_THREAD = {
  grid = { 64, 1024 }, persistent = { 4, 128 }, spans = { 32, 256, 2048 },
  scan = { 32, 256, 2048 }, cpu = { 256, 16384 },
}
local TILES = {
  [2] = { "tiled(4, 4)", "tiled(8, 8)" }, [3] = { "tiled(2, 2, 2)", "tiled(4, 4, 4)" },
}

---@param channel gpusim.Channel
---@param is_cuda boolean
---@return string[]
local function reducer_layouts(channel, is_cuda)
  local bytes = 8 * channel.cells * channel.batches * #channel.fields
  if channel.per_segment or bytes == 8 * #channel.fields then return {} end
  if not is_cuda then return { "auto", "global" } end
  local found = { "global", "replicated(1)" }
  if bytes <= MOST_SHARED_BYTES then table.insert(found, 1, "shared") end
  if channel.cells <= MOST_REGISTER_CELLS then table.insert(found, 1, "registers") end
  if 8 * bytes <= MOST_REPLICATED_BYTES then
    table.insert(found, ("replicated(%d)"):format(8 * channel.batches))
  end
  return found
end

---A layout that was written for other shapes may fail, or waste memory.
---@param layout gpusim.Layout
---@param array gpusim.Array
---@return boolean
local function suits(layout, array)
  local cells = arrays.count_cells(array)
  local has_size, size = pcall(layout.size, array.shape)
  return has_size and type(size) == "number" and size <= MOST_PADDING * cells
    and (layout.is_additive or cells <= MOST_CHECKED_CELLS)
    and (pcall(own_layouts.order, layout, array.shape))
end

---@param array gpusim.Array
---@param described gpusim.Layout[] the model's own
---@return string[]
local function array_layouts(array, described)
  local cells, rank = arrays.count_cells(array), #array.shape
  if cells > MOST_COPIED_CELLS or cells < 2 then return {} end
  local found = {}
  for _, layout in ipairs(described) do
    if suits(layout, array) then table.insert(found, layout.name) end
  end
  if rank == 1 and not array.fields then return found end
  table.move({ "aos", "soa", "aosoa(32)" }, 1, 3, #found + 1, found)
  if TILES[rank] and array.shape[rank] >= 8 then
    table.move(TILES[rank], 1, 2, #found + 1, found)
    if suits(morton, array) then table.insert(found, morton.name) end
  end
  return found
end

---@param kernel gpusim.Surveyed
---@return gpusim.Knobs[][]
return function(kernel)
  local compilation, groups = kernel.compilation, {}
  local is_cuda = compilation.skeleton ~= "cpu"
  local function vary(name, values, owner)
    local group = {}
    for i, value in ipairs(values) do
      group[i] = { [name] = owner and { [owner] = value } or value }
    end
    table.insert(groups, group)
  end
  if is_cuda and compilation.has_walk then vary("refill", { 0, 0.5, 2 }) end
  if not is_cuda then vary("simd", { true, false }) end
  if compilation.skeleton == "grid" then vary("lockstep", { true, false }) end
  if is_cuda then
    if not kernel.session.settings.block then vary("block", { 128, 256, 512 }) end
    vary("registers", { 255, 168, 128, 80, 64, 48, 40, 32 })
    vary("unroll", compilation.has_walk and { 1, 2, 4 } or { 1, 2, 4, 8, 16 })
  end
  if is_cuda or kernel.job.offsets then
    vary("samples_per_thread", SAMPLES_PER_THREAD[compilation.skeleton])
  end
  vary("unroll_loops", { 0, 16, 128 })
  for _, owner in ipairs(layouts.owners(compilation, kernel.plan)) do
    if owner.channel then
      vary("layouts", reducer_layouts(owner.channel, is_cuda), owner.name)
    elseif kernel.writes[owner.array] then
      vary("layouts", array_layouts(owner.array, kernel.session.layouts), owner.name)
    end
  end
  return groups
end
