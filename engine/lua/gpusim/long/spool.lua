-- The strings that a checkpoint holds. While a run lasts they lie in a nameless file beside it, so
-- they take no memory. The checkpoint is a signature, a version, those strings, each after its
-- length, and a checksum.
local filesystem = require "gpusim.filesystem"
local native_spool = require "gpusim.native.spool"
local system = require "gpusim.native.system"
local plain = require("gpusim.file_hooks").plain

local SIGNATURE, VERSION = "gpusim checkpoint\n", 2
local HEADING = SIGNATURE .. ("<I4"):pack(VERSION)
local CHECKSUM_BYTES, NO_SUCH_FILE = 16, 2

---@class gpusim.Spool
---@field path string the checkpoint's
---@field file file*
---@field problem? string why a write has failed; the contents are then incomplete
---@field saving? userdata the latest save, until its outcome has been taken
---@field waited number seconds that writes have waited for that
local Spool = { START = #HEADING }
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

---@param file file*
function Spool:copy_from(file)
  local heading, problem = file:read(#HEADING)
  if problem then self:refuse(problem) end
  if not heading or heading:sub(1, #SIGNATURE) ~= SIGNATURE or #heading < #HEADING then
    self:refuse("it is damaged, or not a checkpoint of gpusim")
  elseif heading ~= HEADING then
    self:refuse(("it is damaged, or its format has version %d, where this gpusim reads version %d")
      :format(("<I4"):unpack(heading, #SIGNATURE + 1), VERSION))
  end
  local checksum, failure = native_spool.copy_file(file, file:seek("end", -CHECKSUM_BYTES) or 0,
    self.file)
  self:check(checksum, failure)
  if checksum and file:read(CHECKSUM_BYTES) ~= checksum then
    self:refuse("it is damaged: its checksum is wrong")
  end
end

---Holds what the checkpoint does, if that exists, and is positioned at the end.
---@param path string
---@return gpusim.Spool
function Spool.open(path)
  local old <close>, unreadable, code = plain.open(path, "rb")
  if not old and code ~= NO_SUCH_FILE then error({ message = "cannot read " .. unreadable }) end
  local file, problem = filesystem.open_nameless(own_prefix(path))
  if not file then error(Spool.failure(path, tostring(problem))) end
  local spool = setmetatable({ path = path, file = file, waited = 0.0 }, Spool)
  if old then spool:copy_from(old) else spool:check(spool.file:write(HEADING)) end
  return spool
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

---@return string
function Spool:read()
  local length = ("<I4"):unpack(self.file:read(4))
  return length > 0 and self.file:read(length) or ""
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
