-- The strings that a checkpoint holds. While a run lasts they lie in a nameless file beside it, so
-- they take no memory. The checkpoint is a signature, a version, those strings, each after its
-- length, and a checksum.
local native = require "gpusim.native"

local SIGNATURE, VERSION = "gpusim checkpoint\n", 1
local HEADING = SIGNATURE .. ("<I4"):pack(VERSION)
local BLOCK_BYTES, CHECKSUM_BYTES = 1 << 20, 16

---@class gpusim.Spool
---@field path string the checkpoint's
---@field file file*
---@field problem? string why a write has failed; the contents are then incomplete
local Spool = {}
Spool.__index = Spool

---@param path string
---@param reason string
---@return table error
function Spool.refusal(path, reason)
  return { message = ("cannot resume from %s: %s. The file is untouched; to start anew, delete it "
    .. "or name another"):format(path, reason) }
end

---@param reason string
function Spool:refuse(reason) error(Spool.refusal(self.path, reason)) end

---@param checksum string
---@param block string
---@return string
local function chained(checksum, block) return native.hash(checksum .. native.hash(block)) end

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
  local length, checksum = (file:seek("end") or 0) - #HEADING - CHECKSUM_BYTES, native.hash(HEADING)
  file:seek("set", #HEADING)
  for done = 0, length - 1, BLOCK_BYTES do
    local block = file:read(math.min(BLOCK_BYTES, length - done)) or ""
    checksum = chained(checksum, block)
    self:check(self.file:write(block))
  end
  if file:read(CHECKSUM_BYTES) ~= checksum then
    self:refuse("it is damaged: its checksum is wrong")
  end
end

local NO_SUCH_FILE = 2

---Holds what the checkpoint does, if that exists, and is positioned at the end.
---@param path string
---@return gpusim.Spool
function Spool.open(path)
  local old <close>, unreadable, code = io.open(path, "rb")
  if not old and code ~= NO_SUCH_FILE then error({ message = "cannot read " .. unreadable }) end
  local name = path .. ".spool.tmp"
  local file, problem = io.open(name, "w+b")
  if not file then
    error({ message = ("cannot write the checkpoint %s: %s"):format(path,
      tostring(problem):sub(#name + 3)) })
  end
  os.remove(name)
  local spool = setmetatable({ path = path, file = file }, Spool)
  if old then spool:copy_from(old) end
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
function Spool:write(text) self:check(self.file:write(("<I4"):pack(#text), text)) end

---@return string
function Spool:read()
  local length = ("<I4"):unpack(self.file:read(4))
  return length > 0 and self.file:read(length) or ""
end

---Replaces the checkpoint by all that comes before the current position.
---@return string? problem
function Spool:save()
  local length, done, checksum = self:seek(), nil, native.hash(HEADING)
  if self.problem then return self.problem end
  self:seek(0)
  local problem = native.write_file(self.path, function()
    if not done then
      done = 0
      return HEADING
    elseif done < length then
      local block = assert(self.file:read(math.min(BLOCK_BYTES, length - done)))
      done, checksum = done + #block, chained(checksum, block)
      return block
    end
    done = done + 1
    return done == length + 1 and checksum or nil
  end, true)
  self:seek(length)
  return problem
end

return Spool
