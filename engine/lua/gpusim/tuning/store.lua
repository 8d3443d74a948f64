-- The winners of `--tune`, kept in the kernel cache: for each device, and for its architecture.
local knobs = require "gpusim.tuning.knobs"
local native_tuning = require "gpusim.native.tuning"

local store = {}

local FORMAT = 2

---@param kernel_key string
---@param place string?
---@return string
local function key(kernel_key, place)
  return ("tuning %d\n%s\n%s"):format(FORMAT, kernel_key, place or "cpu")
end

---Without a device, the latest winner on one of this architecture.
---@param kernel_key string
---@param target gpusim.Target
---@return gpusim.Knobs? winner
---@return string? device
function store.find(kernel_key, target)
  local text = native_tuning.recall(key(kernel_key, target.device or target.arch))
  if not text then return nil end
  local winner, device = assert(load(text, "=a stored tuning", "t", {}))()
  return knobs.check(winner), device
end

---@param kernel_key string
---@param target gpusim.Target
---@param winner gpusim.Knobs
---@return string? problem
function store.keep(kernel_key, target, winner)
  local text = ("return %s, %q"):format(knobs.text(winner), target.device)
  return native_tuning.remember(key(kernel_key, target.device), text)
    or native_tuning.remember(key(kernel_key, target.arch), text)
end

return store
