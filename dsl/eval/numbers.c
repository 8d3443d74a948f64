// Numbers and booleans on their way to and from the IR.
#include "dsl/eval/eval.h"

#include <math.h>

gs_value gs_from_node(gs_eval *ev, gs_node *node) {
  if (gs_is_constant(node)) {
    if (node->type == GS_BOOL) return gs_boolean(node->integer);
    if (node->type == GS_I64) return gs_integer(node->integer);
    if (node->type == ev->program->real) return gs_float(node->number);
  }
  return (gs_value){GS_DYNAMIC, .node = node};
}

static gs_node *own_node(gs_eval *ev, gs_value value, gs_type type) {
  switch (value.kind) {
  case GS_BOOLEAN: return gs_ir_bool(ev->program, value.integer);
  case GS_INTEGER: return gs_ir_integer(ev->program, value.integer);
  case GS_FLOAT: return gs_ir_float(ev->program, type, value.number);
  case GS_DYNAMIC: return value.node;
  case GS_STORED: {
    const gs_ir_local *local = &ev->program->locals.items[value.stored.local];
    gs_node *load = gs_ir_emit(&ev->builder, GS_OP_LOCAL_LOAD, local->type,
                               gs_ir_integer(ev->program, value.stored.position), NULL);
    load->slot = value.stored.local;
    return load;
  }
  default: return gs_ir_zero(ev->program, type); // on a path that never uses it
  }
}

gs_node *gs_to_node(gs_eval *ev, gs_value value, gs_type type) {
  return gs_ir_convert(&ev->builder, own_node(ev, value, type), type);
}

gs_type gs_common_type(gs_eval *ev, gs_values numbers, bool is_float) {
  gs_type widest = GS_I64;
  GS_EACH(number, numbers) {
    gs_type type = number->kind == GS_DYNAMIC ? number->node->type : GS_I64;
    if (number->kind == GS_STORED) type = ev->program->locals.items[number->stored.local].type;
    if (type > widest) widest = type;
    is_float |= number->kind == GS_FLOAT;
  }
  return is_float && widest == GS_I64 ? ev->program->real : widest;
}

gs_type gs_scalar_type(gs_eval *ev, gs_values values) {
  int booleans = 0;
  GS_EACH(value, values) {
    if (!gs_is_scalar(*value)) return GS_VOID;
    booleans += gs_is_boolean(*value);
  }
  if (booleans == 0) return gs_common_type(ev, values, false);
  return booleans == values.count ? GS_BOOL : GS_VOID;
}

static gs_value parsed(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  return gs_parse_numeral(ev, leaf);
}

static gs_value parsed_as_float(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  gs_value number = gs_parse_numeral(ev, leaf);
  return leaf.kind == GS_STRING && number.kind == GS_INTEGER ? gs_float((double)number.integer)
                                                             : number;
}

gs_value gs_numerals_to_floats(gs_eval *ev, gs_value value) {
  return gs_map_leaves(ev, value, parsed_as_float, NULL);
}

gs_value gs_need_number(gs_eval *ev, gs_value value, const char *what) {
  gs_reject_message(ev, value);
  if (gs_is_number(value) || value.kind == GS_STRING || value.kind == GS_CHOICE)
    value = gs_resolve(ev, gs_map_leaves(ev, value, parsed, NULL));
  if (value.kind == GS_CHOICE)
    value = gs_check_passes(ev, value, gs_is_number,
                            gs_format(ev->context, "%s must be a number, not a ", what), " value");
  if (gs_is_number(value)) return value;
  gs_raise(ev, "%s must be a number, not a %s value", what,
           gs_value_type_name(gs_nth(gs_leaves(ev, value), 0)));
  return gs_integer(1);
}

gs_node *gs_whole_to_integer(gs_eval *ev, gs_node *whole) {
  gs_node *node = gs_ir_new(&ev->builder, GS_OP_TO_INT, GS_I64, whole, NULL, NULL);
  gs_node *folded = gs_fold(&ev->builder, node);
  if (folded) return folded;
  node->slot = gs_add_site(
      ev, (gs_message){"the number \1 has no integer representation", .numbers = {whole}});
  return gs_ir_append(&ev->builder, node);
}

gs_node *gs_converted_float(gs_value number) {
  return number.kind == GS_DYNAMIC && number.node->op == GS_OP_TO_INT ? gs_operand(number.node, 0)
                                                                      : NULL;
}

