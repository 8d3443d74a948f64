-- pmcx's cfg, as a document.
local check = require "gpusim.check"
local documents = require "gpusim.photon.mcx.document"
local formats = require "gpusim.photon.mcx.formats"
local jdata = require "gpusim.photon.mcx.jdata"
local json = require "gpusim.json"
local seeds = require "gpusim.photon.mcx.seeds"
local sessions = require "gpusim.photon.mcx.session"
local values = require "gpusim.photon.mcx.values"

local cfgs = {}

---Where each key's value goes.
local PATHS = {
  nphoton = "Session.Photons", seed = "Session.RNGSeed", isreflect = "Session.DoMismatch",
  isspecular = "Session.DoSpecular", isnormalized = "Session.DoNormalize",
  issave2pt = "Session.DoSaveVolume", issavedet = "Session.DoPartialPath",
  issaveref = "Session.DoSaveRef", issaveexit = "Session.DoSaveExit",
  issaveseed = "Session.DoSaveSeed", ismomentum = "Session.DoDCS", bc = "Session.BCFlags",
  minenergy = "Session.MinEnergy", maxdetphoton = "Session.MaxDetPhoton",
  savedetflag = "Session.SaveDataMask", outputtype = "Session.OutputType",
  debuglevel = "Session.DebugFlag",
  tstart = "Forward.T0", tend = "Forward.T1", tstep = "Forward.Dt",
  vol = "Shapes", prop = "Domain.Media", polprop = "Domain.MieScatter",
  unitinmm = "Domain.LengthUnit", steps = "Domain.Step", issrcfrom0 = "Domain.OriginType",
  invcdf = "Domain.InverseCDF",
  srctype = "Optode.Source.Type", srcpos = "Optode.Source.Pos", srcdir = "Optode.Source.Dir",
  srcparam1 = "Optode.Source.Param1", srcparam2 = "Optode.Source.Param2",
  srcpattern = "Optode.Source.Pattern", srcnum = "Optode.Source.SrcNum",
  srcid = "Optode.Source.ID", srciquv = "Optode.Source.IQUV", omega = "Optode.Source.Frequency",
  lambda = "Optode.Source.WaveLength", angleinvcdf = "Optode.Source.AngleInverseCDF",
  detpos = "Optode.Detector",
}
for key in ([[respin replaydet voidtime gscatter maxjumpdebug istrajstokes dumpmask detdir
  detphotons shapes]]):gmatch("%S+") do
  PATHS[key] = "Extra." .. key
end
-- These tune MCX or its log. Python takes the last three for itself.
local KEYS = {}
for key in ([[session gpuid workload autopilot nthread nblocksize maxgate maxvoidstep sradius crop0
  crop1 printnum flog lang isref3 isrefint faststep isgpuinfo backend devices
  threads]]):gmatch("%S+") do
  table.insert(KEYS, key)
end
local NAMES = { ["Optode.Detector.Dir"] = "detdir", ["Domain.MediaFormat"] = "vol",
  ["Domain.VolumeFile"] = "shapes", ["Domain.Dim"] = "vol",
  ["Optode.Source.Weight"] = "the fourth entry of srcpos" }
