-- Symbolic real numbers, whose arithmetic is recorded as the model loads and replayed in kernels.
--
-- Zeros vanish, constant factors are carried along and cost nothing, and a sum is only recorded
-- once it is needed as a factor. It then becomes one chain of multiply-adds, which is shared with
-- any sum that is a multiple of it. The compiler does not do this, as it changes the rounding.
local gs = require "gpusim"

local tapes = {}

local ROUNDING = 2e-14 -- of coefficients, relative
local ID_BITS = 24
local ID_MASK = (1 << ID_BITS) - 1

---@alias gpusim.hep.Real any a number or a gpusim.hep.Symbol

---A sum of products of earlier nodes, or a function of them, or else an argument of the tape.
---@class gpusim.hep.TapeNode
---@field id integer
---@field stage integer the latest stage whose argument it depends on
---@field size integer about the number of instructions
---@field terms? {factor: number, left?: integer, right?: integer}[]
---@field call? function
---@field arguments? {id?: integer, constant?: any}[]

---@class gpusim.hep.Tape
---@field nodes gpusim.hep.TapeNode[]
---@field known table<string, gpusim.hep.TapeNode> by what they compute
---@field size integer about the number of instructions
local Tape = {}
Tape.__index = Tape

---`scale` times the node `left`, or times the nodes `left` and `right`, or times `first + second`.
---@class gpusim.hep.Symbol
---@field tape gpusim.hep.Tape
---@field scale number
---@field left? integer
---@field right? integer
---@field first? gpusim.hep.Real
---@field second? gpusim.hep.Real
---@field settled? gpusim.hep.Real
local Symbol = {}

---@return gpusim.hep.Tape
function tapes.new() return setmetatable({ nodes = {}, known = {}, size = 0 }, Tape) end

---@param tape gpusim.hep.Tape
---@param key string
---@param node table
---@param cost integer
---@return gpusim.hep.Symbol
local function record(tape, key, node, cost)
  if not tape.known[key] then
    node.id, node.size, tape.size = #tape.nodes + 1, cost, tape.size + cost
    tape.nodes[node.id], tape.known[key] = node, node
  end
  return setmetatable({ tape = tape, scale = 1.0, left = tape.known[key].id }, Symbol)
end

