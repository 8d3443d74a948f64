// Reads results out of Lua.
#include "driver/api/result.h"

#include <ctype.h>
#include <jansson.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 32 };

// Members with these names come first, in this order; the others are sorted.
static const char *const RUN_ORDER[] = {"model",   "backend", "device",  "samples", "seed",
                                        "seconds", "cached",  "results", NULL};
static const char *const RESULTS_ORDER[] = {"integral", NULL};
static const char *const FIELD_ORDER[] = {"value", "stderr", NULL};
static const char *const REPORT_ORDER[] = {"arch",         "kernels",     "name",
                                           "registers",    "spill_bytes", "stack_bytes",
                                           "shared_bytes", "occupancy",   NULL};

typedef struct result_reader {
  gs_context *context;
  lua_State *L;
  int anchors; // the stack index of a list of arrays
  const char *const *order;
  const void *open_tables[DEEPEST_NESTING];
  int depth;
  bool spares_gpu;
} result_reader;

// Where a value lies. It is spelled out only for a message.
typedef struct result_path {
  const struct result_path *parent;
  const char *name;
  int index;
} result_path;

gs_datum *gs_datum_member(gs_datum *record, const char *name) {
  if (!record || record->kind != GS_DATUM_RECORD) return NULL;
  GS_EACH(member, record->members) {
    if (strcmp((*member)->name, name) == 0) return *member;
  }
  return NULL;
}

static gs_datum *new_datum(gs_context *context, gs_datum datum) {
  return gs_copy(context, &datum, sizeof datum);
}

double gs_datum_number(gs_datum *record, const char *name, double otherwise) {
  gs_datum *member = gs_datum_member(record, name);
  return member && member->kind == GS_DATUM_NUMBER ? gs_number_double(member->number) : otherwise;
}

void gs_datum_put(gs_context *context, gs_datum *record, const char *name, gs_datum *member) {
  gs_datum *known = gs_datum_member(record, name);
  member->name = name;
  if (known)
    *known = *member;
  else
    GS_PUSH(context, record->members, member);
}

void gs_datum_add_number(gs_context *context, gs_datum *record, const char *name,
                         gs_number number) {
  gs_datum_put(context, record, name, new_datum(context, (gs_datum){.number = number}));
}

static const char *show_path(gs_context *context, const result_path *path) {
  if (!path) return "the result";
  if (!path->name)
    return gs_format(context, "%s[%d]", show_path(context, path->parent), path->index);
  if (!path->parent) return path->name;
  return gs_format(context, "%s.%s", show_path(context, path->parent), path->name);
}

static _Noreturn void refuse(result_reader *reader, const result_path *path, const char *problem) {
  gs_throw(reader->context, "%s %s", show_path(reader->context, path), problem);
}

static const char *keep_text(result_reader *reader, const result_path *path, const char *text,
                             size_t length) {
  size_t plain = 0;
  while (text[plain] && isascii(text[plain])) plain++;
  if (plain == length) return gs_copy(reader->context, text, length);
  json_t *checked = strlen(text) == length ? json_string(text) : NULL;
  if (!checked)
    refuse(reader, path, "holds a name or string that is not UTF-8 text, which JSON cannot carry");
  json_decref(checked);
  return gs_copy(reader->context, text, length);
}

static const char *read_text(result_reader *reader, const result_path *path, int index) {
  size_t length;
  const char *text = lua_tolstring(reader->L, index, &length);
  return keep_text(reader, path, text, length);
}

static int compare_names(const void *a, const void *b) {
  return strcmp((*(gs_datum *const *)a)->name, (*(gs_datum *const *)b)->name);
}

static void order_members(gs_datum *record, const char *const *first_names) {
  gs_datum **members = record->members.items;
  int count = record->members.count, placed = 0;
  if (count == 0) return;
  for (; *first_names; first_names++) {
    for (int i = placed; i < count; i++) {
      if (strcmp(members[i]->name, *first_names) != 0) continue;
      gs_datum *found = members[i];
      members[i] = members[placed];
      members[placed++] = found;
    }
  }
  qsort(members + placed, (size_t)(count - placed), sizeof(gs_datum *), compare_names);
}

// Pops the array.
static void anchor(result_reader *reader) {
  lua_rawseti(reader->L, reader->anchors, (lua_Integer)lua_rawlen(reader->L, reader->anchors) + 1);
}

