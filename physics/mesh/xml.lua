-- As much of XML as VTK's files use.
local xml = {}

xml.TYPE_NAMES = { i8 = "Int8", i16 = "Int16", i32 = "Int32", i64 = "Int64", u8 = "UInt8",
  u16 = "UInt16", u32 = "UInt32", u64 = "UInt64", f32 = "Float32", f64 = "Float64" }

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;",
  ["'"] = "&apos;" }

---@param text string
---@return string
function xml.escape(text) return (text:gsub("[&<>\"']", ENTITIES)) end

return xml
