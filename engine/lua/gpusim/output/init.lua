-- The folder of -o during one run. All of the run's files wait in a workspace, and then take the
-- place of the last run's together. result.json leaves first and arrives last, so a folder that has
-- one holds one whole run.
local Drafts = require "gpusim.output.drafts"
local Workspace = require "gpusim.output.workspace"
local arrays = require "gpusim.array"
local filesystem = require "gpusim.filesystem"
local read_earlier = require "gpusim.output.earlier"

local RESULT = "result.json"

---@class gpusim.OutputFolder
---@field session gpusim.Session
---@field folder string as the user gave it
---@field root string its real path, with a slash at its end
---@field lock any
---@field workspace gpusim.Workspace
---@field drafts gpusim.Drafts
---@field results_folder string where the driver writes the results' files
---@field earlier table<string, string> the last run's checksums
---@field problem? string why a library's file is missing
local Output = {}
Output.__index = Output

---The driver holds it until the run is over. Only the rank that writes opens it.
---@param session gpusim.Session
---@return gpusim.OutputFolder
function Output.new(session) return setmetatable({ session = session }, Output) end

---@param settings gpusim.Settings
function Output:open(settings)
  local folder = settings.output_folder --[[@as string]]
  local function need(value, problem, is_taken)
    return value or error({ message = ("cannot use %s as the output folder: %s%s"):format(folder,
      problem, is_taken and ". Give each run a folder of its own" or "") })
  end
  self.folder = folder
  self.root = need(filesystem.real_path(folder), "it has vanished"):gsub("/?$", "/", 1)
  local lock, outcome, is_taken = filesystem.lock(self.root .. ".gpusim-lock")
  self.lock = need(lock, outcome, is_taken)
  if outcome then Workspace.recover(self.root) end
  self.workspace = need(Workspace.new(self.root))
  self.results_folder = need(filesystem.make_private_folder(self.workspace.path .. "/results-"))
  self.drafts = Drafts.new(self.session, settings, self.workspace)
  self.earlier = read_earlier(self.root)
  self.session.output = self
end

function Output:__close()
  local _ <close> = self.lock
  self.session.output = nil
  if self.workspace then self.workspace:discard() end
end

---@param name string
---@param cause string?
---@return string
function Output:failure(name, cause)
  return ("cannot write %s/%s: %s"):format(self.folder, name, cause)
end

---@param reducer any
---@return string[] endings of the files that its result will have
local function endings_of(reducer)
  local is_array = arrays.is_array(reducer)
  local kind = is_array and "array" or reducer.kind
  if (is_array or kind == "collect") and reducer.fields then
    local endings = {}
    for i, field in ipairs(reducer.fields) do
      endings[i] = (".%s.npy"):format(filesystem.stem_of(field.name or field[1]))
    end
    return endings
  end
  if kind == "histogram" then
    local endings = { ".npy", ".stderr.npy" }
    for i, name in ipairs(reducer.binning.edge_names) do endings[2 + i] = "." .. name .. ".npy" end
    return endings
  end
  if kind == "top" then return { ".npy" } end
  if kind == "covariance" then return { ".npy", ".mean.npy" } end
  if kind == "quantiles" then return { ".npy", ".lower.npy", ".upper.npy", ".levels.npy" } end
  if not (reducer.shape or reducer.per_segment) then return {} end
  return { ".npy", (kind == "tally" or kind == "mean") and ".stderr.npy" or nil }
end

---Refuses a run whose results can be seen to clash with its inputs, before it has cost anything.
---@param model gpusim.Model
function Output:foresee(model)
  local names = { RESULT }
  for name, reducer in pairs(model.reduce) do
    for _, ending in ipairs(endings_of(reducer)) do
      table.insert(names, filesystem.stem_of(name) .. ending)
    end
  end
  for _, name in ipairs(names) do
    local reason = self.drafts:reason_to_keep(name)
    if reason then error({ message = self:failure(name, reason) }) end
  end
end

