-- Estimates the time that a stage of a program takes on a GPU, in multiply-adds.
--
-- A thread's registers hold about 120 numbers. A few spills stay in the caches, but with some
-- hundreds of live values a kernel waits for memory, and runs over ten times slower.
local FREE_VALUES, DOUBLING_VALUES, MOST_SLOWDOWN = 130, 90, 16

---The most values that are live at once, in the order of the nodes.
---@param nodes gpusim.hep.TapeNode[]
---@return integer
local function pressure(nodes)
  local is_own, is_seen, live, peak, outer = {}, {}, 0, 0, 0
  for _, node in ipairs(nodes) do is_own[node.id] = true end
  local function use(id)
    if not id or is_seen[id] then return end
    is_seen[id] = true
    if is_own[id] then live = live + 1 else outer = outer + 1 end
  end
  for i = #nodes, 1, -1 do
    if is_seen[nodes[i].id] then live = live - 1 end
    for _, input in ipairs(nodes[i].terms or nodes[i].arguments or {}) do
      use(input.left or input.id)
      use(input.right)
    end
    peak = math.max(peak, live)
  end
  return peak + outer
end

---@param nodes gpusim.hep.TapeNode[]
---@return number time
---@return number slowdown by spills, which that includes
return function(nodes)
  local size = 0
  for _, node in ipairs(nodes) do size = size + node.size end
  local excess = math.max(pressure(nodes) - FREE_VALUES, 0) / DOUBLING_VALUES
  local slowdown = math.min(1 + excess ^ 2, MOST_SLOWDOWN)
  return size * slowdown, slowdown
end
