-- A sampler's point from a 32-bit word for each axis.
local primitives = require "gpusim.kernel.primitives"

local WORD = 0xffffffff
local FINE_WORDS = 1 << 29 -- in f32, those that keep all their bits

---With 32 bits, `salt` moves the grid within its step. If the salts of independent batches differ,
---their spread then shows what the grid cannot resolve.
---@param words integer[]
---@param salt integer a random word
---@param bits integer how many of each word's top bits count
---@param real string
---@return gpusim.Point
return function(words, salt, bits, real)
  local offset = bits == 32 and ((salt & 0xffff) + 0.5) * 0x1p-16 or 0.5
  local point, step = {}, 2 ^ -bits
  for axis in primitives.next_unrolled, #words, 0 do
    point[axis] = (words[axis] >> 32 - bits) * step + offset * step
    if real == "f32" and bits == 32 and words[axis] >= FINE_WORDS then
      point[axis] = ((words[axis] >> 9) + 0.5) * 0x1p-23 -- which cannot round to 1/2 or 1
    end
  end
  function point.rest(axis)
    return (WORD - words[axis] >> 32 - bits) * step + (1 - offset) * step
  end
  function point.cell(axis) return primitives.f64(words[axis] >> 32 - bits) * step, step end
  return point
end
