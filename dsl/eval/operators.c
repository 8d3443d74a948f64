// Lua's operators: on known values by Lua itself, on run-time numbers as IR, else by metamethods.
#include "dsl/eval/eval.h"

#include <string.h>

static const struct {
  const char *metamethod;
  gs_op op;
} operators[] = {
    [GS_OPERATOR_ADD] = {"__add", GS_OP_ADD},
    [GS_OPERATOR_SUB] = {"__sub", GS_OP_SUB},
    [GS_OPERATOR_MUL] = {"__mul", GS_OP_MUL},
    [GS_OPERATOR_MOD] = {"__mod", GS_OP_MOD},
    [GS_OPERATOR_POW] = {"__pow", GS_OP_POW},
    [GS_OPERATOR_DIV] = {"__div", GS_OP_DIV},
    [GS_OPERATOR_IDIV] = {"__idiv", GS_OP_FLOOR_DIV},
    [GS_OPERATOR_BAND] = {"__band", GS_OP_BIT_AND},
    [GS_OPERATOR_BOR] = {"__bor", GS_OP_BIT_OR},
    [GS_OPERATOR_BXOR] = {"__bxor", GS_OP_BIT_XOR},
    [GS_OPERATOR_SHL] = {"__shl", GS_OP_SHL},
    [GS_OPERATOR_SHR] = {"__shr", GS_OP_SHR},
    [GS_OPERATOR_NEG] = {"__unm", GS_OP_NEG},
    [GS_OPERATOR_BNOT] = {"__bnot", GS_OP_BIT_XOR},
    [GS_OPERATOR_CONCAT] = {"__concat"},
    [GS_OPERATOR_LEN] = {"__len"},
    [GS_OPERATOR_EQ] = {"__eq", GS_OP_EQ},
    [GS_OPERATOR_LT] = {"__lt", GS_OP_LT},
    [GS_OPERATOR_LE] = {"__le", GS_OP_LE},
};

static bool is_bitwise(gs_operator kind) {
  return (kind >= GS_OPERATOR_BAND && kind <= GS_OPERATOR_SHR) || kind == GS_OPERATOR_BNOT;
}
static bool is_unary(gs_operator kind) {
  return kind == GS_OPERATOR_NEG || kind == GS_OPERATOR_BNOT || kind == GS_OPERATOR_LEN;
}

// ---- Numbers ----

static gs_node *float_arithmetic(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  bool may_round = op == GS_OP_MOD && builder->program->fast_math && gs_is_constant(b) &&
                   b->number - b->number == 0;
  if (op != GS_OP_FLOOR_DIV && !may_round) return gs_ir_binary(builder, op, a, b);
  gs_node *quotient = gs_ir_unary(builder, GS_OP_FLOOR, gs_ir_binary(builder, GS_OP_DIV, a, b));
  return may_round
             ? gs_ir_binary(builder, GS_OP_SUB, a, gs_ir_binary(builder, GS_OP_MUL, quotient, b))
             : quotient;
}

static gs_value arithmetic(gs_eval *ev, gs_operator kind, gs_value a, gs_value b) {
  gs_op op = operators[kind].op;
  if (is_bitwise(kind)) {
    a = gs_need_integer(ev, a, "an operand of a bitwise operation");
    b = is_unary(kind) ? gs_integer(-1)
                       : gs_need_integer(ev, b, "an operand of a bitwise operation");
  } else if ((op == GS_OP_FLOOR_DIV || op == GS_OP_MOD) && gs_is_whole(a) && gs_is_whole(b)) {
    gs_node *is_zero = gs_compare_numbers(ev, GS_OP_EQ, b, gs_integer(0));
    const char *text = op == GS_OP_MOD ? "attempt to perform 'n%%0': an integer division by zero"
                                       : "attempt to perform 'n//0': an integer division by zero";
    gs_check(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, is_zero), (gs_message){.text = text});
  }
  if (!ev->is_live) return gs_nil();
  if (gs_is_known(a) && gs_is_known(b)) {
    gs_push_host(ev, a);
    if (!is_unary(kind)) gs_push_host(ev, b);
    lua_arith(ev->L, (int)kind);
    return gs_pop_host(ev);
  }
  gs_type type = gs_common_type(ev, GS_VALUES(ev, a, b), op == GS_OP_DIV || op == GS_OP_POW);
  gs_node *left = gs_to_node(ev, a, type);
  if (op == GS_OP_NEG) return gs_from_node(ev, gs_ir_unary(&ev->builder, op, left));
  gs_node *right = gs_to_node(ev, b, type);
  if (gs_is_float(type)) return gs_from_node(ev, float_arithmetic(&ev->builder, op, left, right));
  gs_node *result = gs_ir_binary(&ev->builder, op, left, right);
  if (gs_is_constant(result)) gs_rely_on_integer(ev, gs_is_known(a) ? b : a);
  return gs_from_node(ev, result);
}

static void reject_messages(gs_eval *ev, gs_value a, gs_value b) {
  gs_reject_message(ev, a);
  gs_reject_message(ev, b);
}

