-- Reading MCX's input files, shapes, and the files that are written. Kernels are interpreted.
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local json = require "gpusim.json"
local new_domain = require "gpusim.photon.domain"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local vec = require "gpusim.vec"

local scratch, written = os.tmpname(), {}
local stem = scratch:match("[^/]*$")
-- The files go when the state closes.
t.scratch = setmetatable({}, { __gc = function()
  for suffix in pairs(written) do os.remove(scratch .. suffix) end
  os.remove(scratch)
end })

local function write(suffix, content)
  local file <close> = assert(io.open(scratch .. suffix, "wb"))
  written[suffix] = assert(file:write(content))
  return stem .. suffix
end

local SECTIONS = {
  Session = '"DoMismatch": false, "RNGSeed": 1',
  Forward = '"T0": 0, "T1": 5e-9, "Dt": 5e-9',
  Domain = '"OriginType": 1',
  Media = '[[0, 0, 1, 1], [0.1, 0, 0, 1], [0.2, 4, 0.5, 1.5]]',
  Source = '"Pos": [0.5, 0.5, 0]',
  Optode = "",
  Shapes = '[{"Grid": {"Tag": 1, "Size": [2, 3, 4]}}]',
}

local function read(changes, edit)
  local text = ([[{"Session": {$Session}, "Forward": {$Forward},
    "Domain": {"Media": $Media, $Domain},
    "Optode": {"Source": {$Source} $Optode}, "Shapes": $Shapes}]]):gsub("%$(%a+)", function(name)
    return changes[name] or SECTIONS[name]
  end)
  write(" in.json", edit and edit(text) or text)
  return photon.read_mcx(scratch .. " in.json")
end

local function run(options)
  return t.with({ backend = "lua" }, function() return tools.run(options, 2) end)
end

local function labels_of(options)
  local domain = new_domain(options)
  return gs.array { shape = domain.size,
    fill = function(...) return domain.label_at(vec(...)) end }:tolist()
end

local function expect_labels(options, label_at, what)
  local function centred(i, j, k) return label_at(i - 0.5, j - 0.5, k - 0.5) end
  t.equal(labels_of(options), gs.array { shape = options.size, fill = centred }:tolist(), what)
end

t.test("each shape claims the voxels that MCX gives it", function()
  for shape, contains in pairs {
    ['"Sphere": {"Tag": 2, "O": [4.5, 3.5, 2.5], "R": 5}'] = function(x, y, z)
      return (x - 4.5) ^ 2 + (y - 3.5) ^ 2 + (z - 2.5) ^ 2 <= 25
    end,
    ['"Box": {"Tag": 2, "O": [1.5, -3, 2], "Size": [3, 5, 20]}'] = function(x, y, z)
      return x >= 1.5 and x <= 4.5 and y < 2 and z > 2
    end,
    ['"Subgrid": {"Tag": 2, "O": [2, 1, 3], "Size": [2, 1, 1]}'] = function(x, y, z)
      return x > 1 and x < 4 and y < 2 and z > 2 and z < 4
    end,
    ['"Cylinder": {"Tag": 2, "C0": [1, 1, 1], "C1": [7, 4, 7], "R": 2.2}'] = function(x, y, z)
      local offset, axis = vec(x, y, z) - 1, vec(2, 1, 2)
      return offset:cross(axis):norm() <= 6.6 and offset:dot(axis) >= 0 and offset:dot(axis) <= 27
    end,
    ['"Cylinder": {"Tag": 2, "C0": [3.5, 3.5, 6], "C1": [3.5, 3.5, 2], "R": 2}'] = function(x, y, z)
      return (x - 3.5) ^ 2 + (y - 3.5) ^ 2 <= 4 and z > 2 and z < 6
    end,
    ['"Cylinder": {"Tag": 2, "C0": [2, 3.5, 3.5], "C1": [9, 3.5, 3.5], "R": 2}'] = function(x, y, z)
      return (y - 3.5) ^ 2 + (z - 3.5) ^ 2 <= 4 and x > 2 and x < 9
    end,
    ['"UpperSpace": {"Tag": 2, "Coef": [1, -1, -2, -5]}'] = function(x, y, z)
      return x - y - 2 * z > -5
    end,
    ['"UpperSpace": {"Tag": 2, "Coef": [1, 1, 0, 6]}'] = function(x, y) return x + y > 6 end,
    ['"XLayers": [2, 3, 2]'] = function(x) return x > 1 and x < 3 end,
    ['"ZLayers": [[1, 30, 2], [2, 2, 1]]'] = function(_, _, z) return z ~= 1.5 end,
    ['"YSlabs": {"Tag": 2, "Bound": [[1, 2], [5, 6]]}'] = function(_, y)
      return y < 2 or y > 4 and y < 6
    end,
    ['"Origin": [1, 0, 0]}, {"Name": "a"}, {"Box": {"Tag": 2, "O": [3, 0, 0], "Size": [1, 9, 9]}'] =
      function(x) return x == 2.5 end,
  } do
    local options = read { Shapes = '[{"Grid": {"Tag": 1, "Size": [10, 8, 9]}}, {' .. shape
      .. "}]" }
    expect_labels(options, function(...) return contains(...) and 2 or 1 end, shape)
  end
end)

