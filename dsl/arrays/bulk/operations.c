// Makes each operation from the steps of templates/bulk.
#include "dsl/arrays/bulk/operations.h"

#include "dsl/arrays/bulk/worker.h"

#include <math.h>

#define SAME_NUMBER(id, ...) _Static_assert((int)GS_AS_##id == (int)GS_ELEMENT_##id, #id);
GS_ELEMENTS(SAME_NUMBER)
_Static_assert((int)GS_MOST_AXES == (int)GS_ARRAY_MAX_RANK, "a tiling has every axis");

static i64 divided_up(i64 a, i64 b) {
  return (a + b - 1) / b;
}

static gs_array *array_at(lua_State *L, int index) {
  gs_array *array = gs_array_test(L, index);
  luaL_argexpected(L, array, index, "array");
  return array;
}

static gs_column column_of(lua_State *L, gs_worker *worker, gs_array *array, int field,
                           bool is_written) {
  const gs_array_field *own = &array->fields[field];
  return (gs_column){worker->place(L, worker, array, is_written) + own->offset, own->cell_stride,
                     (int)own->element};
}

// Of an argument, which must have one stride.
static gs_column read_column(lua_State *L, gs_worker *worker, int index) {
  gs_column column = column_of(L, worker, array_at(L, index), 0, false);
  luaL_argcheck(L, column.stride > 0, index, "an array in NumPy's order expected");
  return column;
}

static gs_column push_column(lua_State *L, gs_worker *worker, gs_element element, i64 cells) {
  gs_array_field field = {.element = element};
  gs_array_plan plan = {1, {cells}, 1, &field, .layout = "aos"};
  return column_of(L, worker, worker->push(L, worker, &plan), 0, true);
}

static gs_column from_cell(gs_column column, i64 first) {
  column.bytes += first * column.stride;
  return column;
}

static gs_element index_type(i64 most) {
  return most <= INT32_MAX ? GS_ELEMENT_I32 : GS_ELEMENT_I64;
}

// Leaves the operation's result on top of the stack.
static int finish(lua_State *L, gs_worker *worker) {
  worker->finish(L, worker);
  return 1;
}

// ---- Copies ----

static void run_move(lua_State *L, gs_worker *worker, gs_move *move) {
  if (move->columns > 0) GS_RUN_STEP(L, worker, move, *move);
  move->columns = 0;
}

static void add_move(lua_State *L, gs_worker *worker, gs_move *move, gs_column to, gs_column from) {
  if (move->columns == GS_MOST_COLUMNS) run_move(L, worker, move);
  move->to[move->columns] = to;
  move->from[move->columns++] = from;
}

static gs_tiling tiling_of(const gs_array *array, int field, gs_column column) {
  gs_tiling tiling = {{column.bytes, 1, column.type}, .rank = array->rank};
  for (int axis = 0; axis < array->rank; axis++) {
    gs_stride stride = array->fields[field].strides[axis];
    tiling.axes[axis].extent = array->shape[axis];
    tiling.axes[axis].tile = stride.tile;
    tiling.axes[axis].outer = stride.outer;
    tiling.axes[axis].inner = stride.inner;
  }
  return tiling;
}

// gather(like, sources, source_fields, indices)
static int gather(lua_State *L) {
  enum { LIKE = 1, SOURCES, SOURCE_FIELDS, INDICES };
  gs_array_plan plan = gs_array_plan_of(array_at(L, LIKE));
  gs_array *indices = lua_isnoneornil(L, INDICES) ? NULL : array_at(L, INDICES);
  lua_settop(L, INDICES);
  lua_geti(L, SOURCES, 1);
  gs_array *first = array_at(L, -1);
  gs_worker *worker = gs_worker_for(L, (gs_array *[]){first, indices}, 2);
  plan.shape[0] = (indices ? indices : first)->shape[0];
  gs_array *target = worker->push(L, worker, &plan);
  gs_move move = {.tasks = target->cells};
  if (indices && target->cells > 0)
    move.picks = (gs_picks){read_column(L, worker, INDICES), target->cells / plan.shape[0]};
  for (int i = 0; i < target->field_count; i++) {
    lua_geti(L, SOURCES, i + 1);
    lua_geti(L, SOURCE_FIELDS, i + 1);
    gs_array *source = array_at(L, -2);
    int field = (int)lua_tointeger(L, -1) - 1;
    lua_pop(L, 2);
    gs_column to = column_of(L, worker, target, i, true);
    gs_column from = column_of(L, worker, source, field, false);
    if (to.stride && from.stride) {
      add_move(L, worker, &move, to, from);
    } else {
      gs_move_tiled tiled = {move.tasks, move.picks, tiling_of(target, i, to),
                             tiling_of(source, field, from)};
      GS_RUN_STEP(L, worker, move_tiled, tiled);
    }
  }
  run_move(L, worker, &move);
  return finish(L, worker);
}

