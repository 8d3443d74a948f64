-- Meshes that the tests of gpusim.mesh share.
local mesh = require "gpusim.mesh"

local cases = {}

-- The points and cells of a box, as lists that a test may change.
function cases.lists(lo, hi, cubes)
  local box = mesh.box { lo = lo, hi = hi, cells = cubes }
  return box.points:tolist(), box.cells:tolist()
end

-- Adds the second mesh's lists to the first's, without joining them.
function cases.together(points, cells, more_points, more_cells)
  for _, cell in ipairs(more_cells) do
    table.insert(cells, { cell[1] + #points, cell[2] + #points, cell[3] + #points,
      cell[4] + #points })
  end
  table.move(more_points, 1, #more_points, #points + 1, points)
  return { points = points, cells = cells }
end

-- Cuts each cell into four at a point that lies this share of the way from a face or an edge to the
-- centroid, which makes slivers that lie in the planes of the old faces.
function cases.with_slivers(points, cells, share)
  local cut = {}
  for i, cell in ipairs(cells) do
    local point, near = { 0, 0, 0 }, 2 + i % 2
    for k = 1, 4 do
      local weight = share / 4 + ((k + i // 2) % 4 < near and (1 - share) / near or 0)
      for axis = 1, 3 do point[axis] = point[axis] + weight * points[cell[k]][axis] end
    end
    table.insert(points, point)
    for k = 1, 4 do
      cut[#cut + 1] = { table.unpack(cell) }
      cut[#cut][k] = #points
    end
  end
  return { points = points, cells = cut }
end

-- A box of unit cubes, of which `keeps(i, j, k)` chooses some, counting from 0.
function cases.cubes(counts, keeps)
  local points, cells = cases.lists({ 0, 0, 0 }, counts, counts)
  local kept = {}
  for i, cell in ipairs(cells) do
    local cube = (i - 1) // 6
    if keeps(cube % counts[1], cube // counts[1] % counts[2], cube // (counts[1] * counts[2])) then
      table.insert(kept, cell)
    end
  end
  return { points = points, cells = kept }
end

return cases
