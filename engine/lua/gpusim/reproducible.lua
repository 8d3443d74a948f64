-- Decides whether a plan's results must have the same bits however its samples are shared out, and
-- gives its channels the operators for that.
local common = require "gpusim.reducers.common"
local operators = require "gpusim.reducers.operators"
local override = require "gpusim.override"

local reproducible = {}

local FREE_KINDS = { tally = true, count = true, min = true, max = true }

---A walk hands over each single tally once, which costs nothing beside its steps.
---@param model gpusim.Model
---@param lanes integer?
---@return boolean
local function is_free(model, lanes)
  if not model.step or lanes or model.math == "fast" then return false end
  for _, reducer in pairs(model.reduce) do
    if common.is_reducer(reducer)
      and (not FREE_KINDS[reducer.kind] or reducer.shape or reducer.batches) then
      return false
    end
  end
  return true
end

---Makes a run's choice, or else its model's, hold for all runs within it.
---@param session gpusim.Session
---@param choice boolean?
---@param model gpusim.Model
---@return table restorer of the outer choice, when it is closed
function reproducible.choose(session, choice, model)
  if choice == nil then choice = session.reproducible end
  if choice == nil and model.reproducible then choice = true end
  return override(session, "reproducible", choice)
end

---@param session gpusim.Session
---@return boolean? nil leaves it to the model
function reproducible.asked(session)
  if session.reproducible ~= nil then return session.reproducible end
  return session.settings.reproducible or nil
end

---@param model gpusim.Model
---@param lanes integer?
---@param asked boolean?
---@return boolean
function reproducible.is_wanted(model, lanes, asked)
  if asked ~= nil then return asked end
  if model.reproducible ~= nil then return model.reproducible end
  return is_free(model, lanes)
end

---@param outputs gpusim.Output[]
function reproducible.make_exact(outputs)
  for _, output in ipairs(outputs) do
    for _, channel in ipairs(output.channels or {}) do
      if channel.fields[1].type == "f64" then
        channel.operator = operators.exact[channel.operator] or channel.operator
      end
    end
  end
end

return reproducible