bool gs_result_is_packed(const gs_array *array) {
  const gs_array_field *field = &array->fields[0];
  return !field->name && field->offset == 0 &&
         field->cell_stride == gs_elements[field->element].size;
}

static gs_datum *read_array(result_reader *reader, const result_path *path, gs_array *array) {
  gs_context *context = reader->context;
  if (!reader->spares_gpu || !gs_result_is_packed(array)) gs_array_read(reader->L, array);
  if (!array->fields[0].name) return new_datum(context, (gs_datum){GS_DATUM_ARRAY, .array = array});
  gs_datum *record = new_datum(context, (gs_datum){GS_DATUM_RECORD, .is_record_array = true});
  for (int i = 0; i < array->field_count; i++) {
    const char *name =
        keep_text(reader, path, array->fields[i].name, strlen(array->fields[i].name));
    gs_datum *field =
        new_datum(context, (gs_datum){GS_DATUM_ARRAY, name, .array = array, .field = i});
    GS_PUSH(context, record->members, field);
  }
  return record;
}

static gs_datum *read_value(result_reader *reader, const result_path *path);

// The length of the table on top of the stack if it is a list, or -1 if its keys are names.
static int list_length(result_reader *reader, const result_path *path) {
  lua_State *L = reader->L;
  lua_Integer length = (lua_Integer)lua_rawlen(L, -1), keys = 0, names = 0, indices = 0;
  for (lua_pushnil(L); lua_next(L, -2); keys++) {
    lua_pop(L, 1);
    names += lua_type(L, -1) == LUA_TSTRING;
    indices += lua_isinteger(L, -1) && lua_tointeger(L, -1) >= 1 && lua_tointeger(L, -1) <= length;
  }
  if (indices == keys && keys == length) return (int)length;
  if (names != keys)
    refuse(reader, path, "must be a list without gaps, or have only names as keys");
  return -1;
}

static gs_datum *read_table(result_reader *reader, const result_path *path) {
  lua_State *L = reader->L;
  int length = list_length(reader, path);
  gs_datum *table =
      new_datum(reader->context, (gs_datum){.kind = length < 0 ? GS_DATUM_RECORD : GS_DATUM_LIST});
  for (int i = 1; i <= length; i++) {
    lua_rawgeti(L, -1, i);
    gs_datum *item = read_value(reader, &(result_path){path, NULL, i});
    GS_PUSH(reader->context, table->members, item);
    lua_pop(L, 1);
  }
  if (length >= 0) return table;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const char *name = read_text(reader, path, -2);
    gs_datum *member = read_value(reader, &(result_path){path, name, 0});
    member->name = name;
    GS_PUSH(reader->context, table->members, member);
  }
  order_members(table, reader->order);
  return table;
}

static gs_datum *enter_table(result_reader *reader, const result_path *path) {
  const void *table = lua_topointer(reader->L, -1);
  for (int i = 0; i < reader->depth; i++)
    if (reader->open_tables[i] == table) refuse(reader, path, "is a table that contains itself");
  if (reader->depth == DEEPEST_NESTING) refuse(reader, path, "is nested too deeply");
  reader->open_tables[reader->depth++] = table;
  gs_datum *datum = read_table(reader, path);
  reader->depth--;
  return datum;
}

// Reads the value on top of the stack.
static gs_datum *read_value(result_reader *reader, const result_path *path) {
  lua_State *L = reader->L;
  gs_context *context = reader->context;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  gs_array *array = gs_array_test(L, -1);
  if (array) return read_array(reader, path, array);
  switch (lua_type(L, -1)) {
  case LUA_TNUMBER:
    return new_datum(context, (gs_datum){.number = lua_isinteger(L, -1)
                                                       ? gs_number_integer(lua_tointeger(L, -1))
                                                       : gs_number_real(lua_tonumber(L, -1))});
  case LUA_TBOOLEAN:
    return new_datum(context, (gs_datum){GS_DATUM_BOOLEAN, .boolean = lua_toboolean(L, -1)});
  case LUA_TSTRING:
    return new_datum(context, (gs_datum){GS_DATUM_STRING, .string = read_text(reader, path, -1)});
  case LUA_TTABLE: return enter_table(reader, path);
  default:
    refuse(reader, path,
           gs_format(context,
                     "is a %s, but results hold only numbers, booleans, strings, arrays "
                     "and tables of these",
                     luaL_typename(L, -1)));
  }
}

