-- Which sample points a launch serves, and how many rays each gets. A launch takes a group of the
-- mesh's points, one in each slot, and has a segment for each slot and plane.
local bytes = require "gpusim.bytes"
local gs = require "gpusim"

---@class gpusim.ase.Schedule
---@field planes integer
---@field points gpusim.Array the point in each slot
---@field beta gpusim.Array at each segment's sample point
---@field offsets gpusim.Array of this round's rays
---@field done gpusim.Array each segment's rays in the rounds before
---@field convergence number the error falls about as rays to the minus this
---@field samples? integer of this round, if it has no segments
local Schedule = {}
Schedule.__index = Schedule

---@param slots integer
---@param planes integer
---@param real string
---@return gpusim.ase.Schedule
function Schedule.new(slots, planes, real)
  return setmetatable({
    planes = planes,
    points = gs.array { type = "i32", shape = { slots } },
    beta = gs.array { type = real, shape = { slots * planes } },
    offsets = gs.array { type = "i64", shape = { slots * planes + 1 } },
    done = gs.array { type = "i64", shape = { slots * planes } },
  }, Schedule)
end

---@param segment integer
---@return integer point
---@return integer plane
---@return integer slot
function Schedule:sample(segment)
  local slot = (segment - 1) // self.planes + 1
  return self.points:get(slot), (segment - 1) % self.planes + 1, slot
end

---@param tallies table
---@param segment integer
---@return number value of its F
---@return number stderr
function Schedule.flux(_, tallies, segment)
  return tallies.flux.value:get(segment), tallies.flux.stderr:get(segment)
end

---Leaves an array that has these integers already alone, so that it is not sent to a GPU again.
---@param array gpusim.Array
---@param list integer[]
local function store(array, list)
  local packed = bytes.pack_numbers(list, "i64")
  if packed == array:tobytes() then return end
  array:fill(gs.array { type = "i64", shape = { #list }, bytes = packed }, { 1 }, { #list })
end

---Sets up a round that takes each segment from one total of rays to another.
---@param done integer[]
---@param wanted integer[]
---@return integer rays in the round
function Schedule:plan(done, wanted)
  local offsets = { 0 }
  for segment = 1, #done do
    offsets[segment + 1] = offsets[segment] + wanted[segment] - done[segment]
  end
  store(self.done, done)
  store(self.offsets, offsets)
  return offsets[#offsets]
end

return Schedule
