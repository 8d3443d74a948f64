-- MCX's files of detected photons and of trajectories: .mch and .mct, or JData.
local check = require "gpusim.check"
local encode = require "gpusim.photon.mcx.encode"
local jdata = require "gpusim.photon.mcx.jdata"
local photons = require "gpusim.photon.mcx.photons"
local seeds = require "gpusim.photon.mcx.seeds"
local sessions = require "gpusim.photon.mcx.session"
local values = require "gpusim.photon.mcx.values"

local history = {}

local MAGIC, HEADER = "MCXH", "<c4I4I4I4I4I4I4I4fI4fi4I4I4I4xxxx"
-- The header's numbers in their order, under JData's names.
local FACTS = { "Version", "MediaNum", "DetNum", "ColumnNum", "TotalPhoton", "DetectedPhoton",
  "SavedPhoton", "LengthUnit", "SeedByte", "Normalizer", "Repeat", "SrcNum", "SaveDetFlag",
  "TotalSource", "Media" }
local MOST_COUNTED = 0xffffffff

---@class gpusim.photon.McxHistory
---@field job gpusim.photon.McxJob
---@field totals gpusim.photon.McxTotals
---@field rows gpusim.photon.McxTable
---@field seeds? string
---@field is_trajectory? boolean

---@param given gpusim.photon.McxHistory
---@return table<string, number>
local function facts_of(given)
  local job, totals, columns = given.job, given.totals, 0
  for _, group in ipairs(given.rows.groups) do
    if group.name ~= "srcid" or given.is_trajectory then columns = columns + #group.columns end
  end
  local repeats = totals.photons == job.options.photons and job.repeats or 1
  return { Version = 1, MediaNum = #job.media - 1, DetNum = job.spheres, ColumnNum = columns,
    TotalPhoton = totals.photons // repeats, SavedPhoton = given.rows.count,
    DetectedPhoton = given.is_trajectory and 0 or totals.detected, LengthUnit = job.options.unit,
    SeedByte = given.seeds and seeds.BYTES or 0, Normalizer = totals.normaliser, Repeat = repeats,
    SrcNum = job.patterns, SaveDetFlag = sessions.field_bits(job.session),
    TotalSource = job.sources }
end

---@param given gpusim.photon.McxHistory
---@return string[] pieces
function history.binary(given)
  local facts, numbers = facts_of(given), {}
  -- Readers multiply the two, so a count beyond 32 bits becomes several repeats.
  local parts = (facts.TotalPhoton - 1) // MOST_COUNTED + 1
  facts.TotalPhoton, facts.Repeat = facts.TotalPhoton // parts, facts.Repeat * parts
  facts.DetectedPhoton = math.min(facts.DetectedPhoton, MOST_COUNTED)
  for i, name in ipairs(FACTS) do numbers[i] = facts[name] end
  return { HEADER:pack(MAGIC, table.unpack(numbers)),
    photons.rows(given.rows.groups, given.rows.count):tobytes(), given.seeds }
end

---@param given gpusim.photon.McxHistory
---@param style gpusim.photon.JDataStyle
---@return table object for gpusim.photon.mcx.encode
function history.annotated(given, style)
  local facts, names, arrays, count = facts_of(given), {}, {}, given.rows.count
  local media = {}
  for i, row in ipairs(given.job.media) do
    media[i] = encode.object({ "mua", "mus", "g", "n" },
      { mua = row[1], mus = row[2], g = row[3], n = row[4] })
  end
  facts.Media = media --[[@as any]]
  local function add(name, type_name, width, data)
    table.insert(names, name)
    arrays[name] = jdata.pack({ type = type_name, shape = { count, width }, data = data }, style)
  end
  for _, group in ipairs(given.rows.groups) do
    local cells = photons.rows({ group }, count, group.type)
    local has_faces = group.name == "detid" and count > 0 and cells:min() < 0
    add(group.name, group.type == "f32" and "single" or has_faces and "int32" or "uint32",
      #group.columns, cells:tobytes())
  end
  if given.seeds then add("seed", "uint8", seeds.BYTES, given.seeds) end
  local section = given.is_trajectory and "Trajectory" or "PhotonData"
  return { MCXData = encode.object({ "Info", section },
    { Info = encode.object(FACTS, facts), [section] = encode.object(names, arrays) }) }
end

---@param data string a whole .mch file, which may hold several runs
---@param path string
---@return string?
local function binary_seeds(data, path)
  local place, found = 1, {}
  while place <= #data do
    local whole = #data - place + 1 >= HEADER:packsize() and { HEADER:unpack(data, place) } or {}
    local magic, _, _, _, columns, _, _, saved, _, seed_bytes = table.unpack(whole)
    local first = magic == MAGIC and place + HEADER:packsize() + 4.0 * columns * saved
    if not first or first + 1.0 * seed_bytes * saved - 1 > #data then
      check.fail("%s is cut short, or is no .mch file", path)
    end
    if seed_bytes ~= seeds.BYTES then return nil end
    place = math.tointeger(first + seed_bytes * saved) --[[@as integer]]
    table.insert(found, data:sub(math.tointeger(first) --[[@as integer]], place - 1))
  end
  return table.concat(found)
end

---@param path string
---@return string?
local function annotated_seeds(path)
  local found = values.read_json(path)
  for _, key in ipairs { "MCXData", "PhotonData", "seed" } do
    found = type(found) == "table" and found[key] or nil
  end
  local data = found and jdata.read(found, path .. ": MCXData.PhotonData.seed").bits:tobytes()
  return data and #data % seeds.BYTES == 0 and data or nil
end

---@param path string of a .mch, .jdat or .jdt file
---@return string
function history.read_seeds(path)
  local data
  if path:lower():find("%.jda?t$") then
    data = annotated_seeds(path)
  elseif path:lower():find("%.mch$") then
    data = binary_seeds(values.read_file(path), path)
  else
    check.fail("Session.RNGSeed must be a number, or a .mch or .jdat file to replay, not '%s'",
      path)
  end
  if not data then check.fail("%s has no seeds; write it with DoSaveSeed, or -q 1", path) end
  return data --[[@as string]]
end

return history
