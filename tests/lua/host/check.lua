local t = require "harness"
local check = require "gpusim.check"

t.test("the nearest name is suggested only when it is close", function()
  local keys = { "samples", "sampler", "seed", "lo", "hi" }
  for typed, meant in pairs { smaples = "samples", SEED = "seed", sed = "seed", low = "lo" } do
    t.equal(check.suggestion(typed, keys), ("; did you mean '%s'?"):format(meant))
  end
  t.equal(check.suggestion("integrand", { "samples" }), "; expected 'samples'")
  t.equal(check.suggestion("x", { "y" }), "; expected 'y'")
  t.equal(check.suggestion("zzz", { "a", "b" }), "; expected one of 'a', 'b'")
end)

t.test("keys", function()
  t.equal(check.keys({ bins = 1 }, { "bins" }, "gs.histogram"), { bins = 1 })
  t.fails(function() check.keys({ bin = 1 }, { "bins" }, "gs.histogram") end,
    "unknown key 'bin' in gs.histogram; did you mean 'bins'?")
  t.fails(function() check.keys({ 50 }, { "bins" }, "gs.histogram") end, "without a name")
  t.fails(function() check.keys(50, { "bins" }, "gs.histogram") end, "table of options, not 50")
end)

t.test("numbers", function()
  t.equal(math.type(check.integer(1e8, "samples", 1)), "integer")
  t.fails(function() check.integer(1.5, "bins", 1, 9) end, "integer from 1 to 9, not 1.5")
  t.fails(function() check.integer(0, "bins", 1) end, "integer of at least 1, not 0")
  t.fails(function() check.integer("3", "bins") end, "bins must be an integer, not '3'")
  t.equal(check.number(-2.5, "lo"), -2.5)
  t.fails(function() check.number(1 / 0, "lo") end, "lo must be a finite number, not inf")
  t.fails(function() check.number(0 / 0, "lo") end, "lo must be a finite number")
end)

t.test("choices and callables", function()
  t.equal(check.choice("f32", { "f32", "f64" }, "real"), "f32")
  t.fails(function() check.choice("fats", { "fast", "exact" }, "math") end, "did you mean 'fast'?")
  local callable = setmetatable({}, { __call = print })
  t.equal(rawequal(check.callable(callable, "step"), callable), true)
  t.fails(function() check.callable({}, "step") end, "step must be a function, not a table")
end)

t.test("fields", function()
  t.equal(check.fields({ { "x", "f32" } }, "fields"), { { name = "x", type = "f32" } })
  t.fails(function() check.fields({ x = "f32" }, "fields") end, "must be a list of names and types")
  t.fails(function() check.fields({ "x", "f32" }, "fields") end, "entry 1 of fields")
  t.fails(function() check.fields({ { "", "u8" } }, "fields") end, "must start with a name")
  t.fails(function() check.fields({ { "x", "f31" } }, "fields") end, "did you mean 'f32'?")
  t.fails(function() check.fields({ { "x", "u8" }, { "x", "u8" } }, "fields") end, "appears twice")
end)

t.test("shapes", function()
  t.equal({ check.shape({ 2, 3.0 }, "shape") }, { { 2, 3 }, 6 })
  t.fails(function() check.shape({}, "shape") end, "list of 1 to 8 extents")
  t.fails(function() check.shape({ 2, -1 }, "shape") end, "extent 2 of shape")
  t.fails(function() check.shape({ 1 << 32, 1 << 32 }, "shape") end, "too large")
end)
