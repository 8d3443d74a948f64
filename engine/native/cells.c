// Arrays as bytes that can travel, and the merging of what several processes have computed.
#include "engine/native/native.h"
#include "templates/common/exact_moments.h"

#include <string.h>
#include <xxhash.h>

static int hash(lua_State *L) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 1, &size);
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(bytes, size));
  lua_pushlstring(L, (const char *)digest.digest, sizeof digest.digest);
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

typedef u8 gs_presence_cell;

static u8 gs_presence_combine(u8 a, u8 b) {
  return a | b;
}

#define MERGEABLE(X)                                                                               \
  X(sum_f64)                                                                                       \
  X(min_f64)                                                                                       \
  X(max_f64)                                                                                       \
  X(sum_i64)                                                                                       \
  X(min_i64)                                                                                       \
  X(max_i64) X(extremes) X(exact_sum) X(moments) X(exact_moments) X(weighted_moments)              \
      X(exact_weighted_moments) X(stratum) X(exact_stratum) X(presence)
#define MERGE_IF_NAMED(op)                                                                         \
  if (strcmp(name, #op) == 0) {                                                                    \
    for (int64_t i = 0; i < count; i++)                                                            \
      ((gs_##op##_cell *)to)[i] =                                                                  \
          gs_##op##_combine(((gs_##op##_cell *)to)[i], ((const gs_##op##_cell *)from)[i]);         \
    return 0;                                                                                      \
  }

static int merge_cells(lua_State *L) {
  void *to = gs_array_write(L, gs_array_argument(L, 1));
  const void *from = gs_array_read(L, gs_array_argument(L, 2));
  int64_t count = gs_array_argument(L, 2)->cells;
  const char *name = luaL_checkstring(L, 3);
  luaL_argcheck(L, count <= gs_array_argument(L, 1)->cells, 2, "too many cells");
  MERGEABLE(MERGE_IF_NAMED)
  return luaL_argerror(L, 3, "no such operator");
}

static int merge_writes(lua_State *L) {
  gs_array *own = gs_array_argument(L, 1);
  gs_array *other = gs_array_argument(L, 2);
  gs_array *original = gs_array_argument(L, 3);
  char *to = gs_array_write(L, own);
  const char *from = gs_array_read(L, other);
  const char *before = gs_array_read(L, original);
  for (int field = 0; field < own->field_count; field++) {
    size_t size = (size_t)gs_elements[own->fields[field].element].size;
    for (int64_t cell = 0; cell < own->cells; cell++) {
      const char *written = from + gs_array_locate(other, field, cell);
      if (memcmp(written, before + gs_array_locate(original, field, cell), size) != 0)
        memcpy(to + gs_array_locate(own, field, cell), written, size);
    }
  }
  return 0;
}

const luaL_Reg gs_cell_functions[] = {
    {"hash", hash},
    {"get_column", get_column},
    {"set_column", set_column},
    {"merge_cells", merge_cells},
    {"merge_writes", merge_writes},
    {0},
};
