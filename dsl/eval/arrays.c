// a:get and a:set inside kernels. A layout is strides or Lua, so it folds like other arithmetic.
#include "dsl/arrays/array.h"
#include "dsl/eval/eval.h"

#include <inttypes.h>
#include <string.h>

typedef struct cell_access {
  const gs_array *array;
  int slot;
  gs_node *rows;                         // the first extent
  gs_node *positions[GS_ARRAY_MAX_RANK]; // from 0
  gs_node *place;                        // in a gs.layout, from 0
  bool is_streamed;
} cell_access;

static void push_launched(gs_eval *ev, gs_value value) {
  gs_push_host(ev, value);
  if (lua_rawget(ev->L, ev->relaid) == LUA_TNIL) { // a tuned kernel reads a copy in another layout
    lua_pop(ev->L, 1);
    gs_push_host(ev, value);
  }
}

static const gs_array *array_of(gs_eval *ev, gs_value value) {
  if (value.kind != GS_HOST_OTHER) return NULL;
  push_launched(ev, value);
  const gs_array *array = gs_array_test(ev->L, -1);
  lua_pop(ev->L, 1);
  return array;
}

bool gs_is_array(gs_eval *ev, gs_value value) {
  return array_of(ev, value);
}

// NULL unless the model's `reduce` names the array.
static const char *result_name(gs_eval *ev, gs_value array) {
  gs_push_host(ev, array);
  lua_rawget(ev->L, ev->writable);
  gs_value name = gs_pop_host(ev);
  return name.kind == GS_STRING ? gs_message_from(ev, name).text : NULL;
}

// A param if the array is open, so that it may have other rows in each launch.
static gs_node *rows_of(gs_eval *ev, gs_value array) {
  gs_push_host(ev, array);
  lua_rawget(ev->L, ev->open);
  gs_value param = gs_pop_host(ev);
  if (param.kind == GS_NIL) return gs_ir_integer(ev->program, gs_host_length(ev, array));
  gs_need_sample(ev, "use the extent of an input that runs are given");
  return gs_param_node(ev, param);
}

static gs_values length_case(gs_eval *ev, gs_value array, void *unused) {
  if (array.kind == GS_CHOICE) return gs_split(ev, array, length_case, unused);
  if (!gs_is_array(ev, array)) gs_reject(ev, "an array's __len needs an array");
  return gs_one(ev, gs_from_node(ev, rows_of(ev, array)));
}

gs_values gs_builtin_array_length(gs_eval *ev, gs_values arguments) {
  return length_case(ev, gs_nth(arguments, 0), NULL);
}

gs_value gs_open_shape(gs_eval *ev, gs_value array) {
  gs_node *rows = rows_of(ev, array);
  if (gs_is_constant(rows)) return gs_none();
  const gs_array *own = array_of(ev, array);
  gs_table *shape = gs_new_table(ev);
  for (int axis = 0; axis < own->rank; axis++)
    gs_set_field(ev, shape, gs_integer(axis + 1),
                 axis == 0 ? gs_from_node(ev, rows) : gs_integer(own->shape[axis]));
  return gs_table_value(shape);
}

static int array_slot(gs_eval *ev, gs_value value, const gs_array *array, const gs_node *rows) {
  if (!value.host->slot) {
    gs_ir_array added = {.name = value.host->name,
                         .rows = array->shape[0],
                         .rows_param = gs_is_constant(rows) ? 0 : 1 + rows->slot,
                         .result_name = result_name(ev, value),
                         .rank = array->rank,
                         .field_count = array->field_count,
                         .shape = gs_copy(ev->context, array->shape, sizeof array->shape)};
    GS_PUSH(ev->context, ev->program->arrays, added);
    gs_bind(ev, "arrays", value, ev->program->arrays.count);
  }
  return value.host->slot - 1;
}

static bool follows_row_and_lane(const gs_eval *ev, const gs_node *position, int axis,
                                 int64_t extent) {
  if (axis == 0) return position->op == GS_OP_ROW;
  if (position->op == GS_OP_LANE) return ev->program->lanes <= extent;
  return gs_is_constant(position) && position->integer >= 0 && position->integer < extent;
}

