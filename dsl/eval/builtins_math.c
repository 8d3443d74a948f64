// Mathematical functions and conversions, inside kernels.
#include "dsl/eval/eval.h"

#include <inttypes.h>
#include <math.h>

static gs_value number_argument(gs_eval *ev, gs_values arguments, int index, const char *function) {
  return gs_need_number(ev, gs_numerals_to_floats(ev, gs_nth(arguments, index)),
                        gs_format(ev->scratch, "argument %d of '%s'", index + 1, function));
}

static gs_values result(gs_eval *ev, gs_node *node) {
  return gs_one(ev, gs_from_node(ev, node));
}

gs_values gs_call_math(gs_eval *ev, gs_op op, gs_values arguments) {
  bool is_binary = gs_ops[op].operand_count == 2;
  gs_value a = number_argument(ev, arguments, 0, gs_ops[op].name);
  gs_value b = is_binary ? number_argument(ev, arguments, 1, gs_ops[op].name) : a;
  if (!ev->is_live) return (gs_values){0};
  bool is_known = gs_is_known(a) && gs_is_known(b);
  bool stays_whole = gs_ops[op].flags & GS_TAKES_INT && gs_is_whole(a) && gs_is_whole(b);
  gs_type type = stays_whole ? GS_I64
                 : is_known  ? GS_F64
                             : gs_common_type(ev, GS_VALUES(ev, a, b), true);
  if (op == GS_OP_REM && stays_whole) {
    gs_node *is_zero = gs_compare_numbers(ev, GS_OP_EQ, b, gs_integer(0));
    gs_check(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, is_zero),
             (gs_message){.text = "bad argument #2 to 'fmod' (zero)"});
    if (!ev->is_live) return (gs_values){0};
  }
  gs_node *first = gs_to_node(ev, a, type);
  gs_node *node = is_binary ? gs_ir_binary(&ev->builder, op, first, gs_to_node(ev, b, type))
                            : gs_ir_unary(&ev->builder, op, first);
  gs_value value = is_known && !stays_whole ? gs_float(node->number) : gs_from_node(ev, node);
  return gs_one(ev, gs_trap_nan(ev, op, a, b, value));
}

static gs_values rounded(gs_eval *ev, gs_op op, gs_values arguments) {
  gs_value number = number_argument(ev, arguments, 0, gs_ops[op].name);
  if (gs_is_whole(number)) return gs_one(ev, number);
  gs_value whole = gs_nth(gs_call_math(ev, op, gs_one(ev, number)), 0);
  if (whole.kind == GS_DYNAMIC) return result(ev, gs_whole_to_integer(ev, whole.node));
  return gs_one(ev, whole.number >= -0x1p63 && whole.number < 0x1p63
                        ? gs_integer((int64_t)whole.number)
                        : whole);
}

static gs_values builtin_floor(gs_eval *ev, gs_values arguments) {
  return rounded(ev, GS_OP_FLOOR, arguments);
}
static gs_values builtin_ceil(gs_eval *ev, gs_values arguments) {
  return rounded(ev, GS_OP_CEIL, arguments);
}
static gs_values builtin_truncate(gs_eval *ev, gs_values arguments) {
  return rounded(ev, GS_OP_TRUNC, arguments);
}

static bool is_number_or_nil(gs_value leaf) {
  return gs_is_number(leaf) || leaf.kind == GS_NIL;
}

// Lua compares with `<`, and so takes strings and objects too.
static gs_value comparable(gs_eval *ev, gs_values arguments, int index, const char *function) {
  gs_value value = gs_nth(arguments, index);
  return gs_all_leaves(value, is_number_or_nil) ? number_argument(ev, arguments, index, function)
                                                : value;
}

