-- All that one model's runs share: the settings, its options, the back end, the streams and the
-- clocks. The driver makes one for each model, and the engine passes it down.
local Clock = require "gpusim.long.clock"
local HostRandom = require "gpusim.host_random"
local Options = require "gpusim.options"
local Progress = require "gpusim.long.progress"
local Ranks = require "gpusim.long.ranks"
local Reads = require "gpusim.output.reads"
local override = require "gpusim.override"

---@class gpusim.Settings
---@field backend? string
---@field devices? string "all", or numbers with commas between them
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
---@field derivatives? string names, with commas between them
---@field defines table<string, string>
---@field output_folder? string
---@field arch? string
---@field emit? string
---@field after? string
---@field prefix? string
---@field kernel? string
---@field time? number
---@field checkpoint? string
---@field checkpoint_every? number
---@field trust_checkpoint? boolean
---@field mpi? boolean
---@field plot? boolean
---@field tune? boolean
---@field tune_time? number
---@field untuned? boolean
---@field line_info? boolean
---@field against? string
---@field max_registers? integer
---@field source? string the model's text, in place of its file's
---@field longest_slice? number
---@field on_device? boolean
---@field output? gpusim.OutputFolder for a run that has an `output_folder`
---@field note fun(text: string)
---@field is_stopping? fun(): boolean whether the run has been asked to end soon
---@field stop_flag? lightuserdata the same, for C
---@field progress? fun(progress: table?) takes the fields of gpusim_progress, and nil at the end

---Waits for a launch, and gives its seconds or raises its failure. It is called once.
---@alias gpusim.Wait fun(): number

---@class gpusim.Backend
---@field name string
---@field device string
---@field handle? userdata of the device that results are on
---@field cache_bytes? integer of a GPU's L2
---@field prepare fun(plan: gpusim.Plan, job: gpusim.Job): gpusim.Kernel
---@field submit fun(plan: gpusim.Plan, job: gpusim.Job): gpusim.Wait launches run in this order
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
---@field is_watched? boolean whether a device ends a kernel that runs for seconds
---@field needs_order? boolean whether one MPI rank must run all rows
---@field pace? gpusim.Pace

---While a session has one, the launch with that stream, or the next one, runs this sample alone.
---It then raises a table whose field `replayed` holds the results.
---@alias gpusim.Replay {sample: integer, stream: integer?}

---@class gpusim.Session
---@field settings gpusim.Settings
---@field folder? string the model's, which is empty or ends in a slash
---@field model_name string the default
---@field modules table<string, any> its own entries of package.loaded
---@field options gpusim.Options
---@field inputs table<string, gpusim.Input>
---@field previewed table<string, boolean> the params and inputs that gs.preview has read
---@field stacks gpusim.Stack[] made outside kernels
---@field layouts gpusim.Layout[] that the model has described
---@field loaded_models gpusim.Model[] made while the file ran
---@field before_sampled_launch? fun(launches: integer, generator: userdata) after any training
---@field loaded gpusim.Loaded once gpusim.loaded has loaded its model
---@field host_random gpusim.HostRandom
---@field reads gpusim.Reads
---@field ranks gpusim.Ranks
---@field clock gpusim.Clock
---@field progress gpusim.Progress
---@field backends table<string, gpusim.Backend>
---@field latest_launches table<gpusim.Model, gpusim.LatestLaunch> for `accumulate`
---@field latest_rounds table<gpusim.Model, gpusim.Round> the same
---@field is_driving table<gpusim.Model, boolean>
---@field drive_seed? integer of the model whose `drive` is running
---@field unchanged_model? gpusim.Model none of the user's code runs between its launches
---@field is_interruptible? boolean
---@field is_loading? boolean whether the model's file is running
---@field notes_given table<string, boolean>
---@field used_streams table<integer, boolean> from `next_stream` on
---@field next_stream integer
---@field seconds {compile: number, kernel: number}
---@field loads {cached: integer, compiled: integer} of kernels
---@field replay? gpusim.Replay
---@field journal? gpusim.Journal
---@field output? gpusim.OutputFolder while this process writes a run's files
---@field stop_reason? "request"|"time" once set, the results are partial, and no launch begins
---@field write_failures? string[] while a command runs
---@field reproducible? boolean what the run under way has asked for
---@field derivatives? string[] the params that the runs under way differentiate by
---@field drive_watch? gpusim.DriveWatch while a `drive` runs with those
---@field samples integer of all runs so far
---@field default_rng? string under a checkpoint, which keeps the one that it began with
local Session = {}
Session.__index = Session