// are_within(indices, most)
static int are_within(lua_State *L) {
  gs_array *indices = array_at(L, 1);
  gs_worker *worker = gs_worker_for(L, &indices, 1);
  gs_check_indices check = {indices->cells, read_column(L, worker, 1), luaL_checkinteger(L, 2),
                            worker->scratch(L, worker, sizeof(gs_word))};
  GS_RUN_STEP(L, worker, check_indices, check);
  worker->ask(L, worker, check.is_outside);
  lua_pushboolean(L, !worker->answer(L, worker, check.is_outside).integer);
  return finish(L, worker);
}

// ---- Sums ----

// There must be a cell.
static gs_sums plan_sums(lua_State *L, gs_worker *worker, gs_column values, i64 cells) {
  i64 chunks = divided_up(cells, GS_CHUNK_CELLS);
  size_t words = (size_t)(chunks + chunks / (GS_GROUP_SIZE - 1) + GS_MOST_LEVELS + 1);
  return (gs_sums){chunks, cells, values, gs_holds_floats(values),
                   .tree = {worker->scratch(L, worker, words * sizeof(gs_word))}};
}

static gs_column scratch_column(lua_State *L, gs_worker *worker, gs_element element, i64 cells) {
  i64 size = gs_elements[element].size;
  return (gs_column){worker->scratch(L, worker, (size_t)(cells * size)), size, (int)element};
}

// Fills in the tree, and returns where the total is.
static const gs_word *sum_tree(lua_State *L, gs_worker *worker, gs_sums *sums) {
  i64 count = sums->tasks;
  gs_word *level = sums->tree[0];
  GS_RUN_STEP(L, worker, sum_chunks, *sums);
  while (count > 1) {
    luaL_argcheck(L, sums->levels < GS_MOST_LEVELS, 1, "too many cells");
    gs_sum_groups groups = {divided_up(count, GS_TILE_CELLS), count, level, level + count,
                            sums->is_float};
    GS_RUN_STEP(L, worker, sum_groups, groups);
    sums->tree[sums->levels++] = level;
    level = groups.totals;
    count = divided_up(count, GS_GROUP_SIZE);
  }
  return level;
}

static void sum_up(lua_State *L, gs_worker *worker, gs_sums sums, gs_column outcome) {
  sums.outcome = outcome;
  sum_tree(L, worker, &sums);
  GS_RUN_STEP(L, worker, finish_sums, sums);
}

static int cumsum(lua_State *L) {
  gs_array *array = array_at(L, 1);
  gs_worker *worker = gs_worker_for(L, &array, 1);
  gs_column values = read_column(L, worker, 1);
  gs_element element = gs_holds_floats(values) ? GS_ELEMENT_F64 : GS_ELEMENT_I64;
  gs_column result = push_column(L, worker, element, array->cells);
  int top = lua_gettop(L);
  if (array->cells > 0) sum_up(L, worker, plan_sums(L, worker, values, array->cells), result);
  lua_pushvalue(L, top);
  return finish(L, worker);
}

// resample(weights, draws, shift)
static int resample(lua_State *L) {
  gs_array *weights = array_at(L, 1);
  double shift = luaL_checknumber(L, 3);
  i64 draws = luaL_checkinteger(L, 2);
  luaL_argcheck(L, weights->cells > 0 && weights->cells <= UINT32_MAX, 1, "out of range");
  luaL_argcheck(L, draws >= 0 && draws <= UINT32_MAX, 2, "out of range");
  gs_worker *worker = gs_worker_for(L, &weights, 1);
  gs_sums sums = plan_sums(L, worker, read_column(L, worker, 1), weights->cells);
  sums.is_float = sums.are_weights = true;
  sums.draws = (double)draws;
  sums.shift = shift;
  sums.total = &sum_tree(L, worker, &sums)->f64;
  worker->ask(L, worker, sums.total);
  sums.outcome = scratch_column(L, worker, GS_ELEMENT_U32, sums.cells);
  GS_RUN_STEP(L, worker, finish_sums, sums);
  gs_find_parents find = {divided_up(draws, GS_TILE_CELLS), draws, sums.cells,
                          (const u32 *)sums.outcome.bytes,
                          push_column(L, worker, index_type(sums.cells), draws)};
  GS_RUN_STEP(L, worker, find_parents, find);
  finish(L, worker);
  double total = worker->answer(L, worker, sums.total).f64;
  if (!isfinite(total) || !isfinite(sums.draws / total)) lua_pushnumber(L, total);
  return 1;
}

