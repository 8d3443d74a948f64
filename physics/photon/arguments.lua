-- Checks of the arguments that several parts of gpusim.photon take.
local check = require "gpusim.check"
local vec = require "gpusim.vec"

local arguments = {}

---Named by their outward normals, in the order of MCX's boundary flags.
arguments.FACES = { "-x", "-y", "-z", "+x", "+y", "+z" }

---@param value any
---@param what string
---@return integer from 1 to 6
function arguments.face(value, what)
  check.choice(value, arguments.FACES, what)
  return (value:sub(1, 1) == "+" and 3 or 0) + ("xyz"):find(value:sub(2))
end

---@param value any
---@param count integer
---@param what string
---@return number[]
function arguments.numbers(value, count, what)
  if not check.is_list(value) or #value ~= count then
    check.fail("%s must be a list of %d numbers", what, count)
  end
  for _, number in ipairs(value) do check.number(number, "each entry of " .. what) end
  return value
end

---@param value any {x, y, z} or a vec
---@param what string
---@return gpusim.Vec
function arguments.vector(value, what)
  if type(value) == "table" and value.x then value = { value.x, value.y, value.z } end
  return vec(table.unpack(arguments.numbers(value, 3, what))) * 1.0
end

---@param value any
---@param what string
---@return gpusim.Vec
function arguments.nonzero_vector(value, what)
  local vector = arguments.vector(value, what)
  if vector:norm2() == 0 then check.fail("%s must not be {0, 0, 0}", what) end
  return vector
end

---@param value any
---@param what string
---@param least number
---@param greatest? number
---@return number
function arguments.within(value, what, least, greatest)
  if check.number(value, what) < least or value > (greatest or value) then
    check.fail("%s must be %s, not %s", what, greatest and ("from %g to %g"):format(least, greatest)
      or ("at least %g"):format(least), value)
  end
  return value + 0.0
end

---@param value any
---@param what string
---@return number
function arguments.positive(value, what)
  if check.number(value, what) <= 0 then check.fail("%s must be positive, not %s", what, value) end
  return value + 0.0
end

---@param value any
---@param what string
---@param default boolean
---@return boolean
function arguments.flag(value, what, default)
  if value ~= nil and type(value) ~= "boolean" then
    check.fail("%s must be true or false, not %s", what, check.describe(value))
  end
  if value == nil then return default end
  return value
end

---@param value any
---@param what string
---@return any[]
function arguments.list(value, what)
  if not check.is_list(value) then
    check.fail("%s must be a list, not %s", what, check.describe(value))
  end
  return value
end

---@param value any
---@param rank integer
---@param what string
---@return gpusim.Array
function arguments.array(value, rank, what)
  if type(value) ~= "userdata" or value.fields or #value.shape ~= rank then
    check.fail("%s must be a gs.array of numbers with %d axes", what, rank)
  end
  return value
end

---@param array any
---@param size integer[]
---@param what string
---@return gpusim.Array
function arguments.volume(array, size, what)
  local shape = table.concat(arguments.array(array, 3, what).shape, ", ")
  if shape ~= table.concat(size, ", ") then
    check.fail("%s has the shape {%s}, but the grid has {%s}", what, shape,
      table.concat(size, ", "))
  end
  return array
end

return arguments