// ---- Equality ----

static gs_value leaves_equal(gs_eval *ev, gs_value b, void *left) {
  gs_value a = *(gs_value *)left;
  if (gs_is_number(a) && gs_is_number(b))
    return gs_from_node(ev, gs_compare_numbers(ev, GS_OP_EQ, a, b));
  if (gs_is_boolean(a) && gs_is_boolean(b))
    return gs_from_node(ev, gs_ir_binary(&ev->builder, GS_OP_EQ, gs_to_node(ev, a, GS_BOOL),
                                         gs_to_node(ev, b, GS_BOOL)));
  if (strcmp(gs_value_type_name(a), "string") == 0 && strcmp(gs_value_type_name(b), "string") == 0)
    reject_messages(ev, a, b);
  if (!gs_is_table(a) || !gs_is_table(b) || gs_identical(a, b))
    return gs_boolean(gs_identical(a, b));
  bool is_unsure = (a.kind == GS_TABLE && a.table->may_be_captured) ||
                   (b.kind == GS_TABLE && b.table->may_be_captured);
  if (a.kind == GS_TABLE && b.kind == GS_TABLE)
    GS_EACH(alias, a.table->aliases) is_unsure |= *alias == b.table;
  if (is_unsure)
    gs_reject(ev, "whether these are the same table depends on a run-time choice, which a kernel "
                  "does not keep; compare their fields, or keep a flag");
  return gs_boolean(false);
}

static gs_value equals_leaf(gs_eval *ev, gs_value a, void *right) {
  return gs_map_leaves(ev, *(gs_value *)right, leaves_equal, &a);
}

gs_node *gs_raw_equal(gs_eval *ev, gs_value a, gs_value b) {
  return gs_to_node(ev, gs_resolve(ev, gs_map_leaves(ev, a, equals_leaf, &b)), GS_BOOL);
}

// ---- Choosing among them ----

typedef struct operation {
  gs_operator kind;
  gs_value a, b;
} operation;

static gs_values left_case(gs_eval *ev, gs_value a, void *data) {
  const operation *o = data;
  return gs_one(ev, gs_operate(ev, o->kind, a, is_unary(o->kind) ? a : o->b));
}

static gs_values right_case(gs_eval *ev, gs_value b, void *data) {
  const operation *o = data;
  return gs_one(ev, gs_operate(ev, o->kind, o->a, b));
}

static gs_value split_operands(gs_eval *ev, operation o) {
  return gs_nth(o.a.kind == GS_CHOICE ? gs_split(ev, o.a, left_case, &o)
                                      : gs_split(ev, o.b, right_case, &o),
                0);
}

static bool is_object(gs_value leaf) {
  return gs_is_table(leaf) || leaf.kind == GS_HOST_OTHER;
}
static bool is_not_object(gs_value leaf) {
  return !is_object(leaf);
}

typedef struct search {
  const char *name;
  bool skips_strings;
} search;

// Strings come with metamethods in C that only turn numerals into numbers, as without_handler does.
static gs_value leaf_handler(gs_eval *ev, gs_value leaf, void *data) {
  const search *s = data;
  if (is_object(leaf)) return gs_metamethod(ev, leaf, s->name);
  if (s->skips_strings || (leaf.kind != GS_STRING && leaf.kind != GS_MESSAGE)) return gs_nil();
  gs_value handler = gs_metamethod(ev, leaf, s->name);
  return handler.kind == GS_HOST_FUNCTION && !gs_function_of(ev, handler) ? gs_nil() : handler;
}

// A choice if it depends on the run.
static gs_value find_handler(gs_eval *ev, operation o) {
  // Lua does these on strings itself, before it looks for a metamethod.
  bool is_own =
      o.kind == GS_OPERATOR_CONCAT || o.kind == GS_OPERATOR_LEN || o.kind >= GS_OPERATOR_EQ;
  search s = {operators[o.kind].metamethod, is_own};
  gs_value handler = gs_resolve(ev, gs_map_leaves(ev, o.a, leaf_handler, &s));
  return handler.kind != GS_NIL ? handler
                                : gs_resolve(ev, gs_map_leaves(ev, o.b, leaf_handler, &s));
}

static gs_value call_handler(gs_eval *ev, operation o, gs_value handler) {
  gs_value result = gs_nth(gs_call(ev, handler, GS_VALUES(ev, o.a, o.b)), 0);
  return o.kind >= GS_OPERATOR_EQ ? gs_from_node(ev, gs_truth(ev, result)) : result;
}

static gs_value equality(gs_eval *ev, operation o) {
  bool has_objects = !gs_all_leaves(o.a, is_not_object) && !gs_all_leaves(o.b, is_not_object);
  gs_value handler = has_objects ? find_handler(ev, o) : gs_nil();
  if (handler.kind == GS_NIL) return gs_from_node(ev, gs_raw_equal(ev, o.a, o.b));
  if (o.a.kind == GS_CHOICE || o.b.kind == GS_CHOICE) return split_operands(ev, o);
  return gs_identical(o.a, o.b) ? gs_boolean(true) : call_handler(ev, o, handler);
}

