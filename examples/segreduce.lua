-- A masked block reduction, as sparse grids use to merge duplicate blocks. Rows of 64 lanes are cut
-- into segments. For each segment and lane, the values whose mask is set are combined.
--   ./dev run examples/segreduce.lua -D op=max
--   ./dev run examples/segreduce.lua -D data=d.npy -D mask=m.npy -D offsets=o.npy -o merged
local gs = require "gpusim"

local operators = { sum = gs.sum, min = gs.min, max = gs.max }
local operator = assert(operators[gs.const("op", "sum")], "-D op must be sum, min or max")

---The array in the .npy file that an option names, or else a small example.
---@param name string
---@param example gpusim.ArrayOptions
---@return gpusim.Array
local function input(name, example)
  local path = gs.const(name, "")
  return path ~= "" and gs.load(path) or gs.array(example)
end

local offsets = input("offsets", { type = "i32", shape = { 8 }, fill = { 0, 4, 5, 7, 8, 11, 17,
  18 } })
local data = input("data", {
  type = "f32", shape = { 18, 64 }, fill = function(_, lane) return lane <= 32 and lane or 666 end,
})
local mask = input("mask", {
  type = "u8", shape = data.shape, fill = function(_, lane) return lane <= 32 and 1 or 0 end,
})

return gs.model {
  name = "segreduce",
  samples = gs.segments { offsets = offsets, lanes = data.shape[2] },
  integrand = function(row, ctx)
    if mask:get(row, ctx.lane) ~= 0 then ctx.out.merged:add(data:get(row, ctx.lane)) end
  end,
  reduce = { merged = operator { per = "segment" } },
}
