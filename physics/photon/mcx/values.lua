-- Values as MCX's JSON files spell them: keys in any case, flags, and named numbers.
local arguments = require "gpusim.photon.arguments"
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local gs = require "gpusim"
local json = require "gpusim.json"

local values = {}

local MOST_GIBIBYTES = 4

-- Null means "none" for these, or they change no result. Elsewhere it is most often a NaN that its
-- writer could not spell, and no default can stand in for it.
local MAY_BE_NULL = {}
for key in ([[Shapes VolumeFile Detector Pattern InverseCDF AngleInverseCDF MieScatter IQUV
  Session.ID RootPath Name Equ DoAutoThread DebugFlag Debug OutputFormat CacheBoxP0 CacheBoxP1
  WaveLength _ArrayZipSize_]]):gmatch("%S+") do
  MAY_BE_NULL[key] = true
end

---A file of binary numbers.
---@param path string
---@return string
function values.read_file(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then check.fail("cannot open %s", problem) end
  local _, read_problem = assert(file):read(0)
  local size, seek_problem = assert(file):seek("end")
  if read_problem or not size then
    check.fail("cannot read %s: %s", path, read_problem or seek_problem)
  elseif size > MOST_GIBIBYTES << 30 then
    check.fail("cannot read %s: it is larger than %d GiB", path, MOST_GIBIBYTES)
  end
  assert(file):seek("set")
  return assert(file):read(size) or ""
end

---MCX lets a string run over several lines, and its tools write base64 that way.
---@param text string
---@param name string for messages
---@return any
function values.decode_json(text, name)
  text = text:gsub("\\.", { ['\\"'] = "\\u0022" })
  text = text:gsub('"([^"]*)"([ \t]*[,:]?)', function(content, after)
    local flat = content:gsub("[\t\r\n]", " ")
    return '"' .. flat .. '"' .. after .. content:gsub("[^\n]+", "") -- keeps the line numbers
  end)
  return json.decode(text, name, true)
end

---@param path string
---@return any
function values.read_json(path) return values.decode_json(bytes.read_text(path), path) end

---@param folder string empty, or with a slash at its end
---@param name string
---@return string
function values.inside(folder, name) return name:sub(1, 1) == "/" and name or folder .. name end

---@param key string
---@return boolean
local function is_comment(key)
  return key == "_DataInfo_" or (key:lower():find("help") or key:lower():find("comment")) ~= nil
end

---@param value any
---@param key string
---@param owner string
---@return any nil for a null that means "none"
local function member_value(value, key, owner)
  local what = owner .. "." .. key
  local is_flag = key:find("^Do%u") or key == "OriginType"
  if value ~= json.null and (value ~= false or is_flag) then return value end
  if not (MAY_BE_NULL[key] or MAY_BE_NULL[what]) then
    check.fail("%s is %s; give it a value, or leave the key out",
      owner == "the file" and key or what, value and "null" or "false")
  end
end

---An object's members under their usual spelling. An unknown one is an error.
---@param object any
---@param keys string[]
---@param what string
---@return table<string, any>
function values.members(object, keys, what)
  if object == nil then return {} end
  if type(object) ~= "table" or #object > 0 then
    check.fail("%s must be an object, not %s", what,
      type(object) == "table" and "a list" or check.describe(object))
  end
  local spellings, members = {}, {}
  for _, key in ipairs(keys) do spellings[key:lower()] = key end
  for key, value in pairs(object) do
    local name = spellings[key:lower()]
    if name then
      if members[name] ~= nil then check.fail("%s has the key '%s' twice", what, name) end
      members[name] = member_value(value, name, what)
    elseif not is_comment(key) then
      check.fail("%s has the key '%s', which is not supported%s", what, key,
        check.suggestion(key, keys))
    end
  end
  return members
end

---A list, where a single item may stand without its brackets.
---@param value any
---@param what string
---@return any[]
function values.items(value, what)
  if value == nil then return {} end
  local is_single = type(value) == "table" and next(value) ~= nil and type(value[1]) ~= "table"
  return is_single and { value } or arguments.list(value, what)
end

---@param value any
---@param what string
---@param default boolean
---@return boolean
function values.flag(value, what, default)
  if type(value) == "number" then return value ~= 0 end
  return arguments.flag(value, what, default)
end

---@param value any
---@param what string
---@return string? nil for an empty one
function values.text(value, what)
  if value ~= nil and type(value) ~= "string" then
    check.fail("%s must be a string, not %s", what, check.describe(value))
  end
  return value ~= "" and value or nil
end

---@param what string
---@param feature string
function values.refuse(what, feature)
  check.fail("%s asks for %s, which gpusim does not support", what, feature)
end

---Calls a function, and starts the message of its failure with the input's name.
---@generic T
---@param name string
---@param read fun(...: any): T
---@return T
function values.naming(name, read, ...)
  local is_read, result = pcall(read, ...)
  if is_read then return result end
  error(type(result) == "string" and ("%s: %s"):format(name, result) or result, 0)
end

---Gives the keys in a message the names that the user has written. pmcx's interface replaces it.
---@param message string
---@return string
function values.in_own_words(message) return message end

---@param what string
---@param difference string
function values.warn(what, difference)
  gs.note(values.in_own_words(("warning: %s: %s"):format(what, difference)))
end

---JSON has no words for these numbers, so JData has strings.
values.NAMED_NUMBERS = { _NaN_ = 0 / 0, _Inf_ = math.huge, ["+_Inf_"] = math.huge,
  ["-_Inf_"] = -math.huge }

---The numbers in nested lists, in the order of the text.
---@param list any
---@param what string
---@param flat? number[] to append to
---@return number[]
function values.flatten(list, what, flat)
  flat = flat or {}
  for _, item in ipairs(arguments.list(list, what)) do
    if type(item) == "table" then
      values.flatten(item, what, flat)
    else
      flat[#flat + 1] = type(item) == "number" and item or values.NAMED_NUMBERS[item]
        or check.fail("%s must hold numbers, not %s", what,
          item == json.null and "null" or check.describe(item))
    end
  end
  return flat
end

return values