static gs_values extreme(gs_eval *ev, gs_values arguments, const char *name, bool is_greatest) {
  if (arguments.count == 1) return arguments;
  gs_value best = comparable(ev, arguments, 0, name);
  for (int i = 1; i < arguments.count && ev->is_live; i++) {
    gs_value next = comparable(ev, arguments, i, name);
    ev->operands[0] = ev->operands[1] = NULL;
    // The result is continuous, so its comparison is no jump to a derivative.
    gs_value held = gs_detached(ev, best), other = gs_detached(ev, next);
    gs_value is_better =
        gs_operate(ev, GS_OPERATOR_LT, is_greatest ? held : other, is_greatest ? other : held);
    best = gs_resolve(ev, gs_choose(ev, gs_truth(ev, is_better), GS_VALUES(ev, best, next), NULL));
  }
  return gs_one(ev, best);
}

static gs_values builtin_min(gs_eval *ev, gs_values arguments) {
  return extreme(ev, arguments, "min", false);
}
static gs_values builtin_max(gs_eval *ev, gs_values arguments) {
  return extreme(ev, arguments, "max", true);
}

static gs_node *fits_integer(gs_eval *ev, gs_node *number) {
  gs_builder *builder = &ev->builder;
  gs_node *above =
      gs_ir_binary(builder, GS_OP_LE, gs_ir_float(ev->program, number->type, -0x1p63), number);
  gs_node *below =
      gs_ir_binary(builder, GS_OP_LT, number, gs_ir_float(ev->program, number->type, 0x1p63));
  return gs_ir_binary(builder, GS_OP_AND, above, below);
}

static gs_value leaf_number_type(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  if (!gs_is_number(leaf)) return gs_nil();
  gs_values names = GS_VALUES(ev, gs_string(ev, "float"), gs_string(ev, "integer"));
  gs_node *whole = gs_converted_float(leaf);
  if (whole) return gs_choose(ev, fits_integer(ev, whole), names, NULL);
  gs_rely_on_integer(ev, leaf);
  return names.items[gs_is_whole(leaf)];
}

static gs_values builtin_number_type(gs_eval *ev, gs_values arguments) {
  gs_value value = gs_any_argument(ev, arguments, 0, "type");
  return gs_one(ev, gs_map_leaves(ev, value, leaf_number_type, NULL));
}

static gs_value leaf_to_number(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  leaf = gs_parse_numeral(ev, leaf);
  return gs_is_number(leaf) ? leaf : gs_nil();
}

static gs_values builtin_to_number(gs_eval *ev, gs_values arguments) {
  gs_value value = gs_any_argument(ev, arguments, 0, "tonumber");
  return gs_one(ev, gs_resolve(ev, gs_map_leaves(ev, value, leaf_to_number, NULL)));
}

static gs_value leaf_to_integer(gs_eval *ev, gs_value leaf, void *unused) {
  leaf = leaf_to_number(ev, leaf, unused);
  gs_node *whole = gs_converted_float(leaf);
  if (leaf.kind == GS_NIL || (gs_is_whole(leaf) && !whole)) {
    gs_rely_on_integer(ev, leaf);
    return leaf;
  }
  gs_builder *builder = &ev->builder;
  gs_node *number = whole                   ? whole
                    : leaf.kind == GS_FLOAT ? gs_to_node(ev, leaf, GS_F64)
                                            : leaf.node;
  gs_node *is_integer = fits_integer(ev, number);
  if (!whole)
    is_integer = gs_ir_binary(
        builder, GS_OP_AND, is_integer,
        gs_ir_binary(builder, GS_OP_EQ, gs_ir_unary(builder, GS_OP_FLOOR, number), number));
  gs_node *integer = gs_whole_to_integer(
      ev, gs_ir_select(builder, is_integer, number, gs_ir_zero(ev->program, number->type)));
  return gs_choose(ev, is_integer, GS_VALUES(ev, gs_nil(), gs_from_node(ev, integer)), NULL);
}

