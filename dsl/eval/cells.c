// The state of the evaluated program: variables and tables, with a trail to undo writes by.
#include "dsl/eval/eval.h"
#include "dsl/host/pairs.h"

enum { MOST_UNINDEXED_FIELDS = 8, STEPS_A_TABLE = 4 };

static gs_values copy_values(gs_context *arena, int count, const gs_value *items) {
  gs_values copy = {GS_NEW_ARRAY(arena, gs_value, count), count, count};
  for (int i = 0; i < count; i++) copy.items[i] = items[i];
  return copy;
}

gs_values gs_values_of(gs_eval *ev, int count, const gs_value *items) {
  return copy_values(ev->scratch, count, items);
}

gs_values gs_one(gs_eval *ev, gs_value value) {
  return gs_values_of(ev, 1, &value);
}

gs_values gs_keep(gs_eval *ev, gs_values values) {
  return copy_values(ev->objects, values.count, values.items);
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

static void count_element(const gs_cell *cell, int change) {
  gs_kind kind = cell->value.kind;
  if (kind == GS_NIL || !cell->birth) return;
  gs_element_counts *elements = &((gs_table *)cell->birth)->elements;
  elements->count += change;
  elements->position_sum += (int64_t)change * cell->position;
  if (cell->position < 0 || kind == GS_POISON || !gs_all_leaves(cell->value, gs_is_not_nil))
    elements->irregular += change;
  elements->local = 0;
}

static void set_value(gs_cell *cell, gs_value value) {
  if (cell->position) count_element(cell, -1);
  cell->value = value;
  if (cell->position) count_element(cell, 1);
}

int gs_sequence_length(const gs_table *table) {
  int64_t count = table->elements.count;
  bool is_gapless = table->elements.position_sum == count * (count + 1) / 2;
  return is_gapless && table->elements.irregular == 0 ? (int)count : -1;
}

static gs_write *new_write(gs_eval *ev, gs_cell *cell, gs_value value, gs_write *previous) {
  gs_write *write = GS_NEW(ev->objects, gs_write);
  *write = (gs_write){cell, value, previous, previous ? previous->depth + 1 : 1};
  return write;
}

void gs_amend_edge(gs_eval *ev, gs_edge *edge, gs_cell *cell, gs_value value) {
  edge->trail = new_write(ev, cell, value, edge->trail);
}

// Only a cell's first write of an epoch needs an entry, and none if the epoch also made its owner.
void gs_assign(gs_eval *ev, gs_cell *cell, gs_value value) {
  if (cell->epoch != ev->epoch && (!cell->birth || cell->birth->serial < ev->epoch_serial))
    ev->trail = new_write(ev, cell, cell->value, ev->trail);
  cell->epoch = ev->epoch;
  set_value(cell, value);
}

void gs_begin_epoch(gs_eval *ev) {
  ev->epoch++;
  ev->epoch_serial = ev->serial;
}

void gs_undo_to(gs_eval *ev, const gs_write *trail) {
  for (; ev->trail != trail; ev->trail = ev->trail->previous) {
    gs_value written = ev->trail->cell->value;
    set_value(ev->trail->cell, ev->trail->value);
    ev->trail->value = written;
  }
  gs_begin_epoch(ev);
}

static void note_birth(gs_eval *ev, gs_cell *cell) {
  cell->birth = cell;
  ev->trail = new_write(ev, cell, gs_none(), ev->trail);
}

gs_cell *gs_new_cell(gs_eval *ev, const char *name, gs_value value) {
  gs_cell *cell = GS_NEW(ev->objects, gs_cell);
  *cell = (gs_cell){value, .name = name, .serial = ev->serial++, .epoch = ev->epoch};
  return cell;
}

gs_cell *gs_new_lasting_cell(gs_eval *ev, const char *name, gs_value value) {
  gs_cell *cell = gs_new_cell(ev, name, value);
  note_birth(ev, cell);
  return cell;
}

gs_value gs_read(gs_eval *ev, const gs_cell *cell) {
  return gs_unpoisoned(ev, cell->value);
}

gs_table *gs_new_table(gs_eval *ev) {
  ev->steps += STEPS_A_TABLE;
  gs_table *table = GS_NEW(ev->objects, gs_table);
  table->metatable = (gs_cell){gs_nil(), .serial = ev->serial++, .epoch = ev->epoch};
  note_birth(ev, &table->metatable);
  return table;
}

gs_cell *gs_find_field(gs_table *table, gs_value key) {
  if (key.kind == GS_NONE) return &table->metatable;
  if (table->index) {
    const gs_field *field = gs_map_get(table->index, gs_hash(key));
    if (!field) return NULL;
    if (gs_identical(field->key, key)) return field->cell;
  }
  GS_EACH(field, table->fields)
    if (gs_identical(field->key, key)) return field->cell;
  return NULL;
}

static int position_for(gs_value key) {
  if (key.kind == GS_INTEGER && key.integer > 0 && key.integer <= INT32_MAX)
    return (int)key.integer;
  return gs_is_known_number(key) ? -1 : 0;
}

gs_cell *gs_make_field(gs_eval *ev, gs_table *table, gs_value key) {
  gs_cell *cell = gs_find_field(table, key);
  if (cell) return cell;
  cell = GS_NEW(ev->objects, gs_cell);
  *cell = (gs_cell){.value = gs_nil(),
                    .birth = &table->metatable,
                    .name = key.kind == GS_STRING ? key.host->text : table->name,
                    .position = position_for(key)};
  ev->has_object_keys |= !gs_is_known(key);
  GS_PUSH(ev->objects, table->fields, (gs_field){key, cell});
  if (table->fields.count <= MOST_UNINDEXED_FIELDS) return cell;
  if (!table->index) table->index = GS_NEW(ev->objects, gs_map);
  // The arena keeps a list's old storage, so pointers into it stay good.
  for (int i = table->index->count ? table->fields.count - 1 : 0; i < table->fields.count; i++)
    gs_map_put(ev->objects, table->index, gs_hash(table->fields.items[i].key),
               &table->fields.items[i]);
  return cell;
}

void gs_prepare_write(gs_eval *ev, gs_table *table, gs_value key) {
  if (table->may_be_captured)
    gs_reject(ev, "on some paths this is a table captured from outside the kernel, which a kernel "
                  "cannot write to; copy it into a new table first");
  gs_value stale = gs_none();
  ev->steps += table->aliases.count;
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

static gs_values sort_keys(gs_eval *ev, const gs_table *table) {
  ev->steps += 8 * (int64_t)table->fields.count;
  gs_values sorted = {0};
  gs_values others = {0};
  lua_newtable(ev->L);
  GS_EACH(field, table->fields) {
    if (field->key.kind > GS_STRING) {
      GS_PUSH(ev->scratch, others, field->key);
      continue;
    }
    gs_push_host(ev, field->key);
    lua_pushboolean(ev->L, true);
    lua_rawset(ev->L, -3);
  }
  gs_pairs_push_keys(ev->L, -1);
  while (lua_rawgeti(ev->L, -1, sorted.count + 1) != LUA_TNIL) {
    gs_value key = gs_pop_host(ev);
    GS_PUSH(ev->scratch, sorted, key);
  }
  lua_pop(ev->L, 3);
  GS_EACH(key, others) GS_PUSH(ev->scratch, sorted, *key);
  return gs_keep(ev, sorted);
}

gs_key_order *gs_key_order_of(gs_eval *ev, gs_value table) {
  if (table.kind == GS_HOST_TABLE) {
    gs_host_keys(ev, table);
    return &table.host->order;
  }
  gs_table *own = table.table;
  gs_note_insight(ev, own, GS_MISSED);
  if (own->order.keys.count < own->fields.count) own->order = (gs_key_order){sort_keys(ev, own), 0};
  return &own->order;
}

bool gs_is_cleared(gs_value table, gs_value key) {
  return table.kind == GS_TABLE && gs_find_field(table.table, key)->value.kind == GS_NIL;
}

gs_values gs_sorted_keys(gs_eval *ev, gs_value table) {
  gs_values all = gs_key_order_of(ev, table)->keys, present = {0};
  ev->steps += all.count;
  GS_EACH(key, all)
    if (!gs_is_cleared(table, *key)) GS_PUSH(ev->scratch, present, *key);
  return present;
}
