---@meta gpusim.bytes
-- luacheck: no unused args

local bytes = {}

---@param text string white space is skipped
---@return string? bytes
---@return string? problem
function bytes.from_base64(text) end

---@param data string
---@return string text in one line
function bytes.to_base64(data) end

---@param packed string a zlib stream, or a gzip file of any number of members
---@param size integer of what it holds
---@return string? bytes
---@return string? problem
function bytes.inflate(packed, size) end

---@param data string
---@param format? "zlib"|"gzip"
---@return string packed
function bytes.deflate(data, format) end

---@param packed string in the format of a .lzma or .xz file
---@param size integer of what it holds
---@return string? bytes
---@return string? problem
function bytes.from_lzma(packed, size) end

---@param data string
---@return string packed in the format of a .lzma file
function bytes.to_lzma(data) end

---A file's text without its byte order mark. An error names the file and the cause.
---@param path string
---@return string
function bytes.read_text(path) end

---The numbers between white space, up to the first word that is none.
---@param text string
---@param position? integer
---@param most? integer
---@param list? number[] to be used again for the result
---@return number[]
---@return integer position of the next word
function bytes.parse_numbers(text, position, most, list) end

---@param data string
---@param type string such as "u8", "<i32" or ">f64"
---@param position? integer
---@param count? integer all by default
---@param stride? integer bytes from one number to the next
---@param list? number[] to be used again for the result
---@return number[]
function bytes.unpack_numbers(data, type, position, count, stride, list) end

---@param list number[]
---@param type string as for unpack_numbers
---@return string data
function bytes.pack_numbers(list, type) end

return bytes
