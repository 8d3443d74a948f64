-- What gpusim-run and gpusimc do with a model's file.
local arrays = require "gpusim.array"
local gs = require "gpusim"
local models = require "gpusim.model"
local native = require "gpusim.native"
local options = require "gpusim.options"
local plan_for = require "gpusim.plan"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

local command = {}

---A folder's name may hold the `?` and `;` of package.path, so it gets a searcher of its own.
---@param folder string
local function search_modules_in(folder)
  table.insert(package.searchers, 3, function(name)
    local stem = folder .. name:gsub("%.", "/")
    for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
      local file <close> = io.open(path)
      if file then return native.load_file(path), path end
    end
    return ("no file '%s.lua'"):format(stem)
  end)
end

---@param path string
---@param settings gpusim.Settings
---@return gpusim.Model
local function load_model(path, settings)
  session.settings = settings
  local folder, file = path:match("^(.-)([^/]*)$")
  models.default_name = file:match("^(.+)%.[^.]*$") or file
  arrays.set_base_folder(folder)
  search_modules_in(folder)
  local model = native.load_file(path)()
  if not models.is_model(model) then
    error({ message = path .. ": the file must end with `return gs.model { ... }`" })
  end
  options.check_defines()
  return model
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table results
---@return integer samples
local function run_model(model, settings)
  local given = { samples = settings.samples, rtol = settings.rtol, atol = settings.atol }
  if given.samples and not (given.rtol or given.atol) and segments.is_segments(model.samples) then
    error({ usage = "-n does not apply to this model, whose segments set the number of samples" })
  end
  if not settings.sample then
    local results, facts = gs.run(model, given)
    return results, facts.samples
  end
  session.replay = { sample = settings.sample, stream = settings.stream }
  local has_finished, stop = xpcall(gs.run, native.locate, model, given)
  if has_finished then
    error({ usage = ("no launch of this model has the %s to replay"):format(
      settings.stream and "stream" or "sample") })
  end
  if type(stop) ~= "table" or not stop.replayed then error(stop, 0) end
  return stop.replayed, 1
end

---@param path string
---@param settings gpusim.Settings
---@return table
function command.run(path, settings)
  if settings.stream and not settings.sample then
    error({ usage = "--stream goes with --sample" })
  end
  local model = load_model(path, settings)
  local results, samples = run_model(model, settings)
  local backend = session.backend()
  return {
    model = model.name, backend = backend.name, device = backend.device, samples = samples,
    seed = settings.seed or model.seed, seconds = session.seconds, results = results,
    cached = session.loads.cached > 0 and session.loads.compiled == 0,
  }
end

---Compiles a model's main kernel as its first launch would.
---@param model gpusim.Model
---@param arch string? nil for the CPU
---@return gpusim.Compilation
---@return gpusim.Plan
function command.compile(model, arch)
  if model.sampler then model = model.sampler:kernel(model) end
  local samples = model.samples --[[@as any]]
  local offsets, rows = nil, samples
  if segments.is_segments(samples) then offsets, rows = segments.read(samples) end
  local plan, compiler = plan_for(model, samples), require "gpusim.backend.compiled"
  local offset_type = offsets and offsets.type
  local compilation = compiler.compile(plan, arch, offset_type, true)
  if rows > compilation.row_limit then
    compilation = compiler.compile(plan, arch, offset_type, false)
  end
  return compilation, plan
end

---@param path string
---@param settings gpusim.Settings
---@return string
function command.emit(path, settings)
  local arch = settings.emit ~= "c" and settings.arch or nil
  local compilation = command.compile(load_model(path, settings), arch)
  if settings.emit == "ir" then return native.dump(compilation.program) end
  if settings.emit == "cuda" or settings.emit == "c" then return compilation.source end
  return native.build(compilation.program, compilation.kernel, settings.arch)[settings.emit]
end

---@param path string
---@param settings gpusim.Settings
---@return table
function command.report(path, settings)
  local compilation, plan = command.compile(load_model(path, settings), settings.arch)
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

return command
