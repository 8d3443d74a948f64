// The state of the evaluated program: variables and tables, with a trail to undo writes by.
#include "dsl/eval/eval.h"
#include "dsl/host/pairs.h"

enum { MOST_UNINDEXED_FIELDS = 8 };

gs_values gs_values_of(gs_eval *ev, int count, const gs_value *items) {
  return (gs_values){gs_copy(ev->context, items, (size_t)count * sizeof *items), count, count};
}

gs_values gs_one(gs_eval *ev, gs_value value) {
  return gs_values_of(ev, 1, &value);
}

void gs_name(gs_value value, const char *name) {
  const char **own = NULL;
  if (value.kind == GS_DYNAMIC && !gs_has_flag(value.node, GS_IS_LEAF)) own = &value.node->name;
  if (value.kind == GS_TABLE) own = &value.table->name;
  if (value.kind >= GS_HOST_TABLE && value.kind <= GS_HOST_OTHER) own = &value.host->name;
  if (!own || *own) return;
  *own = name;
  if (value.kind != GS_TABLE) return;
  GS_EACH(field, value.table->fields) gs_name_member(value.table, field->key, field->cell->value);
}

void gs_name_member(const gs_table *table, gs_value key, gs_value value) {
  const char *name = key.kind == GS_STRING ? key.host->text : table->name;
  if (name) gs_name(value, name);
  if (key.kind != GS_STRING || value.kind != GS_DYNAMIC || value.node->name != name) return;
  if (!value.node->holder) value.node->holder = table->name;
}

void gs_assign(gs_eval *ev, gs_cell *cell, gs_value value) {
  // Nothing can be undone to a point between two writes of one epoch.
  if (cell->epoch != ev->epoch) GS_PUSH(ev->context, ev->trail, (gs_undo){cell, cell->value});
  cell->epoch = ev->epoch;
  cell->value = value;
}

void gs_undo_to(gs_eval *ev, int trail) {
  while (ev->trail.count > trail) {
    gs_undo undo = ev->trail.items[--ev->trail.count];
    undo.cell->value = undo.value;
  }
  ev->epoch++;
}

static void give_birth(gs_eval *ev, gs_cell *cell, gs_value value) {
  cell->birth = cell;
  cell->serial = ev->serial++;
  gs_assign(ev, cell, value);
}

gs_cell *gs_new_cell(gs_eval *ev, const char *name, gs_value value) {
  gs_cell *cell = GS_NEW(ev->context, gs_cell);
  cell->name = name;
  give_birth(ev, cell, value);
  return cell;
}

gs_value gs_read(gs_eval *ev, const gs_cell *cell) {
  return gs_unpoisoned(ev, cell->value);
}

gs_table *gs_new_table(gs_eval *ev) {
  gs_table *table = GS_NEW(ev->context, gs_table);
  give_birth(ev, &table->metatable, gs_nil());
  return table;
}

gs_cell *gs_find_field(gs_table *table, gs_value key) {
  if (key.kind == GS_NONE) return &table->metatable;
  if (table->fields.count > MOST_UNINDEXED_FIELDS) {
    const gs_field *field = gs_map_get(&table->index, gs_hash(key));
    if (!field) return NULL;
    if (gs_identical(field->key, key)) return field->cell;
  }
  GS_EACH(field, table->fields)
    if (gs_identical(field->key, key)) return field->cell;
  return NULL;
}

gs_cell *gs_make_field(gs_eval *ev, gs_table *table, gs_value key) {
  gs_cell *cell = gs_find_field(table, key);
  if (cell) return cell;
  cell = GS_NEW(ev->context, gs_cell);
  *cell = (gs_cell){.value = gs_nil(),
                    .birth = &table->metatable,
                    .name = key.kind == GS_STRING ? key.host->text : table->name};
  GS_PUSH(ev->context, table->fields, (gs_field){key, cell});
  // The arena keeps a list's old storage, so pointers into it stay good.
  if (table->fields.count > MOST_UNINDEXED_FIELDS)
    for (int i = table->index.count ? table->fields.count - 1 : 0; i < table->fields.count; i++)
      gs_map_put(ev->context, &table->index, gs_hash(table->fields.items[i].key),
                 &table->fields.items[i]);
  return cell;
}

void gs_prepare_write(gs_eval *ev, gs_table *table, gs_value key) {
  if (table->may_be_captured)
    gs_reject(ev, "on some paths this is a table captured from outside the kernel, which a kernel "
                  "cannot write to; copy it into a new table first");
  gs_value stale = gs_none();
  GS_EACH(alias, table->aliases) {
    if ((*alias)->metatable.value.kind == GS_NONE) continue;
    if (stale.kind == GS_NONE)
      stale = gs_poison_value(
          ev,
          "a run-time choice may have made this the same table as the one written at %s, so its "
          "value is not known here; copy the fields instead of sharing the table",
          gs_where(ev, ev->builder.span));
    gs_assign(ev, gs_make_field(ev, *alias, key), stale);
  }
}

static bool has_element(gs_table *table, uint64_t position) {
  const gs_cell *cell = gs_find_field(table, gs_integer((int64_t)position));
  return cell && cell->value.kind != GS_NIL;
}

static void note_element_write(gs_eval *ev, gs_table *table, uint64_t position, gs_value value) {
  if (!gs_is_scalar(value)) gs_note_insight(ev, table, GS_MISSED);
  bool appends =
      (position == 1 || has_element(table, position - 1)) && !has_element(table, position + 1);
  if (!appends && !has_element(table, position)) gs_note_insight(ev, table, GS_SKIPPED);
}

void gs_set_field(gs_eval *ev, gs_table *table, gs_value key, gs_value value) {
  gs_prepare_write(ev, table, key);
  if (key.kind == GS_INTEGER) note_element_write(ev, table, (uint64_t)key.integer, value);
  gs_cell *cell = gs_make_field(ev, table, key);
  gs_name_member(table, key, value);
  gs_assign(ev, cell, value);
}

gs_value gs_peek_field(gs_eval *ev, gs_value table, gs_value key) {
  if (table.kind == GS_HOST_TABLE)
    return key.kind == GS_NONE ? gs_host_metatable(ev, table) : gs_host_get(ev, table, key);
  const gs_cell *cell = gs_find_field(table.table, key);
  gs_value found = cell ? cell->value : gs_nil();
  if (key.kind == GS_INTEGER && !gs_is_scalar(found)) gs_note_insight(ev, table.table, GS_MISSED);
  return found;
}

gs_values gs_sorted_keys(gs_eval *ev, gs_value table) {
  if (table.kind == GS_HOST_TABLE) return gs_host_keys(ev, table);
  gs_note_insight(ev, table.table, GS_MISSED);
  gs_values sorted = {0};
  gs_values others = {0};
  lua_newtable(ev->L);
  GS_EACH(field, table.table->fields) {
    if (field->cell->value.kind == GS_NIL) continue;
    if (field->key.kind > GS_STRING) {
      GS_PUSH(ev->context, others, field->key);
      continue;
    }
    gs_push_host(ev, field->key);
    lua_pushboolean(ev->L, true);
    lua_rawset(ev->L, -3);
  }
  gs_pairs_push_keys(ev->L, -1);
  while (lua_rawgeti(ev->L, -1, sorted.count + 1) != LUA_TNIL) {
    gs_value key = gs_pop_host(ev);
    GS_PUSH(ev->context, sorted, key);
  }
  lua_pop(ev->L, 3);
  GS_EACH(key, others) GS_PUSH(ev->context, sorted, *key);
  return sorted;
}
