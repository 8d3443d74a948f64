-- The problems that MCX's -Q names.
local check = require "gpusim.check"
local sessions = require "gpusim.photon.mcx.session"

local benchmarks = {}

benchmarks.NAMES = { "cube60", "cube60b", "cube60planar", "cubesph60b", "onecube", "twocube",
  "skinvessel", "sphshells", "spherebox" }

---A pencil beam into a cube of label 1, for 5 ns.
---@param edge integer in voxels
---@param position number[]
---@param ... number[] mua, mus, g and n of each medium
---@return table raw
local function cube(edge, position, ...)
  local size = { edge, edge, edge }
  return {
    Session = { Photons = 1000000, RNGSeed = sessions.DEFAULT_SEED },
    Forward = { T0 = 0, T1 = 5e-9, Dt = 5e-9 },
    Domain = { Dim = size, OriginType = 1, Media = { { 0, 0, 1, 1 }, ... } },
    Optode = { Source = { Type = "pencil", Pos = position, Dir = { 0, 0, 1 } } },
    Shapes = { { Grid = { Tag = 1, Size = size } } },
  }
end

---@param raw table
---@param label integer
---@param radius number
local function add_sphere(raw, label, radius)
  table.insert(raw.Shapes, { Sphere = { Tag = label, O = { 30, 30, 30 }, R = radius } })
end

---@param raw table
local function add_four_detectors(raw)
  raw.Optode.Detector = {}
  for i, place in ipairs { { 29, 19 }, { 29, 39 }, { 19, 29 }, { 39, 29 } } do
    raw.Optode.Detector[i] = { Pos = { place[1], place[2], 0 }, R = 1 }
  end
end

---The same 60 mm in a few voxels, with a detector of 1 mm that is 3 mm from the beam.
---@param edge integer
---@return table raw
local function coarse_cube(edge)
  local middle = edge / 2
  local raw = cube(edge, { middle, middle, 0 }, { 0.005, 1, 0, 1.37 })
  raw.Domain.LengthUnit = 60 / edge
  raw.Session.DoSaveVolume, raw.Session.SaveDataMask = false, "xv"
  raw.Optode.Detector = { { Pos = { middle, middle - edge / 20, 0 }, R = edge / 60 } }
  return raw
end

local make = {}

function make.cube60b()
  local raw = cube(60, { 29, 29, 0 }, { 0.005, 1, 0.01, 1.37 }, { 0.002, 5, 0.9, 1 })
  add_four_detectors(raw)
  return raw
end

function make.cube60()
  local raw = make.cube60b()
  raw.Session.DoMismatch = false
  table.insert(raw.Shapes, 1, { Name = "cubic60" })
  return raw
end

function make.cube60planar()
  local raw = make.cube60b()
  raw.Optode.Source = { Type = "planar", Pos = { 10, 10, -10 }, Dir = { 0, 0, 1 },
    Param1 = { 40, 0, 0, 0 }, Param2 = { 0, 40, 0, 0 } }
  return raw
end

function make.cubesph60b()
  local raw = make.cube60b()
  add_sphere(raw, 2, 15)
  return raw
end

function make.onecube() return coarse_cube(1) end

function make.twocube() return coarse_cube(2) end

---Water, blood, dermis and epidermis.
function make.skinvessel()
  local raw = cube(200, { 100, 100, 20 }, { 3.564e-5, 1, 1, 1.37 },
    { 23.05426549, 9.398496241, 0.9, 1.37 }, { 0.04584957865, 35.65405549, 0.9, 1.37 },
    { 1.657237447, 37.59398496, 0.9, 1.37 })
  raw.Session.DoMismatch, raw.Session.DoPartialPath, raw.Session.OutputType = false, false, "f"
  raw.Forward.T1, raw.Forward.Dt = 5e-8, 5e-8
  raw.Domain.LengthUnit, raw.Domain.Media[1][4] = 0.005, 1.37
  raw.Optode.Source.Type, raw.Optode.Source.Param1 = "disk", { 60, 0, 0, 0 }
  table.insert(raw.Shapes, { ZLayers = { { 21, 32, 4 }, { 33, 200, 3 } } })
  table.insert(raw.Shapes,
    { Cylinder = { Tag = 2, C0 = { 0, 100.5, 100.5 }, C1 = { 200, 100.5, 100.5 }, R = 20 } })
  return raw
end

function make.sphshells()
  local raw = cube(60, { 30, 30.1, 0 }, { 0.02, 7, 0.89, 1.37 }, { 0.004, 0.009, 0.89, 1.37 },
    { 0.02, 9, 0.89, 1.37 }, { 0.05, 0, 1, 1.37 })
  raw.Session.DoPartialPath = false
  for shell, radius in ipairs { 25, 23, 10 } do add_sphere(raw, shell + 1, radius) end
  return raw
end

function make.spherebox()
  local raw = cube(60, { 29.5, 29.5, 0 }, { 0.002, 1, 0.01, 1.37 }, { 0.05, 5, 0.9, 1.37 })
  raw.Session.DoMismatch, raw.Session.DoPartialPath, raw.Forward.Dt = false, false, 1e-10
  add_four_detectors(raw)
  add_sphere(raw, 2, 10)
  return raw
end

---@param name string
---@return table raw for documents.check
function benchmarks.make(name)
  name = name:lower()
  if name == "colin27" then
    check.fail("the colin27 atlas does not come with gpusim. Export it with MCX's `-Q colin27 "
      .. "--dumpjson colin27.json`, and run that file with -f")
  end
  local raw = make[check.choice(name, benchmarks.NAMES, "the benchmark")]()
  raw.Session.ID = name
  return raw
end

return benchmarks
