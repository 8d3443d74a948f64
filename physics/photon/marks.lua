-- How far apart a packet's marks are, and how its walk is cut into steps. Any spacing is unbiased.
-- A wider one saves time, and a closer one lowers the noise, until that nears the track's own.
local gs = require "gpusim"
local live = require "gpusim.photon.live"

-- In voxel edges. Where light scatters often, marks are a small part of the work, and lie closer.
local CLOSEST, CLOSEST_IF_TURBID = 1.0, 0.5
-- A packet that has lost weight or wandered far adds little to the bright voxels. Its marks move
-- apart by these shares for each optical thickness and each edge, up to a multiple of the closest.
local GROWTH_BY_THICKNESS, GROWTH_BY_PATH, WIDEST = 0.4, 0.002, 2.75
local SPARSE, DENSE = 0.3, 3 -- scatterings for each edge
-- At a step's end, a wall or a new packet costs a warp as much as so many turns.
local TURNS_A_WALL = 4
local LEAST_TURNS, MOST_TURNS = 4, 20

---A turn has about as many marks and scatterings as come in the same path. Where mus will change,
---it has one of each, and leaves one of them out in every other turn.
---@class gpusim.photon.Marks
---@field are_left boolean whether there is a map for them
---@field spacing fun(packet: gpusim.photon.Packet): number in voxel edges, where its `leg` ends
---@field step {turns: integer}
---@field turn {marks: integer, scatterings: integer}
---@field skips {marks: integer, scatterings: integer} 1 if odd turns have none, and else 0
---@field update fun()

---@param x number
---@param least number
---@param most number
---@return number
local function clamp(x, least, most) return math.max(least, math.min(most, x)) end

---A packet that meets a wall idles for half a step on average. The best step balances that against
---the cost of ending it, so it goes as the square root of the turns between two walls.
---@param setup gpusim.photon.Setup
---@param per_turn integer
---@return integer
local function turns_a_step(setup, per_turn)
  local stops = setup.cover.crossings + 1 / (setup.clock.stop or math.huge)
  local between_walls = math.sqrt(math.max(setup.cover.scatterings, 1)) / stops
  return math.floor(clamp(math.sqrt(2 * TURNS_A_WALL * between_walls) / per_turn, LEAST_TURNS,
    MOST_TURNS))
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Marks
return function(options, setup)
  local domain, is_folded = setup.domain, setup.is_folded
  local is_fixed = is_folded.media and is_folded.volume and is_folded.time
  local spacing, set_spacing = live.numbers("spacing", is_fixed)
  local step, set_step = live.numbers("step", is_fixed, "u8")
  local skips, set_skips = live.numbers("skips", not domain.mus_may_change, "u8")
  local growth = domain.derived("growth", function(medium)
    return spacing.by_absorption * medium.mua + spacing.by_path
  end)
  local marks = { are_left = options.output ~= "none", step = step, turn = {}, skips = skips }

  -- Constant limits show the compiler that a mark's value is finite.
  function marks.spacing(packet)
    local wanted = gs.detach(spacing.closest + spacing.by_thickness * packet.thickness.value
      + growth(packet.medium) * packet.leg.value)
    if is_fixed then return clamp(wanted, spacing.closest, spacing.closest * WIDEST) end
    return clamp(wanted, CLOSEST_IF_TURBID, CLOSEST * WIDEST)
  end

  function marks.update()
    local scatterings = setup.cover.scatterings
    local closest = clamp(CLOSEST / math.sqrt(scatterings), CLOSEST_IF_TURBID, CLOSEST)
    set_spacing { closest = closest, by_thickness = closest * GROWTH_BY_THICKNESS,
      by_absorption = closest * GROWTH_BY_THICKNESS * domain.unit,
      by_path = closest * GROWTH_BY_PATH * math.min(scatterings, 1) }
    local more_marks = marks.are_left and scatterings < SPARSE and 1 or 0
    local more_scatterings = scatterings > DENSE and 1 or 0
    local per_turn = 1 + more_marks + more_scatterings
    local turns = turns_a_step(setup, per_turn)
    if domain.mus_may_change then
      set_skips { marks = marks.are_left and more_scatterings or 0, scatterings = more_marks }
      turns, more_marks, more_scatterings = turns * per_turn, 0, 0
    else
      set_skips { marks = 0, scatterings = 0 }
    end
    set_step { turns = turns }
    marks.turn.marks = marks.are_left and 1 + more_marks or 0
    marks.turn.scatterings = 1 + more_scatterings
  end

  marks.update()
  return marks --[[@as gpusim.photon.Marks]]
end
