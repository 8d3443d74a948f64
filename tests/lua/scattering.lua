-- What the tests of gpusim.hep share: closed forms, events and reference points.
local hep = require "gpusim.hep"
local json = require "gpusim.json"
local t = require "harness"

local scattering = {}

scattering.TOP_MASS = 173
scattering.G4 = (4 * math.pi * 0.118) ^ 2
scattering.E4 = (4 * math.pi / 132.507) ^ 2

-- At 1500 GeV; c is the cosine between e+ and mu+.
function scattering.ee_mumu(c)
  return 0.010288186289319354 * (1 + c * c) + 0.013172882753907383 * c
end

-- At zero width.
function scattering.gg_tt(c, sqrts)
  local r = (2 * scattering.TOP_MASS / sqrts) ^ 2
  local u, v = (1 - math.sqrt(1 - r) * c) / 2, (1 + math.sqrt(1 - r) * c) / 2
  return scattering.G4 * (1 / (6 * u * v) - 3 / 8) * (u * u + v * v + r - r * r / (4 * u * v))
end

function scattering.process(name, defines) return (select(2, t.example(name, defines))) end

-- Massless beams, and two particles of which the first has this direction.
function scattering.two_body(sqrts, cos, sin, first_mass, second_mass)
  local half, a, b = sqrts / 2, first_mass or 0, second_mass or first_mass or 0
  local e = half + (a * a - b * b) / (2 * sqrts)
  local k = math.sqrt(e * e - a * a)
  local x, y, z = k * sin * math.cos(2.5), k * sin * math.sin(2.5), k * cos
  return { hep.momentum(half, 0, 0, half), hep.momentum(half, 0, 0, -half),
    hep.momentum(e, x, y, z), hep.momentum(sqrts - e, -x, -y, -z) }
end

-- Samples of a source, drawn on the host.
function scattering.draw(source, count)
  math.randomseed(1)
  local ctx, events = { rng = { uniform = function() return math.random() end } }, {}
  for i = 1, count do events[i] = source(ctx) end
  return events
end

function scattering.boosted(p, x, y, z)
  local frame, moved = hep.momentum(math.sqrt(1 + x * x + y * y + z * z), x, y, z), {}
  for leg, own in ipairs(p) do moved[leg] = own:boost(frame) end
  return moved
end

-- The rows of a reference file, each with its momenta and the values after them; nil if absent.
function scattering.reference(name, particles)
  local path = t.reference(("amplitudes/%s.csv"):format(name))
  if not path then return nil end
  local rows = {}
  for line in io.lines(path) do
    local numbers, p = {}, {}
    for cell in line:gmatch("[^,]+") do numbers[#numbers + 1] = tonumber(cell) end
    for leg = 1, #numbers > 0 and particles or 0 do
      p[leg] = hep.momentum(table.unpack(numbers, 4 * leg - 3, 4 * leg))
    end
    rows[#rows + 1] = p[1] and { p = p, table.unpack(numbers, 4 * particles + 1) }
  end
  assert(#rows > 0)
  return rows
end

-- The cases of a file of MadGraph's values, each with its `generated` process and its `events`.
function scattering.madgraph_cases(path)
  local cases = path and json.decode(require("gpusim.bytes").read_text(path)).processes or {}
  for _, case in ipairs(cases) do
    case.generated = hep.generate(case.process,
      { theory = hep.standard_model { widths = case.widths }, orders = case.orders })
    case.events = {}
    for i, point in ipairs(case.points) do
      case.events[i] = {}
      for leg, p in ipairs(point.momenta) do case.events[i][leg] = hep.momentum(table.unpack(p)) end
    end
  end
  return cases
end

scattering.MADGRAPH_POINTS = t.source_folder .. "/tests/lua/madgraph_points.json"

return scattering
