---@meta gpusim.native.devices
-- Devices, and the kernels that run on them.
-- luacheck: no unused args

---@class gpusim.native.devices
local devices = {}

---@class gpusim.GpuLimits
---@field shared_bytes integer for one block
---@field threads integer on one multiprocessor
---@field cache_bytes integer of L2
---@field has_watchdog boolean whether the system ends a kernel that runs for seconds

---@param kind "cuda"|"cpu"
---@param number? integer of CPU threads, or which of the GPUs, from 0
---@return userdata? device
---@return string name or else the problem
---@return string? arch
---@return integer processors
---@return gpusim.GpuLimits?
---@return integer? count of the GPUs
function devices.open_device(kind, number) end

---@param device userdata
---@return string?
function devices.take_warning(device) end

---Waits for the device's operations on whole arrays. All count from the last call.
---@param device userdata
---@return number kernel_seconds
---@return number compile_seconds
---@return boolean has_compiled
function devices.take_bulk_costs(device) end

---Copies the array's cells, if they lie in memory that a host program has lent, and lets go of it.
---@param array gpusim.Array
function devices.end_loan(array) end

---Brings an array's cells to the host, if a GPU has newer ones.
---@param array gpusim.Array
function devices.fetch(array) end

---Whether all of an array's bytes are 0.
---@param array gpusim.Array
---@return boolean
function devices.is_clear(array) end

---Makes them 0, on the GPU if it has the latest ones.
---@param array gpusim.Array
function devices.clear(array) end

---@param device userdata
---@param program userdata
---@param kernel string
---@param stop_flag? lightuserdata makes a long compilation fail
---@return userdata loaded
---@return integer blocks the most that a launch has
---@return boolean is_cached
function devices.load(device, program, kernel, stop_flag) end

---Queues a launch behind the device's earlier ones. On the CPU that runs it.
---@param loaded userdata
---@param job table
---@return userdata pending
function devices.submit(loaded, job) end

---Waits for one launch, once. Raises the failure of its lowest sample that failed.
---@param pending userdata
---@return number seconds
function devices.wait(pending) end

return devices
