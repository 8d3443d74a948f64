-- hep.filter: finds, while the model loads, the terms of a sum that contribute.
local check = require "gpusim.check"
local gs = require "gpusim"
local trial_context = require "gpusim.hep.trial_context"

-- Relative to an event's largest term. The square of an amplitude's rounding error is near 1e-32,
-- and a term below this bound is lost in the rounding of the sum by ten digits.
local NEGLIGIBLE = 1e-26
local DEFAULT_EVENTS, FEWEST_EVENTS = 64, 8

---@param a any
---@param b any
---@return boolean
local function are_equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for key, value in pairs(a) do
    if not are_equal(value, b[key]) then return false end
  end
  return true
end

---@param values any
---@param count integer
---@param event integer
---@return number
local function largest_of(values, count, event)
  if not check.is_list(values) or #values ~= count then
    check.fail("`values` of hep.filter must return a list with a number for each of the %d terms",
      count)
  end
  local largest = 0
  for i, value in ipairs(values) do
    check.number(value, ("term %d of trial event %d"):format(i, event))
    largest = math.max(largest, math.abs(value))
  end
  return largest
end

---@class gpusim.hep.FilterOptions
---@field terms any[]
---@field source fun(ctx: gpusim.Context): any the source whose samples the sum will be taken for
---@field values fun(sample: any): number[] the value of each term
---@field events? integer how many samples to try
---@field name? string what to call the terms in the message

---Returns the terms that matter in any trial event, in their order, and then the others.
---@param options gpusim.hep.FilterOptions
---@return any[] kept
---@return any[] dropped
return function(options)
  check.keys(options, { "terms", "source", "values", "events", "name" }, "hep.filter")
  local terms, name = options.terms, options.name or "terms"
  if not check.is_list(terms) then check.fail("`terms` of hep.filter must be a list") end
  check.callable(options.source, "`source` of hep.filter")
  check.callable(options.values, "`values` of hep.filter")
  local events = check.integer(options.events or DEFAULT_EVENTS, "`events` of hep.filter",
    FEWEST_EVENTS)

  local ctx, matters, count, first, varies = trial_context(), {}, 0, nil, false
  for event = 1, events do
    ctx.index = event
    local sample = options.source(ctx)
    if event == 1 then first = sample end
    varies = varies or not are_equal(first, sample)
    local values = options.values(sample)
    local bound = NEGLIGIBLE * largest_of(values, #terms, event)
    for i, value in ipairs(values) do
      if not matters[i] and math.abs(value) > bound then matters[i], count = true, count + 1 end
    end
    if count == #terms then break end
  end
  if count < #terms and (count == 0 or not varies) then
    check.fail("the %d trial events cannot tell which %s contribute, because %s; give a source "
      .. "that covers the whole space, or do not filter", events, name,
      varies and "every term is 0 in all of them" or "they are all the same")
  end

  local kept, dropped = {}, {}
  for i, term in ipairs(terms) do table.insert(matters[i] and kept or dropped, term) end
  gs.note(("kept %d of %d %s"):format(#kept, #terms, name))
  return kept, dropped
end
