-- gs.detach, for whatever holds numbers.
local Options = require "gpusim.options"
local override = require "gpusim.override"
local primitives = require "gpusim.kernel.primitives"
local running = require "gpusim.kernel.running"

---@generic T
---@param x T
---@return T
local function detach(x)
  if type(x) ~= "table" then return primitives.detach(x) end
  if Options.is_declared(x) then return primitives.detach(primitives.param(x, true)) end
  local copy = {}
  for key, member in next, x do copy[key] = detach(member) end
  return setmetatable(copy, getmetatable(x))
end

---@param f function
---@return any
local function call_on_host(f)
  local read = running.read_param
  local _ <close> = override(running, "read_param",
    read and function(param) return read(param, true) end)
  return f()
end

---The same, with no derivative. A table is copied, a param is read, and a function is called.
---@param x any
---@return any
return function(x)
  if type(x) ~= "function" then return detach(x) end
  if primitives.current() then return detach(x()) end
  return call_on_host(x)
end
