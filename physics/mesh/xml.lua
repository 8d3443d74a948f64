-- As much of XML as VTK's files use.
local xml = {}

xml.TYPE_NAMES = { i8 = "Int8", i16 = "Int16", i32 = "Int32", i64 = "Int64", u8 = "UInt8",
  u16 = "UInt16", u32 = "UInt32", u64 = "UInt64", f32 = "Float32", f64 = "Float64" }

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;",
  ["'"] = "&apos;" }

---@param text string
---@return string
function xml.escape(text) return (text:gsub("[&<>\"']", ENTITIES)) end

---@param text string
---@return string
local function unescape(text)
  return (text:gsub("&#?%w+;", function(entity)
    local code = entity:match "^&#(%d+);" or entity:match "^&#(x%x+);"
    if code then return utf8.char(math.min(tonumber("0" .. code) or 0, 0x10ffff) & 0x1fffff) end
    for character, known in pairs(ENTITIES) do
      if known == entity then return character end
    end
  end))
end

---@class gpusim.mesh.Tag
---@field name string
---@field attributes table<string, string>
---@field parent? string
---@field after integer the position of its contents

---@param data string
---@param start integer of its "<"
---@return integer? # the position of its ">"
local function end_of_tag(data, start)
  if data:sub(start, start + 3) == "<!--" then return (select(2, data:find("-->", start, true))) end
  local at, _, mark = data:find("([>\"'])", start)
  while at and mark ~= ">" do
    at, _, mark = data:find("([>\"'])", (data:find(mark, at + 1, true) or #data) + 1)
  end
  return at
end

---Goes through the opening tags.
---@param data string
---@param last_name string of a tag whose contents are not XML, and end the search
---@return fun(): gpusim.mesh.Tag?
function xml.tags(data, last_name)
  local open, at = {}, 1
  return function()
    while open[#open] ~= last_name do
      local start = data:find("<", at, true)
      local finish = start and end_of_tag(data, start)
      if not finish then return nil end
      at = finish + 1
      local text = data:sub(start + 1, finish - 1)
      local tag = { name = text:match "^[%w_]+", attributes = {}, parent = open[#open], after = at }
      if text:find "^/" then table.remove(open) end
      if tag.name then
        for key, _, value in text:gmatch "%f[%w_]([%w_]+)%s*=%s*([\"'])(.-)%2" do
          tag.attributes[key] = unescape(value)
        end
        if text:sub(-1) ~= "/" then table.insert(open, tag.name) end
        return tag
      end
    end
  end
end

---What a tag holds before any other tag.
---@param data string
---@param tag gpusim.mesh.Tag
---@return string
function xml.text(data, tag)
  return data:sub(tag.after, (data:find("<", tag.after, true) or 0) - 1)
end

return xml
