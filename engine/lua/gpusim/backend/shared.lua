-- A back end that divides each launch's rows among several devices. Whenever totals may be read,
-- the first device has those of all, so the rest of the engine sees a single one.
local Shares = require "gpusim.long.shares"
local combine = require "gpusim.long.combine"
local devices = require "gpusim.native.devices"
local host = require "gpusim.native.host"
local totals = require "gpusim.long.totals"

local shared = {}

local BY_KEY = { __mode = "k" }
local FEWEST_SHARED_ROWS = 256 -- the first device alone prints, so it must get the first samples

---@class (partial) gpusim.Backend
---@field members? gpusim.Backend[] if it has several devices

---@class (partial) gpusim.Kernel
---@field parts? gpusim.Kernel[] each device's, if they share its launches
---@field shares? gpusim.Shares
---@field lone_rows? integer the first device runs so many by itself

---Such as "2 x NVIDIA H200 + NVIDIA L4".
---@param members gpusim.Backend[]
---@return string
local function describe_devices(members)
  local names, counts = {}, {}
  for _, member in ipairs(members) do
    if not counts[member.device] then table.insert(names, member.device) end
    counts[member.device] = (counts[member.device] or 0) + 1
  end
  for i, name in ipairs(names) do
    names[i] = counts[name] > 1 and ("%d x %s"):format(counts[name], name) or name
  end
  return table.concat(names, " + ")
end

---@param parts gpusim.Kernel[]
---@return gpusim.Kernel
local function describe_kernel(parts)
  local first, widths = parts[1], {}
  local kernel = { compilation = first.compilation, width = 0, longest_slice = first.longest_slice,
    unprobed_widths = first.unprobed_widths, lone_rows = math.max(first.width, FEWEST_SHARED_ROWS) }
  for i, part in ipairs(parts) do
    widths[i], kernel.width = part.width, kernel.width + part.width
    kernel.is_watched = kernel.is_watched or part.is_watched
  end
  kernel.shares = Shares.new(widths)
  return kernel
end

---Each device's part of a job. One that has nothing to run or to fold gets none.
---@param job gpusim.Job
---@param has_totals table<integer, boolean> the later devices that have run rows since a merge
---@return table<integer, gpusim.Job>
local function divide(job, has_totals)
  local kernel, jobs = assert(job.kernel), {}
  for i, part in ipairs(kernel.parts) do
    local first, count = 0, i == 1 and job.count or 0
    if job.count > kernel.lone_rows then first, count = kernel.shares:part(job.count, i) end
    local own = { kernel = part, first = job.first + first, count = count }
    if i > 1 then own.is_fresh, own.printed = not has_totals[i], false end
    if i == 1 or count > 0 or has_totals[i] and not job.is_continued then
      jobs[i], has_totals[i] = setmetatable(own, { __index = job }), i > 1 or nil
    end
  end
  return jobs
end

---Lets all devices come to rest, and then raises the failure of the lowest rows, if there is one.
---@param waits table<integer, gpusim.Wait>
---@param count integer of the devices
---@param problem any that of a submission after these
---@return number[] seconds
local function wait_for_all(waits, count, problem)
  local seconds, first_problem = {}, nil
  for i = 1, count do
    local has_run, outcome = true, 0.0
    if waits[i] then has_run, outcome = xpcall(waits[i], host.locate) end
    seconds[i], first_problem = outcome, first_problem or not has_run and outcome
  end
  if first_problem or problem then error(first_problem or problem, 0) end
  return seconds
end

---A device that is named twice runs its parts one after the other.
---@param members gpusim.Backend[]
---@param seconds number[]
---@return number
local function busiest(members, seconds)
  local sums, most = {}, 0.0
  for i, member in ipairs(members) do
    sums[member.number] = (sums[member.number] or 0) + seconds[i]
    most = math.max(most, sums[member.number])
  end
  return most
end

---@param session gpusim.Session
---@param members gpusim.Backend[] of the same name
---@return gpusim.Backend
function shared.new(session, members)
  local first = members[1]
  local backend = { name = first.name, device = describe_devices(members), handle = first.handle,
    members = members, read = first.read, cache_bytes = first.cache_bytes }
  ---@type table<gpusim.Kernel, gpusim.Kernel> by the first device's
  local kernels = setmetatable({}, BY_KEY)
  ---@type table<gpusim.Plan, table<integer, boolean>>
  local unmerged = setmetatable({}, BY_KEY)

  function backend.prepare(plan, job)
    local parts = { first.prepare(plan, job) }
    if plan.writes_arrays then
      session:note(("note: '%s' runs on one device, since it has an array in `reduce`"):format(
        plan.model.name))
      return parts[1]
    end
    for i = 2, #members do parts[i] = members[i].prepare(plan, job) end
    local kernel = kernels[parts[1]] or describe_kernel(parts)
    kernels[parts[1]], kernel.parts = kernel, parts
    return kernel
  end

  function backend.restore(plan, job, held)
    unmerged[plan] = nil
    first.restore(plan, job, held)
  end

  ---@param plan gpusim.Plan
  ---@param job gpusim.Job
  local function merge(plan, job)
    local own = totals.of(first, plan)
    for i, member in ipairs(members) do
      if unmerged[plan][i] then combine(own, totals.of(member, plan), plan, job) end
    end
    backend.restore(plan, job, own.channels)
  end

  -- A job that is not continued must be waited for before the plan's next is submitted.
  function backend.submit(plan, job)
    local kernel = assert(job.kernel)
    if not kernel.parts then return first.submit(plan, job) end
    unmerged[plan] = not job.is_fresh and unmerged[plan] or {}
    local jobs, waits, is_shared = divide(job, unmerged[plan]), {}, job.count > kernel.lone_rows
    if is_shared then
      -- Later, copying an array from the first device would wait for that one's kernel.
      for _, array in ipairs(kernel.compilation.arrays) do devices.fetch(array) end
    end
    for i, member in ipairs(members) do
      if jobs[i] then
        local is_queued, outcome = xpcall(member.submit, host.locate, plan, jobs[i])
        if not is_queued then wait_for_all(waits, #members, outcome) end
        waits[i] = outcome
      end
    end
    return function()
      local seconds = wait_for_all(waits, #members)
      if is_shared then kernel.shares:learn(seconds) end
      if not job.is_continued and next(unmerged[plan]) then merge(plan, job) end
      return busiest(members, seconds)
    end
  end

  return backend
end

return shared
