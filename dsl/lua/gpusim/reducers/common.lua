-- What all reducers share: their options, their cells, and the guard against NaN and infinity.
--
-- A reducer is what the user declares. For a plan it makes an output, which gives each sample a
-- handle and turns cells into a result. An output's cells live in channels, which back ends keep.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local layouts = require "gpusim.reducers.layouts"
local host = require "gpusim.native.host"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local running = require "gpusim.kernel.running"
local statistics = require "gpusim.native.statistics"
local types = require "gpusim.types"

local common = {}

---The fields of a result that describe all of its cells at once.
common.SHARED_BY_CELLS = { edges = true, x_edges = true, y_edges = true, levels = true }
common.MOST_CELLS = 1 << 36

---@class gpusim.ChannelField
---@field name? string
---@field type "i64"|"f64" a float that is added to an integer field of a "model" widens it
---@field identity number

---@class gpusim.Channel
---@field name string
---@field operator string one of codegen/ir/reducer_kinds.h
---@field fields gpusim.ChannelField[] of an item
---@field cells integer in a batch, for one segment and lane; of "collect", its capacity
---@field batches integer
---@field per_segment boolean
---@field layout string
---@field copies integer
---@field is_strata? boolean every row adds to it, and only the sum over its segments is wanted
---@field is_striped? boolean the batch is the row modulo `batches`, which kernels may count on
---@field is_derivative? boolean it belongs to a tally's derivative, which no jump may reach
---@field is_hidden? boolean left out of reports
---@field combine? function takes the fields of two cells, and returns those of one
---Takes a count of forms, the forms, a cell's fields, the number of one form, and the numbers of
---each form. Returns the cell's fields.
---@field add? function

---@class gpusim.Reducer
---@field kind string
---@field shape? integer[]
---@field tile? integer[] cells lie in the order of gs.tiled, and `cells` counts the padding
---@field spread? integer[] the cells, with padding, form a matrix that is stored transposed
---@field cells integer
---@field per_segment boolean
---@field type? string
---@field layout string
---@field copies integer
---@field spot? gpusim.HotSpot cells that `layout` and `copies` do not apply to
---@field order? gpusim.Order of the cells, if the layout is a gs.layout
---@field called_shape? integer[] as the model gave it, where `shape` counts such an order's places
---@field output fun(reducer: any, name: string, plan: gpusim.Plan): gpusim.Output

---@class gpusim.Output
---@field name string
---@field is_integral? boolean
---@field open fun(sample: gpusim.Sample): any makes what ctx.out has under this name
---@field weigh? fun(weight: number) once the source has returned
---@field close? fun() at the sample's end
---@field channels? gpusim.Channel[] all that it may use
---@field count? fun(run: gpusim.Run) notes the rows of the latest job, before `result`
---@field result fun(run: gpusim.Run): table?
---@field siblings? gpusim.Sibling[] the tallies of its derivatives
---@field recipe? table from which gpusim.export.columns makes the same result in C

---What the launches since the last reset have left.
---@class gpusim.Run
---@field note fun(text: string) tells the user
---Gives a channel's cells, their presence and, if the back end has summed them, its strata's
---totals; nothing if the channel was never used.
---@field read fun(channel: gpusim.Channel): gpusim.Array?, gpusim.Array?, gpusim.Array?
---@field segments? integer
---@field rows integer
---@field launches integer
---@field is_compiled boolean
---@field repeats_stream? boolean whether two of them have drawn the same random numbers
---@field has_single_row boolean whether some segment had exactly one row
---@field memory table<any, any> for outputs to keep things in, from launch to launch
---@field job gpusim.Job the latest
---@field traced? gpusim.Traced[] if its results are to hold their cells' numbers, for `derived`

local Reducer = {}

---@param value any
---@return boolean
function common.is_reducer(value) return getmetatable(value) == Reducer end

---A histogram counts as one.
---@param value any
---@return boolean
function common.is_tally(value)
  return common.is_reducer(value) and (value.kind == "tally" or value.kind == "histogram")
end

---@class gpusim.ReducerOptions
---@field shape? integer[]
---@field per? "segment"
---@field type? string
---@field layout? string|gpusim.Layout

