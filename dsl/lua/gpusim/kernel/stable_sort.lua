-- table.sort inside kernels: an insertion sort, whose positions do not depend on the values.
local assert, type = assert, type

---@param list any[]
---@param is_before? fun(a: any, b: any): any
return function(list, is_before)
  assert(type(list) == "table", "bad argument #1 to 'sort' (table expected)")
  for last = 2, #list do
    assert(is_before == nil or type(is_before) == "function",
      "bad argument #2 to 'sort' (function expected)")
    for i = last, 2, -1 do
      local a, b = list[i - 1], list[i]
      if not (is_before and is_before(b, a) or not is_before and b < a) then break end
      list[i - 1], list[i] = b, a
    end
  end
end
