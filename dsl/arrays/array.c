// The life of an array: its memory, its mirror, and where its cells lie.
#include "dsl/arrays/array_private.h"
#include "dsl/host/memory_budget.h"

#include <lauxlib.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The cells follow, at the next multiple of the alignment.
typedef struct gs_array_memory {
  int owners;
} gs_array_memory;

// The userdata. The fields are followed by their names and the layout's.
typedef struct array_block {
  gs_array array;
  gs_array_field fields[];
} array_block;

// The registry holds the metatable under this address, which is quicker to look up than a name.
static const char METATABLE_KEY = 0;

void gs_array_fail(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *message = lua_newuserdatauv(L, length + 1, 0);
  va_start(arguments, format);
  vsnprintf(message, length + 1, format, arguments);
  va_end(arguments);
  lua_pushstring(L, message);
  lua_error(L);
  __builtin_unreachable();
}

const char *gs_array_show_shape(lua_State *L, int rank, const int64_t *shape) {
  lua_pushliteral(L, "{");
  for (int axis = 0; axis < rank; axis++) {
    lua_pushfstring(L, "%s%I", axis > 0 ? ", " : "", (lua_Integer)shape[axis]);
    lua_concat(L, 2);
  }
  lua_pushliteral(L, "}");
  lua_concat(L, 2);
  return lua_tostring(L, -1);
}

const char *gs_array_show_value(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNONE: return lua_pushliteral(L, "nil");
  case LUA_TNIL:
  case LUA_TBOOLEAN:
  case LUA_TNUMBER: return luaL_tolstring(L, index, NULL);
  case LUA_TSTRING: return lua_pushfstring(L, "'%s'", lua_tostring(L, index));
  default:
    if (gs_array_test(L, index)) return lua_pushliteral(L, "an array");
    return lua_pushfstring(L, "a %s", luaL_typename(L, index));
  }
}

gs_array *gs_array_test(lua_State *L, int index) {
  gs_array *array = lua_touserdata(L, index);
  if (!array || !lua_getmetatable(L, index)) return NULL;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &METATABLE_KEY);
  bool is_array = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_array ? array : NULL;
}

void gs_array_push_order(lua_State *L, int index) {
  lua_getiuservalue(L, index, GS_ORDER_SLOT);
}

gs_array *gs_array_self(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  if (!array) gs_array_fail(L, "call an array's methods with a colon, as in a:get(i)");
  if (!array->bytes) gs_array_fail(L, "this array has already been collected");
  return array;
}

gs_array *gs_array_retain(gs_context *context, const gs_array *array) {
  gs_array *view = gs_copy(context, array, sizeof *array);
  view->mirror = NULL;
  view->layout = gs_format(context, "%s", array->layout);
  view->fields = gs_copy(context, array->fields, array->field_count * sizeof *array->fields);
  for (int i = 0; gs_array_has_records(array) && i < array->field_count; i++)
    view->fields[i].name = gs_format(context, "%s", array->fields[i].name);
  view->memory->owners++;
  if (view->places) view->places_memory->owners++;
  return view;
}

void gs_array_release(gs_array *view) {
  if (--view->memory->owners == 0) free(view->memory);
  if (view->places && --view->places_memory->owners == 0) free(view->places_memory);
  view->places = NULL;
  view->memory = NULL;
  view->bytes = NULL;
}

int gs_array_collect(lua_State *L) {
  gs_array *array = gs_array_self(L);
  if (array->mirror) array->mirror->release(array->mirror);
  array->mirror = NULL;
  gs_array_release(array);
  return 0;
}

static void push_metatable(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &METATABLE_KEY) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_newtable(L);
  gs_array_add_metamethods(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &METATABLE_KEY);
}

static const char *keep_string(char **space, const char *string) {
  if (!string) return NULL;
  size_t size = strlen(string) + 1;
  const char *copy = memcpy(*space, string, size);
  *space += size;
  return copy;
}

static array_block *push_block(lua_State *L, const gs_array_plan *plan) {
  size_t size = sizeof(array_block) + strlen(plan->layout) + 1;
  for (int i = 0; i < plan->field_count; i++)
    size += sizeof(gs_array_field) + (plan->fields[i].name ? strlen(plan->fields[i].name) + 1 : 0);
  array_block *block = memset(lua_newuserdatauv(L, size, GS_ORDER_SLOT), 0, size);
  char *space = (char *)(block->fields + plan->field_count);
  for (int i = 0; i < plan->field_count; i++) {
    block->fields[i].name = keep_string(&space, plan->fields[i].name);
    block->fields[i].element = plan->fields[i].element;
  }
  block->array = (gs_array){.rank = plan->rank,
                            .field_count = plan->field_count,
                            .fields = block->fields,
                            .layout = keep_string(&space, plan->layout)};
  memcpy(block->array.shape, plan->shape, sizeof plan->shape);
  return block;
}

