-- The distribution of each source, as MCX's files describe it, by moments with closed forms.
local gs = require "gpusim"
local new_emitter = require "gpusim.photon.emitter"
local photon = require "gpusim.photon"
local mcx_sources = require "gpusim.photon.mcx.source"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"
local vec = require "gpusim.vec"

local pi, cos, sin = math.pi, math.cos, math.sin
local moments = {}

local function any_of(list)
  local emitter = new_emitter(list, true)
  return function(rng) return emitter.emit(emitter.choose(rng), rng) end
end

local function read_source(description)
  local list = {}
  for i, beam in ipairs((mcx_sources.read(description, 0, tostring))) do
    list[i] = mcx_sources.build(beam)
  end
  return any_of(list)
end

-- Each moment is {name, f(position, direction, weight), its mean}.
local function case(name, description, ...)
  description.Pos = description.Pos or { 0, 0, 0 }
  local source = description[1] or read_source(description)
  table.insert(moments, { name = name, source = source, ... })
end

local function x(p) return p.x end
local function y(p) return p.y end
local function xx(p) return p.x ^ 2 end
local function r2(p) return p:norm2() end
local function r4(p) return p:norm2() ^ 2 end
local function vx(_, v) return v.x end
local function vz(_, v) return v.z end
local function vxvx(_, v) return v.x ^ 2 end
local function vzvz(_, v) return v.z ^ 2 end
local function w(_, _, weight) return weight end
local function wx(p, _, weight) return weight * p.x end
local function wy(p, _, weight) return weight * p.y end
local function wz(p, _, weight) return weight * p.z end

case("pencil", { Pos = { 1, 2, 3 }, Dir = { 3, 0, 4 } }, { y, 2 }, { vx, 0.6 }, { w, 1 })
case("isotropic", { Type = "isotropic" }, { vz, 0 }, { vzvz, 1 / 3 }, { vxvx, 1 / 3 })
case("arcsine", { Type = "arcsine" }, { vz, 0 }, { vzvz, 1 / 2 }, { vxvx, 1 / 4 })
case("cone", { Type = "cone", Dir = { 1, 0, 0 }, Param1 = { 1 } }, { vx, (1 + cos(1)) / 2 },
  { vz, 0 })
case("cone of even angles", { Type = "cone", Param1 = { 1, 1 } }, { vz, sin(1) })
case("zgaussian", { Type = "zgaussian", Param1 = { 0.2 } },
  { function(_, v) return math.acos(math.min(v.z, 1)) ^ 2 end, 2 * 0.2 ^ 2 / 3 }, { vx, 0 })
case("gaussian", { Type = "gaussian", Param1 = { 3 } }, { xx, 9 / 4 },
  { function(p) return p:norm() > 3 and 1 or 0 end, math.exp(-2) })
case("gaussian with a wavelength",
  { Type = "gaussian", Dir = { 0, 0, 1, 10 }, Param1 = { 1, pi / 5 } }, { r2, (1 + 2 ^ 2) / 2 })
case("hyperboloid", { Type = "hyperboloid", Param1 = { 2, 30, 10 } }, { r2, 2 * (1 + 3 ^ 2) },
  { function(p, v) return (p.x + 30 * v.x / v.z) ^ 2 end, 1 })
case("disk", { Type = "disk", Dir = { 0, 3, 4 }, Param1 = { 3, 1 } }, { r2, 5 }, { xx, 2.5 },
  { r4, (9 ^ 3 - 1) / 24 }, { function(p, v) return p:dot(v) end, 0 })
case("ring", { Type = "ring", Param1 = { 2, 2, 0.5, 1.5 } }, { x, 2 * (sin(1.5) - sin(0.5)) },
  { y, 2 * (cos(0.5) - cos(1.5)) })
case("planar", { Type = "planar", Param1 = { 6, 0, 0 }, Param2 = { 2, 4, 0 } }, { x, 4 }, { y, 2 },
  { xx, 16 + 40 / 12 })
case("pattern", { Type = "pattern", Param1 = { 3, 0, 0, 3 }, Param2 = { 0, 2, 0, 2 },
  Pattern = { Nx = 3, Ny = 2, Data = { 0, 0, 6, 0, 3, 0 } } }, { w, 1.5 }, { wx, 2.5 + 0.75 },
  { wy, 0.5 + 0.75 })
case("pattern3d", { Type = "pattern3d", Param1 = { 2, 1, 2 }, Pattern = { Data = { 0, 4, 0, 0 } } },
  { wx, 1.5 }, { wz, 0.5 })
case("pencilarray", { Type = "pencilarray", Param1 = { 4, 0, 0, 3 }, Param2 = { 0, 5, 0, 2 } },
  { xx, 20 / 3 }, { function(p) return p.y * (5 - p.y) end, 0 }, { y, 2.5 })
