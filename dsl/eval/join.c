// Turns shapes into JOINED values, and gives them their operands. Both go in the same order.
#include "dsl/eval/join.h"

static gs_type selector_type(const gs_shape *choice) {
  return choice->parts.count == 2 ? GS_BOOL : GS_I64;
}

static gs_node *add_joined(gs_eval *ev, gs_node *target, gs_type type, const char *name) {
  gs_node *joined = gs_ir_add_joined(&ev->builder, target, type);
  joined->name = name;
  return joined;
}

static gs_value instantiate(gs_eval *ev, gs_shape *shape, gs_node *target);

static gs_value instantiate_table(gs_eval *ev, gs_shape *shape, gs_node *target) {
  gs_table *table = shape->table = gs_new_table(ev);
  table->name = shape->name;
  table->is_copy = true;
  table->may_be_captured = shape->may_be_captured;
  GS_EACH(field, shape->parts) {
    gs_value value = instantiate(ev, *field, target);
    gs_name_member(table, (*field)->key, value);
    gs_assign(ev, gs_make_field(ev, table, (*field)->key), value);
  }
  return gs_table_value(table);
}

static gs_value instantiate_choice(gs_eval *ev, gs_shape *shape, gs_node *target) {
  gs_choice *choice = GS_NEW(ev->objects, gs_choice);
  choice->selector =
      add_joined(ev, target, selector_type(shape),
                 gs_format(ev->context, "which_%s", shape->name ? shape->name : "value"));
  choice->name = shape->name;
  GS_EACH(part, shape->parts) {
    gs_value option = instantiate(ev, *part, target);
    GS_PUSH(ev->objects, choice->options, option);
  }
  return (gs_value){GS_CHOICE, .choice = choice};
}

static gs_value instantiate(gs_eval *ev, gs_shape *shape, gs_node *target) {
  switch (shape->kind) {
  case GS_SHAPE_SCALAR: return gs_from_node(ev, add_joined(ev, target, shape->type, shape->name));
  case GS_SHAPE_TABLE: return instantiate_table(ev, shape, target);
  case GS_SHAPE_CHOICE: return instantiate_choice(ev, shape, target);
  default: return shape->value;
  }
}

static void link_aliases(gs_eval *ev, gs_table *a, gs_table *b) {
  if (!a || !b) return; // part of a shape that turned out to be poison
  GS_PUSH(ev->objects, a->aliases, b);
  GS_PUSH(ev->objects, b->aliases, a);
}

gs_values gs_enter_join(gs_join *join, gs_node *target) {
  gs_eval *ev = join->ev;
  gs_values carried = {0};
  for (int i = 0; i < join->shapes.count; i++) {
    gs_value value = instantiate(ev, join->shapes.items[i], target);
    value.is_padding = join->shapes.items[i]->is_padding;
    if (i < join->cells.count)
      gs_assign(ev, join->cells.items[i], value);
    else
      GS_PUSH(ev->scratch, carried, value);
  }
  GS_EACH(shape, join->tables) {
    GS_EACH(alias, (*shape)->aliases) link_aliases(ev, (*shape)->table, *alias);
    GS_EACH(twin, (*shape)->twins) link_aliases(ev, (*shape)->table, (*twin)->table);
  }
  return carried;
}

static gs_value to_selector(gs_eval *ev, gs_value leaf, void *choice) {
  (void)ev;
  int position = gs_option_of(choice, leaf);
  return selector_type(choice) == GS_BOOL ? gs_boolean(position) : gs_integer(position);
}

static gs_node *operand_for(gs_eval *ev, gs_value source, gs_type type) {
  return gs_to_node(ev, gs_resolve(ev, source), type);
}

static void connect(gs_eval *ev, gs_shape *shape, int edge, gs_node *jump) {
  gs_node *operand = NULL;
  gs_value source = shape->sources[edge];
  if (shape->kind == GS_SHAPE_SCALAR) operand = operand_for(ev, source, shape->type);
  if (shape->kind == GS_SHAPE_CHOICE)
    operand = operand_for(ev, gs_map_leaves(ev, source, to_selector, shape), selector_type(shape));
  if (operand) GS_PUSH(ev->context, jump->operands, operand);
  if (shape->kind == GS_SHAPE_STORED && !gs_identical(source, shape->value)) {
    gs_node *value = operand_for(ev, source, shape->type);
    gs_node *position = gs_ir_integer(ev->program, shape->value.stored.position);
    gs_ir_emit(&ev->builder, GS_OP_LOCAL_STORE, GS_VOID, position, value)->slot =
        shape->value.stored.local;
  }
}

static void list_varying(gs_eval *ev, gs_shapes shapes, gs_shapes *varying) {
  GS_EACH(shape, shapes) {
    if ((*shape)->kind == GS_SHAPE_SAME) continue;
    GS_PUSH(ev->scratch, *varying, *shape);
    list_varying(ev, (*shape)->parts, varying);
  }
}

void gs_connect_edges(gs_join *join) {
  gs_eval *ev = join->ev;
  gs_shapes varying = {0};
  list_varying(ev, join->shapes, &varying);
  gs_builder resumed = ev->builder;
  ev->is_live = true;
  for (int e = 0; e < join->edges.count; e++) {
    gs_node *jump = join->edges.items[e].jump;
    if (!jump) continue;
    // Conversions go just before the jump, which is the last node of its region.
    ev->builder.region = jump->region;
    ev->builder.span = jump->span;
    jump->region->nodes.count--;
    GS_EACH(shape, varying) connect(ev, *shape, e, jump);
    gs_ir_append(&ev->builder, jump);
  }
  ev->builder = resumed;
}
