// Work on many cells at once, for arrays of numbers in NumPy's order. array.lua checks the rest.
#include "dsl/host/array_private.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <string.h>

static size_t cell_size(const gs_array *array) {
  return (size_t)gs_elements[array->fields[0].element].size;
}

static gs_array *plain_self(lua_State *L, const char *what) {
  gs_array *array = gs_array_self(L);
  if (gs_array_has_records(array) || strcmp(array->layout, "aos") != 0)
    gs_array_fail(L, "%s needs an array of numbers in the layout \"aos\"; use a:%s first", what,
                  gs_array_has_records(array) ? "field" : "convert");
  return array;
}

// set_bytes(array, bytes)
int gs_array_set_bytes(lua_State *L) {
  gs_array *array = plain_self(L, "`bytes`");
  size_t length, needed = (size_t)array->cells * cell_size(array);
  const char *bytes = luaL_checklstring(L, 2, &length);
  if (length != needed)
    gs_array_fail(L, "an array %s of %s needs %zu bytes, not %zu",
                  gs_array_show_shape(L, array->rank, array->shape),
                  gs_elements[array->fields[0].element].name, needed, length);
  if (length > 0) memcpy(gs_array_write(L, array), bytes, length);
  return 0;
}

int gs_array_tobytes(lua_State *L) {
  gs_array *array = plain_self(L, "tobytes");
  lua_pushlstring(L, gs_array_read(L, array), (size_t)array->cells * cell_size(array));
  return 1;
}

// Moves to the next row of the box from `first` to before `end`. Returns false after the last.
static bool next_row(int rank, const int64_t *first, const int64_t *end, int64_t *indices) {
  for (int axis = rank - 2; axis >= 0; axis--) {
    if (++indices[axis] < end[axis]) return true;
    indices[axis] = first[axis];
  }
  return false;
}

int gs_array_transpose(lua_State *L) {
  gs_array *source = plain_self(L, "transpose");
  const gs_stride *strides = source->fields[0].strides;
  int rank = source->rank;
  int64_t shape[GS_ARRAY_MAX_RANK] = {0};
  for (int axis = 0; axis < rank; axis++) shape[axis] = source->shape[rank - 1 - axis];
  gs_array *target = gs_array_push(L, source->fields[0].element, rank, shape);
  if (target->cells == 0) return 1;
  const char *from = gs_array_read(L, source);
  char *to = gs_array_write(L, target);
  const int64_t origin[GS_ARRAY_MAX_RANK] = {0};
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  size_t size = cell_size(source);
  do {
    const char *row = from;
    for (int axis = 0; axis < rank - 1; axis++)
      row += indices[axis] * strides[rank - 1 - axis].outer;
    for (int64_t i = 0; i < shape[rank - 1]; i++, to += size)
      memcpy(to, row + i * strides[0].outer, size);
  } while (next_row(rank, origin, shape, indices));
  return 1;
}

static void read_corner(lua_State *L, int argument, int rank, int64_t *corner) {
  int is_valid = lua_istable(L, argument) && lua_rawlen(L, argument) == (size_t)rank;
  for (int axis = 0; is_valid && axis < rank; axis++) {
    lua_rawgeti(L, argument, axis + 1);
    corner[axis] = lua_tointegerx(L, -1, &is_valid);
    lua_pop(L, 1);
  }
  if (!is_valid)
    gs_array_fail(L, "fill takes a value and two corners, which are lists of %d integers", rank);
}

// a:fill(value, first, last)
int gs_array_fill_box(lua_State *L) {
  gs_array *array = plain_self(L, "fill");
  int rank = array->rank;
  int64_t first[GS_ARRAY_MAX_RANK] = {0}, end[GS_ARRAY_MAX_RANK] = {0};
  if (lua_type(L, 2) != LUA_TNUMBER)
    gs_array_fail(L, "fill takes a number first, not %s", gs_array_show_value(L, 2));
  read_corner(L, 3, rank, first);
  read_corner(L, 4, rank, end);
  for (int axis = 0; axis < rank; axis++)
    if (first[axis] > end[axis]) return 0;
  int64_t first_cell = 0;
  for (int axis = 0; axis < rank; axis++) {
    if (first[axis] < 1 || end[axis] > array->shape[axis])
      gs_array_fail(L, "%" PRId64 "..%" PRId64 " is out of range 1..%" PRId64 " on axis %d",
                    first[axis], end[axis], array->shape[axis], axis + 1);
    first_cell = first_cell * array->shape[axis] + --first[axis];
  }
  char *bytes = gs_array_write(L, array);
  gs_array_put(L, array, 0, first_cell,
               lua_isinteger(L, 2) ? gs_number_integer(lua_tointeger(L, 2))
                                   : gs_number_real(lua_tonumber(L, 2)));
  size_t size = cell_size(array), row_size = (size_t)(end[rank - 1] - first[rank - 1]) * size;
  char *first_row = bytes + (size_t)first_cell * size;
  for (size_t done = size; done < row_size; done *= 2)
    memcpy(first_row + done, first_row, done < row_size - done ? done : row_size - done);
  int64_t indices[GS_ARRAY_MAX_RANK];
  memcpy(indices, first, sizeof indices);
  while (next_row(rank, first, end, indices)) {
    char *row = bytes;
    for (int axis = 0; axis < rank; axis++)
      row += indices[axis] * array->fields[0].strides[axis].outer;
    memcpy(row, first_row, row_size);
  }
  return 0;
}
