// Expressions, with no more parentheses and casts than they need.
#include "codegen/emit/printer.h"
#include "codegen/schedule/group.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  ANYTHING = 0,
  CONDITIONAL = 3,
  LOGICAL = 4,
  BITWISE = 7,
  COMPARISON = 8,
  UNARY = 13,
  ATOM = 14
};

typedef struct expression {
  const char *text;
  int precedence;
  gs_type type; // GS_VOID: some integer type
} expression;

static expression compute(const gs_printer *p, const gs_node *node);

static const char *bracketed(const gs_printer *p, expression e, int least) {
  return e.precedence >= least ? e.text : gs_format(p->context, "(%s)", e.text);
}

static expression cast(const gs_printer *p, expression e, gs_type type) {
  if (e.type == type) return e;
  return (expression){gs_format(p->context, "(%s)%s", gs_type_name(type), bracketed(p, e, UNARY)),
                      UNARY, type};
}

static expression integer_literal(const gs_printer *p, int64_t value, gs_type type) {
  if (type == GS_BOOL) return (expression){value ? "true" : "false", ATOM, type};
  if (value == INT64_MIN) return cast(p, (expression){"GS_I64_MIN", ATOM, GS_I64}, type);
  gs_type own = type == GS_U32 && value >= 0 && value <= UINT32_MAX ? GS_U32 : GS_I64;
  if (type == GS_I32 && value > INT32_MIN && value <= INT32_MAX) own = GS_I32;
  const char *suffix = own == GS_I32 ? "" : own == GS_U32 ? "U" : "LL";
  return cast(p,
              (expression){gs_format(p->context, "%" PRId64 "%s", value, suffix),
                           value < 0 ? UNARY : ATOM, own},
              type);
}

// The fewest digits that read back as the same number.
static expression float_literal(const gs_printer *p, double value, gs_type type) {
  if (!isfinite(value))
    return cast(p,
                (expression){isnan(value) ? "GS_NAN"
                             : value < 0  ? "-GS_INFINITY"
                                          : "GS_INFINITY",
                             UNARY, GS_F64},
                type);
  char *text = NULL;
  for (int digits = type == GS_F32 ? 6 : 15; digits <= 17; digits++) {
    text = gs_format(p->context, "%.*g", digits, value);
    if ((type == GS_F32 ? strtof(text, NULL) : strtod(text, NULL)) == value) break;
  }
  char *comma = strchr(text, ','); // under os.setlocale
  if (comma) *comma = '.';
  text = gs_format(p->context, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0",
                   type == GS_F32 ? "f" : "");
  return (expression){text, signbit(value) ? UNARY : ATOM, type};
}

static expression leaf(const gs_printer *p, const gs_node *node) {
  gs_type type = gs_is_integer(node->type) ? GS_VOID : node->type;
  switch (node->op) {
  case GS_OP_ROW: return (expression){p->is_fetching ? "row" : "t->row", ATOM, type};
  case GS_OP_TOTAL_ROWS: return (expression){"t->args->launch.total_rows", ATOM, type};
  case GS_OP_FETCHED:
    return (expression){gs_format(p->context, "inputs->value%d", node->slot), ATOM, type};
  case GS_OP_PARAM: {
    const char *member = node->type == GS_F32 ? "f32" : node->type == GS_F64 ? "f64" : "integer";
    return (expression){
        gs_format(p->context, "t->args->%s.%s", gs_param_name(p->program, node->slot), member),
        ATOM, gs_is_float(type) ? type : GS_I64};
  }
  case GS_OP_ARGUMENT: {
    if (!p->combining)
      return (expression){gs_format(p->context, "argument%d", node->slot), ATOM, node->type};
    if (p->is_adding && node->slot % 2)
      return (expression){gs_format(p->context, "b.given%d", node->slot / 2), ATOM, node->type};
    const char *field = gs_field_name(p->program, p->combining, node->slot / 2);
    return (expression){gs_format(p->context, "%s.%s", node->slot % 2 ? "b" : "a", field), ATOM,
                        node->type};
  }
  default: return (expression){gs_format(p->context, "t->%s", gs_ops[node->op].name), ATOM, type};
  }
}

