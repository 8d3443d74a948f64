-- A CSV file of numbers, as spreadsheets save it in any locale. What is ambiguous is refused.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local native_csv = require "gpusim.native.csv"

local csv = { KEYS = { "columns", "delimiter", "decimal", "skip" } }

local DELIMITERS = { "\t", ";", ",", "|" } -- the earlier ones are less likely to be part of a name
local LINE, FILLED_LINE = "^[^\r\n]*\r?\n?()", '[^%s,;|"][^\r\n]*()'
local LONGEST_QUOTATION = 40
local ABOVE_HEADER = "If the header is further down, give `skip` the number of lines above it"

---@class gpusim.CsvOptions
---@field columns? string[] the names of those to read; all by default
---@field delimiter? string
---@field decimal? "."|","
---@field skip? integer lines above the header

---@class gpusim.CsvFile
---@field path string
---@field text string from the header on
---@field skipped integer lines before that

---@param path string
---@return boolean
function csv.is_named(path) return path:lower():find("%.[ct]sv$") ~= nil end

---@param cell any
---@return string
local function quoted(cell)
  local text = tostring(cell)
  if not utf8.len(text) then text = text:gsub("[\128-\255]", "?") end
  local cut = utf8.offset(text, LONGEST_QUOTATION + 1)
  if cut and cut <= #text then text = text:sub(1, cut - 1) .. "..." end
  return "'" .. text:gsub("%c", " ") .. "'"
end

---@param file gpusim.CsvFile
---@param line integer from the header's
---@param format string
---@param ... any
local function fail(file, line, format, ...)
  check.fail("%s, line %d: " .. format, file.path, file.skipped + line, ...)
end

---Excel may name the delimiter on a first line of its own.
---@param path string
---@param skip integer
---@return gpusim.CsvFile
---@return string? delimiter
local function open(path, skip)
  local text, start = bytes.read_text(path), 1
  local delimiter = text:match('^"?sep=(.)"?[\r\n]')
  skip = math.min(math.max(skip, delimiter and 1 or 0), #text)
  for _ = 1, skip do start = text:match(LINE, start) end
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

---@param file gpusim.CsvFile
---@param cells (number|string)[]
---@param count integer
---@param line integer
---@param wanted string[]?
---@return table<integer, string> names by column; "" for one that must stay empty
local function read_header(file, cells, count, line, wanted)
  local names, places, all, has_text = {}, {}, {}, false
  for column = 1, count do
    local name = tostring(cells[column]):match("^%s*(.*%S)") or ""
    if name ~= "" and not check.is_name(name) then
      fail(file, line, "the name %s is not UTF-8 text; save the file as CSV UTF-8", quoted(name))
    end
    if name ~= "" and places[name] then
      fail(file, line, "the name %s appears twice in the header", quoted(name))
    end
    has_text = has_text or name ~= "" and type(cells[column]) == "string"
    names[column], places[name] = name, column
    if name ~= "" then table.insert(all, name) end
  end
  if not has_text then
    fail(file, line, "it holds only numbers, but must be a header with the columns' names")
  end
  if not wanted then return names end
  names = {}
  for _, name in ipairs(wanted) do
    if not places[name] then
      fail(file, line, "the header has no column %s%s", check.describe(name),
        check.suggestion(name, all))
    end
    names[places[name]] = name
  end
  return names
end

---@param cell string
---@param decimal string
---@return string
local function why_no_number(cell, decimal)
  if cell == "" then return "is empty; fill it in, or delete the row" end
  local remedy = "Correct it, or leave the column out by listing the others in `columns`"
  if cell:find("^[+-]?%d[%d.,' \128-\255]*%d$") then
    remedy = ("The decimal mark is taken to be '%s', and thousands separators are not allowed")
      :format(decimal)
  elseif cell:find("%%$") then
    remedy = "Save percentages as plain fractions"
  elseif cell:find("\u{2212}") then
    remedy = "Write its minus sign as '-'"
  end
  return ("has %s, which is not a finite number. %s"):format(quoted(cell), remedy)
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

---@param file gpusim.CsvFile
---@param delimiter string
---@param decimal string
---@param wanted string[]?
---@return table<integer, string> names
---@return table<integer, number[]> columns
local function read_rows(file, delimiter, decimal, wanted)
  local names, columns, width, rows = nil, {}, 0, 0
  local bad_line = native_csv.each_row(file.text, delimiter, decimal, function(cells, count, line)
    while count > 0 and cells[count] == "" do count = count - 1 end
    if count == 0 then return end
    if not names then
      names, width = read_header(file, cells, count, line, wanted), count
      for column, name in next, names do columns[column] = name ~= "" and {} or nil end
      return
    end
    rows = rows + 1
    local hint = rows == 1 and ". " .. ABOVE_HEADER or ""
    if count > width then
      fail(file, line, "it has %d cells, but the header names %d. A number with a comma needs "
        .. 'quotes, or the option decimal = "," if it is alone in its row%s', count, width, hint)
    end
    for column = 1, width do
      local cell, list = column <= count and cells[column] or "", columns[column]
      if list and type(cell) == "string" then
        fail(file, line, "the column %s %s%s", quoted(names[column]), why_no_number(cell, decimal),
          hint)
      elseif list then
        list[rows] = cell
      elseif names[column] and cell ~= "" then
        fail(file, line, "column %d has %s, but no name in the header. Name it, or leave it out by "
          .. "listing the others in `columns`%s", column, quoted(cell), hint)
      end
    end
  end)
  if bad_line then
    fail(file, bad_line, "a quote is misplaced or never closed, on this line or an earlier one")
  end
  if rows == 0 then check.fail("%s has no rows of numbers below a header", file.path) end
  return assert(names), columns
end

---@param path string
---@param options gpusim.CsvOptions
---@return {name: string, numbers: number[]}[] columns in the file's order
function csv.read(path, options)
  check_options(options)
  local file, named = open(path, check.integer(options.skip or 0, "`skip` of gs.load", 0))
  local start = file.text:match(FILLED_LINE) or #file.text + 1
  local first_row = file.text:sub(start, (file.text:match(FILLED_LINE, start) or start) - 1)
  local delimiter = options.delimiter or named
    or find_delimiter(file.text:sub(1, start - 1), first_row)
    or options.decimal == "," and ";" or ","
  local decimal = options.decimal or find_decimal(file, start, delimiter)
  local names, lists = read_rows(file, delimiter, decimal, options.columns)
  local columns = {}
  for column, numbers in pairs(lists) do
    table.insert(columns, { name = names[column], numbers = numbers })
  end
  return columns
end

return csv
