-- The algebra of Dirac spinors and complex four-vectors.
--
-- A spinor is a list of four complex numbers in the chiral basis, the left-handed pair first; a
-- barred spinor is a row of the same kind. A vector is held by the entries of its slashed matrix,
--   plus = v0 + v3,  minus = v0 - v3,  right = v1 + i v2,  left = v1 - i v2.
-- A beam's momentum or polarisation then has a single entry, and a massless spinor half of them, so
-- the compiler folds most products away.
local complex = require("gpusim.complex").limited_range

local lorentz = {}

---@alias gpusim.hep.Spinor gpusim.ComplexOrReal[]

---@class gpusim.hep.Vector
---@field plus gpusim.ComplexOrReal
---@field minus gpusim.ComplexOrReal
---@field right gpusim.ComplexOrReal
---@field left gpusim.ComplexOrReal
---@operator add(gpusim.hep.Vector): gpusim.hep.Vector
---@operator sub(gpusim.hep.Vector): gpusim.hep.Vector
---@operator mul(any): gpusim.hep.Vector
---@operator unm: gpusim.hep.Vector
local Vector = {}

---@param plus gpusim.ComplexOrReal
---@param minus gpusim.ComplexOrReal
---@param right gpusim.ComplexOrReal
---@param left gpusim.ComplexOrReal
---@return gpusim.hep.Vector
local function vector(plus, minus, right, left)
  return setmetatable({ plus = plus, minus = minus, right = right, left = left }, Vector)
end
lorentz.vector = vector

---@param b gpusim.hep.Vector
function Vector:__add(b)
  return vector(self.plus + b.plus, self.minus + b.minus, self.right + b.right, self.left + b.left)
end

---@param b gpusim.hep.Vector
function Vector:__sub(b) return self + -b end

function Vector:__unm() return vector(-self.plus, -self.minus, -self.right, -self.left) end

---@param c gpusim.ComplexOrReal on the right
function Vector:__mul(c)
  return vector(self.plus * c, self.minus * c, self.right * c, self.left * c)
end

---Near the beam axis E - |pz| cancels, so it is taken from the mass shell.
---@param p gpusim.hep.Momentum
---@param mass number
---@return gpusim.hep.Vector
function lorentz.on_shell(p, mass)
  local large = p.e + math.abs(p.z)
  local small = (p:pt2() + mass * mass) / large
  return vector(p.z >= 0 and large or small, p.z >= 0 and small or large, complex(p.x, p.y),
    complex(p.x, -p.y))
end

---2 a.b
---@param a gpusim.hep.Vector
---@param b gpusim.hep.Vector
---@return gpusim.Complex
function lorentz.twice_dot(a, b)
  return a.plus * b.minus + a.minus * b.plus - a.right * b.left - a.left * b.right
end

---The square of a real vector.
---@param p gpusim.hep.Vector
---@return number
function lorentz.square(p) return p.plus * p.minus - p.right:abs2() end

---v-slash psi
---@param v gpusim.hep.Vector
---@param psi gpusim.hep.Spinor
---@return gpusim.hep.Spinor
function lorentz.slash(v, psi)
  return { v.minus * psi[3] - v.left * psi[4], v.plus * psi[4] - v.right * psi[3],
    v.plus * psi[1] + v.left * psi[2], v.right * psi[1] + v.minus * psi[2] }
end

---bar v-slash
---@param bar gpusim.hep.Spinor
---@param v gpusim.hep.Vector
---@return gpusim.hep.Spinor
function lorentz.slash_barred(bar, v)
  return { v.plus * bar[3] + v.right * bar[4], v.left * bar[3] + v.minus * bar[4],
    v.minus * bar[1] - v.right * bar[2], v.plus * bar[2] - v.left * bar[1] }
end

---bar gamma^mu psi / 2
---@param bar gpusim.hep.Spinor
---@param psi gpusim.hep.Spinor
---@return gpusim.hep.Vector
function lorentz.half_current(bar, psi)
  return vector(bar[1] * psi[3] + bar[4] * psi[2], bar[2] * psi[4] + bar[3] * psi[1],
    bar[1] * psi[4] - bar[3] * psi[2], bar[2] * psi[3] - bar[4] * psi[1])
end

---bar psi
---@param bar gpusim.hep.Spinor
---@param psi gpusim.hep.Spinor
---@return gpusim.Complex
function lorentz.product(bar, psi)
  return bar[1] * psi[1] + bar[2] * psi[2] + bar[3] * psi[3] + bar[4] * psi[4]
end

---(left P_L + right P_R) psi, or a barred spinor times that matrix.
---@param psi gpusim.hep.Spinor
---@param left gpusim.ComplexOrReal
---@param right gpusim.ComplexOrReal
---@return gpusim.hep.Spinor
function lorentz.chiral(psi, left, right)
  return { psi[1] * left, psi[2] * left, psi[3] * right, psi[4] * right }
end

---a + b c
---@param a gpusim.hep.Spinor
---@param b gpusim.hep.Spinor
---@param c number
---@return gpusim.hep.Spinor
function lorentz.add_scaled(a, b, c)
  return { a[1] + b[1] * c, a[2] + b[2] * c, a[3] + b[3] * c, a[4] + b[4] * c }
end

---psi-dagger gamma^0
---@param psi gpusim.hep.Spinor
---@return gpusim.hep.Spinor
function lorentz.bar(psi) return { psi[3]:conj(), psi[4]:conj(), psi[1]:conj(), psi[2]:conj() } end

return lorentz
