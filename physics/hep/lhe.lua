-- hep.write_lhe: unweighted events as a Les Houches event file.
local check = require "gpusim.check"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"

local lhe = {}

local FIRST_COLOUR_TAG = 501
local UNIT_WEIGHTS = 3 -- IDWTUP: all weights are +1, or also -1 if it is negated
local UNKNOWN, UNKNOWN_SPIN = -1, 9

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
---@field cross_section {value: number, stderr: number} in pb
---@field alpha? number
---@field alpha_s? number for events that lack their own

---@param run gpusim.hep.LheRun
---@param process gpusim.hep.Process
---@param event gpusim.hep.Event
---@return string
local function event_block(run, process, event)
  local p, tags = event.momenta, colour_tags(process, process.flows[event.flow])
  local rows = { "<event>", ("%d 1 %.1f %.10e %.10e %.10e"):format(#p, event.weight or 1,
    event.scale or (p[1] + p[2]):mass(), run.alpha or UNKNOWN,
    event.alpha_s or run.alpha_s or UNKNOWN) }
  for leg, particle in ipairs(process.particles) do
    if particle.pdg == 0 then
      check.fail("%s needs a `pdg` to go into an event file", particle.name)
    end
    rows[#rows + 1] = ("%d %s %d %d %.16e %.16e %.16e %.16e %.10e 0 %d"):format(particle.pdg,
      leg <= 2 and "-1 0 0" or "1 1 2", tags[leg][1], tags[leg][2], p[leg].x, p[leg].y, p[leg].z,
      p[leg].e, particle.mass, event.helicities and event.helicities[leg] or UNKNOWN_SPIN)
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
