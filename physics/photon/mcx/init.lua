-- photon.read_mcx: one of MCX's JSON input files, as the options of photon.model.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local read_source = require "gpusim.photon.mcx.source"
local set_volume = require "gpusim.photon.mcx.volume"
local values = require "gpusim.photon.mcx.values"

-- DoAutoThread, DebugFlag, OutputFormat and the cache box change no result.
local SESSION_KEYS = { "ID", "Photons", "RNGSeed", "DoMismatch", "DoSpecular", "DoNormalize",
  "DoSaveVolume", "DoPartialPath", "DoSaveRef", "DoSaveExit", "DoSaveSeed", "DoDCS", "BCFlags",
  "MinEnergy", "MaxDetPhoton", "SaveDataMask", "OutputType", "RootPath", "OutputFormat",
  "DoAutoThread", "DebugFlag", "Debug" }
local DOMAIN_KEYS = { "Dim", "LengthUnit", "Step", "OriginType", "Media", "VolumeFile",
  "MediaFormat", "InverseCDF", "MieScatter", "CacheBoxP0", "CacheBoxP1" }
local OUTPUTS = { x = "flux", f = "fluence", e = "energy" }
local CONDITIONS = { a = "absorbing", r = "fresnel", m = "mirror", c = "cyclic" }
local GATE_ROUNDING = 1e-9 -- half a gate counts as one, though T1 - T0 is rounded
local STOP_WHEN_FULL = 3 -- as DoPartialPath
local MASK_BITS = { M = 1 << 3, I = 1 << 7 }

---@param session table<string, any>
---@param key string
---@param default boolean
---@return boolean
local function flag(session, key, default)
  return values.flag(session[key], "Session." .. key, default)
end

---@param session table<string, any>
---@param key string
---@return string?
local function text(session, key)
  if session[key] ~= nil and type(session[key]) ~= "string" then
    check.fail("Session.%s must be a string, not %s", key, check.describe(session[key]))
  end
  return session[key] ~= "" and session[key] or nil
end

---@param session table<string, any>
---@param letter "M"|"I"
---@return boolean
local function mask_has(session, letter)
  local mask = session.SaveDataMask or 0
  if type(mask) == "string" then return mask:upper():find(letter) ~= nil end
  return check.integer(mask, "Session.SaveDataMask", 0) & MASK_BITS[letter] ~= 0
end

---@param session table<string, any>
---@return gpusim.photon.Options
local function read_session(session)
  if type(session.RNGSeed) == "string" or session.RNGSeed == -999 then
    values.refuse("Session.RNGSeed", "a replay of saved photons")
  end
  if flag(session, "DoSaveSeed", false) then
    values.refuse("Session.DoSaveSeed", "seeds for a replay")
  end
  if mask_has(session, "I") then values.refuse("Session.SaveDataMask", "polarisation") end
  for _, key in ipairs { "DoSaveRef", "DoNormalize" } do
    if type(session[key]) == "number" and session[key] > 1 then
      values.refuse(("Session.%s = %s"):format(key, session[key]), "a special form of output")
    end
  end
  local output_type = text(session, "OutputType") or "x"
  local output = OUTPUTS[output_type:sub(1, 1):lower()]
  if not output then
    check.fail("Session.OutputType '%s' is not supported, nor is any replay; use x (flux), "
      .. "f (fluence) or e (energy)", output_type)
  end
  local capacity = check.integer(session.MaxDetPhoton or 1e6, "Session.MaxDetPhoton", 0)
  local seed = check.integer(session.RNGSeed or 0, "Session.RNGSeed")
  return {
    name = text(session, "ID"),
    photons = (session.Photons or 0) ~= 0 and check.integer(session.Photons, "Session.Photons", 1)
      or nil,
    seed = seed > 0 and seed or nil,
    mismatch = flag(session, "DoMismatch", true),
    specular = flag(session, "DoSpecular", false),
    normalise = flag(session, "DoNormalize", true),
    surface = flag(session, "DoSaveRef", false),
    momentum = flag(session, "DoDCS", false) or mask_has(session, "M"),
    roulette = arguments.within(session.MinEnergy or 0, "Session.MinEnergy", 0),
    max_records = capacity == 0 and 0 or nil,
    until_detected = session.DoPartialPath == STOP_WHEN_FULL and math.max(capacity, 1) or nil,
    output = flag(session, "DoSaveVolume", true) and output or "none",
  }
end

