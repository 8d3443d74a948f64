---@meta gpusim.native.mpi
-- Strings between MPI ranks. The MPI library is opened when the ranks first join.
-- luacheck: no unused args

---@class gpusim.native.mpi
local mpi = {}

---@return userdata ranks
---@return integer rank from 0
---@return integer count
---@return integer rank_on_node
---@return integer count_on_node
---@return integer cores this rank's share of those that it may use
---@return boolean has_started_mpi
---@return boolean forbids_threads
function mpi.join_ranks() end

---@param ranks userdata
---@param ends_mpi boolean when the process exits
function mpi.leave_ranks(ranks, ends_mpi) end

---@param ranks userdata
function mpi.abort_ranks(ranks) end

---@param ranks userdata
---@param text string of the same length on all ranks
---@return string all one after another
function mpi.gather(ranks, text) end

---@param ranks userdata
---@param root integer
---@param text string? given on the root alone
---@return string
function mpi.broadcast(ranks, root, text) end

---@param ranks userdata
---@param receiver integer
---@param text string
function mpi.send(ranks, receiver, text) end

---@param ranks userdata
---@param sender integer
---@return string
function mpi.receive(ranks, sender) end

return mpi