// Inlines the `index` of a gs.layout.
static gs_node *own_place(gs_eval *ev, gs_value array, gs_values indices) {
  push_launched(ev, array);
  gs_array_push_order(ev->L, -1);
  gs_value order = gs_pop_host(ev);
  lua_pop(ev->L, 1);
  gs_span span = ev->span, blamed = ev->builder.span;
  gs_value place = gs_nth(gs_call(ev, gs_host_field(ev, order, "place"), indices), 0);
  ev->span = span;
  ev->builder.span = blamed;
  if (!ev->is_live) return NULL;
  return gs_ir_binary(&ev->builder, GS_OP_SUB, gs_to_node(ev, place, GS_I64),
                      gs_ir_integer(ev->program, 1));
}

static void check_index(gs_eval *ev, const cell_access *access, int axis, gs_node *index) {
  gs_builder *builder = &ev->builder;
  const char *where =
      access->array->rank > 1 ? gs_format(ev->context, " on axis %d", axis + 1) : "";
  if (axis == 0 && !gs_is_constant(access->rows)) {
    // The constant bound lets the arithmetic that follows know the index's range.
    gs_node *fits = gs_ir_binary(builder, GS_OP_AND, gs_ir_between(builder, index, 1, UINT32_MAX),
                                 gs_ir_binary(builder, GS_OP_LE, index, access->rows));
    const char *text = gs_format(ev->context, "index \1 is out of range 1..\2%s", where);
    gs_check(ev, fits, (gs_message){text, .numbers = {index, access->rows}});
    return;
  }
  int64_t extent = access->array->shape[axis];
  const char *text =
      gs_format(ev->context, "index \1 is out of range 1..%" PRId64 "%s", extent, where);
  gs_check(ev, gs_ir_between(builder, index, 1, extent), (gs_message){text, .numbers = {index}});
}

static cell_access locate(gs_eval *ev, gs_values arguments, const char *method,
                          int extra_arguments) {
  gs_need_sample(ev, "use an array");
  cell_access access = {.array = array_of(ev, gs_nth(arguments, 0))};
  if (!access.array)
    gs_reject(ev, "'%s' needs its array; write a:%s(...) with a colon", method, method);
  int rank = access.array->rank;
  if (arguments.count != 1 + rank + extra_arguments)
    gs_reject(ev, "'%s' on this array takes %d %s%s, but got %d values", method, rank,
              rank == 1 ? "index" : "indices", extra_arguments ? " and a value" : "",
              arguments.count - 1);
  access.rows = rows_of(ev, arguments.items[0]);
  access.is_streamed = gs_is_constant(access.rows);
  access.slot = array_slot(ev, arguments.items[0], access.array, access.rows);
  gs_value indices[GS_ARRAY_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    int64_t extent = access.array->shape[axis];
    gs_node *index =
        gs_to_node(ev, gs_need_integer(ev, arguments.items[1 + axis], "an index"), GS_I64);
    if (!ev->is_live) break;
    check_index(ev, &access, axis, index);
    if (!ev->is_live) break;
    indices[axis] = gs_from_node(ev, index);
    access.positions[axis] =
        gs_ir_binary(&ev->builder, GS_OP_SUB, index, gs_ir_integer(ev->program, 1));
    access.is_streamed &= follows_row_and_lane(ev, access.positions[axis], axis, extent);
  }
  if (access.array->places && ev->is_live) {
    access.place = own_place(ev, arguments.items[0], gs_values_of(ev, rank, indices));
    access.is_streamed = false;
  }
  return access;
}

static gs_node *with(gs_eval *ev, gs_op op, gs_node *node, int64_t constant) {
  return gs_ir_binary(&ev->builder, op, node, gs_ir_integer(ev->program, constant));
}

