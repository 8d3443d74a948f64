---@meta gpusim.native.arrays
-- luacheck: no unused args

---Indices count from 1, in NumPy's order. `#a` is the first extent.
---@class gpusim.Array
---@field shape integer[]
---@field type? string of an array of numbers
---@field fields? string[][] of an array of records: {{name, type}, ...}
---@field layout string|gpusim.Layout
---@field get fun(self: gpusim.Array, ...: integer): any
---@field set fun(self: gpusim.Array, ...: number|table)
---@field tolist fun(self: gpusim.Array): table
---@field save fun(self: gpusim.Array, path: string)
---@field sum fun(self: gpusim.Array): number
---@field min fun(self: gpusim.Array): number
---@field max fun(self: gpusim.Array): number
---@field scale fun(self: gpusim.Array, factor: number|gpusim.Array): gpusim.Array
---@field fill fun(self: gpusim.Array, v: number|gpusim.Array, first: integer[], last: integer[])
---@field tobytes fun(self: gpusim.Array): string
---@field transpose fun(self: gpusim.Array, axes?: integer[]): gpusim.Array
---@field add fun(self: gpusim.Array, other: gpusim.Array, factor?: number): gpusim.Array
---@field boxes fun(self: gpusim.Array, most?: integer): gpusim.Array?, gpusim.Array?
---@field neighbours fun(self: gpusim.Array): gpusim.Array?, gpusim.Array|integer
---@field orient fun(self: gpusim.Array, points: gpusim.Array): gpusim.Array, gpusim.Array
---@operator len: integer

---@class gpusim.native.arrays
---@field methods gpusim.Array what indexing an array looks up
---@field element_types string[]
---@field max_rank integer
local native = {}

---@param shape integer[]
---@param fields {name?: string, type: string}[] one without a name for an array of numbers
---@param layout string as reports show it
---@param order "aos"|"soa"|"aosoa"|"tiled"|"placed"
---@param tile integer[]
---@param own_order? gpusim.Order if it is "placed"
---@return gpusim.Array
function native.new(shape, fields, layout, order, tile, own_order) end

---Fills a u32 array with a layout's places, from 0. Fails unless they differ and are in range.
---@param places gpusim.Array
---@param size integer
---@param index function
---@param shape integer[]
---@param name string starts a message
---@param is_additive? boolean as in gpusim.Layout
function native.find_places(places, size, index, shape, name, is_additive) end

---A copy in which the axes of `places` stand for the axis that counts places.
---@param stored gpusim.Array
---@param places gpusim.Array
---@param axis integer
---@return gpusim.Array
function native.unplace(stored, places, axis) end

---@param array gpusim.Array
---@param value number|table|function
---@param is_nested_lists boolean
function native.fill(array, value, is_nested_lists) end

---@param array gpusim.Array
---@param bytes string
function native.set_bytes(array, bytes) end

---The cells of a flat array, which lie in the order of gs.tiled, in NumPy's order.
---@param flat gpusim.Array
---@param shape integer[]
---@param tile integer[]
---@return gpusim.Array
function native.untile(flat, shape, tile) end

---Copies cells in NumPy's order, converting their types.
---@param target gpusim.Array
---@param source gpusim.Array
---@param first_field? integer the source's field that the target's first one comes from
function native.copy(target, source, first_field) end

---Copies between arrays of one shape, type and layout. Pages that are equal stay untouched.
---@param target gpusim.Array
---@param source gpusim.Array
function native.assign(target, source) end

---Whether host code has used the array's cells since the last call.
---@param array gpusim.Array
---@param new_value? boolean what the next call gives if it does not; false by default
---@return boolean
function native.take_was_read(array, new_value) end

---Names the cells that an array has now. It is valid while their own array lives.
---@param array gpusim.Array
---@return lightuserdata
function native.storage(array) end

---Gives an array other cells of its type and layout, or its own again.
---@param array gpusim.Array
---@param storage lightuserdata
function native.stand_for(array, storage) end

---Whether `other` is an array with the same fields, built-in layout and extents after the first.
---@param array gpusim.Array
---@param other any
---@return boolean
function native.is_alike(array, other) end

---@param file file*
---@param path string for messages
---@return gpusim.Array
function native.read_npy(file, path) end

---@param value any
---@return boolean
function native.is_array(value) end

---@param name string
---@param candidates string[]
---@return string?
function native.nearest(name, candidates) end

return native
