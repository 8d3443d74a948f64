-- The public module "gpusim.check": checks of the arguments that users give to a library. `what`
-- names the argument in messages.
local arrays = require "gpusim.native.arrays"

local check = {}

local LONGEST_LISTING = 24

---Raises an error without a position: the message handler adds the user's.
---@param format string
---@param ... any
---@return any never
function check.fail(format, ...)
  error(format:format(...), 0)
end

---Where a function was written, as the start of a message; empty if that is not known.
---@param callable any
---@return string
function check.place_of(callable)
  local info = type(callable) == "function" and debug.getinfo(callable, "S")
  return info and info.linedefined > 0 and ("%s:%d: "):format(info.short_src, info.linedefined)
    or ""
end

---A value as a message shows it.
---@param value any
---@return string
function check.describe(value)
  local kind = type(value)
  if kind == "string" then return "'" .. value .. "'" end
  if kind == "number" or kind == "boolean" or kind == "nil" then return tostring(value) end
  return arrays.is_array(value) and "an array" or "a " .. kind
end

---Whether JSON and file names can carry this as a name.
---@param value any
---@return boolean
function check.is_name(value)
  return type(value) == "string" and value ~= "" and not value:find("\0") and utf8.len(value) ~= nil
end

---The end of a message about an unknown name.
---@param name any
---@param candidates string[]
---@return string
function check.suggestion(name, candidates)
  local nearest = type(name) == "string" and arrays.nearest(name, candidates)
  if nearest then return ("; did you mean '%s'?"):format(nearest) end
  if #candidates == 0 then return "; none is expected" end
  local shown = math.min(#candidates, LONGEST_LISTING)
  return ("; expected %s'%s'%s"):format(#candidates > 1 and "one of " or "",
    table.concat(candidates, "', '", 1, shown), shown < #candidates and ", ..." or "")
end

---Makes it an error to read a name that the module lacks.
---@generic T
---@param module T
---@param what string
---@return T
function check.members(module, what)
  local names = {}
  for name in pairs(module) do names[#names + 1] = name end
  return setmetatable(module, {
    __index = function(_, name)
      check.fail("%s has no '%s'%s", what, name, check.suggestion(name, names))
    end,
  })
end

---@param list any[]
---@param value any
---@return boolean
local function contains(list, value)
  for _, item in ipairs(list) do
    if item == value then return true end
  end
  return false
end

---@generic T
---@param options T
---@param allowed string[]
---@param what string
---@return T
function check.keys(options, allowed, what)
  if type(options) ~= "table" then
    check.fail("%s takes a table of options, not %s", what, check.describe(options))
  end
  for key in pairs(options) do
    if not contains(allowed, key) then
      local problem = type(key) == "string" and ("unknown key '%s'"):format(key)
        or "a value without a name"
      check.fail("%s in %s%s", problem, what, check.suggestion(key, allowed))
    end
  end
  return options
end

---@param value any
---@param what string
---@param least? integer
---@param greatest? integer
---@return integer
function check.integer(value, what, least, greatest)
  local integer = type(value) == "number" and math.tointeger(value)
  if not integer or integer < (least or integer) or integer > (greatest or integer) then
    local range = least and greatest and (" from %d to %d"):format(least, greatest)
      or least and (" of at least %d"):format(least)
      or greatest and (" of at most %d"):format(greatest)
      or ""
    check.fail("%s must be an integer%s, not %s", what, range, check.describe(value))
  end
  return integer --[[@as integer]]
end

---@param value any
---@param what string
---@return number
function check.number(value, what)
  if type(value) ~= "number" or value - value ~= 0 then
    check.fail("%s must be a finite number, not %s", what, check.describe(value))
  end
  return value
end

---@generic T
---@param value T
---@param allowed any[]
---@param what string
---@return T
function check.choice(value, allowed, what)
  if type(allowed[1]) == "boolean" and type(value) ~= "boolean" then
    check.fail("%s must be true or false, not %s", what, check.describe(value))
  elseif not contains(allowed, value) then
    check.fail("%s cannot be %s%s", what, check.describe(value), check.suggestion(value, allowed))
  end
  return value
end

---@generic T
---@param value T
---@param what string
---@return T
function check.callable(value, what)
  local meta = getmetatable(value)
  if type(value) ~= "function" and not (type(meta) == "table" and meta.__call) then
    check.fail("%s must be a function, not %s", what, check.describe(value))
  end
  return value
end

---Whether `value` is a table with the keys 1 to n and no others.
---@param value any
---@return boolean
function check.is_list(value)
  if type(value) ~= "table" then return false end
  local length, count = rawlen(value), 0
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > length then return false end
    count = count + 1
  end
  return count == length
end

---@class gpusim.Field
---@field name string
---@field type string

---@param fields any
---@param what string
---@return gpusim.Field[]
function check.fields(fields, what)
  if not check.is_list(fields) or #fields == 0 then
    check.fail('%s must be a list of names and types, such as {{"x", "f32"}, {"n", "i32"}}', what)
  end
  local checked, seen = {}, {}
  for i, field in ipairs(fields) do
    if not check.is_list(field) or #field ~= 2 then
      check.fail('entry %d of %s must be a name and a type, such as {"x", "f32"}', i, what)
    end
    local name = field[1]
    if not check.is_name(name) then
      check.fail("entry %d of %s must start with a name, not %s", i, what, check.describe(name))
    end
    if seen[name] then check.fail("the name '%s' appears twice in %s", name, what) end
    seen[name] = true
    check.choice(field[2], arrays.element_types, ("the type of '%s' in %s"):format(name, what))
    checked[i] = { name = name, type = field[2] }
  end
  return checked
end

---@param value any a list of extents, or one extent
---@param what string
---@return integer[] shape
---@return integer cells
function check.shape(value, what)
  if type(value) == "number" then value = { value } end
  if not check.is_list(value) or #value == 0 or #value > arrays.max_rank then
    check.fail("%s must be a list of 1 to %d extents, such as {64, 64}", what, arrays.max_rank)
  end
  local shape, cells, estimate = {}, 1, 1.0
  for axis, extent in ipairs(value) do
    shape[axis] = check.integer(extent, ("extent %d of %s"):format(axis, what), 0)
    cells, estimate = cells * shape[axis], estimate * math.max(shape[axis], 1)
  end
  if estimate > 2 ^ 56 then
    check.fail("%s is too large: {%s} has %.3g cells", what, table.concat(shape, ", "), estimate)
  end
  return shape, cells
end

return check