---@param object any
---@return table
local function read_time(object)
  local forward = values.members(object, { "T0", "T1", "Dt" }, "Forward")
  local start = arguments.within(forward.T0 or 0, "Forward.T0", 0)
  local span = arguments.positive(check.number(forward.T1, "Forward.T1") - start, "Forward.T1 - T0")
  local width = arguments.positive(forward.Dt, "Forward.Dt")
  local gates = math.floor(span / width + 0.5 + GATE_ROUNDING)
  if gates == 0 then
    values.warn("Forward.Dt", "it is over twice T1 - T0, which leaves MCX no gate; this run has "
      .. "one, from T0 to T1")
    gates, width = 1, span
  end
  return { start = start, stop = start + gates * width, gates = gates }
end

---@param list any
---@param origin number
---@return gpusim.photon.Detector[]
local function read_detectors(list, origin)
  local detectors = {}
  for number, entry in ipairs(values.items(list, "Optode.Detector")) do
    local what = ("Optode.Detector[%d]"):format(number)
    if check.is_list(entry) then
      local x, y, z, radius = table.unpack(arguments.numbers(entry, 4, what))
      entry = { Pos = { x, y, z }, R = radius }
    end
    local detector = values.members(entry, { "Pos", "R" }, what)
    detectors[number] = { position = arguments.vector(detector.Pos, what .. ".Pos") - origin,
      radius = arguments.within(detector.R, what .. ".R", 0) }
  end
  return detectors
end

---Six letters for the faces' conditions, and six digits for whether they detect.
---@param options gpusim.photon.Options
---@param flags string
local function set_boundaries(options, flags)
  flags = flags:lower()
  if not (flags:sub(1, 6):find("^[_armc]*$") and flags:sub(7):find("^[01]*$") and #flags <= 12) then
    check.fail("Session.BCFlags must be up to six of the letters _ a r m c, then up to six of 0 "
      .. "and 1, not '%s'", flags)
  end
  local boundary = {}
  for i, face in ipairs(arguments.FACES) do
    boundary[face] = CONDITIONS[flags:sub(i, i)]
    if flags:sub(6 + i, 6 + i) == "1" then table.insert(options.detectors, { face = face }) end
  end
  options.boundary = boundary
end

---@param cosines any the quantiles between -1 and 1
---@return gpusim.photon.Phase
local function read_phase(cosines)
  local quantiles = { -1 }
  for i, cosine in ipairs(arguments.list(cosines, "Domain.InverseCDF")) do
    quantiles[i + 1] = arguments.within(cosine, "each entry of Domain.InverseCDF", quantiles[i], 1)
  end
  table.insert(quantiles, 1)
  return optics.tabulated(quantiles)
end

---@param folder string empty, or with a slash at its end
---@param name string
---@return string
local function inside(folder, name) return name:sub(1, 1) == "/" and name or folder .. name end

---@param path string
---@param document any
---@return gpusim.photon.Options
local function read_document(path, document)
  local root = values.members(document, { "Session", "Forward", "Domain", "Optode", "Shapes" },
    "the file")
  local session = values.members(root.Session, SESSION_KEYS, "Session")
  local domain = values.members(root.Domain, DOMAIN_KEYS, "Domain")
  local optode = values.members(root.Optode, { "Source", "Detector" }, "Optode")
  if domain.MieScatter ~= nil then values.refuse("Domain.MieScatter", "polarisation") end

  local folder, file = path:match("^(.-)([^/]*)$")
  if text(session, "RootPath") then folder = inside(folder, session.RootPath .. "/") end
  local function locate(name) return inside(folder, name) end
  local origin = values.flag(domain.OriginType, "Domain.OriginType", false) and 0 or 1

  local options = read_session(session)
  options.name = options.name or file:match("^(.+)%.") or file
  options.time = read_time(root.Forward)
  local source, least_weight = read_source(optode.Source, origin, locate)
  options.source = source
  if options.roulette > 0 and least_weight <= options.roulette then
    values.warn("Session.MinEnergy", "photons that start with no more weight than this are flown, "
      .. "but MCX draws them again")
  end
  options.phase = domain.InverseCDF and read_phase(domain.InverseCDF)
  options.detectors = read_detectors(optode.Detector, origin)
  set_boundaries(options, text(session, "BCFlags") or "")
  if not flag(session, "DoPartialPath", true) then options.detectors = nil end
  if #(options.detectors or {}) == 0 then options.until_detected = nil end
  set_volume(options, domain, root.Shapes, origin, locate)
  options.seed = options.seed or gs.clock_seed(("%s, with no RNGSeed above 0,"):format(file))
  return options
end

---Files that it names are looked for in its own folder.
---@param path string
---@return gpusim.photon.Options
return function(path)
  if type(path) ~= "string" or path == "" then
    check.fail("photon.read_mcx takes the path of a JSON file, not %s", check.describe(path))
  end
  local is_read, result = pcall(read_document, path, values.read_json(path))
  if not is_read then check.fail("%s: %s", path, result) end
  return result
end
