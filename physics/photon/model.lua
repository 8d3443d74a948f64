-- photon.model: checks the options, and joins the parts into a gs.model.
local adjoint = require "gpusim.photon.adjoint"
local balance = require "gpusim.photon.balance"
local check = require "gpusim.check"
local first_revision = require "gpusim.photon.first_revision"
local gs = require "gpusim"
local launch = require "gpusim.photon.launch"
local live = require "gpusim.photon.live"
local new_drive = require "gpusim.photon.drive"
local new_heading = require "gpusim.photon.heading"
local new_setup = require "gpusim.photon.setup"

---Positions and sizes are in voxel edges, from the grid's corner.
---@class gpusim.photon.Options
---@field name? string
---@field photons? number
---@field seed? integer
---@field real? "f32"|"f64"
---@field size? integer[]
---@field unit? number
---@field labels? integer|gpusim.Array|fun(i: integer, j: integer, k: integer): integer
---@field shapes? gpusim.photon.Shape[]|fun(): gpusim.photon.Shape[]
---@field split? fun(i: integer, j: integer, k: integer): integer, gpusim.Vec, gpusim.Vec
---@field mix? fun(i: integer, j: integer, k: integer): integer, number
---@field media table[]|gpusim.Array|fun(): table[]
---@field optics? table<string, gpusim.Array|fun(i: integer, j: integer, k: integer): number>
---@field outside? gpusim.photon.Number
---@field phase? gpusim.photon.Phase
---@field isotropic_after? integer
---@field plane? "xy"|"xz"|"yz"
---@field polarisation? {wavelength: gpusim.photon.Number, stokes?: gpusim.photon.Number[]}
---@field mismatch? boolean
---@field boundary? string|table<string, string>
---@field specular? boolean
---@field roulette? number
---@field time? {start?: gpusim.photon.Number, stop: gpusim.photon.Number, gates?: integer}
---@field void_time? boolean
---@field omega? gpusim.photon.Number
---@field source gpusim.photon.Source|gpusim.photon.Source[]
---@field relaunch? boolean
---@field separate? boolean
---@field beam? string
---@field detectors? gpusim.photon.Detector[]
---@field max_records? number
---@field until_detected? number
---@field momentum? boolean
---@field record? table<string, boolean>
---@field trajectories? boolean|{photons?: integer, max_points?: integer}
---@field replay? boolean|table
---@field adjoint? string[]
---@field output? string
---@field surface? boolean|"void"
---@field map_type? "f32"|"f64"
---@field files? boolean|fun(folder: string, name: string, results: table)
---@field fold? boolean|string[]
---@field normalise? boolean
---@field estimator? "auto"|"marks"|"track"
---@field batches? integer
---@field tuning? gpusim.Knobs

local KEYS = { "name", "photons", "seed", "real", "size", "unit", "labels", "shapes", "split",
  "mix", "media", "optics", "outside", "phase", "isotropic_after", "plane", "polarisation",
  "mismatch", "boundary", "specular", "roulette", "time", "void_time", "omega", "source",
  "relaunch", "separate", "beam", "detectors", "max_records", "until_detected", "momentum",
  "record", "trajectories", "replay", "adjoint", "output", "surface", "normalise", "map_type",
  "files", "fold", "estimator", "batches", "tuning" }
local PLAIN_REGISTERS = 48 -- hold a walk in f32 through one medium

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return boolean
local function is_plain(options, setup)
  local has_more_state = setup.precision.offset or setup.precision.path or setup.roulette > 0
    or setup.detection and setup.clock.gates > 1 or setup.layers.has_sums or setup.frequency
    or setup.polarisation or setup.similarity or options.trajectories
  return options.real ~= "f64" and setup.domain.is_uniform and not has_more_state
end

---@param setup gpusim.photon.Setup
---@param heading gpusim.photon.Heading
---@return table<string, gpusim.Reducer>
local function reducers_of(setup, heading)
  local reducers = balance.reducers()
  for _, observer in ipairs(setup.observers) do
    for name, reducer in pairs(observer.reducers or {}) do reducers[name] = reducer end
  end
  reducers.heading = heading.reducer
  return reducers
end

---@param given gpusim.photon.Options
---@return gpusim.Model
return function(given)
  local options = live.snapshot(check.keys(given, KEYS, "photon.model"))
  adjoint.prepare(options)
  local setup = gs.preview(function() return new_setup(options) end)
  local heading = new_heading(options.beam, setup.domain.size, setup.boundaries)
  local drive = new_drive(options, setup, heading)
  local model
  model = gs.model {
    name = options.name,
    samples = options.photons,
    seed = options.seed,
    real = options.real or "f32",
    math = "fast",
    rng = "xoshiro",
    registers = is_plain(options, setup) and PLAIN_REGISTERS or nil,
    tuning = options.tuning,
    reduce = reducers_of(setup, heading),
    watch = balance.watch,
    revision = 2,
    first_revision = first_revision(options, setup.maps, setup.detection),
    source = function(ctx)
      local packet, entry = launch(setup, ctx.rng)
      if setup.replay then setup.replay.select(packet, ctx) end
      setup.walk.start(packet, ctx.rng)
      balance.start(packet, entry.specular, ctx)
      if packet.has_entered then heading.start(packet, entry.axis, ctx) end
      setup.notify("start", packet, ctx)
      return packet
    end,
    step = function(packet, ctx) return setup.walk.step(packet, ctx) end,
    integrand = function(packet, ctx)
      if not packet.has_entered then return end
      setup.walk.finish(packet, ctx)
      balance.finish(packet, ctx)
      setup.notify("finish", packet, ctx)
    end,
    drive = function(...) return drive(model.name, ...) end,
  }
  return model
end
