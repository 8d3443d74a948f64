-- How far apart a packet's marks are, and how its walk is cut into steps. Any spacing is unbiased.
-- A wider one saves time, and a closer one lowers the noise, until that nears the track's own.

-- In voxel edges. Where light scatters often, marks are a small part of the work, and lie closer.
local CLOSEST, CLOSEST_IF_TURBID = 1.0, 0.5
-- A packet that has lost weight or wandered far adds little to the bright voxels. Its marks move
-- apart by these shares for each optical thickness and each edge, up to a multiple of the closest.
local GROWTH_BY_THICKNESS, GROWTH_BY_PATH, WIDEST = 0.4, 0.002, 2.75
local SPARSE, DENSE = 0.3, 3 -- scatterings for each edge
-- At a step's end, a wall or a new packet costs a warp as much as so many turns.
local TURNS_A_WALL = 4
local LEAST_TURNS, MOST_TURNS = 4, 20

---@class gpusim.photon.Marks
---@field spacing fun(packet: gpusim.photon.Packet): number in voxel edges, where its `leg` ends
---@field turn {marks: integer, scatterings: integer} about as many as come in the same path
---@field turns integer in a step

---@param x number
---@param least number
---@param most number
---@return number
local function clamp(x, least, most) return math.max(least, math.min(most, x)) end

---A packet that meets a wall idles for half a step on average. The best step balances that against
---the cost of ending it, so it goes as the square root of the turns between two walls.
---@param setup gpusim.photon.Setup
---@param cover gpusim.photon.Cover
---@param per_turn integer
---@return integer
local function turns_a_step(setup, cover, per_turn)
  local stops = cover.crossings + 1 / (setup.clock.stop or math.huge)
  local between_walls = math.sqrt(math.max(cover.scatterings, 1)) / stops
  return math.floor(clamp(math.sqrt(2 * TURNS_A_WALL * between_walls) / per_turn, LEAST_TURNS,
    MOST_TURNS))
end

---@param setup gpusim.photon.Setup
---@param cover gpusim.photon.Cover
---@param output string? the option
---@return gpusim.photon.Marks
return function(setup, cover, output)
  local scatterings = cover.scatterings
  local closest = clamp(CLOSEST / math.sqrt(scatterings), CLOSEST_IF_TURBID, CLOSEST)
  local by_thickness = closest * GROWTH_BY_THICKNESS
  local by_path = closest * GROWTH_BY_PATH * math.min(scatterings, 1)
  local by_absorption, widest = by_thickness * setup.domain.unit, closest * WIDEST
  local marks_a_turn = output == "none" and 0 or scatterings < SPARSE and 2 or 1
  local scatterings_a_turn = scatterings > DENSE and 2 or 1
  return {
    spacing = function(packet)
      local growth = by_absorption * packet.medium.mua + by_path
      return clamp(closest + by_thickness * packet.thickness.value + growth * packet.leg.value,
        closest, widest)
    end,
    turn = { marks = marks_a_turn, scatterings = scatterings_a_turn },
    turns = turns_a_step(setup, cover, math.max(marks_a_turn, scatterings_a_turn)),
  }
end
