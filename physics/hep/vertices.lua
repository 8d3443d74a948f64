-- Feynman rules, with the signs of Peskin and Schroeder: D = d - i g A.
local check = require "gpusim.check"
local colour = require "gpusim.hep.colour"
local complex = require("gpusim.complex").limited_range
local lines = require "gpusim.hep.lines"
local lorentz = require "gpusim.hep.lorentz"

local vertices = {}

local I, ROOT_HALF = complex(0, 1), math.sqrt(0.5)
local twice_dot = lorentz.twice_dot

---@alias gpusim.hep.Vertex fun(...: gpusim.hep.Line|gpusim.hep.Particle): gpusim.hep.Line

---@param rule gpusim.hep.Rule
---@return gpusim.hep.Vertex
local function vertex(rule)
  return function(...) return lines.join(rule, { ... }) end
end

---The sizes of the lines' colour representations, as in "3 3 8", which must be among those allowed.
---@param ends gpusim.hep.End[]
---@param ... string
---@return string
local function colours_of(ends, ...)
  local sizes, names = {}, {}
  for i, line in ipairs(ends) do sizes[i], names[i] = line.particle.colours, line.particle.name end
  local found = table.concat(sizes, " ")
  for _, allowed in ipairs { ... } do
    if found == allowed then return found end
  end
  error(("this vertex has no colour factor for %s"):format(table.concat(names, ", ")), 0)
end

---i gamma^mu (left P_L + right P_R), times T^a for a gluon. Its lines are (barred, spinor, vector).
---@param left number
---@param right? number the same by default
---@return gpusim.hep.Vertex
function vertices.fermion(left, right)
  left = check.number(left, "the coupling of hep.fermion_vertex")
  right = check.number(right or left, "the right-handed coupling of hep.fermion_vertex")
  local coupling = left ~= 0 and left or right
  local l, r = coupling == 0 and 1 or left / coupling, coupling == 0 and 1 or right / coupling
  local open = {
    function(_, psi, v) return lorentz.slash(v, lorentz.chiral(psi, l, r)) end,
    function(_, bar, v) return lorentz.chiral(lorentz.slash_barred(bar, v), l, r) end,
    function(_, bar, psi) return lorentz.half_current(bar, lorentz.chiral(psi, l, r)) end,
  }
  return vertex {
    name = "a fermion vertex",
    kinds = { "barred", "spinor", "vector" },
    structures = function(ends, slot)
      local colours = colours_of(ends, "1 1 1", "3 3 1", "3 3 8")
      local gluons = { colours == "3 3 8" and ends[3].index or nil }
      return { {
        name = ("fermion %d %a %a"):format(slot, l, r),
        factor = I * coupling * (slot == 3 and 2 or 1) * (gluons[1] and ROOT_HALF or 1),
        colour = colours == "1 1 1" and colour.ONE
          or colour.chain(ends[1].index, gluons, ends[2].index),
        open = open[slot],
      } }
    end,
  }
end

---g f^abc [g^mu,nu (k - p)^rho + g^nu,rho (p - q)^mu + g^rho,mu (q - k)^nu], for inward momenta.
---Without colour, i stands in place of f^abc.
---@param coupling number
---@return gpusim.hep.Vertex
function vertices.triple(coupling)
  check.number(coupling, "the coupling of hep.triple_vertex")
  return vertex {
    name = "a triple vertex",
    kinds = { "vector", "vector", "vector" },
    structures = function(ends, slot)
      local has_colour = colours_of(ends, "1 1 1", "8 8 8") == "8 8 8"
      local first, second = ends[slot == 1 and 2 or 1].legs, ends[slot == 3 and 2 or 3].legs
      return { {
        name = "triple",
        factor = I * (has_colour and -ROOT_HALF or 1) * (slot == 2 and -coupling or coupling) / 2,
        colour = has_colour and colour.commutator(ends[1].index, ends[2].index, ends[3].index)
          or colour.ONE,
        open = function(kinematics, a, b)
          local k, p = kinematics.momentum(first), kinematics.momentum(second)
          return (k - p) * twice_dot(a, b) + b * twice_dot(k + p * 2, a)
            - a * twice_dot(k * 2 + p, b)
        end,
      } }
    end,
  }
end

---The four-gluon vertex: -i g^2 f^abe f^cde (g^mu,rho g^nu,sigma - g^mu,sigma g^nu,rho), summed
---over the three ways to pair the gluons.
---@param coupling number g
---@return gpusim.hep.Vertex
function vertices.quartic(coupling)
  check.number(coupling, "the coupling of hep.quartic_vertex")
  return vertex {
    name = "a quartic vertex",
    kinds = { "vector", "vector", "vector", "vector" },
    structures = function(ends, slot, graph)
      colours_of(ends, "8 8 8 8")
      local others, structures = { table.unpack(ends) }, {}
      local d = table.remove(others, slot)
      for turn = 1, 3 do
        local a, b, c = turn, turn % 3 + 1, (turn + 1) % 3 + 1
        local e, f = lines.new_index(graph), lines.new_index(graph)
        local pair = colour.product(colour.commutator(others[a].index, others[b].index, e),
          colour.fierz(e, f))
        structures[turn] = {
          name = "quartic " .. turn,
          factor = I * coupling ^ 2 / 4,
          colour = colour.product(pair, colour.commutator(others[c].index, d.index, f)),
          open = function(_, ...)
            local v = { ... }
            return v[b] * twice_dot(v[a], v[c]) - v[a] * twice_dot(v[b], v[c])
          end,
        }
      end
      return structures
    end,
  }
end

return vertices
