-- Segmented reductions over every distribution of lengths, in each of the segment kernels.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local ROWS = variants.size(300, 9001, 300007)

local function offsets_of(next_length)
  math.randomseed(5)
  local offsets = { 0 }
  while offsets[#offsets] < ROWS do
    offsets[#offsets + 1] = math.min(offsets[#offsets] + next_length(#offsets), ROWS)
  end
  return offsets
end

local GAP = variants.size(40, 1201, 5003)
local with_gaps = offsets_of(function(s) return s % GAP == 0 and ROWS // 3 + 1 or 0 end)
for _ = 1, GAP do with_gaps[#with_gaps + 1] = ROWS end

local DISTRIBUTIONS = {
  { "1..7", offsets_of(function() return math.random(7) end) },
  { "1..255", offsets_of(function() return math.random(255) end) },
  { "1..8191", offsets_of(function() return math.random(8191) end) },
  { "4 equal", offsets_of(function() return ROWS // 4 + 1 end) },
  { "Pareto", offsets_of(function() return math.floor((1 - math.random()) ^ (-1 / 1.1)) end) },
  { "runs of empty ones", with_gaps },
  { "0..2", offsets_of(function(s) return s < 9000 and math.random(0, 2) or ROWS end) },
  { "whole tiles", offsets_of(function(s) return 256 * (s % 3) end) },
  { "one segment", { 0, ROWS } },
  { "one row", { 0, 1 } },
  { "a partial tile", { 0, 0, 3, 11, 11, 13 } },
  { "no rows", { 0, 0, 0 } },
}

local function value_at(row, lane) return (row * 37 + lane * 11) % 101 - 50 end
local function is_set(row, lane) return (row + lane) % 5 ~= 0 end

local references = {}

-- Flat lists, with a cell for each segment and lane.
local function reference(offsets, lanes)
  references[lanes] = references[lanes] or {}
  if references[lanes][offsets] then return references[lanes][offsets] end
  local e = { sum = {}, most = {}, present = {}, total = 0 }
  for cell = 1, (#offsets - 1) * lanes do
    local segment, lane = (cell - 1) // lanes + 1, (cell - 1) % lanes + 1
    local sum, most, present = 0, -math.huge, 0
    for row = offsets[segment] + 1, offsets[segment + 1] do
      if is_set(row, lane) then
        sum, most, present = sum + value_at(row, lane), math.max(most, value_at(row, lane)), 1
      end
    end
    e.sum[cell], e.most[cell], e.present[cell], e.total = sum, most, present, e.total + sum
  end
  references[lanes][offsets] = e
  return e
end

local function check_cells(array, expected, scale, what)
  local cells = array:reshape { #expected }:tolist()
  for i, value in ipairs(expected) do
    if cells[i] ~= value * scale then t.equal(cells[i], value * scale, what .. ", cell " .. i) end
  end
end

local function check(results, e, launches, what)
  check_cells(results.sum.value, e.sum, launches, what .. ": sum")
  check_cells(results.most.value, e.most, 1, what .. ": max")
  check_cells(results.sum.present, e.present, 1, what .. ": present")
  t.equal(results.total.value, e.total * launches, what .. ": total")
end

local inputs = {}

-- A masked value is NaN, so combining one would show.
local function stored(lanes)
  inputs[lanes] = inputs[lanes] or {
    gs.array { type = "f32", shape = { ROWS, lanes },
      fill = function(row, lane) return is_set(row, lane) and value_at(row, lane) or 0 / 0 end },
    gs.array { type = "u8", shape = { ROWS, lanes },
      fill = function(row, lane) return is_set(row, lane) and 1 or 0 end },
  }
  return table.unpack(inputs[lanes])
end

local function model(case)
  local data, mask = stored(case.lanes)
  local function add(out, value)
    out.sum:add(value)
    out.most:add(value)
    out.total:add(value)
  end
  local most = gs.max { per = "segment", layout = case.layout }
  if case.combines then
    most = gs.reducer { per = "segment", identity = -math.huge, combine = math.max }
  end
  return gs.model {
    real = "f32",
    source = function(ctx) return { left = ctx.index % 4 } end,
    step = case.walks and function(s)
      s.left = s.left - 1
      return s.left > 0
    end,
    integrand = function(_, ctx)
      local row, lane = ctx.index, ctx.lane
      if case.knows_segment then assert(ctx.segment <= row + 4 * GAP + 9000) end
      if case.computes then
        if is_set(row, lane) then add(ctx.out, value_at(row, lane)) end
      elseif mask:get(row, lane) ~= 0 then
        add(ctx.out, data:get(row, lane))
      end
    end,
    reduce = { sum = gs.sum { per = "segment", layout = case.layout }, most = most,
      total = gs.sum() },
  }
end

local function test(register, name, case)
  register(name, function()
    local reduction = model(case)
    for _, distribution in ipairs(DISTRIBUTIONS) do
      local what, offsets = table.unpack(distribution)
      local samples = gs.segments { lanes = case.lanes,
        offsets = gs.array { type = "i32", shape = { #offsets }, fill = offsets } }
      local expected = reference(offsets, case.lanes)
      check(gs.run(reduction, { samples = samples }), expected, 1, what)
      if case.accumulates then
        check(gs.run(reduction, { samples = samples, accumulate = true }), expected, 2,
          what .. ", accumulated")
      end
    end
  end)
end

test(variants.test_blocks, "one lane from memory", { lanes = 1, accumulates = true })
test(t.test, "one lane from memory, with a Lua combine", { lanes = 1, combines = true })
test(t.test, "one lane from memory, knowing its segment", { lanes = 1, knows_segment = true })
test(t.test, "one lane from memory, in global memory", { lanes = 1, layout = "global" })
test(t.test, "one computed lane", { lanes = 1, computes = true, accumulates = true })
test(variants.test_blocks, "one lane with step", { lanes = 1, computes = true, walks = true })
test(t.test, "three lanes from memory", { lanes = 3, accumulates = true, combines = true })

variants.test_blocks("64 lanes, and 3, in long and short segments", function()
  local offsets = variants.size({ 0, 0, 1, 9, 12 }, { 0, 0, 1, 9, 9, 2500, 2503, 2600 },
    { 0, 0, 1, 9, 9, 2000000, 2000003, 2100000 })
  for _, lanes in ipairs { 64, 3 } do
    local results = t.run {
      samples = gs.segments { offsets = offsets, lanes = lanes },
      integrand = function(row, ctx) ctx.out.sum:add(row * ctx.lane + ctx.segment) end,
      reduce = { sum = gs.sum { per = "segment", type = "i64" } },
    }
    t.equal(results.sum.value, variants.tabulate({ #offsets - 1, lanes }, function(segment, lane)
      local a, b = offsets[segment], offsets[segment + 1]
      return (b * (b + 1) - a * (a + 1)) // 2 * lane + (b - a) * segment
    end))
  end
end)

t.test("many tiles for each warp of the scan", function()
  local rows = variants.size(1000, 100000, 40000000)
  local zeros = gs.array { type = "u8", shape = { rows } }
  local offsets = { 0, 5, rows // 3, rows // 3, rows // 3 + 300, rows - 1, rows }
  local results = t.run {
    samples = gs.segments { offsets = offsets },
    integrand = function(row, ctx) ctx.out.sum:add(row + zeros:get(row)) end,
    reduce = { sum = gs.sum { per = "segment", type = "i64" } },
  }
  t.equal(results.sum.value, variants.tabulate({ #offsets - 1 }, function(segment)
    local a, b = offsets[segment], offsets[segment + 1]
    return (b * (b + 1) - a * (a + 1)) // 2
  end))
end)

t.test("offsets of each type", function()
  local offsets, reduction = { 0, 3, 3, 130, 131, 255 }, model { lanes = 1 }
  for _, type in ipairs { "u8", "u16", "i32", "u32", "i64", "f64" } do
    local array = gs.array { type = type, shape = { #offsets }, fill = offsets }
    check(gs.run(reduction, { samples = gs.segments { offsets = array } }), reference(offsets, 1),
      1, type)
  end
end)

t.test("an array that is shorter than the rows is read only where the model reads it", function()
  local short = gs.array { type = "f32", shape = { 100 }, fill = function(i) return i end }
  local limit = gs.param("limit", 100, "i32")
  local reduction = gs.model {
    integrand = function(row, ctx)
      if row <= limit() then ctx.out.sum:add(short:get(row)) end
    end,
    reduce = { sum = gs.sum { per = "segment" } },
  }
  local function run(offsets, params)
    return gs.run(reduction, { samples = gs.segments { offsets = offsets }, params = params }).sum
  end
  t.equal(run { 0, 10, 100 }.value, { 55, 4995 })
  t.equal(run { 0, 10, 200, 5000 }, { value = { 55, 4995, 0 }, present = { 1, 1, 0 } })
  t.fails(function() run({ 0, 10, 200 }, { limit = 150 }) end, "101", "out of range", "sample 101")
end)
