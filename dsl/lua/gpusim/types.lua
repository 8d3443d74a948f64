-- The types that numbers can have in arrays, params and records.
local arrays = require "gpusim.native.arrays"

return {
  names = arrays.element_types,
  ---The least and the greatest value of each integer type.
  ---@type table<string, integer[]>
  ranges = {
    u8 = { 0, 0xff },
    u16 = { 0, 0xffff },
    i32 = { -0x80000000, 0x7fffffff },
    u32 = { 0, 0xffffffff },
    i64 = { math.mininteger, math.maxinteger },
  },
}