---Checks the options that all reducers have, and `own_keys` for unknown ones.
---@param kind string
---@param options any
---@param own_keys string[]
---@param output function
---@return any reducer
---@return table options
function common.new(kind, options, own_keys, output)
  local what = "gs." .. kind
  if options == nil then options = {} end
  check.keys(options, { "shape", "per", "type", "layout", table.unpack(own_keys) }, what)
  local reducer = { kind = kind, cells = 1, type = options.type, output = output }
  if options.shape ~= nil then
    reducer.shape, reducer.cells = check.shape(options.shape, "the shape of " .. what)
    if reducer.cells < 1 or reducer.cells > common.MOST_CELLS then
      check.fail("%s must have from 1 to 2^36 cells, not %d", what, reducer.cells)
    end
  end
  if options.per ~= nil then check.choice(options.per, { "segment" }, "`per` of " .. what) end
  if options.type ~= nil then check.choice(options.type, types.names, "the type of " .. what) end
  reducer.per_segment = options.per ~= nil
  reducer.order = layouts.own_order(options, reducer, what)
  reducer.layout, reducer.copies, reducer.spot = layouts.parse(
    reducer.order and "auto" or options.layout, reducer, what)
  return setmetatable(reducer, Reducer), options
end

---@return gpusim.Reducer one that keeps nothing
function common.discarding()
  local handle = { add = function() end }
  return (common.new("sum", {}, {}, function(_, name)
    return { name = name, open = function() return handle end, result = function() end }
  end))
end

---@param reducer gpusim.Reducer
---@param reason? string
function common.require_float_type(reducer, reason)
  if types.ranges[reducer.type] then
    check.fail('the type of gs.%s must be "f32" or "f64", since %s', reducer.kind,
      reason or "it is a mean")
  end
end

---@param reducer gpusim.Reducer
---@param name string
---@param operator string
---@param fields gpusim.ChannelField[]
---@return gpusim.Channel
function common.channel(reducer, name, operator, fields)
  return {
    name = name, operator = operator, fields = fields, cells = reducer.cells, batches = 1,
    per_segment = reducer.per_segment, layout = reducer.layout, copies = reducer.copies,
  }
end

---A second channel for the same reducer, which reports and tunings do not show.
---@param reducer gpusim.Reducer
---@param name string
---@param operator string
---@param fields gpusim.ChannelField[]
---@return gpusim.Channel
function common.hidden_channel(reducer, name, operator, fields)
  local channel = common.channel(reducer, name, operator, fields)
  channel.layout, channel.copies, channel.is_hidden = "auto", 1, true
  return channel
end

---@param ... gpusim.Channel[]?
---@return gpusim.Channel[] all of them
function common.channels(...)
  local all = {}
  for i = 1, select("#", ...) do
    for _, channel in pairs(select(i, ...) or {}) do table.insert(all, channel) end
  end
  return all
end

---What a cell holds, when an item's fields have these types.
---@param channel gpusim.Channel
---@param field_types? string[]
---@return gpusim.ChannelField[]
function common.cell_fields(channel, field_types)
  if operators.fields[channel.operator] then return operators.fields[channel.operator] end
  local fields = {}
  for i, field in ipairs(channel.fields) do
    local own_type = field_types and field_types[i] or field.type
    fields[i] = { name = field.name, type = own_type, identity = field.identity }
  end
  return fields
end

---An array for `count` cells. One field makes plain numbers.
---@param channel gpusim.Channel
---@param fields gpusim.ChannelField[]
---@param count integer
---@param is_filled? boolean with the identity
---@return gpusim.Array
function common.new_cells(channel, fields, count, is_filled)
  local options = { shape = { count } }
  if #fields == 1 then
    options.type, options.fill = fields[1].type, fields[1].identity
  else
    options.fields, options.fill = {}, {}
    for i, field in ipairs(fields) do
      options.fields[i], options.fill[field.name] = { field.name, field.type }, field.identity
    end
  end
  if not is_filled then options.fill = nil end
  local fits, cells = pcall(arrays.array, options)
  -- Results need room too, and a run should not find that out at its end.
  if fits and channel.cells > 1 << 20 then
    local copies = channel.batches > 1 and 4 or 1 -- values and errors, each flat and shaped
    local has_room, problem = pcall(arrays.array, { shape = { copies, channel.cells } })
    if not has_room then fits, cells = false, "for its results, " .. problem end
  end
  if not fits then
    check.fail("the reducer '%s'%s is too large: %s", channel.name,
      channel.batches > 1 and (", with its %d `batches`,"):format(channel.batches) or "", cells)
  end
  return cells
