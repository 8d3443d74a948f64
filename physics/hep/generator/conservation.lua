-- The additive quantum numbers that a theory's vertices conserve, such as charge and flavour. They
-- rule out most subprocesses of a sum far sooner than a search for diagrams does.
local NEGLIGIBLE = 1e-9

---Returns a function that says whether some incoming particles sum to 0 in all of them. They do if
---their numbers are a linear combination of the vertices', which Gaussian elimination finds out.
---@param index gpusim.hep.TheoryIndex
---@return fun(inward: gpusim.hep.Particle[]): boolean
return function(index)
  local column_of, count, basis = {}, 0, {}
  for _, name in ipairs(index.names) do
    local particle = index.by_name[name]
    if particle.anti ~= particle and not particle.is_anti then
      count = count + 1
      column_of[particle], column_of[particle.anti] = count, count
    end
  end

  ---@param inward gpusim.hep.Particle[]
  ---@return integer? pivot of what the basis leaves over
  ---@return number[]?
  local function remainder(inward)
    local row = {}
    for column = 1, count do row[column] = 0 end
    for _, particle in ipairs(inward) do
      local column = column_of[particle]
      if column then row[column] = row[column] + (particle.is_anti and -1 or 1) end
    end
    for pivot = 1, count do
      if math.abs(row[pivot]) > NEGLIGIBLE then
        local other = basis[pivot]
        if not other then return pivot, row end
        local share = row[pivot] / other[pivot]
        for column = pivot, count do row[column] = row[column] - share * other[column] end
      end
    end
  end

  for _, vertex in ipairs(index.vertices) do
    local pivot, row = remainder(vertex.particles)
    if pivot then basis[pivot] = row end
  end
  return function(inward) return remainder(inward) == nil end
end
