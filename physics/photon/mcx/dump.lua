-- --dumpjson: a document as one JSON file that needs no other, with its defaults spelt out.
local documents = require "gpusim.photon.mcx.document"
local encode = require "gpusim.photon.mcx.encode"
local jdata = require "gpusim.photon.mcx.jdata"
local pattern_weights = require "gpusim.photon.mcx.pattern"
local sessions = require "gpusim.photon.mcx.session"
local values = require "gpusim.photon.mcx.values"
local volumes = require "gpusim.photon.mcx.volume"

local SESSION_DEFAULTS = { DoMismatch = true, DoSaveVolume = true, DoNormalize = true,
  DoPartialPath = true, DoSaveRef = false, DoSaveExit = false, DoSaveSeed = false,
  DoAutoThread = true, DoDCS = false, DoSpecular = false }
local NOT_IN_JSON = { "respin", "replaydet", "voidtime", "gscatter", "maxjumpdebug",
  "istrajstokes" }

---@param members table<string, any>
---@return table<string, any>
local function copy(members)
  local copied = {}
  for key, value in pairs(members) do copied[key] = value end
  return copied
end

---@param members table<string, any>
---@param session gpusim.photon.McxSession
---@return table
local function dump_session(members, session)
  local dumped = copy(members)
  for key, default in pairs(SESSION_DEFAULTS) do
    local given = members[key]
    if type(given) ~= "number" or given <= 1 then dumped[key] = values.flag(given, key, default) end
  end
  dumped.DebugFlag, dumped.SaveDataMask = members.DebugFlag or 0, sessions.field_bits(session)
  dumped.OutputFormat, dumped.OutputType = session.format, session.kind.letter
  return encode.object(documents.KEYS.Session, dumped)
end

---@param array gpusim.Array
---@param method string
---@param shape? integer[]
---@return table
local function packed(array, method, shape)
  return jdata.pack({ type = jdata.NAMES[array.type], shape = shape or array.shape,
    data = array:tobytes() }, { method = method })
end

---@param document gpusim.photon.McxDocument
---@param job gpusim.photon.McxJob
---@param place gpusim.photon.McxPlace
---@param method string of compression
---@return string[] pieces
return function(document, job, place, method)
  local domain, source = copy(document.Domain), copy(document.Optode.Source)
  local shapes
  domain.VolumeFile, domain.Dim = nil, job.options.size
  if job.voxels then
    shapes = packed(job.voxels, method)
  elseif document.Shapes and not (jdata.is_jdata(document.Shapes) or document.Extra.painted[1]) then
    shapes = document.Shapes
  else
    local labels = volumes.labels(job.options)
    shapes, domain.MediaFormat = packed(labels, method), labels.type == "u8" and "byte" or "short"
  end
  if source.Pattern then
    local weights = pattern_weights.read(source.Pattern, place.locate):convert { type = "f32" }
    source.SrcNum = job.patterns
    source.Pattern = packed(weights, method, { job.patterns, #weights // job.patterns })
  end
  for _, key in ipairs(NOT_IN_JSON) do
    if document.Extra[key] then values.warn(key, "it is left out, as the JSON has no such key") end
  end
  return encode.json(encode.object(documents.SECTIONS, {
    Session = dump_session(document.Session, job.session),
    Forward = encode.object(documents.KEYS.Forward, document.Forward),
    Domain = encode.object(documents.KEYS.Domain, domain),
    Optode = encode.object({ "Source", "Detector" }, { Detector = document.Optode.Detector,
      Source = encode.object(documents.KEYS.Source, source) }),
    Shapes = shapes,
  }))
end
