-- A document is one simulation, under the keys of MCX's JSON files. Every other form of input
-- (.inp, flags and pmcx's cfg) is turned into one, so that each key gets its meaning only once.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local jdata = require "gpusim.photon.mcx.jdata"
local read_inp = require "gpusim.photon.mcx.inp"
local values = require "gpusim.photon.mcx.values"

local documents = {}

---@class gpusim.photon.McxDocument
---@field Session table<string, any>
---@field Forward table<string, any>
---@field Domain table<string, any>
---@field Optode {Source: table<string, any>, Detector: any}
---@field Shapes any
---@field Extra gpusim.photon.McxExtra

---What flags and pmcx can ask for, but MCX's JSON cannot.
---@class gpusim.photon.McxExtra
---@field painted any[] lists of shapes, to paint over the volume
---@field seeds? string of the photons to replay
---@field format? table of the voxels, if no MediaFormat names it
---@field [string] any under pmcx's names

---In the order in which MCX writes them. DoAutoThread and the cache box change no result.
documents.KEYS = {
  Session = { "ID", "Photons", "RNGSeed", "DoMismatch", "DoSaveVolume", "DoNormalize",
    "DoPartialPath", "DoSaveRef", "DoSaveExit", "DoSaveSeed", "DoAutoThread", "DoDCS",
    "DoSpecular", "BCFlags", "MinEnergy", "MaxDetPhoton", "RootPath", "Debug", "DebugFlag",
    "SaveDataMask", "OutputFormat", "OutputType" },
  Forward = { "T0", "T1", "Dt" },
  Domain = { "MediaFormat", "LengthUnit", "Step", "Media", "MieScatter", "InverseCDF", "Dim",
    "OriginType", "VolumeFile", "CacheBoxP0", "CacheBoxP1" },
  Source = { "Type", "Pos", "Dir", "Param1", "Param2", "Weight", "SrcNum", "ID", "Frequency",
    "IQUV", "WaveLength", "AngleInverseCDF", "Pattern" },
}
documents.SECTIONS = { "Session", "Forward", "Domain", "Optode", "Shapes" }

---@param path string
---@return any raw for documents.check
---@return boolean is_json
function documents.load(path)
  local text = bytes.read_text(path)
  if path:lower():find("%.json$") or text:find("^%s*[{[]") then
    return values.decode_json(text, path), true
  end
  return read_inp(text, path), false
end

---Gives the keys their usual spelling. Any section may be missing.
---@param raw any
---@return gpusim.photon.McxDocument
function documents.check(raw)
  local document = values.members(raw, documents.SECTIONS, "the file")
  for _, name in ipairs { "Session", "Forward", "Domain" } do
    document[name] = values.members(document[name], documents.KEYS[name], name)
  end
  local optode = values.members(document.Optode, { "Source", "Detector" }, "Optode")
  optode.Source = values.members(optode.Source, documents.KEYS.Source, "Optode.Source")
  document.Optode, document.Extra = optode, { painted = {} }
  return document
end

---@param document gpusim.photon.McxDocument
function documents.require_sections(document)
  local missing = {}
  for _, name in ipairs { "Forward", "Domain", "Optode.Source" } do
    if not next(document[name] or document.Optode.Source) then table.insert(missing, name) end
  end
  if #missing == 3 and document.Shapes then
    check.fail("the input has only Shapes, so it describes a volume but no simulation. Name it "
      .. "as the Domain.VolumeFile of an input that has Forward, Domain and Optode")
  elseif #missing > 0 then
    check.fail("a simulation needs the section %s", table.concat(missing, " and the section "))
  end
end

---@param document gpusim.photon.McxDocument
---@param path string such as "Optode.Source.Pos"
---@param value any
function documents.set(document, path, value)
  local owner = document --[[@as table]]
  for section in path:gmatch("(%w+)%.") do owner = owner[section] end
  owner[path:match("%w+$")] = value
end

---Applies --json. A list of shapes is painted over the volume, and an array replaces the volume.
---@param document gpusim.photon.McxDocument
---@param changes gpusim.photon.McxDocument
function documents.override(document, changes)
  for _, name in ipairs { "Session", "Forward", "Domain" } do
    for key, value in pairs(changes[name]) do document[name][key] = value end
  end
  for key, value in pairs(changes.Optode.Source) do document.Optode.Source[key] = value end
  document.Optode.Detector = changes.Optode.Detector or document.Optode.Detector
  if (changes.Domain.VolumeFile or "") ~= "" then document.Shapes = nil end
  if jdata.is_jdata(changes.Shapes) then
    document.Shapes, document.Domain.VolumeFile = changes.Shapes, nil
  elseif changes.Shapes then
    table.insert(document.Extra.painted, changes.Shapes)
  end
end

return documents