// ---- Sorts ----

// Sorts by the digits that differ, and returns where the cells then are.
static gs_keyed *sort_keyed(lua_State *L, gs_worker *worker, gs_keyed *keyed, i64 cells,
                            gs_word differs) {
  i64 tiles = divided_up(cells, GS_TILE_CELLS), entries = tiles * GS_DIGITS;
  gs_keyed *spare = worker->scratch(L, worker, (size_t)cells * sizeof *spare);
  gs_column counts = scratch_column(L, worker, GS_ELEMENT_U32, entries);
  gs_column ends = scratch_column(L, worker, GS_ELEMENT_I64, entries);
  gs_sums sums = plan_sums(L, worker, counts, entries);
  for (int position = 0; position < GS_KEY_DIGITS; position++) {
    if (!gs_digit_of(differs.bits, position)) continue;
    gs_radix_pass pass = {
        tiles, cells, position, keyed, spare, (u32 *)counts.bytes, (gs_word *)ends.bytes};
    GS_RUN_STEP(L, worker, count_digits, pass);
    sum_up(L, worker, sums, ends);
    GS_RUN_STEP(L, worker, place_digits, pass);
    spare = keyed;
    keyed = pass.to;
  }
  return keyed;
}

// The rows of the values, from 1, in rising order of the values.
static gs_column sorted_rows(lua_State *L, gs_worker *worker, gs_column values, i64 cells) {
  gs_keyed *keyed = worker->scratch(L, worker, (size_t)(cells + 1) * sizeof *keyed);
  if (cells > 0) {
    gs_make_keys make = {cells, values, keyed, worker->scratch(L, worker, sizeof(gs_word))};
    GS_RUN_STEP(L, worker, make_keys, make);
    worker->ask(L, worker, make.differs);
    keyed = sort_keyed(L, worker, keyed, cells, worker->answer(L, worker, make.differs));
  }
  return (gs_column){(char *)keyed + offsetof(gs_keyed, row), sizeof *keyed, GS_AS_I64};
}

// sort(values, gives_indices)
static int sort(lua_State *L) {
  gs_array *array = array_at(L, 1);
  bool gives_indices = lua_toboolean(L, 2);
  gs_worker *worker = gs_worker_for(L, &array, 1);
  gs_column values = read_column(L, worker, 1), rows = sorted_rows(L, worker, values, array->cells);
  gs_element element = gives_indices ? index_type(array->cells) : array->fields[0].element;
  gs_move move = {array->cells, .picks = {gives_indices ? (gs_column){0} : rows, 1}};
  add_move(L, worker, &move, push_column(L, worker, element, array->cells),
           gives_indices ? rows : values);
  run_move(L, worker, &move);
  return finish(L, worker);
}

