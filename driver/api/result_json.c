// Results as JSON. Each function returns NULL when memory runs out, and Jansson passes that on.
#include "driver/api/result.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_CELLS = 65536 };

static json_t *append(json_t *list, json_t *item) {
  if (json_array_append_new(list, item) == 0) return list;
  json_decref(list);
  return NULL;
}

static json_t *put(json_t *object, const char *name, json_t *member) {
  if (json_object_set_new(object, name, member) == 0) return object;
  json_decref(object);
  return NULL;
}

static json_t *number_json(gs_number number) {
  if (!number.is_float) return json_integer(number.integer);
  return isfinite(number.real) ? json_real(number.real) : json_null();
}

static json_t *shape_json(const gs_array *array) {
  json_t *shape = json_array();
  for (int axis = 0; axis < array->rank; axis++)
    shape = append(shape, json_integer(array->shape[axis]));
  return shape;
}

static json_t *cells_json(gs_datum *datum, int axis, int64_t *cell) {
  if (axis == datum->array->rank)
    return number_json(gs_array_number(datum->array, datum->field, (*cell)++));
  json_t *list = json_array();
  for (int64_t i = 0; i < datum->array->shape[axis]; i++)
    list = append(list, cells_json(datum, axis + 1, cell));
  return list;
}

// Whether this is an array that is too large to list, or a record of nothing but those.
static bool is_large(gs_datum *datum) {
  if (datum->kind == GS_DATUM_ARRAY) {
    // The shape {1000000, 0} has no cells, but would be a million empty lists.
    int64_t items = 1;
    for (int axis = 0; axis < datum->array->rank && datum->array->shape[axis] > 0; axis++)
      items *= datum->array->shape[axis];
    return items > MOST_LISTED_CELLS;
  }
  if (datum->kind != GS_DATUM_RECORD) return false;
  GS_EACH(member, datum->members) {
    if ((*member)->kind != GS_DATUM_ARRAY || !is_large(*member)) return false;
  }
  return datum->members.count > 0;
}

static json_t *array_json(gs_datum *datum) {
  if (!is_large(datum)) return cells_json(datum, 0, &(int64_t){0});
  json_t *stub = put(json_object(), "shape", shape_json(datum->array));
  return datum->file ? put(stub, "file", json_string(datum->file)) : stub;
}

static json_t *datum_json(gs_datum *datum) {
  switch (datum->kind) {
  case GS_DATUM_NUMBER: return number_json(datum->number);
  case GS_DATUM_BOOLEAN: return json_boolean(datum->boolean);
  case GS_DATUM_STRING: return json_string(datum->string);
  case GS_DATUM_ARRAY: return array_json(datum);
  default: break;
  }
  json_t *json = datum->kind == GS_DATUM_LIST ? json_array() : json_object();
  GS_EACH(member, datum->members) {
    json = datum->kind == GS_DATUM_LIST ? append(json, datum_json(*member))
                                        : put(json, (*member)->name, datum_json(*member));
  }
  return json;
}

// The value's array, or the first one among the fields of a record value.
static gs_datum *leading_array(gs_datum *value) {
  if (!value || value->kind == GS_DATUM_ARRAY) return value;
  if (value->kind != GS_DATUM_RECORD) return NULL;
  GS_EACH(member, value->members) {
    if ((*member)->kind == GS_DATUM_ARRAY) return *member;
  }
  return NULL;
}

// A file's name, or for a record value a name for each field.
static json_t *files_json(gs_datum *value) {
  if (value->kind == GS_DATUM_ARRAY) return value->file ? json_string(value->file) : json_null();
  json_t *files = json_object();
  GS_EACH(member, value->members) files = put(files, (*member)->name, files_json(*member));
  return files;
}

static json_t *result_json(gs_datum *result) {
  gs_datum *value = gs_datum_member(result, "value"), *array = leading_array(value);
  bool has_large_value = array && is_large(value);
  json_t *json = json_object();
  GS_EACH(member, result->members) {
    if (!has_large_value || !is_large(*member))
      json = put(json, (*member)->name, datum_json(*member));
  }
  if (array && !gs_datum_member(result, "shape"))
    json = put(json, "shape", shape_json(array->array));
  if (has_large_value && array->file && !gs_datum_member(result, "file"))
    json = put(json, "file", files_json(value));
  return json;
}

static json_t *results_json(gs_datum *results) {
  json_t *json = json_object();
  GS_EACH(result, results->members) json = put(json, (*result)->name, result_json(*result));
  return json;
}

typedef struct dump {
  gs_context *context;
  char *text;
  const char *line;
} dump;

static void copy_dump(void *data) {
  dump *dump = data;
  dump->line = gs_format(dump->context, "%s\n", dump->text);
}

// Releases `json`.
static const char *to_text(gs_context *context, json_t *json) {
  dump dump = {.context = context, .text = json_dumps(json, 0)};
  json_decref(json);
  if (!dump.text) gs_throw(context, "out of memory while writing JSON");
  bool is_copied = gs_protect(context, copy_dump, &dump);
  free(dump.text);
  if (!is_copied) gs_rethrow(context);
  return dump.line;
}

const char *gs_result_run_json(gs_context *context, gs_datum *run) {
  json_t *json = json_object();
  GS_EACH(member, run->members) {
    bool is_results = strcmp((*member)->name, "results") == 0;
    json = put(json, (*member)->name, is_results ? results_json(*member) : datum_json(*member));
  }
  return to_text(context, json);
}

const char *gs_result_report_json(gs_context *context, gs_datum *report) {
  return to_text(context, datum_json(report));
}
