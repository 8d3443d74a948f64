-- What gpusimc makes of a model: its code, and the report on its kernels.
local compile = require "gpusim.compile"
local native = require "gpusim.native"

local report = {}

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return string
function report.code(model, settings)
  local arch = settings.emit ~= "c" and settings.arch or nil
  local compilation = compile.model(model, arch)
  if settings.emit == "ir" then return native.dump(compilation.program) end
  if settings.emit == "cuda" or settings.emit == "c" then return compilation.source end
  return native.build(compilation.program, compilation.kernel, settings.arch)[settings.emit]
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table # with a `failure`, the command prints the report and then fails with that text
function report.make(model, settings)
  local compilation, plan = compile.model(model, settings.arch)
  local layouts = {}
  for i, array in ipairs(compilation.arrays) do
    local name = plan.writable[array] or compilation.array_names[i]
    table.insert(layouts, { name = name, kind = "array", layout = array.layout })
  end
  for i, channel in ipairs(compilation.channels) do
    local layout = {
      name = channel.name, kind = "reducer", layout = compilation.placements[i].layout,
    }
    if not channel.is_hidden then table.insert(layouts, layout) end
  end
  local binary = native.build(compilation.program, compilation.kernel, settings.arch)
  return { arch = settings.arch, kernels = binary.kernels, layouts = layouts }
end

return report
