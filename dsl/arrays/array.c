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
  gs_array_plan plan;
  gs_array *stand_in;
  int64_t stand_ins; // how many it has had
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

static array_block *block_at(lua_State *L, int index) {
  array_block *block = lua_touserdata(L, index);
  if (!block || !lua_getmetatable(L, index)) return NULL;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &METATABLE_KEY);
  bool is_array = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_array ? block : NULL;
}

gs_array *gs_array_test(lua_State *L, int index) {
  array_block *block = block_at(L, index);
  if (!block) return NULL;
  return block->stand_in ? block->stand_in : &block->array;
}

void gs_array_set_stand_in(lua_State *L, int index, gs_array *stand_in) {
  array_block *block = block_at(L, index);
  block->stand_in = stand_in == &block->array ? NULL : stand_in;
  block->stand_ins++;
}

int64_t gs_array_revision(lua_State *L, int index) {
  enum { BITS_OF_WRITES = 36 };
  const array_block *block = block_at(L, index);
  if (!block->stand_in) return block->array.writes;
  return (int64_t)((uint64_t)block->stand_ins << BITS_OF_WRITES) ^ block->stand_in->writes;
}

gs_array_plan gs_array_plan_of(const gs_array *array) {
  return ((const array_block *)array)->plan;
}

bool gs_array_is_by_columns(const gs_array *array) {
  return gs_array_plan_of(array).order == GS_ARRAY_SOA;
}

void gs_array_push_order(lua_State *L, int index) {
  lua_getiuservalue(L, index, GS_ORDER_SLOT);
}

gs_array *gs_array_self(lua_State *L) {
  gs_array *array = gs_array_test(L, 1);
  if (!array) gs_array_fail(L, "call an array's methods with a colon, as in a:get(i)");
  if (!array->bytes && !array->mirror) gs_array_fail(L, "this array has already been collected");
  return array;
}

// Unlike aligned_alloc and memset, calloc leaves untouched pages unmapped.
static bool find_memory(gs_array *array) {
  array->memory = calloc(1, sizeof *array->memory + array->size + GS_ARRAY_ALIGNMENT);
  if (!array->memory) return false;
  array->memory->owners = 1;
  char *space = (char *)(array->memory + 1);
  array->bytes = space + -(uintptr_t)space % GS_ARRAY_ALIGNMENT;
  return true;
}

gs_array *gs_array_retain(gs_context *context, const gs_array *array) {
  if (!array->memory && !find_memory((gs_array *)array)) gs_throw(context, "out of memory");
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
  if (view->memory && --view->memory->owners == 0) free(view->memory);
  if (view->places && --view->places_memory->owners == 0) free(view->places_memory);
  view->places = NULL;
  view->memory = NULL;
  view->bytes = NULL;
}

int gs_array_collect(lua_State *L) {
  array_block *block = block_at(L, 1);
  if (!block) return 0;
  gs_array *array = &block->array;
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
  block->plan = *plan;
  block->plan.fields = block->fields;
  block->plan.layout = block->array.layout;
  return block;
}

static _Noreturn void refuse_size(lua_State *L, const gs_array *array, double bytes,
                                  const char *reason) {
  gs_array_fail(L, "an array of shape %s needs %.4g GiB, but %s: use a smaller shape or type",
                gs_array_show_shape(L, array->rank, array->shape), bytes / 0x1p30, reason);
}

static void allocate(lua_State *L, gs_array *array) {
  // The collector sees only the small userdata, so it is told of the rest. The full weight would
  // set off a whole cycle for every few arrays of a launch's results.
  double kilobytes = (double)array->size / 1024 / 16;
  if (kilobytes >= 1 && lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, (int)fmin(kilobytes, INT_MAX));
  if (!find_memory(array))
    refuse_size(L, array, (double)array->size, "that much memory is not free");
}

static gs_array *push_array(lua_State *L, const gs_array_plan *plan, bool has_memory) {
  luaL_checkstack(L, 8, NULL);
  gs_array *array = &push_block(L, plan)->array;
  double bytes = gs_array_lay_out(plan, array->fields);
  for (int axis = 0; axis < plan->rank; axis++)
    if (plan->shape[axis] == 0 && bytes < 0x1p53) bytes = 0;
  const char *problem = has_memory || bytes >= 0x1p53 ? gs_memory_reserve(L, -1, bytes) : NULL;
  if (problem) refuse_size(L, array, bytes, problem);
  array->size = (size_t)fmax(1, ceil(bytes / GS_ARRAY_ALIGNMENT)) * GS_ARRAY_ALIGNMENT;
  push_metatable(L);
  if (has_memory) allocate(L, array);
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

gs_array *gs_array_push_planned(lua_State *L, const gs_array_plan *plan) {
  return push_array(L, plan, true);
}

gs_array *gs_array_push_without_memory(lua_State *L, const gs_array_plan *plan) {
  return push_array(L, plan, false);
}

gs_array *gs_array_push(lua_State *L, gs_element element, int rank, const int64_t *shape) {
  gs_array_field field = {.element = element};
  gs_array_plan plan = {.rank = rank, .field_count = 1, .fields = &field, .layout = "aos"};
  memcpy(plan.shape, shape, (size_t)rank * sizeof *shape);
  return gs_array_push_planned(L, &plan);
}

const void *gs_array_peek(lua_State *L, gs_array *array) {
  if (array->mirror && array->mirror->is_ahead) {
    if (!array->memory) allocate(L, array);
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