t.test("a large volume has the same labels whether or not its columns repeat", function()
  for _, kinds in ipairs { 9, 699 } do
    local labels = gs.array { type = "u8", shape = { 40, 41, 700 } }
    for i = 1, 40 do
      for j = 1, 41 do labels:fill(1, { i, j, 1 }, { i, j, 1 + (i * 41 + j) % kinds }) end
    end
    local domain = new_domain { labels = labels, media = { {} } }
    for n = 1, 3000 do
      local voxel = vec(n % 40 + 1, n % 41 + 1, n * 7 % (kinds + 1) + 1)
      t.equal(domain.label_at(voxel), labels:get(voxel:unpack()))
    end
  end
end)

t.test("origin type 0 moves sources and detectors by one", function()
  local options = read { Domain = '"Dim": [2, 3, 4]', Source = '"Pos": [1.5, 3.5, 1]',
    Optode = ', "Detector": {"Pos": [1.5, 3.5, 5], "R": 0.1}' }
  local records = run(options).records.value
  t.close({ records.x, records.y, records.z, records.path1, records.weight },
    { { 0.5, 0.5 }, { 2.5, 2.5 }, { 4, 4 }, { 4, 4 }, { math.exp(-0.4), math.exp(-0.4) } }, 1e-6)
end)

t.test("volume files have x fastest, and JData arrays z", function()
  local expected = { { { 0, 1 }, { 1, 1 } }, { { 2, 1 }, { 1, 0 } } }
  for format, code in pairs { byte = "B", short = "I2", integer = "I4" } do
    local name = write(" volume", string.pack(code:rep(8), 0, 2, 1, 1, 1, 1, 1, 0))
    local domain = ('"Dim": [2, 2, 2], "VolumeFile": "%s", "MediaFormat": "%s"')
      :format(name, format)
    t.equal(labels_of(read { Domain = domain, Shapes = "null" }), expected, format)
  end
  for _, data in ipairs {
    '"uint8", "_ArrayData_": [0, 1, 1, 1, 2, 1, 1, 0]',
    '"double", "_ArrayData_": [0, 2, 1, 1, 1, 1, 1, 0], "_ArrayOrder_": "column"',
    '"uint8", "_ArrayData_": "AAEBAQIBAQA="',
    '"uint16", "_ArrayZipType_": "zlib", "_ArrayZipData_": "eJxjYGAEQyYw\nycAAAABOAAg="',
  } do
    local array = ('{"_ArraySize_": [2, 2, 2], "_ArrayType_": %s}'):format(data)
    t.equal(labels_of(read { Shapes = array }), expected, data)
  end
  local name = write(" shapes.json", '{"Shapes": [{"ZLayers": [1, 1, 2]}]}')
  t.equal(labels_of(read { Shapes = "null",
    Domain = ('"Dim": [2, 2, 2], "VolumeFile": "%s"'):format(name) })[2], { { 2, 0 }, { 2, 0 } })
end)

