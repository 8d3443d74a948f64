-- photon.model: checks the options, and joins the parts into a gs.model.
local arguments = require "gpusim.photon.arguments"
local balance = require "gpusim.photon.balance"
local check = require "gpusim.check"
local choose_cover = require "gpusim.photon.cover"
local files = require "gpusim.photon.files"
local first_revision = require "gpusim.photon.first_revision"
local gs = require "gpusim"
local launch = require "gpusim.photon.launch"
local new_box_walk = require "gpusim.photon.box_walk"
local new_detection = require "gpusim.photon.detection"
local new_domain = require "gpusim.photon.domain"
local new_heading = require "gpusim.photon.heading"
local new_maps = require "gpusim.photon.maps"
local new_marks = require "gpusim.photon.marks"
local new_voxel_walk = require "gpusim.photon.voxel_walk"
local optics = require "gpusim.photon.optics"
local precisions = require "gpusim.photon.precision"
local run_to_quota = require "gpusim.photon.quota"
local sources = require "gpusim.photon.sources"

---Positions and sizes are in voxel edges, from the grid's corner.
---@class gpusim.photon.Options
---@field name? string
---@field photons? number
---@field seed? integer
---@field real? "f32"|"f64"
---@field size? integer[]
---@field unit? number
---@field labels? integer|gpusim.Array|fun(i: integer, j: integer, k: integer): integer
---@field shapes? gpusim.photon.Shape[]
---@field media table[]
---@field optics? table<string, gpusim.Array|fun(i: integer, j: integer, k: integer): number>
---@field outside? number
---@field phase? gpusim.photon.Phase
---@field mismatch? boolean
---@field boundary? string|table<string, string>
---@field specular? boolean
---@field roulette? number
---@field time? {start?: number, stop: number, gates?: integer}
---@field source gpusim.photon.Source|gpusim.photon.Source[]
---@field beam? string
---@field detectors? gpusim.photon.Detector[]
---@field max_records? number
---@field until_detected? number
---@field momentum? boolean
---@field output? "fluence"|"flux"|"energy"|"none"
---@field surface? boolean
---@field normalise? boolean
---@field estimator? "auto"|"marks"|"track"
---@field batches? integer
---@field tuning? gpusim.Knobs

---Times are the distance that light covers in vacuum, in voxel edges.
---@class gpusim.photon.Clock
---@field tick number the seconds in one of those
---@field start number
---@field stop? number
---@field gates integer
---@field gate_width? number
---@field gate_seconds? number

---@class gpusim.photon.Setup
---@field domain gpusim.photon.Domain
---@field clock gpusim.photon.Clock
---@field precision gpusim.photon.Precision
---@field source gpusim.photon.Source
---@field versine fun(rng: gpusim.Rng, medium: gpusim.photon.Medium): number
---@field mismatch boolean
---@field specular boolean
---@field boundaries table<string, integer> for each condition, a bit for each face that has it
---@field roulette number
---@field detection? gpusim.photon.Detection
---@field deposit gpusim.photon.Deposit

local KEYS = { "name", "photons", "seed", "real", "size", "unit", "labels", "shapes", "media",
  "optics", "outside", "phase", "mismatch", "boundary", "specular", "roulette", "time", "source",
  "beam", "detectors", "max_records", "until_detected", "momentum", "output", "surface",
  "normalise", "estimator", "batches", "tuning" }
local CONDITIONS = { "absorbing", "fresnel", "mirror", "cyclic" }
local PLAIN_REGISTERS = 48 -- hold a walk in f32 through one medium
local LIGHT_SPEED = 299.792458e9 -- mm/s

---@param time any
---@param unit number
---@return gpusim.photon.Clock
local function new_clock(time, unit)
  local tick = unit / LIGHT_SPEED
  if time == nil then return { tick = tick, start = 0, gates = 1 } end
  check.keys(time, { "start", "stop", "gates" }, "`time`")
  local start = arguments.within(time.start or 0, "time.start", 0)
  local stop = check.number(time.stop, "time.stop")
  if stop <= start then check.fail("time.stop, %s, must come after time.start, %s", stop, start) end
  local gates = check.integer(time.gates or 1, "time.gates", 1, 1 << 20)
  return { tick = tick, start = start / tick, stop = stop / tick, gates = gates,
    gate_width = (stop - start) / tick / gates, gate_seconds = (stop - start) / gates }
end