case("fourier", { Type = "fourier", Param1 = { 1, 0, 0, 2.125 }, Param2 = { 0, 1, 0, 1.25 } },
  { w, 0.5 }, { function(p, _, weight)
    return weight * cos(2 * pi * (2 * p.x + p.y + 0.125))
  end, 0.75 / 4 })
case("fourierx", { Type = "fourierx", Param1 = { 2, 0, 0, 4 }, Param2 = { 1, 2, 0.25, 0.5 } },
  { y, 2 }, { function(p, _, weight) return weight * sin(pi * (p.x + p.y)) end, -0.5 / 4 })
case("fourierx2d", { Type = "fourierx2d", Param1 = { 2, 0, 0, 4 }, Param2 = { 1, 2, 0.25, 0 } },
  { function(p, _, weight) return weight * cos(pi * p.x) * sin(pi * p.y) end, 1 / 8 })
case("line", { Type = "line", Param1 = { 4, 0, 0 } }, { x, 2 }, { vxvx, 0 }, { vz, 0 },
  { vzvz, 1 / 2 })
case("fan", { Type = "line", Dir = { 1, 0, 1 }, Param1 = { 4, 0, 0 }, Param2 = { 0.5 } },
  { vxvx, 0 }, { vz, sin(0.5) / 0.5 })
case("slit", { Type = "slit", Param1 = { 6, 0, 0 }, Param2 = { 0.3, 0.1 } }, { x, 3 }, { xx, 12 },
  { function(_, v) return (v.y / v.z) ^ 2 end, 0.3 ^ 2 },
  { function(_, v) return (v.y / v.z) ^ 4 end, 3 * 0.3 ^ 4 },
  { function(_, v) return (v.x / v.z) ^ 2 end, 0.1 ^ 2 },
  { function(_, v) return (v.x * v.y) ^ 2 / v.z ^ 4 end, (0.3 * 0.1) ^ 2 })
case("slit without broadening", { Type = "slit", Param1 = { 6, 0, 0 } }, { vz, 1 })

local function miss_at(z)
  return function(p, v) return (p + (z - p.z) / v.z * v - vec(1, 2, z)):norm2() end
end
for _, focus in ipairs { 5, -5 } do
  case("focus " .. focus, { Type = "planar", Dir = { 0, 0, 1, focus }, Param1 = { 2, 0, 0 },
    Param2 = { 0, 4, 0 } }, { miss_at(focus), 0 },
    { function(_, v) return v.z > 0 and 1 or 0 end, 1 })
end
case("an isotropic disk", { Type = "disk", Dir = { 0, 0, 1, "_NaN_" }, Param1 = { 1 } }, { vz, 0 },
  { vzvz, 1 / 3 })
case("a Lambertian pencil", { Dir = { 0, 0, -1, "-_Inf_" } }, { vz, -2 / 3 }, { vzvz, 1 / 2 })
case("a table of angles", { AngleInverseCDF = { 0, 0.5 } }, { vz, 2 / pi })
case("a choice of angles", { Dir = { 0, 0, 1, 1 }, AngleInverseCDF = { 0, 0.5 } }, { vz, 1 / 2 })
case("several", { Pos = { { 0, 0, 0, 1 }, { 3, 0, 0, 2 }, { 9, 0, 0, 3 } } }, { x, 4 }, { wx, 11 })
case("the user's own among others", { any_of { photon.isotropic { position = { 2, 0, 0 } },
  function() return vec(0, 0, 0), vec(0, 0, 1), 3 end } }, { x, 1 }, { vz, 1 / 2 }, { w, 2 })

local results = t.run {
  samples = variants.size(1000, 40000, 4000000), real = "f32", math = "fast", rng = "xoshiro",
  integrand = function(_, ctx)
    for i in gs.unroll(1, #moments) do
      local position, direction, weight = moments[i].source(ctx.rng)
      ctx.out.length:add(i, math.abs(direction:norm() - 1))
      for j, moment in ipairs(moments[i]) do
        ctx.out.means:add(i, j, moment[1](position, direction, weight))
      end
    end
  end,
  reduce = {
    means = gs.mean { shape = { #moments, 6 }, layout = gs.replicated(64) },
    length = gs.max { shape = { #moments }, layout = gs.replicated(64) },
  },
}

for i, source in ipairs(moments) do
  t.test(source.name, function()
    t.near(results.length.value:get(i), 0, 1e-5, "the error in the direction's length")
    for j, moment in ipairs(source) do
      tools.agrees(tools.cell(results.means, i, j), moment[2], 1e-6, "moment " .. j)
    end
  end)
end
