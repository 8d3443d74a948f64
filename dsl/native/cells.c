// Work on the cells of arrays that would be too slow in Lua.
#include "dsl/native/modules.h"

#include <string.h>

static int check_offsets(lua_State *L) {
  gs_array *offsets = gs_array_argument(L, 1);
  const void *bytes = gs_array_peek(L, offsets);
  const int64_t *wide = offsets->fields[0].element == GS_ELEMENT_I64 ? bytes : NULL;
  lua_Integer previous = gs_array_number(offsets, 0, 0).integer;
  bool has_single = false;
  lua_Integer first_empty = 0;
  if (previous != 0)
    gs_native_fail(
        L, lua_pushfstring(L, "the offsets of gs.segments must start at 0, not %I", previous));
  for (int64_t i = 1; i < offsets->cells; i++) {
    lua_Integer offset = wide ? wide[i] : gs_array_number(offsets, 0, i).integer;
    if (offset < previous)
      gs_native_fail(
          L, lua_pushfstring(
                 L, "the offsets of gs.segments must not decrease, but offset %I is %I after %I",
                 (lua_Integer)i + 1, offset, previous));
    has_single |= offset - previous == 1;
    if (offset == previous && !first_empty) first_empty = i;
    previous = offset;
  }
  lua_pushinteger(L, previous);
  lua_pushboolean(L, has_single);
  if (first_empty) lua_pushinteger(L, first_empty);
  return first_empty ? 3 : 2;
}

static int count_writes(lua_State *L) {
  gs_array_argument(L, 1);
  lua_pushinteger(L, gs_array_revision(L, 1));
  return 1;
}

static int clamp(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  int64_t least = luaL_checkinteger(L, 2);
  int64_t greatest = luaL_checkinteger(L, 3);
  int64_t *values = gs_array_write(L, array);
  for (int64_t i = 0; i < array->cells; i++) {
    if (values[i] < least) values[i] = least;
    if (values[i] > greatest) values[i] = greatest;
  }
  return 0;
}

static int slice(lua_State *L) {
  gs_array *source = gs_array_argument(L, 1);
  int field = (int)luaL_checkinteger(L, 2) - 1;
  int64_t shape[GS_ARRAY_MAX_RANK];
  int rank = (int)luaL_len(L, 3);
  if (rank > GS_ARRAY_MAX_RANK)
    gs_native_fail(L,
                   "a result can have at most 8 axes, with those of its segments, lanes and bins");
  for (int axis = 0; axis < rank; axis++) {
    lua_rawgeti(L, 3, axis + 1);
    shape[axis] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  int64_t first = luaL_optinteger(L, 4, 0);
  int64_t run = luaL_optinteger(L, 5, INT64_MAX);
  int64_t stride = luaL_optinteger(L, 6, 0);
  const char *from = gs_array_read(L, source);
  gs_array *target = gs_array_push(L, source->fields[field].element, rank, shape);
  char *to = gs_array_write(L, target);
  size_t bytes = (size_t)gs_elements[source->fields[field].element].size;
  if (source->field_count == 1 && run >= target->cells) {
    if (target->cells > 0) memcpy(to, from + first * bytes, target->cells * bytes);
    return 1;
  }
  int64_t step = source->fields[field].cell_stride;
  if (step && bytes == sizeof(uint64_t) && run >= target->cells) {
    from += gs_array_locate(source, field, first);
    for (int64_t i = 0; i < target->cells; i++)
      memcpy(to + i * sizeof(uint64_t), from + i * step, sizeof(uint64_t));
    return 1;
  }
  for (int64_t i = 0; i < target->cells; i++)
    memcpy(to + i * bytes,
           from + gs_array_locate(source, field, first + i / run * stride + i % run), bytes);
  return 1;
}

// Some cells of one field.
typedef struct column {
  gs_array *array;
  int field;
  int64_t first, count, bytes_a_cell;
  bool is_dense;
} column;

static column column_arguments(lua_State *L) {
  column c = {gs_array_argument(L, 1), (int)luaL_checkinteger(L, 2) - 1, luaL_checkinteger(L, 3),
              .count = luaL_checkinteger(L, 4)};
  luaL_argcheck(L, c.field >= 0 && c.field < c.array->field_count, 2, "no such field");
  luaL_argcheck(L, c.first >= 0 && c.count >= 0 && c.count <= c.array->cells - c.first, 4,
                "no such cells");
  c.bytes_a_cell = gs_elements[c.array->fields[c.field].element].size;
  c.is_dense = c.array->fields[c.field].cell_stride == c.bytes_a_cell;
  return c;
}

static int get_column(lua_State *L) {
  column c = column_arguments(L);
  const char *from = gs_array_read(L, c.array);
  luaL_Buffer buffer;
  char *to = luaL_buffinitsize(L, &buffer, (size_t)(c.count * c.bytes_a_cell));
  int64_t run = c.is_dense ? c.count : 1;
  for (int64_t i = 0; i < c.count; i += run)
    memcpy(to + i * c.bytes_a_cell, from + gs_array_locate(c.array, c.field, c.first + i),
           (size_t)(run * c.bytes_a_cell));
  luaL_pushresultsize(&buffer, (size_t)(c.count * c.bytes_a_cell));
  return 1;
}

static int set_column(lua_State *L) {
  column c = column_arguments(L);
  size_t size = 0;
  const char *from = luaL_checklstring(L, 5, &size);
  luaL_argcheck(L, size == (size_t)(c.count * c.bytes_a_cell), 5, "wrong length");
  char *to = gs_array_write(L, c.array);
  int64_t run = c.is_dense ? c.count : 1;
  for (int64_t i = 0; i < c.count; i += run)
    memcpy(to + gs_array_locate(c.array, c.field, c.first + i), from + i * c.bytes_a_cell,
           (size_t)(run * c.bytes_a_cell));
  return 0;
}

const luaL_Reg gs_cell_functions[] = {
    {"check_offsets", check_offsets},
    {"count_writes", count_writes},
    {"clamp", clamp},
    {"slice", slice},
    {"get_column", get_column},
    {"set_column", set_column},
    {0},
};
