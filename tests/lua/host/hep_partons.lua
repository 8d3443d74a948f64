-- Parton densities and the strong coupling.
local hep = require "gpusim.hep"
local t = require "harness"
local toy = require "toy_proton"

local function read(grid, info)
  local folder <close> = toy.folder()
  return hep.pdf(toy.write(folder.path, grid, info))
end

-- PDG number, x, Q, and LHAPDF 6.5.5's xfxQ and alphasQ. They are inside the grid, in its first and
-- last intervals, on both sides of the blocks' edges, in the linear block, and below the least x.
local LHAPDF = {
  { 21, 0.013, 91.188, 4.635743430926e+00, 0.125000000000 },
  { 2, 0.37, 173, 1.594320897812e-01, 0.113885668944 },
  { -1, 0.0002, 3000, 2.700604069221e+00, 0.081568919619 },
  { 1, 1.3e-06, 1.7, 8.742583952888e-01, 0.339530659876 },
  { 2, 0.97, 30, -4.089059324552e-06, 0.151000000000 },
  { 21, 1e-06, 1.5, 9.873273640000e+00, 0.360000000000 },
  { 4, 0.05, 4.49, 7.412214018951e-02, 0.232181359332 },
  { 4, 0.05, 4.5, 7.559790521685e-02, 0.230000000000 },
  { 4, 0.07, 4.51, 6.003531609260e-02, 0.229885973304 },
  { -3, 0.2, 6, 1.822310958487e-02, 0.214673221610 },
  { 21, 0.123, 4999, 1.256422807165e+00, 0.077819699912 },
  { 21, 0.123, 5000, 1.296168430676e+00, 0.077818321318 },
  { -2, 0.003, 12000, 8.523447530927e-01, 0.072064287648 },
  { 1, 0.6, 20000, 3.831766280000e-03, 0.068600000000 },
  { 21, 2e-08, 100, 3.629942995439e+02, 0.123220363306 },
  { 2, 5e-07, 7000, 2.680972312773e+01, 0.075563354015 },
}

local function check_values(pdf)
  for _, row in ipairs(LHAPDF) do
    local pdg, x, q, xf, alpha_s = table.unpack(row)
    local what = ("%d at %g, %g"):format(pdg, x, q)
    t.near({ pdf:xf(pdg, x, q) / xf, pdf:at_scale(q)(x)(pdg) / xf }, { 1, 1 }, 1e-10, what)
    t.near(pdf.alpha_s(q), alpha_s, 1e-11, what)
  end
end

t.test("densities and alpha_s are LHAPDF's", function()
  local pdf = read(nil, toy.INFO)
  check_values(pdf)
  t.equal({ pdf:xf(5, 0.1, 100), pdf:xf(21, 1.5, 100), pdf.id, pdf.beam }, { 0, 0, 990000, 2212 })
  t.fails(function() pdf:xf(21, 0.1, 1) end, "densities' grid, from 1.5 to 20000")
  t.fails(function() pdf.alpha_s(1) end, "not known at the scale 1")
  for _, row in ipairs { -- above the greatest scale
    { 21, 0.013, 30000, 7.290936052433e+00, 0.068600000000 },
    { 2, 0.9, 100000, 2.004996607596e-05, 0.068600000000 },
    { -1, 5e-07, 50000, 4.942450749431e+01, 0.068600000000 },
  } do
    t.near({ pdf:xf(table.unpack(row, 1, 3)) / row[4], pdf.alpha_s(row[3]) }, { 1, row[5] }, 1e-10)
  end
end)

t.test("files as people save them give the same", function()
  local grid = toy.grid()
  check_values(read("\u{feff}" .. grid:gsub("\n", " \r\n"), (toy.INFO:gsub("\n", "\r\n"))))
  check_values(read("# A comment\n" .. grid:gsub(" 21 ", " 0 "):gsub("\n", "\n\n"):sub(1, -3),
    "---\n" .. toy.INFO:gsub("300,", "300, # GeV")))
end)

