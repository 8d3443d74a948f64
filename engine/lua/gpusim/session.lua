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
---@field trap_nan? boolean
---@field reproducible? boolean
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
---@field output? gpusim.OutputFolder for a run that has an `output_folder`
---@field note fun(text: string)
---@field is_stopping? fun(): boolean whether the run has been asked to end soon
---@field progress? fun(progress: table?) takes the fields of gpusim_progress, and nil at the end

---@class gpusim.Backend
---@field name string
---@field device string
---@field prepare fun(plan: gpusim.Plan, job: gpusim.Job): gpusim.Kernel
---@field launch fun(plan: gpusim.Plan, job: gpusim.Job): number seconds
---@field read fun(plan: gpusim.Plan, channel: gpusim.Channel): any, any, any as in gpusim.Run
---Makes these the totals, as if its own launches had left them.
---@field restore fun(plan: gpusim.Plan, job: gpusim.Job, held: table<any, gpusim.ChannelTotals>)

---What slicing needs to know about a plan that is ready to launch.
---@class gpusim.Kernel
---@field compilation? gpusim.Compilation
---@field width integer the rows that just keep the device busy
---@field unprobed_widths number a launch of at most so many runs whole, even at an unknown speed
---@field longest_slice number in seconds
---@field is_repeatable? boolean whether the same launch may give the same bits
---@field needs_order? boolean whether one MPI rank must run all rows
---@field pace? gpusim.Pace

---@class gpusim.Session
---@field journal? gpusim.Journal
---@field output? gpusim.OutputFolder while this process writes a run's files
---@field stop_reason? "request"|"time" once set, the results are partial, and no launch begins
---@field write_failures? string[] while a command runs
---@field reproducible? boolean what the run under way has asked for
---@field samples integer of all runs so far
local session = {
  samples = 0,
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
  session.samples, session.stop_reason = 0, nil
end

---Saves the checkpoint, if there is one, for the last time.
---@param has_ended boolean whether the model has come to its end
function session.close_journal(has_ended)
  local journal = session.journal
  session.journal = nil
  if journal then journal:close(has_ended and not session.stop_reason) end
end

---Leaves whatever `drive` is running, because it can have no more launches.
function session.end_early()
  error({ message = "the run was stopped before it had any results", is_early_end = true })
end

local is_interruptible = false

---@param allows boolean whether `session.interrupt` may act
---@return table restorer of the earlier choice, when it is closed
function session.set_interruptible(allows)
  local before = is_interruptible
  is_interruptible = allows
  return setmetatable({}, { __close = function() is_interruptible = before end })
end

---Acts on a request to stop that no launch has heard.
function session.stop_here()
  session.stop_reason = session.stop_reason or "request"
  session.end_early()
end

---A hook calls this when a request to stop is a second old.
function session.interrupt()
  if session.stop_reason then return debug.sethook() end -- which would slow what is left to do
  if is_interruptible then session.stop_here() end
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
  while not stream and used_streams[next_stream] do
    used_streams[next_stream], next_stream = nil, next_stream + 1
  end
  stream = stream or next_stream
  used_streams[stream] = true
  return stream
end

return session
