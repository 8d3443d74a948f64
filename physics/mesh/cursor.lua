-- A place in a file that mixes lines of text with numbers, which are text or binary.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local lists = require "gpusim.mesh.lists"

---@class gpusim.mesh.Cursor
---@field path string
---@field data string
---@field at integer
---@field byte_order? string "<" or ">" while its numbers are binary
local Cursor = {}
Cursor.__index = Cursor

local cursors = {}

---@param path string
---@param data string
---@return gpusim.mesh.Cursor
function cursors.new(path, data)
  return setmetatable({ path = path, data = data, at = 1 }, Cursor)
end

---Part of a file, as a message may show it.
---@param text string
---@return string
function cursors.quote(text) return "'" .. text:sub(1, 40):gsub("[^ -~]", "?") .. "'" end

---For a fault of the whole file.
---@param format string
---@param ... any
---@return any never
function Cursor:refuse(format, ...)
  check.fail("cannot read %s: %s", self.path, format:format(...))
end

---For a fault at the cursor.
---@param format string
---@param ... any
---@return any never
function Cursor:fail(format, ...)
  local before = self.data:sub(1, self.at - 1)
  local line = math.max(select(2, before:gsub("\n", "")), select(2, before:gsub("\r", ""))) + 1
  self:refuse("%s: %s", self.byte_order and "byte " .. self.at or "line " .. line,
    format:format(...))
end

---The rest of this line, without its end.
---@return string
function Cursor:rest_of_line()
  local line, after = self.data:match("^([^\r\n]*)\r?\n?()", self.at)
  self.at = after
  return line
end

---Moves to the next word.
---@return string? word nil at the end
function Cursor:peek()
  self.at = self.data:match("^%s*()", self.at)
  return self.data:match("^%S+", self.at)
end

---The words of the next line that has any.
---@return string[]
function Cursor:words()
  local words = {}
  self:peek()
  for word in self:rest_of_line():gmatch "%S+" do table.insert(words, word) end
  return words
end

---@param expected string
---@return any never
function Cursor:fail_without(expected)
  local word = self:peek()
  if not word then self:refuse("it is cut short, where %s should follow", expected) end
  self:fail("expected %s, but found %s", expected, cursors.quote(word --[[@as string]]))
end

---A number of items, which the file must be long enough for.
---@param value any
---@return integer
function Cursor:check_count(value)
  local count = math.tointeger(tonumber(value))
  if not count or count < 0 then self:fail("%s is not a count", cursors.quote(tostring(value))) end
  if count > #self.data then self:fail("the file is too short for a count of %d", count) end
  return count --[[@as integer]]
end

---@param value number
---@return integer
function Cursor:check_tag(value)
  return math.tointeger(value) or self:refuse("the tag %s is not an integer", value)
end

---@param most integer
---@param element_type string if they are binary
---@param list? number[] to be used again
---@return number[] # fewer at the end of the file, or at a word that is no number
function Cursor:up_to(most, element_type, list)
  local numbers
  if not self.byte_order then
    numbers, self.at = bytes.parse_numbers(self.data, self.at, most, list)
    return numbers
  end
  local size = lists.size_of(element_type)
  local count = math.min(most, (#self.data - self.at + 1) // size)
  numbers = bytes.unpack_numbers(self.data, self.byte_order .. element_type, self.at, count, nil,
    list)
  self.at = self.at + count * size
  return numbers
end

---@param count integer
---@param element_type string
---@param list? number[] to be used again
---@return number[]
function Cursor:numbers(count, element_type, list)
  local numbers = self:up_to(count, element_type, list)
  if #numbers < count then
    if self.byte_order then self.at = #self.data + 1 end
    self:fail_without "a number"
  end
  return numbers
end

---@param element_type string
---@return integer
function Cursor:count(element_type) return self:check_count(self:numbers(1, element_type)[1]) end

---Gives `visit` the numbers of some whole rows at a time.
---@param count integer
---@param width integer
---@param element_type string
---@param visit fun(numbers: number[])
function Cursor:rows(count, width, element_type, visit)
  local step, list = lists.CHUNK, {}
  for done = 0, count - 1, step do
    visit(self:numbers(math.min(step, count - done) * width, element_type, list))
  end
end

---Numbers that are kept as bytes.
---@class gpusim.mesh.Packed
---@field data string
---@field at integer
---@field count integer
---@field type string with any byte order

---@param count number math.huge for all that come as text
---@param element_type string
---@return gpusim.mesh.Packed
function Cursor:packed(count, element_type)
  if self.byte_order then
    ---@cast count integer
    local at = self.at
    self.at = math.min(at + count * lists.size_of(element_type), #self.data + 2)
    if self.at > #self.data + 1 then self:refuse "it is cut short, where a number should follow" end
    return { data = self.data, at = at, count = count, type = self.byte_order .. element_type }
  end
  if element_type == "f32" then element_type = "f64" end -- which keeps all the digits that it has
  local chunks, list, done = {}, {}, 0
  repeat
    local most = math.min(4 * lists.CHUNK, count - done)
    done = done + #self:up_to(most, element_type, list)
    local fits, chunk = pcall(bytes.pack_numbers, list, element_type)
    if not fits then
      self:fail("the array before has %s, which is not of its type", chunk:match ", (.*), does")
    end
    table.insert(chunks, chunk)
  until done == count or #list < most
  if done < count and count < math.huge then self:fail_without "a number" end
  return { data = table.concat(chunks), at = 1, count = done, type = element_type }
end

---@param packed gpusim.mesh.Packed
---@param before integer the numbers that are left out
---@param most integer
---@param list number[] to be used again
---@return number[]
function cursors.unpack(packed, before, most, list)
  local at = packed.at + before * lists.size_of(packed.type)
  local count = math.min(most, packed.count - before)
  return bytes.unpack_numbers(packed.data, packed.type, at, count, nil, list)
end

return cursors
