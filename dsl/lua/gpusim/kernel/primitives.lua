-- The operations that kernels are built from. The compiler knows each by its name; the bodies here
-- are what they mean, and are what the `lua` back end and host code run.
local generators = require "gpusim.native.random"
local host = require "gpusim.native.host"
local running = require "gpusim.kernel.running"
local types = require "gpusim.types"

local primitives = {}

---@return gpusim.Interpreter
local function interpreter()
  return running.interpreter or error("this works only inside a kernel", 0)
end

---Counts from 0: "row", "lane", "segment", "segment_start", "segment_end" or "total_rows".
---@param name string
---@return integer
function primitives.position(name) return interpreter().positions[name] end

---@return number
function primitives.uniform()
  local draw = interpreter().sample.real == "f32" and generators.uniform_f32 or generators.uniform
  return draw(interpreter().generator, interpreter().bits)
end

---In f32 only: a uniform number, less 1 if it is above 1/2. It is never 0.
---@return number
function primitives.signed_uniform()
  return generators.uniform_f32(interpreter().generator, interpreter().bits, true)
end

---@param count integer at least 1
---@return integer
function primitives.random_integer(count)
  return generators.random_integer(interpreter().generator, count)
end

---@param param gpusim.Param
---@param is_detached? boolean whether the caller knows that host code gets no derivative
---@return number
function primitives.param(param, is_detached)
  if not running.read_param then
    error(("the param '%s' can be read only inside kernels and `drive`; for a value that is needed "
      .. "while the model loads, use gs.const"):format(param.name), 0)
  end
  return running.read_param(param, is_detached)
end

---Adds a value for each of the channel's fields to a cell. Batches and cells count from 0.
---A channel with an `add` takes a gpusim.Form and its numbers instead.
---@param channel gpusim.Channel
---@param batch integer
---@param cell integer
---@param ... any
function primitives.reduce(channel, batch, cell, ...)
  interpreter().reduce(channel, batch, cell, ...)
end

---Like assert, but it stays under --unchecked.
---@param condition boolean
---@param message string
function primitives.insist(condition, message)
  if not condition then error(message, 0) end
end

---A fact that the library is sure of and the compiler could not prove. Kernels do not check it.
---@param condition boolean
function primitives.assume(condition) assert(condition, "an assumption of gpusim does not hold") end

---A mistake in the model. In a kernel it is a compile error, wherever it stands.
---@param message string
function primitives.reject(message) error(message, 0) end

---@param value any
---@param what string
---@return number
function primitives.number(value, what)
  return tonumber(value) or error(("%s must be a number, not a %s value"):format(what,
    type(value)), 0)
end

---The value as an integer, which must fit the type.
---@param value any
---@param element_type string
---@param what string
---@return integer
function primitives.fit(value, element_type, what)
  local integer, range = math.tointeger(primitives.number(value, what)), types.ranges[element_type]
  if not integer then error(("%s, %s, has no integer representation"):format(what, value), 0) end
  if integer < range[1] or integer > range[2] then
    error(("%s, %d, does not fit in %s (%d..%d)"):format(what, integer, element_type, range[1],
      range[2]), 0)
  end
  return integer
end

---@param x number
---@return number
function primitives.f32(x) return host.f32(primitives.number(x, "argument 1 of 'f32'")) end

---@param x number
---@return number
function primitives.f64(x) return primitives.number(x, "argument 1 of 'f64'") * 1.0 end

---The type of the floats that the caller computes in. Lua itself has only one.
---@return "f32"|"f64"
function primitives.real() return "f64" end

---@param x number
---@return boolean
function primitives.is_finite(x) return -math.huge < x and x < math.huge end

---@param x number
---@return integer
function primitives.trunc_to_integer(x) return (math.modf(x)) --[[@as integer]] end

-- The next five have these bodies only without `derivatives`. See gpusim/backend/duals.lua.

---The same number, with no derivative.
---@param x number
---@return number
function primitives.detach(x) return x end

---Whether any derivative of the number is other than 0. Without `derivatives`, it is known not to.
---@param _x number
---@return boolean
function primitives.has_derivative(_x) return false end -- luacheck: no unused args

---`value`, whose derivative gains `slope` times that of x wherever x has one.
---@param value number
---@param _x number
---@param _slope number
---@return number
function primitives.with_slope(value, _x, _slope) return value end -- luacheck: no unused args

---0, with the derivative of `log_p`.
---@param _log_p number
---@param _is_models boolean? whether it comes from ctx:score, which may have been called too late
---@return number
function primitives.score_term(_log_p, _is_models) return 0.0 end -- luacheck: no unused args

---The derivative of x by the plan's param of that number. If the param can reach x, the compiler
---lists the tag among its `nonzero_derivatives`.
---@param _x number
---@param _number integer
---@param _tag integer
---@return number
function primitives.derivative(_x, _number, _tag) return 0.0 end -- luacheck: no unused args

---Adds the derivative of a log density to the sample's score, if it has one.
---@param log_p number
---@param is_models? boolean
function primitives.score(log_p, is_models)
  local sample = primitives.current()
  if sample and sample.score then
    sample.score = sample.score + primitives.score_term(log_p, is_models)
  end
end

---Calls `step` until it returns false. A kernel may do other samples' work between the calls.
---@param step fun(): boolean?
function primitives.walk(step)
  repeat until not step()
end

---A kernel keeps one copy of the code for all such calls whose arguments have the same shapes.
---@param f function
---@return any ...
function primitives.call_outlined(f, ...) return f(...) end

---Calls the `index` of a gs.layout, which computes in f64 and may read no param or array.
---@param index function
---@return any ...
function primitives.call_index(index, ...) return index(...) end

---A list of numbers that have no particular value yet.
---@param _type string
---@param _length integer
---@param _name string
---@return number[]
function primitives.buffer(_type, _length, _name) return {} end -- luacheck: no unused args

---From here on, messages about the calling function point at this one.
---@param _function any
function primitives.blame(_function) end -- luacheck: no unused args

---Whether a value is known when the kernel is compiled.
---@param _value any
---@return boolean
function primitives.is_known(_value) return true end -- luacheck: no unused args

---@param value any
---@param name string
---@return any
function primitives.metafield(value, name) return rawget(debug.getmetatable(value) or {}, name) end

---Runs a function in Lua itself. Its arguments must be known, and its result must depend on them
---alone.
---@param f function
---@return any ...
function primitives.at_compile_time(f, ...) return f(...) end

---@param sample gpusim.Sample
function primitives.enter(sample) interpreter().sample = sample end

---The sample that `enter` was last given; nil outside kernels.
---@return gpusim.Sample?
function primitives.current() return running.interpreter and running.interpreter.sample end

---The iterator of gs.unroll.
---@param last integer
---@param previous integer
---@return integer?
function primitives.next_unrolled(last, previous) return previous < last and previous + 1 or nil end

return primitives
