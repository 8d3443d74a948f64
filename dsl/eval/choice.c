// Values picked at run time: `nil` or a number, one of several strings, a row of a captured list.
// Reading through a choice gives another; a choice among known numbers becomes constant data.
#include "codegen/ir/interval.h"
#include "dsl/eval/eval.h"

enum { MOST_EXCEPTIONS = 2, MOST_CASES = 256, LARGEST_TABLE = 1 << 20 };

gs_value gs_choose_kept(gs_eval *ev, gs_node *selector, gs_values options, const char *name) {
  if (gs_is_constant(selector))
    return selector->integer >= 0 && selector->integer < options.count
               ? options.items[selector->integer]
               : gs_none();
  gs_choice *choice = GS_NEW(ev->objects, gs_choice);
  *choice = (gs_choice){selector, options, name};
  return (gs_value){GS_CHOICE, .choice = choice};
}

gs_value gs_choose(gs_eval *ev, gs_node *selector, gs_values options, const char *name) {
  return gs_choose_kept(ev, selector, gs_keep(ev, options), name);
}

// Choices share their options, so their leaves can be far more than the steps that made them.
static void spend_on(gs_eval *ev, const gs_choice *choice) {
  ev->steps += choice->options.count / 2;
  gs_spend(ev);
}

static void add_leaves(gs_eval *ev, gs_value value, gs_values *leaves) {
  if (value.kind == GS_CHOICE) {
    spend_on(ev, value.choice);
    GS_EACH(option, value.choice->options) add_leaves(ev, *option, leaves);
  } else if (value.kind != GS_NONE) {
    GS_PUSH(ev->scratch, *leaves, value);
  }
}

gs_values gs_leaves(gs_eval *ev, gs_value value) {
  gs_values leaves = {0};
  add_leaves(ev, value, &leaves);
  return leaves;
}

bool gs_all_leaves(gs_value value, gs_filter *filter) {
  if (value.kind != GS_CHOICE) return value.kind == GS_NONE || filter(value);
  GS_EACH(option, value.choice->options)
    if (!gs_all_leaves(*option, filter)) return false;
  return true;
}

gs_value gs_map_leaves(gs_eval *ev, gs_value value, gs_mapper *mapper, void *data) {
  if (value.kind == GS_NONE) return value;
  if (value.kind != GS_CHOICE) return mapper(ev, value, data);
  const gs_choice *choice = value.choice;
  spend_on(ev, choice);
  gs_values options = gs_values_of(ev, choice->options.count, choice->options.items);
  gs_value only = gs_none();
  bool varies = false, has_changed = false;
  GS_EACH(option, options) {
    gs_value before = *option;
    *option = gs_map_leaves(ev, before, mapper, data);
    has_changed |= !gs_identical(before, *option);
    if (option->kind == GS_NONE) continue;
    varies |= only.kind != GS_NONE && !gs_identical(only, *option);
    only = *option;
  }
  if (!varies) return only;
  return gs_choose_kept(ev, choice->selector, has_changed ? gs_keep(ev, options) : choice->options,
                        choice->name);
}

static gs_node *position_of(gs_eval *ev, gs_node *selector) {
  if (selector->type != GS_BOOL) return selector;
  return gs_ir_select(&ev->builder, selector, gs_ir_integer(ev->program, 1),
                      gs_ir_integer(ev->program, 0));
}

static gs_node *is_selected(gs_eval *ev, const gs_choice *choice, int option) {
  return gs_ir_binary(&ev->builder, GS_OP_EQ, position_of(ev, choice->selector),
                      gs_ir_integer(ev->program, option));
}

