// When a run-time index picks among many of the kernel's own numbers or booleans, they move to a
// local array: the elements of a list, of a list of rows, or one field of a list of records.
//
// A slot belongs to one cell for good, so moving a cell never overwrites another.
#include "dsl/eval/eval.h"

enum { MOST_IN_REGISTERS = 8 };

gs_value gs_place_of(gs_eval *ev, gs_value table, gs_value key) {
  gs_cell *cell = table.kind == GS_TABLE ? gs_find_field(table.table, key) : NULL;
  if (!cell || !gs_is_scalar(cell->value)) return gs_nil();
  gs_place *place = GS_NEW(ev->scratch, gs_place);
  *place = (gs_place){table.table, key, cell};
  return (gs_value){GS_PLACE, .place = place};
}

static bool is_place(gs_value leaf) {
  return leaf.kind == GS_PLACE;
}

static bool holds_constant(gs_value leaf) {
  return gs_is_known(leaf.place->cell->value);
}

// -1 if it has none.
static int home_array(const gs_cell *cell, gs_type type) {
  return cell->homes && cell->homes[type].kind == GS_STORED ? cell->homes[type].stored.local : -1;
}

static int new_array(gs_eval *ev, gs_type type, const char *name) {
  GS_PUSH(ev->context, ev->program->locals, (gs_ir_local){name, type, 0});
  GS_PUSH(ev->objects, ev->residents, (gs_cells){0});
  return ev->program->locals.count - 1;
}

static void give_home(gs_eval *ev, gs_cell *cell, int local) {
  gs_ir_local *array = &ev->program->locals.items[local];
  if (home_array(cell, array->type) == local) return;
  if (array->length == GS_LONGEST_LOCAL_ARRAY)
    gs_reject(ev, "a list that each sample has for itself can hold at most %d numbers",
              GS_LONGEST_LOCAL_ARRAY);
  // Its table may have counted on its old home.
  if (cell->position) ((gs_table *)cell->birth)->elements.local = 0;
  if (!cell->homes) cell->homes = GS_NEW_ARRAY(ev->objects, gs_value, GS_TYPE_COUNT);
  cell->homes[array->type] = (gs_value){
      GS_STORED, .stored = {local, (int16_t)array->length++, (int16_t)(array->type == GS_BOOL)}};
  GS_PUSH(ev->objects, ev->residents.items[local], cell);
}

// A new array also takes in the cells' old neighbours. Otherwise a matrix that is read by rows and
// by columns would move back and forth.
static int common_home(gs_eval *ev, gs_values places, gs_type type) {
  int local = home_array(places.items[0].place->cell, type);
  bool is_shared = local >= 0;
  GS_EACH(at, places) is_shared &= home_array(at->place->cell, type) == local;
  if (is_shared) return local;
  local = new_array(ev, type, places.items[0].place->cell->name);
  bool *is_left = GS_NEW_ARRAY(ev->scratch, bool, local + 1);
  ev->steps += local / 16;
  GS_EACH(at, places) {
    int old = home_array(at->place->cell, type);
    if (old >= 0) is_left[old] = true;
    give_home(ev, at->place->cell, local);
  }
  for (int old = 0; old < local; old++) {
    if (!is_left[old]) continue;
    GS_EACH(neighbour, ev->residents.items[old])
      if ((*neighbour)->birth->value.kind != GS_NONE) give_home(ev, *neighbour, local);
  }
  return local;
}

static gs_value load(gs_eval *ev, int local, gs_node *slot) {
  gs_type type = ev->program->locals.items[local].type;
  gs_node *node = gs_ir_emit(&ev->builder, GS_OP_LOCAL_LOAD, type, slot, NULL);
  node->slot = local;
  return gs_from_node(ev, node);
}

static void store(gs_eval *ev, int local, gs_node *slot, gs_value value) {
  gs_node *node = gs_to_node(ev, value, ev->program->locals.items[local].type);
  gs_ir_emit(&ev->builder, GS_OP_LOCAL_STORE, GS_VOID, slot, node)->slot = local;
}

static int move_to_array(gs_eval *ev, gs_values places, gs_type type) {
  int local = common_home(ev, places, type);
  GS_EACH(at, places) {
    gs_cell *cell = at->place->cell;
    gs_value home = cell->homes[type];
    if (gs_identical(cell->value, home)) continue;
    store(ev, local, gs_ir_integer(ev->program, home.stored.position), gs_read(ev, cell));
    gs_assign(ev, cell, home);
  }
  return local;
}

