-- MCX's Optode.Source.Pattern.
local check = require "gpusim.check"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local values = require "gpusim.photon.mcx.values"

local pattern_weights = {}

---@param pattern any
---@param locate fun(name: string): string
---@return gpusim.Array flat in the order stored
function pattern_weights.read(pattern, locate)
  local what = "Optode.Source.Pattern"
  if pattern == nil then check.fail("this type of source needs %s", what) end
  if type(pattern) == "userdata" then return pattern end
  if not jdata.is_jdata(pattern) and not check.is_list(pattern) then
    pattern = values.members(pattern, { "Nx", "Ny", "Nz", "Data" }, what).Data
  end
  if jdata.is_jdata(pattern) then return jdata.flat_values(jdata.read(pattern, what)) end
  if type(pattern) == "string" then
    local data = values.read_file(locate(pattern))
    return gs.array { type = "f32", shape = { #data // 4 }, bytes = data }
  end
  local flat = values.flatten(pattern, what .. ".Data")
  return gs.array { shape = { #flat }, fill = flat }
end

---MCX takes the pattern's number to vary fastest, and then x, however the weights are stored.
---@param weights gpusim.Array flat
---@param extents number[]
---@param patterns integer
---@return gpusim.Array with a last axis for the patterns, if there are several
function pattern_weights.arrange(weights, extents, patterns)
  local shape, cells = check.shape(extents, "the pattern's size in Param1 and Param2")
  if #weights ~= cells * patterns then
    check.fail("Optode.Source.Pattern has %d weights, but Optode.Source.Param1 and "
      .. "Optode.Source.Param2 ask for %s%s", #weights, table.concat(shape, " x "),
      patterns > 1 and (" in each of %d patterns"):format(patterns) or "")
  end
  local stored, axes = {}, {}
  for axis, extent in ipairs(shape) do
    stored[#shape + 1 - axis], axes[axis] = extent, #shape + 1 - axis
  end
  if patterns > 1 then stored[#shape + 1], axes[#shape + 1] = patterns, #shape + 1 end
  return weights:reshape(stored):transpose(axes)
end

---A JData array of three axes has a flat pattern for each entry of its first.
---@param source table<string, any>
---@param type_name string
---@return integer
function pattern_weights.count(source, type_name)
  local size = jdata.is_jdata(source.Pattern) and source.Pattern._ArraySize_
  local stored = type_name == "pattern" and type(size) == "table" and #size == 3 and size[3] ~= 1
    and size[1]
  local count = math.max(check.integer(source.SrcNum or stored or 1, "Optode.Source.SrcNum", 0), 1)
  if count > 1 and not type_name:find("^pattern") then
    check.fail("Optode.Source.SrcNum counts patterns, but Optode.Source.Type is '%s'", type_name)
  end
  return count
end

return pattern_weights
