-- The life of one sample: source, steps, integrand. The compiler evaluates this function together
-- with the model's, and the `lua` back end calls it.
local check = require "gpusim.check"
local new_rng = require "gpusim.kernel.rng"
local primitives = require "gpusim.kernel.primitives"
local stack = require "gpusim.stack"

---@class gpusim.Context
---@field index integer from 1
---@field weight number
---@field segment integer
---@field lane integer
---@field out table<string, any>
---@field rng gpusim.Rng
---@field score fun(ctx: gpusim.Context, log_p: number)

---What the library keeps for a sample.
---@class gpusim.Sample
---@field weight number
---@field jacobian? number the sampler's part of it
---@field is_weighed boolean false until the source has returned
---@field needs_unit_weight? string what the source did that counted on a weight of 1
---@field score? number with `derivatives`: 0, whose derivative is that of the path's log density
---@field real string
---@field stacks table<table, gpusim.Stack>
---@field sums table<table, any> what each reducer keeps until the sample's end

local CONTEXT_KEYS = { "index", "weight", "segment", "lane", "out", "rng", "score" }

---@param name string
---@param lookup fun(key: any): any
---@param keys string[]
---@return table
local function read_only(name, lookup, keys)
  return setmetatable({}, {
    __index = function(_, key)
      return lookup(key) or check.fail("%s has no '%s'%s", name, key, check.suggestion(key, keys))
    end,
    __newindex = function(_, key)
      check.fail("%s is read-only, so '%s' cannot be set; keep your own values in the sample", name,
        key)
    end,
  })
end

---@param ctx any
---@param log_p any
local function add_score(ctx, log_p)
  if type(ctx) ~= "table" then check.fail("call it with a colon, as in ctx:score(log_p)") end
  primitives.score(primitives.number(log_p, "the argument of ctx:score"), true)
end

---@param plan gpusim.Plan
---@param sample gpusim.Sample
---@param handles table<string, table>
---@return gpusim.Context
local function new_context(plan, sample, handles)
  -- A sampler's launches and strata are its own business.
  local row, renumber = primitives.position("row"), plan.model.renumber
  local has_strata = plan.lanes and plan.model.draw_point
  local fields = {
    index = (renumber and renumber(row) or row) + 1,
    segment = plan.lanes and not has_strata and primitives.position("segment") + 1 or 1,
    lane = primitives.position("lane") + 1,
    out = read_only("ctx.out", function(name) return handles[name] end, plan.names),
    rng = new_rng(),
    score = add_score,
  }
  return read_only("ctx", function(key)
    if key ~= "weight" then return fields[key] end
    if not sample.is_weighed then sample.needs_unit_weight = "reads ctx.weight" end
    if not has_strata then return sample.weight end
    local rows = primitives.position("segment_end") - primitives.position("segment_start")
    return sample.weight * (primitives.position("total_rows") / rows)
  end, CONTEXT_KEYS)
end

---@param model gpusim.Model
---@param sample gpusim.Sample
---@param ctx gpusim.Context
---@return any x
---@return number[]? point the sampler's
---@return number? weight the source's own
local function run_source(model, sample, ctx)
  local x, weight, point, jacobian = ctx.index, nil, nil, nil
  if model.draw_point then point, jacobian = model.draw_point() end
  ctx.rng.point, sample.weight, sample.jacobian = point, jacobian or 1.0, jacobian
  if model.source then
    primitives.blame(model.source)
    x, weight = model.source(ctx)
  end
  ctx.rng.point, sample.is_weighed = nil, true
  if weight == nil or primitives.is_known(weight) and weight == 1 then return x, point end
  if sample.needs_unit_weight then
    check.fail("the source %s, but the weight is known only once it has returned; do that in the "
      .. "integrand", sample.needs_unit_weight)
  end
  weight = 1.0 * primitives.number(weight, "the source's weight")
  sample.weight = sample.weight * weight
  return x, point, weight
end

---@param model gpusim.Model
---@param x any
---@param ctx gpusim.Context
local function run_steps(model, x, ctx)
  primitives.blame(model.step)
  local steps = 0
  -- A warp's lanes are still together before the step, and failing there would cost each step more.
  primitives.walk(function()
    primitives.assume(steps <= model.max_steps) -- which keeps it to 32 bits
    steps = steps + 1
    if steps > model.max_steps then return false end
    return model.step(x, ctx)
  end)
  if steps > model.max_steps then
    error("the sample needs more than max_steps = " .. model.max_steps .. " steps", 0)
  end
end

---@param plan gpusim.Plan
---@return function
return function(plan)
  local model, outputs = plan.model, plan.outputs
  return function()
    primitives.blame(model.integrand or model.step or model.source)
    ---@type gpusim.Sample
    local sample = { weight = 1.0, is_weighed = false, real = model.real, stacks = {}, sums = {},
      score = plan.derivatives and 0.0 }
    primitives.enter(sample)
    stack.create_shared(sample, model.stacks)
    local handles, own = {}, {}
    for i in primitives.next_unrolled, #outputs, 0 do
      own[i] = outputs[i].open(sample)
      if not outputs[i].is_integral then handles[outputs[i].name] = own[i] end
    end
    local ctx = new_context(plan, sample, handles)

    local x, point, weight = run_source(model, sample, ctx)
    for i in primitives.next_unrolled, #outputs, 0 do
      if weight and outputs[i].weigh then outputs[i].weigh(weight) end
    end
    if model.step then run_steps(model, x, ctx) end
    local value = model.integrand and model.integrand(x, ctx)
    if value ~= nil then
      value = primitives.number(value, "what the integrand returns")
      own[#outputs]:add(value)
      if model.observe then model.observe(value * sample.weight, point, ctx) end
    end
    for i in primitives.next_unrolled, #outputs, 0 do
      if outputs[i].close then outputs[i].close() end
    end
  end
end
