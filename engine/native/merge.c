// The merging of what several ranks or devices have computed.
#include "engine/native/modules.h"
#include "templates/common/exact_moments.h"
#include "templates/common/shadow.h"
#include "templates/common/top.h"

#include <string.h>

typedef u8 gs_presence_cell;

static u8 gs_presence_combine(u8 a, u8 b) {
  return a | b;
}

// clang-format off
#define MERGEABLE(X) \
  X(sum_f64) X(min_f64) X(max_f64) X(sum_i64) X(min_i64) X(max_i64) X(extremes) X(exact_sum) \
  X(moments) X(exact_moments) X(weighted_moments) X(exact_weighted_moments) X(stratum) \
  X(exact_stratum) X(presence)
// clang-format on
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
  int64_t count = luaL_checkinteger(L, 3);
  const char *name = luaL_checkstring(L, 4);
  for (int i = 1; i <= 2; i++)
    luaL_argcheck(L, count <= gs_array_argument(L, i)->cells, i, "too few cells");
  MERGEABLE(MERGE_IF_NAMED)
  return luaL_argerror(L, 4, "no such operator");
}

static int merge_top(lua_State *L) {
  double *to = gs_array_write(L, gs_array_argument(L, 1));
  const double *from = gs_array_read(L, gs_array_argument(L, 2));
  int64_t count = luaL_checkinteger(L, 3), places = luaL_checkinteger(L, 4);
  for (int i = 1; i <= 2; i++)
    luaL_argcheck(L, count <= gs_array_argument(L, i)->cells, i, "too few cells");
  for (int64_t i = 0, size = count / places; i < count; i++)
    gs_top_insert(to + i % size, (u64)size, (u32)places, from[i]);
  return 0;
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

static int join_shadows(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  int64_t first = luaL_checkinteger(L, 2);
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 3, &size);
  int64_t count = (int64_t)(size / sizeof(gs_shadow));
  luaL_argcheck(L, first >= 0 && count <= array->shape[0] - first, 3, "too many shadows");
  gs_shadow *own = (gs_shadow *)gs_array_write(L, array) + first;
  for (int64_t i = 0; i < count; i++) {
    gs_shadow other;
    memcpy(&other, bytes + i * sizeof other, sizeof other);
    if (other.value && !gs_add_value(own + i, other.value)) other.uses |= GS_VALUES_DIFFER;
    if (gs_add_uses(own + i, other.uses)) continue;
    lua_pushinteger(L, first + i);
    return 1;
  }
  return 0;
}

const luaL_Reg gs_merge_functions[] = {
    {"merge_cells", merge_cells},
    {"merge_top", merge_top},
    {"merge_writes", merge_writes},
    {"join_shadows", join_shadows},
    {0},
};
