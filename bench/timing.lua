-- Wraps a model in one that runs it several times and adds the median time to its results.
local gs = require "gpusim"

---@param values number[]
---@return number
local function median(values)
  table.sort(values)
  return values[(#values + 1) // 2]
end

---The first run warms the device up and is not counted.
---@param model gpusim.Model
---@param summarise? fun(results: table): table keeps large results out of the output
---@return gpusim.Model
return function(model, summarise)
  local repeats = gs.const("repeats", 5)
  return gs.model {
    name = model.name,
    drive = function()
      local results, facts = gs.run(model)
      local seconds = {}
      for i = 1, repeats do
        results, facts = gs.run(model)
        seconds[i] = facts.seconds
      end
      results = summarise and summarise(results) or results
      results.seconds, results.samples = median(seconds), facts.samples
      return results
    end,
  }
end