// In the layout "soa", the columns of an open array lie as far apart as its rows make them.
static gs_node *offset_in_columns(gs_eval *ev, const cell_access *access,
                                  const gs_array_field *field) {
  const gs_array *array = access->array;
  gs_builder *builder = &ev->builder;
  int64_t size = gs_elements[field->element].size, row_cells = 1;
  gs_node *in_row = gs_ir_integer(ev->program, 0), *row = access->positions[0];
  for (int axis = 1; axis < array->rank; axis++) {
    in_row = gs_ir_binary(builder, GS_OP_ADD, with(ev, GS_OP_MUL, in_row, array->shape[axis]),
                          access->positions[axis]);
    row_cells *= array->shape[axis];
  }
  gs_node *cell =
      field->name ? gs_ir_binary(builder, GS_OP_ADD, with(ev, GS_OP_MUL, row, row_cells), in_row)
                  : gs_ir_binary(builder, GS_OP_ADD, row,
                                 gs_ir_binary(builder, GS_OP_MUL, in_row, access->rows));
  gs_node *offset = with(ev, GS_OP_MUL, cell, size);
  for (const gs_array_field *earlier = array->fields; earlier < field; earlier++) {
    gs_node *bytes =
        with(ev, GS_OP_MUL, access->rows, row_cells * gs_elements[earlier->element].size);
    gs_node *pages = with(ev, GS_OP_FLOOR_DIV, with(ev, GS_OP_ADD, bytes, GS_ARRAY_ALIGNMENT - 1),
                          GS_ARRAY_ALIGNMENT);
    offset =
        gs_ir_binary(builder, GS_OP_ADD, offset, with(ev, GS_OP_MUL, pages, GS_ARRAY_ALIGNMENT));
  }
  return offset;
}

// Constant terms come last, where the fields of one cell differ only in them.
static gs_node *byte_offset(gs_eval *ev, const cell_access *access, const gs_array_field *field) {
  if (access->place)
    return with(ev, GS_OP_ADD, with(ev, GS_OP_MUL, access->place, access->array->record_size),
                field->offset);
  if (!gs_is_constant(access->rows) && gs_array_is_by_columns(access->array))
    return offset_in_columns(ev, access, field);
  gs_node *sums[2] = {gs_ir_integer(ev->program, 0), gs_ir_integer(ev->program, field->offset)};
  for (int axis = 0; axis < access->array->rank; axis++) {
    gs_stride stride = field->strides[axis];
    gs_node *position = access->positions[axis];
    gs_node **sum = &sums[gs_is_constant(position)];
    *sum = gs_ir_binary(
        &ev->builder, GS_OP_ADD, *sum,
        with(ev, GS_OP_MUL, with(ev, GS_OP_FLOOR_DIV, position, stride.tile), stride.outer));
    *sum =
        gs_ir_binary(&ev->builder, GS_OP_ADD, *sum,
                     with(ev, GS_OP_MUL, with(ev, GS_OP_MOD, position, stride.tile), stride.inner));
  }
  return gs_ir_binary(&ev->builder, GS_OP_ADD, sums[0], sums[1]);
}

static gs_type type_of(gs_element element) {
  return element == GS_ELEMENT_F32 ? GS_F32 : element == GS_ELEMENT_F64 ? GS_F64 : GS_I64;
}

// Also gives the node what it takes to look for races, if the array may be written.
static void describe(gs_eval *ev, gs_node *node, const cell_access *access,
                     const gs_array_field *field) {
  node->slot = access->slot;
  node->element = field->element;
  if (!ev->program->arrays.items[access->slot].result_name) return;
  gs_ir_access *described = GS_NEW(ev->context, gs_ir_access);
  gs_add_site(ev, (gs_message){0});
  described->site = ev->program->sites.items[--ev->program->sites.count];
  described->field = (int)(field - access->array->fields);
  node->access = described;
  for (int axis = 0; axis < access->array->rank; axis++)
    GS_PUSH(ev->context, node->operands, access->positions[axis]);
}

