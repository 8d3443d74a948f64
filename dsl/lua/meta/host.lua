---@meta gpusim.native.host
-- What the Lua library needs from the interpreter that runs it.
-- luacheck: no unused args

---@class gpusim.native.host
local host = {}

---Raises an error if the file cannot be read or parsed.
---@param path string
---@return function
function host.load_file(path) end

---A message handler that points an error at the user's code.
---@param problem any
---@return any
function host.locate(problem) end

---@param x number
---@return number
function host.f32(x) end

---Gives the bytes of math.random's state, and replaces them if `state` is given.
---@param random function math.random
---@param state? string
---@return string
function host.random_state(random, state) end

---While it is on, Lua code that makes a NaN from numbers that are none raises an error.
---@param is_on boolean?
function host.trap_nan(is_on) end

return host
