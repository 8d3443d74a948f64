-- The estimator on tetrahedra. A ray starts at a point that is drawn by β, in any direction, and
-- serves every cell that it crosses: the mean of F over a cell of volume V is
--
--   (∫β dV over the crystal) / V · mean over rays and λ of ∫ ρ exp(∫g ds) ds inside the cell.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local vec = require "gpusim.vec"
local vertical = require "gpusim.ase.vertical"

local forward = {}

local CELLS_A_STEP = 16 -- spreads the cost of starting rays, for which a whole warp waits
local FAINT = 1e-2 -- below this, a ray plays Russian roulette at each partial reflection
local CLADDING = -1 -- in place of β
local TICKETS = 1 << 50

---The kernel that makes what rays read of each replica's cells.
---@param crystal gpusim.ase.Crystal
---@param tracing gpusim.ase.Tracing
---@param cells gpusim.Array gets β and 1 / V
---@param emission gpusim.Array gets β V
---@param cladding gpusim.Array?
---@return gpusim.Model
local function cells_model(crystal, tracing, cells, emission, cladding)
  local mesh, beta = crystal.mesh, fields.input "held"
  local count = #mesh.cells
  local round_trip = tracing.has_reflections and vertical.round_trips(crystal, cladding)
  return gs.model {
    name = "ase_cells", samples = #cells,
    integrand = function(i, ctx)
      local replica, cell = (i - 1) // count + 1, (i - 1) % count + 1
      local function beta_of(other) return beta:get((other - 1) * (#cells // count) + replica) end
      local own, volume = beta_of(cell), mesh.volumes:get(cell)
      emission:set(i, own * volume)
      cells:set(i, 1, cladding and cladding:get(cell) ~= 0 and CLADDING or own)
      cells:set(i, 2, 1 / volume)
      ctx.out.greatest:add(own)
      ctx.out.round_trip:add(round_trip and round_trip(cell, beta_of) or 0)
    end,
    reduce = { cells = cells, emission = emission, greatest = gs.max(), round_trip = gs.max() },
  }
end

---Reflects a ray that has reached the boundary, if it is at a mirror.
---@param crystal gpusim.ase.Crystal
---@param path table
---@param rng gpusim.Rng
---@return boolean goes_on
local function bounce(crystal, path, rng)
  local ray, bottom, top = path.ray, crystal.faces[1], crystal.faces[2]
  local face = -ray.beyond
  local side = crystal.sides:get(face)
  if side == 0 then return false end
  if math.abs(ray.direction.z) >= (side == 1 and bottom.critical_cosine or top.critical_cosine) then
    local factor = side == 1 and bottom.is_partial and bottom.reflectivity:get(face)
      or side == 2 and top.is_partial and top.reflectivity:get(face) or 0
    if factor == 0 then return false end
    path.light = path.light * factor
    if path.light < FAINT then
      if rng:uniform() < 0.5 then return false end
      path.light = 2 * path.light
    end
  end
  ray:reflect()
  return true
end

---The rays that a launch has for all cells together, as gpusim.ase.rounds schedules them.
---@param replicas integer
---@param per_replica gpusim.Array gets the rays of a round
---@return table
local function new_schedule(replicas, per_replica)
  return {
    convergence = 0.5,
    plan = function(self, done, wanted)
      self.samples = wanted[1] - done[1]
      if self.samples > 0 and per_replica:get(1) * replicas ~= self.samples then
        per_replica:set(1, self.samples // replicas)
      end
      return self.samples
    end,
    -- The cell with the worst relative error decides.
    flux = function(self, tallies)
      local values, errors, value, stderr = tallies.flux.value, tallies.flux.stderr, 1, 0
      for cell = 1, #values do
        local own, error = values:get(cell), errors:get(cell)
        if not (self.is_ignored and self.is_ignored[cell]) then
          if own == 0 or not gs.isfinite(error) then return own, error end
          if error * value > stderr * own then value, stderr = own, error end
        end
      end
      return value, stderr
    end,
  }
end

---@class gpusim.ase.Forward
---@field keys gpusim.ModelOptions of the rays' kernel, but for `reduce`
---@field schedule table
---@field arrays gpusim.Array[] that a run writes
---@field load fun(beta: gpusim.Array): gpusim.ase.Loaded? takes β of each replica's cells
---@field inputs fun(): table for the rays through what was loaded

---`score` gets a piece's F and g F, which still lack the ray's weight, and the cell's place among
---those of all replicas. The replicas take a launch's rays in turn, so that the cache holds one.
---@param crystal gpusim.ase.Crystal
---@param tracing gpusim.ase.Tracing
---@param replicas integer
---@param score fun(ctx: table, cell: integer, place: integer, flux: number, g_flux: number)
---@param usual_beta number at which the lines are put in order
---@return gpusim.ase.Forward
function forward.new(crystal, tracing, replicas, score, usual_beta)
  local mesh, count = crystal.mesh, #crystal.mesh.cells
  local cells = gs.array { type = tracing.real, shape = { replicas * count, 2 } }
  local emission = gs.array { shape = { replicas * count } }
  local cladding = fields.mask(crystal.is_cladding, count)
  local prepare = cells_model(crystal, tracing, cells, emission, cladding)
  local emitted = fields.input "emitted" -- β V, summed over the cells up to each
  local spectrum = lines.sorted(crystal, usual_beta, tracing.real)
  local peak = crystal.depletion == "peak" and lines.of(crystal, crystal.spectrum.peak)
  local has_cladding = cladding ~= nil
  local per_replica = gs.array { type = "i64", shape = { 1 }, fill = 1 }
  local has_mirrors = false
  for _, face in ipairs(tracing.has_reflections and crystal.faces or {}) do
    has_mirrors = has_mirrors or face.is_partial or face.critical_cosine > 0
  end

  ---@param ctx gpusim.Context
  local function source(ctx)
    local rng = ctx.rng
    local before = replicas == 1 and 0
      or gs.i32(math.min((ctx.index - 1) // per_replica:get(1), replicas - 1) * count)
    local earlier = before > 0 and gs.f64(emitted:get(before)) or gs.f64(0)
    local total = gs.f64(emitted:get(before + count)) - earlier
    local mark = earlier + total * ((gs.f64(rng:integer(TICKETS)) - 0.5) / TICKETS)
    local cell = math.max(1, math.min(emitted:search(mark) + 1 - before, count))
    local line, weight = lines.draw(spectrum, rng:uniform())
    local ray = mesh:ray(cell, mesh:point_in(cell, rng), vec.isotropic(rng))
    return { ray = ray, line = line, light = 1.0, before = before },
      weight * (tracing.real == "f32" and gs.f32(total) or total)
  end

  ---@param path table
  ---@param ctx gpusim.Context
  local function step(path, ctx)
    local ray = path.ray
    for _ = 1, CELLS_A_STEP do
      local place = path.before + ray.cell
      local beta, per_volume = cells:get(place, 1), cells:get(place, 2)
      local is_clad = has_cladding and beta == CLADDING
      local gain = is_clad and -crystal.cladding_absorption or lines.gain(path.line, beta)
      local growth, integral = lines.amplify(gain, ray:length())
      local flux = path.light * integral * per_volume
      score(ctx, ray.cell, place, flux,
        is_clad and 0.0 or flux * (peak and lines.gain(peak, beta) or gain))
      path.light = path.light * (1 + growth)
      if not ray:cross() then return has_mirrors and bounce(crystal, path, ctx.rng) end
    end
    return true
  end

  return {
    keys = { samples = replicas * count, real = tracing.real, math = tracing.math, rng = "xoshiro",
      source = source, step = step },
    schedule = new_schedule(replicas, per_replica),
    arrays = { cells, emission },
    load = function(beta)
      local found, facts = gs.run(prepare, { inputs = { ase_held = beta } })
      return not facts.partial and found or nil
    end,
    inputs = function() return { ase_emitted = emission:cumsum() } end,
  }
end

return forward
