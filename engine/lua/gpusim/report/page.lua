-- Text with tables in it, built up a piece at a time.

---@class gpusim.Page
---@field pieces string[]
local Page = {}
Page.__index = Page

---@return gpusim.Page
function Page.new() return setmetatable({ pieces = {} }, Page) end

---@param format string
function Page:add(format, ...) table.insert(self.pieces, format:format(...)) end

---Adds nothing for a heading alone. A row's last cell does not widen its column, unless that is
---flush right.
---@param rows (string|integer)[][] in UTF-8
---@param alignment string an "l" or an "r" for each column
function Page:add_table(rows, alignment)
  if #rows < 2 then return end
  local widths = {}
  local function is_right(i) return alignment:sub(i, i) == "r" end
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, (i < #row or is_right(i)) and utf8.len(cell .. "") or 0)
    end
  end
  self:add("\n")
  for _, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local padding = (" "):rep(widths[i] - utf8.len(cell .. ""))
      cells[i] = (widths[i] > 0 or cell ~= "") and "  " or ""
      cells[i] = cells[i] .. (is_right(i) and padding .. cell or cell .. padding)
    end
    self:add("%s\n", table.concat(cells):match("^.*[^ ]") or "")
  end
end

---@return string
function Page:text() return table.concat(self.pieces) end

return Page
