-- What all runs in one Lua state share: the settings, the back end, the streams and the clocks.

---@class gpusim.Settings
---@field backend? string
---@field threads? integer
---@field block? integer
---@field seed? integer
---@field samples? integer
---@field sample? integer
---@field stream? integer
---@field rtol? number
---@field atol? number
---@field unchecked? boolean
---@field defines table<string, string>
---@field output_folder? string
---@field arch? string
---@field emit? string
---@field time? number
---@field checkpoint? string
---@field checkpoint_every? number
---@field mpi? boolean
---@field plot? boolean
---@field tune? boolean
---@field tune_time? number
---@field untuned? boolean
---@field line_info? boolean
---@field against? string
---@field max_registers? integer
---@field note fun(text: string)
---@field is_stopping? fun(): boolean whether the run has been asked to end soon
---@field progress? fun(progress: table?) takes the fields of gpusim_progress, and nil at the end

---@class gpusim.Backend
---@field name string
---@field device string
---@field launch fun(plan: gpusim.Plan, job: gpusim.Job): number seconds
---@field read fun(plan: gpusim.Plan, channel: gpusim.Channel): any, any, any as in gpusim.Run

local session = {
  seconds = { compile = 0.0, kernel = 0.0 },
  loads = { cached = 0, compiled = 0 },
}

---@type gpusim.Settings
session.settings = { defines = {}, note = function(text) io.stderr:write(text, "\n") end }

---While this is set, the launch with that stream, or the next one, runs this sample alone. It then
---raises a table whose field `replayed` holds the results.
---@type {sample: integer, stream: integer?}?
session.replay = nil

local backends, notes_given, used_streams, next_stream = {}, {}, {}, 0

---Makes the next run start as the first did, but keeps the back ends and their kernels.
function session.reset()
  session.seconds, session.loads = { compile = 0.0, kernel = 0.0 }, { cached = 0, compiled = 0 }
  session.replay, notes_given, used_streams, next_stream = nil, {}, {}, 0
end

---Says something on stderr, once.
---@param text string
function session.note(text)
  if not notes_given[text] then session.settings.note(text) end
  notes_given[text] = true
end

---@param name string
---@return gpusim.Backend?
---@return string? problem
local function open(name)
  if name == "lua" then return require "gpusim.backend.interpreter" end
  local compiled = require "gpusim.backend.compiled"
  if name ~= "auto" then return compiled.open(name) end
  local gpu, problem = compiled.open("cuda")
  if gpu then return gpu end
  session.note(("note: running on the CPU: %s"):format(problem))
  return compiled.open("cpu")
end

---Opens the back end that the settings name, when it is first needed.
---@return gpusim.Backend
function session.backend()
  local name = session.settings.backend or "auto"
  if not backends[name] then
    local backend, problem = open(name)
    backends[name] = backend or error({ message = problem })
  end
  return backends[name]
end

---Marks a stream as used. By default it is the first that no launch has had.
---@param stream? integer
---@return integer
function session.take_stream(stream)
  while not stream and used_streams[next_stream] do next_stream = next_stream + 1 end
  stream = stream or next_stream
  used_streams[stream] = true
  return stream
end

return session
