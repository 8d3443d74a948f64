-- `print` in compiled kernels. A few samples log their pieces of text and numbers (see
-- templates/common/print.h), and the host formats those after the launch.
local arrays = require "gpusim.array"
local standard = require "gpusim.standard"

local printing = {}

local FIRST_SAMPLES = 32
local ENTRIES, ENTRIES_IN_REPLAY = 1 << 18, 1 << 22 -- in all logs together

---The samples of a launch whose output is yet to be shown. A row's lanes count as samples.
---@class gpusim.Printed
---@field row integer the next
---@field left? integer nil for all lanes of that one row

---Of a run, only the first launch whose results count is shown.
---@param session gpusim.Session
---@param job gpusim.Job
---@param is_warm_up boolean?
---@param is_replay boolean
---@return gpusim.Printed?
function printing.choose(session, job, is_warm_up, is_replay)
  if is_replay then return { row = job.first } end
  if session.replay or is_warm_up or job.continues or job.rows_before > 0
    or session.ranks.rank > 0 then
    return nil
  end
  return { row = 0, left = FIRST_SAMPLES }
end

---In the form that a launch takes. Closing them prints them.
---@class gpusim.Logs
---@field session gpusim.Session
---@field entries gpusim.Array by sample, entry and word
---@field first_sample integer
---@field whole? integer the launch sets it to how many logs to show: none after a failed sample's
---@field pieces gpusim.Piece[]
---@field rows_before integer
---@field lanes integer
---@field has_more boolean whether the run has samples after the last that will be shown
local Logs = {}
Logs.__index = Logs

---@param number integer of a log
---@return string text
---@return boolean is_cut
function Logs:read(number)
  local entries, parts = self.entries, {}
  local count, room = entries:get(number, 1, 1), entries.shape[2] - 1
  for i = 1, math.min(count, room) do
    local piece = self.pieces[entries:get(number, i + 1, 1) + 1]
    local value = entries:get(number, i + 1, 2)
    if piece.type == "f64" then value = string.unpack("d", string.pack("i8", value)) end
    parts[i] = piece.type and standard.string.format(piece.text, value) or piece.text
  end
  return table.concat(parts), count > room
end

function Logs:__close()
  for number = 1, self.whole or 0 do
    local text, is_cut = self:read(number)
    local lines = text:match("^(.*)\n")
    if lines then standard.print(lines) end
    if is_cut then
      local index = self.rows_before + (self.first_sample + number - 1) // self.lanes + 1
      self.session:note(("note: sample %d printed more than a kernel has room for; --backend lua "
        .. "--sample %d shows the rest"):format(index, index))
    end
  end
  if self.has_more and self.whole == #self.entries then
    self.session:note("note: a kernel prints only for the first samples of a run; --sample I shows "
      .. "any other, and --backend lua shows all")
  end
end

---Nil unless this part of a launch has the next sample to show. A launch may start over, and under
---MPI this rank has only some of the rows.
---@param session gpusim.Session
---@param compilation gpusim.Compilation
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Logs?
function printing.logs_for(session, compilation, plan, job)
  local printed, lanes, last = job.printed, plan.lanes or 1, job.first + job.count
  if #compilation.pieces == 0 or not printed or printed.row < job.first then return nil end
  local first, count = printed.row * lanes, math.min((last - printed.row) * lanes,
    printed.left or lanes)
  if count <= 0 then return nil end
  local length = printed.left and ENTRIES // FIRST_SAMPLES or ENTRIES_IN_REPLAY // lanes
  printed.row, printed.left = last, printed.left and printed.left - count
  return setmetatable({
    session = session, entries = arrays.array { type = "i64", shape = { count, length, 2 } },
    first_sample = first, pieces = compilation.pieces, lanes = lanes, rows_before = job.rows_before,
    has_more = printed.left ~= nil and job.total_rows * lanes > first + count
      and (printed.left == 0 or session.ranks.count > 1),
  }, Logs)
end

return printing
