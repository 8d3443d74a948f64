-- The command line of gpusim-mcx, which is MCX's.
local check = require "gpusim.check"

local flags = {}

---Each is a letter, a long name, its value, the key of the document that it sets, and its help.
---A value in brackets may be left out, and [0|1] is then 1. A flag without a key is the command's.
---@type {[1]: string?, [2]: string, [3]: string?, [4]: string?, [5]: string}[]
local FLAGS = {
  { "f", "input", "[FILE]", nil, "a .json or .inp file, JSON text, or - for standard input" },
  { "Q", "bench", "[NAME]", nil, "run a built-in benchmark, or list them" },
  { "j", "json", "JSON", nil, "replace keys of the input" },
  { "P", "shapes", "JSON", nil, "paint more shapes over the volume" },
  { "n", "photon", "N", "Session.Photons", "how many photons, such as 1e8" },
  { "r", "repeat", "N", "Extra.respin", "multiply the number of photons" },
  { "E", "seed", "SEED", "Session.RNGSeed", "a seed, -1 for the clock, or a file to replay" },
  { "Y", "replaydet", "N", "Extra.replaydet", "replay one detector, 0 their pool, or -1 each" },
  { nil, "srcid", "N", "Optode.Source.ID", "run one source, 0 their sum, or -1 each" },
  { "b", "reflect", "[0|1]", "Session.DoMismatch", "reflect and refract at index steps" },
  { "B", "bc", "FLAGS", "Session.BCFlags", "each face's condition, and whether it detects" },
  { "V", "specular", "[0|1]", "Session.DoSpecular", "reflect light as it enters" },
  { "e", "minenergy", "X", "Session.MinEnergy", "the weight at which Russian roulette starts" },
  { "u", "unitinmm", "X", "Domain.LengthUnit", "a voxel's edge in mm" },
  { "z", "srcfrom0", "[0|1]", "Domain.OriginType", "positions count from 0 instead of 1" },
  { "k", "voidtime", "[0|1]", "Extra.voidtime", "count the time of flight before entry" },
  { nil, "gscatter", "N", "Extra.gscatter", "scatter isotropically after so many scatterings" },
  { "K", "mediabyte", "FORMAT", "Domain.MediaFormat", "the format of the volume's voxels" },
  { "a", "array", "[0|1]", "Extra.is_row_major", "the volume's file has z fastest" },
  { "s", "session", "ID", "Session.ID", "the start of the output files' names" },
  { nil, "root", "DIR", "Session.RootPath", "the folder of the volume and the output files" },
  { "O", "outputtype", "LETTER", "Session.OutputType", "what the volume holds, such as x, f or j" },
  { "F", "outputformat", "FORMAT", "Session.OutputFormat", "jnii, bnii, mc2, nii, hdr or tx3" },
  { "Z", "zip", "METHOD", nil, "zlib, gzip, base64 or lzma" },
  { "S", "save2pt", "[0|1]", "Session.DoSaveVolume", "save the volume" },
  { nil, "stderr", "[0|1]", nil, "also save the volume's standard errors, as ID_stderr" },
  { "U", "normalize", "[0|1]", "Session.DoNormalize", "normalise the volume" },
  { "X", "saveref", "[0|1]", "Session.DoSaveRef", "save diffuse reflectance in the empty voxels" },
  { "d", "savedet", "[0|1]", "Session.DoPartialPath", "save detected photons; 3 stops at -H" },
  { "w", "savedetflag", "LETTERS", "Session.SaveDataMask", "their fields, from DSPMXVW" },
  { "x", "saveexit", "[0|1]", "Session.DoSaveExit", "add the fields X and V" },
  { "m", "momentum", "[0|1]", "Session.DoDCS", "add the field M" },
  { "q", "saveseed", "[0|1]", "Session.DoSaveSeed", "add their seeds, for a replay" },
  { "H", "maxdetphoton", "N", "Session.MaxDetPhoton", "the most of them to save (default: all)" },
  { "D", "debug", "LETTERS", "Session.DebugFlag", "M saves trajectories, and T only those" },
  { nil, "maxjumpdebug", "N", "Extra.maxjumpdebug", "the most points of trajectories to save" },
  { nil, "trajstokes", "[0|1]", "Extra.istrajstokes", "add Stokes vectors to trajectories" },
  { "M", "dumpmask", "[0|1]", nil, "save the labels instead of running; 2 also runs" },
  { nil, "dumpjson", "[FILE]", nil, "write the whole input as JSON instead of running" },
  { "l", "log", "[0|1]", nil, "print to ID.log, or with 0 not at all" },
  { "L", "listgpu", nil, nil, "list the GPUs instead of running" },
  { "I", "printgpu", nil, nil, "list the GPUs, and run" },
  { "G", "gpu", "N", nil, "the GPU from 1, or a digit for each, as in 1101" },
  { nil, "backend", "B", nil, "auto (the default), cuda, cpu or lua" },
  { nil, "threads", "N", nil, "threads of the cpu back end (default: all cores)" },
  { "A", "autopilot", "[0|1]", nil, "no effect" },
  { "t", "thread", "N", nil, "no effect" },
  { "T", "blocksize", "N", nil, "no effect" },
  { "W", "workload", "LIST", nil, "no effect" },
  { "g", "gategroup", "N", nil, "no effect" },
  { "R", "skipradius", "X", nil, "no effect" },
  { "p", "printlen", "N", nil, "no effect" },
  { "y", "lang", "[NAME]", nil, "no effect" },
  { nil, "atomic", "[0|1]", nil, "no effect" },
  { nil, "faststep", "[0|1]", nil, "no effect" },
  { nil, "reflectin", "[0|1]", nil, "no effect" },
  { nil, "internalsrc", "[0|1]", nil, "no effect" },
  { nil, "maxvoidstep", "N", nil, "no effect" },
  { "h", "help", nil, nil, "print this help" },
  { "v", "version", nil, nil, "print the version" },
}
local BY_WORD, WORDS = {}, {}
for _, flag in ipairs(FLAGS) do
  for _, word in ipairs { "--" .. flag[2], flag[1] and "-" .. flag[1] } do
    BY_WORD[word], WORDS[#WORDS + 1] = flag, word
  end
end

local HELP_COLUMN = 30
-- MCX also knows these by number.
local NUMBERED = {
  mediabyte = { "byte", "short", [4] = "integer", [96] = "asgn_float", [97] = "svmc",
    [98] = "mixlabel", [99] = "labelplus", [100] = "muamus_float", [101] = "mua_float",
    [102] = "muamus_half", [103] = "asgn_byte", [104] = "muamus_short" },
  zip = { [0] = "zlib", "gzip", "base64", "lzip", "lzma", "lz4", "lz4hc" },
}

---@return string
function flags.help()
  local lines = { "Usage: gpusim-mcx -f INPUT.json [OPTION]...",
    "Runs an input of MCX, and writes MCX's output files. Options override the input.", "" }
  for _, flag in ipairs(FLAGS) do
    local start = ("  %s--%s %s"):format(flag[1] and "-" .. flag[1] .. ", " or "    ", flag[2],
      flag[3] or "")
    table.insert(lines, start .. (" "):rep(HELP_COLUMN - #start) .. flag[5])
  end
  return table.concat(lines, "\n") .. "\n\nExit status: 0 done, 1 the input or the run failed, "
    .. "2 wrong usage,\n128 + N stopped by signal N."
end

---@param flag table
---@param word string that names it
---@param next_word string?
---@return any value
---@return boolean has_taken the next word
local function read_value(flag, word, next_word)
  local form, number = flag[3], next_word and tonumber(next_word)
  if not form then return true, false end
  if form == "[0|1]" then return number or 1, number ~= nil end
  if form:find("^%[") and (not next_word or next_word:find("^%-.")) then return true, false end
  if not next_word or BY_WORD[next_word] then
    check.fail("%s needs a value: %s %s", word, word, form)
  end
  if (form == "N" or form == "X") and not number then
    check.fail("%s takes a number, not '%s'", word, next_word)
  end
  local names = NUMBERED[flag[2]]
  if names then return names[number] or tostring(next_word):lower(), true end
  local is_number = flag[4] and (form == "N" or form == "X" or form == "SEED" or form == "LETTERS")
  return is_number and number or next_word, true
end

---@param words string[]
---@return table<string, any> given by long name
---@return table<string, any> keys of the document, by path
function flags.parse(words)
  local given, keys, place = {}, {}, 1
  while words[place] do
    local word = words[place]
    local flag = BY_WORD[word]
    if word == "-N" or word == "--net" then
      check.fail("gpusim-mcx does not use the network; download the input, and give it to -f")
    elseif not flag and word:find("^%-") then
      check.fail("unknown option '%s'%s", word, check.suggestion(word, WORDS):match(".*%?$") or "")
    elseif not flag then
      check.fail("'%s' belongs to no option; an input file needs -f before it", word)
    end
    local value, has_taken = read_value(flag, word, words[place + 1])
    given[flag[2]], place = value, place + (has_taken and 2 or 1)
    if flag[4] then keys[flag[4]] = value end
  end
  if (given.saveexit == 1 or given.momentum == 1) and not given.savedet then
    keys["Session.DoPartialPath"] = true
  end
  return given, keys
end

return flags
