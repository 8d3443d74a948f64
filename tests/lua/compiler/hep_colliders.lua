-- Cross-sections from channels, and their events.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local limits = require "gpusim.hep.limits"
local new_multichannel = require "gpusim.hep.multichannel"
local sieves = require "gpusim.hep.sieve"
local t = require "harness"
local toy = require "toy_proton"

local function agrees(estimate, value, stderr, what)
  assert(estimate.stderr < 0.01 * value, "the error is too large to tell")
  t.consistent({ value = estimate.value, stderr = gs.hypot(estimate.stderr, stderr) }, value, what)
end

local function share(hits, count)
  return { value = hits / count, stderr = math.sqrt(hits * (count - hits) / count) / count }
end

-- Runs the model that `make` returns, and reads its events as rows of numbers.
local function with_events(count, samples, make)
  local folder <close> = toy.folder()
  local results = t.with({ output_folder = folder.path, defines = { events = tostring(count) } },
    function() return gs.run(make(folder.path), { samples = samples }) end)
  local file <close> = assert(io.open(folder.path .. "/events.lhe"))
  local text, blocks = file:read("a"), {}
  for block in text:gmatch(">\n([^<]+)</") do
    local rows = {}
    for line in block:gmatch("[^\n]+") do
      rows[#rows + 1] = require("gpusim.bytes").parse_numbers(line)
    end
    blocks[#blocks + 1] = rows
  end
  local init = table.remove(blocks, 1)
  t.equal({ #blocks, results.events.count }, { count, count })
  return results, blocks, init
end

local function momentum_of(row) return hep.momentum(row[10], row[7], row[8], row[9]) end

local function without_resonances(rows)
  local resonances = {}
  t.equal(rows[1][1], #rows - 1)
  while rows[4][2] == 2 do table.insert(resonances, table.remove(rows, 4)) end
  return resonances
end

t.test("channels with every kind of propagator cover phase space evenly", function()
  local process, sqrts = hep.generate "e+ e- > e- ve~ u d~", 300
  local space = new_multichannel { topologies = process.topologies(), sqrts = sqrts,
    limits = limits.new(process.particles, {}), incoming = { 0, 0 }, has_partons = true }
  local reduce = space:reducers()
  reduce.pt2, reduce.flaw = gs.tally(), gs.max()
  local model = gs.model {
    samples = 2e4,
    reduce = reduce,
    source = function(ctx) return space:draw(ctx.rng) end,
    integrand = function(point, ctx)
      local densities, p = space:weigh(point), point.momenta
      local weight, balance = 1 / densities.total, p[1] + p[2] - p[3] - p[4] - p[5] - p[6]
      space:learn(densities, weight ^ 2, ctx)
      ctx.out.pt2:add(weight * p[5]:pt2() / point.mass ^ 2)
      ctx.out.flaw:add(math.abs(balance.e) + balance:length() + math.abs(p[4]:mass2()) / sqrts)
      return weight
    end,
  }
  for _ = 1, 5 do space:adapt(gs.run(model)) end
  local results = gs.run(model, { samples = 1e5 })
  -- RAMBO's volume is proportional to (x1 x2)^2, whose mean is 1/9. A particle's share z of the
  -- greatest energy has the density 6 z (1 - z), and its direction is isotropic.
  local volume = (math.pi / 2) ^ 3 * sqrts ^ 4 / 12 / (2 * math.pi) ^ 8 / 9
  agrees(results.integral, volume, 0)
  agrees(results.pt2, volume * 2 / 3 * 0.3 / 4, 0)
  assert(results.flaw.value < 1e-6)
end)

t.test("channels reach all that the cuts allow, whichever beam has a mass", function()
  local sqrts, rng = 200, require("gpusim.hep.trial_context")().rng
  for _, text in ipairs { "z e- > z e-", "e- z > z e-", "e- a > z e-" } do
    local process = hep.generate(text)
    local particles = process.particles
    local bounds = limits.new(particles, { { "pt", of = 4, min = 50 } })
    local space = new_multichannel { topologies = process.topologies(), sqrts = sqrts,
      limits = bounds, incoming = { particles[1].mass, particles[2].mass }, has_partons = false }
    local count, sum, squares = 2000, 0, 0
    for _ = 1, count do
      local point = space:draw(rng)
      local weight = bounds.passes(point.momenta) and 1 / space:weigh(point).total or 0
      sum, squares = sum + weight / count, squares + weight ^ 2 / count
    end
    local length = (sqrts - 91.188 ^ 2 / sqrts) / 2
    t.consistent({ value = sum, stderr = math.sqrt((squares - sum ^ 2) / count) },
      math.sqrt(length ^ 2 - 50 ^ 2) / (4 * math.pi * sqrts), text)
  end
end)

t.test("weights far above the first maximum do not bias the events", function()
  local sieve, rare = sieves.new(0, { { "x", "f64" } }), 4e-5
  local sifted = sieve:run(gs.model {
    source = gs.box { dim = 1 },
    reduce = sieve:reducers(),
    integrand = function(x, ctx)
      local is_spike = x[1] < rare and sieve.ceiling:get(1) > 0 -- the first launch misses it
      local weight = is_spike and 25 or x[1] > 0.99 and 1 or 0
      sieve:offer({}, weight, ctx, function() return { x = x[1] } end)
      return weight
    end,
  }, 4000, {})
  local spikes = 0
  for i = 1, sifted.count do spikes = spikes + (sifted.event_at(i).x < rare and 1 or 0) end
  t.near(sifted.efficiency, 0.011 / 25, 1e-5)
  t.consistent(share(spikes, sifted.count), 1 / 11)
end)

t.test("e+ e- > mu+ mu- has its exact cross-section and helicities", function()
  local results, events, init = with_events(3000, 2e4,
    function() return t.example("process", { sqrts = 200, events = 3000 }) end)
  local w, s = 0.222246485786, 200 ^ 2
  local x = s / require("gpusim.complex")(s - 91.188 ^ 2, 91.188 * 2.441404) / (w * (1 - w))
  local couplings, expected, total, counts = { [-1] = w - 0.5, [1] = w }, {}, 0, {}
  for _, key in ipairs { -3, -1, 1, 3 } do -- twice the electron's helicity, plus the muon's
    local electron = key < 0 and -1 or 1
    expected[key] = (1 + couplings[electron] * couplings[key - 2 * electron] * x):abs2()
    total, counts[key] = total + expected[key], 0
  end
  agrees(results.integral, math.pi / 132.507 ^ 2 / (3 * s) * total * hep.PICOBARNS, 0)
  t.equal(init[1], { -11, 11, 100, 100, 0, 0, 0, 0, 3, 1 })
  for _, rows in ipairs(events) do
    t.equal({ rows[2][13], rows[4][13] }, { -rows[3][13], -rows[5][13] })
    local key = 2 * rows[3][13] + rows[5][13]
    counts[key] = counts[key] + 1
  end
  for key, count in pairs(counts) do t.consistent(share(count, #events), expected[key] / total) end
  assert(results.events.efficiency > 0.5)
end)

t.test("runs accumulate onto each other, and never onto the training", function()
  local folder <close> = toy.folder()
  local model = t.example("process", { sqrts = 200, events = 1 }) -- for the last test's kernels
  local function run()
    return t.with({ output_folder = folder.path },
      function() return gs.run(model, { samples = 2e4, accumulate = true }) end)
  end
  local first, both = run(), run()
  for _, results in ipairs { first, both } do
    t.close(results.cos_theta.value:sum(), results.integral.value, 1e-9)
  end
  t.near(both.integral.stderr / first.integral.stderr, 0.5 ^ 0.5, 0.15)
end)

local function w_and_jet(path)
  local process = hep.generate "p p > e+ ve j"
  return hep.study { process = process, sqrts = 13000, pdf = path, scale = "half_ht",
    cuts = hep.detector_cuts { process = process, min_pt = 20, max_eta = 2.5, min_delta_r = 0.4 },
    reduce = { hard = gs.tally() },
    observe = function(p, weight, ctx) ctx.out.hard:add(p[5]:pt() > 40 and weight or 0) end }
end

-- The references here and below are MadGraph 3.5.7's, with LHAPDF 6.5.5 and the toy set.
t.test("p p > e+ ve j has MadGraph's cross-section, and events that follow it", function()
  local pdf
  local results, events, init = with_events(1000, 1e5, function(folder)
    pdf = hep.pdf(toy.write(folder, nil, toy.INFO))
    return w_and_jet(pdf)
  end)
  agrees(results.integral, 488.7, 1.9)
  t.equal(init[1], { 2212, 2212, 6500, 6500, 0, 0, 990000, 990000, 3, 1 })
  local hard, gluon_jets, forward, quark_first, quark_ahead = 0, 0, 0, 0, 0
  for _, rows in ipairs(events) do
    local w = without_resonances(rows)[1]
    local head, a, b, positron, neutrino, jet = table.unpack(rows)
    local p, ends = {}, {}
    for leg = 1, 5 do
      p[leg] = momentum_of(rows[leg + 1])
      for k = 5, 6 do
        local tag = rows[leg + 1][k]
        ends[tag] = (ends[tag] or 0) + ((leg <= 2) == (k == 5) and 1 or -1)
      end
    end
    ends[0] = nil
    t.equal(ends, { [501] = 0, [502] = 0 }, "colour lines")
    t.near((p[1] + p[2] - p[3] - p[4] - p[5]):length(), 0, 1e-7)
    assert(a[9] > 0 and b[9] < 0 and p[3]:pt() >= 20 and p[3]:delta_r(p[5]) >= 0.4)
    local mass = (p[3] + p[4]):mass()
    t.equal(w ~= nil, math.abs(mass - 80.419) < 15 * 2.0476, "a W near its pole is listed")
    t.equal({ positron[3], neutrino[4], jet[3], jet[4] }, w and { 3, 3, 1, 2 } or { 1, 2, 1, 2 })
    if w then
      t.close({ w[1], w[3], w[4], w[10], w[11] }, { 24, 1, 2, (p[3] + p[4]).e, mass }, 1e-6)
    end
    t.equal({ positron[1], positron[13], neutrino[1], neutrino[13] }, { -11, 1, 12, -1 })
    t.close({ head[4], head[6] },
      { (p[3]:pt() + p[4]:pt() + p[5]:pt()) / 2, pdf.alpha_s(head[4]) }, 1e-7)
    hard, forward = hard + (p[5]:pt() > 40 and 1 or 0), forward + (positron[9] > 0 and 1 or 0)
    gluon_jets = gluon_jets + (jet[1] == 21 and 1 or 0)
    if a[1] == 2 or b[1] == 2 then
      quark_first = quark_first + (a[1] == 2 and 1 or -1)
      quark_ahead = quark_ahead + ((a[1] == 2) == (a[10] > b[10]) and 1 or -1)
    end
  end
  local sigma = results.integral.value
  t.consistent(share(hard, #events), results.hard.value / sigma)
  t.consistent(share(gluon_jets, #events),
    results.subprocesses["u d~ > e+ ve g and 3 more"].value / sigma)
  t.consistent(share(forward, #events), 0.5)
  assert(math.abs(quark_first) < 100 and quark_ahead > 100, "valence quarks come from either side")
end)

t.test("negative densities give events of the weight -1", function()
  local results, events, init = with_events(400, 3e4, function(folder)
    local grid = toy.grid():gsub("\n(%S+e%S+ %S+ %S+ %S+ )(%S+ %S+ %S+ %S+ %S+)%f[\n]", "\n%1-%2")
    return w_and_jet(toy.write(folder, grid, toy.INFO))
  end)
  local negative = 0
  for _, rows in ipairs(events) do
    without_resonances(rows)
    t.equal(rows[1][3], rows[6][1] == 21 and 1 or -1, "the gluon's density is negated")
    negative = negative + (rows[1][3] < 0 and 1 or 0)
  end
  local positive = results.subprocesses["u d~ > e+ ve g and 3 more"].value
  t.consistent(share(negative, #events), 1 - positive / (2 * positive - results.integral.value))
  t.equal(init[1][9], -3)
end)

t.test("p p~ > e+ ve is the integral of its closed form over the densities", function()
  local pdf
  local results, events, init = with_events(500, 5e4, function(folder)
    local path = toy.write(folder, nil, toy.INFO)
    pdf = hep.pdf(path)
    return t.example("process", { process = "p p~ > e+ ve", sqrts = 1960, pdf = path,
      scale = "mass", min_pt = 20, events = 500 })
  end)
  local sm, steps, sigma, forward = hep.standard_model(), 60, 0, 0
  local pole, spread = sm.w.mass ^ 2, sm.w.mass * sm.w.width
  local lo, hi = math.atan((40 ^ 2 - pole) / spread), math.atan((1960 ^ 2 - pole) / spread)
  for i = 1, steps do
    local s = pole + spread * math.tan(lo + (hi - lo) * (i - 0.5) / steps)
    local cos, span = math.sqrt(1 - 40 ^ 2 / s), math.log(1960 ^ 2 / s)
    local part = math.pi * (sm.alpha / sm.sin2_weinberg) ^ 2 / 36 * (3 * cos + cos ^ 3) / 4
      * (hi - lo) / spread * span / steps ^ 2 * hep.PICOBARNS
    for k = 1, steps do
      local x = math.exp(-span * (k - 0.5) / steps)
      local a, b = pdf:at(x, math.sqrt(s)), pdf:at(s / 1960 ^ 2 / x, math.sqrt(s))
      local quark_first = part * (a(2) * b(1) + a(4) * b(3))
      sigma = sigma + quark_first + part * (a(-1) * b(-2) + a(-3) * b(-4))
      forward = forward + quark_first
    end
  end
  agrees(results.integral, sigma, 1e-3 * sigma)
  t.equal({ init[1][1], init[1][2] }, { 2212, -2212 })
  local quarks = 0
  for _, rows in ipairs(events) do quarks = quarks + (rows[2][1] > 0 and 1 or 0) end
  t.consistent(share(quarks, #events), forward / sigma)
end)

t.test("a photon along a beam, with a Z far above its pole, has its exact cross-section", function()
  local sqrts, pt, alpha, w = 10000, 10, 1 / 132.507, 0.222246485786
  -- The Z's line shape times the radiator of a photon with the share x of a beam's energy, whose
  -- angle is integrated in closed form. The steps are even in ln(x / (1 - x)).
  local couplings, step, exact = ((w - 0.5) ^ 2 + w ^ 2) / (2 * w * (1 - w)) ^ 2, 0.002, 0
  for logit = -7, 20, step do
    local x = 1 / (1 + math.exp(-logit))
    local s, cos = sqrts ^ 2 * (1 - x), math.sqrt(math.max(1 - (2 * pt / (x * sqrts)) ^ 2, 0))
    local born = math.pi * alpha ^ 2 / 3 * couplings * s
      / ((s - 91.188 ^ 2) ^ 2 + (91.188 * 2.441404) ^ 2)
    local radiator = alpha / (math.pi * x)
      * ((1 + (1 - x) ^ 2) * math.log((1 + cos) / (1 - cos)) - x ^ 2 * cos)
    exact = exact + born * radiator * x * (1 - x) * step * hep.PICOBARNS
  end
  local model = t.example("process", { process = "e+ e- > vm vm~ a", sqrts = sqrts, min_pt = pt })
  agrees(gs.run(model, { samples = 1e5 }).integral, exact, 0)
end)

if t.backend ~= "cuda" then return end

t.test("more cross-sections are MadGraph's", function()
  local folder <close> = toy.folder()
  local pdf = toy.write(folder.path, nil, toy.INFO)
  for _, case in ipairs {
    { 961.1, 3.0, process = "p p > t t~ j", pdf = pdf, scale = 173, min_pt = 20, max_eta = 5 },
    { 7.643e5, 1.6e3, process = "p p > j j", pdf = pdf, min_pt = 100, max_eta = 2.5 },
    { 3.904e-3, 9.3e-6, process = "e+ e- > mu+ mu- u u~", min_pt = 10, max_eta = 2.5,
      min_delta_r = 0.4 },
  } do
    local value, stderr = table.remove(case, 1), table.remove(case, 1)
    case.sqrts = case.pdf and 13000 or 500
    agrees(gs.run(t.example("process", case), { samples = 4e6 }).integral, value, stderr,
      case.process)
  end
end)

t.test("alpha_s runs inside amplitudes that mix its powers", function()
  local function integral(alpha_s, scale)
    local process = hep.generate("u u > u u QED=2",
      { theory = hep.standard_model { alpha_s = alpha_s } })
    return gs.run(hep.study { process = process, sqrts = 2000, scale = scale,
      cuts = hep.detector_cuts { process = process, min_pt = 500 } }).integral
  end
  local fixed = integral(0.0939981, nil)
  agrees(integral(0.118, function() return 500 end), fixed.value, fixed.stderr)
end)
