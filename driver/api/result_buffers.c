#include "driver/api/result_buffers.h"

#include "support/spelling.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LISTING = 24 };

static void add_members(gs_context *context, gs_result_buffers *buffers, const char *name,
                        const char *path, gs_datum *parent);

static void add_datum(gs_context *context, gs_result_buffers *buffers, const char *name,
                      const char *field, gs_datum *datum) {
  if (datum->members.count > 0) {
    add_members(context, buffers, name, gs_format(context, "%s.", field), datum);
    return;
  }
  GS_PUSH(context, *buffers, (gs_result_buffer){name, field, .datum = datum});
  if (datum->kind == GS_DATUM_ARRAY)
    datum->array = GS_LAST(*buffers).view = gs_array_retain(context, datum->array);
}

static void add_members(gs_context *context, gs_result_buffers *buffers, const char *name,
                        const char *path, gs_datum *parent) {
  for (int i = 0; i < parent->members.count; i++) {
    gs_datum *member = parent->members.items[i];
    const char *key = member->name ? member->name : gs_format(context, "%d", i + 1);
    add_datum(context, buffers, name, gs_format(context, "%s%s", path, key), member);
  }
}

void gs_result_buffers_list(gs_context *context, gs_result_buffers *buffers, gs_datum *run) {
  gs_datum *results = gs_datum_member(run, "results");
  GS_EACH(result, results->members) add_members(context, buffers, (*result)->name, "", *result);
  GS_EACH(fact, run->members)
    if (*fact != results) add_datum(context, buffers, NULL, (*fact)->name, *fact);
}

void gs_result_buffers_free(gs_result_buffers *buffers) {
  GS_EACH(buffer, *buffers) {
    if (buffer->view) gs_array_release(buffer->view);
    free(buffer->packed);
  }
}

static void *packed_cells(gs_context *context, gs_result_buffer *buffer) {
  const gs_array *array = buffer->view;
  const gs_array_field *field = &array->fields[buffer->datum->field];
  int size = gs_elements[field->element].size;
  if (array->cells == 0) return array->bytes;
  if (field->cell_stride == size) return (char *)array->bytes + field->offset;
  if (buffer->packed) return buffer->packed;
  buffer->packed = calloc((size_t)array->cells, (size_t)size);
  if (!buffer->packed) gs_throw(context, "out of memory");
  gs_array_export(array, buffer->datum->field, buffer->packed, (size_t)size);
  return buffer->packed;
}

static gpusim_array describe(gs_context *context, gs_result_buffer *buffer) {
  gs_datum *datum = buffer->datum;
  switch (datum->kind) {
  case GS_DATUM_NUMBER:
    if (datum->number.is_float) return (gpusim_array){&datum->number.real, .type = GPUSIM_F64};
    return (gpusim_array){&datum->number.integer, .type = GPUSIM_I64};
  case GS_DATUM_BOOLEAN: return (gpusim_array){&datum->boolean, .type = GPUSIM_U8};
  case GS_DATUM_STRING: return (gpusim_array){(char *)datum->string, .type = GPUSIM_TEXT};
  case GS_DATUM_ARRAY: break;
  default: return (gpusim_array){datum, GPUSIM_F64, .rank = 1}; // an empty table
  }
  gpusim_array array = {.data = packed_cells(context, buffer),
                        .type = (gpusim_type)buffer->view->fields[datum->field].element,
                        .rank = buffer->view->rank};
  memcpy(array.shape, buffer->view->shape, (size_t)array.rank * sizeof *array.shape);
  return array;
}

static bool is_named(const gs_result_buffer *buffer, const char *name) {
  return name && buffer->name ? strcmp(buffer->name, name) == 0 : name == buffer->name;
}

static _Noreturn void refuse(gs_context *context, const gs_result_buffers *buffers,
                             const char *name, const char *field) {
  bool has_name = !name;
  GS_EACH(buffer, *buffers) has_name |= is_named(buffer, name);
  gs_spelling spelling = {.typed = has_name ? field : name};
  gs_text listing = {.context = context};
  const char *previous = NULL;
  int count = 0;
  GS_EACH(buffer, *buffers) {
    const char *choice = !has_name ? buffer->name : is_named(buffer, name) ? buffer->field : NULL;
    if (!choice || choice == previous) continue;
    gs_spelling_offer(&spelling, previous = choice);
    if (count++ < LONGEST_LISTING)
      gs_text_format(&listing, "%s'%s'", count == 1 ? "; it has " : ", ", choice);
  }
  if (count > LONGEST_LISTING) gs_text_add(&listing, ", ...");
  gs_throw(context, "%s has no %s '%s'%s",
           name && has_name ? gs_format(context, "the result '%s'", name) : "the run",
           has_name ? "field" : "result", spelling.typed,
           gs_spelling_hint(context, spelling, gs_text_string(&listing)));
}

gpusim_array gs_result_buffers_find(gs_context *context, gs_result_buffers *buffers,
                                    const char *name, const char *field) {
  if (buffers->count == 0) gs_throw(context, "there are no results: no run has made any");
  if (!field) field = "value";
  gs_result_buffer *found = NULL;
  GS_EACH(buffer, *buffers) {
    if (!is_named(buffer, name) || strcmp(buffer->field, field) != 0) continue;
    if (found)
      gs_throw(context, "two fields of '%s' are spelled '%s': rename one", name ? name : "", field);
    found = buffer;
  }
  if (!found) refuse(context, buffers, name, field);
  gpusim_array array = describe(context, found);
  array.is_read_only = true;
  return array;
}
