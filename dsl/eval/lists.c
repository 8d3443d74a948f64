// Lists indexed at run time. A captured list becomes constant data. The kernel's own stay in
// registers, behind selects, while they are short; longer lists of numbers move to a local array.
#include "codegen/ir/interval.h"
#include "dsl/eval/eval.h"

#include <inttypes.h>

enum {
  LONGEST_LIST = 1 << 20,
  LONGEST_WITHOUT_ARRAY = 256,
  MOST_SPARSE_KEYS = 256,
  DEEPEST_ROWS = 4,
  DEEPEST_EVIDENCE = 3,
  LEAST_SPARSE_SPAN = 1024
};

static const char GROWS[] = "a kernel cannot grow a table by a run-time amount; fill it to its "
                            "full length first, or use a gs.stack";

// What reading a captured list at a run-time index has shown, so that the next read is quick.
typedef struct gs_captured_list {
  int length;            // -1 unless its numeric keys are exactly 1 to that
  gs_values elements;    // once they are needed
  const gs_node *lookup; // an earlier read, if that was one of constant data
} captured_list;

static gs_values number_keys(gs_eval *ev, gs_value table) {
  gs_values keys = {0};
  if (table.kind == GS_HOST_TABLE) {
    gs_values all = gs_host_keys(ev, table);
    GS_EACH(key, all)
      if (gs_is_known_number(*key)) GS_PUSH(ev->scratch, keys, *key);
  } else {
    gs_note_insight(ev, table.table, GS_MISSED);
    GS_EACH(field, table.table->fields)
      if (gs_is_known_number(field->key) && field->cell->value.kind != GS_NIL)
        GS_PUSH(ev->scratch, keys, field->key);
  }
  ev->steps += keys.count / 2;
  return keys;
}

static captured_list *captured_list_of(gs_eval *ev, gs_value table) {
  if (table.host->list) return table.host->list;
  captured_list *list = table.host->list = GS_NEW(ev->objects, captured_list);
  gs_values keys = number_keys(ev, table);
  list->length = keys.count;
  GS_EACH(key, keys)
    if (key->kind != GS_INTEGER || key->integer < 1 || key->integer > keys.count) list->length = -1;
  return list;
}

// n if the numeric keys are exactly 1 to n, and else -1.
static int sequence_length(gs_eval *ev, gs_value table) {
  if (table.kind == GS_HOST_TABLE) return captured_list_of(ev, table)->length;
  gs_note_insight(ev, table.table, GS_MISSED);
  return gs_sequence_length(table.table);
}

// From the least integer key to the greatest; empty if there is none.
static gs_range extent_of(gs_eval *ev, gs_value table) {
  int length = sequence_length(ev, table);
  if (length > 0) return gs_range_of_integers(1, length);
  gs_range extent = gs_range_of_integers(INT64_MAX, INT64_MIN);
  gs_values keys = number_keys(ev, table);
  GS_EACH(key, keys)
    if (key->kind == GS_INTEGER)
      extent = gs_range_join(extent, gs_range_of_integers(key->integer, key->integer));
  return extent;
}

static gs_range joint_extent(gs_eval *ev, gs_value tables) {
  gs_range extent = gs_range_of_integers(INT64_MAX, INT64_MIN);
  gs_values leaves = gs_leaves(ev, tables);
  GS_EACH(table, leaves) extent = gs_range_join(extent, extent_of(ev, *table));
  return extent;
}

static bool is_empty(gs_range extent) {
  return extent.least > extent.greatest;
}

bool gs_has_elements(gs_eval *ev, gs_value table) {
  return sequence_length(ev, table) != 0;
}

static uint64_t span_of(gs_range extent) {
  return (uint64_t)extent.greatest - (uint64_t)extent.least;
}

static gs_node *integer(gs_eval *ev, int64_t value) {
  return gs_ir_integer(ev->program, value);
}

typedef struct reading {
  gs_range extent;
  gs_node *position;
  gs_value (*element)(gs_eval *ev, gs_value table, gs_value key);
} reading;

static gs_value last_key(gs_eval *ev, gs_value table, void *first) {
  gs_range extent = extent_of(ev, table);
  return gs_integer(is_empty(extent) ? *(int64_t *)first - 1 : extent.greatest);
}

static gs_node *last_of(gs_eval *ev, gs_value tables, int64_t first) {
  return gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, tables, last_key, &first)), GS_I64);
}

