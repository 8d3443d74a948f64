#include "driver/api/result_buffers.h"

#include "engine/native/device.h"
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
  datum->buffer = buffers->count - 1;
  if (datum->kind != GS_DATUM_ARRAY) return;
  GS_LAST(*buffers).original = datum->array;
  datum->array = GS_LAST(*buffers).view = gs_array_retain(context, datum->array);
}

static void add_members(gs_context *context, gs_result_buffers *buffers, const char *name,
                        const char *path, gs_datum *parent) {
  for (int i = 0; i < parent->members.count; i++) {
    gs_datum *member = parent->members.items[i];
    const char *key = member->name ? member->name : gs_format(context, "%d", i + 1);
    add_datum(context, buffers, name, *path ? gs_format(context, "%s%s", path, key) : key, member);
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
    gs_buffer_release(buffer->on_gpu);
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

static size_t packed_size(const gs_result_buffer *buffer) {
  gs_element element = buffer->view->fields[buffer->datum->field].element;
  return (size_t)buffer->view->cells * (size_t)gs_elements[element].size;
}

static bool has_key(lua_State *L, int table, const gs_array *array) {
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (gs_array_test(L, -2) != array) continue;
    lua_pop(L, 2);
    return true;
  }
  return false;
}

// The host program may write to a result, so that is the model's own buffer only if the model has
// finished with it.
static void send(gs_context *context, gs_result_buffer *buffer, lua_State *L, gs_device *device,
                 int reset) {
  gs_array *array = (gs_array *)buffer->original;
  size_t bytes = packed_size(buffer);
  if (gs_result_is_packed(array) && array->mirror && array->mirror->is_ahead) {
    if (has_key(L, reset, array)) buffer->on_gpu = gs_array_hold_buffer(array);
    if (!buffer->on_gpu) buffer->on_gpu = gs_array_copy_buffer(L, device, array, bytes);
    buffer->is_only_on_gpu = buffer->on_gpu;
    if (buffer->on_gpu) return;
    gs_array_read(L, array);
  }
  buffer->on_gpu = gs_allocate_on_device(L, device, bytes);
  gs_status status;
  if (!gs_device_upload(device, gs_buffer_address(buffer->on_gpu), packed_cells(context, buffer),
                        bytes, &status))
    gs_throw(context, "%s", status.message);
}

static void download(gs_context *context, const gs_buffer *from, void *to, size_t bytes) {
  gs_status status;
  if (!gs_device_download(gs_buffer_device(from), to, gs_buffer_address(from), bytes, &status))
    gs_throw(context, "%s", status.message);
}

void gs_result_buffers_send(gs_context *context, gs_result_buffers *buffers, lua_State *L,
                            gs_device *device, int reset) {
  const gs_buffer *last = NULL;
  GS_EACH(buffer, *buffers) {
    if (!buffer->name || !buffer->view) continue;
    send(context, buffer, L, device, reset);
    last = buffer->on_gpu;
  }
  // A download waits for the copies before it, so that any stream may read the results.
  if (last) download(context, last, &(char){0}, 1);
}

void gs_result_buffers_fetch(gs_context *context, gs_result_buffers *buffers) {
  GS_EACH(buffer, *buffers) {
    if (buffer->is_only_on_gpu)
      download(context, buffer->on_gpu, buffer->view->bytes, packed_size(buffer));
    buffer->is_only_on_gpu = false;
  }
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

typedef GS_LIST(gpusim_node) node_list;

static void add_nodes(gs_context *context, gs_result_buffers *buffers, node_list *nodes,
                      gs_datum *datum) {
  gpusim_node node = {.name = datum->name, .member_count = (size_t)datum->members.count};
  if (datum->kind == GS_DATUM_LIST || datum->kind == GS_DATUM_RECORD) {
    node.kind = datum->kind == GS_DATUM_LIST ? GPUSIM_LIST : GPUSIM_RECORD;
  } else {
    gs_result_buffer *buffer = &buffers->items[datum->buffer];
    node.array = describe(context, buffer);
    node.buffer = (gpusim_buffer *)buffer->on_gpu;
    if (node.buffer) node.array.data = gpusim_buffer_address(node.buffer);
    node.array.is_read_only = true;
  }
  GS_PUSH(context, *nodes, node);
  GS_EACH(member, datum->members) add_nodes(context, buffers, nodes, *member);
}

const gpusim_node *gs_result_buffers_tree(gs_context *context, gs_result_buffers *buffers,
                                          gs_datum *run) {
  node_list nodes = {0};
  add_nodes(context, buffers, &nodes, run);
  return nodes.items;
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
  gs_result_buffers_fetch(context, buffers);
  gpusim_array array = describe(context, found);
  array.is_read_only = true;
  return array;
}
