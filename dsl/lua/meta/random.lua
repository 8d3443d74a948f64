---@meta gpusim.native.random
-- The kernels' own generators.
-- luacheck: no unused args

---@class gpusim.native.random
local generators = {}

---@param name string
---@param seed integer
---@param stream integer
---@param philox_rounds? integer 10 by default
---@return userdata
function generators.new_generator(name, seed, stream, philox_rounds) end

---@param generator userdata
---@param row integer
function generators.start_row(generator, row) end

---@param generator userdata
---@param bits integer
---@return number
function generators.uniform(generator, bits) end

---@param generator userdata
---@param bits integer
---@param is_signed? boolean as for primitives.signed_uniform
---@return number
function generators.uniform_f32(generator, bits, is_signed) end

---@param generator userdata
---@param count integer
---@return integer
function generators.random_integer(generator, count) end

---@param generator userdata
---@param array gpusim.Array of records whose fields are all u32
function generators.fill_words(generator, array) end

---@param generator userdata a Philox one
---@return integer since the start of its row
function generators.words_drawn(generator) end

return generators