// Rows that are all indexed alike make one long list.
static gs_choice flattened(gs_eval *ev, gs_choice outer) {
  gs_node *inner = NULL;
  int width = 0;
  GS_EACH(row, outer.options) {
    if (row->kind != GS_CHOICE) continue;
    if (inner && inner != row->choice->selector) return outer;
    inner = row->choice->selector;
    if (row->choice->options.count > width) width = row->choice->options.count;
  }
  if (!inner || (int64_t)width * outer.options.count > LARGEST_TABLE) return outer;
  gs_choice flat = {.name = outer.name};
  GS_EACH(row, outer.options)
    for (int i = 0; i < width; i++) {
      gs_value option = row->kind != GS_CHOICE           ? *row
                        : i < row->choice->options.count ? row->choice->options.items[i]
                                                         : gs_none();
      GS_PUSH(ev->scratch, flat.options, option);
    }
  gs_node *start = gs_ir_binary(&ev->builder, GS_OP_MUL, position_of(ev, outer.selector),
                                gs_ir_integer(ev->program, width));
  flat.selector = gs_ir_binary(&ev->builder, GS_OP_ADD, start, position_of(ev, inner));
  return flattened(ev, flat);
}

static bool same_nodes(gs_nodes a, gs_nodes b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; i++)
    if (a.items[i] != b.items[i]) return false;
  return true;
}

static int intern_table(gs_eval *ev, gs_ir_table table) {
  uint64_t hash = 0;
  GS_EACH(value, table.values) hash = hash * 0x9E3779B97F4A7C15U + (uint64_t)(*value)->id + 1;
  int *slot = gs_map_get(&ev->tables, hash);
  if (slot && same_nodes(ev->program->tables.items[*slot].values, table.values)) return *slot;
  size_t bytes = (size_t)table.values.count * sizeof(gs_node *);
  table.values.items = (gs_node **)gs_copy(ev->context, (void *)table.values.items, bytes);
  table.values.capacity = table.values.count;
  table.range = gs_range_of_table(ev->program, &table);
  slot = GS_NEW(ev->objects, int);
  *slot = ev->program->tables.count;
  GS_PUSH(ev->context, ev->program->tables, table);
  gs_map_put(ev->objects, &ev->tables, hash, slot);
  return *slot;
}

static gs_node *look_up(gs_eval *ev, const gs_choice *choice, gs_value filler, gs_type type) {
  if (choice->options.count > LARGEST_TABLE)
    gs_reject(ev, "a list indexed at run time can have at most %d elements; use a gs.array",
              LARGEST_TABLE);
  gs_ir_table table = {.name = choice->name, .type = type};
  bool counts_up = type == GS_I64 && choice->options.count > 0;
  for (int i = 0; i < choice->options.count; i++) {
    gs_node *value = gs_to_node(
        ev, choice->options.items[i].kind == GS_NONE ? filler : choice->options.items[i], type);
    GS_PUSH(ev->scratch, table.values, value);
    counts_up &= (uint64_t)value->integer == (uint64_t)table.values.items[0]->integer + (uint64_t)i;
  }
  gs_node *position = position_of(ev, choice->selector);
  if (counts_up) return gs_ir_binary(&ev->builder, GS_OP_ADD, position, table.values.items[0]);
  gs_node *node = gs_ir_emit(&ev->builder, GS_OP_LOOKUP, type, position, NULL);
  node->slot = intern_table(ev, table);
  return node;
}

static bool is_exception(gs_value option, gs_value usual) {
  return option.kind != GS_NONE && !gs_identical(option, usual);
}

static gs_node *build(gs_eval *ev, gs_value value, gs_type type) {
  if (value.kind != GS_CHOICE) return gs_to_node(ev, value, type);
  bool is_data = gs_all_leaves(value, gs_is_known);
  gs_choice choice =
      is_data && value.choice->options.count > 2 ? flattened(ev, *value.choice) : *value.choice;
  gs_value usual = gs_none();
  int exceptions = 0;
  GS_EACH(option, choice.options) {
    if (usual.kind == GS_NONE) usual = *option;
    exceptions += is_exception(*option, usual);
    is_data &= option->kind != GS_CHOICE;
  }
  if (is_data && exceptions > MOST_EXCEPTIONS) return look_up(ev, &choice, usual, type);
  gs_node *result = build(ev, usual, type);
  for (int i = 0; i < choice.options.count; i++) {
    if (!is_exception(choice.options.items[i], usual)) continue;
    gs_node *option = build(ev, choice.options.items[i], type);
    result = gs_ir_select(&ev->builder, is_selected(ev, &choice, i), option, result);
  }
  return result;
}

