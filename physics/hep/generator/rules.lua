-- The Lorentz structures of vertices and propagators. A Feynman rule is i times what is given here.
local complex = require("gpusim.complex").limited_range
local lorentz = require "gpusim.hep.lorentz"
local tapes = require "gpusim.hep.generator.tape"

local chiral, twice_dot, settle = lorentz.chiral, lorentz.twice_dot, tapes.settle

local rules = {}

---@alias gpusim.hep.Kind "barred"|"spinor"|"vector"|"scalar"

---What a line that enters a vertex is multiplied with there.
---@param particle gpusim.hep.Particle
---@return gpusim.hep.Kind
function rules.kind(particle)
  if particle.is_fermion then return particle.is_anti and "barred" or "spinor" end
  return particle.is_scalar and "scalar" or "vector"
end

---@param a gpusim.hep.Vector
---@param b gpusim.hep.Vector
---@return gpusim.Complex
local function dot(a, b)
  local twice = twice_dot(a, b)
  return complex(settle(twice.re * 0.5), settle(twice.im * 0.5))
end

---The lines at a vertex, by slot. The open slot has none.
---@class gpusim.hep.Meeting
---@field open integer
---@field values any[]
---@field momentum fun(slot: integer): gpusim.hep.Vector inward
---@field is_transverse boolean[] whether the line's product with its own momentum is 0
---@field left number
---@field right number
---@field pairing? integer[] of a vertex of four vectors, if it is not {1, 2, 3, 4}

---The product of the scalars among the lines.
---@param m gpusim.hep.Meeting
---@param first integer
---@param last integer
---@return gpusim.Complex
local function scalars(m, first, last)
  local product = complex(1.0)
  for slot = first, last do product = slot == m.open and product or product * m.values[slot] end
  return product
end

---g^mu,nu
---@param last integer
---@return fun(m: gpusim.hep.Meeting): any
local function metric(last)
  return function(m)
    if m.open <= 2 then return m.values[3 - m.open] * scalars(m, 3, last) end
    return dot(m.values[1], m.values[2]) * scalars(m, 3, last)
  end
end

---By the kinds of their lines. Each returns what the line in the open slot is multiplied with.
---@type table<string, fun(m: gpusim.hep.Meeting): any>
rules.VERTICES = {
  -- gamma^mu (left P_L + right P_R)
  ["barred spinor vector"] = function(m)
    local bar, psi, v = m.values[1], m.values[2], m.values[3]
    if m.open == 2 then return chiral(lorentz.slash_barred(bar, v), m.left, m.right) end
    psi = chiral(psi, m.left, m.right)
    return m.open == 1 and lorentz.slash(v, psi) or lorentz.half_current(bar, psi) * 2
  end,
  -- left P_L + right P_R
  ["barred spinor scalar"] = function(m)
    if m.open == 3 then
      return lorentz.product(m.values[1], chiral(m.values[2], m.left, m.right))
    end
    return chiral(m.values[3 - m.open], m.values[3] * m.left, m.values[3] * m.right)
  end,
  -- g^mu,nu (k - p)^rho + g^nu,rho (p - q)^mu + g^rho,mu (q - k)^nu
  ["vector vector vector"] = function(m)
    local first, second = m.open % 3 + 1, (m.open + 1) % 3 + 1
    local a, b, k, p = m.values[first], m.values[second], m.momentum(first), m.momentum(second)
    return (k - p) * dot(a, b) + b * dot(m.is_transverse[first] and p * 2 or k + p * 2, a)
      - a * dot(m.is_transverse[second] and k * 2 or k * 2 + p, b)
  end,
  -- 2 g^mu,nu g^rho,sigma - g^mu,rho g^nu,sigma - g^mu,sigma g^nu,rho
  ["vector vector vector vector"] = function(m)
    local order, place = m.pairing or { 1, 2, 3, 4 }, 0
    while order[place + 1] ~= m.open do place = place + 1 end
    local a, b, c = m.values[order[(place ~ 1) + 1]], m.values[order[(place ~ 2) + 1]],
      m.values[order[(place ~ 3) + 1]]
    return a * dot(b * 2, c) - b * dot(a, c) - c * dot(a, b)
  end,
  ["vector vector scalar"] = metric(3),
  ["vector vector scalar scalar"] = metric(4),
  ["scalar scalar scalar"] = function(m) return scalars(m, 1, 3) end,
  ["scalar scalar scalar scalar"] = function(m) return scalars(m, 1, 4) end,
}

---Applies a propagator, and the i^2 that it and its vertex bring.
---@param particle gpusim.hep.Particle
---@param value any
---@param p gpusim.hep.Vector along the line
---@param pole gpusim.Complex 1 / (p^2 - m^2 + i m width)
---@return any
function rules.propagate(particle, value, p, pole)
  local kind, mass = rules.kind(particle), particle.mass
  if kind == "scalar" then return -value * pole end
  if kind == "vector" then
    return (mass > 0 and value - p * dot(p * (1 / mass ^ 2), value) or value) * pole
  end
  local slashed = kind == "spinor" and lorentz.slash(p, value) or lorentz.slash_barred(value, -p)
  return chiral(lorentz.add_scaled(slashed, value, mass), -pole, -pole)
end

---@param kind gpusim.hep.Kind of `a`
---@param a any
---@param b any
---@return gpusim.Complex
function rules.contract(kind, a, b)
  if kind == "scalar" then return a * b end
  return kind == "vector" and twice_dot(a, b) * 0.5 or lorentz.product(a, b)
end

---The real and imaginary parts of a line's components.
---@param kind gpusim.hep.Kind
---@param value any
---@return gpusim.hep.Real[]
function rules.parts(kind, value)
  local components = kind == "scalar" and { value }
    or kind == "vector" and { value.plus, value.minus, value.right, value.left } or value
  local parts = {}
  for i, z in ipairs(components) do parts[2 * i - 1], parts[2 * i] = z.re, z.im end
  return parts
end

---@param kind gpusim.hep.Kind
---@param parts gpusim.hep.Real[]
---@return any
function rules.from_parts(kind, parts)
  local z = {}
  for i = 1, #parts // 2 do z[i] = complex(parts[2 * i - 1], parts[2 * i]) end
  return kind == "scalar" and z[1] or kind == "vector" and lorentz.vector(table.unpack(z)) or z
end

---@param kind gpusim.hep.Kind
---@param value any
---@return any
function rules.settled(kind, value)
  local parts = rules.parts(kind, value)
  for i, part in ipairs(parts) do parts[i] = settle(part) end
  return rules.from_parts(kind, parts)
end

return rules