static gs_values builtin_to_integer(gs_eval *ev, gs_values arguments) {
  gs_value value = gs_any_argument(ev, arguments, 0, "tointeger");
  return gs_one(ev, gs_resolve(ev, gs_map_leaves(ev, value, leaf_to_integer, NULL)));
}

static gs_values builtin_f32(gs_eval *ev, gs_values arguments) {
  return result(ev, gs_to_node(ev, number_argument(ev, arguments, 0, "f32"), GS_F32));
}

static gs_values builtin_f64(gs_eval *ev, gs_values arguments) {
  gs_value number = number_argument(ev, arguments, 0, "f64");
  // gs.f64(a:get(i)) asks for the stored double, not for the model's f32 of it.
  bool was_loaded =
      number.kind == GS_DYNAMIC && number.node->op == GS_OP_TO_FLOAT && number.node->is_implicit;
  return result(
      ev,
      gs_to_node(ev, was_loaded ? gs_from_node(ev, gs_operand(number.node, 0)) : number, GS_F64));
}

gs_value gs_declare_range(gs_eval *ev, gs_value number, gs_element element, const char *what) {
  const gs_element_info *info = &gs_elements[element];
  gs_value integer = gs_need_integer(ev, number, what);
  if (!ev->is_live || element == GS_ELEMENT_I64) return integer;
  gs_builder *builder = &ev->builder;
  gs_node *node = gs_to_node(ev, integer, GS_I64);
  const char *text = gs_format(ev->context, "%s, \1, does not fit in %s (%" PRId64 "..%" PRId64 ")",
                               what, info->name, info->least, info->greatest);
  if (node->op != GS_OP_TO_INT) {
    gs_check(ev, gs_ir_between(builder, node, info->least, info->greatest),
             (gs_message){text, .numbers = {node}});
    return integer;
  }
  // Checking the float instead lets the conversion itself be 32 bits wide.
  gs_node *whole = gs_operand(node, 0);
  gs_node *above = gs_ir_binary(builder, GS_OP_LE,
                                gs_ir_float(ev->program, whole->type, (double)info->least), whole);
  gs_node *below = gs_ir_binary(builder, GS_OP_LT, whole,
                                gs_ir_float(ev->program, whole->type, (double)info->greatest + 1));
  gs_check(ev, gs_ir_binary(builder, GS_OP_AND, above, below),
           (gs_message){text, .numbers = {whole}});
  return ev->is_live ? gs_from_node(ev, gs_whole_to_integer(ev, whole)) : gs_integer(0);
}

static gs_values builtin_fit(gs_eval *ev, gs_values arguments) {
  gs_element element = gs_element_named(arguments.items[1].host->text);
  return gs_one(ev,
                gs_declare_range(ev, arguments.items[0], element, arguments.items[2].host->text));
}

static gs_values builtin_is_finite(gs_eval *ev, gs_values arguments) {
  gs_value number = number_argument(ev, arguments, 0, "is_finite");
  gs_node *whole = gs_converted_float(number);
  if (whole) return result(ev, gs_ir_unary(&ev->builder, GS_OP_IS_FINITE, whole));
  gs_rely_on_integer(ev, number);
  if (gs_is_whole(number)) return gs_one(ev, gs_boolean(true));
  return result(ev,
                gs_ir_unary(&ev->builder, GS_OP_IS_FINITE,
                            gs_to_node(ev, number, gs_common_type(ev, gs_one(ev, number), true))));
}

const gs_named_builtin gs_math_builtins[] = {
    {"floor_to_integer", builtin_floor},
    {"ceil_to_integer", builtin_ceil},
    {"trunc_to_integer", builtin_truncate},
    {"min", builtin_min},
    {"max", builtin_max},
    {"number_type", builtin_number_type},
    {"to_number", builtin_to_number},
    {"to_integer", builtin_to_integer},
    {"f32", builtin_f32},
    {"f64", builtin_f64},
    {"fit", builtin_fit},
    {"is_finite", builtin_is_finite},
    {0},
};
