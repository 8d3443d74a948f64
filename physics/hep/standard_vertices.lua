-- The Standard Model's vertices in the unitary gauge, as the table that hep.generate reads. The
-- particles of an entry are all incoming.

---@param sm table its parameters and bosons
---@param fermions {particle: gpusim.hep.Particle, charge: number, isospin: number}[] in doublets
---@return gpusim.hep.VertexEntry[]
return function(sm, fermions)
  local sin, cos = math.sqrt(sm.sin2_weinberg), math.sqrt(1 - sm.sin2_weinberg)
  local e, strong = math.sqrt(4 * math.pi * sm.alpha), math.sqrt(4 * math.pi * sm.alpha_s)
  local g, g_z = e / sin, e / (sin * cos)
  local per_vev, higgs2 = g / (2 * sm.w.mass), sm.higgs.mass ^ 2
  local vertices = {
    { "g", "g", "g", coupling = strong },
    { "g", "g", "g", "g", coupling = strong ^ 2 },
    { "w-", "w+", "a", coupling = e },
    { "w-", "w+", "z", coupling = g * cos },
    { "w+", "w+", "w-", "w-", coupling = g ^ 2 },
    { "w+", "w-", "a", "a", coupling = -e ^ 2 },
    { "w+", "w-", "a", "z", coupling = -e * g * cos },
    { "w+", "w-", "z", "z", coupling = -(g * cos) ^ 2 },
    { "w+", "w-", "h", coupling = g * sm.w.mass },
    { "z", "z", "h", coupling = g_z * sm.z.mass },
    { "w+", "w-", "h", "h", coupling = g ^ 2 / 2 },
    { "z", "z", "h", "h", coupling = g_z ^ 2 / 2 },
    { "h", "h", "h", coupling = -3 * higgs2 * per_vev },
    { "h", "h", "h", "h", coupling = -3 * higgs2 * per_vev ^ 2 },
  }
  for i, fermion in ipairs(fermions) do
    local particle, is_upper = fermion.particle, fermion.isospin > 0
    local name, anti, right = particle.name, particle.anti.name, -fermion.charge * sin * sin
    local partner = fermions[is_upper and i - 1 or i + 1].particle.name
    for _, vertex in ipairs {
      { anti, name, "z", left = g_z * (fermion.isospin + right), right = g_z * right },
      { anti, partner, is_upper and "w+" or "w-", left = g / math.sqrt(2), right = 0 },
      fermion.charge ~= 0 and { anti, name, "a", coupling = e * fermion.charge },
      particle.colours == 3 and { anti, name, "g", coupling = strong },
      particle.mass > 0 and { anti, name, "h", coupling = -particle.mass * per_vev },
    } do
      vertices[#vertices + 1] = vertex or nil
    end
  end
  return vertices
end
