-- Takes records apart, inside kernels, for the reducers and stacks that store them.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"

local records = {}

---@param value any
---@param element_type string? nil leaves any number as it is
---@param what string
---@return number
function records.number(value, element_type, what)
  if element_type == "f32" then return primitives.f32(primitives.number(value, what)) end
  if element_type == "f64" then return primitives.f64(primitives.number(value, what)) end
  if element_type then return primitives.fit(value, element_type, what) end
  return primitives.number(value, what)
end

---@param key any
---@param ... string the names that it may misspell
---@return string
local function suggestion(key, ...) return check.suggestion(key, { ... }) end

---The record's values in the order of the fields, each in its field's type. A field with `keys`
---is a record itself.
---@param record any
---@param fields {name: any, type?: string, keys?: table[]}[]
---@param owner string
---@param default_type? string
---@return number[]
function records.values(record, fields, owner, default_type)
  if type(record) ~= "table" then
    error(owner .. " takes a record such as {" .. fields[1].name .. " = ...}", 0)
  end
  local values, names, is_field = {}, {}, {}
  for i in primitives.next_unrolled, #fields, 0 do
    names[i], is_field[fields[i].name] = tostring(fields[i].name), true
  end
  for key in pairs(record) do
    if not is_field[key] then
      check.fail("%s has no field '%s'%s", owner, key,
        primitives.at_compile_time(suggestion, key, table.unpack(names)))
    end
  end
  for i in primitives.next_unrolled, #fields, 0 do
    local field, what = fields[i], "the field '" .. names[i] .. "' for " .. owner
    local own = field.keys and records.values(record[field.name], field.keys, what, default_type)
      or { records.number(record[field.name], field.type or default_type, what) }
    for j in primitives.next_unrolled, #own, 0 do values[#values + 1] = own[j] end
  end
  return values
end

return records
