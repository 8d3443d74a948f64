// --trap-nan: a check after each operation that could make a NaN from operands that are none.
#include "dsl/eval/eval.h"

#include <math.h>

static bool is_ordinary_constant(gs_value value) {
  if (value.kind == GS_INTEGER) return value.integer != 0;
  return value.kind == GS_FLOAT && isnormal((float)value.number);
}

static bool may_make_nan(gs_op op, gs_value a, gs_value b) {
  if (op == GS_OP_NEG || op == GS_OP_ABS) return false;
  return op > GS_OP_DIV || !(is_ordinary_constant(a) || is_ordinary_constant(b));
}

// Bytes 1 and 2 stand for the operands.
static const char *spelling(gs_eval *ev, gs_op op) {
  switch (op) {
  case GS_OP_POW: return "(\1) ^ \2";
  case GS_OP_FLOOR_DIV: return "\1 // \2";
  case GS_OP_REM: return "fmod(\1, \2)";
  default: break;
  }
  const gs_op_info *info = &gs_ops[op];
  if (info->symbol) return gs_format(ev->context, "\1 %s \2", info->symbol);
  return gs_format(ev->context, "%s(\1%s)", info->name, info->operand_count == 2 ? ", \2" : "");
}

// The check's own position is the model's. To the model, the harness is Lua itself.
static const char *place_in_library(gs_eval *ev) {
  const gs_source *source = ev->span.source;
  if (source == ev->builder.span.source || source->role == GS_ROLE_HARNESS) return "";
  return gs_format(ev->context, " in %s:%d", source->name, ev->span.line);
}

gs_value gs_trap_nan(gs_eval *ev, gs_op op, gs_value a, gs_value b, gs_value result) {
  if (!ev->program->traps_nan || !ev->is_live || gs_is_whole(result) || !may_make_nan(op, a, b) ||
      (result.kind == GS_FLOAT && !isnan(result.number)))
    return result;
  gs_type type = result.kind == GS_FLOAT ? GS_F64 : result.node->type;
  gs_message message = {
      gs_format(ev->context, "a NaN is made by %s%s", spelling(ev, op), place_in_library(ev)),
      .numbers = {gs_to_node(ev, a, type), gs_to_node(ev, b, type)}};
  gs_node *trap = gs_ir_new(&ev->builder, GS_OP_TRAP_NAN, GS_VOID, gs_to_node(ev, result, type),
                            message.numbers[0], message.numbers[1]);
  trap->slot = gs_add_site(ev, message);
  GS_LAST(ev->program->sites).is_essential = true;
  gs_ir_append(&ev->builder, trap);
  return result;
}