static gs_value loaded(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  if (leaf.kind != GS_STORED) return gs_unpoisoned(ev, leaf);
  return gs_from_node(ev, gs_to_node(ev, leaf, ev->program->locals.items[leaf.stored.local].type));
}

gs_value gs_resolve(gs_eval *ev, gs_value value) {
  if (!ev->is_live) return gs_nil();
  value = gs_map_leaves(ev, value, loaded, NULL);
  if (value.kind != GS_CHOICE) return value.kind == GS_NONE ? gs_nil() : value;
  if (gs_all_leaves(value, gs_is_boolean)) return gs_from_node(ev, build(ev, value, GS_BOOL));
  if (!gs_all_leaves(value, gs_is_number)) return value;
  return gs_from_node(ev, build(ev, value, gs_common_type(ev, gs_leaves(ev, value), false)));
}

static gs_value passes(gs_eval *ev, gs_value leaf, void *filter) {
  (void)ev;
  return gs_boolean((*(gs_filter **)filter)(leaf));
}

gs_node *gs_leaf_passes(gs_eval *ev, gs_value value, gs_filter *filter) {
  return gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, value, passes, (void *)&filter)), GS_BOOL);
}

static gs_value if_passes(gs_eval *ev, gs_value leaf, void *filter) {
  (void)ev;
  return (*(gs_filter **)filter)(leaf) ? leaf : gs_none();
}

gs_value gs_assume_passes(gs_eval *ev, gs_value value, gs_filter *filter) {
  return gs_resolve(ev, gs_map_leaves(ev, value, if_passes, (void *)&filter));
}

gs_value gs_check_passes(gs_eval *ev, gs_value value, gs_filter *filter, const char *before,
                         const char *after) {
  gs_value failing = gs_none();
  bool can_pass = false;
  gs_values leaves = gs_leaves(ev, value);
  GS_EACH(leaf, leaves) {
    if (filter(*leaf))
      can_pass = true;
    else
      failing = *leaf;
  }
  if (failing.kind == GS_NONE || !can_pass) return can_pass ? value : failing;
  const char *text = gs_format(ev->context, "%s%s%s", before, gs_value_type_name(failing), after);
  gs_check(ev, gs_leaf_passes(ev, value, filter), (gs_message){.text = text});
  return gs_assume_passes(ev, value, filter);
}

static gs_value is_case(gs_eval *ev, gs_value leaf, void *wanted) {
  (void)ev;
  return gs_boolean(gs_identical(leaf, *(gs_value *)wanted));
}

static gs_values distinct_leaves(gs_eval *ev, gs_value choice) {
  gs_values distinct = {0};
  gs_values leaves = gs_leaves(ev, choice);
  GS_EACH(leaf, leaves) {
    bool is_new = true;
    GS_EACH(seen, distinct) is_new &= !gs_identical(*seen, *leaf);
    if (is_new) GS_PUSH(ev->scratch, distinct, *leaf);
    if (distinct.count > MOST_CASES)
      gs_reject(ev,
                "this value is one of more than %d, each of which would need its own code; keep "
                "plain numbers in a list or a gs.array instead",
                MOST_CASES);
  }
  return distinct;
}

gs_values gs_split(gs_eval *ev, gs_value choice, gs_case *handle, void *data) {
  gs_values cases = distinct_leaves(ev, choice);
  gs_span span = ev->span;
  gs_label done;
  gs_open_label(ev, &done);
  for (int i = 0; i < cases.count - 1; i++) {
    gs_value is_this = gs_resolve(ev, gs_map_leaves(ev, choice, is_case, &cases.items[i]));
    gs_mark fork = gs_begin_fork(ev, gs_to_node(ev, is_this, GS_BOOL));
    gs_jump(ev, &done, handle(ev, cases.items[i], data));
    gs_end_fork(ev, fork);
    gs_at(ev, span);
  }
  ev->forks++; // the last case is as conditional as the others
  gs_values last = handle(ev, gs_nth(cases, cases.count - 1), data);
  ev->forks--;
  return gs_close_label(ev, &done, last);
}
