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

---The record's values in the order of the fields, each in its field's type.
---@param record any
---@param fields {name: any, type?: string}[]
---@param owner string
---@return number[]
function records.values(record, fields, owner)
  if type(record) ~= "table" then
    error(owner .. " takes a record such as {" .. fields[1].name .. " = ...}", 0)
  end
  local values, is_field = {}, {}
  for i in primitives.next_unrolled, #fields, 0 do
    local name = fields[i].name
    values[i] = records.number(record[name], fields[i].type, "the field '" .. name .. "' for "
      .. owner)
    is_field[name] = true
  end
  for key in pairs(record) do
    if not is_field[key] then check.fail("%s has no field '%s'", owner, key) end
  end
  return values
end

return records
