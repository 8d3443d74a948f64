// Lists indexed at run time. A captured list becomes constant data. The kernel's own stay in
// registers, behind selects, while they are short; longer lists of numbers move to a local array.
#include "codegen/interval.h"
#include "dsl/eval/eval.h"

#include <inttypes.h>

enum {
  LONGEST_IN_REGISTERS = 8,
  LONGEST_LIST = 1 << 20,
  LONGEST_WITHOUT_ARRAY = 256,
  LONGEST_LOCAL_ARRAY = 1 << 14
};

static const char GROWS[] = "a kernel cannot grow a table by a run-time amount; fill it to its "
                            "full length first, or use a gs.stack";

// From the least integer key to the greatest; empty if there is none.
static gs_range extent_of(gs_eval *ev, gs_value table) {
  gs_range extent = gs_range_of_integers(INT64_MAX, INT64_MIN);
  gs_values keys = {0};
  if (table.kind == GS_HOST_TABLE)
    keys = gs_host_keys(ev, table);
  else
    GS_EACH(field, table.table->fields)
      if (field->cell->value.kind != GS_NIL) GS_PUSH(ev->context, keys, field->key);
  GS_EACH(key, keys)
    if (key->kind == GS_INTEGER)
      extent = gs_range_join(extent, gs_range_of_integers(key->integer, key->integer));
  ev->steps += keys.count / 4;
  return extent;
}

static bool is_empty(gs_range extent) {
  return extent.least > extent.greatest;
}

bool gs_has_elements(gs_eval *ev, gs_value table) {
  return !is_empty(extent_of(ev, table));
}

static gs_values elements_of(gs_eval *ev, gs_value table, gs_range extent) {
  gs_values elements = {0};
  if (is_empty(extent)) return elements;
  if ((uint64_t)extent.greatest - (uint64_t)extent.least >= LONGEST_LIST)
    gs_reject(ev,
              "the integer keys of a table indexed at run time can span at most %d; use a gs.array",
              LONGEST_LIST);
  for (int64_t i = 0; i <= extent.greatest - extent.least; i++) {
    gs_value element = gs_peek_field(ev, table, gs_integer(extent.least + i));
    GS_PUSH(ev->context, elements, element);
  }
  return elements;
}

static bool all_are(gs_values values, gs_filter *filter) {
  GS_EACH(value, values)
    if (!gs_all_leaves(*value, filter)) return false;
  return true;
}

static int local_array(gs_eval *ev, gs_table *table, gs_type type, int length) {
  if (length > LONGEST_LOCAL_ARRAY)
    gs_reject(ev, "a list that each sample has for itself can hold at most %d numbers",
              LONGEST_LOCAL_ARRAY);
  int *known = &table->locals[type];
  if (!*known || ev->program->locals.items[*known - 1].length != length) {
    GS_PUSH(ev->context, ev->program->locals, (gs_ir_local){table->name, type, length});
    *known = ev->program->locals.count;
  }
  return *known - 1;
}

static gs_value stored_at(int local, int position) {
  return (gs_value){GS_STORED, .stored = {local, position}};
}

static int move_to_array(gs_eval *ev, gs_table *table, gs_values elements, int64_t first,
                         gs_type type) {
  int local = local_array(ev, table, type, elements.count);
  gs_node **values = GS_NEW_ARRAY(ev->context, gs_node *, elements.count);
  // All loads come first: the list may have shifted within its array.
  for (int i = 0; i < elements.count; i++)
    if (!gs_identical(elements.items[i], stored_at(local, i)))
      values[i] = gs_to_node(ev, elements.items[i], type);
  for (int i = 0; i < elements.count; i++) {
    if (!values[i]) continue;
    gs_ir_emit(&ev->builder, GS_OP_LOCAL_STORE, GS_VOID, gs_ir_integer(ev->program, i), values[i])
        ->slot = local;
    gs_assign(ev, gs_make_field(ev, table, gs_integer(first + i)), stored_at(local, i));
  }
  return local;
}

gs_value gs_new_buffer(gs_eval *ev, gs_type type, int length, const char *name) {
  gs_table *table = gs_new_table(ev);
  table->name = name;
  bool is_short = length <= LONGEST_IN_REGISTERS;
  int local = is_short ? 0 : local_array(ev, table, type, length);
  for (int i = 0; i < length; i++)
    gs_set_field(ev, table, gs_integer(i + 1),
                 is_short ? gs_from_node(ev, gs_ir_zero(ev->program, type)) : stored_at(local, i));
  return gs_table_value(table);
}

static gs_node *integer(gs_eval *ev, int64_t value) {
  return gs_ir_integer(ev->program, value);
}

typedef struct reading {
  int64_t first;
  gs_node *position;
} reading;

static gs_value last_key(gs_eval *ev, gs_value table, void *first) {
  gs_range extent = extent_of(ev, table);
  return gs_integer(is_empty(extent) ? *(int64_t *)first - 1 : extent.greatest);
}

static gs_value choose_element(gs_eval *ev, gs_value table, void *data) {
  const reading *r = data;
  gs_values elements =
      elements_of(ev, table, gs_range_of_integers(r->first, extent_of(ev, table).greatest));
  if (elements.count == 0) return gs_none();
  return gs_choose(ev, r->position, elements,
                   table.kind == GS_TABLE ? table.table->name : table.host->name);
}

