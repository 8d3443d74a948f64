-- A model that reads its data by ctx.index has seen all of them only after a whole pass.
local common = require "gpusim.reducers.common"
local models = require "gpusim.model"
local primitives = require "gpusim.kernel.primitives"
local trust = require "gpusim.trust"

local index = {}

local ESTIMATES = { tally = true, histogram = true, mean = true }

---Whether an estimate depends on ctx.index. Only the compiler can tell, so a model that it refuses,
---as the `lua` back end need not, is taken to.
---@param session gpusim.Session
---@param model gpusim.Model
---@param kinds? table<string, boolean> of the reducers to ask about, in place of the estimates
---@return boolean
function index.is_read(session, model, kinds)
  local marker, reduce = { name = "index marker", type = "i64", default = 0 }, {}
  for name, reducer in pairs(model.reduce) do
    local is_kept = not common.is_reducer(reducer) or (kinds or ESTIMATES)[reducer.kind]
    reduce[name] = is_kept and reducer or common.discarding()
  end
  local marked = models.derive(model, {
    reduce = reduce,
    renumber = function(row) return row + primitives.param(marker --[[@as gpusim.Param]]) end,
  })
  local has_compiled, is_read = pcall(require("gpusim.compile").depends_on, session, marked, marker)
  return is_read or not has_compiled
end

---Withdraws the error bars of a run that has ended within its first pass.
---@param session gpusim.Session
---@param model gpusim.Model
---@param asked any the run's samples, if it was given any
---@param results table
---@param done integer
function index.review(session, model, asked, results, done)
  local own = model.samples
  if math.type(own) == nil or math.type(asked or own) == nil then return end
  local pass = math.min(asked or own, own --[[@as integer]])
  if done >= pass or not index.is_read(session, model) then return end
  for _, result in pairs(results) do
    if type(result.stderr) == "number" then
      trust.withdraw(result, ("the model reads ctx.index, and only the first %d of its %d samples "
        .. "have run"):format(done, pass))
    end
  end
end

return index
