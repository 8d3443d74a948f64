-- The examples of gpusim.hep, compiled.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local scattering = require "scattering"
local t = require "harness"

local function run(name, defines, samples)
  return gs.run(t.example(name, defines), { samples = samples or 4e5, stream = 0 })
end

t.test("ee_mumu has its exact values, with the filter and without", function()
  local results = run "ee_mumu"
  t.consistent(results.integral, 0.04722784433)
  t.consistent(results.me2_mean, 1.371758171909e-2)
  t.near(results.me2_min.value, 6.071582041e-3, 1e-10)
  t.near(results.me2_max.value, 3.374925533e-2, 1e-6)
  local bins = results.cos_theta.value:tolist()
  local forward = 0
  for bin = 11, 20 do forward = forward + bins[bin] end
  t.near(2 * forward / results.integral.value - 1, 0.480146, 4 * 1.7e-3, "the asymmetry")
  local all = run("ee_mumu", { filter = false })
  t.equal({ results.helicities.kept, all.helicities.kept }, { 4, 16 })
  t.close(all.integral, results.integral, 1e-14)
end)

t.test("ee_mumu on the Z's peak, under Sobol", function()
  local integral = run("ee_mumu", { sqrts = 91.188, sampler = "sobol" }, 1 << 16).integral
  t.consistent(integral, 2099.2654)
  assert(integral.stderr < 0.1)
end)

t.test("the mean of |M|^2 is over phase space, however VEGAS spreads the samples", function()
  local results = run("gg_tt", { top_width = 0, sampler = "vegas" }, 5e4)
  t.consistent(results.integral, 6.860452772)
  t.consistent(results.me2_mean, 2.047881007)
  assert(results.me2_mean.stderr < 0.01)
end)

t.test("gg_tt has its exact values at zero width", function()
  local results = run("gg_tt", { top_width = 0 })
  t.consistent(results.integral, 6.860452772)
  t.consistent(results.me2_mean, 2.047881007)
  t.near(results.me2_min.value, 0.3529637613, 1e-8)
  t.near(results.me2_max.value, 26.01453583, 1e-2)
end)

t.test("gg_ttg gives what plain Lua gives", function()
  local model = t.example "gg_ttg"
  local function sample() return gs.run(model, { samples = 20, stream = 0 }) end
  local compiled, plain = sample(), t.with({ backend = "lua" }, sample)
  for _, name in ipairs { "integral", "me2_mean", "me2_min", "me2_max" } do
    t.near(compiled[name].value / plain[name].value, 1, 1e-11, name)
  end
end)