t.test("the flaws of Pythia's grids are read where they leave no doubt", function()
  local grid = toy.grid()
  check_values(read(grid:gsub("%-%-%-\n$", ""), toy.INFO))
  check_values(read(grid:gsub("(%.%d%d%d%d%d%d%d%de...) ", "%1"), toy.INFO))
  local function with_first_knot_twice(change)
    local block = "(1%.000000e%-06 )([^\n]*\n)([^\n]*\n)(%-4 [^\n]*\n)(.-%-%-%-)"
    return (grid:gsub(block, function(x, more_x, q, flavours, rows)
      local first = rows:match(("[^\n]*\n"):rep(select(2, q:gsub("%S+", ""))))
      return x .. x .. more_x .. q .. flavours .. change(first) .. rows
    end))
  end
  check_values(read(with_first_knot_twice(tostring), toy.INFO))
  t.fails(function() read(with_first_knot_twice(function(rows) return "-" .. rows end)) end,
    ":11: the x knot 1e-06 is repeated, but its rows differ")
end)

t.test("the set's keys are optional", function()
  t.equal({ read().alpha_s, read().id }, { nil, 0 })
  t.close(read(nil, "AlphaS_MZ: 0.13\nMZ: 91\nAlphaS_Type: ode\n").alpha_s(91), 0.13)
  local grid = toy.grid():gsub("(%-4 %-3[^\n]*\n)", "%1-")
  assert(read(grid):xf(-4, 1e-6, 1.5) < 0)
  t.equal(read(grid, "ForcePositive: 1\n"):xf(-4, 1e-6, 1.5), 0)
end)

t.test("a damaged grid is refused, with its line", function()
  local lines = {}
  for line in toy.grid():gmatch("[^\n]*\n") do lines[#lines + 1] = line end
  local function with(number, from, to)
    local changed = table.move(lines, 1, #lines, 1, {})
    changed[number] = changed[number]:gsub(from, to, 1)
    return table.concat(changed)
  end
  for _, case in ipairs {
    { "", "has no '---' line" },
    { toy.INFO, "not a grid of parton densities" },
    { with(2, "lhagrid1", "lhagrid2"), "the format 'lhagrid2'" },
    { table.concat(lines, "", 1, 3), "toy_0000.dat:3: the file is cut off before the x knots" },
    { table.concat(lines, "", 1, 50), ":50: the file is cut off before row 45 of 156" },
    { toy.grid():sub(1, -7), "'---' must follow" },
    { with(4, "^%S+", "0.5"), ":4: the x knots must be positive and rise, but number 2" },
    { with(4, " %S+\n", "\n"), ":4: the x knots must end at 1" },
    { with(5, "^%S+", "-1"), ":5: the Q knots must be positive" },
    { with(6, "21", "2"), ":6: the flavours must be distinct" },
    { with(9, "^%S+", "nan"), ":9: 'nan' in row 3 of 156 is not a finite number" },
    { with(9, "^%S+", "1e999"), "is not a finite number" },
    { with(9, "%.", ","), "is not a finite number" },
    { with(9, "^%S+", ""), ":9: this row has 8 numbers, but there are 9 flavours" },
    { with(9, ".*", ""), ":162: the block ends where row 156 of 156 should be" },
    { with(9, ".*", "%0%0"), ":162: '---' must follow" },
    { with(164, "^%S+", "2e-7"), ":164: the x knots differ" },
    { with(165, "^%S+", "5"), ":165: this block starts at Q = 5, but the one before it ends" },
  } do
    t.fails(function() read(case[1]) end, case[2])
  end
  t.fails(function() read(nil, (toy.INFO:gsub("0.36, ", ""))) end, "have 10 and 9 numbers")
  t.fails(function() read(nil, (toy.INFO:gsub("0.36", "high"))) end, "AlphaS_Vals", "'high'")
  t.fails(function() hep.pdf "no/such/grid.dat" end, "no/such/grid.dat")
end)

t.test("alpha_s runs as in closed form at one loop, and as MadGraph's at two", function()
  local one_loop = hep.running_alpha_s { alpha_s = 0.118, loops = 1 }
  local function inverse(flavours, from, to)
    return (33 - 2 * flavours) / (6 * math.pi) * math.log(to / from)
  end
  t.near(1 / one_loop(1000), 1 / 0.118 + inverse(5, 91.188, 1000), 1e-6)
  t.near(1 / one_loop(2), 1 / 0.118 + inverse(5, 91.188, 4.7) + inverse(4, 4.7, 2), 1e-5)
  local two_loops = hep.running_alpha_s { alpha_s = 0.118 }
  t.equal(two_loops(91.188), 0.118)
  t.near({ two_loops(271.3025), two_loops(500) }, { 0.1013859, 0.0939981 }, 2e-7)
  t.fails(function() two_loops(0.5) end, "not known at the scale 0.5")
end)
