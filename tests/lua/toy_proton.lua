-- A small made-up set of parton densities in LHAPDF's format, shaped roughly like a proton's. The
-- tests' reference numbers come from LHAPDF and MadGraph on exactly these files.
local toy = {}

local FLAVOURS = { -4, -3, -2, -1, 21, 1, 2, 3, 4 }
-- The densities jump between blocks. The last has too few knots for a cubic.
local BLOCKS = { { 1.5, 2, 3, 4.5 }, { 4.5, 8, 20, 50, 120, 400, 1500, 5000 }, { 5000, 20000 } }

local X = {}
for i = 0, 19 do X[#X + 1] = 10 ^ (-6 + i / 4) end
for i = 2, 20 do X[#X + 1] = i / 20 end

local function density(pdg, x, q, block)
  local t = math.log(math.log(q / 0.2) / 2)
  local sea = x ^ (-0.15 - 0.15 * t) * (1 - x) ^ (7 + t) * (1 + block / 50)
  if pdg == 21 then return 1.2 * sea * (1 + 3 * x) end
  local valence = (pdg == 1 or pdg == 2) and pdg * x ^ 0.6 * (1 - x) ^ (5 - pdg + t) or 0
  return 0.13 / (1 + math.abs(pdg) / 3) * sea + valence
end

local function row(format, values)
  local words = {}
  for i, value in ipairs(values) do words[i] = format:format(value) end
  return table.concat(words, " ")
end

function toy.grid()
  local lines = { "PdfType: central", "Format: lhagrid1", "---" }
  for block, scales in ipairs(BLOCKS) do
    for _, knots in ipairs { X, scales } do lines[#lines + 1] = row("%.6e", knots) end
    lines[#lines + 1] = row("%d", FLAVOURS)
    for _, x in ipairs(X) do
      for _, q in ipairs(scales) do
        local values = {}
        for i, pdg in ipairs(FLAVOURS) do values[i] = density(pdg, x, q, block) end
        lines[#lines + 1] = row("%.8e", values)
      end
    end
    lines[#lines + 1] = "---"
  end
  return table.concat(lines, "\n") .. "\n"
end

toy.INFO = [[
SetDesc: "A toy: not a fit"
SetIndex: 990000
Format: lhagrid1
NumMembers: 1
Particle: 2212
Flavors: [-4, -3, -2, -1, 1, 2, 3, 4, 21]
OrderQCD: 0
NumFlavors: 5
ErrorType: replicas
XMin: 1e-6
XMax: 1
QMin: 1.5
QMax: 20000
AlphaS_MZ: 0.125
AlphaS_OrderQCD: 0
AlphaS_Type: ipol
AlphaS_Qs: [1.5, 2.5, 4.5, 4.5, 10, 30, 91.188, 300,
  2000, 20000]
AlphaS_Vals: [0.36, 0.28, 0.232, 0.23, 0.189, 0.151, 0.125, 0.106,
  0.085, 0.0686]
]]

-- A folder that is removed when its variable is closed.
function toy.folder()
  local path = os.tmpname()
  assert(os.remove(path) and os.execute(("mkdir '%s'"):format(path)))
  return setmetatable({ path = path },
    { __close = function() os.execute(("rm -r '%s'"):format(path)) end })
end

-- Returns the grid's path.
function toy.write(folder, grid, info)
  local function write(name, text)
    local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
    file:write(text)
  end
  write("toy_0000.dat", grid or toy.grid())
  if info then write("toy.info", info) else os.remove(folder .. "/toy.info") end
  return folder .. "/toy_0000.dat"
end

return toy