t.test("each format of per-voxel optics", function()
  for format, case in pairs {
    mua_float = { "f", { 0.5 }, { 0 / 0 }, { mua = 0.5, mus = 0, g = 0, n = 1 } },
    muamus_float = { "ff", { 0.5, 3 }, { 1, 0 / 0 }, { mua = 0.5, mus = 3, g = 0, n = 1 } },
    asgn_float = { "ffff", { 0.5, 3, 0.25, 2 }, { 0 / 0, 1, 1, 1 },
      { mua = 0.5, mus = 3, g = 0.25, n = 2 } },
    muamus_half = { "I2I2", { 1, 0x4200 }, { 0, 0 }, { mua = 2 ^ -24, mus = 3, g = 0, n = 1 } },
    muamus_short = { "I2I2", { 65535, 13107 }, { 0, 0 }, { mua = 0.2, mus = 0.8, g = 0, n = 1 } },
    asgn_byte = { "BBBB", { 0, 51, 255, 127 }, { 0, 0, 0, 0 },
      { mua = 0.1, mus = 0.8, g = 0.5, n = 1.5 } },
    labelplus = { "I2I2", { 0x4002, 0x4200 }, { 0, 0 }, { mua = 0.2, mus = 3, g = 0.5, n = 1.5 } },
  } do
    local code, filled, empty, medium = table.unpack(case)
    local function voxel(numbers) return string.pack(code, table.unpack(numbers)) end
    local name = write(" optics", voxel(empty) .. voxel(filled) .. voxel(empty):rep(6))
    local options = read { Shapes = "null",
      Domain = ('"Dim": [2, 2, 2], "VolumeFile": "%s", "MediaFormat": "%s"'):format(name, format) }
    local domain, place = new_domain(options), vec(2, 1, 1)
    t.equal(domain.label_at(vec(1, 1, 2)), 0, format)
    t.close(domain.medium_at(place, domain.label_at(place)), medium, 1e-12, format)
  end
end)

local function voxel_file(format, code, ...)
  local name = write(" optics", string.pack(code, ...):rep(8))
  return ('"Dim": [2, 2, 2], "VolumeFile": "%s", "MediaFormat": "%s"'):format(name, format)
end

local function first_medium(options)
  local domain = new_domain(options)
  return domain.medium_at(vec(1, 1, 1), domain.label_at(vec(1, 1, 1)))
end

t.test("half floats give mua and mus for each voxel edge", function()
  local function medium(...)
    local domain = '"LengthUnit": 0.25, ' .. voxel_file(...)
    return first_medium(read { Shapes = "null", Domain = domain })
  end
  t.close(medium("muamus_half", "I2I2", 0x3800, 0x4200), { mua = 2, mus = 12, g = 0, n = 1 })
  t.close(medium("labelplus", "I2I2", 0x0002, 0x3800), { mua = 2, mus = 4, g = 0.5, n = 1.5 })
  t.close(medium("labelplus", "I2I2", 0xc002, 0x4200), { mua = 0.2, mus = 4, g = 0.5, n = 3 })
  t.close(medium("muamus_float", "ff", 0.5, 3), { mua = 0.5, mus = 3, g = 0, n = 1 })
  t.fails(function() medium("muamus_half", "I2I2", 0x7c00, 0) end, "infinite or NaN")
end)