static bool is_inline(const gs_printer *p, const gs_node *node) {
  return !gs_has_flag(node, GS_IS_LEAF) && gs_placement_of(p, node)->storage == GS_STORAGE_INLINE;
}

static expression value_as(const gs_printer *p, const gs_node *node, gs_type type) {
  if (gs_is_constant(node))
    return gs_is_float(node->type) ? float_literal(p, node->number, type)
                                   : integer_literal(p, node->integer, type);
  if (gs_has_flag(node, GS_IS_LEAF) && !(p->is_grouped && gs_placement_of(p, node)->name))
    return cast(p, leaf(p, node), type);
  if (is_inline(p, node)) return cast(p, compute(p, node), type);
  const gs_placement *placement = gs_placement_of(p, node);
  const char *name = placement->storage == GS_STORAGE_STATE
                         ? gs_format(p->context, "s->%s", placement->name)
                         : placement->name;
  return cast(p, (expression){name, ATOM, node->type}, type);
}

static const char *operand(const gs_printer *p, const gs_node *node, int index, gs_type type,
                           int least) {
  return bracketed(p, value_as(p, gs_operand(node, index), type), least);
}

static const char *position(const gs_printer *p, const gs_node *node, int least) {
  const gs_node *index = gs_operand(node, 0);
  bool is_small =
      gs_has_flag(index, GS_IS_LEAF) && index->range.greatest <= INT32_MAX && !p->is_fetching;
  return operand(p, node, 0, is_small ? GS_I32 : index->type, least);
}

static const char *float_suffix(gs_type type) {
  return type == GS_F32 ? "f" : "";
}

static expression call(const gs_printer *p, const gs_node *node, const char *function,
                       gs_type type) {
  const char *arguments = operand(p, node, 0, type, ANYTHING);
  for (int i = 1; i < node->operands.count; i++)
    arguments = gs_format(p->context, "%s, %s", arguments, operand(p, node, i, type, ANYTHING));
  return (expression){gs_format(p->context, "%s%s(%s)", function, float_suffix(type), arguments),
                      ATOM, type};
}

static expression infix(const gs_printer *p, const gs_node *node, const char *symbol,
                        gs_type type) {
  int precedence = gs_ops[node->op].precedence;
  int right = precedence == BITWISE ? UNARY : precedence + 1;
  int left = precedence > COMPARISON ? precedence : right;
  const gs_node *b = gs_operand(node, 1);
  bool subtracts = node->op == GS_OP_ADD && gs_is_integer(type) && gs_is_constant(b) &&
                   b->integer < 0 && b->integer > INT32_MIN;
  const char *second =
      subtracts ? integer_literal(p, -b->integer, type).text : operand(p, node, 1, type, right);
  const char *text = gs_format(p->context, "%s %s %s", operand(p, node, 0, type, left),
                               subtracts ? "-" : symbol, second);
  return (expression){text, precedence, node->type == GS_BOOL ? GS_BOOL : type};
}

static expression comparison(const gs_printer *p, const gs_node *node, const char *symbol) {
  gs_type left = gs_operand(node, 0)->type;
  gs_type right = gs_operand(node, 1)->type;
  if (gs_is_float(left) == gs_is_float(right))
    return infix(p, node, symbol, gs_is_integer(left) ? node->work_type : left);
  int whole = gs_is_float(left);
  gs_type real = whole ? left : right;
  if (node->is_plain) return infix(p, node, symbol, real);
  const char *order = gs_format(p->context, "gs_compare%s(%s, %s)", float_suffix(real),
                                operand(p, node, whole, GS_I64, ANYTHING),
                                operand(p, node, !whole, real, ANYTHING));
  return (expression){
      gs_format(p->context, "%s %s %s", whole ? "0" : order, symbol, whole ? order : "0"),
      COMPARISON, GS_BOOL};
}

