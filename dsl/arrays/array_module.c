// Arrays as Lua sees them. gpusim/array.lua checks what users give to the constructors.
#include "dsl/arrays/array_private.h"
#include "dsl/arrays/npy.h"
#include "support/spelling.h"

#include <lauxlib.h>
#include <string.h>

static void push_shape(lua_State *L, const gs_array *array) {
  lua_createtable(L, array->rank, 0);
  for (int axis = 0; axis < array->rank; axis++) {
    lua_pushinteger(L, array->shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
}

static void push_fields(lua_State *L, const gs_array *array) {
  lua_createtable(L, array->field_count, 0);
  for (int i = 0; i < array->field_count; i++) {
    lua_createtable(L, 2, 0);
    lua_pushstring(L, array->fields[i].name);
    lua_rawseti(L, -2, 1);
    lua_pushstring(L, gs_elements[array->fields[i].element].name);
    lua_rawseti(L, -2, 2);
    lua_rawseti(L, -2, i + 1);
  }
}

static void push_cached(lua_State *L, const gs_array *array, int slot,
                        void (*push)(lua_State *, const gs_array *)) {
  if (lua_getiuservalue(L, 1, slot) != LUA_TNIL) return;
  push(L, array);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 1, slot);
}

static int index_array(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL) return 1;
  const gs_array *array = gs_array_self(L);
  if (lua_type(L, 2) != LUA_TSTRING)
    gs_array_fail(L, "an array cannot be read with a[i]: write a:get(i), or a:tolist() for a list");
  const char *key = lua_tostring(L, 2);
  if (strcmp(key, "shape") == 0) {
    push_cached(L, array, GS_SHAPE_SLOT, push_shape);
  } else if (strcmp(key, "fields") == 0) {
    if (gs_array_has_records(array)) push_cached(L, array, GS_FIELDS_SLOT, push_fields);
  } else if (strcmp(key, "type") == 0) {
    if (!gs_array_has_records(array)) lua_pushstring(L, gs_elements[array->fields[0].element].name);
  } else if (strcmp(key, "layout") == 0 && array->places) {
    gs_array_push_order(L, 1);
    lua_getfield(L, -1, "layout");
  } else if (strcmp(key, "layout") == 0) {
    lua_pushstring(L, array->layout);
  } else {
    lua_getfield(L, lua_upvalueindex(1), key); // array.lua makes this an error with a suggestion
  }
  return 1;
}

static int refuse_assignment(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING)
    gs_array_fail(L,
                  "cannot assign to '%s' of an array: a:set changes a cell, and a:reshape and "
                  "a:convert make changed copies",
                  lua_tostring(L, 2));
  gs_array_fail(L, "an array cannot be written with a[i] = v: write a:set(i, v)");
}

int gs_array_length(lua_State *L) {
  lua_pushinteger(L, gs_array_self(L)->shape[0]);
  return 1;
}

static int describe(lua_State *L) {
  const gs_array *array = gs_array_self(L);
  lua_pushfstring(L, "array %s of ", gs_array_show_shape(L, array->rank, array->shape));
  for (int i = 0; i < array->field_count; i++) {
    const char *name = array->fields[i].name, *type = gs_elements[array->fields[i].element].name;
    if (name) {
      lua_pushfstring(L, "%s%s: %s", i == 0 ? "{" : ", ", name, type);
    } else {
      lua_pushstring(L, type);
    }
    lua_concat(L, 2);
  }
  lua_pushfstring(L, "%s, %s", gs_array_has_records(array) ? "}" : "", array->layout);
  lua_concat(L, 2);
  return 1;
}

static int save(lua_State *L) {
  gs_array *array = gs_array_self(L);
  if (lua_type(L, 2) != LUA_TSTRING)
    gs_array_fail(L, "save takes a file's path, not %s", gs_array_show_value(L, 2));
  gs_array_read(L, array);
  int error = gs_npy_save(array, GS_NPY_ALL_FIELDS, lua_tostring(L, 2));
  if (error) gs_array_fail(L, "cannot write %s: %s", lua_tostring(L, 2), strerror(error));
  return 0;
}

// The table is shared with array.lua, which adds the methods that are written in Lua.
static void push_methods(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"get", gs_array_get},         {"set", gs_array_set},
      {"tolist", gs_array_tolist},   {"save", save},
      {"sum", gs_array_sum},         {"min", gs_array_min},
      {"max", gs_array_max},         {"scale", gs_array_scale},
      {"add", gs_array_add},         {"fill", gs_array_fill_box},
      {"tobytes", gs_array_tobytes}, {"transpose", gs_array_transpose},
      {"boxes", gs_array_boxes},     {"neighbours", gs_array_neighbours},
      {"orient", gs_array_orient},   {NULL, NULL}};
  if (!luaL_getsubtable(L, LUA_REGISTRYINDEX, "gpusim.array.methods")) luaL_setfuncs(L, methods, 0);
}

void gs_array_add_metamethods(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__index", index_array}, {"__newindex", refuse_assignment}, {"__len", gs_array_length},
      {"__tostring", describe}, {"__gc", gs_array_collect},        {NULL, NULL}};
  push_methods(L);
  luaL_setfuncs(L, metamethods, 1);
  lua_pushliteral(L, "gs.array");
  lua_setfield(L, -2, "__name");
}

static int read_extents(lua_State *L, int argument, int64_t least, int64_t *extents) {
  lua_Integer count = luaL_len(L, argument);
  luaL_argcheck(L, count <= GS_ARRAY_MAX_RANK, argument, "too many extents");
  for (int axis = 0; axis < count; axis++) {
    lua_geti(L, argument, axis + 1);
    extents[axis] = luaL_checkinteger(L, -1);
    luaL_argcheck(L, extents[axis] >= least, argument, "extent too small");
    lua_pop(L, 1);
  }
  return (int)count;
}

