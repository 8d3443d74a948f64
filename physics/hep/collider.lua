-- A process at a collider: its channels, cuts, parton densities and matrix elements together.
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local gs = require "gpusim"
local limits_of = require("gpusim.hep.limits").new
local momentum = require "gpusim.hep.momentum"
local new_multichannel = require "gpusim.hep.multichannel"
local new_scales = require "gpusim.hep.scales"
local new_squared = require "gpusim.hep.squared"
local pdfs = require "gpusim.hep.pdf"
local processes = require "gpusim.hep.process"
local refuse_divergence = require "gpusim.hep.divergence"
local sort_subprocesses = require "gpusim.hep.subprocesses"

---@class gpusim.hep.Collider
---@field sqrts number
---@field theory {alpha: number?, alpha_s: number?}
---@field pdf? gpusim.hep.Pdf
---@field partons_at? fun(x: number): gpusim.hep.Partons at a fixed scale
---@field scales gpusim.hep.Scales
---@field cuts fun(p: gpusim.hep.Momentum[]): boolean
---@field subprocesses gpusim.hep.Subprocesses
---@field phase_space gpusim.hep.Multichannel
---@field squares function[] for each group
---@field helicities {kept: integer, total: integer} of all groups
local Collider = {}
Collider.__index = Collider

---@class gpusim.hep.Collision: gpusim.hep.Point
---@field is_mirrored boolean

---The source.
---@param ctx gpusim.Context
---@return gpusim.hep.Collision
function Collider:draw(ctx)
  local point = self.phase_space:draw(ctx.rng) --[[@as gpusim.hep.Collision]]
  point.is_mirrored = self.subprocesses.mirrors and ctx.rng:uniform() < 0.5
  return point
end

---The momenta in the laboratory, in the order of the process's particles.
---@param collision {momenta: gpusim.hep.Momentum[], rapidity: number, is_mirrored: boolean}
---@return gpusim.hep.Momentum[]
function Collider:in_laboratory(collision)
  if not self.pdf then return collision.momenta end
  local p, sign = {}, collision.is_mirrored and -1.0 or 1.0
  for leg in gs.unroll(1, #collision.momenta) do
    local own = collision.momenta[leg]:boost_z(collision.rapidity)
    p[leg] = momentum(own.e, own.x, sign * own.y, sign * own.z)
  end
  return p
end

---The factor on each subprocess's |M|^2 from the parton densities.
---@param self gpusim.hep.Collider
---@param collision gpusim.hep.Collision
---@param scale number
---@return number[]
local function luminosities(self, collision, scale)
  local list, factors, densities = self.subprocesses.list, {}, { {}, {} }
  local pdf, root = self.pdf, collision.mass / self.sqrts
  for side in gs.unroll(1, pdf and 2 or 0) do
    ---@cast pdf gpusim.hep.Pdf
    local x = math.min(root * math.exp((3 - 2 * side) * collision.rapidity), 1.0)
    local partons = self.partons_at and self.partons_at(x) or pdf:at(x, scale)
    for i in gs.unroll(1, #list) do
      local pdg = list[i].partons[side]
      densities[side][pdg] = densities[side][pdg] or partons(pdg) * (1 / root)
    end
  end
  for i in gs.unroll(1, #list) do
    local first, second = list[i].partons[1], list[i].partons[2]
    factors[i] = pdf and list[i].factor * densities[1][first] * densities[2][second] or 1.0
  end
  return factors
end

---The factor on the theory's strong coupling g.
---@param scale number
---@return number
function Collider:strong(scale)
  local alpha_s = self.scales.alpha_s
  return alpha_s and math.sqrt(alpha_s(scale) / self.theory.alpha_s) or 1.0
end

---Whether that factor must go into the amplitudes, which mix several powers of the coupling.
---@param process gpusim.hep.GeneratedProcess
---@return boolean
function Collider:is_running(process)
  local scales = self.scales
  return scales.alpha_s ~= nil and not process.alpha_s_power
    and not (scales.fixed and self:strong(scales.fixed) == 1)
end

---@class gpusim.hep.Weighed
---@field parts number[] in pb, for each subprocess
---@field scale number

---@param collision gpusim.hep.Collision
---@param p gpusim.hep.Momentum[] in the laboratory
---@param density number of the collision
---@return gpusim.hep.Weighed
function Collider:weigh(collision, p, density)
  local common = beams.PICOBARNS / (4 * collision.momenta[1].z * collision.mass * density)
  local scale = self.scales.of(p)
  local strong = self:strong(scale)
  local parts, squares = luminosities(self, collision, scale), {}
  for group in gs.unroll(1, #self.squares) do
    local square, process = self.squares[group], self.subprocesses.groups[group]
    squares[group] = self:is_running(process) and square(collision.momenta, strong)
      or square(collision.momenta) * strong ^ (2 * (process.alpha_s_power or 0))
  end
  for i in gs.unroll(1, #parts) do
    parts[i] = parts[i] * (common * squares[self.subprocesses.list[i].group])
  end
  return { parts = parts, scale = scale }
end

---@param options gpusim.hep.StudyOptions
---@param filter boolean
---@return gpusim.hep.Collider
return function(options, filter)
  local parts = processes.parts(options.process, "hep.study")
  local particles, sqrts = parts[1].particles, check.number(options.sqrts, "`sqrts`") + 0.0
  local pdf = options.pdf and pdfs.from(options.pdf)
  local limits = limits_of(particles, options.cuts or {})
  if sqrts <= limits.least[limits.all] then
    check.fail("sqrts = %g must be above %g, the least that the masses and cuts of %s allow", sqrts,
      limits.least[limits.all], options.process.name)
  end
  ---@type table
  local theory = (parts[1] --[[@as gpusim.hep.GeneratedProcess]]).theory or options.theory or {}
  local self = setmetatable({ sqrts = sqrts, theory = theory, pdf = pdf, cuts = limits.passes,
    squares = {}, scales = new_scales(options, pdf, theory), helicities = { kept = 0, total = 0 },
    subprocesses = sort_subprocesses(options.process, pdf, limits) }, Collider)
  self.partons_at = pdf and self.scales.fixed and pdf:at_scale(self.scales.fixed)
  local topologies = {}
  for _, process in ipairs(self.subprocesses.groups) do
    if self.scales.alpha_s and not process.topologies
      and (not theory.alpha_s or self:is_running(process)) then
      check.fail("alpha_s cannot change in %s, whose diagrams are written by hand; use a fixed "
        .. "`scale`, and give hep.study the process's own `theory` and `alpha_s`", process.name)
    end
    if process.topologies then
      refuse_divergence { process = process, limits = limits, sqrts = sqrts,
        has_partons = pdf ~= nil }
      local own = process.topologies()
      table.move(own, 1, #own, #topologies + 1, topologies)
    end
  end
  self.phase_space = new_multichannel { topologies = topologies, limits = limits, sqrts = sqrts,
    incoming = { particles[1].mass, particles[2].mass }, has_partons = pdf ~= nil }
  for group, process in ipairs(self.subprocesses.groups) do
    local squared, helicities = new_squared { process = process, filter = filter,
      loop = options.loop, sqrts = not pdf and sqrts or nil, along_z = pdf and true,
      running = self:is_running(process) }
    self.squares[group] = squared
    for key, count in pairs(self.helicities) do self.helicities[key] = count + helicities[key] end
  end
  return self
end
