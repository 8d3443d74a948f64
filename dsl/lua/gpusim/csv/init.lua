-- A CSV file of numbers, as spreadsheets save it in any locale. What is ambiguous is refused.
local check = require "gpusim.check"
local native_csv = require "gpusim.native.csv"
local open = require "gpusim.csv.dialect"

local csv = { KEYS = { "columns", "delimiter", "decimal", "skip" } }

local LONGEST_QUOTATION = 40
local ABOVE_HEADER = "If the header is further down, give `skip` the number of lines above it"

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

---@param file gpusim.CsvFile
---@param cells (number|string)[]
---@param count integer
---@param line integer
---@return table<integer, string> names by column; "" for one that must stay empty
local function read_header(file, cells, count, line)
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
  if not file.wanted then return names end
  names = {}
  for _, name in ipairs(file.wanted) do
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

---The rows that have been read so far.
---@class gpusim.CsvRows
---@field names table<integer, string> as from read_header
---@field width integer
---@field columns table<integer, number[]>
---@field count integer
---For each column that has had only words: the complaint about its first, should a number follow.
---@field of_words table<integer, function>

---@param file gpusim.CsvFile
---@param rows gpusim.CsvRows
---@param cells (number|string)[]
---@param count integer
---@param line integer
local function add_row(file, rows, cells, count, line)
  rows.count = rows.count + 1
  local hint = rows.count == 1 and ". " .. ABOVE_HEADER or ""
  if count > rows.width then
    fail(file, line, "it has %d cells, but the header names %d%s", count, rows.width,
      hint .. (rows.width == 1 and '. If it is one number, give decimal = ","' or ""))
  end
  for column = 1, rows.width do
    local cell, list = column <= count and cells[column] or "", rows.columns[column]
    if list and type(cell) == "number" then
      if rows.of_words[column] then rows.of_words[column]() end
      list[rows.count] = cell
    elseif list then
      local function complain()
        fail(file, line, "the column %s %s%s", quoted(rows.names[column]),
          why_no_number(cell --[[@as string]], file.decimal), hint)
      end
      if list[1] or file.wanted or cell:find("^[^%a]*%d") then complain() end
      rows.of_words[column] = rows.of_words[column] or complain
    elseif rows.names[column] and cell ~= "" then
      fail(file, line, "column %d has %s, but no name in the header. Name it, or leave it out by "
        .. "listing the others in `columns`%s", column, quoted(cell), hint)
    end
  end
end

---@param file gpusim.CsvFile
---@return gpusim.CsvRows
local function read_rows(file)
  local rows = { columns = {}, count = 0, of_words = {} }
  local function on_row(cells, count, line)
    while count > 0 and cells[count] == "" do count = count - 1 end
    if count == 0 then return end
    if rows.names then return add_row(file, rows, cells, count, line) end
    rows.names, rows.width = read_header(file, cells, count, line), count
    for column, name in next, rows.names do rows.columns[column] = name ~= "" and {} or nil end
  end
  local bad_line = native_csv.each_row(file.text, file.delimiter, file.decimal, on_row)
  if bad_line then
    fail(file, bad_line, "a quote is misplaced or never closed, on this line or an earlier one")
  end
  if rows.count == 0 then check.fail("%s has no rows of numbers below a header", file.path) end
  return rows
end

---@param path string
---@param options gpusim.CsvOptions
---@return {name: string, numbers: number[]}[] columns in the file's order
---@return string? warning about columns of words, which are left out
function csv.read(path, options)
  local file = open(path, options)
  local rows, columns, left_out = read_rows(file), {}, {}
  for column, numbers in pairs(rows.columns) do
    if numbers[1] then table.insert(columns, { name = rows.names[column], numbers = numbers }) end
  end
  local has_name = file.wanted or not columns[1]
  for _, column in ipairs(columns) do
    has_name = has_name or not tonumber((column.name:gsub(",", ".")))
  end
  if not has_name then
    check.fail("%s seems to lack a header, as the columns of numbers start with numbers; add one, "
      .. "or list those names in `columns`", path)
  end
  for column, complain in pairs(rows.of_words) do
    if rows.count == 1 or not columns[1] then complain() end
    table.insert(left_out, quoted(rows.names[column]))
  end
  return columns, left_out[1] and ("warning: %s has no numbers under %s, which gs.load leaves out; "
    .. "its option `columns` silences this"):format(path, table.concat(left_out, ", "))
end

return csv
