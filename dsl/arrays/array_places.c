// The table behind a gs.layout: for each cell in NumPy's order, its place in memory, from 0.
#include "dsl/arrays/array_private.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <string.h>

enum { PLACES = 1, SIZE, INDEX, SHAPE, NAME, IS_ADDITIVE };

// Pushes the cell's indices, as in "{2, 3}".
static const char *show_cell(lua_State *L, const gs_array *places, int64_t cell) {
  int64_t shown[GS_ARRAY_MAX_RANK] = {0};
  for (int axis = places->rank - 1; axis >= 0; axis--) {
    shown[axis] = cell % places->shape[axis] + 1;
    cell /= places->shape[axis];
  }
  return gs_array_show_shape(L, places->rank, shown);
}

static _Noreturn void refuse_place(lua_State *L, const gs_array *places, int64_t cell,
                                   const char *place) {
  const char *shown = show_cell(L, places, cell);
  gs_array_fail(L, "%s puts the cell %s at %s, which is not an integer from 1 to its size, %lld",
                lua_tostring(L, NAME), shown, place, lua_tointeger(L, SIZE));
}

static int64_t call_index(lua_State *L, const gs_array *places, const int64_t *indices) {
  int64_t cell = 0;
  lua_pushvalue(L, INDEX);
  lua_pushvalue(L, SHAPE);
  for (int axis = 0; axis < places->rank; axis++) {
    lua_pushinteger(L, indices[axis] + 1);
    cell = cell * places->shape[axis] + indices[axis];
  }
  lua_call(L, 1 + places->rank, 1);
  int64_t place = lua_type(L, -1) == LUA_TNUMBER ? lua_tointeger(L, -1) : 0;
  if (place < 1 || place > lua_tointeger(L, SIZE))
    refuse_place(L, places, cell, gs_array_show_value(L, -1));
  lua_pop(L, 1);
  return place - 1;
}

// Of a layout whose places are sums of a term for each axis: pushes that axis's terms.
static const int64_t *push_terms(lua_State *L, const gs_array *places, int axis) {
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  int64_t *terms = lua_newuserdatauv(L, (size_t)places->shape[axis] * sizeof *terms, 0);
  for (; indices[axis] < places->shape[axis]; indices[axis]++)
    terms[indices[axis]] = call_index(L, places, indices);
  return terms;
}

static _Noreturn void refuse_collision(lua_State *L, const gs_array *places, int64_t cell) {
  const uint32_t *table = places->bytes;
  int64_t earlier = 0;
  while (table[earlier] != table[cell]) earlier++;
  const char *first = show_cell(L, places, earlier);
  gs_array_fail(L, "%s is not one-to-one: it puts both the cells %s and %s at %" PRId64,
                lua_tostring(L, NAME), first, show_cell(L, places, cell), (int64_t)table[cell] + 1);
}

// find_places(places, size, index, shape, name, is_additive)
int gs_array_find_places(lua_State *L) {
  gs_array *places = gs_array_plain_self(L, "find_places");
  luaL_argcheck(L, places->fields[0].element == GS_ELEMENT_U32, PLACES, "u32 expected");
  const int64_t size = luaL_checkinteger(L, SIZE);
  const bool is_additive = lua_toboolean(L, IS_ADDITIVE) && places->cells > 0;
  luaL_checkstack(L, 2 * GS_ARRAY_MAX_RANK + LUA_MINSTACK, NULL);
  uint8_t *is_taken = gs_array_push(L, GS_ELEMENT_U8, 1, &(int64_t){size / 8 + 1})->bytes;
  const int64_t *terms[GS_ARRAY_MAX_RANK] = {0};
  for (int axis = 0; is_additive && axis < places->rank; axis++)
    terms[axis] = push_terms(L, places, axis);
  uint32_t *table = gs_array_write(L, places);
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  for (int64_t cell = 0; cell < places->cells; cell++) {
    int64_t place = is_additive ? 0 : call_index(L, places, indices);
    for (int axis = 0; axis < places->rank && terms[axis]; axis++)
      place += terms[axis][indices[axis]];
    if (place >= size) refuse_place(L, places, cell, lua_pushfstring(L, "%I", place + 1));
    table[cell] = (uint32_t)place;
    if (is_taken[place / 8] >> place % 8 & 1) refuse_collision(L, places, cell);
    is_taken[place / 8] |= 1 << place % 8;
    for (int axis = places->rank - 1; axis >= 0 && ++indices[axis] == places->shape[axis]; axis--)
      indices[axis] = 0;
  }
  return 0;
}

// unplace(stored, places, axis)
int gs_array_unplace(lua_State *L) {
  gs_array *stored = gs_array_plain_self(L, "unplace"), *places = gs_array_test(L, 2);
  const int at = (int)luaL_checkinteger(L, 3) - 1;
  luaL_argcheck(L, places && at >= 0 && at < stored->rank, 2, "places and an axis expected");
  const int rank = stored->rank - 1 + places->rank;
  if (rank > GS_ARRAY_MAX_RANK)
    gs_array_fail(L,
                  "a result can have at most 8 axes, with those of its segments, lanes and bins");
  int64_t shape[GS_ARRAY_MAX_RANK] = {0}, groups = 1;
  size_t bytes = (size_t)gs_elements[stored->fields[0].element].size;
  for (int axis = 0; axis < at; axis++) groups *= shape[axis] = stored->shape[axis];
  memcpy(shape + at, places->shape, (size_t)places->rank * sizeof *shape);
  for (int axis = at + 1; axis < stored->rank; axis++)
    bytes *= (size_t)(shape[axis - 1 + places->rank] = stored->shape[axis]);
  const char *from = gs_array_read(L, stored);
  const uint32_t *table = gs_array_read(L, places);
  char *to = gs_array_write(L, gs_array_push(L, stored->fields[0].element, rank, shape));
  for (int64_t group = 0; group < groups; group++, from += stored->shape[at] * bytes)
    for (int64_t cell = 0; cell < places->cells; cell++, to += bytes)
      memcpy(to, from + table[cell] * bytes, bytes);
  return 1;
}