t.test("each of JData's types keeps its values, as text and as bytes", function()
  -- The base64 is from Python's struct.pack.
  for name, case in pairs {
    int8 = { "gH8=", -128, 127 },
    uint8 = { "Af8=", 1, 255 },
    int16 = { "/v//fw==", -2, 32767 },
    uint16 = { "AQD//w==", 1, 65535 },
    int32 = { "AAAAgAcAAAA=", -2147483648, 7 },
    uint32 = { "AQAAAP////8=", 1, 4294967295 },
    int64 = { "AAAAAAD///8HAAAAAAAAAA==", -1099511627776, 7 },
    uint64 = { "AQAAAAAAAAAAAAAAAAAAwA==", 1, 3 * 2.0 ^ 62 },
    single = { "AAAAvwAAUEA=", -0.5, 3.25 },
    double = { "mpmZmZmZub+cdQCIPOQ3fg==", -0.1, 1e+300 },
  } do
    local expected = { case[2], case[3] }
    for _, data in ipairs { case[1], { case[2], case[3] } } do
      t.equal(jdata.expand({ _ArrayType_ = name, _ArraySize_ = { 2 }, _ArrayData_ = data }, name),
        expected, name)
    end
  end
  for name, number in pairs { int8 = 128, uint8 = -1, int16 = -32769, int32 = 0.5, uint64 = -1,
    single = json.null } do
    t.fails(function()
      jdata.expand({ _ArrayType_ = name, _ArraySize_ = 1, _ArrayData_ = { number } }, "Pos")
    end, "Pos._ArrayData_", name == "single" and "null" or name)
  end
end)

t.test("JData gives sources, patterns and voxels their values", function()
  local function array(name, size, data, more)
    return ('{"_ArrayType_": "%s", "_ArraySize_": [%s], "_ArrayData_": [%s]%s}'):format(name, size,
      data, more or "")
  end
  local middle = { uniform = function() return 0.4 end }
  local position, direction = read { Source = ('"Pos": %s, "Dir": %s'):format(
    array("int16", "3", "1, 2, -9"), array("int8", "3", "0, 0, -1")) }.source[1](middle)
  t.equal({ position, direction }, { vec(1, 2, -9), vec(0, 0, -1) })
  -- The place is in the second of three cells along x, and the first of two along y.
  t.equal(select(3, read { Source = '"Type": "pattern", "Pos": [0, 0, 0], "Param1": [1, 0, 0, 3], '
    .. '"Param2": [0, 1, 0, 2], "Pattern": '
    .. array("double", "3, 2", "1, 2, 3, 4, 5, 6", ', "_ArrayOrder_": "c"') }.source[1](middle)), 2)
  for _, case in ipairs {
    { "mua_float", "double", "2, 2, 2", "0.5", 0.5 },
    { "mua_float", "int32", "2, 2, 2", "3", 3 },
    { "mua_float", "uint32", "2, 2, 2", 0x3f000000, 0.5 },
    { "muamus_float", "double", "2, 2, 2, 2", "0.5, 3", 0.5 },
    { "muamus_short", "double", "2, 2, 2, 2", "65535, 1", 0.2 },
    { "muamus_half", "uint32", "2, 2, 2", 0x42003800, 0.5 },
    { "muamus_float", "double", "2, 2, 2", "0.5", refusal = "2 numbers for each voxel" },
    { "muamus_half", "single", "2, 2, 2, 2", "1, 1", refusal = "bits of half floats" },
    { "byte", "int8", "2, 2, 2", "-1", refusal = "negative label" },
  } do
    local function mua()
      return first_medium(read { Domain = ('"MediaFormat": "%s"'):format(case[1]),
        Shapes = array(case[2], case[3], tostring(case[4]):rep(8, ", ")) }).mua
    end
    if case.refusal then t.fails(mua, case.refusal) else t.close(mua(), case[5], 1e-7, case[1]) end
  end
end)

