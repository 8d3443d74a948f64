-- Writes C. Whatever a user has named or written goes through one of these, and so stays text.
local check = require "gpusim.check"
local native_export = require "gpusim.native.export"

local text = {}

text.C_TYPES = { u8 = "uint8_t", u16 = "uint16_t", i32 = "int32_t", u32 = "uint32_t",
  i64 = "int64_t", f32 = "float", f64 = "double" }
text.BYTES = { u8 = 1, u16 = 2, i32 = 4, u32 = 4, i64 = 8, f32 = 4, f64 = 8 }

local WORDS_A_LINE, SHORTEST_RUN, RUN_STEPS, MOST_SAVED_WORDS = 4, 3, { 64, 1 }, 1 << 23
local IS_RESERVED = {}
for word in ([[alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char
  char8_t char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast
  consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum
  errno explicit export extern false float for friend goto if imaginary inline int linux long
  math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq
  private protected public register reinterpret_cast requires restrict return short signed sizeof
  static static_assert static_cast stderr stdin stdout struct switch template this thread_local
  throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile
  wchar_t while xor xor_eq int32_t int64_t uint8_t uint16_t uint32_t uint64_t
  BUFSIZ EDOM EOF ERANGE I INFINITY MAXFLOAT NAN NULL SNAN]]):gmatch("%S+") do
  IS_RESERVED[word] = true
end
local MACRO_FAMILIES = { "^M_", "^FP_", "^HUGE_", "^GS_", "^CUDA", "^SEEK_", "^EXIT_", "^L_",
  "^%u[%u%d_]*_MAX$", "^%u[%u%d_]*_MIN$" }

---@param name string
---@return boolean
local function is_reserved(name)
  for _, pattern in ipairs(MACRO_FAMILIES) do
    if name:find(pattern) and name:sub(-1) ~= "_" then return true end
  end
  return IS_RESERVED[name] or false
end

---A name that C and C++ take, and that is not yet among `taken`, which it joins.
---@param name string
---@param taken table<string, boolean>
---@return string
function text.identifier(name, taken)
  local stem = name:gsub("[^A-Za-z0-9]+", "_"):gsub("^_", "")
  if not stem:find("^[A-Za-z]") then stem = "n" .. stem end
  local made, number = is_reserved(stem) and stem .. "_" or stem, 1
  while taken[made] do
    number = number + 1
    made = stem:gsub("_$", "") .. "_" .. number
  end
  taken[made] = true
  return made
end

---@param words string
---@return string that can follow `//`
function text.comment(words)
  return (words:gsub("[^ -~]", "."):gsub("\\", "."):gsub("%?%?", ".."))
end

---@param words string
---@return string
function text.literal(words)
  return '"' .. words:gsub(".", function(byte)
    return byte == "\n" and "\\n" or byte:find('[^ -~]') and ("\\%03o"):format(byte:byte())
      or byte:find('["\\?]') and "\\" .. byte or nil
  end) .. '"'
end

---@param value number
---@return string
function text.number(value)
  if value == math.mininteger and math.type(value) == "integer" then return "INT64_MIN" end
  if math.type(value) == "integer" then return ("%d"):format(value) end
  if value ~= value then return "NAN" end
  if math.abs(value) == math.huge then return value > 0 and "INFINITY" or "-INFINITY" end
  local short = ("%.15g"):format(value)
  if tonumber(short) + 0.0 ~= value then short = ("%.17g"):format(value) end
  return short:find("[.e]") and short or short .. ".0"
end

---@param name string
---@param words integer[]
---@return string the definition of an array
function text.words(name, words)
  local parts = { ("static const u64 %s[] = {"):format(name) }
  local is_long = #words > WORDS_A_LINE
  for i, word in ipairs(words) do
    parts[i + 1] = ("%s%#x,"):format(i % WORDS_A_LINE ~= 1 and " " or is_long and "\n    " or "",
      word)
  end
  return table.concat(parts) .. (is_long and "\n};" or #words == 0 and "0};" or "};")
end

---@param bytes string
---@return integer[]
function text.unpacked(bytes)
  local words = {}
  for i = 1, #bytes // 8 do words[i] = ("i8"):unpack(bytes, 8 * i - 7) end
  return words
end

---@param bytes string
---@param at integer where a word starts
---@return integer how often it stands there in a row
local function run_length(bytes, at)
  local length = 1
  for _, step in ipairs(RUN_STEPS) do
    while bytes:sub(at + 8 * length, at + 8 * (length + step) - 1)
      == bytes:sub(at + 8 * length - 8, at + 8 * (length + step) - 9) do
      length = length + step
    end
  end
  return length
end

---@param name string
---@param bytes string
---@param owner? string for a message, if they may be too many
---@return string the definition of a gs_packed_words
function text.packed(name, bytes, owner)
  local packed, open, at = {}, nil, 1
  while at <= #bytes do
    local word = ("i8"):unpack(bytes, at)
    local repeats = at + 8 <= #bytes and ("i8"):unpack(bytes, at + 8) == word
    local length = repeats and run_length(bytes, at) or 1
    if length >= SHORTEST_RUN then
      packed[#packed + 1], open = 2 * length + 1, nil
    else
      if not open then open, packed[#packed + 1] = #packed + 1, 0 end
      packed[open], length = packed[open] + 2, 1
    end
    packed[#packed + 1], at = word, at + 8 * length
    if owner and #packed > MOST_SAVED_WORDS then
      check.fail("%s is too large to be saved in the exported file, which takes up to 64 MiB of "
        .. "an array; make it a gs.input, or use --emit kernel for the kernel alone", owner)
    end
  end
  return text.words(name, packed)
end

---A template of templates/export, with the prefix for MODEL and lines for each `// @part`.
---@param file string
---@param prefix string
---@param parts table<string, string[]>
---@return string
function text.filled(file, prefix, parts)
  local template = native_export.template("templates/export/" .. file):gsub("MODEL", prefix)
  return (template:gsub("( *)// @([%w_]+)\n", function(indent, part)
    local lines = parts[part]
    return lines[1] and indent .. table.concat(lines, "\n" .. indent) .. "\n" or ""
  end))
end

---@param lines string[]
---@param format string
function text.add(lines, format, ...) table.insert(lines, format:format(...)) end

return text