local BY_MODEL = { __mode = "k" }

---@return gpusim.Session
function Session.new()
  local self = setmetatable({
    settings = { defines = {}, note = function(text) io.stderr:write(text, "\n") end },
    model_name = "model", modules = {}, inputs = {}, stacks = {}, layouts = {}, backends = {},
    previewed = {},
    host_random = HostRandom.new(), reads = Reads.new(), ranks = Ranks.new(),
    latest_launches = setmetatable({}, BY_MODEL), latest_rounds = setmetatable({}, BY_MODEL),
    is_driving = {}, loaded_models = {},
  }, Session)
  self.options, self.clock, self.progress = Options.new(self), Clock.new(self), Progress.new(self)
  self:reset()
  return self
end

---Makes the next run start as the first did, but keeps the back ends and their kernels.
function Session:reset()
  self.seconds, self.loads = { compile = 0.0, kernel = 0.0 }, { cached = 0, compiled = 0 }
  self.replay, self.notes_given, self.used_streams, self.next_stream = nil, {}, {}, 0
  self.samples, self.stop_reason, self.default_rng = 0, nil, nil
end

---Saves the checkpoint, if there is one, for the last time.
---@param outcome? table the results and samples, if the model has come to its end
function Session:close_journal(outcome)
  local journal = self.journal
  self.journal = nil
  if journal then journal:close(not self.stop_reason and outcome or nil) end
end

---Leaves whatever `drive` is running, because it can have no more launches.
function Session.end_early()
  error({ message = "the run was stopped before it had any results", is_early_end = true })
end

---@param allows boolean whether `interrupt` may act
---@return table restorer of the earlier choice, when it is closed
function Session:set_interruptible(allows) return override(self, "is_interruptible", allows) end

---Acts on a request to stop that no launch has heard.
function Session:stop_here()
  self.stop_reason = self.stop_reason or "request"
  self:end_early()
end

---The flag by which a request to stop ends a compilation. MPI ranks can stop only together, and a
---run that has heard the request compiles only what its partial result needs.
---@return lightuserdata?
function Session:stop_flag()
  return self.ranks.count == 1 and not self.stop_reason and self.settings.stop_flag or nil
end

---A hook calls this when a request to stop has gone unheard for a while.
---@param interruptions integer the calls of gpusim_interrupt; a second one spares nothing
function Session:interrupt(interruptions)
  local is_in_run = self.write_failures ~= nil
  if interruptions > 1 and self.ranks.count == 1 and is_in_run
    or interruptions > 0 and self.is_loading and not is_in_run then
    debug.sethook() -- so that what is open can be closed
    self:stop_here()
  end
  if self.stop_reason then return debug.sethook() end -- which would slow what is left to do
  if self.is_interruptible then self:stop_here() end
end

---Says something on stderr, once.
---@param text string
function Session:note(text)
  if not self.notes_given[text] then self.settings.note(text) end
  self.notes_given[text] = true
end

---Opens the back end that the settings name, when it is first needed.
---@return gpusim.Backend
function Session:backend()
  local name = self.settings.backend or "auto"
  self.backends[name] = self.backends[name] or require "gpusim.backend.open" (self, name)
  return self.backends[name]
end

---Marks a stream as used. By default it is the first that no launch has had.
---@param stream? integer
---@return integer
function Session:take_stream(stream)
  while not stream and self.used_streams[self.next_stream] do
    self.used_streams[self.next_stream], self.next_stream = nil, self.next_stream + 1
  end
  stream = stream or self.next_stream
  self.used_streams[stream] = true
  return stream
end

return Session
