-- Goes through a checkpoint's records as a resumed run asks for its launches, and decides whether
-- each is the same. Only rank 0 has one.
--
-- The build that wrote a record knows its kernel again, and so allows any edit that leaves the
-- kernel alone. Another build goes by what the user gave. If that is the same and the launch is
-- not, then gpusim has changed.
local Spool = require "gpusim.long.spool"
local formats = require "gpusim.long.formats"
local models = require "gpusim.model"
local records = require "gpusim.long.records"
local values = require "gpusim.long.values"

---@class gpusim.Verdict
---@field record? gpusim.Record whose totals or results come next in the spool
---@field refusal? string
---@field is_complete? boolean the stored outcome comes next, and takes the place of the run

---@class gpusim.JournalReplay
---@field session gpusim.Session
---@field spool gpusim.Spool
---@field sources gpusim.Sources
---@field summary? gpusim.Summary
---@field stop integer where the records end
---@field outcome_at? integer
---@field format_2? gpusim.Format2 while it has launches left to convert
---@field is_foreign? boolean whether the latest record is not known to have this build's kernel
---@field keeps_original? boolean whether the next save would lose what the file has now
local Replay = {}
Replay.__index = Replay

function Replay:__close()
  self.spool.file:close()
  if self.format_2 then self.format_2.spool.file:close() end
end

local OPTIONS = { samples = "-n", seed = "--seed", rtol = "--rtol", atol = "--atol",
  time = "--time" }
local TRUST = ". If it is the same model, add --trust-checkpoint"

---The settings that change results.
---@param settings gpusim.Settings
---@return string
function Replay.options_of(settings)
  local words = {}
  for key, flag in pairs(OPTIONS) do
    local value = settings[key]
    if value then table.insert(words, ("%s %s"):format(flag, value)) end
  end
  for name, text in pairs(settings.defines) do
    table.insert(words, ("-D %s=%s"):format(name, text))
  end
  if settings.reproducible then table.insert(words, "--reproducible") end
  return table.concat(words, " ")
end

---@param stored string
function Replay:check_options(stored)
  local options = Replay.options_of(self.session.settings)
  if stored == options then return end
  self.spool:refuse(("it belongs to a run with other options (%s, not %s)"):format(
    stored == "" and "none" or stored, options == "" and "none" or options))
end

---@param old gpusim.Spool
function Replay:take(old)
  local current = formats.current()
  if old.format < 2 or old.format > current then
    old:refuse(("it has format %d, and this gpusim reads formats 2 to %d"):format(old.format,
      current))
  end
  self.keeps_original = old.format < current
  self.spool = old.format == current and old or Spool.new(old.path, current)
  if old.format == 2 then
    self.format_2 = require("gpusim.long.format_2").open(self.session, old)
    return self:check_options(self.format_2.options)
  end
  if old.format < current then
    local _ <close> = old.file
    formats.migrate(old, self.spool)
    self.spool:require_written()
  end
  self.summary, self.stop = formats.read_end(self.spool)
  self.outcome_at = self.spool:seek()
  self:check_options(self.summary.options)
end

---Opens the checkpoint, if there is one, and leaves `spool` at the first record.
---@param session gpusim.Session
---@param sources gpusim.Sources
---@return gpusim.JournalReplay
function Replay.open(session, sources)
  local path = session.settings.checkpoint --[[@as string]]
  local self = setmetatable({ session = session, sources = sources, stop = Spool.START }, Replay)
  local old = Spool.open(path)
  if old then self:take(old) else self.spool = Spool.new(path, formats.current()) end
  self.spool:seek(Spool.START)
  return self
end

---The generator of the stored run's models that named none.
---@return string
function Replay:default_rng()
  return self.format_2 and "philox" or self.summary and self.summary.default_rng
    or models.DEFAULT_RNG
end

---@return boolean
function Replay:has_more()
  return self.spool:seek() < self.stop or self.format_2 ~= nil and self.format_2:has_more()
end

---Whether the run was complete, in which case the spool moves to its outcome.
---@return boolean
function Replay:finds_outcome()
  if not self.outcome_at then return false end
  local here = self.spool:seek()
  self.spool:seek(self.outcome_at)
  local has_outcome = not values.is_nil(self.spool:read())
  self.spool:seek(has_outcome and self.outcome_at or here)
  return has_outcome
