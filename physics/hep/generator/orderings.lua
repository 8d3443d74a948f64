-- A loop over the orderings of some gluons. Flows that differ only in that order are one function
-- of permuted momenta and polarisations, so the kernel needs the code of only a few flows.
local flows = require "gpusim.hep.generator.flows"
local permutations = require "gpusim.hep.generator.permutations"

---@class gpusim.hep.Orderings
---@field images integer[][] for each turn, the gluon that stands in for each permuted leg
---@field flows gpusim.hep.GeneratedFlow[] that a turn computes
---@field places integer[] of the process's flows among those of all turns

---The permuted gluons as the colour lines of a flow pass them.
---@param process gpusim.hep.GeneratedProcess
---@param flow gpusim.hep.GeneratedFlow
---@param is_permuted boolean[]
---@return string
local function order_in(process, flow, is_permuted)
  local order, seen = {}, {}
  for _, colours in ipairs { 3, 8 } do
    for first, particle in ipairs(process.inward) do
      local leg = particle.colours == colours and not is_permuted[first] and first or 0
      while leg > 0 and not seen[leg] do
        order[#order + 1], seen[leg] = is_permuted[leg] and leg or nil, true
        leg = flows.after(flow.key, leg)
      end
    end
  end
  return table.concat(order)
end

---The reverse of an ordering has the same gluon currents, so one turn may take both.
---@param process gpusim.hep.GeneratedProcess
---@param all gpusim.hep.GeneratedFlow[]
---@param plan gpusim.hep.Plan
---@return gpusim.hep.Orderings
return function(process, all, plan)
  local orderings, is_permuted, place_of = { images = {}, flows = {}, places = {} }, {}, {}
  local legs, takes_reverse = plan.permuted, plan.reverses
  local forward = table.concat(legs)
  for _, leg in ipairs(legs) do is_permuted[leg] = true end
  for _, flow in ipairs(all) do
    local order = order_in(process, flow, is_permuted)
    if order == forward or takes_reverse and order == forward:reverse() then
      table.insert(orderings.flows, flow)
    end
  end
  local count = 0
  for _, order in ipairs(permutations.of(legs)) do
    if not takes_reverse or order[1] < order[#order] then
      local image = {}
      for i, leg in ipairs(legs) do image[leg] = order[i] end
      table.insert(orderings.images, image)
      for _, flow in ipairs(orderings.flows) do
        count = count + 1
        place_of[flows.relabel(flow.key, image)] = count
      end
    end
  end
  for f, flow in ipairs(all) do orderings.places[f] = place_of[flow.key] end
  return orderings
end
