-- Two sessions in one Lua state know nothing of each other.
local Session = require "gpusim.session"
local command = require "gpusim.command"
local gs = require "gpusim"
local t = require "harness"

local MODEL = [[
local gs = require "gpusim"
local part = require "part"
local table = gs.input("table", gs.load "table.npy")
local pile = gs.stack { fields = { { "x", "f64" } }, capacity = 1 }
local drawn = math.random()
return gs.model {
  samples = 10,
  reduce = { draws = gs.sum() },
  integrand = function(_, ctx)
    pile:push { x = ctx.rng:uniform() }
    ctx.out.draws:add(pile:pop().x)
    return part.scale() * table:get(1)
  end,
  drive = function(run)
    gs.note "the same note"
    local first = math.random()
    if part.between then part.between() end
    local results = run()
    results.host = { value = drawn + first + math.random() }
    return results
  end,
}
]]

local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  file:write(text)
end

-- A model in a folder of its own, with a module and an array of the same names as any other's.
local function new_folder(name, number, backend)
  local folder = os.tmpname()
  assert(os.remove(folder) and os.execute("mkdir " .. folder))
  write(("%s/%s.lua"):format(folder, name), MODEL)
  write(folder .. "/part.lua", ([[
    local gs = require "gpusim"
    return { scale = gs.param("scale", 1), own = gs.const("only_%s", 0) }]]):format(name))
  gs.array { shape = { 1 }, fill = number }:save(folder .. "/table.npy")
  return setmetatable({
    load = function(seed, defines)
      local own = { session = Session.new(), notes = {} }
      own.settings = { backend = backend, seed = seed, defines = defines,
        note = function(text) table.insert(own.notes, text) end }
      own.model = command.load_model(own.session, ("%s/%s.lua"):format(folder, name), own.settings)
      function own.run() return command.run_loaded(own.session, own.model, own.settings) end
      return own
    end,
  }, { __close = function() assert(os.execute("rm -r " .. folder)) end })
end

local function facts(run)
  return { run.model, run.backend, run.seed, run.samples, t.as_lists(run.results) }
end

t.test("each has its own options, modules, files, streams and notes", function()
  local here <close> = new_folder("first", 3, "cpu")
  local there <close> = new_folder("second", 5, "lua")
  local a, b = here.load(1, { scale = "2" }), there.load(2, { scale = "7" })
  local run_b, run_a = b.run(), a.run()
  t.equal({ run_a.model, run_a.backend, run_a.results.integral.value }, { "first", "cpu", 6 })
  t.equal({ run_b.model, run_b.backend, run_b.results.integral.value }, { "second", "lua", 35 })
  t.equal({ a.notes, b.notes }, { { "the same note" }, { "the same note" } })
  t.equal({ a.session.samples, #a.session.stacks, a.session.options:names "const" },
    { 10, 1, { "only_first" } })
  t.equal(facts(run_a), facts(here.load(1, { scale = "2" }).run()))
  t.fails(function() there.load(2, { only_first = "1" }) end, "unknown option -D only_first")
  t.equal({ package.loaded.part, package.loaded.gpusim == gs, t.notes }, { nil, true, {} })
end)

t.test("one may run in the middle of the other's drive", function()
  local here <close> = new_folder("first", 3, "lua")
  local there <close> = new_folder("second", 5, "lua")
  local alone = { facts(here.load(1, {}).run()), facts(there.load(2, {}).run()) }
  local a, inner = here.load(1, {}), nil
  function a.session.modules.part.between() inner = there.load(2, {}).run() end
  local outer = a.run()
  t.equal({ facts(outer), facts(inner) }, alone)
end)

t.test("a stop ends only its own session, whoever calls gs.run", function()
  local here <close> = new_folder("first", 3, "lua")
  local a, b = here.load(1, {}), here.load(1, {})
  a.session.stop_reason = "request"
  t.fails(function() a.session.modules.gpusim.run(a.model) end, "the run was stopped")
  t.equal(b.session.modules.gpusim.run(b.model).integral.value, 3)
  t.equal(t.run { samples = 1, integrand = function() return 4 end }.integral.value, 4)
end)

t.test("each has its own copy of a library, and they share the core", function()
  local environment, libraries = require "gpusim.environment", {}
  for i = 1, 2 do
    local _ <close> = environment.enter(Session.new())
    libraries[i] = { gs = require "gpusim", hep = require "gpusim.hep", vec = require "gpusim.vec" }
  end
  local a, b = table.unpack(libraries)
  t.equal({ a.gs == b.gs, a.hep == b.hep, a.vec == b.vec }, { false, false, true })
end)
