// Moves cells between arrays and Lua values. Indices count from 0 here, and from 1 in messages.
#include "dsl/arrays/array_private.h"
#include "support/spelling.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <limits.h>
#include <string.h>

static int64_t offset_of(const gs_array *array, int field, const int64_t *indices) {
  if (array->places) {
    int64_t cell = 0;
    for (int axis = 0; axis < array->rank; axis++) cell = cell * array->shape[axis] + indices[axis];
    return gs_array_locate(array, field, cell);
  }
  int64_t offset = array->fields[field].offset;
  for (int axis = 0; axis < array->rank; axis++)
    offset += gs_stride_offset(array->fields[field].strides[axis], indices[axis]);
  return offset;
}

static char *place_of(const gs_array *array, int field, const int64_t *indices) {
  return (char *)array->bytes + offset_of(array, field, indices);
}

// Pushes "cell {2, 3}", or "field 'x' of cell {2, 3}".
static const char *show_place(lua_State *L, const gs_array *array, const char *field,
                              const int64_t *indices) {
  int64_t shown[GS_ARRAY_MAX_RANK] = {0};
  for (int axis = 0; axis < array->rank; axis++) shown[axis] = indices[axis] + 1;
  const char *cell = gs_array_show_shape(L, array->rank, shown);
  return field ? lua_pushfstring(L, "field '%s' of cell %s", field, cell)
               : lua_pushfstring(L, "cell %s", cell);
}

void gs_array_push_number(lua_State *L, gs_number number) {
  if (number.is_float) {
    lua_pushnumber(L, number.real);
  } else {
    lua_pushinteger(L, number.integer);
  }
}

static _Noreturn void refuse_number(lua_State *L, const gs_array *array, int field,
                                    const int64_t *indices, gs_number number) {
  const gs_element_info *info = &gs_elements[array->fields[field].element];
  gs_array_push_number(L, number);
  const char *value = gs_array_show_value(L, -1);
  const char *place = show_place(L, array, array->fields[field].name, indices);
  if (info->is_float)
    gs_array_fail(L, "%s does not fit in %s: it is too large for %s", value, place, info->name);
  gs_array_fail(L, "%s does not fit in %s: %s holds the integers from %" PRId64 " to %" PRId64,
                value, place, info->name, info->least, info->greatest);
}

void gs_array_put(lua_State *L, gs_array *array, int field, int64_t cell, gs_number number) {
  char *place = (char *)array->bytes + gs_array_locate(array, field, cell);
  if (gs_number_store(array->fields[field].element, place, number)) return;
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    indices[axis] = cell % array->shape[axis];
    cell /= array->shape[axis];
  }
  refuse_number(L, array, field, indices, number);
}

static void push_cell(lua_State *L, const gs_array *array, const int64_t *indices) {
  if (gs_array_has_records(array)) lua_createtable(L, 0, array->field_count);
  for (int i = 0; i < array->field_count; i++) {
    gs_element element = array->fields[i].element;
    int64_t fetched = 0;
    bool is_remote = array->mirror && array->mirror->is_ahead;
    if (is_remote)
      array->mirror->pull_part(L, array->mirror, &fetched, (size_t)offset_of(array, i, indices),
                               (size_t)gs_elements[element].size);
    const void *place = is_remote ? (char *)&fetched : place_of(array, i, indices);
    gs_array_push_number(L, gs_number_load(element, place));
    if (array->fields[i].name) lua_setfield(L, -2, array->fields[i].name);
  }
}

// Stores the value on top of the stack at `place`, as the type of `field`.
static void store_number(lua_State *L, const gs_array *array, int field, const int64_t *indices,
                         void *place) {
  if (lua_type(L, -1) != LUA_TNUMBER) {
    const char *value = gs_array_show_value(L, -1);
    gs_array_fail(L, "%s must be a number, not %s",
                  show_place(L, array, array->fields[field].name, indices), value);
  }
  gs_number number = lua_isinteger(L, -1) ? gs_number_integer(lua_tointeger(L, -1))
                                          : gs_number_real(lua_tonumber(L, -1));
  if (!gs_number_store(array->fields[field].element, place, number))
    refuse_number(L, array, field, indices, number);
}

