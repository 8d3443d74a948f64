-- The harness of the Lua tests. run_lua calls `main`; a test script does `require "harness"`.
local tests_folder = ...
local check = require "gpusim.check"
local devices = require "gpusim.native.devices"
local host = require "gpusim.native.host"
local native_report = require "gpusim.native.report"

local session = require("gpusim.session").new()
require("gpusim.environment").enter(session) -- for the life of the process
local gs = require "gpusim"

local t = { backend = arg[1] or "cpu", source_folder = tests_folder .. "/..",
  session = session }
package.loaded.harness = t
package.path = tests_folder .. "/lua/?.lua;" .. package.path

local SKIPPED = 77
local tests = {}

function t.test(name, body) tests[#tests + 1] = { name = name, body = body } end

local function plain(value)
  return require("gpusim.array").is_array(value) and value:tolist() or value
end

-- Results as plain lists, which no later launch changes.
function t.as_lists(value)
  if type(value) ~= "table" then return plain(value) end
  local copy = {}
  for key, member in pairs(value) do copy[key] = t.as_lists(member) end
  return copy
end

-- The place where two values first differ, or nil.
local function difference(actual, expected, is_same, path)
  if type(expected) == "table" then actual = plain(actual) end
  if type(actual) ~= "table" or type(expected) ~= "table" then
    if is_same(actual, expected) then return nil end
    local function shown(x)
      return math.type(x) == "float" and ("%.17g"):format(x) or check.describe(x)
    end
    return ("%sgot %s, expected %s"):format(path == "" and "" or path .. ": ", shown(actual),
      shown(expected))
  end
  for _, keys in ipairs { expected, actual } do
    for key in pairs(keys) do
      local found = difference(actual[key], expected[key], is_same, ("%s[%s]"):format(path, key))
      if found then return found end
    end
  end
end

local function compare(actual, expected, is_same, what)
  local found = difference(actual, expected, is_same, what or "")
  if found then error(found, 3) end
end

local function both_nan(a, b) return a ~= a and b ~= b end

-- Deep. An array equals the list of its cells.
function t.equal(actual, expected, what)
  compare(actual, expected, function(a, b) return a == b or both_nan(a, b) end, what)
end

function t.near(actual, expected, tolerance, what)
  compare(actual, expected, function(a, b)
    return a == b or both_nan(a, b) or math.type(a) and math.type(b)
      and math.abs(a - b) <= tolerance
  end, what)
end

-- Deep, to rounding: within `tolerance` times the larger of 1 and the expected value.
function t.close(actual, expected, tolerance, what)
  compare(actual, expected, function(a, b)
    return a == b or both_nan(a, b)
      or math.type(a) and math.type(b) and math.abs(a - b) <= (tolerance or 1e-12) * math.max(1,
        math.abs(b))
  end, what)
end

-- An estimate lies within four of its standard errors, which must be positive.
function t.consistent(estimate, expected, what)
  if not (estimate.stderr > 0 and math.abs(estimate.value - expected) <= 4 * estimate.stderr) then
    error(("%s: got %.10g +- %.2g, expected %.10g"):format(what or "the estimate", estimate.value,
      estimate.stderr, expected), 2)
  end
end

-- The function raises an error with each of these plain substrings. Returns the message.
function t.fails(body, ...)
  local has_finished, problem = xpcall(body, host.locate)
  if has_finished then error("expected an error", 2) end
  local message = type(problem) == "table" and (problem.message or problem.usage)
    or tostring(problem)
  for _, part in ipairs { ... } do
    if not message:find(part, 1, true) then
      error(("expected '%s' in the error: %s"):format(part, message), 2)
    end
  end
  return message
end

-- Calls `body` with some of the session's settings changed, such as backend or block.
function t.with(settings, body)
  local outer = session.settings
  session.settings = setmetatable(settings, { __index = outer })
  local _ <close> = setmetatable({}, { __close = function() session.settings = outer end })
  return body()
end

-- Runs a model, given as its table of keys, on stream 0.
function t.run(keys, options)
  options = options or {}
  options.stream = options.stream or 0
  return gs.run(gs.model(keys), options)
end

-- The model that a file under examples/ returns, with these -D options.
function t.example(name, defines)
  local texts = {}
  for key, value in pairs(defines or {}) do texts[key] = tostring(value) end
  return t.with({ defines = texts }, function()
    return dofile(("%s/examples/%s.lua"):format(t.source_folder, name))
  end)
end

-- What gpusimc would make of a model. With `build`, also NVRTC's PTX and register counts.
function t.compile(model, build)
  local compilation = require("gpusim.compile").model(session, model, "sm_90")
  return compilation,
    build and native_report.build(compilation.program, compilation.kernel, "sm_90")
end

t.notes = {}

---@param name string
---@return string? value nil if empty
local function variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---The path of a file or folder of other projects' data. It must exist if GPUSIM_REFERENCE_DIR is
---set. Otherwise the caller gets nil, and leaves its comparison out.
---@param name string within that folder
---@return string? path
function t.reference(name)
  local folder = variable "GPUSIM_REFERENCE_DIR"
  if not folder then return print(("skipped %s: GPUSIM_REFERENCE_DIR is not set"):format(name)) end
  local file <close>, problem = io.open(folder .. "/" .. name)
  if not file then error("GPUSIM_REFERENCE_DIR lacks the data: " .. problem, 2) end
  return folder .. "/" .. name
end

---@param problem string
---@return integer status
local function without_gpu(problem)
  local is_required = (variable "GPUSIM_REQUIRE_GPU" or "0") ~= "0"
  print((is_required and "FAILED: GPUSIM_REQUIRE_GPU is set, but " or "skipped: ") .. problem)
  return is_required and 1 or SKIPPED
end

function t.main()
  session.settings.backend = t.backend
  session.settings.note = function(text) table.insert(t.notes, text) end
  if t.backend == "cuda" then
    local device, problem = devices.open_device("cuda")
    if not device then return without_gpu(problem) end
  end
  dofile(arg[0])
  local only = variable "GPUSIM_TEST"
  local ran, failed = 0, 0
  for _, test in ipairs(tests) do
    if test.name:find(only or "", 1, true) then
      ran = ran + 1
      local has_passed, problem = xpcall(test.body, host.locate)
      if not has_passed then
        failed = failed + 1
        print(("FAILED %s\n%s\n"):format(test.name, type(problem) == "table"
          and (problem.message or problem.usage) or problem))
      end
    end
  end
  if ran == 0 then
    print(#tests == 0 and "FAILED: the script has no tests"
      or ("FAILED: GPUSIM_TEST='%s' matches none of %d tests"):format(only, #tests))
    return 1
  end
  print(("%d of %d tests failed"):format(failed, ran))
  return failed > 0 and 1 or 0
end

return t
