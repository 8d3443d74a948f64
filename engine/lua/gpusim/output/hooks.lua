-- Notes what a model reads, and turns what it does in the output folder to that run's drafts.
local hooks = require "gpusim.file_hooks"
local reads = require "gpusim.output.reads"
local session = require "gpusim.session"

local plain = hooks.plain

---@return gpusim.Drafts?
local function drafts() return session.output and session.output.drafts end

---@param path any
---@return string? draft
local function draft_to_read(path)
  if type(path) ~= "string" then return nil end
  local own = drafts()
  if own then return own:to_read(path) end
  reads.add(path, false)
end

---@param path any
---@param mode string
---@return string? draft
local function draft_to_write(path, mode)
  local own = drafts()
  return own and own:to_write(path, mode)
end

---@param problem any
---@param draft string
---@param path string
---@return string
local function reword(problem, draft, path)
  return (tostring(problem):gsub(draft:gsub("%p", "%%%0"), function() return path end))
end

---Calls a function that raises its failures, so that those name the path and not the draft.
---@param draft string
---@param path string
---@param call function
---@return any ...
local function call_on(draft, path, call, ...)
  local outcome = table.pack(pcall(call, ...))
  if not outcome[1] then error(reword(outcome[2], draft, path), 0) end
  return table.unpack(outcome, 2, math.max(outcome.n, 2))
end

function hooks.path_to_read(path) return draft_to_read(path) or path end

function hooks.open(path, mode)
  local writes = type(mode) == "string" and mode:find("[wa+]")
  local draft
  if writes then draft = draft_to_write(path, mode) else draft = draft_to_read(path) end
  if not draft then return end
  local file, problem, code = plain.open(draft, mode)
  if not file then return nil, reword(problem, draft, path), code end
  return writes and assert(drafts()):watch(file, path) or file
end

for _, name in ipairs { "lines", "input" } do
  hooks[name] = function(path, ...)
    local draft = draft_to_read(path)
    if draft then return call_on(draft, path, plain[name], draft, ...) end
  end
end

function hooks.output(path)
  local draft = draft_to_write(path, "w")
  if draft then return assert(drafts()):watch(call_on(draft, path, plain.output, draft), path) end
end

function hooks.save(array, path)
  local draft = draft_to_write(path, "w")
  if draft then return call_on(draft, path, plain.save, array, draft) end
end

function hooks.remove(path)
  local own = drafts()
  if own then return own:remove(path) end
end

function hooks.rename(from, to)
  local own = drafts()
  if own then return own:rename(from, to) end
end

function hooks.execute(command)
  if session.output and type(command) == "string" then session.output:show_to(command) end
end

hooks.popen = hooks.execute

function hooks.exit(status)
  if session.output then session.output:exit(status == nil or status == true or status == 0) end
end