// Only conversions that are still in use get a check. The assumption keeps them in use until then.
void gs_rely_on_integer(gs_eval *ev, gs_value number) {
  if (!ev->is_live || number.kind != GS_DYNAMIC || !gs_is_whole(number) ||
      gs_has_flag(number.node, GS_IS_LEAF))
    return;
  gs_node *holds =
      gs_ir_binary(&ev->builder, GS_OP_LE, gs_ir_integer(ev->program, INT64_MIN), number.node);
  gs_ir_emit(&ev->builder, GS_OP_ASSUME, GS_VOID, holds, NULL);
}

gs_value gs_need_integer(gs_eval *ev, gs_value value, const char *what) {
  value = gs_need_number(ev, value, what);
  if (!ev->is_live || gs_is_whole(value)) return ev->is_live ? value : gs_integer(1);
  lua_Integer exact = 0;
  if (value.kind == GS_FLOAT) {
    if (value.number == floor(value.number) && lua_numbertointeger(value.number, &exact))
      return gs_integer(exact);
    gs_raise(ev, "%s, %.14g, has no integer representation", what, value.number);
    return gs_integer(1);
  }
  if (value.node->op != GS_OP_FLOOR) {
    gs_node *is_whole = gs_ir_binary(
        &ev->builder, GS_OP_EQ, gs_ir_unary(&ev->builder, GS_OP_FLOOR, value.node), value.node);
    gs_check(ev, is_whole,
             (gs_message){gs_format(ev->context, "%s, \1, has no integer representation", what),
                          .numbers = {value.node}});
  }
  return ev->is_live ? gs_from_node(ev, gs_whole_to_integer(ev, value.node)) : gs_integer(1);
}

static gs_value leaf_truth(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  return gs_is_boolean(leaf) ? leaf : gs_boolean(gs_unpoisoned(ev, leaf).kind != GS_NIL);
}

gs_node *gs_truth(gs_eval *ev, gs_value value) {
  if (!ev->is_live) return gs_ir_bool(ev->program, false);
  return gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, value, leaf_truth, NULL)), GS_BOOL);
}

static bool fits_integer(double number) {
  return number >= -0x1p63 && number < 0x1p63;
}

// Lua compares an integer with a float exactly. Against a known float, an integer bound does that.
static gs_node *as_integer_bound(gs_eval *ev, gs_op op, double number, bool is_left) {
  if (!fits_integer(number) || (op == GS_OP_EQ && number != floor(number)))
    return gs_ir_float(ev->program, GS_F64, number);
  return gs_ir_integer(ev->program,
                       (int64_t)((op == GS_OP_LT) == is_left ? floor(number) : ceil(number)));
}

// Such comparisons ask whether math.floor and its like gave infinity, NaN or a huge float.
static gs_value unconverted(gs_eval *ev, gs_value number, gs_value other) {
  gs_node *whole = gs_converted_float(number);
  if (!whole) return number;
  if (other.kind == GS_FLOAT && !fits_integer(other.number))
    return gs_from_node(ev, gs_ir_convert(&ev->builder, whole, GS_F64));
  bool is_float = other.kind == GS_DYNAMIC && !gs_is_whole(other);
  return is_float || gs_identical(number, other) ? gs_from_node(ev, whole) : number;
}

static gs_node *comparand(gs_eval *ev, gs_op op, gs_value value, gs_value other, bool is_left) {
  if (value.kind == GS_FLOAT && gs_is_whole(other))
    return as_integer_bound(ev, op, value.number, is_left);
  if (value.kind == GS_FLOAT && other.kind == GS_FLOAT)
    return gs_ir_float(ev->program, GS_F64, value.number);
  gs_type type = gs_common_type(ev, GS_VALUES(ev, value, other), false);
  int64_t exact = type == GS_F32 ? 1 << 24 : (int64_t)1 << 53;
  bool converts = value.kind == GS_INTEGER && other.kind == GS_DYNAMIC && value.integer >= -exact &&
                  value.integer <= exact;
  return gs_to_node(ev, value, gs_is_whole(value) && !converts ? GS_I64 : type);
}

gs_node *gs_compare_numbers(gs_eval *ev, gs_op op, gs_value first, gs_value second) {
  gs_value a = unconverted(ev, first, second);
  gs_value b = unconverted(ev, second, first);
  gs_node *left = comparand(ev, op, a, b, true);
  gs_node *right = comparand(ev, op, b, a, false);
  // A known float that gave no integer bound compares alike with every integer.
  if (a.kind == GS_FLOAT && gs_is_float(left->type) && gs_is_whole(b))
    right = gs_ir_integer(ev->program, 0);
  if (b.kind == GS_FLOAT && gs_is_float(right->type) && gs_is_whole(a))
    left = gs_ir_integer(ev->program, 0);
  gs_node *result = gs_ir_binary(&ev->builder, op, left, right);
  if (gs_is_constant(result)) gs_rely_on_integer(ev, gs_is_known(a) ? b : a);
  return result;
}