// new(shape, fields, layout, order, tile [, own_order])
static int new_array(lua_State *L) {
  static const char *const orders[] = {"aos", "soa", "aosoa", "tiled", "placed", NULL};
  gs_array_plan plan = {.field_count = (int)luaL_len(L, 2),
                        .layout = luaL_checkstring(L, 3),
                        .order = (gs_array_order)luaL_checkoption(L, 4, NULL, orders)};
  plan.rank = read_extents(L, 1, 0, plan.shape);
  luaL_argcheck(L, plan.rank > 0 && plan.field_count > 0, 1, "an extent and a field expected");
  for (int axis = read_extents(L, 5, 1, plan.tile); axis < plan.rank; axis++) plan.tile[axis] = 1;
  gs_array_field *fields = lua_newuserdatauv(L, (size_t)plan.field_count * sizeof *fields, 0);
  for (int i = 0; i < plan.field_count; i++) {
    lua_geti(L, 2, i + 1);
    lua_getfield(L, -1, "name");
    lua_getfield(L, -2, "type");
    fields[i].name = lua_tostring(L, -2);
    fields[i].element = gs_element_named(luaL_checkstring(L, -1));
    luaL_argcheck(L, fields[i].element != GS_ELEMENT_COUNT, 2, "unknown type");
    lua_pop(L, 3);
  }
  plan.fields = fields;
  if (plan.order == GS_ARRAY_PLACED) {
    lua_getfield(L, 6, "places");
    lua_getfield(L, 6, "size");
    plan.places = gs_array_test(L, -2);
    plan.place_count = luaL_checkinteger(L, -1);
  }
  gs_array_push_planned(L, &plan);
  if (plan.places) {
    lua_pushvalue(L, 6);
    lua_setiuservalue(L, -2, GS_ORDER_SLOT);
  }
  return 1;
}

// read_npy(file, path)
static int read_npy(lua_State *L) {
  const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, 1, "closed file");
  gs_npy_push(L, stream->f, luaL_checkstring(L, 2));
  return 1;
}

static int is_array(lua_State *L) {
  lua_pushboolean(L, gs_array_test(L, 1) != NULL);
  return 1;
}

// take_was_read(array [, new_value])
static int take_was_read(lua_State *L) {
  gs_array *array = gs_array_self(L);
  const bool new_value = lua_toboolean(L, 2);
  lua_pushboolean(L, array->was_read);
  array->was_read = new_value;
  return 1;
}

// storage(array)
static int storage(lua_State *L) {
  lua_pushlightuserdata(L, gs_array_self(L));
  return 1;
}

// stand_for(array, storage)
static int stand_for(lua_State *L) {
  gs_array_self(L);
  luaL_checktype(L, 2, LUA_TLIGHTUSERDATA);
  gs_array_set_stand_in(L, 1, lua_touserdata(L, 2));
  lua_pushnil(L);
  lua_setiuservalue(L, 1, GS_SHAPE_SLOT);
  return 0;
}

static bool is_same_field(const gs_array_field *a, const gs_array_field *b) {
  return a->element == b->element &&
         (a->name && b->name ? strcmp(a->name, b->name) == 0 : a->name == b->name);
}

// is_alike(array, other)
static int is_alike(lua_State *L) {
  const gs_array *a = gs_array_self(L), *b = gs_array_test(L, 2);
  bool is_same = b && !a->places && !b->places && a->rank == b->rank &&
                 a->field_count == b->field_count && strcmp(a->layout, b->layout) == 0;
  for (int axis = 1; is_same && axis < a->rank; axis++) is_same = a->shape[axis] == b->shape[axis];
  for (int i = 0; is_same && i < a->field_count; i++)
    is_same = is_same_field(&a->fields[i], &b->fields[i]);
  lua_pushboolean(L, is_same);
  return 1;
}

// nearest(name, candidates)
static int nearest(lua_State *L) {
  gs_spelling spelling = {.typed = luaL_checkstring(L, 1)};
  luaL_checktype(L, 2, LUA_TTABLE);
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    if (lua_type(L, -1) == LUA_TSTRING) gs_spelling_offer(&spelling, lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  lua_pushstring(L, spelling.nearest);
  return 1;
}

int gs_open_arrays(lua_State *L) {
  static const luaL_Reg functions[] = {{"new", new_array},
                                       {"fill", gs_array_fill},
                                       {"copy", gs_array_copy},
                                       {"set_bytes", gs_array_set_bytes},
                                       {"assign", gs_array_assign},
                                       {"take_was_read", take_was_read},
                                       {"storage", storage},
                                       {"stand_for", stand_for},
                                       {"is_alike", is_alike},
                                       {"untile", gs_array_untile},
                                       {"find_places", gs_array_find_places},
                                       {"unplace", gs_array_unplace},
                                       {"read_npy", read_npy},
                                       {"is_array", is_array},
                                       {"nearest", nearest},
                                       {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  push_methods(L);
  lua_setfield(L, -2, "methods");
  lua_pushinteger(L, GS_ARRAY_MAX_RANK);
  lua_setfield(L, -2, "max_rank");
  lua_createtable(L, GS_ELEMENT_COUNT, 0);
  for (int element = 0; element < GS_ELEMENT_COUNT; element++) {
    lua_pushstring(L, gs_elements[element].name);
    lua_rawseti(L, -2, element + 1);
  }
  lua_setfield(L, -2, "element_types");
  return 1;
}