t.test("a weight of 0 is 1, and a Dt beyond T1 is one whole gate", function()
  local sources = read { Source = '"Pos": [[1, 1, 0, 2], [1, 1, 0, 0]]' }.source
  t.equal({ select(3, sources[1]()), (select(3, sources[2]())) }, { 2, 1 })
  for _, width in ipairs { 1.5e-9, 2e-9 } do
    t.near(read { Forward = '"T0": 2e-9, "T1": 3e-9, "Dt": ' .. width }.time,
      { start = 2e-9, stop = 2e-9 + width, gates = 1 }, 1e-20)
  end
end)

t.test("without a seed above 0 the clock gives one, unless the run must be repeatable", function()
  local seen = {}
  for _, session in ipairs { "", '"RNGSeed": 0', '"RNGSeed": -1' } do
    local seed = read { Session = session }.seed
    assert(seed > 0 and not seen[seed] and t.notes[#t.notes]:find("--seed " .. seed, 1, true))
    seen[seed] = true
  end
  t.equal(read { Session = '"RNGSeed": 7' }.seed, 7)
  t.equal(t.with({ checkpoint = "saved" }, function() return read { Session = "" }.seed end), 0)
end)

t.test("DoPartialPath 3 stops at MaxDetPhoton, and otherwise all records are kept", function()
  local function records(mode, photons)
    local options = read { Source = '"Pos": [[0.5, 0.5, 0], [1.5, 0.5, 0]]',
      Session = ('"RNGSeed": 1, "DoPartialPath": %d, "MaxDetPhoton": 30'):format(mode),
      Optode = ', "Detector": {"Pos": [0.5, 0.5, 4], "R": 0.1}' }
    local results, facts = t.with({ backend = "lua" }, function()
      return gs.run(photon.model(options), { samples = photons, stream = 0 })
    end)
    t.close(results.detected.value * facts.samples, #results.records.value.x)
    t.close(results.volume.value:sum() * 5e-9, (1 - math.exp(-0.4)) / 0.1, 1e-6)
    return results.records.count, facts.samples
  end
  t.near({ records(1, 400) }, { 200, 400 }, 40)
  t.equal(records(3, 1e9), 30)
  t.equal(select(2, records(3, 40)), 40)
end)

t.test("where MCX reads a file otherwise, a warning says so", function()
  local function warnings(changes)
    local note, notes = gs.note, {}
    local _ <close> = setmetatable({}, { __close = function() gs.note = note end })
    function gs.note(text) table.insert(notes, text) end
    read(changes)
    return table.concat(notes, "\n")
  end
  local scattering = "[[0, 0, 1, 1], [0.1, 1, 0, 1], [0.2, 4, 0.5, 1.5]]"
  local function voxels(...)
    return { Shapes = "null", Media = scattering, Domain = voxel_file(...) }
  end
  t.equal(warnings {}, "")
  t.equal(warnings(voxels("asgn_float", "ffff", 1, 1, 0.5, 1)), "")
  t.equal(warnings(voxels("muamus_short", "I2I2", 65535, 32767)), "")
  for text, make in pairs {
    ["negative g"] = function() return voxels("asgn_float", "ffff", 1, 1, -0.5, 1) end,
    ["top bit"] = function() return voxels("muamus_short", "I2I2", 1, 32768) end,
    ["g of medium 1"] = function()
      return { Shapes = "null", Domain = voxel_file("muamus_float", "ff", 1, 1) }
    end,
    ["_ArrayOrder_"] = function()
      return { Shapes = '{"_ArrayType_": "uint8", "_ArraySize_": [2, 2, 2], "_ArrayOrder_": "c", '
        .. '"_ArrayData_": "AAEBAQIBAQA="}' }
    end,
    ["Source.Dir"] = function()
      return { Source = '"Pos": [[1, 1, 0], [1, 2, 0]], "Dir": [0, 0, 1]' }
    end,
    MinEnergy = function()
      return { Session = '"RNGSeed": 1, "MinEnergy": 0.01', Source = '"Pos": [1, 1, 0, 0.01]' }
    end,
    ["Forward.Dt"] = function() return { Forward = '"T1": 1e-9, "Dt": 3e-9' } end,
  } do
    local found = warnings(make())
    assert(found:find("^warning: ") and found:find(text, 1, true) and found:find("MCX"), text)
  end
end)

t.test("a file means the same however it is spelt and saved", function()
  local function summary(options)
    local results = run(options)
    return { results.absorbed.value, results.volume.value:tolist(), options.mismatch }
  end
  local expected = summary(read {})
  t.close(expected[1], 1 - math.exp(-0.4), 1e-6)
  local function from_windows(text) return "\u{FEFF}" .. text:gsub("\n", "\r\n") end
  t.equal(summary(read({}, from_windows)), expected)
  t.equal(summary(read({}, string.lower)), expected)
  t.equal(summary(read {
    Session = '"DoMismatch": 0, "OutputType": "X", "DoAutoThread": 1, "Help": "a \\"b\n c\\\\"',
    Domain = '"OriginType": true, "Step": [1, 1, 1], "VolumeFile": ""',
    Media = '[{"mua": 0, "mus": 0, "g": 1, "n": 1}, {"n": 1, "g": 0, "mus": 0, "mua": 0.1}]',
  }), expected)
end)

t.test("boundary flags, time gates and output types", function()
  local options = read { Session = '"BCFlags": "cm_ar_000001", "OutputType": "energy"',
    Forward = '"T0": 1e-9, "T1": 4e-9, "Dt": 1e-9' }
  t.equal(options.boundary,
    { ["-x"] = "cyclic", ["-y"] = "mirror", ["+x"] = "absorbing", ["+y"] = "fresnel" })
  t.equal({ options.detectors, options.output }, { { { face = "+z" } }, "energy" })
  t.near(options.time, { start = 1e-9, stop = 4e-9, gates = 3 }, 1e-20)
  local raw = run(read { Session = '"DoNormalize": 0, "OutputType": "e"' })
  t.close(raw.volume.value:sum(), 2 * (1 - math.exp(-0.4)), 1e-6)
  local quarter = { uniform = function() return 0.25 end }
  t.close(read { Domain = '"InverseCDF": [0.5]' }.phase(quarter), -0.25)
end)

t.test("a script's `momentum` overrides the file's DoDCS", function()
  for _, is_wanted in ipairs { true, false } do
    local options = read { Session = ('"DoDCS": %s'):format(not is_wanted) }
    options.detectors, options.momentum = { { face = "+z" } }, is_wanted
    t.equal(run(options).records.value.momentum1 ~= nil, is_wanted)
  end
end)

t.test("an extent of 1 on one axis is a plane, and a single voxel is not", function()
  for size, plane in pairs { ["1, 5, 5"] = "yz", ["5, 5, 1"] = "xy", ["1, 1, 1"] = false,
    ["1, 1, 5"] = false } do
    local options = read { Shapes = ('[{"Grid": {"Tag": 1, "Size": [%s]}}]'):format(size) }
    t.equal(options.plane or false, plane, size)
  end
end)

t.test("DoSaveRef leaves out what escapes through the grid's faces", function()
  local function escaped(shapes)
    return run(read { Session = '"RNGSeed": 1, "DoSaveRef": 1, "OutputType": "e"',
      Shapes = '[{"Grid": {"Tag": 1, "Size": [2, 3, 4]}}' .. shapes .. "]" }).surface.value
  end
  t.equal(escaped(""):sum(), 0)
  t.close(escaped(', {"ZLayers": [4, 4, 0]}'):get(1, 1, 4, 1), math.exp(-0.3), 1e-6)
end)

t.test("a refusal names what is missing, and advises no change of the physics", function()
  t.fails(function() read({}, function() return '{"Shapes": []}' end) end, "only Shapes")
  t.fails(function() read { Forward = "" } end, "needs the section Forward")
  local _, message = pcall(read, { Domain = '"Step": [1, 1, 2]' })
  assert(message:find("not cubes, which gpusim does not support$"), message)
end)

t.test("what is not supported, or is wrong, is refused by name", function()
  for _, case in ipairs {
    { Domain = '"MieScatter": [[0, 1, 1, 1.5, 1]]', "MieScatter has 1 entries", "has 2" },
    { Session = '"RNGSeed": "run.mch"', "cannot open", "run.mch" },
    { Session = '"OutputType": "jacobian"', "'jacobian', comes from a replay" },
    { Source = '"Pos": [1, 1, 1], "SrcNum": 3', "SrcNum counts patterns" },
    { Domain = '"Step": [1, 1, 2]', "Domain.Step" },
    { Session = '"DoMismach": 1', "in.json: Session", "did you mean 'DoMismatch'" },
    { Source = '"Pos": [1, 1, 1], "Type": "silt"', "did you mean 'slit'" },
    { Shapes = '[{"Sphere": {"O": [1, 1, 1]}}]', "Shapes[1].Sphere needs the key 'R'" },
    { Shapes = '{"_ArraySize_": [2, 2, 2], "_ArrayType_": "uint8", "_ArrayData_": "AAAA"}',
      "3 bytes, not 8" },
    { Shapes = "null", Domain = '"Dim": [2, 2, 2], "VolumeFile": "absent.bin"', "absent.bin" },
    { Shapes = '[{"Grid": {"Tag": 3, "Size": [2, 2, 2]}}]', "label 3", "last medium is 2" },
    { Media = "[[0, 0, 1, 1], [0.1, -1, 0, 1]]", "mus of medium 1" },
    { Domain = '"LengthUnit": null', "Domain.LengthUnit is null" },
    { Domain = '"LengthUnit": false', "Domain.LengthUnit is false" },
    { Session = '"DoMismatch": null', "Session.DoMismatch is null" },
    { Source = '"Pos": [1, 1, 1], "Dir": null', "Optode.Source.Dir is null" },
    { Shapes = '[{"Grid": {"Tag": null, "Size": [2, 2, 2]}}]', "Shapes[1].Grid.Tag is null" },
    { Forward = '"T1": 1e-9', "Forward.Dt" },
    { Forward = '"T1": 1e-9,', "in.json:1:", "invalid JSON" },
  } do
    t.fails(function() photon.model(read(case)) end, table.unpack(case))
  end
end)

t.test("-o gets .mc2 and NIfTI files with x fastest", function()
  local options = read { Source = '"Pos": [1.5, 0.5, 0]', Forward = '"T1": 1e-11, "Dt": 5e-12',
    Domain = '"OriginType": 1, "LengthUnit": 0.5' }
  options.name, written[".mc2"], written[".nii"] = stem, true, true
  local volume = t.with({ output_folder = scratch:match("(.*)/") }, function()
    return run(options).volume.value
  end)
  local function content(suffix)
    local file <close> = assert(io.open(scratch .. suffix, "rb"))
    return file:read("a")
  end
  local mc2, nifti = content(".mc2"), content(".nii")
  t.equal(#mc2, 4 * 2 * 3 * 4 * 2)
  assert(volume:get(2, 1, 4, 2) > 0)
  t.close(string.unpack("f", mc2, 1 + 4 * (1 + 6 * 3 + 24)), volume:get(2, 1, 4, 2), 1e-6)
  t.equal({ string.unpack("i2i2i2i2i2", nifti, 41) }, { 4, 2, 3, 4, 2, 51 })
  t.equal({ string.unpack("i4", nifti), string.unpack("f", nifti, 81), nifti:sub(345, 348) },
    { 348, 0.5, "n+1\0" })
  t.equal(nifti:sub(353), mc2)
end)
