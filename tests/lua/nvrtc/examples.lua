-- What NVRTC makes of the lessons.
local gs = require "gpusim"
local t = require "harness"

local function count(text, pattern) return select(2, text:gsub(pattern, "")) end

for _, name in ipairs { "01_pi", "02_peak", "03_asian_option", "04_neutron_slab", "05_metropolis",
  "06_sweep", "07_argmax", "08_layouts", "09_secondaries", "10_criticality", "11_particle_filter",
  "12_american_put", "13_greeks", "14_fit", "15_mean_path", "segreduce" } do
  t.test(name .. " compiles without spills", function()
    local _, binary = t.compile(t.example(name), true)
    assert(binary.kernels[1].registers > 0)
    for _, kernel in ipairs(binary.kernels) do t.equal(kernel.spill_bytes, 0, kernel.name) end
  end)
end

local function loads(model)
  local ptx = select(2, t.compile(model, true)).ptx
  return { wide = count(ptx, "ld%.global[.%a]*%.v4%.[fb]32"),
    narrow = count(ptx, "ld%.global%.[fb]32") + count(ptx, "ld%.global%.nc%.[fb]32") }
end

t.test("a record of 16 bytes comes in one load, where its fields lie together", function()
  local function lesson(layout) return t.example("08_layouts", { array = layout, size = 16 }) end
  -- The histogram reads one of its edges.
  t.equal(loads(lesson "aos"), { wide = 1, narrow = 1 })
  t.equal(loads(lesson "tiled(8,8)"), { wide = 1, narrow = 1 })
  t.equal(loads(lesson "soa"), { wide = 0, narrow = 5 })
end)

t.test("so does each record that streams by its row", function()
  local records = gs.array { shape = { 100 },
    fields = { { "a", "f32" }, { "b", "f32" }, { "c", "f32" }, { "d", "f32" } } }
  local found = loads(gs.model { samples = 100, real = "f32", integrand = function(i)
    local r = records:get(i)
    return r.a * r.b + r.c * r.d
  end })
  assert(found.wide > 0)
  t.equal(found.narrow, 0)
end)

t.test("and a row of four numbers", function()
  local rows = gs.array { type = "f32", shape = { 100, 4 } }
  t.equal(loads(gs.model { real = "f32", integrand = function(_, ctx)
    local row, product = ctx.rng:integer(#rows), 1
    for column = 1, 4 do product = product * rows:get(row, column) end
    return product
  end }), { wide = 1, narrow = 0 })
end)