static gs_value load(gs_eval *ev, const cell_access *access, const gs_array_field *field) {
  gs_node *node = gs_ir_emit(&ev->builder, GS_OP_LOAD, type_of(field->element),
                             byte_offset(ev, access, field), NULL);
  describe(ev, node, access, field);
  node->is_streamed = access->is_streamed;
  if (gs_is_float(node->type) && node->type != ev->program->real) {
    node = gs_ir_convert(&ev->builder, node, ev->program->real);
    node->is_implicit = true;
  }
  return gs_from_node(ev, node);
}

// A record's fields, or the numbers of a row that constant indices pick, can share a load.
static bool reads_neighbours(const cell_access *access) {
  enum { WIDEST_ELEMENT = 8 };
  const gs_array_field *fields = access->array->fields;
  int last = access->array->rank - 1;
  if (!gs_is_constant(access->rows) && gs_array_is_by_columns(access->array)) return false;
  if (access->array->field_count > 1) return fields[1].offset - fields[0].offset <= WIDEST_ELEMENT;
  const gs_node *column = last > 0 && !access->place ? access->positions[last] : NULL;
  return column && gs_is_constant(column) && fields[0].strides[last].outer <= WIDEST_ELEMENT;
}

gs_values gs_builtin_array_get(gs_eval *ev, gs_values arguments) {
  cell_access access = locate(ev, arguments, "get", 0);
  if (!ev->is_live) return (gs_values){0};
  ev->program->arrays.items[access.slot].has_wide_reads |= reads_neighbours(&access);
  const gs_array_field *fields = access.array->fields;
  if (!fields[0].name) return gs_one(ev, load(ev, &access, fields));
  gs_table *record = gs_new_table(ev);
  for (int i = 0; i < access.array->field_count; i++)
    gs_set_field(ev, record, gs_string(ev, fields[i].name), load(ev, &access, &fields[i]));
  return gs_one(ev, gs_table_value(record));
}

static void store(gs_eval *ev, const cell_access *access, const gs_array_field *field,
                  gs_value value) {
  const char *what =
      field->name ? gs_format(ev->context, "the field '%s'", field->name) : "the value";
  gs_type type = type_of(field->element);
  value = type == GS_I64 ? gs_declare_range(ev, value, field->element, what)
                         : gs_need_number(ev, value, what);
  if (!ev->is_live) return;
  gs_node *stored = gs_to_node(ev, value, type);
  gs_node *node =
      gs_ir_emit(&ev->builder, GS_OP_STORE, GS_VOID, byte_offset(ev, access, field), stored);
  describe(ev, node, access, field);
}

static void reject_unknown_fields(gs_eval *ev, const gs_array *array, gs_value record) {
  gs_values tables = gs_leaves(ev, record);
  GS_EACH(table, tables) {
    gs_values keys = gs_is_table(*table) ? gs_sorted_keys(ev, *table) : (gs_values){0};
    GS_EACH(key, keys) {
      bool is_known = false;
      for (int i = 0; i < array->field_count; i++)
        is_known |= key->kind == GS_STRING && strcmp(key->host->text, array->fields[i].name) == 0;
      if (!is_known)
        gs_reject(ev, "this array's records have no field '%s'", gs_message_from(ev, *key).text);
    }
  }
}

gs_values gs_builtin_array_set(gs_eval *ev, gs_values arguments) {
  cell_access access = locate(ev, arguments, "set", 1);
  if (!ev->is_live) return (gs_values){0};
  if (!ev->program->arrays.items[access.slot].result_name)
    gs_reject(
        ev,
        "a kernel can only write to an array that is named in the model's `reduce`; add it there");
  ev->program->arrays.items[access.slot].is_written = true;
  const gs_array_field *fields = access.array->fields;
  gs_value value = GS_LAST(arguments);
  if (fields[0].name && ev->is_live) reject_unknown_fields(ev, access.array, value);
  ev->operands[0] = NULL;
  for (int i = 0; i < access.array->field_count && ev->is_live; i++)
    store(ev, &access, &fields[i],
          fields[i].name ? gs_index(ev, value, gs_string(ev, fields[i].name), false) : value);
  return (gs_values){0};
}
