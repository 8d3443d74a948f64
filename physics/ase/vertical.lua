-- Lines along z through tetrahedra, on which pumps, probes and lasing modes run.
local lines = require "gpusim.ase.lines"
local vec = require "gpusim.vec"

local vertical = {}

---From a cell's centroid to the boundary.
---@param crystal gpusim.ase.Crystal
---@param cladding? gpusim.Array
---@param cell integer
---@param side integer 1 to go down, and 2 to go up
---@param add fun(cell: integer, length: number) is called outside the cladding, to sum `excited`
---@return gpusim.ase.Stretch
---@return integer face at which it ends
function vertical.stretch(crystal, cladding, cell, side, add)
  local ray = crystal.mesh:ray(cell, crystal.mesh:centroid(cell), vec(0.0, 0.0, 2.0 * side - 3))
  local active, clad = 0.0, 0.0
  repeat
    local length = ray:length()
    if cladding and cladding:get(ray.cell) ~= 0 then
      clad = clad + length
    else
      active = active + length
      add(ray.cell, length)
    end
  until not ray:cross()
  local is_open = crystal.sides:get(-ray.beyond) == side
  return { excited = 0.0, active = active, clad = clad, is_open = is_open }, -ray.beyond
end

---For kernels: the greatest factor that light gains on a round trip between the mirrors, through a
---cell at the boundary; 0 for other cells.
---@param crystal gpusim.ase.Crystal
---@param cladding? gpusim.Array
---@return (fun(cell: integer, beta: fun(cell: integer): number): number)? # nil if it is always 0
function vertical.round_trips(crystal, cladding)
  local bottom, top = crystal.faces[1], crystal.faces[2]
  if not (bottom.is_partial and top.is_partial) then return nil end
  local envelope, neighbours = lines.envelope(crystal), crystal.mesh.neighbours
  return function(cell, beta)
    if math.min(neighbours:get(cell, 1), neighbours:get(cell, 2), neighbours:get(cell, 3),
      neighbours:get(cell, 4)) > 0 then
      return 0.0
    end
    local excited = 0.0
    local function add(other, length) excited = excited + length * beta(other) end
    local below, lowest = vertical.stretch(crystal, cladding, cell, 1, add)
    local above, highest = vertical.stretch(crystal, cladding, cell, 2, add)
    local active = below.active + above.active
    if active == 0 then return 0.0 end
    local log_gain = active * envelope(excited / active)
      - crystal.cladding_absorption * (below.clad + above.clad)
    return bottom.reflectivity:get(lowest) * top.reflectivity:get(highest)
      * math.exp(math.min(2 * log_gain, 700))
  end
end

return vertical
