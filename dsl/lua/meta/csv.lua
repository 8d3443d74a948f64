---@meta gpusim.native.csv
-- luacheck: no unused args

local native_csv = {}

---Calls `on_row` for each row, always with the same list. A cell that is a finite decimal number is
---given as a number, and any other as text.
---@param text string without zero bytes
---@param delimiter string one byte
---@param decimal string one byte: the mark before a fraction
---@param on_row fun(cells: (number|string)[], count: integer, line: integer)
---@return integer? line on which a misplaced quote was noticed
function native_csv.each_row(text, delimiter, decimal, on_row) end

return native_csv
