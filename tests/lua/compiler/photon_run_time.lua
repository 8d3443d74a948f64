-- Media, volumes, gates and places change between runs without another kernel.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"

local SIZE, N = { 40, 12, 40 }, 2000

local function volume(depth)
  return gs.array { type = "u8", shape = SIZE, fill = function(_, _, k)
    return k <= depth and 0 or k <= 2 * depth and 2 or 1
  end }
end

local function tissue(v, labels)
  return { labels = labels, real = "f64", batches = 2, outside = v.outside, estimator = "marks",
    media = { { mua = v.mua, mus = v.mus, g = v.g, n = v.n }, { mua = 0.02, mus = 1, n = 1.2 } },
    source = photon.disk { position = { v.x, 6, -1 }, direction = { v.lean, 0, 1 }, radius = 2 },
    detectors = { { position = { v.x, 6, v.depth }, radius = v.radius } },
    time = { start = v.start, stop = v.stop, gates = 2 }, tuning = tools.WITHOUT_SIMD }
end

local FIRST = { mua = 0.01, mus = 1, g = 0, n = 1.2, outside = 1, x = 5, lean = 0, depth = 0,
  radius = 2, start = 1e-12, stop = 1e-10 }
local SECOND = { mua = 0.3, mus = 8, g = 0.9, n = 1.4, outside = 1.1, x = 33, lean = 0.2, depth = 3,
  radius = 4, start = 2e-11, stop = 3e-10 }

t.test("models that differ only in their data have one kernel, unless that is folded", function()
  local function source(values, fold)
    local options = tissue(values, volume(values.depth))
    options.media[1].mus = math.min(values.mus, 2)
    options.fold, options.real, options.estimator = fold, nil, nil
    return t.compile(photon.model(options)).source
  end
  assert(source(FIRST) == source(SECOND))
  assert(source(FIRST, { "time" }) ~= source(SECOND, { "time" }))
  t.fails(function() source(FIRST, { "medium" }) end, "an entry of `fold`")
end)

t.test("params and inputs give what a model with those values folded gives", function()
  local params = {}
  for name, value in pairs(FIRST) do params[name] = gs.param(name, value) end
  local model = photon.model(tissue(params, gs.input("labels", volume(0))))
  gs.run(model, { samples = N })
  local source, spot = t.compile(model).source, model.reduce.volume.spot.first[1]
  local swept = gs.run(model, { samples = N, stream = 0, params = SECOND,
    inputs = { labels = volume(SECOND.depth) } })
  assert(t.compile(model).source == source and model.reduce.volume.spot.first[1] > spot)

  local folded = tools.run(tools.changed(tissue(SECOND, volume(SECOND.depth)),
    { fold = { "media", "time", "sources", "detectors" } }), N)
  assert(folded.records.count > 100)
  t.close(swept.absorbed.value, folded.absorbed.value, 1e-9)
  t.close(swept.records.value.time:tolist(), folded.records.value.time:tolist(), 1e-9)
  t.close(swept.volume.value:tolist(), folded.volume.value:tolist(), 1e-8)
  t.fails(function() gs.run(model, { params = { mua = -1 } }) end, "mua of medium 1 must be")
end)

t.test("a run takes the estimator that its data needs", function()
  local mus, labels = 1, gs.array { type = "u8", shape = { 20, 20, 20 }, fill = 1 }
  local model = photon.model { labels = photon.watched(labels), tuning = tools.WITHOUT_SIMD,
    media = function() return { { mua = 0.1, mus = mus } } end,
    source = photon.pencil { position = { 9.5, 9.5, 0 } } }
  assert(t.compile(model).source:find("box_walk.lua", 1, true))
  mus = 0
  labels:fill(0, { 1, 1, 1 }, { 20, 20, 5 })
  local map = gs.run(model, { samples = 32 }).volume.value
  t.close(map:get(10, 10, 8, 1), math.exp(-0.2) * (1 - math.exp(-0.1)) / 0.1, 1e-5)
end)

t.test("a source with params cannot hide in a function", function()
  local pencil = photon.pencil { position = { gs.param("x", 5), 1, 0 } }
  local model = photon.model { size = SIZE, media = { {} },
    source = function(rng) return pencil(rng) end }
  t.fails(function() gs.run(model, { samples = 1 }) end, "must be the model's `source`")
end)
