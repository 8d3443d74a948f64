-- What a document means: the options of photon.model, and how MCX would arrange their results.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local documents = require "gpusim.photon.mcx.document"
local gs = require "gpusim"
local history = require "gpusim.photon.mcx.history"
local jdata = require "gpusim.photon.mcx.jdata"
local mcx_detectors = require "gpusim.photon.mcx.detectors"
local mcx_sources = require "gpusim.photon.mcx.source"
local optics = require "gpusim.photon.optics"
local seeds = require "gpusim.photon.mcx.seeds"
local sessions = require "gpusim.photon.mcx.session"
local set_media = require "gpusim.photon.mcx.media"
local values = require "gpusim.photon.mcx.values"
local volumes = require "gpusim.photon.mcx.volume"

local jobs = {}

---@class gpusim.photon.McxJob
---@field options gpusim.photon.Options
---@field session gpusim.photon.McxSession
---@field beams gpusim.photon.McxBeam[] that `options.source` is made from
---@field media number[][] mua, mus, g and n, from the outside
---@field cosines? number[] that `options.phase` is made from
---@field drawn table what the shapes over an array of labels are made from
---@field format table of the voxels
---@field voxels? gpusim.Array {nx, ny, nz, channels}, in a format that has more than a label
---@field spheres integer how many of the detectors are not faces
---@field sources integer how many launch photons
---@field patterns integer
---@field repeats integer

---@class gpusim.photon.McxPlace
---@field name string of the input
---@field locate fun(name: string): string the path of a file that it names

local GATE_ROUNDING = 1e-9 -- half a gate counts as one, though T1 - T0 is rounded
local EACH, WITH_DETECTORS = -1, -2 -- as the number of a source or detector
local MOST_DETECTED, MOST_TRAJECTORY_POINTS, NEVER_ISOTROPIC = 1e6, 1e7, 1e9

---@param forward table<string, any>
---@return table
local function read_time(forward)
  local start = arguments.within(forward.T0 or 0, "Forward.T0", 0)
  local span = arguments.positive(check.number(forward.T1, "Forward.T1") - start,
    "Forward.T1 - Forward.T0")
  local width = arguments.positive(forward.Dt, "Forward.Dt")
  local gates = math.floor(span / width + 0.5 + GATE_ROUNDING)
  if gates == 0 then
    values.warn("Forward.Dt", "it is over twice the whole time, which leaves MCX no gate; this "
      .. "run has one, for the whole time")
    gates, width = 1, span
  end
  return { start = start, stop = start + gates * width, gates = gates }
end

---@param cosines any the quantiles between -1 and 1
---@return number[] with both ends
local function read_quantiles(cosines)
  local quantiles, what = { -1 }, "Domain.InverseCDF"
  for i, cosine in ipairs(values.flatten(jdata.expand(cosines, what), what)) do
    quantiles[i + 1] = arguments.within(cosine, "each entry of " .. what, quantiles[i], 1)
  end
  table.insert(quantiles, 1)
  return quantiles
end

---@param job gpusim.photon.McxJob
---@param document gpusim.photon.McxDocument
---@param place gpusim.photon.McxPlace
---@return gpusim.photon.McxSeeds? nil unless it is a replay
local function set_replay(job, document, place)
  local options, data, seed = job.options, document.Extra.seeds, document.Session.RNGSeed
  if type(seed) == "string" then data = history.read_seeds(place.locate(seed)) end
  if seed == -999 and not data then
    check.fail("a Session.RNGSeed of -999 stands for a replay; give the file of seeds instead")
  end
  if not data then return nil end
  local detector = check.integer(document.Extra.replaydet or 0, "replaydet", EACH, job.spheres)
  if #options.detectors == 0 then check.fail("a replay needs the first run's Optode.Detector") end
  local saved = seeds.decode(data, detector,
    check.integer(document.Optode.Source.ID or 0, "Optode.Source.ID"))
  options.seed, options.photons = saved.seed, #saved.photons
  options.replay = { photons = saved.photons, launch_weights = false,
    detector = detector == EACH and #options.detectors > 1 and "each" or nil,
    times_flight = job.session.kind.times_flight }
  return saved
