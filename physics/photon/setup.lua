-- The parts of a model, made from its options. A part that the options do not ask for is nil, and
-- leaves no trace in the kernel.
local arguments = require "gpusim.photon.arguments"
local faces_by_condition = require "gpusim.photon.boundaries"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local new_box_walk = require "gpusim.photon.box_walk"
local new_clock = require "gpusim.photon.clock"
local new_cover = require "gpusim.photon.cover"
local new_deflection = require "gpusim.photon.deflection"
local new_detection = require "gpusim.photon.detection"
local new_domain = require "gpusim.photon.domain"
local new_emitter = require "gpusim.photon.emitter"
local new_frequency = require "gpusim.photon.frequency"
local new_interior = require "gpusim.photon.interior"
local new_layers = require "gpusim.photon.layers"
local new_maps = require "gpusim.photon.maps"
local new_marks = require "gpusim.photon.marks"
local new_polarisation = require "gpusim.photon.polarisation"
local new_replay = require "gpusim.photon.replay"
local new_sheet = require "gpusim.photon.sheet"
local new_similarity = require "gpusim.photon.similarity"
local new_trajectories = require "gpusim.photon.trajectories"
local new_voxel_walk = require "gpusim.photon.voxel_walk"
local outputs = require "gpusim.photon.outputs"
local perturbation = require "gpusim.photon.perturbation"
local precision = require "gpusim.photon.precision"

---@class gpusim.photon.Setup
---@field is_folded table<string, boolean>
---@field mismatch boolean
---@field specular boolean
---@field relaunches boolean
---@field counts_void_time boolean
---@field roulette number
---@field boundaries table<string, integer> for each condition, a bit for each face that has it
---@field output gpusim.photon.Output
---@field domain gpusim.photon.Domain
---@field interior? gpusim.photon.Interior
---@field clock gpusim.photon.Clock
---@field emitter gpusim.photon.Emitter
---@field cover gpusim.photon.Cover
---@field precision gpusim.photon.Precision
---@field polarisation? gpusim.photon.Polarisation
---@field sheet? gpusim.photon.Sheet
---@field similarity? gpusim.photon.Similarity
---@field deflect gpusim.photon.Deflect
---@field frequency? gpusim.photon.Frequency
---@field detection? gpusim.photon.Detection
---@field replay? gpusim.photon.Replay
---@field perturbation? gpusim.photon.Perturbation
---@field layers gpusim.photon.Layers
---@field maps gpusim.photon.Maps
---@field deposit gpusim.photon.Deposit
---@field has_trajectories boolean
---@field observers gpusim.photon.Observer[]
---@field notify fun(event: string, ...: any) calls each observer's function of that name
---@field walk gpusim.photon.Walk
---@field update fun() reads the run-time data again, and all that follows from it

---@param ... any
---@return any[] those that are not nil
local function present(...)
  local list = {}
  for i = 1, select("#", ...) do list[#list + 1] = select(i, ...) end
  return list
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
local function add_scene(options, setup)
  setup.perturbation = perturbation.new(perturbation.link(options), setup)
  setup.polarisation = new_polarisation(options)
  setup.domain = new_domain(options, setup.polarisation and setup.polarisation.complete_medium,
    setup.perturbation)
  setup.interior = new_interior(options, setup.domain)
  setup.clock = new_clock(options.time, setup.domain.unit, setup.is_folded.time)
  setup.boundaries = faces_by_condition(options.boundary,
    setup.mismatch and "fresnel" or "absorbing")
  setup.cover = new_cover(options, setup)
  setup.precision = precision.new(options, setup)
  setup.emitter = new_emitter(options.source, setup.is_folded.sources)
  setup.sheet, setup.similarity = new_sheet(options.plane), new_similarity(options.isotropic_after)
  setup.deflect = new_deflection(options, setup)
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
local function add_observers(options, setup)
  setup.output = outputs.choose(options)
  setup.frequency = new_frequency(options.omega, setup)
  setup.detection = new_detection(options, setup)
  setup.replay = new_replay(options, setup)
  setup.layers = new_layers(options, setup)
  setup.maps = new_maps(options, setup)
  setup.deposit = setup.maps.deposit
  local observers = present(setup.perturbation, setup.layers, setup.maps, setup.detection,
    setup.replay, new_trajectories(options, setup))
  setup.observers, setup.has_trajectories = observers, options.trajectories and true or false

  function setup.notify(event, ...)
    for i in gs.unroll(1, #observers) do
      if observers[i][event] then observers[i][event](...) end
    end
  end
end

---@param options gpusim.photon.Options
---@return gpusim.photon.Setup
return function(options)
  ---@type any
  local setup = {
    is_folded = live.folded_groups(options.fold),
    mismatch = arguments.flag(options.mismatch, "`mismatch`", true),
    specular = arguments.flag(options.specular, "`specular`", false),
    relaunches = arguments.flag(options.relaunch, "`relaunch`", false),
    counts_void_time = arguments.flag(options.void_time, "`void_time`", true),
    roulette = arguments.within(options.roulette or 0, "`roulette`", 0),
  }
  add_scene(options, setup)
  add_observers(options, setup)
  local marks = new_marks(options, setup)
  local box_walk, voxel_walk = new_box_walk(setup, marks), new_voxel_walk(setup)
  -- Each reads only those before it.
  local parts = present(setup.polarisation, setup.domain, setup.clock, setup.cover, setup.precision,
    setup.emitter, setup.frequency, setup.detection and setup.detection.detectors, setup.layers,
    setup.maps, marks)

  local function publish()
    setup.domain.publish()
    setup.walk = setup.cover.is_used and box_walk or voxel_walk
  end

  function setup.update()
    for _, part in ipairs(parts) do
      if part.update then part.update() end
    end
    publish()
  end

  publish()
  return setup
end
