-- Decides which params a run differentiates by, and reviews the derivatives that it gives.
local check = require "gpusim.check"
local override = require "gpusim.override"
local common = require "gpusim.reducers.common"
local trust = require "gpusim.trust"
local types = require "gpusim.types"

local derivatives = {}

local MOST_PARAMS = 64 -- the compiler has a bit for each
local LEAST_F32_ERROR = 3 * 0x1p-24 -- as for `integral`
local CARRIERS = "only `integral`, tallies, histograms and derived results carry them"

---@param options gpusim.Options
---@param name any
---@return string? problem
local function problem_with(options, name)
  if type(name) ~= "string" then
    return ("takes the names of params, not %s"):format(check.describe(name))
  end
  local kind = options:kind(name)
  if not kind then
    return ("names '%s', but the model has no such gs.param%s"):format(name,
      check.suggestion(name, options:names("param")))
  end
  if kind ~= "param" then
    return ("names '%s', which is a gs.%s; only a gs.param has derivatives"):format(name, kind)
  end
  for param in next, options.params do
    if param.name == name and types.ranges[param.type] then
      return ("names '%s', which is an integer (%s), and has no derivative"):format(name,
        param.type)
    end
  end
end

---@param session gpusim.Session
---@param given any
---@return string[]? names without repeats
---@return string? problem
local function read_names(session, given)
  if not check.is_list(given) then
    return nil, ('must be a list of names, such as {"spot", "sigma"}, not %s'):format(
      check.describe(given))
  end
  local names, is_listed = {}, {}
  for _, name in ipairs(given) do
    local problem = problem_with(session.options, name)
    if problem then return nil, problem end
    if not is_listed[name] then table.insert(names, name) end
    is_listed[name] = true
  end
  if #names <= MOST_PARAMS then return names end
  return nil, ("can name at most %d params, not %d"):format(MOST_PARAMS, #names)
end

---For the key of gs.model and the option of gs.run.
---@param session gpusim.Session
---@param given any
---@return string[]?
function derivatives.check(session, given)
  if not given then return given == false and {} or nil end
  local names, problem = read_names(session, given)
  return names or check.fail("`derivatives` %s", problem)
end

---Those that --derivatives names.
---@param session gpusim.Session
---@return string[]?
function derivatives.of_settings(session)
  local text, given = session.settings.derivatives, {}
  if not text then return nil end
  for name in text:gmatch("[^,%s][^,]*") do table.insert(given, (name:gsub("%s+$", ""))) end
  local names, problem = read_names(session, given)
  return names or error({ usage = "--derivatives " .. problem })
end

---Makes a run's choice, or else its model's, hold for the runs within it that have none.
---@param session gpusim.Session
---@param names string[]?
---@param model gpusim.Model
---@return table restorer of the outer choice, when it is closed
function derivatives.choose(session, names, model)
  return override(session, "derivatives",
    names or not session.is_driving[model] and model.derivatives or session.derivatives)
end

---Refuses a run that asks for derivatives which nothing would carry.
---@param model gpusim.Model
---@param names string[]?
function derivatives.require_carrier(model, names)
  if model.integrand or model.drive or not (names and names[1]) then return end
  for _, reducer in pairs(model.reduce) do
    if common.is_tally(reducer) then return end
  end
  check.fail("no result of '%s' can have derivatives: %s", model.name, CARRIERS)
end

---The checks that look at a whole run know only the values. What they find holds for derivatives.
---@param model gpusim.Model
---@param results table<string, table>
function derivatives.review(model, results)
  for _, result in pairs(results) do
    for _, own in pairs(type(result.stderr) == "number" and result.derivatives or {}) do
      if result.stderr == math.huge and own.stderr > 0 and result.raw_stderr ~= 0 then
        trust.withdraw(own, "the value has none")
      elseif model.real == "f32" and own.stderr > 0 then
        own.stderr = math.max(own.stderr, LEAST_F32_ERROR * math.abs(own.value))
      end
    end
  end
end

---Tells the user of a command which results have no derivatives, or fails if none has.
---@param session gpusim.Session
---@param model gpusim.Model
---@param results table
function derivatives.account_for(session, model, results)
  -- A `drive` may have its own use for those of the model's key.
  local names = derivatives.of_settings(session) or not model.drive and model.derivatives
  if not (names and names[1] and next(results)) or session.stop_reason then return end
  local lacking, has_any = {}, false
  for name, result in pairs(results) do
    if type(result) == "table" and result.derivatives then
      has_any = true
    elseif type(result) == "table" then
      table.insert(lacking, tostring(name))
    end
  end
  if not has_any then
    error({ message = "none of the results has derivatives: " .. CARRIERS .. ", and a `drive` "
      .. "that makes results of its own must pass their `derivatives` on" })
  end
  if lacking[1] then
    session:note(("note: there are no derivatives of '%s'"):format(table.concat(lacking, "', '")))
  end
end

return derivatives