---@param tape gpusim.hep.Tape
---@param terms {factor: number, left?: integer, right?: integer}[]
---@return gpusim.hep.Symbol
local function record_sum(tape, terms)
  local words, stage, start = {}, 1, nil
  for i, term in ipairs(terms) do
    words[i] = ("%d %d %.13e"):format(term.left or 0, term.right or 0, term.factor)
    stage = math.max(stage, term.left and tape.nodes[term.left].stage or 1,
      term.right and tape.nodes[term.right].stage or 1)
    if not term.right and (not term.left or math.abs(term.factor) == 1) then start = start or i end
  end
  -- A chain that starts with a plain value needs no multiplication of its own.
  if start then table.insert(terms, 1, table.remove(terms, start)) end
  return record(tape, table.concat(words, ","), { stage = stage, terms = terms },
    #terms - (start and 1 or 0))
end

---Adds a multiple of x to `factors`, whose keys are the ids of a term's two nodes.
---@param x gpusim.hep.Real
---@param factor number
---@param factors table<integer, number>
---@param keys integer[]
local function gather(x, factor, factors, keys)
  if type(x) == "table" then x = x.settled or x end
  if type(x) == "table" and x.first then
    gather(x.first, factor * x.scale, factors, keys)
    if x.second then gather(x.second, factor * x.scale, factors, keys) end
    return
  end
  local is_number = type(x) == "number"
  local key = is_number and 0 or x.left << ID_BITS | (x.right or 0)
  local added = factor * (is_number and x or x.scale)
  if not factors[key] then keys[#keys + 1] = key end
  local sum = (factors[key] or 0) + added
  factors[key] = math.abs(sum) > ROUNDING * math.abs(added) and sum or 0
end

---Sorts terms by the size of their factors. The first group has those of size 1, if any.
---@param terms table[]
---@return {size: number}[]
local function by_factor(terms)
  local groups = { { size = 1.0 } }
  for _, term in ipairs(terms) do
    local i, size = 1, math.abs(term.factor)
    while groups[i] and math.abs(groups[i].size - size) > ROUNDING * size do i = i + 1 end
    groups[i] = groups[i] or { size = size }
    table.insert(groups[i], term)
  end
  return groups
end

---Records a sum whose first factor is positive, so that it is shared with its negative.
---@param tape gpusim.hep.Tape
---@param terms table[]
---@param size number by which the factors are divided
---@return gpusim.hep.Symbol the sum as given
local function record_multiple(tape, terms, size)
  local scale = gs.copysign(size, terms[1].factor)
  for _, term in ipairs(terms) do
    local ratio = term.factor / scale
    term.factor = math.abs(math.abs(ratio) - 1) <= ROUNDING and gs.copysign(1.0, ratio) or ratio
  end
  if #terms == 1 and terms[1].factor == 1 and not terms[1].right then
    return setmetatable({ tape = tape, scale = scale, left = terms[1].left }, Symbol)
  end
  return record_sum(tape, terms) * scale
end

---A multiply-add has no room for a constant factor, so products that have one are summed apart.
---@param x gpusim.hep.Symbol
---@return gpusim.hep.Real
local function record_symbol(x)
  local tape, factors, keys, products, plain = x.tape, {}, {}, {}, {}
  gather(x, 1.0, factors, keys)
  table.sort(keys)
  for _, key in ipairs(keys) do
    if key ~= 0 and factors[key] ~= 0 then
      local right = key & ID_MASK ~= 0 and key & ID_MASK or nil
      table.insert(right and products or plain,
        { factor = factors[key], left = key >> ID_BITS, right = right })
    end
  end
  local constant, groups = factors[0] or 0.0, by_factor(products)
  if #products + #plain == 0 then return constant + 0.0 end
  for i = 2, #groups do
    local sum = record_multiple(tape, groups[i], groups[i].size)
    plain[#plain + 1] = { factor = sum.scale, left = sum.left }
  end
  if constant ~= 0 then plain[#plain + 1] = { factor = constant } end
  return record_multiple(tape, table.move(plain, 1, #plain, #groups[1] + 1, groups[1]), 1.0)
end

---Records a value that will be used more than once.
---@param x gpusim.hep.Real
---@return gpusim.hep.Real a number, or one node or its negative
function tapes.settle(x)
  if type(x) == "number" or not (x.first or x.right) and math.abs(x.scale) == 1 then
    return x
  end
  x.settled = x.settled or record_symbol(x)
  return x.settled
end
local settle = tapes.settle

---@param x gpusim.hep.Real
---@return gpusim.hep.Real a number, or one node
local function unsigned(x)
  x = settle(x)
  if type(x) == "number" or x.scale == 1 then return x end
  return record_sum(x.tape, { { factor = x.scale, left = x.left } })
end

---@param a gpusim.hep.Real
---@param b gpusim.hep.Real
function Symbol.__add(a, b)
  if type(a) == "number" then a, b = b, a end
  if b == 0 then return a end
  return setmetatable({ tape = a.tape, scale = 1.0, first = a, second = b }, Symbol)
end

---@param a gpusim.hep.Real
---@param b gpusim.hep.Real
function Symbol.__sub(a, b) return a + -b end

---@param a gpusim.hep.Real
function Symbol.__unm(a) return a * -1.0 end

---@param a gpusim.hep.Real
---@param b gpusim.hep.Real
function Symbol.__mul(a, b)
  if type(a) == "number" then a, b = b, a end
  if type(b) == "number" then
    if b == 0 or b == 1 then return b == 0 and 0.0 or a end
    if a.first or a.right then
      return setmetatable({ tape = a.tape, scale = b, first = a }, Symbol)
    end
    return setmetatable({ tape = a.tape, scale = a.scale * b, left = a.left }, Symbol)
  end
  a, b = (a.first or a.right) and settle(a) or a, (b.first or b.right) and settle(b) or b
  if type(a) == "number" or type(b) == "number" then return a * b end
  return setmetatable({ tape = a.tape, scale = a.scale * b.scale,
    left = math.max(a.left, b.left), right = math.min(a.left, b.left) }, Symbol)
end

---What a stage will be given. Stage 2 is a loop within stage 1, and so on.
---@param stage integer
---@return gpusim.hep.Symbol
function Tape:argument(stage) return record(self, "argument " .. stage, { stage = stage }, 0) end

---f(...), which may be any value. It is computed at once unless an argument is symbolic.
---@param f function
---@param ... any
---@return any
function tapes.call(f, ...)
  local values, arguments, words, stage, tape = { ... }, {}, { ("%p"):format(f) }, 1, nil
  for i, value in ipairs(values) do
    if getmetatable(value) == Symbol then value = unsigned(value) end
    if getmetatable(value) == Symbol then
      tape, arguments[i], words[i + 1] = value.tape, { id = value.left }, "#" .. value.left
      stage = math.max(stage, tape.nodes[value.left].stage)
    else
      values[i], arguments[i] = value, { constant = value }
      words[i + 1] = (type(value) == "table" and "%p" or "%q"):format(value)
    end
  end
  if not tape then return f(table.unpack(values)) end
  return record(tape, table.concat(words, " "),
    { stage = stage, call = f, arguments = arguments }, 1)
end

---@param list any
---@param key any
---@return any
local function member(list, key) return list[key] end

---@param list any a table, or a symbol for one
---@param key any
---@return any
function tapes.member(list, key) return tapes.call(member, list, key) end

---@param x number
---@return number
local function reciprocal(x) return 1 / x end

---@param x gpusim.hep.Real
---@return gpusim.hep.Real
function tapes.inverse(x)
  x = settle(x)
  if type(x) == "number" then return 1 / x end
  local node = setmetatable({ tape = x.tape, scale = 1.0, left = x.left }, Symbol)
  return tapes.call(reciprocal, node) * (1 / x.scale)
end

return tapes
