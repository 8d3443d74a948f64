// Keeps `for i = 1, 1000 do path[i] = ... end` a loop, although it grows a list.
//
// The loop has just been unrolled, which shows the elements that it adds. If it never noticed that
// one was still missing, they can as well exist from the start, in a local array.
#include "dsl/eval/eval.h"

#include <stdlib.h>

// Fewer elements are better off in registers, unless an enclosing loop multiplies them.
enum { FEWEST_ELEMENTS = 65, FEWEST_IN_ROW = 9, FEWEST_IN_ALL_ROWS = 129 };

typedef struct filled_list {
  gs_table *table;
  GS_LIST(gs_field) elements; // old and new
  gs_type type;
  bool is_measured;
} filled_list;

typedef struct outcome {
  gs_cell *cell;
  gs_value value;
} outcome;

typedef struct fill {
  gs_eval *ev;
  gs_loop *loop;
  const gs_checkpoint *start;
  GS_LIST(outcome) outcomes; // what the loop leaves in each older cell that it writes
  GS_LIST(filled_list) lists;
  int added;
  gs_loop *rows; // the outermost loop that is being unrolled around it
} fill;

// A loop asks only about tables that are older than it, and only whether an insight came after its
// start.
void gs_note_insight(gs_eval *ev, gs_table *table, gs_insight_kind kind) {
  int *latest = &table->insights[kind];
  if (!ev->loops || table->metatable.serial >= ev->epoch_serial || *latest > ev->saved_insights)
    return;
  GS_PUSH(ev->objects, ev->insights, (gs_insight){table, kind, *latest});
  *latest = ev->insights.count;
}

static bool has_insight(const fill *f, const gs_table *table, gs_insight_kind kind) {
  return table->insights[kind] > f->start->insights;
}

static int by_key(const void *a, const void *b) {
  int64_t left = ((const gs_field *)a)->key.integer;
  int64_t right = ((const gs_field *)b)->key.integer;
  return (left > right) - (left < right);
}

// `was_nil` has the cells that were nil before the loop.
static bool add_list(fill *f, gs_table *table, const gs_map *was_nil) {
  if (table->elements.count == 0) return true;
  filled_list list = {table, .is_measured = has_insight(f, table, GS_MEASURED)};
  f->ev->steps += table->fields.count;
  gs_values numbers = {0};
  int added = 0;
  GS_EACH(field, table->fields) {
    if (field->key.kind != GS_INTEGER || field->cell->value.kind == GS_NIL) continue;
    added += gs_map_get(was_nil, (uintptr_t)field->cell) != NULL;
    GS_PUSH(f->ev->scratch, list.elements, *field);
    GS_PUSH(f->ev->scratch, numbers, field->cell->value);
  }
  if (added == 0) return true;
  list.type = gs_scalar_type(f->ev, numbers);
  if (list.type == GS_VOID) return false;
  qsort(list.elements.items, (size_t)numbers.count, sizeof(gs_field), by_key);
  GS_PUSH(f->ev->scratch, f->lists, list);
  f->added += added;
  bool has_unsure_length = list.is_measured && has_insight(f, table, GS_SKIPPED);
  return !has_insight(f, table, GS_MISSED) && !has_insight(f, table, GS_COPIED) &&
         !has_unsure_length && numbers.count <= GS_LONGEST_LOCAL_ARRAY;
}

static bool survey(fill *f) {
  gs_eval *ev = f->ev;
  gs_map seen = {0};
  gs_map was_nil = {0};
  GS_LIST(gs_table *) grown = {0};
  int added = 0;
  GS_LIST(const gs_write *) writes = {0};
  for (const gs_write *write = ev->trail; write != f->start->mark.trail; write = write->previous) {
    const gs_cell *owner = write->cell->birth ? write->cell->birth : write->cell;
    if (owner->serial < f->start->mark.serial) GS_PUSH(ev->scratch, writes, write);
  }
  while (writes.count > 0) {
    const gs_write *write = writes.items[--writes.count];
    gs_cell *cell = write->cell;
    if (gs_map_get(&seen, (uintptr_t)cell)) continue;
    gs_map_put(ev->scratch, &seen, (uintptr_t)cell, cell);
    GS_PUSH(ev->scratch, f->outcomes, (outcome){cell, cell->value});
    if (!cell->position || write->value.kind != GS_NIL) continue;
    added++;
    gs_map_put(ev->scratch, &was_nil, (uintptr_t)cell, cell);
    gs_table *table = (gs_table *)cell->birth;
    if (gs_map_get(&seen, (uintptr_t)&table->fields)) continue;
    gs_map_put(ev->scratch, &seen, (uintptr_t)&table->fields, table);
    GS_PUSH(ev->scratch, grown, table);
  }
  if (added < FEWEST_IN_ROW) return false;
  GS_EACH(table, grown)
    if (!add_list(f, *table, &was_nil)) return false;
  return true;
}

