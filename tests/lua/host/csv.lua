-- gs.load of CSV files: the same records however a spreadsheet has saved them, or the cause.
local gs = require "gpusim"
local t = require "harness"

local function load(text, options, input)
  local scratch = os.tmpname()
  local path = scratch .. ".CSV"
  local _ <close> = setmetatable({}, { __close = function()
    os.remove(path)
    os.remove(scratch)
  end })
  assert(io.open(path, "wb")):write(text):close()
  if not input then return gs.load(path, options) end
  return t.with({ defines = { [input] = path } }, function() return gs.input(input, options) end)
end

local RECORDS = { { E = 0.5, ["σ, b"] = -1250 }, { E = 2, ["σ, b"] = 1.5e-7 } }

t.test("files as they are saved give the same records", function()
  for _, text in ipairs {
    'E,"σ, b"\n0.5,-1250\n2,1.5e-7\n',
    '\u{feff}"E","σ, b"\r\n"0.5","-1250"\r\n"2","1.50E-07"',
    '\r E , "σ, b" ,,\r.5, -1250. ,,\r,,,\r+2,1.5e-7\r\r',
    '# 2.5 kV, "run 7\n#a\nE,"σ, b"\n0.5,-1250\n2,1.5e-7\n',
    "# E\tσ, b\n5.0e-01\t-1.25e+03\n2\t1.5e-7\n",
    'E,remark,"σ, b"\n0.5,,-1250\n2,"see run 7, again",1.5e-7\n',
    "E;σ, b\n0,5;-1250\n2;1,5E-07\n;\n",
    "sep=;\r\nE;σ, b\r\n0.5;-1250\r\n2;1.5e-7\r\n",
    "E\tσ, b\n0,50\t-1250\n2,000\t1,5e-7\n",
    ',E,"σ, b"\n,"0,5",-1250\n,2,"1,5e-7"\n',
  } do
    t.equal(load(text), RECORDS, text)
  end
  assert(t.notes[1]:find("^warning: .* has no numbers under 'remark'"))
  t.equal(load("b,a\n1,2\n").fields, { { "b", "f64" }, { "a", "f64" } })
  t.equal(load("x\n0.1\n1e308\n4.9e-324\n"):field("x"), { 0.1, 1e308, 4.9e-324 })
end)

t.test("options settle what a file leaves open", function()
  t.equal(load('Run "7\n\nx;y\n1,250;2\n', { skip = 2, decimal = "," }), { { x = 1.25, y = 2 } })
  t.equal(load("x\n1,5\n", { decimal = "," }), { { x = 1.5 } })
  t.equal(load("x:y\n1:2\n", { delimiter = ":", layout = "soa" }), { { x = 1, y = 2 } })
  t.equal(load(',note,x\n0,"a\nb",3\n1,,4\n', { columns = { "x" } }), { { x = 3 }, { x = 4 } })
end)

t.test("a file for an input takes the input's types", function()
  local counts = load("n\n1\n2\n", { type = "u8" }, "counts")
  t.equal({ counts.type, counts }, { "u8", { 1, 2 } })
  local fields = { { "id", "i32" }, { "x", "f32" } }
  local points = load("x,id\n0.5,7\n", { fields = fields }, "points")
  t.equal({ points.fields, points }, { fields, { { id = 7, x = 0.5 } } })
  t.fails(function() load("n\n1.5\n", { type = "i32" }, "whole") end, "1.5")
end)

t.test("anything else is refused with its line and cause", function()
  for _, case in ipairs {
    { "x,y\n1,2\n\n3,\n", "line 4: the column 'y' is empty" },
    { "x,y\r\n1,2\r\n3\r\n", "line 3: the column 'y' is empty" },
    { "x,y\n1,2\n3,4,5\n", "line 3: it has 3 cells, but the header names 2" },
    { "x,y\n1,#N/A\n", "line 2: the column 'y' has '#N/A'" },
    { "x,y\nm,s\n1,2\n", "line 2: the column 'x' has 'm'" }, { "x\na\nb\n", "line 2", "'a'" },
    { "x\n0x10\n", "'0x10'" }, { "x\n1e999\n", "not a finite number" }, { "x\nnan\n", "'nan'" },
    { "x\n2024-01-02\n", "'2024-01-02'" }, { "x\n5%\n", "percentages" },
    { 'x,y\n"1,234",2\n', "ambiguous", "1,234" }, { "x;y\n1.234;2\n", "ambiguous", "1.234" },
    { 'x,y\n"1,234.5",2\n', "thousands" }, { "x;y\n1.234,5;2\n", "thousands" },
    { "x;y\n1,5;2.5\n", "'2.5'", "taken to be ','" }, { "x\n1 234\n", "thousands" },
    { "x\n1,5\n", "2 cells", "decimal" }, { "Run 7\nx,y\n1,2\n", "line 2", "`skip`" },
    { "1,2\n3,4\n", "line 1", "header" }, { "x,x\n1,2\n", "'x' appears twice" },
    { "H,1.008\nHe,4.0026\n", "lack a header" }, { "H;1,5\nHe;4,25\n", "lack a header" },
    { ",x\n0,1\n", "column 1", "no name" }, { '\181m\n1\n', "not UTF-8" },
    { 'x\n"1\n2\n', "quote" }, { "x\0\n\0", "UTF-16" }, { "x,y\n", "no rows" }, { "", "no rows" },
  } do
    t.fails(function() load(case[1]) end, "host/csv.lua:", ".CSV", table.unpack(case, 2))
  end
  t.fails(function() load("mass\n1\n", { columns = { "mas" } }) end, "did you mean 'mass'?")
end)
