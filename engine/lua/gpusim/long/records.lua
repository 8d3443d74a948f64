-- A launch as a checkpoint stores it: a record of what was asked for and how far it came, and its
-- totals under the names of the reducers and their channels.
local common = require "gpusim.reducers.common"
local fingerprint = require "gpusim.long.fingerprint"
local identity = require "gpusim.native.identity"
local native_arrays = require "gpusim.native.arrays"
local totals = require "gpusim.long.totals"
local values = require "gpusim.long.values"

local records = {}

---"whole" and "unfinished" are followed by their totals. "superseded" is a whole launch whose
---totals the next one has added to, and nobody else has seen. A "failed" one, whose error the
---model caught, runs again. "results" is followed by those of a whole run, to which nothing can be
---added, and "repeat" says that a run which wanted to has made those samples again. A "snapshot"
---is followed by a drive's state, and stands for many launches.
---@alias gpusim.Status "whole"|"unfinished"|"superseded"|"failed"|"results"|"repeat"|"snapshot"

---@class gpusim.Record
---@field fingerprint string
---@field status? gpusim.Status
---@field rows integer
---@field seconds number in kernels
---@field started number
---@field ended number
---@field integral? {value: number, stderr: number} all that is kept of a superseded launch
---@field launches? integer that a run's "results" stand for
---@field compiler? string launches that have the same are the same if their fingerprints are
---@field is_interpreted? boolean
---@field continues? boolean as in gpusim.Job
---@field request? table<string, any> what it is in every gpusim

---Each channel's operator, fields and size, and each written array's type and shape.
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return table<string, table<string, string>>
local function layout_of(plan, job)
  local layout = {}
  for _, output in ipairs(plan.outputs) do
    local own, reducer = {}, plan.model.reduce[output.name]
    for _, channel in ipairs(output.channels or {}) do
      local words = { channel.operator, channel.batches }
      table.insert(words, common.size(channel, job.segments, plan.lanes))
      for _, field in ipairs(common.cell_fields(channel)) do
        table.insert(words, field.name or field.type)
      end
      own[channel.name] = table.concat(words, " ")
    end
    if plan.writable[reducer] then
      own.array = common.signature(reducer) .. " " .. table.concat(reducer.shape, " ")
    end
    layout[output.name] = own
  end
  return layout
end

---Completes the record of a launch that is about to begin.
---@param record gpusim.Record
---@param settings gpusim.Settings
---@param model gpusim.Model the user's, from which a sampler may have derived the plan's
---@param plan gpusim.Plan
---@param job gpusim.Job
function records.describe(record, settings, model, plan, job)
  local build = identity.build()
  record.compiler = build and build .. (settings.unchecked and "u" or "")
    .. (job.trap_nan and "t" or "")
  record.is_interpreted, record.continues = not job.kernel.compilation, job.continues or nil
  record.request = {
    name = plan.model.name, samples = job.count, total_rows = job.total_rows, seed = job.seed,
    segments = job.offsets and fingerprint.of_array(job.offsets), stream = job.stream,
    accumulate = not job.is_fresh, params = job.params, revision = model.revision,
    sampler = model.sampler and model.sampler.revision, reducers = layout_of(plan, job),
  }
end

---Params may come from earlier results, which another gpusim rounds in another way.
---@param a any
---@param b any
---@return boolean
local function is_same(a, b)
  if math.type(a) == "float" and math.type(b) then
    return a == b or math.abs(a - b) <= 1e-12 * math.abs(a)
  end
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for _, keys in ipairs { a, b } do
    for key in next, keys do
      if not is_same(a[key], b[key]) then return false end
    end
  end
  return true
end

local REQUESTS = { "name", "seed", "revision", "sampler", "reducers", "params", "accumulate",
  "stream", "samples", "segments", "total_rows" }

---The first key of `request` in which two launches differ.
---@param stored gpusim.Record
---@param fresh gpusim.Record
---@return string?
function records.difference(stored, fresh)
  -- A run's rounds may have any sizes, and its first launch has vouched for the rest.
  if stored.continues and fresh.continues and stored.status ~= "unfinished" then return nil end
  if not stored.request then return "accumulate" end
  for _, key in ipairs(REQUESTS) do
    if not is_same(stored.request[key], fresh.request[key]) then return key end
  end
end

---@class gpusim.StoredTotals
---@field channels table<string, table<string, gpusim.ChannelTotals>> by reducer, then by channel
---@field arrays table<string, gpusim.Array>

---@param own gpusim.Totals
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return table what values.read gives back as a gpusim.StoredTotals
function records.name_totals(own, plan, job)
  local stored = { channels = {}, arrays = {} }
  for _, output in ipairs(plan.outputs) do
    stored.channels[output.name] = {}
    for _, channel in ipairs(output.channels or {}) do
      local held = own.channels[channel]
      local size = common.size(channel, job.segments, plan.lanes)
      stored.channels[output.name][channel.name] = held and {
        cells = values.first_cells(held.cells, totals.cells_in_use(channel, held.cells, size)),
        present = held.present, strata_totals = held.strata_totals,
      }
    end
  end
  for i, array in ipairs(totals.arrays_of(plan)) do
    stored.arrays[plan.writable[array]] = own.arrays[i]
  end
  return stored
end

---Gives the back end and the written arrays what a checkpoint has stored.
---@param stored gpusim.StoredTotals
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
function records.restore(stored, backend, plan, job)
  local held = {}
  for _, output in ipairs(plan.outputs) do
    for _, channel in ipairs(output.channels or {}) do
      held[channel] = (stored.channels[output.name] or {})[channel.name]
    end
  end
  for array, name in next, plan.writable do native_arrays.copy(array, stored.arrays[name]) end
  backend.restore(plan, job, held)
end

return records