end

---@param job gpusim.photon.McxJob
---@param source table<string, any>
---@param saved gpusim.photon.McxSeeds?
local function choose_sources(job, source, saved)
  local options = job.options
  local adjoint = job.session.saves_volume and job.session.kind.adjoint or nil
  local chosen = check.integer(source.ID or 0, "Optode.Source.ID", WITH_DETECTORS, #job.beams)
  -- A photon flies as it did only if it is drawn from the same list of sources.
  if chosen > 0 and not (adjoint or saved and saved.has_sources) then
    job.beams = { job.beams[chosen] }
  end
  if adjoint and saved then check.fail("an adjoint Session.OutputType cannot be replayed") end
  if adjoint and (job.spheres == 0 or job.spheres < #options.detectors) then
    check.fail("an adjoint Session.OutputType needs Optode.Detector, and no faces that detect")
  end
  for number = 1, job.spheres do
    local detector = options.detectors[number]
    if adjoint and not detector.direction then
      check.fail("an adjoint Session.OutputType needs Optode.Detector.Dir, to launch photons along")
    elseif not adjoint then
      if chosen == WITH_DETECTORS and detector.direction then
        table.insert(job.beams, { constructor = "disk", options = detector, least_weight = 1 })
      end
      options.detectors[number] = { position = detector.position, radius = detector.radius }
    end
  end
  job.sources = #job.beams + (adjoint and job.spheres or 0)
  if job.patterns > 1 and job.sources > 1 then
    check.fail("Optode.Source.SrcNum above 1 shares photons among the patterns of one source, but "
      .. "there are %d sources", job.sources)
  end
  options.adjoint, options.separate = adjoint, chosen < 0 and #job.beams > 1 or nil
  options.source = {}
  for i, beam in ipairs(job.beams) do
    options.source[i] = mcx_sources.build(beam)
    if options.roulette > 0 and beam.least_weight <= options.roulette then
      values.warn("Session.MinEnergy", "photons that start with no more weight than this are "
        .. "flown, but MCX draws them again")
    end
  end
end

---@param job gpusim.photon.McxJob
---@param source table<string, any>
local function set_output(job, source)
  local options, session, kind = job.options, job.session, job.session.kind
  local omega = 2 * math.pi * arguments.within(source.Frequency or 0, "Optode.Source.Frequency", 0)
  local output = kind.output
  if kind.letter == "r" and omega > 0 and not options.replay then
    output = "flux"
  elseif kind.needs_replay and not options.replay then
    check.fail("this Session.OutputType, '%s', comes from a replay: run with Session.DoSaveSeed "
      .. "first, and then give the saved seeds as Session.RNGSeed%s", kind.names[1],
      kind.letter == "r" and ". For complex flux, give Optode.Source.Frequency" or "")
  end
  options.output = session.saves_volume and output or "none"
  options.omega = omega > 0 and (kind.signs or not options.replay) and omega or nil
  options.surface = session.has_dref and not (kind.needs_replay and options.replay) and "void"
    or nil
end

---@param job gpusim.photon.McxJob
local function set_records(job)
  local options, session, fields = job.options, job.session, job.session.fields
  session.saves_photons = session.saves_photons and #options.detectors > 0
  if not (session.saves_photons or options.replay or options.adjoint) then
    options.detectors = nil
  end
  fields.I = options.polarisation and true or nil
  if fields.I then fields.P, fields.V, fields.W = true, true, true end
  if not next(fields) then fields.D, fields.P = true, true end
  session.saves_seeds = session.saves_seeds and session.saves_photons
  options.record = { momentum = fields.M or false, source = job.sources > 1,
    photon = session.saves_seeds }
  local needs_records = options.replay or session.saves_seeds
  options.max_records = session.most_photons == 0 and not needs_records and 0 or nil
  if session.stops_when_full and session.saves_photons and not options.replay then
    options.until_detected = math.max(session.most_photons or MOST_DETECTED, 1)
  end
end

---@param job gpusim.photon.McxJob
---@param extra gpusim.photon.McxExtra
local function set_extras(job, extra)
  local options = job.options
  local scatters = check.integer(extra.gscatter or NEVER_ISOTROPIC, "gscatter", 0)
  options.isotropic_after = scatters < NEVER_ISOTROPIC and scatters or nil
  if not values.flag(extra.voidtime, "voidtime", true) then options.void_time = false end
  if job.session.debug.M or job.session.debug.T then
    options.trajectories = {
      max_points = check.integer(extra.maxjumpdebug or MOST_TRAJECTORY_POINTS, "maxjumpdebug", 1) }
  end
  local respin = check.integer(extra.respin or 1, "respin")
  if respin == 0 then check.fail("respin must not be 0") end
  job.repeats = options.replay and 1 or math.max(respin, 1) -- a negative one only divides the run
end

---@param job gpusim.photon.McxJob
---@param members table<string, any> of the Session
---@param name string of the input
local function set_count_and_seed(job, members, name)
  if (members.Photons or 0) ~= 0 then
    job.options.photons = job.repeats
      * check.integer(members.Photons, "Session.Photons", 1, (1 << 62) // job.repeats)
  end
  local seed = check.integer(members.RNGSeed or 0, "Session.RNGSeed")
  if job.session.saves_seeds and seed > seeds.LARGEST then
    check.fail("with Session.DoSaveSeed, Session.RNGSeed must be at most %d", seeds.LARGEST)
  end
  job.options.seed = seed > 0 and seed
    or gs.clock_seed(("%s, with no RNGSeed above 0,"):format(name))
end

---@param document gpusim.photon.McxDocument
---@param place gpusim.photon.McxPlace
---@return gpusim.photon.McxJob
function jobs.read(document, place)
  documents.require_sections(document)
  local session, domain = sessions.read(document.Session), document.Domain
  local source = document.Optode.Source
  local origin = values.flag(domain.OriginType, "Domain.OriginType", false) and 0 or 1
  local options = {
    name = session.id, mismatch = session.has_mismatch, specular = session.is_specular,
    normalise = session.is_normalised, time = read_time(document.Forward),
    roulette = arguments.within(document.Session.MinEnergy or 0, "Session.MinEnergy", 0),
    detectors = mcx_detectors.read(document.Optode.Detector, origin),
  } --[[@as any]]
  local job = { options = options, session = session, spheres = #options.detectors,
    drawn = { origin, document.Extra.painted } }
  job.cosines = domain.InverseCDF and read_quantiles(domain.InverseCDF)
  options.phase = job.cosines and optics.tabulated(job.cosines)
  job.beams, job.patterns = mcx_sources.read(source, origin, place.locate)
  mcx_detectors.set_boundaries(options,
    values.text(document.Session.BCFlags, "Session.BCFlags") or "")
  job.media = set_media(options, domain, source)
  job.format, job.voxels = volumes.set(options, document, origin, place.locate)
  choose_sources(job, source, set_replay(job, document, place))
  set_output(job, source)
  set_records(job)
  set_extras(job, document.Extra)
  if not options.replay then set_count_and_seed(job, document.Session, place.name) end
  return job
end

---Asks the model for no more than MCX's own results have.
---@param job gpusim.photon.McxJob
function jobs.narrow(job)
  local options, fields = job.options, job.session.fields
  options.name, options.map_type, options.files, options.relaunch = "mcx", "f32", false, true
  if job.format.has_no_labels then fields.S, fields.P, fields.M = nil, nil, nil end
  options.record.path, options.record.scatters = fields.P or false, fields.S or false
  options.record.momentum = fields.M or false
  if not job.session.saves_volume then options.surface = nil end
  if not (job.session.saves_photons or options.replay) then options.max_records = 0 end
end

return jobs
