-- Lua's basic functions, written in Lua so that kernels can inline them.
local intrinsics = require "gpusim.kernel.stand_ins.intrinsics"
local primitives = require "gpusim.kernel.primitives"
local standard = require "gpusim.standard"

local next_element = standard.ipairs {}

---@type table<function, function>
local stand_ins = {}

stand_ins[standard.ipairs] = function(list) return next_element, list, 0 end

stand_ins[standard.pairs] = function(object)
  local handler = primitives.metafield(object, "__pairs")
  if handler == nil then return standard.next, object, nil end
  local iterator, state, first = handler(object)
  return iterator, state, first
end

stand_ins[standard.tonumber] = function(...)
  local _, base = ...
  if base == nil then return intrinsics.to_number(...) end
  return intrinsics.call_pure(standard.tonumber, ...)
end

stand_ins[standard.require] = function(name)
  return intrinsics.load_module(standard.require, name)
end

return stand_ins
