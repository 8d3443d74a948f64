-- The strings that a checkpoint holds. While a run lasts they lie in a nameless file beside it, so
-- they take no memory. The checkpoint is a signature, a format, those strings, each after its
-- length, and a checksum.
local filesystem = require "gpusim.filesystem"
local native_spool = require "gpusim.native.spool"
local system = require "gpusim.native.system"
local plain = require("gpusim.file_hooks").plain

local SIGNATURE, FORMAT = "gpusim checkpoint\n", "<I4"
local CHECKSUM_BYTES, NO_SUCH_FILE = 16, 2

---@class gpusim.Spool
---@field path string the checkpoint's
---@field format integer
---@field file file*
---@field problem? string why a write has failed; the contents are then incomplete
---@field saving? userdata the latest save, until its outcome has been taken
---@field waited number seconds that writes have waited for that
local Spool = { START = #SIGNATURE + FORMAT:packsize() }
Spool.__index = Spool

---@param path string
---@param reason string
---@return table error
function Spool.refusal(path, reason)
  return { message = ("cannot resume from %s: %s. The file is untouched; to start anew, delete it "
    .. "or name another"):format(path, reason) }
end

---@param path string
---@param problem string
---@return table error
function Spool.failure(path, problem)
  return { message = ("cannot write the checkpoint %s: %s"):format(path, problem) }
end

---@param reason string
function Spool:refuse(reason) error(Spool.refusal(self.path, reason)) end

---The start of the names of gpusim's own files beside the checkpoint.
---@param path string
---@return string
local function own_prefix(path)
  local folder, name = (filesystem.real_path(path) or path):match("^(.-)([^/]*)$")
  return ("%s.%s.gpusim-"):format(folder, name)
end

---Keeps other runs away, which would overwrite this one's saves.
---@param path string
---@return any lock holds until it is closed
function Spool.lock(path)
  local lock, problem, is_taken = filesystem.lock(own_prefix(path) .. "lock")
  return lock or error(Spool.failure(path,
    tostring(problem) .. (is_taken and ". Give each run a file of its own" or "")))
end

---@param result any
---@param problem string?
function Spool:check(result, problem)
  if not result then self.problem = self.problem or problem end
end

---Fails the run if a write has failed.
function Spool:require_written()
  self:seek()
  if self.problem then error(Spool.failure(self.path, self.problem)) end
end

---@param path string
---@param format integer
---@return gpusim.Spool
local function without_heading(path, format)
  local file, problem = filesystem.open_nameless(own_prefix(path))
  if not file then error(Spool.failure(path, tostring(problem))) end
  return setmetatable({ path = path, format = format, file = file, waited = 0.0 }, Spool)
end

---@param path string
---@param format integer
---@return gpusim.Spool one with no strings
function Spool.new(path, format)
  local spool = without_heading(path, format)
  spool:check(spool.file:write(SIGNATURE, FORMAT:pack(format)))
  spool:require_written()
  return spool
end

---Holds what the checkpoint does, and is positioned at the end.
---@param path string
---@return gpusim.Spool? nil if there is no checkpoint
function Spool.open(path)
  local old <close>, unreadable, code = plain.open(path, "rb")
  if not old and code ~= NO_SUCH_FILE then error({ message = "cannot read " .. unreadable }) end
  if not old then return nil end
  local heading, problem = old:read(Spool.START)
  if not heading or heading:sub(1, #SIGNATURE) ~= SIGNATURE or #heading < Spool.START then
    error(Spool.refusal(path, problem or "it is damaged, or not a checkpoint of gpusim"))
  end
  local spool = without_heading(path, (FORMAT:unpack(heading, #SIGNATURE + 1)))
  local checksum, failure = native_spool.copy_file(old, old:seek("end", -CHECKSUM_BYTES) or 0,
    spool.file)
  spool:check(checksum, failure)
  spool:require_written()
  if old:read(CHECKSUM_BYTES) ~= checksum then
    spool:refuse("it is damaged: its checksum is wrong")
  end
  return spool
end

---Copies the checkpoint to a name that nothing has yet. If that fails, so do all later saves.
---@return string? copy
function Spool:keep_original()
  local copy, problem = native_spool.create_beside(self.path, ".old")
  local old <close>, unreadable = plain.open(self.path, "rb")
  if copy then
    problem = unreadable or native_spool.finish_saving(native_spool.start_saving(copy, old,
      old:seek("end", -CHECKSUM_BYTES), false))
  end
  if not problem then return copy end
  if copy then plain.remove(copy) end
  self.problem = "its earlier contents cannot be kept: " .. problem
end

---Moves to a position if one is given, and returns the current one.
---@param position? integer
---@return integer
function Spool:seek(position)
  self:check(self.file:flush())
  return self.file:seek(position and "set" or "cur", position) or 0
end

---@param text string
function Spool:write(text)
  if self.saving then -- which may still be reading the place that this overwrites
    local began = system.clock()
    native_spool.finish_saving(self.saving)
    self.waited = self.waited + system.clock() - began
  end
  self:check(self.file:write(("<I4"):pack(#text), text))
end

---@param longest? integer a longer string is passed over, and read as empty
---@return string
function Spool:read(longest)
  local length = ("<I4"):unpack(self.file:read(4))
  if length > (longest or length) then return self.file:seek("cur", length) and "" end
  return length > 0 and self.file:read(length) or ""
end

---@return gpusim.Sink
function Spool:sink()
  return function(text) self:write(text) end
end

---@return gpusim.Source
function Spool:source()
  return function() return self:read() end
end

---Begins to replace the checkpoint by all that comes before the current position.
---@param may_use_thread boolean
function Spool:start_saving(may_use_thread)
  local length = self:seek()
  self.saving = not self.problem
    and native_spool.start_saving(self.path, self.file, length, may_use_thread) or nil
  self.waited = 0.0
end

---@return string? problem of the latest save
function Spool:finish_saving()
  local saving = self.saving
  self.saving = nil
  return saving and native_spool.finish_saving(saving) or self.problem
end

return Spool
