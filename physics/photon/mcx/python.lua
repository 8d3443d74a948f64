-- The model behind Python's gpusim.mcx. It stays loaded, and each run answers one cfg.
--
-- The input `request` has the length of a JSON object in 8 bytes, that object, and the bytes of
-- its arrays. For an array the object has {type, shape, is_column_major, start, stop}.
local cfgs = require "gpusim.photon.mcx.cfg"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local jobs = require "gpusim.photon.mcx.job"
local json = require "gpusim.json"
local maps = require "gpusim.photon.mcx.maps"
local model_for = require "gpusim.photon.mcx.reuse"
local photons = require "gpusim.photon.mcx.photons"
local seeds = require "gpusim.photon.mcx.seeds"
local sessions = require "gpusim.photon.mcx.session"
local sum_up = require "gpusim.photon.mcx.totals"
local values = require "gpusim.photon.mcx.values"
local volumes = require "gpusim.photon.mcx.volume"

local request = gs.input("request", { type = "u8", shape = { -1 } })
values.in_own_words = cfgs.in_own_words

---@type table<string, {form: string, data: string, array: gpusim.photon.JData}>
local latest = {}

---@return table<string, any> cfg in which an unchanged array is the same object as last time
local function read_request()
  local data = request:tobytes()
  local text, first = ("<s8"):unpack(data)
  local cfg, arrays = json.decode(text, "cfg", true), {}
  for key, value in pairs(cfg) do
    if type(value) == "table" then
      local own, known = data:sub(first + value.start, first + value.stop - 1), latest[key]
      local form = ("%s %s %s"):format(value.type, value.is_column_major,
        table.concat(value.shape, " "))
      arrays[key] = known and known.form == form and known.data == own and known or { form = form,
        data = own, array = jdata.from_bytes(value.type, value.shape, own, value.is_column_major) }
      cfg[key] = arrays[key].array
    elseif type(value) == "string" then
      cfg[key] = values.NAMED_NUMBERS[value] or value
    end
  end
  latest = arrays
  return cfg
end

---@return gpusim.photon.McxDocument
---@return gpusim.photon.McxJob
---@return gpusim.Model
local function read_job()
  local document = cfgs.document(read_request())
  local job = jobs.read(document, { name = "cfg", locate = function(name) return name end })
  jobs.narrow(job)
  return document, job, model_for(job)
end

---Python transposes each array, which gives pmcx's axes in Fortran order.
---@param document gpusim.photon.McxDocument
---@param job gpusim.photon.McxJob
---@param results table
---@return table<string, gpusim.Array>
local function plain_arrays(document, job, results)
  local arrays, extra = {}, document.Extra
  local detected = photons.detected(job, results, true)
  if detected and detected.count > 0 and detected.groups[1] then
    arrays.detp = photons.rows(detected.groups, detected.count)
  end
  if detected and job.session.saves_seeds then
    arrays.seeds = gs.array { type = "u8", shape = { detected.count, seeds.BYTES },
      bytes = seeds.encode(job.options.seed, results.records.value, detected.count) }
  end
  local points = photons.trajectories(job, results,
    values.flag(extra.istrajstokes, "istrajstokes", false))
  arrays.traj = points and photons.rows(points.groups, points.count)
  if job.options.polarisation then
    arrays.prop = gs.array { type = "f32", shape = { #job.media, 4 }, fill = job.media }
  end
  if values.flag(extra.dumpmask, "dumpmask", false) then
    arrays.vol = volumes.labels(job.options):convert { type = "u32" }:transpose()
  end
  return arrays
end

---@return table results
local function answer()
  local is_read, document, job, model = pcall(read_job)
  if not is_read then
    if type(document) ~= "string" then error(document) end -- a request to stop
    return { refusal = cfgs.in_own_words(document) }
  end
  local results, facts = gs.run(model, { samples = job.options.photons })
  local totals = sum_up(job, results, facts)
  local arrays, arranged = plain_arrays(document, job, results),
    maps.arrange(job, results, { has_errors = true })
  return {
    arrays = next(arrays) and arrays,
    maps = next(arranged) and arranged,
    fields = { bits = sessions.field_bits(job.session), media = #job.options.media,
      patterns = job.patterns },
    stat = { runtime = totals.milliseconds, nphoton = totals.photons, energytot = totals.launched,
      energyabs = totals.absorbed.value * totals.launched,
      energyabs_stderr = totals.absorbed.stderr * totals.launched,
      normalizer = totals.normaliser, unitinmm = job.options.unit },
  }
end

return gs.model { name = "mcx", drive = answer }
