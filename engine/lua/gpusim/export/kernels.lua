-- Lists a model's kernels without running its `drive`.
local check = require "gpusim.check"
local models = require "gpusim.model"
local text = require "gpusim.export.text"

local kernels = {}

---@param model gpusim.Model
---@return boolean
local function has_kernel(model) return (model.source or model.step or model.integrand) ~= nil end

---The model itself and, if it has a `drive`, the others that were made while it loaded. Their names
---differ, even as C identifiers.
---@param session gpusim.Session
---@param model gpusim.Model
---@return gpusim.Model[]
function kernels.of(session, model)
  local listed, taken = { has_kernel(model) and model or nil }, {}
  if listed[1] then text.identifier(model.name, taken) end
  for _, other in ipairs(model.drive and session.loaded_models or {}) do
    if other ~= model and has_kernel(other) then
      local name = text.identifier(other.name, taken)
      local is_renamed = name ~= text.identifier(other.name, {})
      table.insert(listed, is_renamed and models.derive(other, { name = name }) or other)
    end
  end
  return listed[1] and listed or { model }
end

---Calls `visit` on each. A later one is left out, with a warning, if it cannot be compiled yet: the
---`drive` may have to prepare it, or may never launch it.
---@param session gpusim.Session
---@param listed gpusim.Model[]
---@param visit fun(model: gpusim.Model, is_first: boolean)
function kernels.each(session, listed, visit)
  visit(listed[1], true)
  for i = 2, #listed do
    local is_done, problem = pcall(visit, listed[i], false)
    if type(problem) == "table" and problem.is_early_end then error(problem, 0) end
    if not is_done then
      session:note(("warning: the kernel '%s' is left out: %s"):format(listed[i].name,
        type(problem) == "table" and (problem.message or problem.usage) or problem))
    end
  end
end

---All kernels, or the one that the settings name.
---@param session gpusim.Session
---@param model gpusim.Model
---@return gpusim.Model[]
function kernels.chosen(session, model)
  local listed, wanted, names = kernels.of(session, model), session.settings.kernel, {}
  if not wanted then return listed end
  for i, own in ipairs(listed) do
    if own.name == wanted then return { own } end
    names[i] = own.name
  end
  error({ usage = ("the model has no kernel '%s', only '%s'%s"):format(wanted,
    table.concat(names, "', '"), check.suggestion(wanted, names)) })
end

return kernels