end

---Another gpusim would go another way from here.
---@param start integer of the first record that is of no use
---@param name string of the model
---@return gpusim.Verdict
function Replay:part_ways(start, name)
  if self:finds_outcome() then return { is_complete = true } end
  if start < self.stop then
    self.session:note(("warning: this gpusim computes '%s' in another way than the one that wrote "
      .. "%s, so it does that part of the run again"):format(name, self.spool.path))
    self.keeps_original = true
  end
  self.spool:seek(start)
  return {}
end

---@param stored gpusim.Record
---@param fresh gpusim.Record
---@param number integer of the launch
---@return string? reason to refuse
function Replay:objection(stored, fresh, number)
  if stored.is_interpreted ~= fresh.is_interpreted then
    return stored.is_interpreted and "it was written on the `lua` back end, and needs that again"
      or "it was not written on the `lua` back end, and needs `cpu` or `cuda`"
  end
  local is_same_compiler = fresh.compiler and stored.compiler == fresh.compiler
  local key = records.difference(stored, fresh)
  if is_same_compiler and stored.fingerprint == fresh.fingerprint
    or self.session.settings.trust_checkpoint and not (is_same_compiler and key) then
    return nil
  end
  local changes = self.sources:compare(self.summary.sources, number)
  if not is_same_compiler then
    return changes and "it belongs to another model: " .. changes .. TRUST
  end
  return "it belongs to another model: " .. (changes or ("the %s of '%s' differ"):format(
    key and "launches (in " .. key .. ")" or "code or the inputs", fresh.request.name))
end

---Puts the next launch or run of a format 2 file into the spool.
---@param launch gpusim.BegunLaunch
---@return gpusim.Verdict
function Replay:convert(launch)
  local record, follower, objection = self.format_2:next(launch)
  if objection then return { refusal = objection } end
  if not record then return {} end
  values.write(record, self.spool:sink())
  local follower_at = self.spool:seek()
  if follower then values.write(follower, self.spool:sink()) end
  self.spool:require_written()
  self.stop = self.spool:seek()
  self.spool:seek(follower_at)
  return { record = record }
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Verdict
function Replay:next(launch)
  if self.format_2 then return self:convert(launch) end
  local fresh, start = launch.record, self.spool:seek()
  if start >= self.stop then
    return self.is_foreign and self:part_ways(start, fresh.request.name) or {}
  end
  local stored = values.read(self.spool:source())
  if stored.status == "snapshot" then
    return { refusal = "it belongs to another model, which takes snapshots at another point" }
  end
  local refusal = self:objection(stored, fresh, launch.number)
  if refusal then return { refusal = refusal } end
  self.is_foreign = stored.fingerprint ~= fresh.fingerprint or stored.compiler ~= fresh.compiler
  local key = records.difference(stored, fresh)
  if not key then return { record = stored } end
  -- The totals of a superseded launch are only in the record after it.
  if launch.follows_superseded then
    return self:finds_outcome() and { is_complete = true }
      or { refusal = ("this gpusim does not go on with the rounds of '%s' as the one that wrote it "
        .. "did"):format(fresh.request.name) }
  end
  return self:part_ways(start, fresh.request.name)
end

---@param first integer the number that gs.snapshots has taken among the launches
---@param key string
---@return gpusim.Verdict
function Replay:next_snapshot(first, key)
  local start = self.spool:seek()
  local stored = start < self.stop and values.read(self.spool:source())
  if not (stored and stored.status == "snapshot" and stored.first == first) then
    self.spool:seek(start)
    return {}
  end
  if stored.key == key then return { record = stored } end
  return { refusal = ("it belongs to another model (%s, not %s)"):format(stored.key, key) }
end

---The model has come to its end.
---@return gpusim.Verdict
function Replay:finish()
  if not self:has_more() then return {} end
  local changes = self.summary and self.sources:compare(self.summary.sources, math.maxinteger)
  if self.is_foreign and not changes and self:finds_outcome() then return { is_complete = true } end
  return { refusal = "it belongs to another model, which makes more launches" }
end

return Replay
