-- What gpusim-mcx does. The command runs this model twice: first for the settings that its flags
-- ask of the session, and then with those settings.
local benchmarks = require "gpusim.photon.mcx.benchmarks"
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local documents = require "gpusim.photon.mcx.document"
local dump = require "gpusim.photon.mcx.dump"
local flags = require "gpusim.photon.mcx.flags"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local jobs = require "gpusim.photon.mcx.job"
local new_folder = require "gpusim.photon.mcx.folder"
local new_model = require "gpusim.photon.model"
local photons = require "gpusim.photon.mcx.photons"
local save = require "gpusim.photon.mcx.save"
local sum_up = require "gpusim.photon.mcx.totals"
local values = require "gpusim.photon.mcx.values"

---@param choice string? a GPU from 1, or a digit for each that says whether to use it
---@return string? devices from 0
local function devices_of(choice)
  if not choice or choice == "0" or choice == "1" then return nil end
  if not choice:find("^[01]+$") then
    return tostring(check.integer(tonumber(choice), "-G", 1) - 1)
  end
  local numbers = {}
  for place in choice:gmatch("()1") do table.insert(numbers, place - 1) end
  return table.concat(numbers, ",")
end

---@param given table<string, any>
---@return boolean
local function dumps_json(given) return given.dumpjson ~= nil and given.dumpjson ~= "0" end

---@param given table<string, any>
---@return table results
local function prepare(given)
  if given.help or not next(given) then
    print(flags.help())
  elseif given.version then
    print("gpusim-mcx " .. gs.version)
  elseif given.bench == true then
    print("Built-in benchmarks:\n\t" .. table.concat(benchmarks.NAMES, "\n\t"))
  elseif given.listgpu then
    return { lists_gpus = true }
  elseif not given.input == not given.bench then
    check.fail("give either an input with -f, or a benchmark with -Q")
  elseif dumps_json(given) or given.dumpmask == 1 then
    return { runs = true, backend = "lua" }
  else
    return { runs = true, lists_gpus = given.printgpu, backend = given.backend,
      threads = given.threads, devices = devices_of(given.gpu) }
  end
  return {}
end

---@param given table<string, any>
---@return any raw
---@return string name of the input
---@return string id of a session that has none
local function load_input(given)
  local input = given.input
  if given.bench then return benchmarks.make(given.bench), given.bench, given.bench end
  if input == true or input == "-" then
    local name = "standard input"
    return values.decode_json(bytes.read_text("/dev/stdin"), name), name, "default"
  end
  if input:find("^%s*{") then return values.decode_json(input, "-f"), "-f", "default" end
  local raw, is_json = documents.load(input)
  return raw, input, is_json and "default" or input:match("[^/]*$")
end

---@param raw any
---@param given table<string, any>
---@param keys table<string, any>
---@return gpusim.photon.McxDocument
local function document_of(raw, given, keys)
  local document = documents.check(raw)
  if given.shapes then
    local more = values.decode_json(given.shapes, "-P")
    table.insert(document.Extra.painted, values.members(more, { "Shapes" }, "-P").Shapes)
  end
  if given.json then
    documents.override(document, documents.check(values.decode_json(given.json, "--json")))
  end
  for path, value in pairs(keys) do documents.set(document, path, value) end
  document.Extra.is_row_major = (given.array or 0) ~= 0
  return document
end

---@param method string?
---@return string
local function compression(method)
  if method == "lzip" or method == "lz4" or method == "lz4hc" then
    values.warn("-Z", ("gpusim does not write %s, so the files use zlib"):format(method))
    method = nil
  end
  return check.choice(method or "zlib", jdata.METHODS, "-Z")
end

---Scripts look for MCX's own phrases in these lines.
---@param job gpusim.photon.McxJob
---@param totals gpusim.photon.McxTotals
---@param say fun(format: string, ...: any)
local function report(job, totals, say)
  if job.session.debug.P then
    say("Progress: [ended] %.0f%%", 100 * totals.photons / job.options.photons)
  end
  if job.session.saves_photons then
    say("detected %d photons, total: %d", totals.detected, totals.detected)
  end
  say("simulated %d photons (%d), with a normalization factor alpha=%.7g", totals.photons,
    totals.photons, totals.normaliser)
  say("MCX simulation speed: %.2f photon/ms", totals.photons / totals.milliseconds)
  say("total simulated energy: %.2f\tabsorbed: %.5f%%", totals.launched,
    100 * totals.absorbed.value)
  say("(its standard error is %.5f of a per cent)", 100 * totals.absorbed.stderr)
end

---@param writer gpusim.photon.McxWriter
---@param document gpusim.photon.McxDocument
---@param has_errors boolean
---@param say fun(format: string, ...: any)
local function simulate(writer, document, has_errors, say)
  local job = writer.job
  if not job.options.photons then check.fail("the input has no Session.Photons; give -n") end
  jobs.narrow(job)
  local results, facts = gs.run(new_model(job.options))
  local totals = sum_up(job, results, facts)
  report(job, totals, say)
  save.maps(writer, results, has_errors)
  save.detected(writer, results, totals)
  local points = photons.trajectories(job, results, (document.Extra.istrajstokes or 0) ~= 0)
  if points then
    save.trajectories(writer, points, totals)
    say("saved trajectory positions: %d", points.count)
  end
end

---@param given table<string, any>
---@param keys table<string, any>
local function run(given, keys)
  local raw, name, default_id = load_input(given)
  local document = values.naming(name, document_of, raw, given, keys)
  local method = compression(given.zip)
  document.Session.ID = values.text(document.Session.ID, "Session.ID") or default_id
  local folder = new_folder(document.Session, name, given.seed)
  local job = values.naming(name, jobs.read, document, folder)
  check.choice(job.session.format, save.FORMATS, "Session.OutputFormat")
  if dumps_json(given) then
    local pieces, target = dump(document, job, folder, method), given.dumpjson
    if target ~= true and not target:find("^[-%d]$") then
      return gs.write_file(values.inside(folder.root, target), pieces)
    end
    for _, piece in ipairs(pieces) do io.write(piece) end
    return
  end
  local lines = {}
  local function say(format, ...)
    table.insert(lines, format:format(...) .. "\n")
    if not given.log then io.write(lines[#lines]) end
  end
  local writer = { job = job, method = method, write = folder.write }
  function writer.report(size, packed, encoded)
    say("compressing data [%s] ...compression ratio: %.1f%%\tafter encoding: %.1f%%", method,
      100 * packed / math.max(size, 1), 100 * encoded / math.max(size, 1))
  end
  if (given.dumpmask or 0) > 0 then save.labels(writer) end
  if given.dumpmask ~= 1 then simulate(writer, document, (given.stderr or 0) ~= 0, say) end
  if (given.log or 0) > 0 then folder.write(".log", lines) end
end

---@return gpusim.Model
return function()
  local words, is_prepared = {}, gs.const("is_prepared", false)
  for place = 1, gs.const("words", 0) do words[place] = gs.const("word" .. place, "") end
  return gs.model { drive = function()
    local given, keys = flags.parse(words)
    if not is_prepared then return prepare(given) end
    run(given, keys)
    return {}
  end }
end
