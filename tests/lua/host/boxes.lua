-- a:boxes(), against a plain search of the cells.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local function corners_of(corners, number) return table.unpack(corners:tolist()[number]) end

t.test("every labelled cell is in its box, and a box holds one label", function()
  math.randomseed(1)
  for trial = 1, 30 do
    local shape = { math.random(9), math.random(9), math.random(trial % 10 == 0 and 90 or 9) }
    local grain, salt = math.random(4), math.random(1000)
    local labels = gs.array { type = trial % 2 == 0 and "u8" or "u16", shape = shape,
      fill = function(i, j, k)
        local label = (i // grain * 7 + (j + k) // (2 * grain) * salt + k // grain // 2) % 3
        return trial % 2 == 0 and label or 256 * label
      end }
    local numbers, corners = labels:boxes()
    local boxes = corners:tolist()
    variants.tabulate(shape, function(...)
      local box = boxes[numbers:get(...)]
      t.equal(box ~= nil, labels:get(...) > 0)
      for axis, index in ipairs(box and { ... } or {}) do
        assert(box[1][axis] <= index and index <= box[2][axis])
      end
    end)
    for _, box in ipairs(boxes) do
      local first, last = table.unpack(box)
      for i = first[1], last[1] do
        for j = first[2], last[2] do
          for k = first[3], last[3] do
            t.equal(labels:get(i, j, k), labels:get(table.unpack(first)))
          end
        end
      end
    end
  end
end)

t.test("a layer is one box, and too many boxes give nothing", function()
  local labels = gs.array { type = "u8", shape = { 12, 10, 9 },
    fill = function(_, _, k) return (k + 2) // 3 end }
  local numbers, corners = labels:boxes(3)
  t.equal({ corners_of(corners, numbers:get(7, 2, 5)) }, { { 1, 1, 4 }, { 12, 10, 6 } })
  t.equal({ labels:boxes(2) }, {})
end)

t.test("other arrays are refused", function()
  t.fails(function() gs.array { shape = { 2, 2, 2 } }:boxes() end, "u8 or u16")
  t.fails(function() gs.array { type = "u8", shape = { 2, 2 } }:boxes() end, "three axes")
  t.fails(function() gs.array { type = "u8", shape = { 2, 2, 2 } }:boxes(1.5) end, "an integer")
end)