static const char *attempt(gs_operator kind) {
  if (kind == GS_OPERATOR_CONCAT) return "attempt to concatenate a ";
  if (kind == GS_OPERATOR_LEN) return "attempt to get length of a ";
  if (kind >= GS_OPERATOR_LT) return "attempt to compare a ";
  return is_bitwise(kind) ? "attempt to perform bitwise operation on a "
                          : "attempt to perform arithmetic on a ";
}

static bool may_be_operand(gs_value leaf) {
  return leaf.kind != GS_NIL && !gs_is_boolean(leaf) && !gs_is_function(leaf);
}

static gs_value usable(gs_eval *ev, gs_operator kind, gs_value value, int index) {
  if (value.kind != GS_CHOICE) return value;
  return gs_check_passes(ev, value, may_be_operand, attempt(kind),
                         gs_format(ev->context, " value%s", gs_describe_operand(ev, index)));
}

static gs_value fail(gs_eval *ev, operation o, bool blames_left) {
  if (o.kind >= GS_OPERATOR_LT)
    return gs_raise(ev, "attempt to compare %s with %s", gs_value_type_name(o.a),
                    gs_value_type_name(o.b));
  return gs_raise(ev, "%s%s value%s", attempt(o.kind), gs_value_type_name(blames_left ? o.a : o.b),
                  gs_describe_operand(ev, !blames_left));
}

static gs_value order(gs_eval *ev, operation o) {
  if (gs_is_number(o.a) && gs_is_number(o.b))
    return gs_from_node(ev, gs_compare_numbers(ev, operators[o.kind].op, o.a, o.b));
  if (o.a.kind != GS_STRING || o.b.kind != GS_STRING) return fail(ev, o, true);
  gs_push_host(ev, o.a);
  gs_push_host(ev, o.b);
  bool holds = lua_compare(ev->L, -2, -1, o.kind == GS_OPERATOR_LT ? LUA_OPLT : LUA_OPLE);
  lua_pop(ev->L, 2);
  return gs_boolean(holds);
}

static gs_value without_handler(gs_eval *ev, operation o) {
  if (o.kind == GS_OPERATOR_CONCAT) {
    gs_value a = gs_to_text(ev, o.a);
    gs_value b = gs_to_text(ev, o.b);
    return a.kind == GS_NONE || b.kind == GS_NONE ? fail(ev, o, a.kind == GS_NONE)
                                                  : gs_concatenate(ev, a, b);
  }
  reject_messages(ev, o.a, o.b);
  if (o.kind == GS_OPERATOR_LEN)
    return gs_is_table(o.a) || o.a.kind == GS_STRING ? gs_raw_length(ev, o.a) : fail(ev, o, true);
  if (o.kind >= GS_OPERATOR_LT) return order(ev, o);
  gs_value a = is_bitwise(o.kind) ? o.a : gs_parse_numeral(ev, o.a);
  gs_value b = is_bitwise(o.kind) ? o.b : gs_parse_numeral(ev, o.b);
  return gs_is_number(a) && gs_is_number(b)
             ? gs_trap_nan(ev, operators[o.kind].op, a, b, arithmetic(ev, o.kind, a, b))
             : fail(ev, o, !gs_is_number(a));
}

gs_value gs_operate(gs_eval *ev, gs_operator kind, gs_value a, gs_value b) {
  if (!ev->is_live) return gs_nil();
  if (kind == GS_OPERATOR_GT || kind == GS_OPERATOR_GE)
    return gs_operate(ev, kind == GS_OPERATOR_GT ? GS_OPERATOR_LT : GS_OPERATOR_LE, b, a);
  if (kind == GS_OPERATOR_NE)
    return gs_operate(ev, GS_OPERATOR_NOT, gs_operate(ev, GS_OPERATOR_EQ, a, b), gs_nil());
  if (kind == GS_OPERATOR_NOT)
    return gs_from_node(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, gs_truth(ev, a)));
  operation o = {kind, a, b};
  if (kind == GS_OPERATOR_EQ) return equality(ev, o);
  if (gs_is_number(a) && gs_is_number(b)) return without_handler(ev, o);
  gs_value handler = find_handler(ev, o);
  if (!gs_is_function(handler)) {
    o.a = usable(ev, kind, a, 0);
    o.b = is_unary(kind) ? o.a : usable(ev, kind, b, 1);
    handler = find_handler(ev, o);
  }
  if (!ev->is_live) return gs_nil();
  if (handler.kind != GS_NIL && handler.kind != GS_CHOICE) return call_handler(ev, o, handler);
  if (kind == GS_OPERATOR_LEN && handler.kind == GS_NIL && gs_all_leaves(o.a, gs_is_table))
    return gs_raw_length(ev, o.a);
  if (o.a.kind == GS_CHOICE || o.b.kind == GS_CHOICE) return split_operands(ev, o);
  return handler.kind == GS_CHOICE ? call_handler(ev, o, handler) : without_handler(ev, o);
}
