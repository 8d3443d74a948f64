-- Opens a CSV file, and finds where its header is and which marks it uses.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"

local DELIMITERS = { "\t", ";", ",", "|" } -- the earlier ones are less likely to be part of a name
local LINE, FILLED_LINE = "^[^\r\n]*\r?\n?()", '[^%s,;|"][^\r\n]*()'

---@class gpusim.CsvOptions
---@field columns? string[] the names of those to read; all by default
---@field delimiter? string
---@field decimal? "."|","
---@field skip? integer lines above the header

---@class gpusim.CsvFile
---@field path string
---@field text string from the header on
---@field skipped integer lines before that
---@field delimiter string
---@field decimal string
---@field wanted? string[] as `columns`

---Excel may name the delimiter on a first line of its own. Of the comments at the top, the last is
---the header if only numbers follow it, as NumPy's savetxt has it.
---@param path string
---@param skip integer
---@return table file
---@return string? delimiter
local function from_header(path, skip)
  local text, start = bytes.read_text(path), 1
  local delimiter = text:match('^"?sep=(.)"?[\r\n]')
  skip = math.min(math.max(skip, delimiter and 1 or 0), #text)
  for _ = 1, skip do start = text:match(LINE, start) end
  while text:find("^#[^,;\t]", start) do
    local after = text:match(LINE, start)
    if text:find("^[%d.+-][%d.eE \t,;+-]*%f[\r\n\0]", after) then
      start = text:match("^# *()", start)
      break
    end
    start, skip = after, skip + 1
  end
  return { path = path, text = text:sub(start), skipped = skip }, delimiter
end

---The first that the header and the row below both have, outside quotes.
---@param header string
---@param row string
---@return string?
local function find_delimiter(header, row)
  header, row = header:gsub('"[^"]*"', ""), row:gsub('"[^"]*"', "")
  for _, needs_row in ipairs { true, false } do
    for _, delimiter in ipairs(DELIMITERS) do
      if header:find("[^%s]" .. " *" .. delimiter) and (row:find(delimiter) or not needs_row) then
        return delimiter
      end
    end
  end
end

---Whether some number shows the mark to be the decimal one, and else the first that has the mark.
---@param numerals fun(): string?, string? gives the digits before and after it
---@return boolean is_proved
---@return string? doubtful with a stand-in for the mark
local function judge_mark(numerals)
  local doubtful = nil
  for whole, fraction in numerals do
    if not (whole:find("^[1-9]%d?%d?$") and fraction:find("^%d%d%d$")) then return true end
    doubtful = doubtful or whole .. "%s" .. fraction
  end
  return false, doubtful
end

---1,234 may be near 1 or above a thousand. So may 1.234, where semicolons part the cells.
---@param file gpusim.CsvFile
---@param start integer of the rows
---@param delimiter string
---@return string
local function find_decimal(file, start, delimiter)
  for _, mark in ipairs { ",", delimiter == ";" and "." or nil } do
    local numeral = "(%d+)%" .. mark .. "(%d[%deE]*)"
    local pattern = mark == delimiter and '"[ +-]*' .. numeral .. '[%d +-]*"' or "%f[%d]" .. numeral
    local has_mark = file.text:find(mark == delimiter and '"' or mark, start, true)
    local is_proved, doubtful = judge_mark(file.text:gmatch(pattern, has_mark and start or -1))
    if is_proved then return mark end
    if doubtful then
      check.fail("%s is ambiguous: the '%s' in %s may be a decimal mark or a thousands separator. "
        .. 'Give gs.load the option decimal = "%s", or save the file without thousands separators',
        file.path, mark, doubtful:format(mark), mark)
    end
  end
  return "."
end

---@param options gpusim.CsvOptions
local function check_options(options)
  if options.delimiter ~= nil and not (type(options.delimiter) == "string"
    and options.delimiter:find('^[^%w"\r\n\0\128-\255.+-]$')) then
    check.fail("`delimiter` of gs.load must be one character that is no part of a number, not %s",
      check.describe(options.delimiter))
  end
  if options.decimal ~= nil then check.choice(options.decimal, { ".", "," }, "`decimal`") end
  if options.columns ~= nil and not (check.is_list(options.columns) and #options.columns > 0) then
    check.fail("`columns` of gs.load must be a list of names")
  end
end

---@param path string
---@param options gpusim.CsvOptions
---@return gpusim.CsvFile
return function(path, options)
  check_options(options)
  local file, named = from_header(path, check.integer(options.skip or 0, "`skip` of gs.load", 0))
  local start = file.text:match(FILLED_LINE) or #file.text + 1
  local first_row = file.text:sub(start, (file.text:match(FILLED_LINE, start) or start) - 1)
  file.delimiter = options.delimiter or named
    or find_delimiter(file.text:sub(1, start - 1), first_row)
    or options.decimal == "," and ";" or ","
  file.decimal = options.decimal or find_decimal(file, start, file.delimiter)
  file.wanted = options.columns
  return file
end
