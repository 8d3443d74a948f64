-- The first three dimensions of Sobol's sequence, under Owen's nested scrambling by hashes.
-- Words hold a fraction's binary digits in reverse, the first digit in the lowest bit.
local reverse_bits = require "gpusim.reverse_bits"

local WORD = 0xffffffff

---Each bit is flipped by a function of the bits below it, as products with even numbers do.
---@param digits integer
---@param key integer
---@return integer
local function scramble(digits, key)
  digits = (digits + key) & WORD
  digits = (digits ~ digits * 0x6c50b47c) & WORD
  digits = digits * (key >> 32 | 1) & WORD
  digits = (digits ~ digits * 0x05526c56) & WORD
  return (digits ~ digits * 0x53a22864) & WORD
end

---The output function of SplitMix64.
---@param x integer
---@return integer
local function mix(x)
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  return x ~ x >> 31
end

---Strictly between 0 and 1, also in f32.
---@param x integer
---@return number
local function fraction(x) return ((reverse_bits(x) >> 9) + 0.5) / (1 << 23) end

---A point of the sequence. Each key gives an independent scrambling.
---@param index integer from 0 to 2^32 - 1
---@param key integer
---@return number
---@return number
---@return number
return function(index, key)
  -- Direction numbers follow the recurrences of the polynomials x + 1 and x² + x + 1.
  local second, third, rest = 0, 0, index & WORD
  local pascal, current, following = 1, 1, 3
  while rest > 0 do
    if rest & 1 == 1 then second, third = second ~ pascal, third ~ current end
    pascal = (pascal ~ pascal << 1) & WORD
    current, following = following, (following ~ current ~ current << 2) & WORD
    rest = rest >> 1
  end
  local function coordinate(digits, axis)
    return fraction(scramble(digits, mix((3 * key + axis) * 0x9e3779b97f4a7c15)))
  end
  return coordinate(index & WORD, 0), coordinate(second, 1), coordinate(third, 2)
end