end

---The types of an array's fields, as one string.
---@param cells gpusim.Array
---@return string
function common.signature(cells)
  local names = { cells.type }
  for i, field in ipairs(cells.fields or {}) do names[i] = field[2] end
  return table.concat(names, " ")
end

---How many cells one batch of a channel has.
---@param channel gpusim.Channel
---@param segments integer?
---@param lanes integer?
---@return integer
function common.size(channel, segments, lanes)
  return channel.per_segment and channel.cells * segments * lanes or channel.cells
end

---@param cells integer
---@return integer
function common.batches_for(cells) return cells > 1 << 24 and 8 or cells > 1 << 16 and 16 or 32 end

-- In kernels

---False only if the compiler has proved that the condition holds for no sample.
---@param condition boolean
---@return boolean
function common.may_hold(condition)
  return running.interpreter ~= nil or not primitives.is_known(condition) or condition
end

---Where the cells of the sample's segment and lane start, in units of the reducer's own cells.
---@param reducer gpusim.Reducer
---@param plan gpusim.Plan
---@return integer
function common.segment_cell(reducer, plan)
  if not reducer.per_segment then return 0 end
  return primitives.position("segment") * plan.lanes + primitives.position("lane")
end

---The batch that the sample is dealt to.
---@param reducer gpusim.Reducer
---@param batches integer
---@return integer
function common.batch(reducer, batches)
  local start = reducer.per_segment and primitives.position("segment_start") or 0
  return (primitives.position("row") - start) % batches
end

---@param index any
---@param extent integer
---@param axis integer
---@param name string the reducer's
---@return integer
function common.checked_index(index, extent, axis, name)
  index = primitives.fit(index, "i64", "an index of '" .. name .. "'")
  if index < 1 or index > extent then
    error("index " .. index .. " is out of range 1.." .. extent .. " on axis " .. axis .. " of '"
      .. name .. "'", 0)
  end
  return index
end

