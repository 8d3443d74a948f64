-- gs.const and gs.param: a model's options, which -D sets. A gs.input shares their names.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"
local types = require "gpusim.types"

---@alias gpusim.OptionKind "const"|"param"|"input"

---@class gpusim.Options
---@field session gpusim.Session
---@field declared table<string, gpusim.OptionKind>
---@field params table<gpusim.Param, number> with their own defaults; a name may have several
---@field has_read_output_folder boolean
local Options = {}
Options.__index = Options

---@param session gpusim.Session
---@return gpusim.Options
function Options.new(session)
  return setmetatable({ session = session, declared = {}, has_read_output_folder = false,
    params = setmetatable({}, { __mode = "k" }) }, Options)
end

---@param name any
---@param kind gpusim.OptionKind
---@return string? text of its -D
function Options:declare(name, kind)
  if type(name) ~= "string" or name == "" or name:find("=", 1, true) then
    check.fail("gs.%s takes a name without '=' first, not %s", kind, check.describe(name))
  end
  if (self.declared[name] or kind) ~= kind then
    check.fail("'%s' is both a gs.%s and a gs.%s; rename one of them", name, self.declared[name],
      kind)
  end
  self.declared[name] = kind
  return self.session.settings.defines[name]
end

---@param name string
---@return gpusim.OptionKind?
function Options:kind(name) return self.declared[name] end

---@param name string
---@param text string
---@param expected string
local function refuse(name, text, expected)
  error({ usage = ("-D %s must be %s, not '%s'"):format(name, expected, text) })
end

local NAMED_NUMBERS = { inf = math.huge, ["-inf"] = -math.huge }

---@param name string
---@param text string
---@return number
local function parse_number(name, text)
  return tonumber(text) or NAMED_NUMBERS[text] or refuse(name, text, "a number") or 0
end

---A value that is folded into the kernel.
---@generic T: number|boolean|string
---@param name string
---@param default T
---@return T
function Options:const(name, default)
  local text, kind = self:declare(name, "const"), type(default)
  if kind ~= "number" and kind ~= "boolean" and kind ~= "string" then
    check.fail("the default of gs.const '%s' must be a number, a boolean or a string, not %s",
      name, check.describe(default))
  end
  if not text then return default end
  if kind == "string" then return text end
  if kind == "boolean" then
    if text ~= "true" and text ~= "false" then refuse(name, text, "true or false") end
    return text == "true"
  end
  local number = parse_number(name, text)
  return math.type(default) == "float" and number + 0.0 or math.tointeger(number) or number
end

---@class gpusim.Param
---@field name string
---@field type? string
---@field default number
---@overload fun(): number

local Param = { __call = function(param) return primitives.param(param) end }

for _, operator in ipairs { "add", "sub", "mul", "div", "pow", "mod", "idiv", "unm", "lt", "le" } do
  Param["__" .. operator] = function(a, b)
    local name = (getmetatable(a) == Param and a or b).name
    check.fail("the param '%s' is read by calling it, as in %s()", name, name)
  end
end

---The value as the param's type has it, or nil and what was expected.
---@param element_type string?
---@param value any
---@return number?
---@return string? expected
local function convert(element_type, value)
  local range = types.ranges[element_type]
  if not range then
    if type(value) == "number" and value == value then return value + 0.0 end
    return nil, "a number"
  end
  local integer = type(value) == "number" and math.tointeger(value)
  if integer and integer >= range[1] and integer <= range[2] then return integer end
  return nil, ("an integer from %d to %d"):format(range[1], range[2])
end

---Whether a model declared it. The engine has params of its own.
---@param param gpusim.Param
---@return boolean
function Options.is_declared(param) return getmetatable(param) == Param end

---A kernel argument: changing it does not recompile.
---@param name string
---@param default number
---@param element_type? string|{type: string} such as "i32"; the model's float by default
---@return gpusim.Param
function Options:param(name, default, element_type)
  local text, what = self:declare(name, "param"), ("gs.param '%s'"):format(name)
  if type(element_type) == "table" then
    element_type = check.keys(element_type, { "type" }, what).type
  end
  if element_type ~= nil then check.choice(element_type, types.names, "the type of " .. what) end
  local value, expected = convert(element_type, default)
  if not value then
    check.fail("the default of %s must be %s, not %s", what, expected, check.describe(default))
  end
  local declared = value
  if text then
    value, expected = convert(element_type, parse_number(name, text))
    if not value then refuse(name, text, tostring(expected)) end
  end
  local param = setmetatable({ name = name, type = element_type, default = value }, Param)
  self.params[param] = declared
  return param --[[@as any]]
end

---The value that a -D would give to a param.
---@param param gpusim.Param
---@param text string
---@return number
local function parse_param(param, text)
  local value, expected = convert(param.type, tonumber(text) or NAMED_NUMBERS[text])
  return value
    or error({ usage = ("the param '%s' must be %s, not %s"):format(param.name, expected, text) })
end

---@param name string
---@param text string
function Options:check_param(name, text)
  for param in next, self.params do
    if param.name == name then parse_param(param, text) end
  end
end

---Gives each param the value that it would have in a model that was loaded now.
function Options:update_params()
  local defines = self.session.settings.defines
  for param, declared in next, self.params do
    local text = defines[param.name]
    param.default = text and parse_param(param, text) or declared
  end
end

---A param's value in a launch that was given these `params`.
---@param param gpusim.Param
---@param given table<string, number>
---@return number
function Options.value_of(param, given)
  if given[param.name] == nil then return param.default end
  local value, expected = convert(param.type, given[param.name])
  return value or check.fail("the param '%s' must be %s, not %s", param.name, expected,
    check.describe(given[param.name])) or 0
end

---@param kind? gpusim.OptionKind
---@return string[]
function Options:names(kind)
  local names = {}
  for name, own_kind in pairs(self.declared) do
    if own_kind == (kind or own_kind) then names[#names + 1] = name end
  end
  return names
end

---@param name string of an array that a host program binds
function Options:check_input_name(name)
  if self.declared[name] ~= "input" then
    error({ usage = ("the model has no gs.input '%s'%s"):format(name,
      check.suggestion(name, self:names("input"))) })
  end
end

---Refuses a -D or a bound array that no option has taken.
function Options:check_defines()
  for name in pairs(self.session.settings.defines) do
    if not self.declared[name] then
      local suggestion = check.suggestion(name, self:names())
      error({ usage = ("unknown option -D %s%s"):format(name, suggestion) })
    end
  end
  for name in pairs(self.session.settings.bindings or {}) do self:check_input_name(name) end
end

---The folder of `-o`, where a `drive` may write files of its own; nil without that option.
---@return string?
function Options:output_folder()
  self.has_read_output_folder = true
  return self.session.settings.output_folder
end

return Options