static const char *show_field_names(lua_State *L, const gs_array *array) {
  lua_pushliteral(L, "");
  for (int i = 0; i < array->field_count; i++) {
    lua_pushfstring(L, "%s'%s'", i > 0 ? ", " : "", array->fields[i].name);
    lua_concat(L, 2);
  }
  return lua_tostring(L, -1);
}

// Fails unless the key on top of the stack names a field.
static void check_field_name(lua_State *L, const gs_array *array) {
  gs_spelling spelling = {.typed = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : ""};
  for (int i = 0; i < array->field_count; i++)
    if (strcmp(array->fields[i].name, spelling.typed) == 0) return;
  for (int i = 0; i < array->field_count; i++) gs_spelling_offer(&spelling, array->fields[i].name);
  const char *key = gs_array_show_value(L, -1);
  if (spelling.nearest)
    gs_array_fail(L, "the array has no field %s; did you mean '%s'?", key, spelling.nearest);
  gs_array_fail(L, "the array has no field %s; its fields are %s", key, show_field_names(L, array));
}

// Checks the whole record on top of the stack, so that a refused one changes nothing.
static void check_record(lua_State *L, const gs_array *array, const int64_t *indices) {
  if (!lua_istable(L, -1)) {
    const char *value = gs_array_show_value(L, -1);
    gs_array_fail(L, "%s must be a table with the fields %s, not %s",
                  show_place(L, array, NULL, indices), show_field_names(L, array), value);
  }
  for (lua_pushnil(L); lua_next(L, -2);) {
    lua_pop(L, 1);
    check_field_name(L, array);
  }
  for (int i = 0; i < array->field_count; i++) {
    if (lua_getfield(L, -1, array->fields[i].name) == LUA_TNIL)
      gs_array_fail(L, "%s is missing", show_place(L, array, array->fields[i].name, indices));
    int64_t scratch;
    store_number(L, array, i, indices, &scratch);
    lua_pop(L, 1);
  }
}

// Stores the number or record on top of the stack.
static void store_cell(lua_State *L, const gs_array *array, const int64_t *indices) {
  if (!gs_array_has_records(array)) {
    store_number(L, array, 0, indices, place_of(array, 0, indices));
    return;
  }
  check_record(L, array, indices);
  for (int i = 0; i < array->field_count; i++) {
    lua_getfield(L, -1, array->fields[i].name);
    store_number(L, array, i, indices, place_of(array, i, indices));
    lua_pop(L, 1);
  }
}

static int64_t read_index(lua_State *L, const gs_array *array, int axis) {
  int is_integer = 0;
  int64_t index =
      lua_type(L, axis + 2) == LUA_TNUMBER ? lua_tointegerx(L, axis + 2, &is_integer) : 0;
  if (!is_integer)
    gs_array_fail(L, "an index must be an integer, not %s", gs_array_show_value(L, axis + 2));
  if (index < 1 || index > array->shape[axis])
    gs_array_fail(L, "index %" PRId64 " is out of range 1..%" PRId64 "%s", index,
                  array->shape[axis],
                  array->rank > 1 ? lua_pushfstring(L, " on axis %d", axis + 1) : "");
  return index - 1;
}

static void read_indices(lua_State *L, const gs_array *array, bool has_value, int64_t *indices) {
  int given = lua_gettop(L) - 1;
  if (given != array->rank + has_value)
    gs_array_fail(L, "%s on an array of shape %s takes %d %s%s, but got %d argument%s",
                  has_value ? "set" : "get", gs_array_show_shape(L, array->rank, array->shape),
                  array->rank, array->rank == 1 ? "index" : "indices",
                  has_value ? " and a value" : "", given, given == 1 ? "" : "s");
  for (int axis = 0; axis < array->rank; axis++) indices[axis] = read_index(L, array, axis);
}

// A few cells of a large array, such as the last of its prefix sums, are not worth a download.
static bool takes_glimpse(gs_array *array) {
  enum { LEAST_BYTES = 1 << 16, MOST_GLIMPSES = 8 };
  if (!array->mirror || !array->mirror->is_ahead || array->size < LEAST_BYTES) return false;
  if (array->glimpsed_writes != array->writes) array->glimpses = 0;
  array->glimpsed_writes = array->writes;
  array->was_read = true;
  return array->glimpses++ < MOST_GLIMPSES;
}