// Short rows are padded, since a kernel may look at every row before it picks one.
static gs_value choose_element(gs_eval *ev, gs_value table, void *data) {
  const reading *r = data;
  gs_range own = extent_of(ev, table);
  if (is_empty(own)) return gs_none();
  if (span_of(r->extent) >= LONGEST_LIST)
    gs_reject(ev,
              "the integer keys of a table indexed at run time can span at most %d; use a gs.array",
              LONGEST_LIST);
  gs_values elements = {0};
  for (int64_t i = 0; i <= (int64_t)span_of(r->extent); i++) {
    int64_t key = r->extent.least + i;
    gs_value element = key <= own.greatest ? r->element(ev, table, gs_integer(key)) : gs_none();
    GS_PUSH(ev->scratch, elements, element);
  }
  return gs_choose(ev, r->position, elements,
                   table.kind == GS_TABLE ? table.table->name : table.host->name);
}

static gs_value places_at(gs_eval *ev, gs_value tables, gs_range extent, gs_node *position) {
  return gs_map_leaves(ev, tables, choose_element, &(reading){extent, position, gs_place_of});
}

static gs_value read_captured(gs_eval *ev, gs_value table, gs_range extent, gs_node *position) {
  captured_list *list = captured_list_of(ev, table);
  if (list->lookup) {
    gs_node *lookup = gs_ir_emit(&ev->builder, GS_OP_LOOKUP, list->lookup->type, position, NULL);
    lookup->slot = list->lookup->slot;
    return gs_from_node(ev, lookup);
  }
  if (list->elements.count == 0)
    list->elements =
        choose_element(ev, table, &(reading){extent, position, gs_peek_field}).choice->options;
  gs_value found = gs_resolve(ev, gs_choose_kept(ev, position, list->elements, table.host->name));
  if (found.kind == GS_DYNAMIC && found.node != position && found.node->op == GS_OP_LOOKUP &&
      gs_operand(found.node, 0) == position)
    list->lookup = found.node;
  return found;
}

static gs_value read_in_range(gs_eval *ev, gs_value tables, gs_range extent, gs_node *position) {
  if (tables.kind == GS_HOST_TABLE && !gs_is_constant(position))
    return read_captured(ev, tables, extent, position);
  if (tables.kind == GS_TABLE && gs_is_stored_in_order(ev, tables.table))
    return gs_load_element(ev, tables.table, position);
  gs_value loaded = gs_all_leaves(tables, gs_is_own_table)
                        ? gs_load_place(ev, places_at(ev, tables, extent, position))
                        : gs_none();
  if (loaded.kind != GS_NONE) return loaded;
  return gs_resolve(
      ev, gs_map_leaves(ev, tables, choose_element, &(reading){extent, position, gs_peek_field}));
}

static bool has_fraction(gs_values keys) {
  GS_EACH(key, keys)
    if (key->kind == GS_FLOAT) return true;
  return false;
}

// Fractions, or a few keys far apart such as particle codes, are compared one by one.
static bool is_sparse(gs_eval *ev, gs_value tables) {
  gs_values leaves = gs_leaves(ev, tables);
  GS_EACH(table, leaves) {
    if (sequence_length(ev, *table) >= 0) continue;
    gs_values keys = number_keys(ev, *table);
    bool is_few = keys.count > 0 && keys.count <= MOST_SPARSE_KEYS;
    if (has_fraction(keys) || (is_few && span_of(extent_of(ev, *table)) >= LEAST_SPARSE_SPAN))
      return true;
  }
  return false;
}

static gs_value read_sparse(gs_eval *ev, gs_value table, void *key) {
  gs_values keys = number_keys(ev, table);
  gs_values options = gs_one(ev, gs_nil());
  gs_node *position = integer(ev, 0);
  GS_EACH(known, keys) {
    gs_node *is_this = gs_compare_numbers(ev, GS_OP_EQ, *(gs_value *)key, *known);
    position = gs_ir_select(&ev->builder, is_this, integer(ev, options.count), position);
    gs_value element = gs_peek_field(ev, table, *known);
    GS_PUSH(ev->scratch, options, element);
  }
  return gs_choose(ev, position, options, NULL);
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
  gs_check(ev, is_within(ev, key, first, last),
           (gs_message){text, .numbers = {key, is_fixed ? NULL : last}});
}

gs_node *gs_element_key(gs_eval *ev, gs_value key) {
  return gs_to_node(ev, gs_need_integer(ev, key, "an index"), GS_I64);
}

// A float that is no integer becomes one that is far from any list.
static gs_node *key_or_miss(gs_eval *ev, gs_node *key) {
  if (!gs_is_float(key->type)) return key;
  gs_builder *builder = &ev->builder;
  gs_node *far = gs_ir_float(ev->program, key->type, 0x1p62);
  gs_node *is_whole = gs_ir_binary(builder, GS_OP_EQ, gs_ir_unary(builder, GS_OP_FLOOR, key), key);
  gs_node *is_near = gs_ir_binary(builder, GS_OP_LT, gs_ir_unary(builder, GS_OP_ABS, key), far);
  return gs_whole_to_integer(
      ev, gs_ir_select(builder, gs_ir_binary(builder, GS_OP_AND, is_whole, is_near), key, far));
}

