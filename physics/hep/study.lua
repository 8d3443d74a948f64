-- hep.study: the usual model of a process, with the usual -D options.
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local cross_section = require "gpusim.hep.cross_section"
local gs = require "gpusim"
local helicities = require "gpusim.hep.helicities"
local lhe = require "gpusim.hep.lhe"
local limits = require "gpusim.hep.limits"
local new_cuts = require "gpusim.hep.cuts"
local new_squared = require "gpusim.hep.squared"
local processes = require "gpusim.hep.process"
local refuse_divergence = require "gpusim.hep.divergence"
local stored = require "gpusim.hep.stored"
local unweight = require "gpusim.hep.unweight"
local weighted_mean = require "gpusim.hep.weighted_mean"

---@class gpusim.hep.StudyOptions
---@field process gpusim.hep.Process|gpusim.hep.ProcessSum
---@field sqrts number
---@field cuts? gpusim.hep.Cut[]
---@field name? string
---@field samples? number
---@field tuning? gpusim.Knobs
---@field loop? integer[] as for hep.squared
---@field phase_space? "channels"|"rambo"
---@field theory? {alpha: number, alpha_s: number} for event files
---@field pdf? string|gpusim.hep.Pdf
---@field scale? gpusim.hep.Scale
---@field alpha_s? number|fun(q: number): number
---@field reduce? table<string, gpusim.Reducer>
---@field observe? fun(p: gpusim.hep.Momentum[], weight: number, ctx: gpusim.Context)

---The -D options that both kinds of model have.
---@class gpusim.hep.StudyDefines
---@field filter boolean
---@field real string
---@field sampler string
---@field events integer

local KEYS = { "process", "sqrts", "cuts", "name", "samples", "loop", "tuning", "theory",
  "phase_space" }
local CHANNEL_KEYS = { "pdf", "scale", "alpha_s", "reduce", "observe" }
table.move(CHANNEL_KEYS, 1, #CHANNEL_KEYS, #KEYS + 1, KEYS)
local SAMPLERS = { vegas = gs.vegas, sobol = gs.sobol }

---@param options gpusim.hep.StudyOptions
---@param chain gpusim.hep.UnweightOptions
---@param integral {value: number, stderr: number}
---@return table
local function write_events(options, chain, integral)
  if integral.value == 0 then
    check.fail("no sample passed the cuts, so there are no events to write")
  end
  local events, facts = unweight(chain)
  if #events == 0 then return { count = 0 } end
  if not facts.partial then helicities.draw { process = chain.process, events = events } end
  local process = chain.process --[[@as gpusim.hep.GeneratedProcess]]
  local theory = options.theory or process.theory or {}
  lhe.write(lhe.output_path(), { process = chain.process, events = events,
    cross_section = integral, alpha = theory.alpha, alpha_s = theory.alpha_s })
  return { count = #events, efficiency = facts.efficiency }
end

---@param options gpusim.hep.StudyOptions
---@param defines gpusim.hep.StudyDefines
---@return gpusim.Model
local function with_rambo(options, defines)
  local process = processes.check(options.process, 'hep.study with phase_space = "rambo"')
  ---@cast process gpusim.hep.GeneratedProcess or a hand-written one, which lacks its fields
  local filter, sampler, count = defines.filter, defines.sampler, defines.events
  local source = beams.collisions { process = process, sqrts = options.sqrts,
    method = sampler ~= "plain" and "sequential" or nil }
  local squared, kept = new_squared { process = process, sqrts = options.sqrts,
    filter = filter, loop = options.loop }
  local cuts = new_cuts(options.cuts or {})
  if process.topologies then
    refuse_divergence { process = process, sqrts = options.sqrts, has_partons = false,
      limits = limits.new(process.particles, options.cuts or {}) }
  end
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
    real = defines.real,
    math = "fast",
    sampler = SAMPLERS[sampler] and SAMPLERS[sampler](),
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
      if count > 0 then lhe.output_path() end
      local results, facts = run()
      results.me2_mean = results.me2_mean
        or weighted_mean(results.integral, results.volume, results.both)
      results.volume, results.both = nil, nil
      results.helicities = kept
      results.cos_theta.plot = { label = "σ in each bin (pb)", axes = { { label = "cos θ" } } }
      if count > 0 then
        results.events = facts.partial and { count = 0 }
          or write_events(options, chain, results.integral)
      end
      return results
    end,
  }
end

---@param options gpusim.hep.StudyOptions
---@return gpusim.Model
return function(options)
  check.keys(options, KEYS, "hep.study")
  local channel_key
  for _, key in ipairs(CHANNEL_KEYS) do channel_key = options[key] and key or channel_key end
  local first = processes.parts(options.process, "hep.study")[1]
  ---@cast first gpusim.hep.GeneratedProcess
  local phase_space = check.choice(options.phase_space
    or (first.topologies or channel_key) and "channels" or "rambo", { "channels", "rambo" },
    "`phase_space`")
  local defines = { filter = gs.const("filter", true), real = gs.const("real", "f64"),
    sampler = check.choice(gs.const("sampler", "plain"), { "plain", "vegas", "sobol" },
      "-D sampler"), events = check.integer(gs.const("events", 0), "-D events", 0) }
  local momenta, layout = gs.const("momenta", ""), gs.const("layout", "auto")
  if momenta ~= "" then
    if defines.events > 0 or defines.sampler ~= "plain" then
      check.fail("-D momenta only evaluates the given events; leave out -D events and -D sampler")
    end
    return stored.matrix_elements { filter = defines.filter,
      process = processes.check(options.process, "-D momenta"),
      momenta = gs.load(momenta, { layout = layout, relative_to = "current" }),
      loop = options.loop, real = defines.real }
  end
  if layout ~= "auto" then
    check.fail("-D layout is the layout of -D momenta, which is not given")
  end
  if phase_space == "channels" then
    local sampler = SAMPLERS[defines.sampler]
    return cross_section(options, defines, sampler and sampler())
  end
  if channel_key then check.fail('`%s` needs phase_space = "channels"', channel_key) end
  return with_rambo(options, defines)
end