int gs_array_get(lua_State *L) {
  gs_array *array = gs_array_self(L);
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  read_indices(L, array, false, indices);
  if (!takes_glimpse(array)) gs_array_read(L, array);
  push_cell(L, array, indices);
  return 1;
}

int gs_array_set(lua_State *L) {
  gs_array *array = gs_array_self(L);
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  read_indices(L, array, true, indices);
  gs_array_write(L, array);
  store_cell(L, array, indices);
  return 0;
}

static void push_lists(lua_State *L, const gs_array *array, int axis, int64_t *indices) {
  if (axis == array->rank) {
    push_cell(L, array, indices);
    return;
  }
  if (array->shape[axis] > INT_MAX) gs_array_fail(L, "the array is too long for a Lua list");
  lua_createtable(L, (int)array->shape[axis], 0);
  for (indices[axis] = 0; indices[axis] < array->shape[axis]; indices[axis]++) {
    push_lists(L, array, axis + 1, indices);
    lua_rawseti(L, -2, indices[axis] + 1);
  }
}

int gs_array_tolist(lua_State *L) {
  gs_array *array = gs_array_self(L);
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  gs_array_read(L, array);
  push_lists(L, array, 0, indices);
  return 1;
}

static void fill_from_lists(lua_State *L, const gs_array *array, int axis, int64_t *indices) {
  if (axis == array->rank) {
    store_cell(L, array, indices);
    return;
  }
  if (!lua_istable(L, -1) || luaL_len(L, -1) != array->shape[axis]) {
    const char *found = lua_istable(L, -1) ? lua_pushfstring(L, "a list of %I", luaL_len(L, -1))
                                           : gs_array_show_value(L, -1);
    gs_array_fail(L, "fill does not have the shape %s: axis %d needs a list of %" PRId64 ", not %s",
                  gs_array_show_shape(L, array->rank, array->shape), axis + 1, array->shape[axis],
                  found);
  }
  for (indices[axis] = 0; indices[axis] < array->shape[axis]; indices[axis]++) {
    lua_geti(L, -1, indices[axis] + 1);
    fill_from_lists(L, array, axis + 1, indices);
    lua_pop(L, 1);
  }
}

static void fill_each_cell(lua_State *L, const gs_array *array, int64_t *indices) {
  bool is_function = lua_isfunction(L, -1);
  for (int64_t cell = 0; cell < array->cells; cell++) {
    lua_pushvalue(L, -1);
    if (is_function) {
      for (int axis = 0; axis < array->rank; axis++) lua_pushinteger(L, indices[axis] + 1);
      lua_call(L, array->rank, 1);
    }
    store_cell(L, array, indices);
    lua_pop(L, 1);
    for (int axis = array->rank - 1; axis >= 0 && ++indices[axis] == array->shape[axis]; axis--)
      indices[axis] = 0;
  }
}

// fill(array, value, is_nested_lists)
int gs_array_fill(lua_State *L) {
  gs_array *array = gs_array_self(L);
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  bool is_nested_lists = lua_toboolean(L, 3);
  lua_settop(L, 2);
  luaL_checkstack(L, GS_ARRAY_MAX_RANK + LUA_MINSTACK, NULL);
  gs_array_write(L, array);
  if (is_nested_lists) {
    fill_from_lists(L, array, 0, indices);
  } else {
    fill_each_cell(L, array, indices);
  }
  return 0;
}

// copy(target, source, first_field)
int gs_array_copy(lua_State *L) {
  gs_array *target = gs_array_self(L), *source = gs_array_test(L, 2);
  lua_Integer first = luaL_optinteger(L, 3, 1) - 1;
  if (!source || source->cells != target->cells || first < 0 ||
      first > source->field_count - target->field_count)
    gs_array_fail(L, "cannot copy between arrays of different cells or fields");
  gs_array_read(L, source);
  gs_array_write(L, target);
  const gs_array_field *from = &source->fields[first];
  if (target->field_count == 1 && from->element == target->fields[0].element && from->cell_stride) {
    gs_array_import(L, target, 0, (const char *)source->bytes + from->offset,
                    (size_t)from->cell_stride);
    return 0;
  }
  for (int64_t cell = 0; cell < target->cells; cell++)
    for (int i = 0; i < target->field_count; i++)
      gs_array_put(L, target, i, cell, gs_array_number(source, (int)first + i, cell));
  return 0;
}