static expression negation(const gs_printer *p, const gs_node *condition) {
  if (is_inline(p, condition)) {
    gs_op op = condition->op;
    bool is_total = !gs_is_float(gs_operand(condition, 0)->type) &&
                    !gs_is_float(GS_LAST(condition->operands)->type);
    if (op == GS_OP_NOT) return value_as(p, gs_operand(condition, 0), GS_BOOL);
    if (op == GS_OP_EQ) return comparison(p, condition, "!=");
    if (is_total && (op == GS_OP_LT || op == GS_OP_LE))
      return comparison(p, condition, op == GS_OP_LT ? ">=" : ">");
  }
  return (expression){
      gs_format(p->context, "!%s", bracketed(p, value_as(p, condition, GS_BOOL), UNARY)), UNARY,
      GS_BOOL};
}

static expression arithmetic(const gs_printer *p, const gs_node *node) {
  const gs_op_info *info = &gs_ops[node->op];
  gs_type type = gs_is_integer(node->type) ? node->work_type : node->type;
  if (node->op == GS_OP_DIV && type == GS_F64 && node->is_plain)
    return call(p, node, "gs_divide_ordinary", type);
  if (p->has_lane_math && gs_group_math_of(node->op) != GS_GROUP_MATH_NONE)
    return call(p, node, gs_format(p->context, "gs_lane_%s", info->name), type);
  if (node->op == GS_OP_FMA) return call(p, node, "gs_fma", type);
  if (gs_is_float(type) && info->float_function) return call(p, node, info->float_function, type);
  if (gs_is_integer(type) && (!node->is_plain || !info->symbol))
    return call(p, node, info->integer_function, GS_I64);
  if (node->operands.count == 2) return infix(p, node, info->symbol, type);
  return (expression){gs_format(p->context, "%s%s", info->symbol, operand(p, node, 0, type, ATOM)),
                      UNARY, type};
}

// A power of two, up to the size of the widest load, that divides an offset.
static int alignment(const gs_node *offset) {
  enum { WIDEST_LOAD = 16 };
  if (gs_is_constant(offset)) return 1 << __builtin_ctzll(offset->integer | WIDEST_LOAD);
  if (offset->op == GS_OP_MUL && gs_is_constant(gs_operand(offset, 1)))
    return alignment(gs_operand(offset, 1));
  if (offset->op != GS_OP_ADD) return 1;
  return 1 << __builtin_ctz(alignment(gs_operand(offset, 0)) | alignment(gs_operand(offset, 1)));
}

// NVRTC merges plain loads that it knows to be aligned, but never read-only ones.
static bool may_merge(const gs_printer *p, const gs_node *node) {
  return p->is_fetching || p->program->arrays.items[node->slot].has_wide_reads;
}

static const char *address(const gs_printer *p, const gs_node *node, const char *qualifier) {
  const char *array =
      gs_format(p->context, p->is_fetching ? "GS_ALIGNED(t->args->%s)" : "t->args->%s",
                gs_array_name(p->program, node->slot));
  const char *type = gs_element_type_name(node->element);
  const char *offset = position(p, node, gs_ops[GS_OP_MUL].precedence);
  int bytes = may_merge(p, node) && !p->is_fetching ? alignment(gs_operand(node, 0)) : 1;
  if (bytes > gs_elements[node->element].size)
    return gs_format(p->context, "(%s *)__builtin_assume_aligned(%s + %s, %d)", type, array, offset,
                     bytes);
  return gs_format(p->context, "(%s%s *)(%s + %s)", qualifier, type, array, offset);
}

const char *gs_print_place(const gs_printer *printer, const gs_node *node) {
  gs_context *context = printer->context;
  if (gs_is_list_access(node))
    return gs_format(context, printer->is_grouped ? "own->%s[%s][i]" : "lists->%s[%s]",
                     gs_local_name(printer->program, node->slot),
                     position(printer, node, ANYTHING));
  if (printer->program->arrays.items[node->slot].is_written || may_merge(printer, node))
    return gs_format(context, "*%s", address(printer, node, ""));
  return gs_format(context, "GS_READ_ONLY(%s)", address(printer, node, "const "));
}

