-- gs.stack: a bounded stack of records that each sample has for itself.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"
local records = require "gpusim.records"

local stack = {}

local OPTIONS = { "fields", "capacity" }
local MOST_RECORDS = 1 << 14

---`#stack` is its size.
---@class gpusim.Stack
---@field fields gpusim.Field[]
---@field capacity integer
---@field columns? number[][] nil if made outside kernels: it then stands for each sample's own
---@field count integer
---@operator len: integer
local Stack = {}
local meta = { __index = Stack }

---@param fields gpusim.Field[]
---@param capacity integer
---@return gpusim.Stack
local function new_stack(fields, capacity)
  local columns = {}
  for i, field in ipairs(fields) do
    columns[i] = primitives.buffer(field.type, capacity, field.name)
  end
  return setmetatable({ fields = fields, capacity = capacity, columns = columns, count = 0 }, meta)
end

---@param options {fields: string[][], capacity: integer}
---@param shared gpusim.Stack[] gets those that are made outside kernels
---@return gpusim.Stack
function stack.new(options, shared)
  check.keys(options, OPTIONS, "gs.stack")
  if not primitives.is_known(options.capacity) then
    check.fail("the capacity of gs.stack must be known at compile time; use gs.const, not gs.param")
  end
  local fields = check.fields(options.fields, "the fields of gs.stack")
  local capacity = check.integer(options.capacity, "the capacity of gs.stack", 1, MOST_RECORDS)
  if primitives.current() then return new_stack(fields, capacity) end
  shared[#shared + 1] = setmetatable({ fields = fields, capacity = capacity }, meta)
  return shared[#shared]
end

---@param value any
---@return boolean
function stack.is_stack(value) return getmetatable(value) == meta end

---Gives a sample its own, empty copy of each stack that was made outside kernels.
---@param sample gpusim.Sample
---@param shared gpusim.Stack[]
function stack.create_shared(sample, shared)
  for i in primitives.next_unrolled, #shared, 0 do
    sample.stacks[shared[i]] = new_stack(shared[i].fields, shared[i].capacity)
  end
end

---@param self any
---@return gpusim.Stack
local function own(self)
  if not stack.is_stack(self) then
    check.fail("call a stack with a colon, as in stack:push{...}")
  end
  if self.columns then return self end
  return (primitives.current() or error("a stack can be used only inside a kernel", 0)).stacks[self]
end

---Copies the record's fields onto the stack. A full stack fails the run.
---@param record table<string, number>
function Stack:push(record)
  local s = own(self)
  local values = records.values(record, s.fields, "the stack")
  if s.count >= s.capacity then
    error("the stack is full: raise its capacity of " .. s.capacity, 0)
  end
  s.count = s.count + 1
  for i in primitives.next_unrolled, #values, 0 do s.columns[i][s.count] = values[i] end
end

---@return table<string, number>? record nil if the stack is empty
function Stack:pop()
  local s = own(self)
  if s.count <= 0 then return nil end
  local record, widens = {}, primitives.current().real == "f64"
  for i in primitives.next_unrolled, #s.fields, 0 do
    local value, field = s.columns[i][s.count], s.fields[i]
    record[field.name] = widens and field.type == "f32" and primitives.f64(value) or value
  end
  s.count = s.count - 1
  return record
end

---@return integer
function Stack:size() return own(self).count end

---@return boolean
function Stack:empty() return own(self).count == 0 end

meta.__len = Stack.size

return stack