// What its last few operations alone say about an integer, as in `i % 3 + 1`.
static gs_range evident_range(const gs_eval *ev, gs_node *node, int depth) {
  if (gs_is_constant(node)) return gs_range_of_leaf(ev->program, node);
  if (depth == 0 || node->type != GS_I64 || !gs_has_flag(node, GS_TAKES_INT))
    return gs_range_of_type(node->type);
  GS_EACH(operand, node->operands) (*operand)->range = evident_range(ev, *operand, depth - 1);
  bool is_plain = false;
  return gs_range_of_operation(ev->program, node, &is_plain);
}

// Unrolling gains nothing for a list, or a list of rows, that is in a local array already.
static bool is_in_memory(const gs_table *table, int depth) {
  if (table->fields.count == 0 || depth == 0) return false;
  gs_value sample = table->fields.items[table->fields.count / 2].cell->value;
  return sample.kind == GS_STORED ||
         (sample.kind == GS_TABLE && is_in_memory(sample.table, depth - 1));
}

gs_value gs_get_element(gs_eval *ev, gs_value tables, gs_value index, bool may_miss) {
  if (!ev->is_live) return gs_nil();
  if (is_sparse(ev, tables)) return gs_resolve(ev, gs_map_leaves(ev, tables, read_sparse, &index));
  gs_node *key = may_miss ? key_or_miss(ev, index.node) : gs_element_key(ev, index);
  if (!ev->is_live) return gs_nil();
  gs_range extent = joint_extent(ev, tables);
  if (tables.kind == GS_TABLE && !is_in_memory(tables.table, DEEPEST_ROWS))
    gs_note_local_index(ev, key, extent, false);
  if (is_empty(extent)) {
    if (!may_miss)
      gs_check(ev, gs_ir_bool(ev->program, false),
               (gs_message){"index \1 is out of range: the list is empty", .numbers = {key}});
    return gs_nil();
  }
  gs_node *last = last_of(ev, tables, extent.least);
  if (may_miss && gs_is_constant(last))
    may_miss = !gs_range_contains(gs_range_of_integers(extent.least, last->integer),
                                  evident_range(ev, key, DEEPEST_EVIDENCE));
  if (!may_miss) check_within(ev, key, extent.least, last, "");
  if (!ev->is_live) return gs_nil();
  gs_node *position = gs_ir_binary(&ev->builder, GS_OP_SUB, key, integer(ev, extent.least));
  if (!may_miss) return read_in_range(ev, tables, extent, position);
  gs_node *is_found = is_within(ev, key, extent.least, last);
  gs_value found = read_in_range(ev, tables, extent,
                                 gs_ir_select(&ev->builder, is_found, position, integer(ev, 0)));
  return gs_resolve(ev, gs_choose(ev, is_found, GS_VALUES(ev, gs_nil(), found), NULL));
}

static bool write_to_array(gs_eval *ev, gs_value tables, gs_range extent, gs_node *key,
                           gs_value value) {
  check_within(ev, key, extent.least, last_of(ev, tables, extent.least),
               "; a kernel cannot grow a table at run time");
  if (!ev->is_live) return true;
  gs_node *position = gs_ir_binary(&ev->builder, GS_OP_SUB, key, integer(ev, extent.least));
  if (tables.kind == GS_TABLE && gs_is_stored_in_order(ev, tables.table) &&
      gs_store_element(ev, tables.table, position, value))
    return true;
  return gs_store_place(ev, places_at(ev, tables, extent, position), value);
}

bool gs_set_element_of_any(gs_eval *ev, gs_value tables, gs_node *key, gs_value value) {
  gs_range extent = joint_extent(ev, tables);
  return !is_empty(extent) && write_to_array(ev, tables, extent, key, value);
}

static void write_by_branches(gs_eval *ev, gs_table *table, gs_range extent, gs_node *key,
                              gs_value value) {
  for (int64_t i = 0; i <= extent.greatest - extent.least; i++) {
    gs_spend(ev);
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
  if (is_empty(extent) ||
      !gs_all_leaves(gs_peek_field(ev, gs_table_value(table), gs_integer(extent.greatest)),
                     gs_is_not_nil))
    gs_reject(ev, "%s", GROWS);
  gs_note_local_index(ev, key, extent, true);
  if (write_to_array(ev, gs_table_value(table), extent, key, value)) return;
  if (span_of(extent) >= LONGEST_WITHOUT_ARRAY)
    gs_reject(ev,
              "a list of more than %d elements that is written at run time must hold numbers "
              "only, or booleans only; keep one list for each field",
              LONGEST_WITHOUT_ARRAY);
  write_by_branches(ev, table, extent, key, value);
}
