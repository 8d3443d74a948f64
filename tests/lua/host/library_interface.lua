-- What a library uses beside models and reducers: files, seeds and the progress bar's estimate.
local bytes = require "gpusim.bytes"
local gs = require "gpusim"
local t = require "harness"
local watch = require "gpusim.long.watch"

t.test("gs.write_file takes a string, a list or a function, and keeps the file on an error",
  function()
    local path = os.tmpname()
    local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
    for expected, contents in pairs { [""] = {}, ["a\r\nb"] = "a\r\nb", xyz = { "x", "", "yz" },
      ["123"] = function(i) return i <= 3 and tostring(i) or nil end } do
      gs.write_file(path, contents)
      t.equal(bytes.read_text(path), expected)
    end
    gs.write_file(path, "kept")
    t.fails(function() gs.write_file(path, { "a", {} }) end, "piece 2 must be a string")
    t.fails(function() gs.write_file(path, 7) end, "a list of strings or a function, not 7")
    t.fails(function() gs.write_file(nil, "a") end, "takes a path, not nil")
    t.fails(function() gs.write_file(path .. "/inner", "a") end, "cannot write " .. path)
    t.equal(bytes.read_text(path), "kept")
  end)

t.test("gs.clock_seed says how to repeat the run, and gives way to --seed", function()
  local seed = gs.clock_seed("input.json")
  t.equal(t.notes[#t.notes],
    ("note: input.json asks for a seed from the clock; --seed %d repeats this run"):format(seed))
  t.equal(t.with({ seed = 5 }, gs.clock_seed), 5)
  t.equal(t.with({ reproducible = true }, gs.clock_seed), 0)
end)

t.test("`watch` sees the results, and must return an estimate or nothing", function()
  local seen
  local function run(callback)
    return t.with({ progress = function() end }, function()
      return t.run { samples = 10, integrand = function(i) return i end, watch = callback }
    end)
  end
  run(function(results, samples) seen = { results.integral.value, samples } end)
  t.close(seen, { 5.5, 10 })
  t.fails(function() run(function() return "share", 0.5 end) end, "`watch` must return a name")
  t.fails(function() run(7) end, "`watch` must be a function")
end)

t.test("`watch` has only the results that it reads worked out, and those once", function()
  local asked = {}
  local model = { watch = function(results) return results.a.name, results.a end }
  local name = watch.ask(model, function(wanted)
    table.insert(asked, wanted)
    return { name = wanted, value = 1, stderr = 0 }
  end, 1)
  t.equal({ name, asked }, { "a", { "a" } })
end)