local function stored(events, layout)
  local momenta = gs.array { shape = { #events, #events[1], 4 }, layout = layout }
  for i, p in ipairs(events) do hep.store(momenta, i, p) end
  return momenta
end

local function matrix_elements(process, momenta)
  return gs.run(hep.matrix_elements { process = process, momenta = momenta }).me2.value
end

t.test("stored momenta in each layout, on the beam axis and in other frames", function()
  local process = scattering.process "ee_mumu"
  local events, expected = {}, {}
  for i, theta in ipairs { 0, 1e-7, 1, 2, math.pi - 1e-7, math.pi, 0.5 } do
    events[i] = scattering.two_body(1500, math.cos(theta), theta < math.pi and math.sin(theta) or 0)
    expected[i] = scattering.ee_mumu(math.cos(theta))
  end
  events[#events] = scattering.boosted(events[#events], 1, 2, -1)
  for _, layout in ipairs { "aos", "soa", gs.aosoa(4) } do
    t.near(matrix_elements(process, stored(events, layout)), expected, 1e-13)
  end
  events[3][3].x = 0 / 0
  t.fails(function() matrix_elements(process, stored(events)) end, "not finite")
  events[2][3] = events[2][4]
  t.fails(function() matrix_elements(process, stored(events)) end, "do not sum", "sample 2")
  t.fails(function() matrix_elements(process, gs.array { shape = { 7, 16 } }) end, "{7, 16}")
end)

t.test("gg_ttg from stored momenta at the reference points", function()
  local rows, events = scattering.reference("gg_ttg_onshell", 5), {}
  if not rows then return end
  for i, row in ipairs(rows) do events[i] = row.p end
  local me2 = matrix_elements(scattering.process "gg_ttg", stored(events, gs.aosoa(4)))
  for i, row in ipairs(rows) do t.near(me2:get(i) / row[1], 1, 1e-10) end
end)

local function rows_of(block)
  local rows = {}
  for line in block:gmatch("[^\n]+") do
    local row = {}
    for word in line:gmatch("%S+") do row[#row + 1] = assert(tonumber(word)) end
    rows[#rows + 1] = row
  end
  return rows
end

t.test("unweighted events follow the cross-section, and make a Les Houches file", function()
  local process, count, path = scattering.process("gg_tt", { top_width = 0 }), 3000, os.tmpname()
  local events = hep.unweight { process = process, count = count,
    source = hep.collisions { process = process, sqrts = 1500 },
    squared = hep.squared { process = process, sqrts = 1500 },
    cuts = hep.cuts { { "cos_theta", of = 3, min = 0 } } }
  local options = { process = process, events = events,
    cross_section = { value = 3, stderr = 0.5 } }
  local function written()
    hep.write_lhe(path, options)
    local file <close> = assert(io.open(path))
    return file:read("a")
  end
  local text = written()
  options.events, options.cross_section.stderr = { events[1] }, math.huge
  t.equal(rows_of(written():match("<init>(.-)</init>"))[2], { 3, -1, 1, 1 }, "no error bar")
  os.remove(path)
  t.fails(function() hep.write_lhe(path .. "/absent", options) end, "cannot write the events")

  assert(text:match('^<LesHouchesEvents version="3.0">.*</LesHouchesEvents>\n$'))
  t.equal(rows_of(text:match("<init>(.-)</init>")),
    { { 21, 21, 750, 750, 0, 0, 0, 0, 3, 1 }, { 3, 0.5, 1, 1 } })
  local found, cosines, from_first = 0, 0, 0
  for block in text:gmatch("<event>(.-)</event>") do
    local head, g1, g2, top, antitop = table.unpack(rows_of(block))
    t.equal({ head[1], head[3], top[1], antitop[1], g1[2], top[2], top[6], antitop[5] },
      { 4, 1, 6, -6, -1, 1, 0, 0 })
    local giver, other = g1, g2
    if g1[5] == top[5] then from_first = from_first + 1 else giver, other = g2, g1 end
    t.equal({ giver[5], giver[6], other[6] }, { top[5], other[5], antitop[6] }, "colour lines")
    local p = hep.momentum(top[10], top[7], top[8], top[9])
    t.close(p:mass(), 173)
    found, cosines = found + 1, cosines + p:cos_theta()
  end
  t.equal(found, count)

  -- A flow's share is u^2 / (t^2 + u^2), with the top's mass taken off both.
  local sum, first, second, share, speed = 0, 0, 0, 0, math.sqrt(1 - (346 / 1500) ^ 2)
  for i = 1, 10000 do
    local c = (i - 0.5) / 10000
    local weight = scattering.gg_tt(c, 1500)
    sum, first, second = sum + weight, first + weight * c, second + weight * c * c
    share = share + weight * (1 + speed * c) ^ 2 / (2 + 2 * (speed * c) ^ 2)
  end
  local mean = first / sum
  local function average(total, variance)
    return { value = total / count, stderr = math.sqrt(variance / count) }
  end
  t.consistent(average(cosines, second / sum - mean ^ 2), mean)
  share = share / sum
  t.consistent(average(from_first, share * (1 - share)), share)
end)

t.test("the examples write events, and read momenta, when asked", function()
  local folder = os.tmpname()
  assert(os.remove(folder) and os.execute(("mkdir '%s'"):format(folder)))
  local results = t.with({ output_folder = folder }, function()
    return run("ee_mumu", { events = 25 })
  end)
  local file <close> = assert(io.open(folder .. "/events.lhe"))
  t.equal(select(2, file:read("a"):gsub("<event>", "")), 25)
  t.near(results.events.efficiency, 1.371758e-2 / 3.374926e-2, 0.01)

  local path = folder .. "/momenta.npy"
  stored({ scattering.two_body(1500, 0.6, 0.8) }):save(path)
  local model, process = t.example("ee_mumu", { momenta = path, layout = "aosoa(4)" })
  t.near(gs.run(model).me2.value, { scattering.ee_mumu(0.6) }, 1e-13)
  t.with({ backend = "lua" }, function()
    local event = scattering.two_body(1500, 0.6, 0.8)
    local both = hep.matrix_elements { process = process, momenta = stored { event, event } }
    assert(gs.isnan(gs.run(both, { samples = 1 }).me2.value:get(2)), "an event that was left out")
    t.fails(function() gs.run((t.example("gg_tt", { momenta = path }))) end, "3 (t) is not on its")
  end)
  t.fails(function() t.example("gg_ttg", { momenta = path }) end, "5 particles", "not 4")
  -- A path from the command line does not start at the model's folder.
  t.session.folder = folder .. "/"
  local _ <close> = setmetatable({}, { __close = function() t.session.folder = nil end })
  t.fails(function() t.example("ee_mumu", { momenta = "momenta.npy" }) end, "open momenta.npy: ")
  t.fails(function() gs.run((t.example("ee_mumu", { events = 1 }))) end, "name one with -o")
  assert(os.remove(path) and os.remove(folder .. "/events.lhe") and os.remove(folder))
end)
