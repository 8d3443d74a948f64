-- Sorts the subprocesses of a sum into groups that share a matrix element.
--
-- Between two like hadrons, "u g" is "g u" seen from the other side. Only one of them is kept, at
-- twice the weight, and every second event is turned round.
local check = require "gpusim.check"
local processes = require "gpusim.hep.process"

local GLUON = 21

---@class gpusim.hep.Subprocess
---@field process gpusim.hep.Process
---@field group integer
---@field factor number
---@field partons integer[] the PDG numbers whose densities it takes from the grid

---@class gpusim.hep.Subprocesses
---@field list gpusim.hep.Subprocess[]
---@field groups gpusim.hep.GeneratedProcess[] one of each; a hand-written one lacks those fields
---@field sizes integer[] how many subprocesses each stands for
---@field mirrors boolean
---@field is_anti boolean[] for each beam, whether it is the antiparticle of the grid's hadron

---@param process gpusim.hep.Process
---@param first integer the leg that is named first
---@return string
local function key_of(process, first)
  local particles = process.particles
  local names = { particles[first].name, particles[3 - first].name }
  for leg = 3, #particles do names[leg] = particles[leg].name end
  return table.concat(names, " ")
end

---Orders partons so that the kept halves of all generations look alike.
---@param particle gpusim.hep.Particle
---@return integer
local function rank(particle)
  local pdg = math.abs(particle.pdg)
  return pdg == GLUON and 0 or (particle.is_anti and 2000 or 0) + pdg % 2 * 1000 + pdg
end

---@param parts gpusim.hep.Process[]
---@return boolean
local function is_symmetric(parts)
  local keys = {}
  for _, part in ipairs(parts) do keys[key_of(part, 1)] = true end
  for _, part in ipairs(parts) do
    if not keys[key_of(part, 2)] then return false end
  end
  return true
end

---@param name string
---@param parts gpusim.hep.Process[]
---@param pdf gpusim.hep.Pdf?
local function check_beams(name, parts, pdf)
  local has_partons = false
  for _, part in ipairs(parts) do
    local a, b = part.particles[1], part.particles[2]
    if not pdf and (a ~= parts[1].particles[1] or b ~= parts[1].particles[2]) then
      check.fail("%s needs parton densities; give the path of an lhagrid1 file as `pdf`", name)
    end
    has_partons = has_partons
      or pdf ~= nil and pdf.columns[a.pdg] ~= nil and pdf.columns[b.pdg] ~= nil
    for leg, particle in ipairs(part.particles) do
      if particle.mass ~= parts[1].particles[leg].mass then
        check.fail("particle %d of %s must have one mass in all subprocesses", leg, name)
      end
    end
  end
  if pdf and not has_partons then
    check.fail("%s has no densities for the incoming particles of %s, but only for the PDG numbers "
      .. "%s", pdf.path, name, table.concat(pdf.grid.flavours, " "))
  end
end

---A sum lists each set of outgoing particles in one order only, so cuts must not tell them apart.
---@param process table a process or a sum
---@param parts gpusim.hep.Process[]
---@param limits gpusim.hep.Limits
local function check_cuts(process, parts, limits)
  local function can_differ(i, j)
    for _, part in ipairs(parts) do
      if part.particles[i + 2] ~= part.particles[j + 2] then return true end
    end
    return false
  end
  for i = 1, process.labels and limits.count or 0 do
    for j = 1, i - 1 do
      local both = 1 << i - 1 | 1 << j - 1
      for _, cut in ipairs(process.labels[i + 2] == process.labels[j + 2] and limits.cuts or {}) do
        local min, max = limits:range(cut.quantity, cut.set ~ both)
        local has_one = cut.set & both ~= 0 and cut.set & both ~= both
        if has_one and (min < cut.min or max > cut.max) and can_differ(i, j) then
          check.fail("particles %d and %d of %s are both '%s', so they need the same cuts on %s",
            j + 2, i + 2, process.name, process.labels[i + 2], cut.quantity)
        end
      end
    end
  end
end

---@param process gpusim.hep.Process|gpusim.hep.ProcessSum
---@param pdf gpusim.hep.Pdf?
---@param limits gpusim.hep.Limits
---@return gpusim.hep.Subprocesses
return function(process, pdf, limits)
  local parts = processes.parts(process, "hep.study") --[[@as gpusim.hep.GeneratedProcess[] ]]
  check_beams(process.name, parts, pdf)
  check_cuts(process, parts, limits)
  local sorted, places = { list = {}, groups = {}, sizes = {} }, {}
  local labels = (process --[[@as table]]).labels or {}
  local is_anti = { labels[1] == "p~", labels[2] == "p~" }
  sorted.is_anti = is_anti
  sorted.mirrors = pdf ~= nil and #parts > 1 and is_anti[1] == is_anti[2] and is_symmetric(parts)
  for _, part in ipairs(parts) do
    local a, b = part.particles[1], part.particles[2]
    if not sorted.mirrors or rank(a) <= rank(b) then
      local signature = part.signature or part
      if not places[signature] then
        table.insert(sorted.groups, part)
        places[signature] = #sorted.groups
      end
      local group, factor = places[signature], sorted.mirrors and a ~= b and 2 or 1
      sorted.sizes[group] = (sorted.sizes[group] or 0) + factor
      table.insert(sorted.list, { process = part, group = group, factor = factor + 0.0,
        partons = { (is_anti[1] and a.anti or a).pdg, (is_anti[2] and b.anti or b).pdg } })
    end
  end
  return sorted
end
