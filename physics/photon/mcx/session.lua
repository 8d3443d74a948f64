-- MCX's Session: what a run is to compute and keep.
local check = require "gpusim.check"
local values = require "gpusim.photon.mcx.values"

local session = {}

session.DEFAULT_SEED = 1648335518

---@class gpusim.photon.McxOutput
---@field letter string in files and flags
---@field names string[] in pmcx
---@field output string of photon.model
---@field needs_replay? boolean
---@field times_flight? boolean
---@field signs? integer[] of the real and imaginary parts in a replay, if it has both
---@field adjoint? string[]

---@type gpusim.photon.McxOutput[]
session.OUTPUTS = {
  { letter = "x", names = { "flux" }, output = "flux" },
  { letter = "f", names = { "fluence" }, output = "fluence" },
  { letter = "e", names = { "energy" }, output = "energy" },
  { letter = "l", names = { "length" }, output = "length" },
  { letter = "j", names = { "jacobian", "wl" }, output = "path", needs_replay = true },
  { letter = "p", names = { "nscat", "wp" }, output = "scatterings", needs_replay = true },
  { letter = "m", names = { "wm" }, output = "momentum", needs_replay = true },
  { letter = "t", names = { "wltof" }, output = "path", needs_replay = true, times_flight = true },
  { letter = "b", names = { "wptof" }, output = "scatterings", needs_replay = true,
    times_flight = true },
  { letter = "r", names = { "rf" }, output = "path", needs_replay = true, signs = { -1, 1 } },
  { letter = "s", names = { "rfmus" }, output = "scatterings", needs_replay = true,
    signs = { 1, -1 } },
  { letter = "a", names = { "adjoint" }, output = "fluence", adjoint = { "mua" } },
  { letter = "d", names = { "adjoint_dcoeff" }, output = "fluence", adjoint = { "diffusion" } },
  { letter = "u", names = { "adjoint_mus" }, output = "fluence", adjoint = { "mus" } },
  { letter = "v", names = { "adjoint_musp" }, output = "fluence", adjoint = { "reduced_mus" } },
  { letter = "w", names = { "adjoint_mua_d" }, output = "fluence",
    adjoint = { "mua", "diffusion" } },
  { letter = "q", names = { "adjoint_mua_musp" }, output = "fluence",
    adjoint = { "mua", "reduced_mus" } },
}
local OUTPUTS_BY_LETTER, LETTERS = {}, {}
for i, kind in ipairs(session.OUTPUTS) do
  OUTPUTS_BY_LETTER[kind.letter], LETTERS[i] = kind, kind.letter
end

---The fields of a detected photon, by their bits from the lowest.
session.FIELD_LETTERS = "DSPMXVWI"
local DEBUG_LETTERS = "RMPT"
local STOP_WHEN_FULL = 3 -- as DoPartialPath

---@param value any letters, or the sum of their bits
---@param alphabet string
---@param what string
---@return table<string, boolean>
local function read_letters(value, alphabet, what)
  local chosen = {}
  if type(value) ~= "string" then
    local bits = check.integer(value, what, 0, (1 << #alphabet) - 1)
    for i = 1, #alphabet do chosen[alphabet:sub(i, i)] = bits >> (i - 1) & 1 == 1 or nil end
  elseif value:upper():find("[^%s" .. alphabet .. "]") then
    check.fail("%s must be made of the letters %s, not '%s'", what, alphabet, value)
  else
    for letter in value:upper():gmatch("%S") do chosen[letter] = true end
  end
  return chosen
end

---@class gpusim.photon.McxSession
---@field id? string
---@field kind gpusim.photon.McxOutput
---@field format string of the files
---@field fields table<string, boolean?> of a detected photon, by letter
---@field debug table<string, boolean> by letter
---@field saves_volume boolean
---@field saves_photons boolean
---@field saves_seeds boolean
---@field stops_when_full boolean
---@field most_photons? integer
---@field has_dref boolean
---@field has_mismatch boolean
---@field is_specular boolean
---@field is_normalised boolean

---@param members table<string, any>
---@return gpusim.photon.McxSession
function session.read(members)
  local function flag(key, default) return values.flag(members[key], "Session." .. key, default) end
  local function text(key) return values.text(members[key], "Session." .. key) end
  for key, feature in pairs { DoSaveRef = "the exits of all photons, among the detected ones",
    DoNormalize = "maps that are normalised only in part" } do
    if type(members[key]) == "number" and members[key] > 1 then
      values.refuse(("Session.%s = %s"):format(key, members[key]), feature)
    end
  end
  local debug = read_letters(members.DebugFlag or 0, DEBUG_LETTERS, "Session.DebugFlag")
  if debug.R then values.refuse("R in Session.DebugFlag", "a dump of MCX's random numbers") end
  local fields = read_letters(members.SaveDataMask or "DP", session.FIELD_LETTERS,
    "Session.SaveDataMask")
  fields.M = flag("DoDCS", false) or fields.M
  if flag("DoSaveExit", false) then fields.X, fields.V = true, true end
  local letter = (text "OutputType" or "x"):sub(1, 1):lower()
  return {
    id = text "ID",
    kind = OUTPUTS_BY_LETTER[check.choice(letter, LETTERS, "the first of Session.OutputType")],
    format = (text "OutputFormat" or "jnii"):lower(),
    fields = fields,
    debug = debug,
    saves_volume = flag("DoSaveVolume", true) and not debug.T,
    saves_photons = flag("DoPartialPath", true) and not debug.T,
    saves_seeds = flag("DoSaveSeed", false),
    stops_when_full = members.DoPartialPath == STOP_WHEN_FULL,
    most_photons = members.MaxDetPhoton
      and check.integer(members.MaxDetPhoton, "Session.MaxDetPhoton", 0),
    has_dref = flag("DoSaveRef", false),
    has_mismatch = flag("DoMismatch", true),
    is_specular = flag("DoSpecular", false),
    is_normalised = flag("DoNormalize", true),
  }
end

---@param read gpusim.photon.McxSession
---@return integer the sum of the bits of its fields
function session.field_bits(read)
  local bits = 0
  for place, letter in session.FIELD_LETTERS:gmatch("()(.)") do
    bits = bits | (read.fields[letter] and 1 << (place - 1) or 0)
  end
  return bits
end

return session