---@param boundary any
---@param default string
---@return table<string, integer>
local function faces_by_condition(boundary, default)
  if type(boundary) == "string" then boundary, default = nil, boundary end
  boundary = check.keys(boundary or {}, arguments.FACES, "`boundary`")
  local faces = { absorbing = 0, fresnel = 0, mirror = 0, cyclic = 0 }
  for face, name in ipairs(arguments.FACES) do
    local condition = check.choice(boundary[name] or default, CONDITIONS, "a boundary condition")
    faces[condition] = faces[condition] | 1 << (face - 1)
  end
  return faces
end

---@param phase any
---@return fun(rng: gpusim.Rng, medium: gpusim.photon.Medium): number draws 1 - cos
local function versine_of(phase)
  if phase == nil then return optics.henyey_greenstein_versine end
  check.callable(phase, "`phase`")
  return function(rng, medium)
    local cosine = phase(rng, medium)
    assert(math.abs(cosine) <= 1.00001, "`phase` must return a cosine, from -1 to 1")
    return 1 - cosine
  end
end

---@param options gpusim.photon.Options
---@return gpusim.Model
return function(options)
  check.keys(options, KEYS, "photon.model")
  local domain = new_domain(options)
  local clock = new_clock(options.time, domain.unit)
  local mismatch = arguments.flag(options.mismatch, "`mismatch`", true)
  local boundaries = faces_by_condition(options.boundary, mismatch and "fresnel" or "absorbing")
  local cover = choose_cover(options, domain, clock, boundaries)
  local precision = precisions.new(options, domain, clock, boundaries, cover ~= nil)
  local source = sources.any_of(options.source)
  local maps = new_maps(options, domain, clock, source, cover ~= nil)
  local detection = new_detection(options, domain, clock, precision)
  local heading = new_heading(options.beam, domain.size, boundaries)
  local quota = options.until_detected
    and check.integer(options.until_detected, "`until_detected`", 1)
  if quota and not detection then check.fail("`until_detected` needs `detectors`") end
  ---@type gpusim.photon.Setup
  local setup = {
    domain = domain, clock = clock, precision = precision, detection = detection,
    deposit = maps.deposit, source = source, mismatch = mismatch, boundaries = boundaries,
    versine = versine_of(options.phase),
    specular = arguments.flag(options.specular, "`specular`", false),
    roulette = arguments.within(options.roulette or 0, "`roulette`", 0),
  }
  local walk = cover and new_box_walk(setup, cover, new_marks(setup, cover, options.output))
    or new_voxel_walk(setup)
  local reduce = balance.reducers()
  for name, tally in pairs(maps.reducers) do reduce[name] = tally end
  if detection then reduce.records = detection.reducer end
  reduce.heading = heading.reducer

  ---@return table raw
  ---@return integer photons
  local function run_photons(run, time_left, most)
    if quota and detection then
      return run_to_quota(run, time_left, most, quota, detection.count)
    end
    local raw, facts = run()
    return raw, facts.samples
  end

  local is_plain = options.real ~= "f64" and domain.is_uniform and setup.roulette == 0
    and not (precision.offset or precision.path or detection and clock.gates > 1)
  local model
  model = gs.model {
    name = options.name,
    samples = options.photons,
    seed = options.seed,
    real = options.real or "f32",
    math = "fast",
    rng = "xoshiro",
    registers = is_plain and PLAIN_REGISTERS or nil,
    tuning = options.tuning,
    reduce = reduce,
    watch = balance.watch,
    revision = 2,
    first_revision = first_revision(options, maps, detection),
    source = function(ctx)
      local packet, entry = launch(setup, ctx.rng)
      walk.start(packet, ctx.rng)
      balance.start(packet, entry.specular, ctx)
      if packet.has_entered then heading.start(packet, entry.axis, ctx) end
      if detection then detection.start(packet, entry.time) end
      return packet
    end,
    step = walk.step,
    integrand = function(packet, ctx)
      if not packet.has_entered then return end
      walk.finish(packet, ctx)
      balance.finish(packet, ctx)
      maps.finish(packet, ctx)
      if detection then detection.finish(packet, ctx) end
    end,
    drive = function(...)
      local raw, photons = run_photons(...)
      local sums = balance.sums(raw, photons)
      local results = balance.results(sums, heading.face(raw, sums), setup)
      results.detected = { value = 0.0, stderr = 0.0 }
      if detection then results.detected, results.records = detection.results(raw, sums.entered) end
      local folder = gs.output_folder()
      for name, map in pairs(maps.results(raw, photons, results.launched.value, sums.entered)) do
        results[name] = map
        if folder then
          local stem = model.name:gsub("[%c/]", "_") .. (name == "volume" and "" or "_" .. name)
          files.save(folder .. "/" .. stem, map.value, domain.unit, clock)
        end
      end
      return results
    end,
  }
  return model
end
