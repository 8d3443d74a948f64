-- Reads a process in MadGraph's notation, and lists the subprocesses that its labels stand for.
local check = require "gpusim.check"
local theories = require "gpusim.hep.generator.theory"

local notation = {}

local MOST_OUTGOING = 6
local PARTONS = { "g", "u", "c", "d", "s", "u~", "c~", "d~", "s~" }
local LABELS = {
  p = PARTONS, ["p~"] = PARTONS, j = PARTONS,
  ["l+"] = { "e+", "mu+" }, ["l-"] = { "e-", "mu-" },
  vl = { "ve", "vm", "vt" }, ["vl~"] = { "ve~", "vm~", "vt~" },
}
local UNSUPPORTED = {
  { "[,()]", "decay chains are not supported; list the final particles, which includes the "
    .. "diagrams without the resonance" },
  { "%$", "`$` and `$$` are not supported; `/ z` leaves out all diagrams with a z" },
  { ">.*>", "a required s-channel particle, as in `> z >`, is not supported; `/ a` leaves out "
    .. "all diagrams with a photon" },
  { "[%[%]]", "loop corrections, as in `[QCD]`, are not supported" },
  { "[{}]", "polarised particles, as in `w+{0}`, are not supported; hep.polarised gives each "
    .. "helicity" },
  { " %->", "the arrow is `>` alone" },
  { "%^", "orders of the squared amplitude, as in `QED^2==2`, are not supported" },
}

---@class gpusim.hep.Notation
---@field name string
---@field labels string[] one for each leg
---@field options gpusim.hep.Particle[][] what each leg may be
---@field is_excluded table<gpusim.hep.Particle, boolean> from propagators
---@field orders string

---@param index gpusim.hep.TheoryIndex
---@param word string
---@param text string
---@return gpusim.hep.Particle[]
local function meanings(index, word, text)
  local list, key = {}, word:lower()
  for i, name in ipairs(not index.by_name[key] and LABELS[key] or { word }) do
    list[i] = theories.particle(index, name, ("'%s'"):format(text))
  end
  return list
end

---@param text any
---@param index gpusim.hep.TheoryIndex
---@return gpusim.hep.Notation
function notation.read(text, index)
  if type(text) ~= "string" then
    check.fail("hep.generate needs a process such as \"g g > t t~\", not %s", check.describe(text))
  end
  text = text:gsub("%s+", " "):match "^ ?(.-) ?$"
  for _, case in ipairs(UNSUPPORTED) do
    if text:find(case[1]) then check.fail("cannot generate '%s': %s", text, case[2]) end
  end
  local start = text:find "%f[%w]%w+ ?[<=]" or #text + 1
  local incoming, outgoing, excluded = text:sub(1, start - 1):match "^([^/]*)>([^/]*)(.*)$"
  if not incoming then
    check.fail("cannot read the process '%s'; write it as in \"g g > t t~\"", text)
  end
  local read = { name = text, labels = {}, options = {}, is_excluded = {},
    orders = text:sub(start) }
  for _, side in ipairs { { "incoming", incoming, 2 }, { "outgoing", outgoing, MOST_OUTGOING } } do
    local before = #read.labels
    for word in side[2]:gmatch "%S+" do
      table.insert(read.labels, word:lower())
      table.insert(read.options, meanings(index, word, text))
    end
    local count = #read.labels - before
    if count < 2 or count > side[3] then
      check.fail("a process must have %s %s particles, but '%s' has %d",
        side[3] > 2 and "2 to " .. side[3] or 2, side[1], text, count)
    end
  end
  for word in excluded:gmatch "[^ /]+" do
    for _, particle in ipairs(meanings(index, word, text)) do
      read.is_excluded[particle], read.is_excluded[particle.anti] = true, true
    end
  end
  return read
end

---Each final state is listed once, whatever the order of its particles.
---@param read gpusim.hep.Notation
---@return gpusim.hep.Particle[][]
function notation.final_states(read)
  local states = { {} }
  for leg = 3, #read.options do
    local longer, seen = {}, {}
    for _, state in ipairs(states) do
      for _, particle in ipairs(read.options[leg]) do
        local list, names = { table.unpack(state) }, {}
        list[#list + 1] = particle
        for i, each in ipairs(list) do names[i] = each.name end
        table.sort(names)
        local key = table.concat(names, " ")
        if not seen[key] then longer[#longer + 1], seen[key] = list, true end
      end
    end
    states = longer
  end
  return states
end

return notation