---The cell that these indices name, and the arguments that follow them.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param usage string the other arguments, for a message
---@param least integer how many of those there must be
---@param most integer
---@return fun(...: any): integer, any, any
function common.locator(reducer, name, plan, usage, least, most)
  local shape = reducer.shape or {}
  local indices = ("i, j, k, l, m, n, o, p, "):sub(1, 3 * #(reducer.called_shape or shape))
  local call = ("ctx.out.%s:add(%s)"):format(name, ((indices .. usage):gsub(", $", "")))
  return function(...)
    local count, arguments = select("#", ...) - #shape, { ... }
    if count < least or count > most then check.fail("this reducer is called as %s", call) end
    local cell, in_tile, tile_cells = common.segment_cell(reducer, plan), 0, 1
    for axis = 1, #shape do
      local index = common.checked_index(arguments[axis], shape[axis], axis, name)
      local edge = reducer.tile and reducer.tile[axis] or 1
      cell = cell * ((shape[axis] + edge - 1) // edge) + (index - 1) // edge
      in_tile, tile_cells = in_tile * edge + (index - 1) % edge, tile_cells * edge
    end
    local spread = reducer.spread
    if spread then cell = cell % spread[2] * spread[1] + cell // spread[2] end
    return cell * tile_cells + in_tile, arguments[#shape + 1], arguments[#shape + 2]
  end
end

local Handle = {
  __index = function(_, key) check.fail("a reducer has no '%s', only 'add'", key) end,
}

---What ctx.out has for a reducer. It holds no state, so a kernel can choose one at run time.
---@param name string
---@param add fun(...: any)
---@return table
function common.handle(name, add)
  return setmetatable({
    add = function(self, ...)
      if getmetatable(self) ~= Handle then
        check.fail("call a reducer with a colon, as in ctx.out.%s:add(...)", name)
      end
      add(...)
    end,
  }, Handle)
end

---@class gpusim.Guard
---@field accepts fun(value: number): boolean fails the run, or counts, unless the value is finite
---@field accepts_all fun(values: number[]): boolean
---@field channel? gpusim.Channel where it counts
---@field report fun(run: gpusim.Run, result: table): table

---@param name string
---@param plan gpusim.Plan
---@return gpusim.Guard
function common.guard(name, plan)
  local counter = plan.model.nonfinite == "count" and {
    name = name .. " nonfinite", operator = "sum", fields = operators.INTEGER,
    cells = 1, batches = 1, per_segment = false, layout = "auto", copies = 1, is_hidden = true,
  } or nil
  local before = name == "integral" and "the integrand times the weight, for 'integral', is "
    or ("the reducer '%s' was given "):format(name)
  local after = ', which is not finite; fix the model, or set nonfinite = "count" to leave out '
    .. "NaN and infinity"
  local guard = { channel = counter }
  function guard.accepts(value)
    if primitives.is_finite(value) then return true end
    primitives.insist(counter ~= nil, before .. value .. after)
    if counter then primitives.reduce(counter, 0, 0, 1) end
    return false
  end
  function guard.accepts_all(values)
    for i in primitives.next_unrolled, #values, 0 do
      if not guard.accepts(values[i]) then return false end
    end
    return true
  end
  function guard.report(run, result)
    local count = counter and run.read(counter)
    result.nonfinite = counter and (count and count:get(1) or 0) or nil
    return result
  end
  return guard
end

-- In results

---The shape of a result; empty for a single number.
---@param reducer gpusim.Reducer
---@param plan gpusim.Plan
---@param run gpusim.Run
---@return integer[]
function common.result_shape(reducer, plan, run)
  local shape = { reducer.per_segment and run.segments or nil }
  if reducer.per_segment and plan.lanes > 1 then shape[2] = plan.lanes end
  return table.move(reducer.shape or {}, 1, #(reducer.shape or {}), #shape + 1, shape)
end

---Part of a field of flat cells, as a number or an array. `...` is as for native_cells.slice.
---@param cells gpusim.Array
---@param field integer
---@param shape integer[]
---@param element_type string?
---@return any
function common.take(cells, field, shape, element_type, ...)
  local part = native_cells.slice(cells, field, #shape > 0 and shape or { 1 }, ...)
  if element_type and element_type ~= part.type then part = part:convert { type = element_type } end
  return #shape > 0 and part or part:get(1)
end

---One field of the cells, in the reducer's type.
---@param reducer gpusim.Reducer
---@param name string
---@param cells gpusim.Array
---@param field integer
---@param shape integer[]
---@return any
function common.totals(reducer, name, cells, field, shape)
  local wide = common.take(cells, field, #shape > 0 and shape or { 1 })
  local fits, narrow = true, wide
  if (reducer.type or wide.type) ~= wide.type then
    fits, narrow = pcall(wide.convert, wide, { type = reducer.type })
  end
  if not fits then check.fail("the reducer '%s' needs a wider `type`: %s", name, narrow) end
  return #shape > 0 and narrow or narrow:get(1)
end

---@param shape integer[]
---@param ... integer further extents
---@return integer[]
function common.extended(shape, ...)
  return table.move({ ... }, 1, select("#", ...), #shape + 1, { table.unpack(shape) })
end

---A result's `present`, for a reducer that has many cells of a channel for each of its own.
---@param counts gpusim.Array flat, and 0 where nothing was added
---@param shape integer[]
---@return gpusim.Array
function common.presence(counts, shape)
  return arrays.array { type = "u8", shape = counts.shape,
    fill = function(cell) return counts:get(cell) > 0 and 1 or 0 end }:reshape(shape)
end

---Rounds the floats of a single result to its type.
---@param result table
---@param element_type string?
---@return table result
function common.narrowed(result, element_type)
  for key, value in pairs(element_type == "f32" and result or {}) do
    if math.type(value) == "float" then result[key] = host.f32(value) end
  end
  return result
end

---A channel's cells and presence, which are the identity and 0 if nothing used it. Exact cells are
---rounded to those of the ordinary operator.
---@param channel gpusim.Channel
---@param plan gpusim.Plan
---@param run gpusim.Run
---@return gpusim.Array cells
---@return gpusim.Array? present
---@return integer size
function common.read(channel, plan, run)
  local size = common.size(channel, run.segments, plan.lanes)
  local cells, present = run.read(channel)
  local ordinary = operators.ordinary[channel.operator]
  if cells and not ordinary then return cells, present, size end
  local fields = ordinary and (operators.fields[ordinary] or channel.fields)
    or common.cell_fields(channel)
  local own = common.new_cells(channel, fields, size * channel.batches, not cells)
  if cells then statistics.round_exact(cells, own, channel.operator) end
  if channel.per_segment then
    present = present or arrays.array { type = "u8", shape = { size } }
  end
  return own, present, size
end

return common
