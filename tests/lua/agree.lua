-- Compares functions run inside a kernel with the same functions run by stock Lua. Arguments reach
-- the kernel through arrays, so that nothing folds, and many functions share one kernel.
local gs = require "gpusim"
local t = require "harness"

local agree = {}

local NIL, FALSE, TRUE, INTEGER, FLOAT, OTHER = 0, 1, 2, 3, 4, 5

-- Every combination of one value from each list.
function agree.grid(first, ...)
  if not first then return { {} } end
  local rows = {}
  for _, value in ipairs(first) do
    for _, rest in ipairs(agree.grid(...)) do rows[#rows + 1] = { value, table.unpack(rest) } end
  end
  return rows
end

-- The arguments of most cases: two small integers and two floats.
agree.ROWS = agree.grid({ -3, 0, 1, 2, 7 }, { 1, 2, 3, 4 }, { -1.5, 0.25, 2.0 }, { 0.5, 3.0 })

local function columns_of(rows)
  local columns = {}
  for i, value in ipairs(rows[1]) do
    columns[i] = gs.array { type = math.type(value) == "integer" and "i64" or "f64",
      shape = { #rows }, fill = function(row) return rows[row][i] end }
  end
  return columns
end

-- What stock Lua returns for each row, and the strings among it.
local function expectation(case, rows, first_slot)
  local expected = { case = case, first_slot = first_slot, count = 1, strings = {} }
  for row, arguments in ipairs(rows) do
    expected[row] = table.pack(case(table.unpack(arguments)))
    expected.count = math.max(expected.count, expected[row].n)
    for _, value in pairs(expected[row]) do
      if type(value) == "string" and not expected.strings[value] then
        table.insert(expected.strings, value)
        expected.strings[value] = true
      end
    end
  end
  return expected
end

local function model_for(expectations, rows, slots, keys)
  local columns, shape = columns_of(rows), { #rows, slots }
  local kinds, integers = gs.array { type = "i32", shape = shape },
    gs.array { type = "i64", shape = shape }
  local floats = gs.array { type = "f64", shape = shape }

  local function record(row, slot, value, strings)
    local kind = value == nil and NIL or value == false and FALSE or value == true and TRUE or OTHER
    if math.type(value) == "integer" then
      kind = INTEGER
      integers:set(row, slot, value)
    elseif math.type(value) == "float" then
      kind = FLOAT
      floats:set(row, slot, value)
    end
    for i in gs.unroll(1, #strings) do
      if value == strings[i] then kind = OTHER + i end
    end
    kinds:set(row, slot, kind)
  end

  local model = { samples = #rows }
  model.reduce = { kinds = kinds, integers = integers, floats = floats }
  function model.integrand(row)
    local arguments = {}
    for i, column in ipairs(columns) do arguments[i] = column:get(row) end
    for index in gs.unroll(1, #expectations) do
      local expected = expectations[index]
      local results = { expected.case(table.unpack(arguments)) }
      for i in gs.unroll(1, expected.count) do
        record(row, expected.first_slot + i - 1, results[i], expected.strings)
      end
    end
  end
  for key, value in pairs(keys) do model[key] = value end
  return model
end

local function recorded(results, row, slot, strings)
  local kind = results.kinds.value:get(row, slot)
  if kind == INTEGER then return results.integers.value:get(row, slot) end
  if kind == FLOAT then return results.floats.value:get(row, slot) end
  if kind == NIL then return nil end
  if kind <= TRUE then return kind == TRUE end
  return strings[kind - OTHER] or "another string, a table or a function"
end

-- An integer may have become a float, as it does where another path gives a float. `is_strict`
-- allows neither that nor a zero of the other sign.
function agree.matches(actual, expected, tolerance, is_strict)
  if is_strict and math.type(actual) ~= math.type(expected) then return false end
  if math.type(expected) ~= "float" then return actual == expected end
  if is_strict and expected == 0 then return actual == 0 and 1 / actual == 1 / expected end
  return math.type(actual) == "float" and (actual == expected
    or actual ~= actual and expected ~= expected
    or math.abs(actual - expected) / math.max(1, math.abs(expected)) <= tolerance)
end

local function shown(value)
  return math.type(value) == "float" and ("%.17g (float)"):format(value) or tostring(value)
end

local function first_difference(expected, rows, results, cases)
  for row, arguments in ipairs(rows) do
    for i = 1, expected.count do
      local actual = recorded(results, row, expected.first_slot + i - 1, expected.strings)
      if not agree.matches(actual, expected[row][i], cases.tolerance or 1e-13, cases.is_strict) then
        local info = debug.getinfo(expected.case, "S")
        return ("%s:%d: result %d for (%s) is %s, but Lua gives %s"):format(info.short_src,
          info.linedefined, i, table.concat(arguments, ", "), shown(actual),
          shown(expected[row][i]))
      end
    end
  end
end

-- `cases` lists the functions. It may have `rows`, and `keys` for the model.
function agree.prepare(cases)
  local rows, expectations, slots = cases.rows or agree.ROWS, {}, 0
  for i, case in ipairs(cases) do
    expectations[i] = expectation(case, rows, slots + 1)
    slots = slots + expectations[i].count
  end
  return model_for(expectations, rows, slots, cases.keys or {}), expectations, rows
end

-- Raises an error that names every function whose results differ by more than `cases.tolerance`.
function agree.check(cases)
  local model, expectations, rows = agree.prepare(cases)
  local results, problems = t.run(model), {}
  for _, expected in ipairs(expectations) do
    problems[#problems + 1] = first_difference(expected, rows, results, cases)
  end
  if #problems > 0 then error({ message = table.concat(problems, "\n") }) end
end

-- After a failure, compiles the functions one by one, so that the report has every refusal.
function agree.test(name, cases)
  t.test(name, function()
    local has_passed, problem = pcall(agree.check, cases)
    if has_passed then return end
    local refusals = {}
    for _, case in ipairs(cases) do
      local model = agree.prepare { case, rows = cases.rows, keys = cases.keys }
      local compiles, refusal = pcall(t.compile, gs.model(model))
      if not compiles then refusals[#refusals + 1] = tostring(refusal) end
    end
    error(#refusals > 0 and { message = table.concat(refusals, "\n") } or problem, 0)
  end)
end

return agree
