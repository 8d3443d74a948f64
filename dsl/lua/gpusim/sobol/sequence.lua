-- gs.sobol_sequence: Sobol's points under Owen's scrambling, for kernels and the host.
--
-- Scrambling by a hash works on a fraction's binary digits in reverse, the first in the lowest bit,
-- so the tables hold them that way.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"

local sequence = { MOST_DIMENSIONS = 1024 }

local WORD = 0xffffffff

---@alias gpusim.Scrambling {shift: integer, factor: integer} two random words

---@class gpusim.SobolSequence
---@field dim integer
---@field package tables gpusim.Array for each axis, what each byte of an index adds to the digits
local Sequence = {}
Sequence.__index = Sequence

---@param word integer
---@return integer
local function reversed(word)
  word = word >> 1 & 0x55555555 | (word & 0x55555555) << 1
  word = word >> 2 & 0x33333333 | (word & 0x33333333) << 2
  word = word >> 4 & 0x0f0f0f0f | (word & 0x0f0f0f0f) << 4
  word = word >> 8 & 0x00ff00ff | (word & 0x00ff00ff) << 8
  return word >> 16 | (word & 0xffff) << 16
end

---Flips each bit by a hash of the bits below it. The hash is of Laine and Karras's kind, with
---Vegdahl's constants.
---@param digits integer
---@param scrambling gpusim.Scrambling
---@return integer
local function scrambled(digits, scrambling)
  digits = (digits ~ digits * 0x3d20adea) + scrambling.shift & WORD
  digits = digits * (scrambling.factor | 1) & WORD
  digits = (digits ~ digits * 0x05526c56) & WORD
  return (digits ~ digits * 0x53a22864) & WORD
end

---The output of SplitMix64 at this step.
---@param step integer
---@return gpusim.Scrambling
local function scrambling_at(step)
  local x = step * 0x9e3779b97f4a7c15
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  x = x ~ x >> 31
  return { shift = x & WORD, factor = x >> 32 }
end

---@param points gpusim.SobolSequence
---@param axis integer
---@param index integer of which the lowest 32 bits count
---@return integer
local function digits_of(points, axis, index)
  local digits = 0
  for byte = 1, 4 do
    digits = digits ~ points.tables:get(axis, byte, (index >> 8 * (byte - 1) & 0xff) + 1)
  end
  return digits
end

---One coordinate as a fraction of 32 bits, for a sampler that draws its own scramblings.
---@param points gpusim.SobolSequence
---@param axis integer
---@param index integer of which the lowest 32 bits count
---@param scrambling gpusim.Scrambling
---@return integer
function sequence.word(points, axis, index, scrambling)
  return reversed(scrambled(digits_of(points, axis, index), scrambling))
end

---A point's coordinates as fractions of 32 bits.
---@param index integer from 0 to 2^32 - 1
---@param key? integer each gives an independent scrambling; without one there is none
---@return integer[]
function Sequence:words(index, key)
  index = primitives.fit(index, "u32", "the index of a Sobol point")
  key = key and primitives.fit(key, "i64", "the key of a Sobol point")
  local words = {}
  for axis in primitives.next_unrolled, self.dim, 0 do
    words[axis] = key and sequence.word(self, axis, index, scrambling_at(key * self.dim + axis))
      or reversed(digits_of(self, axis, index))
  end
  return words
end

---The same point as numbers of 23 bits, which lie strictly between 0 and 1 also in f32.
---@param index integer
---@param key? integer
---@return number[]
function Sequence:point(index, key)
  local words, point = self:words(index, key), {}
  for axis in primitives.next_unrolled, self.dim, 0 do
    point[axis] = ((words[axis] >> 9) + 0.5) * 0x1p-23
  end
  return point
end

---@param dim integer
---@return gpusim.SobolSequence
function sequence.new(dim)
  dim = check.integer(dim, "the dimension of gs.sobol_sequence", 1, sequence.MOST_DIMENSIONS)
  local tables = arrays.array { type = "u32", shape = { dim, 4, 256 } }
  for axis, directions in ipairs(require "gpusim.sobol.directions"(dim)) do
    for byte = 1, 4 do
      local parts = { 0 }
      for bit = 1, 8 do
        local direction, before = reversed(directions[8 * (byte - 1) + bit]), #parts
        for i = 1, before do parts[before + i] = parts[i] ~ direction end
      end
      for i, part in ipairs(parts) do tables:set(axis, byte, i, part) end
    end
  end
  return setmetatable({ dim = dim, tables = tables }, Sequence)
end

return sequence