// sorted_columns(words, settled, count, types)
static int sorted_columns(lua_State *L) {
  enum { WORDS = 1, SETTLED, COUNT, TYPES };
  gs_array *words = array_at(L, WORDS);
  i64 settled = luaL_checkinteger(L, SETTLED), count = luaL_checkinteger(L, COUNT);
  i64 width = 1 + luaL_len(L, TYPES), fresh = count - settled, size = sizeof(gs_word);
  luaL_argcheck(L, settled >= 0 && fresh >= 0 && count * width < words->cells, COUNT, "too many");
  gs_worker *worker = gs_worker_for(L, &words, 1);
  char *records = worker->place(L, worker, words, true) + size;
  gs_column samples = from_cell((gs_column){records, width * size, GS_AS_I64}, settled);
  gs_move older = {.tasks = settled}, back = {.tasks = fresh};
  gs_move sorted = {fresh, .picks = {sorted_rows(L, worker, samples, fresh), 1}};
  // The records go back in order too, where the next launch may add to them.
  gs_column sorted_samples = scratch_column(L, worker, GS_ELEMENT_I64, fresh + 1);
  add_move(L, worker, &sorted, sorted_samples, samples);
  add_move(L, worker, &back, samples, sorted_samples);
  lua_newtable(L);
  for (i64 field = 1; field < width; field++) {
    lua_geti(L, TYPES, field);
    gs_element element = gs_element_named(lua_tostring(L, -1));
    lua_pop(L, 1);
    gs_column column = push_column(L, worker, element, count);
    lua_rawseti(L, -2, field);
    gs_column stored = {records + field * size, width * size,
                        gs_holds_floats(column) ? GS_AS_F64 : GS_AS_I64};
    add_move(L, worker, &older, column, stored);
    add_move(L, worker, &sorted, from_cell(column, settled), from_cell(stored, settled));
    add_move(L, worker, &back, from_cell(stored, settled), from_cell(column, settled));
  }
  run_move(L, worker, &older);
  run_move(L, worker, &sorted);
  run_move(L, worker, &back);
  return finish(L, worker);
}

// ---- Tallies ----

static i64 integer_at(lua_State *L, int list, int position) {
  lua_geti(L, list, position);
  const i64 integer = luaL_checkinteger(L, -1);
  lua_pop(L, 1);
  return integer;
}

// From a flat list, with four numbers for each axis.
static gs_tiling read_order(lua_State *L, int list) {
  gs_tiling order = {.rank = (int)(luaL_len(L, list) / 4)};
  luaL_argcheck(L, order.rank <= GS_MOST_AXES, list, "too many axes");
  for (int axis = 0; axis < order.rank; axis++) {
    order.axes[axis].extent = integer_at(L, list, 4 * axis + 1);
    order.axes[axis].tile = integer_at(L, list, 4 * axis + 2);
    order.axes[axis].outer = integer_at(L, list, 4 * axis + 3);
    order.axes[axis].inner = integer_at(L, list, 4 * axis + 4);
  }
  return order;
}

// finish_tally(sums, stride, rows, order, shape, type)
static int finish_tally(lua_State *L) {
  enum { SUMS = 1, STRIDE, ROWS, ORDER, SHAPE, TYPE };
  gs_array *sums = array_at(L, SUMS), *rows = array_at(L, ROWS);
  gs_array_field field = {.element = gs_element_named(luaL_checkstring(L, TYPE))};
  gs_array_plan plan = {
      .rank = (int)luaL_len(L, SHAPE), .field_count = 1, .fields = &field, .layout = "aos"};
  luaL_argcheck(L, plan.rank <= GS_ARRAY_MAX_RANK, SHAPE, "too many axes");
  for (int axis = 0; axis < plan.rank; axis++) plan.shape[axis] = integer_at(L, SHAPE, axis + 1);
  gs_finish_tally tally = {.stride = luaL_checkinteger(L, STRIDE),
                           .batches = rows->cells,
                           .order = read_order(L, ORDER)};
  const double *counts = gs_array_read(L, rows);
  int used = 0;
  for (i64 batch = 0; batch < rows->cells; batch++) used += counts[batch] > 0;

  gs_worker *worker = gs_worker_for(L, &sums, 1);
  tally.sums = (const double *)worker->place(L, worker, sums, false);
  tally.rows = (const double *)worker->place(L, worker, rows, false);
  tally.overflows = worker->scratch(L, worker, sizeof(gs_word));
  gs_array *values = worker->push(L, worker, &plan), *errors = worker->push(L, worker, &plan);
  tally.tasks = values->cells;
  tally.are_clear = !values->mirror && used > 1; // with fewer batches, even a 0 has no error
  tally.values = column_of(L, worker, values, 0, true);
  tally.errors = column_of(L, worker, errors, 0, true);
  GS_RUN_STEP(L, worker, finish_tally, tally);
  worker->ask(L, worker, tally.overflows);
  const bool overflows = worker->answer(L, worker, tally.overflows).integer;
  worker->finish(L, worker);
  return overflows ? 0 : 2;
}

const luaL_Reg gs_bulk_functions[] = {
    {"finish_tally", finish_tally},
    {"gather", gather},
    {"are_within", are_within},
    {"cumsum", cumsum},
    {"sort", sort},
    {"resample", resample},
    {"sorted_columns", sorted_columns},
    {0},
};
