-- What stand-ins need from the compiler, which knows each function by its name. The bodies are what
-- they mean.
local standard = require "gpusim.standard"

local intrinsics = {}

---Calls `f` once for each case of the arguments that are picked at run time, such as one of several
---strings or tables. Numbers and booleans are not split.
---@param f function
---@return any ...
function intrinsics.each_case(f, ...) return f(...) end

---Runs a function in Lua itself, on known values that are no tables, functions or userdata.
---@param f function
---@return any ...
function intrinsics.call_pure(f, ...) return f(...) end

---@param require function
---@param name string
---@return any
function intrinsics.load_module(require, name) return (require(name)) end

---tonumber without a base.
---@return number?
function intrinsics.to_number(...) return standard.tonumber(...) end

---Adds text to what the sample prints.
---@param text string
function intrinsics.write(text) standard.io.write(text) end

---The text of a run-time number, which the host will format.
---@param directive string one that suits the number
---@param number number
---@return string
function intrinsics.format_number(directive, number)
  return standard.string.format(directive, number)
end

return intrinsics
