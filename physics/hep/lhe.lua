-- hep.write_lhe: unweighted events as a Les Houches event file.
local check = require "gpusim.check"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"

local FIRST_COLOUR_TAG = 501
local UNIT_WEIGHTS = 3 -- IDWTUP: every event has the weight +1, and XSECUP is the cross-section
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

---@class gpusim.hep.LheOptions
---@field process gpusim.hep.Process
---@field events gpusim.hep.Event[]
---@field cross_section {value: number, stderr: number} in pb
---@field alpha? number
---@field alpha_s? number

---@param options gpusim.hep.LheOptions
---@param event gpusim.hep.Event
---@return string
local function event_block(options, event)
  local process, p = options.process, event.momenta
  local tags = colour_tags(process, process.flows[event.flow])
  local rows = { "<event>", ("%d 1 1.0 %.10e %.10e %.10e"):format(#p, (p[1] + p[2]):mass(),
    options.alpha or UNKNOWN, options.alpha_s or UNKNOWN) }
  for leg, particle in ipairs(process.particles) do
    rows[#rows + 1] = ("%d %s %d %d %.16e %.16e %.16e %.16e %.10e 0 %d"):format(particle.pdg,
      leg <= 2 and "-1 0 0" or "1 1 2", tags[leg][1], tags[leg][2], p[leg].x, p[leg].y, p[leg].z,
      p[leg].e, particle.mass, UNKNOWN_SPIN)
  end
  return table.concat(rows, "\n") .. "\n</event>\n"
end

---@param path string
---@param options gpusim.hep.LheOptions
return function(path, options)
  check.keys(options, { "process", "events", "cross_section", "alpha", "alpha_s" }, "hep.write_lhe")
  local particles, sigma = processes.check(options.process, "hep.write_lhe").particles,
    options.cross_section
  if not check.is_list(options.events) or #options.events == 0 then
    check.fail("hep.write_lhe needs `events` from hep.unweight")
  end
  if type(sigma) ~= "table" or not sigma.value or not sigma.stderr then
    check.fail("hep.write_lhe needs a `cross_section` with a value and a stderr")
  end
  if check.number(sigma.value, "the cross-section of hep.write_lhe") <= 0 then
    check.fail("the cross-section of hep.write_lhe must be positive, not %s", sigma.value)
  end
  for _, particle in ipairs(particles) do
    if particle.pdg == 0 then
      check.fail("%s needs a `pdg` to go into an event file", particle.name)
    end
  end
  local stderr = sigma.stderr
  if not gs.isfinite(stderr) then -- which readers could not parse
    stderr = UNKNOWN
    gs.note("warning: the cross-section has no error bar, so the event file gives -1 for it")
  end
  local events, beams = options.events, options.events[1].momenta
  local heading = '<LesHouchesEvents version="3.0">\n<init>\n'
    .. ("%d %d %.10e %.10e 0 0 0 0 %d 1\n"):format(particles[1].pdg, particles[2].pdg, beams[1].e,
      beams[2].e, UNIT_WEIGHTS)
    .. ("%.10e %.10e 1.0 1\n</init>\n"):format(sigma.value, stderr)
  gs.write_file(path, function(i)
    if i > #events then return i == #events + 1 and "</LesHouchesEvents>\n" or nil end
    return (i == 1 and heading or "") .. event_block(options, events[i])
  end)
end