local IS_KEY = {}
for key, path in pairs(PATHS) do KEYS[#KEYS + 1], NAMES[path] = key, key end
for _, key in ipairs(KEYS) do IS_KEY[key] = true end
NAMES.Shapes = "shapes"
local NEEDED = { "prop", "srcpos", "srcdir", "tend" }
local OUTPUT_NAMES, OUTPUT_LETTERS = {}, {}
for _, kind in ipairs(sessions.OUTPUTS) do
  for _, name in ipairs(kind.names) do
    OUTPUT_NAMES[#OUTPUT_NAMES + 1], OUTPUT_LETTERS[name] = name, kind.letter
  end
end

---Puts pmcx's keys in place of the document's, with Python's indices.
---@param message string
---@return string
function cfgs.in_own_words(message)
  return (message:gsub("(%u[%w.]*%w)(%[?%d*%]?)", function(path, index)
    local row = index:match("^%[(%d+)%]$")
    return NAMES[path] and NAMES[path] .. (row and ("[%d]"):format(row - 1) or index)
  end))
end

---@param value any
---@param key string
---@return gpusim.photon.JData
local function array_at(value, key)
  if type(value) ~= "table" then
    check.fail("%s must be an array, not %s", key, check.describe(value))
  end
  return value
end

---@param array gpusim.photon.JData
---@return gpusim.Array
local function cells_of(array) return jdata.arrange(array, jdata.flat_values(array)) end

---Each volume is arranged once, so that a model can see that it is the same.
---@type table<gpusim.photon.JData, gpusim.Array>
local arranged = setmetatable({}, { __mode = "k" })

---Signed integers of one or two bytes count as unsigned, as in pmcx.
---@param array gpusim.photon.JData
---@return gpusim.Array
local function read_volume(array)
  if #array.shape ~= 3 and #array.shape ~= 4 then
    check.fail("vol must have the axes [x, y, z] or [channel, x, y, z], but it has %d",
      #array.shape)
  end
  local cells = jdata.arrange(array, array.bits)
  if #array.shape == 4 then
    cells = cells:transpose { 2, 3, 4, 1 }
    return cells.type == "f64" and cells:convert { type = "f32" } or cells
  end
  if cells.type == "u8" or cells.type == "u16" then return cells end
  local has_labels, labels = pcall(cells.convert, cells, { type = "u16" })
  if not has_labels then
    check.fail("a vol of three axes holds labels, which are whole numbers from 0 to 65535. For a "
      .. "mua in each voxel, give it a first axis of length 1")
  end
  return labels
end

---@type table<string, fun(value: any, key: string, document: gpusim.photon.McxDocument): any>
local readers = {}

function readers.vol(value, key, document)
  arranged[value] = arranged[value] or read_volume(array_at(value, key))
  local cells = arranged[value]
  if cells.shape[4] then
    document.Extra.format = formats.of_cells(cells) or check.fail("vol has %d channels of the type "
      .. "%s. There are formats with 1 to 4 of float32, 4 or 8 of int8, and 2 or 3 of int16",
      cells.shape[4], value.type)
  end
  return cells
end

function readers.srcpattern(value, key)
  return cells_of(array_at(value, key)):transpose():reshape { value.cells }
end

function readers.seed(value, _, document)
  if type(value) ~= "table" then return value end
  if value.type ~= "uint8" or value.shape[1] ~= seeds.BYTES or #value.shape > 2 then
    check.fail("seed must be a number, or the uint8 array `seeds` of a run, of shape [%d, photons]",
      seeds.BYTES)
  end
  document.Extra.seeds = cells_of(value):transpose():tobytes()
end

function readers.detphotons(value, key) return array_at(value, key).shape[2] end

function readers.nphoton(value, key) return math.floor(check.number(value, key)) end

function readers.omega(value, key) return check.number(value, key) / (2 * math.pi) end

function readers.outputtype(value, key)
  return OUTPUT_LETTERS[check.choice(type(value) == "string" and value:lower() or value,
    OUTPUT_NAMES, key)]
end

function readers.shapes(value, key, document)
  local text = values.text(value, key)
  local list = text and values.members(values.decode_json(text, key), { "Shapes" }, key).Shapes
  table.insert(document.Extra.painted, list)
end

---@param document gpusim.photon.McxDocument
local function aim_detectors(document)
  local places = values.items(document.Optode.Detector, "detpos")
  local directions = values.items(document.Extra.detdir, "detdir")
  if #directions ~= #places then
    check.fail("detdir has %d rows, but detpos has %d", #directions, #places)
  end
  for i, place in ipairs(places) do
    if #place ~= 4 then check.fail("each row of detpos must have x, y, z and a radius") end
    places[i] = { Pos = { table.unpack(place, 1, 3) }, R = place[4], Dir = directions[i] }
  end
  document.Optode.Detector, document.Extra.detdir = places, nil
end

---@param document gpusim.photon.McxDocument
local function check_whole(document)
  local extra = document.Extra
  if not (document.Shapes or extra.painted[1]) then check.fail("cfg needs the key 'vol'") end
  if not extra.seeds and (document.Session.Photons or 0) < 1 then
    check.fail("cfg needs the key 'nphoton', of at least 1")
  end
  if extra.seeds and extra.detphotons and extra.detphotons ~= #extra.seeds // seeds.BYTES then
    check.fail("detphotons has %d photons, but seed has %d", extra.detphotons,
      #extra.seeds // seeds.BYTES)
  end
  extra.detphotons = nil -- the replay finds their weights and times again
end

---@param cfg table<string, any> with a gpusim.photon.JData for each array
---@return gpusim.photon.McxDocument
function cfgs.document(cfg)
  local document = documents.check { Session = { RNGSeed = sessions.DEFAULT_SEED } }
  for key, value in pairs(cfg) do
    if not IS_KEY[key] then
      check.fail("unknown key '%s' in cfg%s", key, check.suggestion(key, KEYS))
    end
    local is_empty = value == json.null or type(value) == "table" and value.cells == 0
    if PATHS[key] and not (is_empty and (key ~= "seed" or value == json.null)) then
      if readers[key] then
        value = readers[key](value, key, document)
      elseif type(value) == "table" then
        value = cells_of(value):tolist()
      end
      documents.set(document, PATHS[key], value)
    end
  end
  for _, key in ipairs(NEEDED) do
    if cfg[key] == nil then check.fail("cfg needs the key '%s'", key) end
  end
  if (cfg.gpuid or 1) ~= 1 and cfg.gpuid ~= "1" then
    values.warn("gpuid", "it has no effect; choose GPUs with the key 'devices', from 0")
  end
  local forward = document.Forward
  if (forward.Dt or 0) == 0 then forward.Dt = forward.T1 end
  if document.Extra.detdir then aim_detectors(document) end
  check_whole(document)
  return document
end

return cfgs
