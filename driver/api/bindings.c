#include "driver/api/bindings.h"

#include "dsl/native/values.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#define SAME_NUMBER(id, ...) _Static_assert((int)GPUSIM_##id == (int)GS_ELEMENT_##id, #id);
GS_ELEMENTS(SAME_NUMBER)
_Static_assert((int)GPUSIM_MAX_RANK == (int)GS_ARRAY_MAX_RANK, "rank");

struct gs_binding {
  gs_binding *next;
  gpusim_array array;
  const char *field; // empty in an array of numbers
  char name[];
};

// With a rank of at least 1 and an explicit stride.
static gpusim_array check_array(gs_context *context, const char *name, gpusim_array array) {
  const char *what = gs_format(context, "the array for '%s'", name);
  if ((unsigned)array.type >= GS_ELEMENT_COUNT)
    gs_throw(context, "%s must have a type from GPUSIM_U8 to GPUSIM_F64", what);
  if (array.rank < 0 || array.rank > GPUSIM_MAX_RANK)
    gs_throw(context, "%s must have a rank from 0 to %d, not %d", what, GPUSIM_MAX_RANK,
             array.rank);
  if (array.rank == 0) array.shape[array.rank++] = 1;
  bool is_empty = false;
  for (int axis = 0; axis < array.rank; axis++) {
    if (array.shape[axis] < 0) gs_throw(context, "%s has a negative extent", what);
    is_empty |= array.shape[axis] == 0;
  }
  if (!array.data && !is_empty) gs_throw(context, "%s has cells, but its data are NULL", what);
  size_t size = (size_t)gs_elements[array.type].size;
  if (!array.stride) array.stride = size;
  if (array.stride < size || array.stride > PTRDIFF_MAX)
    gs_throw(context, "%s must have a stride of at least %zu bytes, or 0 if it is packed", what,
             size);
  return array;
}

// Numbers take the place of all fields, and a field takes that of the numbers.
static void unbind(gs_binding **link, const char *name, const char *field) {
  while (*link) {
    gs_binding *old = *link;
    if (strcmp(old->name, name) == 0 &&
        (!*field || !*old->field || strcmp(old->field, field) == 0)) {
      *link = old->next;
      free(old);
    } else {
      link = &old->next;
    }
  }
}

void gs_bindings_set(gs_context *context, gs_binding **bindings, const char *name,
                     const char *field, const gpusim_array *array) {
  if (!field) field = "";
  if (!array) {
    unbind(bindings, name, field);
    return;
  }
  gpusim_array checked = check_array(context, name, *array);
  size_t name_size = strlen(name) + 1, field_size = strlen(field) + 1;
  gs_binding *binding = malloc(sizeof *binding + name_size + field_size);
  if (!binding) gs_throw(context, "out of memory");
  *binding = (gs_binding){.array = checked};
  memcpy(binding->name, name, name_size);
  binding->field = memcpy(binding->name + name_size, field, field_size);
  unbind(bindings, name, field);
  while (*bindings) bindings = &(*bindings)->next;
  *bindings = binding;
}

void gs_bindings_free(gs_binding **bindings) {
  while (*bindings) {
    gs_binding *first = *bindings;
    *bindings = first->next;
    free(first);
  }
}

static bool has_shape(const gpusim_array *array, int rank, const int64_t *shape) {
  return array->rank == rank && memcmp(array->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

// The upvalues are the list and the input's name. Lua has compared the forms already, but the
// caller's memory is not left to its care.
static const gpusim_array *bound_field(lua_State *L, const gs_array *array, int index) {
  gs_binding *const *bindings = lua_touserdata(L, lua_upvalueindex(1));
  const char *name = lua_tostring(L, lua_upvalueindex(2));
  const gs_array_field *field = &array->fields[index];
  for (const gs_binding *each = *bindings; each; each = each->next)
    if (strcmp(each->name, name) == 0 && strcmp(each->field, field->name ? field->name : "") == 0 &&
        (int)each->array.type == (int)field->element &&
        has_shape(&each->array, array->rank, array->shape))
      return &each->array;
  luaL_error(L, "the input '%s' does not match the bound array", name);
  __builtin_unreachable();
}

static int copy_to(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  bool has_changed = false;
  for (int i = 0; array && i < array->field_count; i++) {
    const gpusim_array *bound = bound_field(L, array, i);
    has_changed |= gs_array_import(L, array, i, bound->data, bound->stride);
  }
  lua_pushboolean(L, has_changed);
  return 1;
}

static int copy_from(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  for (int i = 0; array && i < array->field_count; i++) {
    const gpusim_array *bound = bound_field(L, array, i);
    if (bound->is_read_only) continue;
    gs_array_read(L, array);
    gs_array_export(array, i, bound->data, bound->stride);
  }
  return 0;
}

static void push_input(lua_State *L, gs_binding **bindings, const gs_binding *first) {
  static const luaL_Reg functions[] = {{"copy_to", copy_to}, {"copy_from", copy_from}, {0}};
  lua_newtable(L);
  lua_pushlightuserdata(L, (void *)bindings);
  lua_pushstring(L, first->name);
  luaL_setfuncs(L, functions, 2);
  lua_newtable(L);
  for (int axis = 0; axis < first->array.rank; axis++) {
    lua_pushinteger(L, first->array.shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, "shape");
  if (!*first->field) {
    lua_pushstring(L, gs_elements[first->array.type].name);
    lua_setfield(L, -2, "type");
    return;
  }
  lua_newtable(L);
  for (const gs_binding *each = first; each; each = each->next) {
    if (strcmp(each->name, first->name) != 0) continue;
    if (!has_shape(&each->array, first->array.rank, first->array.shape)) {
      lua_newtable(L);
      lua_pushfstring(L, "the fields '%s' and '%s' of the input '%s' have different shapes",
                      first->field, each->field, first->name);
      lua_setfield(L, -2, "usage");
      lua_error(L);
    }
    lua_newtable(L);
    lua_pushstring(L, each->field);
    lua_rawseti(L, -2, 1);
    lua_pushstring(L, gs_elements[each->array.type].name);
    lua_rawseti(L, -2, 2);
    gs_append(L);
  }
  lua_setfield(L, -2, "fields");
}

void gs_bindings_push(lua_State *L, gs_binding **bindings) {
  lua_newtable(L);
  for (const gs_binding *each = *bindings; each; each = each->next) {
    bool is_first = lua_getfield(L, -1, each->name) == LUA_TNIL;
    lua_pop(L, 1);
    if (!is_first) continue;
    push_input(L, bindings, each);
    lua_setfield(L, -2, each->name);
  }
}
