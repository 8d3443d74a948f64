-- The compilations that a plan has for one kind of launch: one for each set of open inputs.
local arrays = require "gpusim.array"
local compiler = require "gpusim.native.compiler"
local stand_ins = require "gpusim.stand_ins"

local variants = {}

---@class gpusim.Variants
---@field [integer] gpusim.Compilation
---@field latest? gpusim.Compilation

---Compiling takes far longer than a generation does, so the user hears if an array is the cause.
---@param session gpusim.Session
---@param model gpusim.Model
---@param compilation gpusim.Compilation that no longer holds
local function explain(session, model, compilation)
  local _, owner, key, before = compiler.dependencies_hold(compilation.dependencies)
  if arrays.is_array(before) then
    local name = type(owner) == "function" and debug.getupvalue(owner, key) or key
    session:note(("warning: '%s' is compiled again whenever %s is set to another array. Make it a "
      .. "gs.input, and pass each array with run{inputs = {...}}"):format(model.name,
      type(name) == "string" and "'" .. name .. "'" or "an entry of a list"))
  end
  for name, input in pairs(session.inputs) do
    if input.array == owner then
      session:note(("note: '%s' is compiled once more, for any first extent of the input '%s'. "
        .. "Declare that with resizable = true to compile only once"):format(model.name, name))
    end
  end
end

---Compiles again only if something that the kernel took from the Lua state has changed.
---@param session gpusim.Session
---@param model gpusim.Model
---@param known gpusim.Variants
---@param compile fun(): gpusim.Compilation
---@return gpusim.Compilation
function variants.choose(session, model, known, compile)
  for _, compilation in ipairs(known) do
    if compiler.dependencies_hold(compilation.dependencies) then
      known.latest = compilation
      return compilation
    end
  end
  if known.latest then explain(session, model, known.latest) end
  local _, open_names = stand_ins.open_arrays(session)
  local place = 1
  while known[place] and known[place].open_names ~= open_names do place = place + 1 end
  known[place] = compile()
  known.latest = known[place]
  return known.latest
end

return variants