static _Noreturn void refuse_size(lua_State *L, const gs_array *array, double bytes,
                                  const char *reason) {
  gs_array_fail(L, "an array of shape %s needs %.4g GiB, but %s: use a smaller shape or type",
                gs_array_show_shape(L, array->rank, array->shape), bytes / 0x1p30, reason);
}

// The array lies below its metatable on the stack.
static void allocate(lua_State *L, gs_array *array, double bytes) {
  const char *problem = gs_memory_reserve(L, -2, bytes);
  if (problem) refuse_size(L, array, bytes, problem);
  array->size = (size_t)fmax(1, ceil(bytes / GS_ARRAY_ALIGNMENT)) * GS_ARRAY_ALIGNMENT;
  // The collector sees only the small userdata, so it is told of the rest. The full weight would
  // set off a whole cycle for every few arrays of a launch's results.
  double kilobytes = (double)array->size / 1024 / 16;
  if (kilobytes >= 1 && lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, (int)fmin(kilobytes, INT_MAX));
  // Unlike aligned_alloc and memset, calloc leaves untouched pages unmapped.
  array->memory = calloc(1, sizeof *array->memory + array->size + GS_ARRAY_ALIGNMENT);
  if (!array->memory) refuse_size(L, array, bytes, "that much memory is not free");
  array->memory->owners = 1;
  char *space = (char *)(array->memory + 1);
  array->bytes = space + -(uintptr_t)space % GS_ARRAY_ALIGNMENT;
}

gs_array *gs_array_push_planned(lua_State *L, const gs_array_plan *plan) {
  luaL_checkstack(L, 8, NULL);
  gs_array *array = &push_block(L, plan)->array;
  double bytes = gs_array_lay_out(plan, array->fields);
  bool is_empty = false;
  for (int axis = 0; axis < plan->rank; axis++) is_empty |= plan->shape[axis] == 0;
  push_metatable(L);
  allocate(L, array, is_empty && bytes < 0x1p53 ? 0 : bytes);
  lua_setmetatable(L, -2);
  if (plan->places) {
    array->places = plan->places->bytes;
    array->record_size = gs_array_record_size(plan, array->fields);
    array->places_memory = plan->places->memory;
    array->places_memory->owners++;
  }
  array->cells = 1;
  for (int axis = 0; axis < plan->rank; axis++) array->cells *= plan->shape[axis];
  return array;
}

gs_array *gs_array_push(lua_State *L, gs_element element, int rank, const int64_t *shape) {
  gs_array_field field = {.element = element};
  gs_array_plan plan = {.rank = rank, .field_count = 1, .fields = &field, .layout = "aos"};
  memcpy(plan.shape, shape, (size_t)rank * sizeof *shape);
  return gs_array_push_planned(L, &plan);
}

const void *gs_array_peek(lua_State *L, gs_array *array) {
  if (array->mirror && array->mirror->is_ahead) {
    array->mirror->pull(L, array->mirror, array->bytes);
    array->mirror->is_ahead = false;
  }
  return array->bytes;
}

const void *gs_array_read(lua_State *L, gs_array *array) {
  array->was_read = true;
  return gs_array_peek(L, array);
}

void *gs_array_write(lua_State *L, gs_array *array) {
  gs_array_read(L, array);
  if (array->mirror) array->mirror->is_stale = true;
  array->writes++;
  return array->bytes;
}

int64_t gs_array_locate(const gs_array *array, int field, int64_t cell) {
  const gs_array_field *located = &array->fields[field];
  int64_t offset = located->offset;
  if (located->cell_stride) return offset + cell * located->cell_stride;
  if (array->places) return offset + array->places[cell] * array->record_size;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    offset += gs_stride_offset(located->strides[axis], cell % array->shape[axis]);
    cell /= array->shape[axis];
  }
  return offset;
}

gs_number gs_array_number(const gs_array *array, int field, int64_t cell) {
  const char *place = (const char *)array->bytes + gs_array_locate(array, field, cell);
  return gs_number_load(array->fields[field].element, place);
}
