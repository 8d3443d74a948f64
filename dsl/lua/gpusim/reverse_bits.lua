-- Owen's scrambling by hashes works on a fraction's binary digits in reverse order.

---@param word integer from 0 to 2^32 - 1
---@return integer
return function(word)
  word = word >> 1 & 0x55555555 | (word & 0x55555555) << 1
  word = word >> 2 & 0x33333333 | (word & 0x33333333) << 2
  word = word >> 4 & 0x0f0f0f0f | (word & 0x0f0f0f0f) << 4
  word = word >> 8 & 0x00ff00ff | (word & 0x00ff00ff) << 8
  return word >> 16 | (word & 0xffff) << 16
end