---For a library's file.
---@param path string
---@param write fun(place: string): string? returns its problem
---@return string? problem
function Output:write(path, write)
  local name = self.drafts:name_of(path)
  local problem = name and self.drafts:reason_to_keep(name)
    or write(name and self.drafts:begin(name) or path)
  if problem and path:sub(1, #self.folder + 1) == self.folder .. "/" then
    self.problem = self.problem or ("cannot write %s: %s"):format(path, problem)
  end
  return problem
end

---Moves the drafts into the folder, in a way that can still be undone.
---@param files table<string, string> each one's draft
---@param stale string[] names to remove
---@return string? problem
function Output:put_in_place(files, stale)
  local workspace, names, linked = self.workspace, {}, {}
  local replaces = filesystem.facts(self.root .. RESULT) ~= nil
  for name, draft in pairs(files) do
    local facts = filesystem.facts(self.root .. name)
    if facts and facts.kind == "folder" then return self:failure(name, "Is a directory") end
    if facts and (facts.is_link or facts.kind == "other") then
      -- These writes cannot be undone, so the ones most likely to fail come first.
      table.insert(linked, facts.kind == "other" and 1 or #linked + 1, name)
    else
      table.insert(names, name == RESULT and 1 or #names + 1, name)
      if facts or replaces then
        local is_ready, cause = filesystem.prepare_to_replace(draft, self.root .. name)
        if not is_ready then return self:failure(name, cause) end
      end
    end
  end
  for _, list in ipairs { names[1] == RESULT and { RESULT } or {}, stale, names } do
    for _, name in ipairs(list) do
      local is_moved, cause = workspace:set_aside(self.root .. name)
      if not is_moved then return self:failure(name, cause) end
    end
  end
  for i = #names, 1, -1 do
    local is_moved, cause = workspace:move(files[names[i]], self.root .. names[i])
    if not is_moved then return self:failure(names[i], cause) end
  end
  for _, name in ipairs(linked) do
    local is_copied, cause = filesystem.copy(files[name], self.root .. name)
    if not is_copied then return self:failure(name, cause) end
  end
end

---@return table<string, string> files the drafts that exist
---@return string[] removed
function Output:own_changes()
  local files, removed = {}, {}
  for name, draft in pairs(self.drafts.paths) do
    if self.drafts.removed[name] then
      table.insert(removed, name)
    elseif filesystem.facts(draft) then
      files[name] = draft
    end
  end
  return files, removed
end

---Another program cannot see drafts, so they are put in place before a command that may want them.
---A failed run takes them back.
---@param command string
function Output:show_to(command)
  local drafts, is_wanted = self.drafts, false
  for name in pairs(drafts.paths) do
    is_wanted = is_wanted or command:find(name:match("[^/]*$"), 1, true) ~= nil
      or command:find(self.folder:match("([^/]*)/*$"), 1, true) ~= nil
  end
  if not is_wanted then return end
  local files, removed = self:own_changes()
  local problem = self:put_in_place(files, removed)
  if problem then error({ message = problem }) end
  for name in pairs(files) do drafts.shown[name] = true end
  drafts.paths, drafts.removed = {}, {}
end

---Checks that all files can be published, once the results' own are written.
---@return table<string, string>? checksums of those that the next run may remove
---@return string? problem
function Output:list()
  local drafts, checksums = self.drafts, {}
  local problem = self.problem or drafts:flush()
  if problem then return nil, problem end
  local files = self:own_changes()
  for name in pairs(drafts.shown) do
    if not drafts.paths[name] then checksums[name] = filesystem.checksum(self.root .. name) end
  end
  for name, draft in pairs(files) do checksums[name] = filesystem.checksum(draft) end
  for _, name in ipairs(filesystem.list(self.results_folder)) do
    local checksum = filesystem.checksum(self.results_folder .. "/" .. name)
    problem = drafts:reason_to_keep(name) or checksums[name] and checksums[name] ~= checksum
      and "the model has written another file of that name. Rename that, or the result" or nil
    if problem then return nil, self:failure(name, problem) end
    checksums[name] = checksum
  end
  problem = drafts:reason_to_keep(RESULT)
    or checksums[RESULT] and "the model has written another file of that name. Rename that" or nil
  if problem then return nil, self:failure(RESULT, problem) end
  for name in pairs(checksums) do
    -- A file of the user's stays the user's when a model adds to it.
    local origin = drafts.origins[name]
    if origin and origin ~= self.earlier[name] or not utf8.len(name) then checksums[name] = nil end
  end
  return checksums
end

---@return string? problem
function Output:publish()
  local drafts, files, stale = self.drafts, self:own_changes()
  for _, name in ipairs(filesystem.list(self.results_folder)) do
    files[name] = self.results_folder .. "/" .. name
  end
  if not files[RESULT] then table.insert(stale, 1, RESULT) end
  for name, checksum in pairs(self.earlier) do
    if not (files[name] or drafts.shown[name] or drafts:reason_to_keep(name))
      and filesystem.checksum(self.root .. name) == checksum then
      table.insert(stale, name)
    end
  end
  local problem = self:put_in_place(files, stale)
  if not problem then self.workspace:commit() end
  return problem
end

---@return boolean
function Output:has_earlier_run() return filesystem.facts(self.root .. RESULT) ~= nil end

---A model that ends the process leaves no results, but may have written files.
---@param has_succeeded boolean
function Output:exit(has_succeeded)
  local _ <close> = self
  if not (has_succeeded and (next(self.drafts.paths) or next(self.drafts.shown))) then return end
  local problem = self.problem or self.drafts:flush() or self:publish()
  if problem then error({ message = problem }) end
end

return Output
