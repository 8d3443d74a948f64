-- hep.study: the usual model of a process, with the usual -D options.
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local gs = require "gpusim"
local new_cuts = require "gpusim.hep.cuts"
local new_squared = require "gpusim.hep.squared"
local processes = require "gpusim.hep.process"
local stored = require "gpusim.hep.stored"
local unweight = require "gpusim.hep.unweight"
local weighted_mean = require "gpusim.hep.weighted_mean"
local write_lhe = require "gpusim.hep.lhe"

---@class gpusim.hep.StudyOptions
---@field process gpusim.hep.Process
---@field sqrts number
---@field cuts? gpusim.hep.Cut[]
---@field name? string
---@field samples? number
---@field tuning? gpusim.Knobs
---@field loop? integer[] as for hep.squared
---@field phase_space? "rambo"
---@field theory? {alpha: number, alpha_s: number} for event files

---@param options gpusim.hep.StudyOptions
---@param chain gpusim.hep.UnweightOptions
---@param cross_section {value: number, stderr: number}
---@return table
local function write_events(options, chain, cross_section)
  if cross_section.value == 0 then
    check.fail("no sample passed the cuts, so there are no events to write")
  end
  local events, facts = unweight(chain)
  if #events == 0 then return { count = 0 } end
  local theory = options.theory or {}
  write_lhe(gs.output_folder() .. "/events.lhe", { process = chain.process, events = events,
    cross_section = cross_section, alpha = theory.alpha, alpha_s = theory.alpha_s })
  return { count = #events, efficiency = facts.efficiency }
end

---@param options gpusim.hep.StudyOptions
---@return gpusim.Model
return function(options)
  check.keys(options, { "process", "sqrts", "cuts", "name", "samples", "loop", "tuning", "theory",
    "phase_space" }, "hep.study")
  check.choice(options.phase_space or "rambo", { "rambo" }, "`phase_space`")
  local process = processes.check(options.process, "hep.study")
  local filter, real = gs.const("filter", true), gs.const("real", "f64")
  local sampler = check.choice(gs.const("sampler", "plain"), { "plain", "vegas", "sobol" },
    "-D sampler")
  local count = check.integer(gs.const("events", 0), "-D events", 0)
  local momenta, layout = gs.const("momenta", ""), gs.const("layout", "auto")
  if momenta ~= "" then
    if count > 0 or sampler ~= "plain" then
      check.fail("-D momenta only evaluates the given events; leave out -D events and -D sampler")
    end
    return stored.matrix_elements { process = process, filter = filter, loop = options.loop,
      momenta = gs.load(momenta, { layout = layout, relative_to = "current" }), real = real }
  end
  if layout ~= "auto" then
    check.fail("-D layout is the layout of -D momenta, which is not given")
  end
  if count > 0 and not gs.output_folder() then
    check.fail("-D events writes events.lhe into the output folder; name one with -o")
  end

  local source = beams.collisions { process = process, sqrts = options.sqrts,
    method = sampler ~= "plain" and "sequential" or nil }
  local squared, helicities = new_squared { process = process, sqrts = options.sqrts,
    filter = filter, loop = options.loop }
  local cuts = new_cuts(options.cuts or {})
  local chain = { process = process, source = source, squared = squared, cuts = cuts,
    count = count }
  local is_even = #process.particles == 4 and sampler == "plain"
  local reduce = is_even and { me2_mean = gs.mean() } or { volume = gs.tally(), both = gs.tally() }
  reduce.me2_min, reduce.me2_max = gs.min(), gs.max()
  reduce.cos_theta = gs.histogram { bins = 20, lo = -1, hi = 1 }
  return gs.model {
    name = options.name,
    samples = options.samples,
    tuning = options.tuning,
    real = real,
    math = "fast",
    sampler = sampler == "vegas" and gs.vegas() or sampler == "sobol" and gs.sobol() or nil,
    source = source,
    integrand = function(p, ctx)
      if not cuts(p) then return 0 end
      local me2 = squared(p)
      if is_even then
        ctx.out.me2_mean:add(me2)
      else
        ctx.out.volume:add(1)
        ctx.out.both:add(gs.f64(me2) + 1)
      end
      ctx.out.me2_min:add(me2)
      ctx.out.me2_max:add(me2)
      ctx.out.cos_theta:add(p[3]:cos_theta(), me2)
      return me2
    end,
    reduce = reduce,
    drive = function(run)
      local results, facts = run()
      results.me2_mean = results.me2_mean
        or weighted_mean(results.integral, results.volume, results.both)
      results.volume, results.both = nil, nil
      results.helicities = helicities
      results.cos_theta.plot = { label = "σ in each bin (pb)", axes = { { label = "cos θ" } } }
      if count > 0 then
        results.events = facts.partial and { count = 0 }
          or write_events(options, chain, results.integral)
      end
      return results
    end,
  }
end
