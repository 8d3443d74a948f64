-- Trains VEGAS's map. What happens between iterations is in templates/common/vegas_training.h.
local Queue = require "gpusim.long.queue"
local arrays = require "gpusim.array"
local generators = require "gpusim.native.random"
local kernels = require "gpusim.samplers.vegas.kernels"
local native_arrays = require "gpusim.native.arrays"
local native_vegas = require "gpusim.native.vegas"
local rounding = require "gpusim.samplers.rounding"
local system = require "gpusim.native.system"

local LONGEST = 3 -- times `warmup`, for a map that is slow to settle
local SETTLED_SHARE = 0.6 -- of `warmup`: the iterations that must support the full power
local SCRATCH_A_BIN = 4

---The fields up to `starts_fine` are those of gs_training.
---@class gpusim.VegasTrainer
---@field table gpusim.Array
---@field rests gpusim.Array
---@field pooled gpusim.Array
---@field scratch gpusim.Array
---@field state gpusim.Array
---@field notes gpusim.Array
---@field spacings gpusim.Array
---@field alpha number
---@field narrowest number
---@field points integer
---@field done integer
---@field warmup integer
---@field most integer
---@field starts_fine boolean
---@field kernel gpusim.VegasTraining
---@field initial table<gpusim.Array, gpusim.Array> what a training starts from
local Trainer = {}
Trainer.__index = Trainer

---@type table<gpusim.Backend, userdata>
local gpu_kernels = setmetatable({}, { __mode = "k" })

---@param names string[]
---@param shape integer[]
---@param fill? function
---@return gpusim.Array
local function records(names, shape, fill)
  local fields = {}
  for i, name in ipairs(names) do fields[i] = { name, "f64" } end
  return arrays.array { fields = fields, shape = shape, fill = fill }
end

---@param model gpusim.Model
---@param dim integer
---@return gpusim.Array as many for each axis, which may repeat its first
local function spacings_of(model, dim)
  local uses, lists, most = rounding.uses_of(model), {}, 1
  for axis = 1, dim do
    lists[axis] = rounding.spacings(uses[axis], model.real)
    most = math.max(most, #lists[axis])
  end
  return records({ "relative", "from", "shift" }, { dim, most },
    function(axis, i) return lists[axis][i] or lists[axis][1] end)
end

---@param model gpusim.Model
---@param map gpusim.VegasMap
---@param options table
---@return gpusim.VegasTrainer
function Trainer.new(model, map, options)
  local state = records({ "power", "settled", "pooled", "measured", "has_open_pole" }, { 2 },
    function() return { power = 1, settled = 0, pooled = 0, measured = 0, has_open_pole = 0 } end)
  local trainer = setmetatable({
    table = map.table, rests = map.rests, state = state, initial = {},
    pooled = arrays.array { shape = { map.dim, map.bins } },
    scratch = arrays.array { shape = { map.dim, SCRATCH_A_BIN, map.bins + 1 } },
    notes = records({ "support", "hits", "heaviest", "roots", "widest", "pole_at_0", "pole_at_1" },
      { map.dim }),
    spacings = spacings_of(model, map.dim), alpha = options.alpha, narrowest = map:narrowest(),
    points = 0, done = 0, warmup = options.warmup, starts_fine = options.map ~= nil,
    most = options.may_extend and LONGEST * options.warmup or options.warmup,
    kernel = kernels.training(model, map, state),
  }, Trainer)
  native_vegas.take_notes(trainer)
  for _, array in ipairs { state, map.table, map.rests, trainer.notes } do
    trainer.initial[array] = arrays.clone(array)
  end
  return trainer
end

---@param session gpusim.Session
---@return userdata? nil on the CPU
local function kernels_for_gpu(session)
  local backend = session:backend()
  if backend.name == "cuda" and not gpu_kernels[backend] then
    local start = system.clock()
    local loaded, is_cached = native_vegas.load_kernels(backend.handle)
    local outcome = is_cached and "cached" or "compiled"
    gpu_kernels[backend], session.loads[outcome] = loaded, session.loads[outcome] + 1
    session.seconds.compile = session.seconds.compile + system.clock() - start
  end
  return gpu_kernels[backend]
end

---@param backend gpusim.Backend
function Trainer:reset(backend)
  for array, contents in next, self.initial do
    if backend.name == "cuda" then
      native_vegas.copy_on(backend.handle, array, contents)
    else
      native_arrays.copy(array, contents)
    end
  end
  self.done = 0
end

---Runs iterations until so many are done.
---@param last integer
---@param session gpusim.Session
---@param launch gpusim.Launch
---@param generator userdata
---@return integer? rows of an iteration that was cut short
function Trainer:iterate(last, session, launch, generator)
  local queue = Queue.new(session)
  while self.done < last do
    self.kernel.salt.default = generators.random_integer(generator, 1 << 32) - 1
    local results, rows = launch(self.kernel.model, self.points, nil, nil, nil, queue)
    if rows < self.points or session.stop_reason then return rows end
    local squares = results[kernels.SQUARES]
    self.done = self.done + 1
    if squares.cells then
      native_vegas.train(self, squares.cells, kernels_for_gpu(session))
    elseif squares.value then -- a queued kernel that can never add to them has none
      native_vegas.train(self, squares.value)
    end
  end
  queue:drain()
end

---@param iterations number behind the notes; infinite if they are not of (J f)^2 itself
---@return gpusim.Grain
function Trainer:grain(iterations)
  local grain, bins = { share = 0, axis = 1, scale = 0 }, self.pooled.shape[2]
  for axis = 1, #self.notes do
    local notes = self.notes:get(axis)
    if notes.heaviest > grain.share then
      grain = { share = notes.heaviest, axis = axis,
        scale = notes.roots / math.sqrt(iterations * math.max(self.points, 1) * bins) }
    end
  end
  return grain
end

---@return number jacobian where the trained map's points are sparsest
function Trainer:largest_jacobian()
  local jacobian, bins = 1.0, self.pooled.shape[2]
  for axis = 1, #self.notes do jacobian = jacobian * self.notes:get(axis).widest * bins end
  return jacobian
end

---@param session gpusim.Session
---@param points integer in each iteration
---@param launch gpusim.Launch
---@param generator userdata
---@return integer evaluations
---@return boolean is_whole
---@return gpusim.Grain? grain of the map, if that is known
function Trainer:train(session, points, launch, generator)
  local bins, last = self.pooled.shape[2], self.warmup
  self.points = (points + bins - 1) // bins * bins
  if last == 0 then return 0, true, self:grain(math.huge) end
  self:reset(session:backend())
  local rows, state
  repeat
    rows, state = self:iterate(last, session, launch, generator), self.state:get(1)
    local missing = math.max(SETTLED_SHARE * self.warmup - state.settled, state.has_open_pole)
    last = math.min(last + math.ceil(missing), self.most)
    if not rows and last > self.done then
      session.progress:expect_extra(self.points * (last - self.done))
    end
  until rows or last <= self.done
  return self.points * self.done + (rows or 0), not rows,
    state.measured > 0 and self:grain(state.measured) or nil
end

return Trainer
