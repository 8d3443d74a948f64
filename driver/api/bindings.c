#include "driver/api/bindings.h"

#include "dsl/native/values.h"
#include "engine/native/device.h"

#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAME_NUMBER(id, ...) _Static_assert((int)GPUSIM_##id == (int)GS_ELEMENT_##id, #id);
GS_ELEMENTS(SAME_NUMBER)
_Static_assert((int)GPUSIM_MAX_RANK == (int)GS_ARRAY_MAX_RANK, "rank");

typedef struct gs_binding {
  struct gs_binding *next;
  gpusim_binding given;
  int64_t serial;
  const char *field; // empty in an array of numbers
  char name[];
} gs_binding;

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

static gpusim_binding check_binding(gs_context *context, const char *name, gpusim_binding given) {
  given.array = check_array(context, name, given.array);
  if ((unsigned)given.conversion > GPUSIM_ROUND_FLOATS)
    gs_throw(context, "the array for '%s' has an unknown conversion", name);
  if ((given.conversion || given.is_constant || given.is_on_gpu) && !given.array.is_read_only)
    gs_throw(context,
             "the array for '%s' is converted, constant or on a GPU, so it must be read-only",
             name);
  if (given.is_on_gpu &&
      (given.device < 0 || given.array.stride != (size_t)gs_elements[given.array.type].size))
    gs_throw(context, "the array for '%s' is on a GPU, so it must be packed, and name one", name);
  return given;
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

void gs_bindings_set(gs_context *context, gs_bindings *bindings, const char *name,
                     const char *field, const gpusim_binding *given) {
  if (!field) field = "";
  gs_binding **link = &bindings->first;
  if (!given) {
    unbind(link, name, field);
    return;
  }
  gpusim_binding checked = check_binding(context, name, *given);
  size_t name_size = strlen(name) + 1, field_size = strlen(field) + 1;
  gs_binding *binding = malloc(sizeof *binding + name_size + field_size);
  if (!binding) gs_throw(context, "out of memory");
  *binding = (gs_binding){.given = checked, .serial = ++bindings->made};
  memcpy(binding->name, name, name_size);
  binding->field = memcpy(binding->name + name_size, field, field_size);
  unbind(link, name, field);
  while (*link) link = &(*link)->next;
  *link = binding;
}

void gs_bindings_free(gs_bindings *bindings) {
  while (bindings->first) {
    gs_binding *first = bindings->first;
    bindings->first = first->next;
    free(first);
  }
}

static bool has_shape(const gpusim_array *array, int rank, const int64_t *shape) {
  return array->rank == rank && memcmp(array->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

// Raises the text on top of the stack as wrong usage.
static _Noreturn void refuse(lua_State *L) {
  lua_newtable(L);
  lua_insert(L, -2);
  lua_setfield(L, -2, "usage");
  lua_error(L);
  __builtin_unreachable();
}

// The upvalues are the list and the input's name. Lua has compared the forms already, but the
// caller's memory is not left to its care.
static const gs_binding *bound_field(lua_State *L, const gs_array *array, int index) {
  const gs_bindings *bindings = lua_touserdata(L, lua_upvalueindex(1));
  const char *name = lua_tostring(L, lua_upvalueindex(2));
  const gs_array_field *field = &array->fields[index];
  for (const gs_binding *each = bindings->first; each; each = each->next)
    if (strcmp(each->name, name) == 0 && strcmp(each->field, field->name ? field->name : "") == 0 &&
        ((int)each->given.array.type == (int)field->element || each->given.conversion) &&
        has_shape(&each->given.array, array->rank, array->shape))
      return each;
  luaL_error(L, "the input '%s' does not match the bound array", name);
  __builtin_unreachable();
}

// Both push the memory that holds the cells which they return.
static gpusim_array download(lua_State *L, const gpusim_binding *given, int64_t cells) {
  gpusim_array copy = given->array;
  copy.data = gs_push_flat(L, (gs_element)copy.type, cells);
  gpusim_message problem;
  if (!gpusim_download(given->device, copy.data, given->array.data, (size_t)cells * copy.stride,
                       &problem))
    gs_native_fail(L, problem.text);
  return copy;
}

static bool is_same_number(gs_number a, gs_number b) {
  if (a.is_float == b.is_float)
    return a.is_float ? a.real == b.real || isnan(a.real) : a.integer == b.integer;
  double real = a.is_float ? a.real : b.real;
  return real < 0x1p63 && (int64_t)real == (a.is_float ? b.integer : a.integer);
}

static gpusim_array convert(lua_State *L, const gs_binding *binding, gpusim_array source,
                            gs_element element, int64_t cells) {
  char *target = gs_push_flat(L, element, cells);
  size_t size = (size_t)gs_elements[element].size;
  bool may_round = binding->given.conversion == GPUSIM_ROUND_FLOATS && source.type == GPUSIM_F64;
  for (int64_t i = 0; i < cells; i++) {
    gs_number number =
        gs_number_load((gs_element)source.type, (char *)source.data + i * source.stride);
    bool fits = gs_number_store(element, target + i * size, number);
    if (fits && (may_round || is_same_number(number, gs_number_load(element, target + i * size))))
      continue;
    lua_pushfstring(L, "the input '%s%s%s' has the type %s, which cannot hold the %s value ",
                    binding->name, *binding->field ? "." : "", binding->field,
                    gs_elements[element].name, gs_elements[source.type].name);
    if (number.is_float)
      lua_pushnumber(L, number.real);
    else
      lua_pushinteger(L, number.integer);
    lua_pushstring(L, fits ? " exactly; if rounding is fine, convert the array first" : "");
    lua_concat(L, 3);
    refuse(L);
  }
  return (gpusim_array){target, .stride = size};
}

static int copy_to(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  bool has_changed = false;
  if (array) gs_array_end_loan(array); // the memory of an earlier binding may be gone
  for (int i = 0; array && i < array->field_count; i++) {
    const gs_binding *binding = bound_field(L, array, i);
    gpusim_array source = binding->given.array;
    gs_element element = array->fields[i].element;
    if (binding->given.is_on_gpu) source = download(L, &binding->given, array->cells);
    if ((int)source.type != (int)element)
      source = convert(L, binding, source, element, array->cells);
    has_changed |= gs_array_import(L, array, i, source.data, source.stride);
    lua_settop(L, 1);
  }
  lua_pushboolean(L, has_changed);
  return 1;
}

static int lend_to(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  const gpusim_binding *given = &bound_field(L, array, 0)->given;
  const gs_array_field *field = &array->fields[0];
  bool is_alike = array->field_count == 1 && (int)field->element == (int)given->array.type &&
                  field->offset == 0 && (size_t)field->cell_stride == given->array.stride &&
                  array->cells > 0;
  if (is_alike)
    gs_array_borrow(L, array, given->device, (uintptr_t)given->array.data,
                    (size_t)array->cells * given->array.stride);
  lua_pushboolean(L, is_alike);
  return 1;
}

static int copy_from(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  for (int i = 0; array && i < array->field_count; i++) {
    const gpusim_array *bound = &bound_field(L, array, i)->given.array;
    if (bound->is_read_only) continue;
    gs_array_read(L, array);
    gs_array_export(array, i, bound->data, bound->stride);
  }
  return 0;
}

// Sets what holds for all of an input's fields, in the table on top of the stack.
static void describe_whole(lua_State *L, const gs_binding *first) {
  bool converts = true, is_constant = true;
  int64_t serial = 0;
  for (const gs_binding *each = first; each; each = each->next) {
    if (strcmp(each->name, first->name) != 0) continue;
    converts &= each->given.conversion != GPUSIM_SAME_TYPE;
    is_constant &= each->given.is_constant && !each->given.is_on_gpu;
    serial = each->serial; // the newest comes last
  }
  lua_pushboolean(L, converts);
  lua_setfield(L, -2, "converts");
  if (is_constant) gs_set_integer(L, "serial", serial);
}

static void push_input(lua_State *L, gs_bindings *bindings, const gs_binding *first) {
  static const luaL_Reg functions[] = {
      {"lend_to", lend_to}, {"copy_to", copy_to}, {"copy_from", copy_from}, {0}};
  lua_newtable(L);
  lua_pushlightuserdata(L, bindings);
  lua_pushstring(L, first->name);
  luaL_setfuncs(L, first->given.is_on_gpu && !*first->field ? functions : functions + 1, 2);
  describe_whole(L, first);
  lua_newtable(L);
  for (int axis = 0; axis < first->given.array.rank; axis++) {
    lua_pushinteger(L, first->given.array.shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, "shape");
  if (!*first->field) {
    lua_pushstring(L, gs_elements[first->given.array.type].name);
    lua_setfield(L, -2, "type");
    return;
  }
  lua_newtable(L);
  for (const gs_binding *each = first; each; each = each->next) {
    if (strcmp(each->name, first->name) != 0) continue;
    if (!has_shape(&each->given.array, first->given.array.rank, first->given.array.shape)) {
      lua_pushfstring(L, "the fields '%s' and '%s' of the input '%s' have different shapes",
                      first->field, each->field, first->name);
      refuse(L);
    }
    lua_newtable(L);
    lua_pushstring(L, each->field);
    lua_rawseti(L, -2, 1);
    lua_pushstring(L, gs_elements[each->given.array.type].name);
    lua_rawseti(L, -2, 2);
    gs_append(L);
  }
  lua_setfield(L, -2, "fields");
}

void gs_bindings_push(lua_State *L, gs_bindings *bindings) {
  lua_newtable(L);
  for (const gs_binding *each = bindings->first; each; each = each->next) {
    bool is_first = lua_getfield(L, -1, each->name) == LUA_TNIL;
    lua_pop(L, 1);
    if (!is_first) continue;
    push_input(L, bindings, each);
    lua_setfield(L, -2, each->name);
  }
}
