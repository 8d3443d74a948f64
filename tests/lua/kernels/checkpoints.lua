-- A run that is resumed, wherever it ended, gives the result of one that was not.
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local function contents(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a")
end

local function write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  file:write(text)
end

local function with_path(name, body)
  t.test(name, function()
    local path = os.tmpname()
    local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
    os.remove(path)
    body(path)
  end)
end

for _, case in ipairs(slicing.CASES) do
  with_path("a run that is stopped again and again does no row twice: " .. case, function(path)
    local whole, all_rows = slicing.run(slicing.model(case), {})
    local run, rows
    repeat
      run, rows = slicing.run(slicing.model(case), { checkpoint = path, slice = 700,
        stop_after = 2 })
      -- Stopped in its training, or within strata, VEGAS runs a slice for the sake of a result.
      local is_untrained = case == "vegas" and run.results.integral.evaluations < 3 * 512 + 700
      all_rows = all_rows - rows
        + (run.samples == 700 and (is_untrained or case == "strata") and 700 or 0)
    until not run.partial
    t.equal({ run.samples, all_rows }, { whole.samples, 0 })
    t.close(run.results, whole.results, 1e-9)
    local saved = contents(path)
    local again, more_rows = slicing.run(slicing.model(case), { checkpoint = path })
    t.equal({ again.results, more_rows, contents(path) == saved }, { run.results, 0, true })
  end)
end

with_path("a snapshot takes the place of the launches before it", function(path)
  local function model(key, steps)
    return gs.model {
      samples = 100, reduce = { cells = gs.sum { shape = { 1000 } } },
      integrand = function(_, ctx) ctx.out.cells:add(1, ctx.rng:uniform()) end,
      drive = function(run)
        local take, state = gs.snapshots(key)
        state = state or { step = 0, sum = 0 }
        while state.step < steps do
          local results, facts = run()
          if facts.partial then return {} end
          state.step, state.sum = state.step + 1, state.sum + results.cells.value:get(1)
          if state.step % 3 == 0 then take(state) end
        end
        return { sum = { value = state.sum } }
      end,
    }
  end
  local whole, rows = slicing.run(model("a", 31), {})
  local run, own_rows
  repeat
    run, own_rows = slicing.run(model("a", 31), { checkpoint = path, stop_after = 7 })
    rows = rows - own_rows
    assert(#contents(path) < 7 * 8000)
  until not run.partial
  t.close({ run.results, run.samples, rows }, { whole.results, whole.samples, 0 }, 1e-12)
  t.fails(function() slicing.run(model("b", 31), { checkpoint = path }) end, "(a, not b)")
end)

with_path("wide reducers resume", function(path)
  local whole = slicing.run(slicing.wide_model(), {})
  assert(slicing.run(slicing.wide_model(), { checkpoint = path, slice = 700, stop_after = 2 })
    .partial)
  -- In one piece, a GPU would take so few stored rows for a probe, and start over.
  local run, rows = slicing.run(slicing.wide_model(), { checkpoint = path, slice = 700 })
  t.equal(rows, whole.samples - 1400)
  t.close(run.results, whole.results, 1e-9)
end)

with_path("what was saved before a sudden end resumes", function(path)
  local whole, saved = slicing.run(slicing.model("drive"), {}), {}
  slicing.run(slicing.model("drive"), { checkpoint = path, checkpoint_every = 1.5, slice = 700,
    on_slice = function(slices)
      t.session.journal:finish_saving()
      saved[slices] = contents(path)
    end })
  for _, slices in ipairs { 4, 10 } do
    write(path, saved[slices])
    local run, rows = slicing.run(slicing.model("drive"), { checkpoint = path })
    t.near(rows, 6700 - 700 * (slices - 2), 1400)
    t.close(run.results, whole.results, 1e-9)
  end
end)

with_path("a later save that fails gives a warning, and the run goes on", function(path)
  local obstacle = path .. ".saving.tmp"
  local whole = slicing.run(slicing.model("plain"), { checkpoint = path, checkpoint_every = 0.5,
    slice = 500, on_slice = function(slices)
      t.session.journal:finish_saving()
      if slices == 3 then
        assert(os.execute(("mkdir -p '%s/full'"):format(obstacle)))
      elseif slices == 5 then
        assert(os.execute(("rm -rf '%s'"):format(obstacle)))
      end
    end })
  assert(table.concat(t.notes):find("warning: cannot write the checkpoint", 1, true))
  local again, rows = slicing.run(slicing.model("plain"), { checkpoint = path })
  t.equal({ again.results, rows }, { whole.results, 0 })
end)

local function line(keys)
  keys.source, keys.samples = gs.box { dim = 1 }, keys.samples or 1000
  keys.integrand = keys.integrand or function(x) return x[1] end
  return gs.model(keys)
end

with_path("the time goes on where it was, and decides as it did", function(path)
  local function model() return line { sampler = gs.vegas { training = 256, bins = 16 } } end
  local whole = slicing.run(model(), { slice = 500, time = 20 })
  local _, first = slicing.run(model(), { checkpoint = path, slice = 500, time = 20,
    stop_after = 30 })
  local run, second = slicing.run(model(), { checkpoint = path, slice = 500, time = 20 })
  t.near(first + second, 10000, 100)
  t.near(run.samples, whole.samples, 10)
  local again, rows = slicing.run(model(), { checkpoint = path, slice = 5, time = 20 })
  t.equal({ again.results, again.samples, rows }, { run.results, run.samples, 0 })
end)

with_path("rounds keep only their latest totals", function(path)
  local function model()
    return line { samples = gs.segments { offsets = { 0, 4, 10 } },
      reduce = { grid = gs.sum { shape = { 1000 } } },
      integrand = function(x, ctx)
        ctx.out.grid:add(ctx.index, x[1])
        return x[1]
      end }
  end
  local function run(settings)
    settings.rtol, settings.samples, settings.slice = 1e-9, 1000, 10
    return slicing.run(model(), settings)
  end
  run { checkpoint = path, stop_after = 60 }
  t.close(run { checkpoint = path }.results, run {}.results)
  assert(#contents(path) < 2 * 8000 + 100 * 400) -- the totals, the results and 100 short records
end)

with_path("a failure that the drive catches happens again", function(path)
  local limit = gs.param("limit", 2)
  local function model()
    return line { integrand = function(x) return assert(x[1] < limit(), "too far") and x[1] end,
      drive = function(run)
        local has_run = pcall(run, { params = { limit = 0.5 } })
        return { has_run = has_run, integral = run { samples = 2000 }.integral }
      end }
  end
  assert(slicing.run(model(), { checkpoint = path, slice = 500, stop_after = 2 }).partial)
  t.close(slicing.run(model(), { checkpoint = path }).results, slicing.run(model(), {}).results)
end)

with_path("another model, input or option is refused, and the file stays", function(path)
  local function model(changes)
    local power, data = changes.power or 1, gs.array { shape = { 1 }, fill = changes.datum or 1 }
    return line { samples = changes.samples, seed = changes.seed,
      integrand = function(x) return data:get(1) * x[1] ^ power end,
      drive = function(run)
        local _, results = pcall(run)
        return changes.is_shorter and {} or run() and results
      end }
  end
  slicing.run(model {}, { checkpoint = path })
  local saved = contents(path)
  local function refused(changes, settings, reason)
    settings.checkpoint = path
    t.fails(function() slicing.run(model(changes), settings) end, "cannot resume", reason)
    assert(contents(path) == saved)
  end
  for key, value in pairs { power = 2, datum = 2, samples = 1001, seed = 1, is_shorter = true } do
    refused({ [key] = value }, {}, "another model")
  end
  refused({}, { rtol = 0.1 }, "--rtol 0.1")
  refused({}, { defines = { a = "b" } }, "-D a=b")
  local whole = saved
  for at = 1, #whole, #whole // 100 do
    for _, damaged in ipairs { whole:sub(1, at - 1),
      whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 4) .. whole:sub(at + 1) } do
      saved = damaged
      write(path, damaged)
      refused({}, {}, "damaged")
    end
  end
end)