static gs_value slot_of(gs_eval *ev, gs_value leaf, void *unused) {
  (void)ev;
  (void)unused;
  return gs_integer(leaf.place->cell->value.stored.position);
}

static gs_node *position_of(gs_eval *ev, gs_value places) {
  return gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, places, slot_of, NULL)), GS_I64);
}

static gs_type type_for(gs_eval *ev, gs_values places, gs_values numbers) {
  GS_EACH(at, places) GS_PUSH(ev->scratch, numbers, at->place->cell->value);
  return gs_scalar_type(ev, numbers);
}

gs_value gs_load_place(gs_eval *ev, gs_value places) {
  if (!gs_all_leaves(places, is_place) || gs_all_leaves(places, holds_constant)) return gs_none();
  gs_values all = gs_leaves(ev, places);
  gs_type type = type_for(ev, all, (gs_values){0});
  if (all.count <= MOST_IN_REGISTERS || type == GS_VOID) return gs_none();
  int local = move_to_array(ev, all, type);
  return load(ev, local, position_of(ev, places));
}

bool gs_store_place(gs_eval *ev, gs_value places, gs_value value) {
  if (!gs_all_leaves(places, is_place)) return false;
  gs_values all = gs_leaves(ev, places);
  gs_type type = type_for(ev, all, gs_one(ev, value));
  if (all.count <= MOST_IN_REGISTERS || type == GS_VOID) return false;
  GS_EACH(at, all) gs_prepare_write(ev, at->place->table, at->place->key);
  int local = move_to_array(ev, all, type);
  store(ev, local, position_of(ev, places), value);
  return true;
}

bool gs_is_stored_in_order(gs_eval *ev, gs_table *list) {
  if (list->elements.local) return true;
  int length = gs_sequence_length(list);
  if (length <= MOST_IN_REGISTERS) return false;
  gs_value first = gs_find_field(list, gs_integer(1))->value;
  if (first.kind != GS_STORED) return false;
  gs_type type = ev->program->locals.items[first.stored.local].type;
  ev->steps += length / 4;
  GS_EACH(field, list->fields) {
    const gs_cell *cell = field->cell;
    if (!cell->position || cell->value.kind == GS_NIL) continue;
    if (home_array(cell, type) != first.stored.local ||
        !gs_identical(cell->value, cell->homes[type]) ||
        cell->value.stored.position != first.stored.position + cell->position - 1)
      return false;
  }
  list->elements.local = 1 + first.stored.local;
  list->elements.first_slot = first.stored.position;
  return true;
}

static gs_node *slot_in_order(gs_eval *ev, const gs_table *list, gs_node *position) {
  return gs_ir_binary(&ev->builder, GS_OP_ADD, position,
                      gs_ir_integer(ev->program, list->elements.first_slot));
}

gs_value gs_load_element(gs_eval *ev, const gs_table *list, gs_node *position) {
  return load(ev, list->elements.local - 1, slot_in_order(ev, list, position));
}

bool gs_store_element(gs_eval *ev, const gs_table *list, gs_node *position, gs_value value) {
  int local = list->elements.local - 1;
  gs_type type = ev->program->locals.items[local].type;
  gs_value stored = {GS_STORED, .stored = {local, 0, (int16_t)(type == GS_BOOL)}};
  if (list->aliases.count > 0 || list->may_be_captured ||
      gs_scalar_type(ev, GS_VALUES(ev, stored, value)) != type)
    return false;
  store(ev, local, slot_in_order(ev, list, position), value);
  return true;
}

int gs_reserve_array(gs_eval *ev, int local, gs_cells cells, gs_type type, const char *name) {
  if (local < 0 || ev->program->locals.items[local].type != type) local = new_array(ev, type, name);
  GS_EACH(cell, cells) {
    give_home(ev, *cell, local);
    if ((*cell)->value.kind == GS_NIL) gs_assign(ev, *cell, (*cell)->homes[type]);
  }
  return local;
}

gs_value gs_new_buffer(gs_eval *ev, gs_type type, int length, const char *name) {
  gs_table *table = gs_new_table(ev);
  table->name = name;
  gs_cells cells = {0};
  for (int i = 1; i <= length; i++) {
    gs_cell *cell = gs_make_field(ev, table, gs_integer(i));
    GS_PUSH(ev->scratch, cells, cell);
  }
  if (length > MOST_IN_REGISTERS)
    gs_reserve_array(ev, -1, cells, type, name);
  else
    GS_EACH(cell, cells) gs_assign(ev, *cell, gs_from_node(ev, gs_ir_zero(ev->program, type)));
  return gs_table_value(table);
}