// A list that is older than an enclosing unrolled loop is left to that loop.
static bool is_worthwhile(fill *f) {
  if (f->lists.count == 0) return false;
  int length = f->added / f->lists.count;
  double total = length;
  for (gs_loop *outer = f->loop->outer; outer; outer = outer->outer) {
    if (!outer->is_probing || outer->must_unroll) continue;
    GS_EACH(list, f->lists)
      if (list->table->metatable.serial < outer->first_serial) return false;
    if (outer->turns > 0) total *= (double)outer->turns;
    f->rows = outer;
  }
  return length >= FEWEST_ELEMENTS || (length >= FEWEST_IN_ROW && total >= FEWEST_IN_ALL_ROWS);
}

static bool is_no_object(gs_value value) {
  return gs_is_known(value) || gs_is_scalar(value);
}

static bool leaves_lists_behind(const fill *f, const gs_label *label, const gs_edge *edge) {
  GS_EACH(list, f->lists)
    if (list->table->metatable.serial < label->serial) return false;
  GS_EACH(value, edge->values)
    if (!gs_all_leaves(*value, is_no_object)) return false;
  return true;
}

static int first_new_edge(const fill *f, const gs_label *label) {
  int first = label->edges.count;
  while (first > 0 && label->edges.items[first - 1].serial >= f->start->mark.serial) first--;
  return first;
}

// A way out before the last turn must not take the half-filled lists along.
static bool ends_filled(const fill *f) {
  for (const gs_label *label = f->ev->labels; label; label = label->outer)
    for (int i = first_new_edge(f, label); i < label->edges.count; i++)
      if (!leaves_lists_behind(f, label, &label->edges.items[i])) return false;
  return f->loop->exit.is_reached;
}

// They could still get out through an upvalue.
static void poison_on_early_exits(const fill *f, const filled_list *list) {
  gs_eval *ev = f->ev;
  gs_value poison = gs_poison_value(
      ev, "the loop at %s may have left this list half filled; fill it to its full length first",
      gs_where(ev, f->loop->span));
  for (const gs_label *label = ev->labels; label; label = label->outer)
    for (int i = first_new_edge(f, label); i < label->edges.count; i++)
      GS_EACH(element, list->elements)
        gs_amend_edge(ev, &label->edges.items[i], element->cell, poison);
}

static void prepare_list(const fill *f, const filled_list *list) {
  gs_eval *ev = f->ev;
  gs_cells cells = {0};
  if (list->is_measured) {
    gs_value length = gs_raw_length(ev, gs_table_value(list->table));
    list->table->length = gs_new_cell(ev, "length", length);
  }
  GS_EACH(element, list->elements) {
    if (element->cell->value.kind == GS_NIL) gs_prepare_write(ev, list->table, element->key);
    GS_PUSH(ev->scratch, cells, element->cell);
  }
  gs_loop *rows = f->lists.count == 1 ? f->rows : NULL;
  int local =
      gs_reserve_array(ev, rows ? rows->rows_array - 1 : -1, cells, list->type, list->table->name);
  if (rows) rows->rows_array = local + 1;
}

static void roll(void *data) {
  const fill *f = data;
  gs_eval *ev = f->ev;
  GS_EACH(list, f->lists) prepare_list(f, list);
  gs_make_loop(ev);
  GS_EACH(list, f->lists)
    if (has_insight(f, list->table, GS_COPIED)) gs_reject(ev, "a half-filled list was copied");
  const gs_stat *statement = f->loop->exit.statement;
  gs_close_label(ev, &f->loop->exit, (gs_values){0});
  gs_open_label(ev, &f->loop->exit);
  f->loop->exit.statement = statement;
  GS_EACH(list, f->lists) poison_on_early_exits(f, list);
  GS_EACH(left, f->outcomes) {
    if (gs_is_known(left->value))
      gs_assign(ev, left->cell, left->value);
    else if (left->value.kind != GS_POISON)
      gs_unpoisoned(ev, left->cell->value);
  }
}

bool gs_roll_if_filling(gs_eval *ev, gs_loop *loop, const gs_checkpoint *start) {
  fill f = {.ev = ev, .loop = loop, .start = start};
  bool has_code = start->mark.region->nodes.count > start->mark.position;
  if (!has_code || !survey(&f) || !is_worthwhile(&f) || !ends_filled(&f)) return true;
  gs_restore(ev, start);
  bool is_rolled = gs_protect(ev->context, roll, &f);
  GS_EACH(list, f.lists) list->table->length = NULL;
  if (!is_rolled && ev->is_exhausted) gs_rethrow(ev->context);
  if (!is_rolled) gs_restore(ev, start);
  return is_rolled;
}