static gs_value read_in_range(gs_eval *ev, gs_value tables, gs_range extent, gs_node *position) {
  gs_values elements = tables.kind == GS_TABLE ? elements_of(ev, tables, extent) : (gs_values){0};
  if (elements.count <= LONGEST_IN_REGISTERS || all_are(elements, gs_is_known) ||
      !all_are(elements, gs_is_number))
    return gs_resolve(
        ev, gs_map_leaves(ev, tables, choose_element, &(reading){extent.least, position}));
  gs_type type = gs_common_type(ev, elements, false);
  int local = move_to_array(ev, tables.table, elements, extent.least, type);
  gs_node *load = gs_ir_emit(&ev->builder, GS_OP_LOCAL_LOAD, type, position, NULL);
  load->slot = local;
  return gs_from_node(ev, load);
}

static gs_node *is_within(gs_eval *ev, gs_node *key, int64_t first, gs_node *last) {
  gs_node *above = gs_ir_binary(&ev->builder, GS_OP_LE, integer(ev, first), key);
  return gs_ir_binary(&ev->builder, GS_OP_AND, above,
                      gs_ir_binary(&ev->builder, GS_OP_LE, key, last));
}

static void check_within(gs_eval *ev, gs_node *key, int64_t first, gs_node *last,
                         const char *advice) {
  bool is_fixed = gs_is_constant(last);
  const char *end = is_fixed ? gs_format(ev->context, "%" PRId64, last->integer) : "\2";
  const char *text = gs_format(ev->context, "index \1 is out of range %" PRId64 "..%s%s%s", first,
                               end, gs_describe_operand(ev, 0), advice);
  gs_check(ev, is_within(ev, key, first, last), (gs_message){text, {key, is_fixed ? NULL : last}});
}

gs_value gs_get_element(gs_eval *ev, gs_value tables, gs_node *key, bool may_miss) {
  if (!ev->is_live) return gs_nil();
  gs_range extent = gs_range_of_integers(INT64_MAX, INT64_MIN);
  gs_values leaves = gs_leaves(ev, tables);
  GS_EACH(table, leaves) extent = gs_range_join(extent, extent_of(ev, *table));
  if (tables.kind == GS_TABLE) gs_note_local_index(ev, key, extent, false);
  if (is_empty(extent)) {
    if (!may_miss)
      gs_check(ev, gs_ir_bool(ev->program, false),
               (gs_message){"index \1 is out of range: the list is empty", {key}});
    return gs_nil();
  }
  gs_node *last =
      gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, tables, last_key, &extent.least)), GS_I64);
  if (!may_miss) check_within(ev, key, extent.least, last, "");
  if (!ev->is_live) return gs_nil();
  gs_node *position = gs_ir_binary(&ev->builder, GS_OP_SUB, key, integer(ev, extent.least));
  if (!may_miss) return read_in_range(ev, tables, extent, position);
  gs_node *is_found = is_within(ev, key, extent.least, last);
  gs_value found = read_in_range(ev, tables, extent,
                                 gs_ir_select(&ev->builder, is_found, position, integer(ev, 0)));
  return gs_resolve(ev, gs_choose(ev, is_found, GS_VALUES(ev, gs_nil(), found), NULL));
}

static void write_by_branches(gs_eval *ev, gs_table *table, gs_range extent, gs_node *key,
                              gs_value value) {
  for (int64_t i = 0; i <= extent.greatest - extent.least; i++) {
    gs_label done;
    gs_open_label(ev, &done);
    gs_node *is_this = gs_ir_binary(&ev->builder, GS_OP_EQ, key, integer(ev, extent.least + i));
    gs_jump_if(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, is_this), &done, (gs_values){0});
    if (ev->is_live) gs_set_field(ev, table, gs_integer(extent.least + i), value);
    gs_close_label(ev, &done, (gs_values){0});
  }
}

void gs_set_element(gs_eval *ev, gs_table *table, gs_node *key, gs_value value) {
  if (!ev->is_live) return;
  gs_range extent = extent_of(ev, gs_table_value(table));
  gs_values elements = elements_of(ev, gs_table_value(table), extent);
  if (elements.count == 0 || !gs_all_leaves(GS_LAST(elements), gs_is_not_nil))
    gs_reject(ev, "%s", GROWS);
  gs_note_local_index(ev, key, extent, true);
  check_within(ev, key, extent.least, integer(ev, extent.greatest),
               "; a kernel cannot grow a table at run time");
  if (!ev->is_live) return;
  if (elements.count <= LONGEST_IN_REGISTERS || !gs_is_number(value) ||
      !all_are(elements, gs_is_number)) {
    if (elements.count > LONGEST_WITHOUT_ARRAY)
      gs_reject(ev,
                "a list of more than %d elements that is written at run time must hold numbers "
                "only; keep one list for each field, and 0 and 1 for booleans",
                LONGEST_WITHOUT_ARRAY);
    write_by_branches(ev, table, extent, key, value);
    return;
  }
  gs_values all = gs_values_of(ev, elements.count, elements.items);
  GS_PUSH(ev->context, all, value);
  gs_type type = gs_common_type(ev, all, false);
  for (int i = 0; i < elements.count; i++)
    gs_prepare_write(ev, table, gs_integer(extent.least + i));
  int local = move_to_array(ev, table, elements, extent.least, type);
  gs_node *position = gs_ir_binary(&ev->builder, GS_OP_SUB, key, integer(ev, extent.least));
  gs_ir_emit(&ev->builder, GS_OP_LOCAL_STORE, GS_VOID, position, gs_to_node(ev, value, type))
      ->slot = local;
}
