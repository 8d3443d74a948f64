-- The sum over colours, A* C A, in a basis in which the matrix C falls into small blocks.
--
-- Exchanging two gluons, or reversing all colour lines, maps flows to flows and leaves C as it is.
-- With k such symmetries that commute, sums and differences of amplitudes split C into 2^k blocks.
-- For 120 flows that takes 1,400 operations in place of 7,260.
local colour = require "gpusim.hep.colour"
local flows = require "gpusim.hep.generator.flows"
local tapes = require "gpusim.hep.generator.tape"

---@param process gpusim.hep.GeneratedProcess
---@return integer[][] symmetries each gives the place of every flow's image
local function symmetries_of(process)
  local place_of, gluons, candidates, mirror = {}, {}, {}, {}
  for f, flow in ipairs(process.flows) do place_of[flow.key] = f end
  for leg, particle in ipairs(process.inward) do
    if particle.colours == 8 then gluons[#gluons + 1] = leg end
    if particle.colours == 3 and particle.is_anti then
      local last = leg
      repeat last = flows.after(process.flows[1].key, last) until process.inward[last].colours == 3
      mirror[leg], mirror[last] = last, leg
    end
  end
  for i = 2, #gluons, 2 do
    candidates[i // 2] = { [gluons[i - 1]] = gluons[i], [gluons[i]] = gluons[i - 1] }
  end
  candidates[#candidates + 1] = mirror
  local symmetries, seen = {}, {}
  for _, image in ipairs(candidates) do
    local places, moves = {}, false
    for f, flow in ipairs(process.flows) do
      places[#places + 1] = place_of[flows.relabel(flow.key, image, image == mirror)]
      moves = moves or places[f] ~= f
    end
    local name = table.concat(places, " ")
    if #places == #process.flows and moves and not seen[name] then
      symmetries[#symmetries + 1], seen[name] = places, true
    end
  end
  return symmetries
end

---@param count integer of flows
---@param symmetries integer[][]
---@return {[integer]: integer, repeats: integer}[] orbits each has a flow for every group element
local function orbits_of(count, symmetries)
  local orbits, seen = {}, {}
  for f = 1, count do
    if not seen[f] then
      local orbit = { f, repeats = 0 }
      for _, places in ipairs(symmetries) do
        for i = 1, #orbit do orbit[#orbit + 1] = places[orbit[i]] end
      end
      for _, member in ipairs(orbit) do
        seen[member], orbit.repeats = true, orbit.repeats + (member == f and 1 or 0)
      end
      orbits[#orbits + 1] = orbit
    end
  end
  return orbits
end

---The Walsh-Hadamard transform, in place.
---@param list gpusim.hep.Real[] of a power of two
---@return gpusim.hep.Real[]
local function transform(list)
  local step = 1
  while step < #list do
    for i = 1, #list do
      if i - 1 & step == 0 then
        local a, b = tapes.settle(list[i]), tapes.settle(list[i + step])
        list[i], list[i + step] = tapes.settle(a + b), tapes.settle(a - b)
      end
    end
    step = 2 * step
  end
  return list
end

---Takes the real or the imaginary part of each flow's amplitude. Returns their sum over colours,
---and then the square of each, or 0 if that flow is not leading.
---@alias gpusim.hep.ColourSum fun(amplitude: fun(f: integer): gpusim.hep.Real): gpusim.hep.Real[]

---@param process gpusim.hep.GeneratedProcess
---@return gpusim.hep.ColourSum
return function(process)
  local list, is_gluon, blocks = process.flows, {}, {}
  local has_quarks = false -- without which the amplitudes have no singlet part to remove
  for _, particle in ipairs(process.particles) do
    has_quarks = has_quarks or particle.colours == 3
  end
  for leg, particle in ipairs(process.particles) do
    is_gluon[leg] = has_quarks and particle.colours == 8
  end
  local orbits = orbits_of(#list, symmetries_of(process))
  local size = #orbits[1]
  for b = 1, size do blocks[b] = {} end
  for i, left in ipairs(orbits) do
    for b = 1, size do blocks[b][i] = {} end
    for j = i, #orbits do
      local row, right = {}, orbits[j]
      for k, f in ipairs(right) do
        row[k] = colour.overlap(list[left[1]].links, list[f].links, is_gluon)
          / (size * left.repeats * right.repeats)
      end
      for b, entry in ipairs(transform(row)) do blocks[b][i][j] = entry end
    end
  end
  local norm = colour.overlap(list[1].links, list[1].links, is_gluon)
  for b = 1, size do blocks[b] = colour.decompose(blocks[b], norm) end

  return function(amplitude)
    local transformed, results = {}, { 0.0 }
    for i, orbit in ipairs(orbits) do
      local members = {}
      for k, f in ipairs(orbit) do
        members[k] = amplitude(f)
        results[f + 1] = list[f].is_leading and members[k] * members[k] or 0.0
      end
      transformed[i] = transform(members)
    end
    for b, squares in ipairs(blocks) do
      for _, square in ipairs(squares) do
        local sum = 0.0
        for i, share in ipairs(square.shares) do sum = sum + transformed[i][b] * share end
        results[1] = results[1] + sum * sum * square.weight
      end
      results[1] = tapes.settle(results[1])
    end
    return results
  end
end
