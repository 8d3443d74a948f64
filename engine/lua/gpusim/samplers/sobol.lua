-- gs.sobol: quasi-random points, spread evenly.
local check = require "gpusim.check"
local samplers = require "gpusim.samplers.common"
local scramblings = require "gpusim.samplers.scramblings"
local word_point = require "gpusim.samplers.word_point"

---@class gpusim.Sobol: gpusim.Sampler
---@field kernels table<gpusim.Model, gpusim.SobolKernel>
local Sobol = { revision = 1, doubles = true }
Sobol.__index = Sobol

---@param model gpusim.Model
---@return gpusim.SobolKernel
function Sobol:kernel_for(model)
  local bits = math.min(model.rng_bits, 32)
  self.kernels[model] = self.kernels[model]
    or scramblings.kernel(model, samplers.dimension(self, model, "gs.sobol"),
      function(words, salt) return word_point(words, salt, bits, model.real) end)
  return self.kernels[model]
end

---@param model gpusim.Model
---@return gpusim.Model
function Sobol:kernel(model) return self:kernel_for(model).model end

---@param model gpusim.Model
---@param session gpusim.Session
---@return gpusim.Round
function Sobol:start(model, _, session)
  return scramblings.rounds(self:kernel_for(model), session)
end

---@param options? {dim?: integer}
---@return gpusim.Sampler
return function(options)
  if options == nil then options = {} end
  local dim = samplers.check_dimension(check.keys(options, { "dim" }, "gs.sobol").dim, "gs.sobol")
  return setmetatable({ dim = dim, kernels = setmetatable({}, { __mode = "k" }) }, Sobol)
end
