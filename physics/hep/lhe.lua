-- hep.write_lhe: unweighted events as a Les Houches event file.
local check = require "gpusim.check"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"
local resonances_of = require "gpusim.hep.resonances"

local lhe = {}

local FIRST_COLOUR_TAG = 501
local UNIT_WEIGHTS = 3 -- IDWTUP: all weights are +1, or also -1 if it is negated
local UNKNOWN, UNKNOWN_SPIN = -1, 9
local INCOMING, OUTGOING, INTERMEDIATE = -1, 1, 2

---Where -D events writes. A drive asks before it runs, to fail early if there is no folder.
---@return string
function lhe.output_path()
  return (gs.output_folder() or check.fail("-D events writes events.lhe into the output folder; "
    .. "name one with -o, or with `output` in Python")) .. "/events.lhe"
end

---The colour and anticolour tags of each particle. A colour line starts at an outgoing colour or an
---incoming anticolour.
---@param process gpusim.hep.Process
---@param flow gpusim.hep.ColourFlow
---@return integer[][]
local function colour_tags(process, flow)
  local tags, tag = {}, FIRST_COLOUR_TAG
  for leg = 1, #process.particles do tags[leg] = { 0, 0 } end
  for from, to in pairs(flow.links) do
    tags[from][from <= 2 and 2 or 1] = tag
    tags[math.abs(to)][math.abs(to) <= 2 and 1 or 2] = tag
    tag = tag + 1
  end
  return tags
end

---@class gpusim.hep.LheRun
---@field beams integer[] their PDG numbers
---@field energies number[]
---@field pdf_id? integer
---@field has_negative_weights? boolean
---@field lists_resonances? boolean
---@field cross_section {value: number, stderr: number} in pb
---@field alpha? number
---@field alpha_s? number for events that lack their own

---The first and last mother of some outgoing legs: the innermost resonance that has them, or else
---the incoming particles.
---@param legs integer
---@param resonances gpusim.hep.Resonance[]
---@return string
local function mothers(legs, resonances)
  for i = #resonances, 1, -1 do
    local own = resonances[i].legs
    if own ~= legs and own & legs == legs then return ("%d %d"):format(i + 2, i + 2) end
  end
  return "1 2"
end

---@param run gpusim.hep.LheRun
---@param process gpusim.hep.Process
---@param event gpusim.hep.Event
---@return string
local function event_block(run, process, event)
  local p, tags = event.momenta, colour_tags(process, process.flows[event.flow])
  local resonances = run.lists_resonances and resonances_of(process, p, tags) or {}
  local rows = { "<event>", ("%d 1 %.1f %.10e %.10e %.10e"):format(#p + #resonances,
    event.weight or 1, event.scale or (p[1] + p[2]):mass(), run.alpha or UNKNOWN,
    event.alpha_s or run.alpha_s or UNKNOWN) }
  local function add_row(pdg, status, own_mothers, own_tags, q, mass, spin)
    rows[#rows + 1] = ("%d %d %s %d %d %.16e %.16e %.16e %.16e %.10e 0 %d"):format(pdg, status,
      own_mothers, own_tags[1], own_tags[2], q.x, q.y, q.z, q.e, mass, spin or UNKNOWN_SPIN)
  end
  for leg, particle in ipairs(process.particles) do
    if particle.pdg == 0 then
      check.fail("%s needs a `pdg` to go into an event file", particle.name)
    end
    add_row(particle.pdg, leg <= 2 and INCOMING or OUTGOING,
      leg <= 2 and "0 0" or mothers(1 << leg - 1, resonances), tags[leg], p[leg], particle.mass,
      event.helicities and event.helicities[leg])
    for _, resonance in ipairs(leg == 2 and resonances or {}) do
      add_row(resonance.particle.pdg, INTERMEDIATE, mothers(resonance.legs, resonances),
        resonance.tags, resonance.momentum, resonance.momentum:mass())
    end
  end
  if event.is_mirrored then rows[3], rows[4] = rows[4], rows[3] end -- the first goes along +z
  return table.concat(rows, "\n") .. "\n</event>\n"
end

---@param path string
---@param run gpusim.hep.LheRun
---@param count integer
---@param event_at fun(i: integer): gpusim.hep.Event, gpusim.hep.Process
function lhe.write_run(path, run, count, event_at)
  local sigma, id = run.cross_section, run.pdf_id or 0
  local stderr = sigma.stderr
  if not gs.isfinite(stderr) then -- which readers could not parse
    stderr = UNKNOWN
    gs.note("warning: the cross-section has no error bar, so the event file gives -1 for it")
  end
  local heading = '<LesHouchesEvents version="3.0">\n<init>\n'
    .. ("%d %d %.10e %.10e 0 0 %d %d %d 1\n"):format(run.beams[1], run.beams[2], run.energies[1],
      run.energies[2], id, id, run.has_negative_weights and -UNIT_WEIGHTS or UNIT_WEIGHTS)
    .. ("%.10e %.10e 1.0 1\n</init>\n"):format(sigma.value, stderr)
  gs.write_file(path, function(i)
    if i > count then return i == count + 1 and "</LesHouchesEvents>\n" or nil end
    local event, process = event_at(i)
    return (i == 1 and heading or "") .. event_block(run, process, event)
  end)
end

---@class gpusim.hep.LheOptions
---@field process gpusim.hep.Process
---@field events gpusim.hep.Event[]
---@field cross_section {value: number, stderr: number} in pb
---@field alpha? number
---@field alpha_s? number

---@param path string
---@param options gpusim.hep.LheOptions
function lhe.write(path, options)
  check.keys(options, { "process", "events", "cross_section", "alpha", "alpha_s" }, "hep.write_lhe")
  local process, events = processes.check(options.process, "hep.write_lhe"), options.events
  local particles, sigma = process.particles, options.cross_section
  if not check.is_list(events) or #events == 0 then
    check.fail("hep.write_lhe needs `events` from hep.unweight")
  end
  if type(sigma) ~= "table" or not sigma.value or not sigma.stderr then
    check.fail("hep.write_lhe needs a `cross_section` with a value and a stderr")
  end
  if check.number(sigma.value, "the cross-section of hep.write_lhe") <= 0 then
    check.fail("the cross-section of hep.write_lhe must be positive, not %s", sigma.value)
  end
  local beams = events[1].momenta
  lhe.write_run(path, { beams = { particles[1].pdg, particles[2].pdg },
    energies = { beams[1].e, beams[2].e }, cross_section = sigma, alpha = options.alpha,
    alpha_s = options.alpha_s }, #events, function(i) return events[i], process end)
end

return lhe
