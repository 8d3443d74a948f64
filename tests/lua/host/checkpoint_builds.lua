-- A checkpoint in the hands of another build of gpusim, which knows it by what the user gave.
local Session = require "gpusim.session"
local command = require "gpusim.command"
local filesystem = require "gpusim.filesystem"
local formats = require "gpusim.long.formats"
local gs = require "gpusim"
local identity = require "gpusim.native.identity"
local t = require "harness"

-- The library's part is played by the table LIBRARY, which no file of the user's holds.
local MODEL = [[
local gs = require "gpusim"
local shape, table_of = require "shape", gs.load "table.npy"
local factor = gs.input("factor", gs.array { shape = { 1 }, fill = LIBRARY.factor })
local shift = os.getenv("GPUSIM_NO_SUCH_VARIABLE") and 1 or 0
return gs.model {
  name = "line", samples = 40, revision = LIBRARY.revision, source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    LIBRARY.log:write(".")
    ctx.out[LIBRARY.name]:add(x[1])
    return factor:get(1) * table_of:get(1) * shape(x[1]) + shift
  end,
  reduce = { [LIBRARY.name] = gs.sum() },
  drive = function(run)
    local first = run()
    LIBRARY.between_runs()
    return { first = first.integral, second = run().integral, list = { 1, "a" } }
  end,
}
]]

local folder

local function write(name, text)
  local file <close> = assert(io.open(folder .. name, "wb"))
  file:write(text)
end

local function contents(name)
  local file <close> = io.open(folder .. name, "rb")
  return file and file:read("a")
end

-- Returns the results, the samples that were run, and what was said.
local function run(build, library, settings, is_cut_off)
  local own, notes = identity.build, {}
  local _ <close> = setmetatable({}, { __close = function() identity.build = own end })
  function identity.build() return build end
  library = library or {}
  local log <close> = io.tmpfile()
  library.log, library.name, library.factor = log, library.name or "sum", library.factor or 1
  -- Kernels on the `lua` back end are known by all that they can reach, but not by C's functions.
  library.between_runs = coroutine.wrap(function() assert(not is_cut_off, "cut off") end)
  rawset(_G, "LIBRARY", library)
  settings = settings or {}
  settings.backend, settings.defines, settings.checkpoint = "lua", {}, folder .. "saved"
  function settings.note(text) table.insert(notes, text) end
  local outcome = command.run(Session.new(), folder .. (settings.file or "model.lua"), settings)
  return t.as_lists(assert(outcome).results), log:seek(), table.concat(notes, "\n")
end

local function test(name, body)
  t.test(name, function()
    local stem = os.tmpname()
    folder = assert(filesystem.make_private_folder(stem)) .. "/"
    local _ <close> = setmetatable({}, { __close = function()
      for _, file in ipairs(filesystem.list(folder)) do os.remove(folder .. file) end
      os.remove(folder)
      os.remove(stem)
    end })
    write("model.lua", MODEL)
    write("shape.lua", "return function(x) return x ^ 2 end")
    gs.array { shape = { 1 }, fill = 3 }:save(folder .. "table.npy")
    body()
  end)
end

local function run_first_half(build)
  t.fails(function() run(build, nil, nil, true) end, "cut off")
end

t.test("this build has an identity", function() assert(#identity.build() >= 8) end)

test("comments, spacing and the names of files may change", function()
  local whole = run "old"
  write("moved.lua", "-- a comment\n" .. MODEL:gsub(", ", " ,\n"))
  t.equal({ run("new", nil, { file = "moved.lua" }) },
    { whole, 0, "note: resuming from " .. folder .. "saved" })
  os.remove(folder .. "saved")
  run_first_half "old"
  local results, samples = run "new"
  t.equal({ results, samples }, { whole, 40 })
  t.equal(select(2, run "old"), 0)
end)

test("a refusal names what has changed, and leaves the file", function()
  run_first_half "old"
  local saved = contents "saved"
  local function refused(reason, library, settings)
    t.fails(function() run("new", library, settings) end, "another model: " .. reason)
    assert(contents "saved" == saved and not contents "saved.old")
  end
  refused("the input 'factor' has changed", { factor = 2 })
  write("other.lua", MODEL:gsub("+ shift", "- shift"))
  refused("the file model.lua has changed", nil, { file = "other.lua" })
  write("shape.lua", "return function(x) return x ^ 3 end")
  refused "the file shape.lua has changed"
  gs.array { shape = { 1 }, fill = 4 }:save(folder .. "table.npy")
  refused "the file shape.lua and the data file table.npy have changed"
  t.equal(select(2, run("new", nil, { trust_checkpoint = true })), 40)
end)

test("so does one for a variable of the environment", function()
  local plain = require("gpusim.file_hooks").plain
  local getenv = plain.getenv
  local _ <close> = setmetatable({}, { __close = function() plain.getenv = getenv end })
  run "old"
  function plain.getenv() return "1" end
  t.fails(function() run "new" end, "the environment variable GPUSIM_NO_SUCH_VARIABLE has changed")
end)

test("code that no file holds counts too", function()
  write("model.lua", "return assert(load(LIBRARY.text(), '=text'))()")
  run("old", { text = function() return MODEL end })
  t.fails(function() run("new", { text = function() return (MODEL:gsub("+ shift", "")) end }) end,
    "the file text has changed")
end)

test("the build that wrote it allows an edit that no kernel sees", function()
  local whole = run "old"
  write("model.lua", MODEL:gsub("first = first.integral", "first = first.integral.value"))
  t.equal(run("old").first, whole.first.value)
  t.fails(function() run "new" end, "the file model.lua has changed")
end)

for name, change in pairs { revision = { revision = 2 }, reducers = { name = "other" } } do
  test("when a library changes its " .. name .. ", a complete run keeps its results", function()
    local whole = run "old"
    local saved = contents "saved"
    local results, samples, notes = run("new", change)
    t.equal({ results, samples, contents "saved" == saved }, { whole, 0, true })
    assert(notes:find("These are that one's results", 1, true))
  end)

  test("when a library changes its " .. name .. ", another starts again", function()
    run_first_half "old"
    local saved = contents "saved"
    local _, samples, notes = run("new", change)
    t.equal({ samples, contents "saved.old" == saved }, { 80, true })
    assert(notes:find("does that part of the run again", 1, true))
    t.equal(select(2, run("new", change)), 0)
  end)
end

test("a step migrates the format, and an older gpusim refuses the newer one", function()
  local whole, format = run "old", formats.current()
  os.remove(folder .. "saved")
  run_first_half "old"
  local saved = contents "saved"
  local _ <close> = setmetatable({}, { __close = function() formats.steps[format] = nil end })
  formats.steps[format] = function(kind, value)
    local names = kind == "record" and value.request.reducers or kind == "totals" and value.channels
    if names then names.other, names.sum = { other = names.sum.sum }, nil end
  end
  local results, samples = run("new", { name = "other" })
  t.equal({ results, samples, contents "saved.old" == saved }, { whole, 40, true })
  formats.steps[format] = nil
  t.fails(function() run "old" end, ("it has format %d"):format(format + 1))
end)
