-- A form is all that there is to a value, apart from its numbers. With it, nested tables travel
-- through a kernel as flat lists of numbers.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"

local forms = {}

local DEEPEST_NESTING = 16

---@class gpusim.Form
---@field kind "number"|"boolean"|"constant"|"table"
---@field count integer of its numbers, with one for each boolean
---@field constant? string
---@field keys? gpusim.Form[] a table's members, each with its `name`
---@field name? string|integer
---@field metatable? table

local NUMBER, BOOLEAN = { kind = "number", count = 1 }, { kind = "boolean", count = 1 }
local NIL = { kind = "constant", count = 0 }

---Equal forms are one object, which is found here by the parts that it was made of.
local known = setmetatable({}, { __mode = "k" })

---@param made gpusim.Form
---@param ... any its parts
---@return gpusim.Form
local function interned(made, ...)
  local branch = known
  for _, part in ipairs { ... } do
    branch[part] = branch[part] or setmetatable({}, { __mode = "k" })
    branch = branch[part]
  end
  branch[known] = branch[known] or made
  return branch[known]
end

---@param text string
---@return gpusim.Form
local function constant(text)
  return interned({ kind = "constant", count = 0, constant = text }, text)
end

---@param metatable table?
---@return gpusim.Form
local function empty_table(metatable)
  return interned({ kind = "table", count = 0, keys = {}, metatable = metatable }, NIL, metatable)
end

---@param form gpusim.Form
---@param name string|integer
---@param member gpusim.Form
---@return gpusim.Form
local function with_member(form, name, member)
  local keys, named = table.move(form.keys, 1, #form.keys, 1, {}), { name = name }
  for key, value in pairs(member) do named[key] = value end
  keys[#keys + 1] = named
  return interned({ kind = "table", count = form.count + member.count, keys = keys,
    metatable = form.metatable }, form, name, member)
end

---Appends the value's numbers to a list. It works in kernels too.
---@param value any
---@param numbers number[]
---@param what string
---@param depth integer?
---@return gpusim.Form
function forms.split(value, numbers, what, depth)
  local kind = type(value)
  if kind == "nil" then return NIL end
  if kind == "string" then return primitives.at_compile_time(constant, value) end
  if kind == "number" or kind == "boolean" then
    numbers[#numbers + 1] = kind == "number" and value or value and 1 or 0
    return kind == "number" and NUMBER or BOOLEAN
  end
  if kind ~= "table" then check.fail("%s cannot hold a %s value", what, kind) end
  if depth == DEEPEST_NESTING then check.fail("%s is nested too deeply, or holds itself", what) end
  local form = primitives.at_compile_time(empty_table, getmetatable(value))
  for key, member in pairs(value) do
    if type(key) ~= "string" and math.type(key) ~= "integer" then
      check.fail("%s cannot have %s as a key", what, check.describe(key))
    end
    local own = forms.split(member, numbers, what, (depth or 0) + 1)
    form = primitives.at_compile_time(with_member, form, key, own)
  end
  return form
end

---A new value of this form. Arrays may stand for its numbers.
---@param form gpusim.Form
---@param numbers any[]
---@param skipped integer how many of those come before its own
---@return any
function forms.join(form, numbers, skipped)
  if form.kind == "number" then return numbers[skipped + 1] end
  if form.kind == "boolean" then return numbers[skipped + 1] ~= 0 end
  if form.kind == "constant" then return form.constant end
  local value = {}
  for i in primitives.next_unrolled, #form.keys, 0 do
    value[form.keys[i].name] = forms.join(form.keys[i], numbers, skipped)
    skipped = skipped + form.keys[i].count
  end
  return setmetatable(value, form.metatable)
end

---The names of its numbers, such as "best.2".
---@param form gpusim.Form
---@param what string
---@param names? string[] to append to
---@param path? string
---@return string[] names none for a single number
function forms.names(form, what, names, path)
  names = names or {}
  if form.kind == "number" then names[#names + 1] = path end
  if form.kind ~= "number" and not (form.keys and form.keys[1]) then
    check.fail("%s%s must be a number, or a table with at least one field",
      path and ("'%s' in "):format(path) or "", what)
  end
  for _, member in ipairs(form.keys or {}) do
    forms.names(member, what, names, (path and path .. "." or "") .. member.name)
  end
  return names
end

return forms
