-- How kernels treat the functions that cannot simply be inlined. A function maps to the name of one
-- of the compiler's builtins or operations, to "pure" if it runs at compile time on known values,
-- or to a stand-in written in Lua. A pure function gets no table, function or userdata.
local check = require "gpusim.check"
local intrinsics = require "gpusim.kernel.stand_ins.intrinsics"
local native_arrays = require "gpusim.native.arrays"
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.standard"

local ipairs, pairs, type = standard.ipairs, standard.pairs, standard.type
local math = standard.math

---The engine adds the functions that it makes for each session.
---@type table<function, string|function>
local builtins = setmetatable({}, { __mode = "k" })

for _, named in ipairs { primitives, intrinsics, special } do
  for name, f in pairs(named) do builtins[f] = name end
end

for _, name in ipairs { "type", "select", "rawget", "rawset", "rawequal", "rawlen", "getmetatable",
  "setmetatable", "next", "tostring", "error", "assert" } do
  builtins[standard[name]] = name
end
builtins[(ipairs {})] = "next_element"

for _, library in ipairs { standard.string, standard.utf8 } do
  for _, f in pairs(library) do
    if type(f) == "function" then builtins[f] = "pure" end
  end
end
for _, is_lax in ipairs { false, true } do builtins[standard.utf8.codes("", is_lax)] = "pure" end

for name, builtin in pairs {
  abs = "abs", acos = "acos", asin = "asin", cos = "cos", exp = "exp", sin = "sin", sqrt = "sqrt",
  tan = "tan", fmod = "rem", floor = "floor_to_integer", ceil = "ceil_to_integer", min = "min",
  max = "max", type = "number_type", tointeger = "to_integer",
} do
  builtins[math[name]] = builtin
end

for _, part in ipairs { "basic", "numbers", "print", "strings", "tables" } do
  for f, stand_in in pairs((require("gpusim.kernel.stand_ins." .. part))) do
    builtins[f] = stand_in
  end
end

builtins[check.fail] = function(format, ...) primitives.reject(format:format(...)) end
builtins[native_arrays.is_array] = function(value)
  return primitives.is_known(value) and primitives.at_compile_time(native_arrays.is_array, value)
end
builtins[native_arrays.nearest] = function(...)
  return primitives.at_compile_time(native_arrays.nearest, ...)
end

---@param functions table<any, any>
---@param message string
local function refuse(functions, message)
  for _, f in pairs(functions) do
    if type(f) == "function" then builtins[f] = function() primitives.reject(message) end end
  end
end

local NO_IO = "a kernel cannot do I/O; collect values with a reducer such as gs.collect, or show "
  .. "them with print"
refuse({ standard.warn }, NO_IO)
refuse(standard.io, NO_IO)
refuse(standard.file_methods, NO_IO)
refuse(standard.os, "a kernel cannot use `os`; read what it needs before the model is built")
refuse({ math.random, math.randomseed },
  "a kernel cannot use math.random, which all samples would share; use ctx.rng:uniform()")
refuse({ standard.pcall, standard.xpcall },
  "a kernel cannot catch errors; test the condition with `if`")
refuse(standard.coroutine,
  "a kernel cannot use coroutines; keep the state in a table, or use `step`")
refuse({ standard.load, standard.loadfile, standard.dofile },
  "a kernel cannot load code; load it before the model is built")

return builtins
