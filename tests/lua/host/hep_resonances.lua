-- Which resonances an event file lists.
local hep = require "gpusim.hep"
local resonances_of = require "gpusim.hep.resonances"
local t = require "harness"

local MW, MT = hep.standard_model().w.mass, 173

-- Two massless momenta along an axis, which together are at rest.
local function pair(mass, x, y, z)
  local p = hep.momentum(1, x, y, z) * (mass / 2)
  return p, p:reversed()
end

local function listed(text, p, tags)
  local list = {}
  for i, found in ipairs(resonances_of(hep.generate(text), p, tags)) do
    list[i] = { found.particle.pdg, found.legs, found.tags[1], found.tags[2] }
  end
  return list
end

local NONE = { 0, 0 }

t.test("the colour flow decides between W pairs and Z pairs", function()
  local p = { pair(2 * MW, 0, 0, 1) }
  p[3], p[4] = pair(MW, 1, 0, 0)
  p[5], p[6] = pair(MW, 0.6, 0.8, 0) -- u u~ and d d~ have 71.9 GeV each
  local text = "e+ e- > u d~ d u~ QCD=0"
  t.equal(listed(text, p, { NONE, NONE, { 501, 0 }, { 0, 501 }, { 502, 0 }, { 0, 502 } }),
    { { -24, 48, 0, 0 }, { 24, 12, 0, 0 } })
  t.equal(listed(text, p, { NONE, NONE, { 501, 0 }, { 0, 502 }, { 502, 0 }, { 0, 501 } }),
    { { 23, 36, 0, 0 }, { 23, 24, 0, 0 } })
end)

t.test("a top carries its b quark's colour, and comes before its W", function()
  for _, sign in ipairs { 1, -1 } do
    local text = sign > 0 and "e+ e- > t~ b e+ ve" or "e+ e- > t b~ e- ve~"
    local function with_top_of(mass)
      local b = (mass ^ 2 - MW ^ 2 - 4.7 ^ 2) / (2 * MW) -- its energy where the W is at rest
      local p = { pair(500, 0, 0, 1) }
      p[3], p[4] = hep.momentum(MT, 0, 0, 0), hep.momentum(b, 0, math.sqrt(b * b - 4.7 ^ 2), 0)
      p[5], p[6] = pair(MW, 1, 0, 0)
      local colour, anticolour = { 501, 0 }, { 0, 501 }
      return listed(text, p, { NONE, NONE, sign > 0 and anticolour or colour,
        sign > 0 and colour or anticolour, NONE, NONE })
    end
    local w = { 24 * sign, 48, 0, 0 }
    local top = sign > 0 and { 6, 56, 501, 0 } or { -6, 56, 0, 501 }
    t.equal(with_top_of(MT + 22), { top, w })
    t.equal(with_top_of(MT + 23), { w }, "15 widths are 22.4 GeV")
  end
end)
