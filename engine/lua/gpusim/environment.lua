-- A Lua state has one package.loaded, one math.random and one `io`, and models reach them by name.
-- This lends them to one session at a time, so that each sees only its own.
local file_hooks = require "gpusim.file_hooks"
local hooks = require "gpusim.output.hooks"
local host = require "gpusim.native.host"
local library = require "gpusim.native.library"
local running = require "gpusim.kernel.running"
local standard = require "gpusim.standard"

local environment = {}

local loaded, random = package.loaded, standard.math.random

---@class gpusim.Session
---@field random_state? string of math.random, while it is not entered

---@class gpusim.Loan
---@field session gpusim.Session
---@field hidden table<string, any> the entries of package.loaded that were there before
---@field hooks gpusim.FileHooks for the session's files

---It lasts until another session is entered, since a host may run one model many times.
---@type gpusim.Loan?
local loan
---@type gpusim.Session?
local entered

---All sessions share the code of dsl/ and engine/, which keeps nothing of a run. Any other module
---may capture `gpusim`, so it belongs to the session that first requires it.
---@param name any
---@return boolean
local function is_shared(name)
  return type(name) == "string" and name ~= "gpusim" and library.is_core(name)
end

---@param session gpusim.Session
---@return gpusim.Loan
local function lend(session)
  local hidden = {}
  for name, module in next, loaded do hidden[name] = module end
  for name, module in next, session.modules do loaded[name] = module end
  local bound = {}
  for name, hook in next, hooks do bound[name] = function(...) return hook(session, ...) end end
  host.random_state(random, session.random_state)
  return { session = session, hidden = hidden, hooks = bound }
end

---@param own gpusim.Loan
local function take_back(own)
  local session, modules = own.session, {}
  for name, module in next, loaded do
    if module ~= own.hidden[name] and not is_shared(name) then
      modules[name], loaded[name] = module, own.hidden[name]
    end
  end
  session.modules, session.random_state = modules, host.random_state(random)
end

---@param session gpusim.Session? nil for none
local function switch_to(session)
  if session and not (loan and loan.session == session) then
    if loan then take_back(loan) end
    loan = lend(session)
  end
  entered = session
  file_hooks.active = session and loan and loan.hooks
end

local Entry = {
  __close = function(entry)
    switch_to(entry.outer)
    for key, value in next, entry.calls do running[key] = value end
  end,
}

---Makes the Lua state this session's, until the result is closed.
---@param session gpusim.Session
---@return table?
function environment.enter(session)
  if entered == session then return nil end
  local entry = { outer = entered, calls = {} }
  switch_to(session)
  for key, value in next, running do entry.calls[key], running[key] = value, nil end
  return setmetatable(entry, Entry)
end

---Each session runs the file of the module `gpusim` anew, as that file's second argument.
---@param name string
---@return function?
local function search_gpusim(name)
  if name ~= "gpusim" then return nil end
  local session = assert(entered, "gpusim can be required only while a session is entered")
  return function() return library.load(name)(name, session) end
end

---A folder's name may hold the `?` and `;` of package.path, so it gets a searcher of its own.
---@param name string
---@return (function|string)?
---@return string?
local function search_model_folder(name)
  local folder = entered and entered.folder
  if not folder then return nil end
  local stem = folder .. name:gsub("%.", "/")
  for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
    local file <close> = io.open(path)
    if file then return host.load_file(path), path end
  end
  return ("no file '%s.lua'"):format(stem)
end

table.insert(package.searchers, 3, search_model_folder) -- after the library and package.preload
table.insert(package.searchers, 1, search_gpusim)

return environment
