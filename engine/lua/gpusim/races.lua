-- The shadows in which kernels note how samples use an array that they could race on, and their
-- comparison between MPI ranks.
local arrays = require "gpusim.array"
local native_cells = require "gpusim.native.cells"
local native_merge = require "gpusim.native.merge"

local races = {}

local WORDS_A_SHADOW, SHADOWS_A_PIECE = 2, 1 << 16

---@class gpusim.Watch
---@field shadows gpusim.Array
---@field is_stale? boolean whether they tell of samples that have all ended before the next begins

---Sets where each array's shadows begin, which an input's rows may change.
---@param compilation gpusim.Compilation
---@return integer count with room to spare if it varies, so that launches can share their memory
local function lay_out(compilation)
  local count = 0
  for _, watched in ipairs(compilation.watched) do
    local array = compilation.arrays[watched.slot]
    watched.first_shadow = count
    count = count + arrays.count_cells(array) * (array.fields and #array.fields or 1)
  end
  if count == compilation.shadow_count or count == 0 then return count end
  local step = 1 << math.max(math.floor(math.log(count, 2)) - 2, 0)
  return (count + step - 1) // step * step
end

---@param compilation gpusim.Compilation
---@param count integer
---@return gpusim.Watch
local function new_watch(compilation, count)
  local has_room, shadows = pcall(arrays.array, { type = "i64", shape = { count, WORDS_A_SHADOW } })
  if has_room then return { shadows = shadows } end
  local first, bytes = compilation.watched[1], 8 * WORDS_A_SHADOW * count
  error({ message = ("%s: there is no room for the %.1f GiB that it takes to check that samples do "
    .. "not race on '%s'; index it by ctx.index, use a reducer, or leave the check out with "
    .. "--unchecked"):format(first.written_at, bytes / 2 ^ 30, first.name) })
end

---What a launch takes.
---@param watches table<integer, gpusim.Watch> by their size: one launch runs at a time
---@param compilation gpusim.Compilation
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Array? shadows
---@return boolean? must_clear
function races.shadows_for(watches, compilation, plan, job)
  local count = lay_out(compilation)
  -- A sampler's training repeats ctx.index, and its writes are undone.
  if count == 0 or plan.model.observe then return nil end
  local is_used = watches[count] ~= nil
  local watch = watches[count] or new_watch(compilation, count)
  local must_clear = is_used and (watch.is_stale or not job.is_later_slice)
  watches[count], compilation.watch, watch.is_stale = watch, watch, false
  return watch.shadows, must_clear
end

---@param compilation gpusim.Compilation
---@param place integer of a shadow
---@return string
local function describe_race(compilation, place)
  local array = compilation.watched[1]
  for _, each in ipairs(compilation.watched) do
    if each.first_shadow <= place then array = each end
  end
  return ("%s: samples on several MPI ranks use one cell of '%s' and one of them changes it, so "
    .. "the result would depend on their order; combine their values with a reducer, such as "
    .. "gs.sum{shape = ...}, or read one array and write another"):format(array.written_at,
    array.name)
end

---@param ranks gpusim.Ranks
---@param compilation gpusim.Compilation
---@param shadows gpusim.Array
---@return string problem empty if there is none
local function gather(ranks, compilation, shadows)
  local place
  for first = 0, #shadows - 1, SHADOWS_A_PIECE do
    if ranks.rank > 0 then
      ranks:sink(0)(native_cells.get_column(shadows, 1, first * WORDS_A_SHADOW,
        math.min(SHADOWS_A_PIECE, #shadows - first) * WORDS_A_SHADOW))
    else
      for sender = 1, ranks.count - 1 do
        place = native_merge.join_shadows(shadows, first, ranks:source(sender)()) or place
      end
    end
  end
  return ranks:broadcast(ranks.rank == 0 and (place and describe_race(compilation, place) or "")
    or nil)
end

---Fails on all ranks if samples of different ones have raced since their arrays were last merged.
---@param ranks gpusim.Ranks
---@param compilation gpusim.Compilation?
function races.compare_ranks(ranks, compilation)
  local watch = ranks.count > 1 and compilation and compilation.watch
  if not (watch and compilation) then return end
  watch.is_stale = true
  local problem = ranks:exchange(gather, ranks, compilation, watch.shadows)
  if problem ~= "" then error({ message = problem }) end
end

return races
