// gs.noinline. Each call is evaluated in place like any other, so it means the same, but between
// two markers, and with its numbers behind barriers that folding cannot see through. Calls with
// arguments of one shape then leave the same code, of which passes/outline.c keeps one copy.
#include "dsl/eval/eval.h"

typedef struct hidden_field {
  gs_cell *cell;
  gs_value before, after;
} hidden_field;

typedef struct barrier {
  gs_eval *ev;
  gs_map seen; // tables
  GS_LIST(hidden_field) fields;
} barrier;

static gs_value hide(barrier *b, gs_value value, bool hides_integers);

// A table's known integers stay known: they are often its sizes.
static void hide_fields(barrier *b, gs_table *table) {
  if (gs_map_get(&b->seen, (uintptr_t)table)) return;
  gs_map_put(b->ev->scratch, &b->seen, (uintptr_t)table, table);
  GS_EACH(field, table->fields) {
    hidden_field own = {field->cell, field->cell->value, hide(b, field->cell->value, false)};
    if (gs_identical(own.before, own.after)) continue;
    gs_name_member(table, field->key, own.after);
    gs_assign(b->ev, own.cell, own.after);
    GS_PUSH(b->ev->scratch, b->fields, own);
  }
}

static gs_value hide(barrier *b, gs_value value, bool hides_integers) {
  gs_eval *ev = b->ev;
  gs_spend(ev);
  if (value.kind == GS_TABLE) hide_fields(b, value.table);
  if (value.kind != GS_DYNAMIC && value.kind != GS_FLOAT &&
      !(value.kind == GS_INTEGER && hides_integers))
    return value;
  gs_type type = gs_scalar_type(ev, gs_one(ev, value));
  gs_node *node = gs_to_node(ev, value, type);
  value.kind = GS_DYNAMIC;
  value.node = gs_ir_emit(&ev->builder, GS_OP_BARRIER, type, node, NULL);
  return value;
}

// The caller still knows what it knew of the fields that the function has left alone.
static void restore_fields(const barrier *b) {
  GS_EACH(field, b->fields)
    if (gs_identical(field->cell->value, field->after))
      gs_assign(b->ev, field->cell, field->before);
}

typedef struct exporter {
  gs_eval *ev;
  gs_map seen; // tables
  const gs_node *begin;
  gs_node *end;
} exporter;

static bool keep(exporter *e, gs_node *node) {
  if (gs_has_flag(node, GS_IS_LEAF) || node->id < e->begin->id) return false;
  GS_PUSH(e->ev->context, e->end->operands, node);
  return true;
}

// All that the call has made and the caller can reach is a result, whether or not this one uses it.
static gs_value export(exporter *e, gs_value value) {
  gs_eval *ev = e->ev;
  gs_spend(ev);
  if (value.kind == GS_DYNAMIC && keep(e, value.node))
    value.node = gs_ir_emit(&ev->builder, GS_OP_BARRIER, value.node->type, value.node, NULL);
  if (value.kind == GS_CHOICE) {
    keep(e, value.choice->selector);
    GS_EACH(option, value.choice->options) export(e, *option);
  }
  if (value.kind != GS_TABLE || gs_map_get(&e->seen, (uintptr_t)value.table)) return value;
  gs_map_put(ev->scratch, &e->seen, (uintptr_t)value.table, value.table);
  GS_EACH(field, value.table->fields) {
    gs_value exported = export(e, field->cell->value);
    if (!gs_identical(exported, field->cell->value)) gs_assign(ev, field->cell, exported);
  }
  return value;
}

gs_values gs_builtin_call_outlined(gs_eval *ev, gs_values call) {
  gs_value callee = call.items[0];
  gs_values arguments = gs_values_of(ev, call.count - 1, call.items + 1);
  const gs_function *function = gs_function_of(ev, callee);
  if (!function || ev->is_combining) return gs_call(ev, callee, arguments);
  barrier hidden = {.ev = ev};
  GS_EACH(argument, arguments) *argument = hide(&hidden, *argument, true);

  ev->builder.span = function->span; // so that no message inside depends on the caller
  gs_node *begin = gs_ir_emit(&ev->builder, GS_OP_BEGIN_CALL, GS_VOID, NULL, NULL);
  const gs_host *wrapper = ev->frame->closure->host;
  begin->name = function->name || !wrapper ? function->name : wrapper->name;
  ev->program->first_twin = begin->id; // the function must not share its callers' values
  begin->integer = ev->program->locals.count;
  gs_values results = gs_call(ev, callee, arguments);
  if (!ev->is_live) return results;
  restore_fields(&hidden);

  exporter e = {ev, .begin = begin,
                .end = gs_ir_emit(&ev->builder, GS_OP_END_CALL, GS_VOID, NULL, NULL)};
  e.end->target = begin;
  ev->program->first_twin = e.end->id;
  results = gs_values_of(ev, results.count, results.items);
  GS_EACH(result, results) *result = export(&e, *result);
  GS_EACH(argument, arguments) export(&e, *argument);
  return results;
}