typedef struct grid {
  int rank;
  int64_t shape[GS_ARRAY_MAX_RANK];
  bool has_floats, has_long_integers;
} grid;

static bool fits_grid(gs_datum *datum, int axis, grid *grid) {
  if (axis == grid->rank) {
    if (datum->kind != GS_DATUM_NUMBER) return false;
    gs_number number = datum->number;
    grid->has_floats |= number.is_float;
    grid->has_long_integers |= !number.is_float && !(gs_number_double(number) > -0x1p53 &&
                                                     gs_number_double(number) < 0x1p53);
    return !(grid->has_floats && grid->has_long_integers); // no one type would hold both exactly
  }
  if (datum->kind != GS_DATUM_LIST || datum->members.count != grid->shape[axis]) return false;
  GS_EACH(item, datum->members) {
    if (!fits_grid(*item, axis + 1, grid)) return false;
  }
  return true;
}

static void copy_cells(gs_datum *datum, gs_array *array, int64_t *cell) {
  if (datum->kind == GS_DATUM_NUMBER)
    gs_number_store(array->fields[0].element,
                    (char *)array->bytes + gs_array_locate(array, 0, (*cell)++), datum->number);
  GS_EACH(item, datum->members) copy_cells(*item, array, cell);
}

// So that a list that `drive` returns has a shape and a file, like any other array.
static void turn_lists_into_arrays(result_reader *reader, gs_datum *datum) {
  grid grid = {0};
  for (gs_datum *list = datum;
       list->kind == GS_DATUM_LIST && list->members.count > 0 && grid.rank < GS_ARRAY_MAX_RANK;
       list = list->members.items[0])
    grid.shape[grid.rank++] = list->members.count;
  if (grid.rank > 0 && fits_grid(datum, 0, &grid)) {
    gs_element element = grid.has_floats ? GS_ELEMENT_F64 : GS_ELEMENT_I64;
    gs_array *array = gs_array_push(reader->L, element, grid.rank, grid.shape);
    anchor(reader);
    copy_cells(datum, array, &(int64_t){0});
    *datum = (gs_datum){GS_DATUM_ARRAY, datum->name, .array = array};
  }
  if (datum->kind != GS_DATUM_RECORD) return;
  GS_EACH(member, datum->members) {
    if (strcmp((*member)->name, "shape") != 0) turn_lists_into_arrays(reader, *member);
  }
}

static void wrap_as_value(gs_context *context, gs_datum *result) {
  gs_datum *value = new_datum(context, *result);
  *result = (gs_datum){GS_DATUM_RECORD, .name = result->name};
  value->name = "value";
  GS_PUSH(context, result->members, value);
}

static gs_datum *read_top(result_reader *reader) {
  lua_newtable(reader->L);
  reader->anchors = lua_gettop(reader->L);
  lua_pushvalue(reader->L, -2);
  gs_datum *top = read_value(reader, NULL);
  anchor(reader);
  return top;
}

gs_datum *gs_result_read_run(gs_context *context, lua_State *L, bool spares_gpu) {
  result_reader reader = {context, L, .order = FIELD_ORDER, .spares_gpu = spares_gpu};
  gs_datum *run = read_top(&reader), *results = gs_datum_member(run, "results");
  if (results && results->kind == GS_DATUM_LIST && results->members.count == 0)
    results->kind = GS_DATUM_RECORD;
  if (!results || results->kind != GS_DATUM_RECORD || results->is_record_array)
    gs_throw(context, "results must be a table with a name for each, such as {total = x}");
  order_members(run, RUN_ORDER);
  order_members(results, RESULTS_ORDER);
  GS_EACH(result, results->members) {
    if ((*result)->kind != GS_DATUM_RECORD || (*result)->is_record_array)
      wrap_as_value(context, *result);
    turn_lists_into_arrays(&reader, *result);
  }
  return run;
}

gs_datum *gs_result_read_report(gs_context *context, lua_State *L) {
  return read_top(&(result_reader){.context = context, .L = L, .order = REPORT_ORDER});
}

gs_datum *gs_result_read_record(gs_context *context, lua_State *L) {
  gs_datum *record = read_top(&(result_reader){.context = context, .L = L, .order = FIELD_ORDER});
  record->kind = GS_DATUM_RECORD; // an empty table reads as a list
  return record;
}
