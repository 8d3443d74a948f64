-- Joins what the ranks have computed in a launch, and gives all of them the same bits.
local arrays = require "gpusim.array"
local combine = require "gpusim.long.combine"
local native_merge = require "gpusim.native.merge"
local totals = require "gpusim.long.totals"

---@class gpusim.Merger
---@field ranks gpusim.Ranks
---@field backend gpusim.Backend
---@field plan gpusim.Plan
---@field job gpusim.Job
---@field originals gpusim.Array[] the written arrays, as all ranks last had them
local Merger = {}
Merger.__index = Merger

---@param list gpusim.Array[]
---@return gpusim.Array[]
local function copies_of(list)
  local copies = {}
  for i, array in ipairs(list) do copies[i] = arrays.clone(array) end
  return copies
end

---@param ranks gpusim.Ranks
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Merger
function Merger.new(ranks, backend, plan, job)
  return setmetatable({ backend = backend, plan = plan, job = job, ranks = ranks,
    originals = copies_of(totals.arrays_of(plan)) }, Merger)
end

---@param own gpusim.Totals
---@param sender integer
function Merger:add_rank(own, sender)
  local other = totals.read({ channels = {}, arrays = copies_of(self.originals) }, self.plan,
    self.job, self.ranks:source(sender))
  combine(own, other, self.plan, self.job)
  for i, array in ipairs(own.arrays) do
    native_merge.merge_writes(array, other.arrays[i], self.originals[i])
  end
end

---Up a binary tree to rank 0, and from there to all. Rank 0 alone may add to the outcome.
---@param is_last boolean for this launch
function Merger:merge(is_last)
  local plan, job = self.plan, self.job
  local own, distance, ranks = totals.of(self.backend, plan), 1, self.ranks
  local function broadcast(text) return ranks:broadcast(text) end
  while ranks.rank & distance == 0 and distance < ranks.count do
    if ranks.rank + distance < ranks.count then self:add_rank(own, ranks.rank + distance) end
    distance = 2 * distance
  end
  if ranks.rank == 0 then
    totals.write(own, plan, job, broadcast)
  else
    totals.write(own, plan, job, ranks:sink(ranks.rank - distance))
    totals.read(own, plan, job, broadcast)
  end
  self.backend.restore(plan, job, own.channels)
  if not is_last then self.originals = copies_of(own.arrays) end
end

return Merger
