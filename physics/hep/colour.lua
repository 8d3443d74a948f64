-- SU(3) colour, worked out while the model loads.
--
-- With t = sqrt(2) T, a gluon is a pair of a colour and an anticolour, and every colour factor is a
-- sum of flows: products of Kronecker deltas. A flow maps each index at which a colour line starts
-- to the one at which it ends. Line number n has the index n, and a gluon also -n.
local colour = {}

local N = 3
local NEGLIGIBLE = 1e-12

---@class gpusim.hep.Flow
---@field factor number
---@field links table<integer, integer>

---@alias gpusim.hep.Colour gpusim.hep.Flow[] their sum

---@type gpusim.hep.Colour
colour.ONE = { { factor = 1, links = {} } }

---@param links table<integer, integer>
---@return string
function colour.key(links)
  local parts = {}
  for from, to in pairs(links) do parts[#parts + 1] = from .. ">" .. to end
  return table.concat(parts, " ")
end

---Sums over the indices at which one delta ends and another starts.
---@param a gpusim.hep.Flow
---@param b gpusim.hep.Flow
---@return gpusim.hep.Flow
local function contract(a, b)
  local links, factor = {}, a.factor * b.factor
  for from, to in pairs(a.links) do links[from] = to end
  for from, to in pairs(b.links) do links[from] = to end
  for from in pairs(links) do
    while links[from] and links[links[from]] do
      local via = links[from]
      if via == from then factor = factor * N end
      links[from] = links[via]
      links[via] = nil
    end
  end
  return { factor = factor, links = links }
end

---@param a gpusim.hep.Colour
---@param b gpusim.hep.Colour
---@return gpusim.hep.Colour
function colour.product(a, b)
  local by_key, sum = {}, {}
  for _, left in ipairs(a) do
    for _, right in ipairs(b) do
      local flow = contract(left, right)
      local key = colour.key(flow.links)
      flow.factor = flow.factor + (by_key[key] and by_key[key].factor or 0)
      by_key[key] = flow
    end
  end
  for _, flow in pairs(by_key) do
    if math.abs(flow.factor) > NEGLIGIBLE then sum[#sum + 1] = flow end
  end
  return sum
end

---(t^a t^b ...) between two quarks' indices.
---@param first integer
---@param gluons integer[]
---@param last integer
---@return gpusim.hep.Colour
function colour.chain(first, gluons, last)
  local links, from = {}, first
  for _, gluon in ipairs(gluons) do links[from], from = -gluon, gluon end
  links[from] = last
  return { { factor = 1, links = links } }
end

---Tr([t^a, t^b] t^c), which is i sqrt(2) f^abc.
---@param a integer
---@param b integer
---@param c integer
---@return gpusim.hep.Colour
function colour.commutator(a, b, c)
  return { { factor = 1, links = { [a] = -b, [b] = -c, [c] = -a } },
    { factor = -1, links = { [b] = -a, [a] = -c, [c] = -b } } }
end

---The sum over the colours of a gluon that has the number a at one end and b at the other.
---@param a integer
---@param b integer
---@return gpusim.hep.Colour
function colour.fierz(a, b)
  return { { factor = 1, links = { [-a] = b, [-b] = a } },
    { factor = -1 / N, links = { [-a] = a, [-b] = b } } }
end

---@param a table<integer, integer>
---@param b table<integer, integer>
---@param count integer of lines
---@return integer loops that two flows close, if gluons have no singlet part to remove
local function loops_between(a, b, count)
  local before, seen, loops = {}, {}, 0
  for line = 1, count do before[b[line] or 0] = line end
  for first = 1, count do
    local line = first
    if a[line] and not seen[line] then loops = loops + 1 end
    while a[line] and not seen[line] do seen[line], line = true, before[a[line]] end
  end
  return loops
end

---@param links table<integer, integer>
---@param gluon integer
---@param count integer of lines
---@return table<integer, integer> links in which the gluon's colour and anticolour are contracted
---@return number factor
local function without(links, gluon, count)
  local rest = {}
  for line = 1, count do
    if line ~= gluon then rest[line] = links[line] == -gluon and links[gluon] or links[line] end
  end
  return rest, links[gluon] == -gluon and N or 1
end

---The sum over all colours of one flow times the conjugate of another.
---@param a table<integer, integer>
---@param b table<integer, integer>
---@param is_gluon boolean[] for each external line
---@param first? integer the first line to which the Fierz identity is still to be applied
---@return number
function colour.overlap(a, b, is_gluon, first)
  local count = #is_gluon
  local sum = N ^ loops_between(a, b, count)
  for line = first or 1, count do
    if is_gluon[line] then
      local left, left_factor = without(a, line, count)
      local right, right_factor = without(b, line, count)
      sum = sum - left_factor * right_factor / N * colour.overlap(left, right, is_gluon, line + 1)
    end
  end
  return sum
end

---@class gpusim.hep.Square
---@field weight number
---@field shares number[] one for each flow

---A colour matrix as a sum of squares, L D L^T: the colour sum of amplitudes A_f is the sum of
---weight |sum of shares[f] A_f|^2, which costs half as much as the matrix and is never negative.
---@param matrix number[][] of which the upper triangle is enough
---@param norm number the size of its entries before any cancellation
---@return gpusim.hep.Square[]
function colour.decompose(matrix, norm)
  local squares = {}
  for k = 1, #matrix do
    local row = {}
    for j = 1, #matrix do
      row[j] = j < k and 0 or matrix[k][j]
      for _, square in ipairs(j < k and {} or squares) do
        row[j] = row[j] - square.weight * square.shares[k] * square.shares[j]
      end
    end
    local weight = row[k]
    if weight > NEGLIGIBLE * norm then
      for j, entry in ipairs(row) do
        row[j] = math.abs(entry) > NEGLIGIBLE * norm and entry / weight or 0
      end
      squares[#squares + 1] = { weight = weight, shares = row }
    end
  end
  return squares
end

---@param flows table<integer, integer>[]
---@param is_gluon boolean[]
---@return gpusim.hep.Square[]
function colour.squares(flows, is_gluon)
  local matrix, norm = {}, 0
  for k, flow in ipairs(flows) do
    matrix[k] = {}
    for j = k, #flows do matrix[k][j] = colour.overlap(flow, flows[j], is_gluon) end
    norm = math.max(norm, matrix[k][k])
  end
  return colour.decompose(matrix, norm)
end

return colour
