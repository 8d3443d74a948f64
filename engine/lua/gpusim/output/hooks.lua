-- Notes what a model reads, and turns what it does in the output folder to that run's drafts.
-- Each hook takes the session, and then the arguments that gpusim.file_hooks describes.
local plain = require("gpusim.file_hooks").plain

---@type table<string, fun(session: gpusim.Session, ...): ...>
local hooks = {}

---@param session gpusim.Session
---@return gpusim.Drafts?
local function drafts(session) return session.output and session.output.drafts end

---@param session gpusim.Session
---@param path any
---@return string? draft
local function draft_to_read(session, path)
  if type(path) ~= "string" then return nil end
  local own = drafts(session)
  if own then return own:to_read(path) end
  session.reads:add(path, false)
end

---@param session gpusim.Session
---@param path any
---@param mode string
---@return string? draft
local function draft_to_write(session, path, mode)
  local own = drafts(session)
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

function hooks.path_to_read(session, path) return draft_to_read(session, path) or path end

function hooks.open(session, path, mode)
  local writes = type(mode) == "string" and mode:find("[wa+]")
  local draft = writes and draft_to_write(session, path, mode)
    or not writes and draft_to_read(session, path)
  if not draft then return end
  local file, problem, code = plain.open(draft, mode)
  if not file then return nil, reword(problem, draft, path), code end
  return writes and assert(drafts(session)):watch(file, path) or file
end

for _, name in ipairs { "lines", "input" } do
  hooks[name] = function(session, path, ...)
    local draft = draft_to_read(session, path)
    if draft then return call_on(draft, path, plain[name], draft, ...) end
  end
end

function hooks.output(session, path)
  local draft = draft_to_write(session, path, "w")
  if not draft then return end
  return assert(drafts(session)):watch(call_on(draft, path, plain.output, draft), path)
end

function hooks.save(session, array, path)
  local draft = draft_to_write(session, path, "w")
  if draft then return call_on(draft, path, plain.save, array, draft) end
end

function hooks.remove(session, path)
  local own = drafts(session)
  if own then return own:remove(path) end
end

function hooks.rename(session, from, to)
  local own = drafts(session)
  if own then return own:rename(from, to) end
end

function hooks.execute(session, command)
  if session.output and type(command) == "string" then session.output:show_to(command) end
end

hooks.popen = hooks.execute

function hooks.getenv(session, name)
  if type(name) ~= "string" then return end
  local variables, value = session.reads.variables, plain.getenv(name)
  variables[name] = variables[name] or value and "=" .. value or "unset"
end

function hooks.exit(session, status)
  if session.output then session.output:exit(status == nil or status == true or status == 0) end
end

return hooks