// C compilers make branches of `&&`, `||` and `?:`, and often cannot vectorise those.
static expression eager_logic(const gs_printer *p, const gs_node *node) {
  return (expression){gs_format(p->context, "%s %s %s", operand(p, node, 0, GS_BOOL, UNARY),
                                node->op == GS_OP_AND ? "&" : "|",
                                operand(p, node, 1, GS_BOOL, UNARY)),
                      LOGICAL, GS_BOOL};
}

static expression eager_choice(const gs_printer *p, const gs_node *node) {
  return (expression){gs_format(p->context, "gs_choose_%s(%s, %s, %s)", gs_type_name(node->type),
                                operand(p, node, 0, GS_BOOL, ANYTHING),
                                operand(p, node, 1, node->type, ANYTHING),
                                operand(p, node, 2, node->type, ANYTHING)),
                      ATOM, node->type};
}

// An idle lane's float may be anything, and C leaves its conversion undefined.
static expression conversion(const gs_printer *p, const gs_node *node) {
  expression given = value_as(p, gs_operand(node, 0), gs_operand(node, 0)->type);
  if (p->is_in_vector_loop && node->op == GS_OP_TO_INT)
    given =
        (expression){gs_format(p->context, "GS_ZERO_IF_IDLE(%s)", given.text), ATOM, given.type};
  return cast(p, given, node->type);
}

static expression compute(const gs_printer *p, const gs_node *node) {
  gs_context *context = p->context;
  gs_type type = node->type;
  switch (node->op) {
  case GS_OP_NOT: return negation(p, gs_operand(node, 0));
  case GS_OP_EQ:
  case GS_OP_LT:
  case GS_OP_LE: return comparison(p, node, gs_ops[node->op].symbol);
  case GS_OP_IS_FINITE:
    return (expression){call(p, node, "gs_is_finite", gs_operand(node, 0)->type).text, ATOM, type};
  case GS_OP_TO_FLOAT:
  case GS_OP_TO_INT: return conversion(p, node);
  case GS_OP_AND:
  case GS_OP_OR: return eager_logic(p, node);
  case GS_OP_SELECT:
    if (p->is_in_vector_loop) return eager_choice(p, node);
    return (expression){gs_format(context, "%s ? %s : %s", operand(p, node, 0, GS_BOOL, LOGICAL),
                                  operand(p, node, 1, type, LOGICAL),
                                  operand(p, node, 2, type, CONDITIONAL)),
                        CONDITIONAL, type};
  case GS_OP_LOOKUP:
    return (expression){gs_format(context, "%s[%s]", gs_table_name(p->program, node->slot),
                                  position(p, node, ANYTHING)),
                        ATOM, type};
  case GS_OP_LOAD:
  case GS_OP_LOCAL_LOAD: return (expression){gs_print_place(p, node), UNARY, type};
  case GS_OP_UNIFORM:
    return (expression){gs_format(context, "gs_%suniform%s(t, %d)",
                                  node->slot == GS_DRAW_SIGNED ? "signed_" : "", float_suffix(type),
                                  gs_bits_of_draw(p->program, node)),
                        ATOM, type};
  case GS_OP_RANDOM_INTEGER:
    return (expression){
        gs_format(context, "gs_random_integer(t, %s)", operand(p, node, 0, GS_I64, ANYTHING)), ATOM,
        GS_I64};
  default: return arithmetic(p, node);
  }
}

const char *gs_print_value(const gs_printer *printer, const gs_node *node, gs_type type) {
  return value_as(printer, node, type).text;
}
const char *gs_print_computation(const gs_printer *printer, const gs_node *node) {
  return cast(printer, compute(printer, node), node->type).text;
}
const char *gs_print_negation(const gs_printer *printer, const gs_node *condition) {
  return negation(printer, condition).text;
}
