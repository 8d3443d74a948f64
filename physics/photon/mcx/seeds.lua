-- The 16 bytes that stand for a detected photon's seed. They name the run's seed and the photon's
-- index, source and detector. Each byte depends on all of those, so a short mark is enough to tell
-- them from damaged ones, and from MCX's.
local check = require "gpusim.check"
local gs = require "gpusim"

local seeds = {}

seeds.BYTES = 16
seeds.LARGEST = 0xffffffff
local MARK = 0x6773
local INDEX_BITS = 48

---The finaliser of SplitMix64.
---@param word integer
---@return integer
local function mix(word)
  word = (word ~ word >> 30) * 0xbf58476d1ce4e5b9
  word = (word ~ word >> 27) * 0x94d049bb133111eb
  return word ~ word >> 31
end

---@param seed integer
---@param records table<string, gpusim.Array>
---@param count integer of the first records
---@return string
function seeds.encode(seed, records, count)
  local packed, photons, detectors, sources = {}, records.photon, records.detector, records.source
  for i = 1, count do
    local first = photons:get(i) | (sources and sources:get(i) or 0) << INDEX_BITS
    local second = (seed << 32 | (detectors:get(i) & 0xffff) << 16 | MARK) ~ mix(first)
    packed[i] = ("<i8i8"):pack(first ~ mix(second), second)
  end
  return table.concat(packed)
end

---@class gpusim.photon.McxSeeds
---@field seed integer
---@field photons gpusim.Array their indices
---@field has_sources boolean whether their run had several

---@param data string
---@param detector integer keeps only its photons, if it is above 0
---@param source integer the same
---@return gpusim.photon.McxSeeds
function seeds.decode(data, detector, source)
  local photons, seed, has_sources = {}, nil, false
  for place = 1, #data, seeds.BYTES do
    local first, second = ("<i8i8"):unpack(data, place)
    first = first ~ mix(second)
    second = second ~ mix(first)
    if second & 0xffff ~= MARK then
      check.fail("the seeds to replay are damaged, or are MCX's own, whose random numbers gpusim "
        .. "does not have. Run the first simulation with gpusim too")
    elseif (seed or second >> 32) ~= second >> 32 then
      check.fail("the seeds to replay come from runs with different seeds; replay each by itself")
    end
    local own_source = first >> INDEX_BITS
    seed, has_sources = second >> 32, own_source > 0
    if (detector <= 0 or second >> 16 & 0xffff == detector)
      and (source <= 0 or own_source == 0 or own_source == source) then
      photons[#photons + 1] = first & (1 << INDEX_BITS) - 1
    end
  end
  if #photons == 0 then
    check.fail("there is no photon to replay%s", seed and " for this detector and source" or "")
  end
  return { seed = seed, has_sources = has_sources,
    photons = gs.array { type = "i64", shape = { #photons }, fill = photons } }
end

return seeds
