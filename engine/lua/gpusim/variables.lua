-- What a library needs to keep its data out of the kernel's text: arguments that it sets itself,
-- and a look at params and inputs that does not tie the loaded model to them.
local check = require "gpusim.check"
local native_arrays = require "gpusim.native.arrays"
local override = require "gpusim.override"
local primitives = require "gpusim.kernel.primitives"
local running = require "gpusim.kernel.running"
local types = require "gpusim.types"

local variables = {}

---@class gpusim.Variable: gpusim.Param
---@field set fun(self: gpusim.Variable, value: number)
---@overload fun(): number

local Variable = { __index = {} }

---@return number
function Variable:__call()
  if primitives.current() then return primitives.param(self) end
  return self.default
end

---@param value number
function Variable.__index:set(value)
  if type(value) ~= "number" then
    check.fail("the variable '%s' takes a number, not %s", self.name:sub(1, -2),
      check.describe(value))
  end
  self.default = types.ranges[self.type] and primitives.fit(value, self.type, "a variable's value")
    or value + 0.0
end

---@param name string for reports and generated code; it need not be unique
---@param value number
---@param element_type? string such as "i32"; the model's float by default
---@return gpusim.Variable
function variables.new(name, value, element_type)
  if not check.is_name(name) then
    check.fail("gs.variable takes a name first, not %s", check.describe(name))
  end
  if element_type ~= nil then check.choice(element_type, types.names, "the type of gs.variable") end
  -- No option has a '=' in its name, so a run's `params` cannot reach it.
  local variable = setmetatable({ name = name .. "=", type = element_type }, Variable)
  variable:set(value)
  return variable --[[@as any]]
end

---What it reads is noted, since an exported kernel has no host that could read it again.
---@param session gpusim.Session
---@param f function
---@return any ...
function variables.preview(session, f)
  local was_read = {}
  for name, input in next, session.inputs do
    was_read[name] = native_arrays.take_was_read(input.array)
  end
  local _ <close> = override(running, "read_param", running.read_param or function(param)
    session.previewed[param.name] = true
    return param.default
  end)
  local results = table.pack(f())
  for name, was in next, was_read do
    local is_read = native_arrays.take_was_read(session.inputs[name].array, was)
    session.previewed[name] = session.previewed[name] or is_read
  end
  return table.unpack(results, 1, results.n)
end

---@param session gpusim.Session
---@param value any
---@return boolean
function variables.is_input(session, value)
  for _, input in next, session.inputs do
    if input.array == value then return true end
  end
  return false
end

return variables
