// Forward-mode differentiation. Beside each float that depends on a named param, it computes a
// *tangent*: the derivative by that param. The others have none, and so cost nothing.
#include "codegen/ir/slopes.h"
#include "codegen/passes/dependence.h"
#include "codegen/passes/passes.h"

#include <math.h>

enum { MOST_NODES = 8000000, DIVISOR_DEPTH = 4 };

// `param` is the number of each of a set's params in turn.
#define EACH_PARAM(param, set)                                                                     \
  for (gs_param_set rest = (set), param = 0; rest && (param = __builtin_ctzll(rest), true);        \
       rest &= rest - 1)

typedef struct differentiator {
  gs_program *program;
  gs_dependence dependence;
  gs_node ***tangents; // by id, then by param
  int *local_slots;    // the new one for each old one; the arrays of its tangents follow it
} differentiator;

static gs_param_set params_of(const differentiator *d, const gs_node *node) {
  return gs_depends_on(&d->dependence, node);
}

// NULL if it has none.
static gs_node *own_tangent(const differentiator *d, const gs_node *node, gs_param_set param) {
  return d->tangents[node->id] ? d->tangents[node->id][param] : NULL;
}

static gs_node *tangent(const differentiator *d, const gs_node *node, gs_param_set param) {
  gs_node *own = own_tangent(d, node, param);
  return own ? own : gs_ir_zero(d->program, node->type);
}

static const char *tangent_name(const differentiator *d, const char *name, gs_param_set param) {
  const gs_program *program = d->program;
  return name ? gs_format(program->context, "%s_by_%s", name, program->derivatives.items[param])
              : NULL;
}

static void set_tangent(differentiator *d, const gs_node *node, gs_param_set param, gs_node *own) {
  gs_node ***all = &d->tangents[node->id];
  if (!*all) *all = GS_NEW_ARRAY(d->program->scratch, gs_node *, d->program->derivatives.count);
  (*all)[param] = own;
  if (!own || own->name || gs_has_flag(own, GS_IS_LEAF)) return;
  own->name = tangent_name(d, node->name, param);
  own->holder = node->holder;
}

static gs_node *is_zero(gs_builder *builder, gs_node *number) {
  return gs_ir_binary(builder, GS_OP_EQ, number, gs_ir_zero(builder->program, number->type));
}

static bool is_finite_constant(const gs_node *node) {
  return gs_is_constant(node) && isfinite(node->number);
}

// NULL without a `change`. What does not change moves nothing, however steep the slope: the root of
// math.max(x, 0) has a derivative where x is negative.
static gs_node *term_of(gs_builder *builder, gs_slope slope, gs_node *change, bool is_steep) {
  if (!change) return NULL;
  change = gs_ir_convert(builder, change, slope.last->type);
  gs_node *term = slope.first ? gs_ir_binary(builder, GS_OP_MUL, slope.first, change) : change;
  term = gs_ir_binary(builder, GS_OP_MUL, slope.last, term);
  if (!is_steep || is_finite_constant(slope.last)) return term;
  return gs_ir_select(builder, is_zero(builder, change), change, term);
}

// Either may be NULL.
static gs_node *sum_of(gs_builder *builder, gs_node *a, gs_node *b) {
  return a && b ? gs_ir_binary(builder, GS_OP_ADD, a, b) : a ? a : b;
}

static bool has_exponential(const gs_node *node, int depth) {
  switch (node->op) {
  case GS_OP_EXP:
  case GS_OP_EXPM1:
  case GS_OP_SINH:
  case GS_OP_COSH: return true;
  case GS_OP_ADD:
  case GS_OP_SUB:
  case GS_OP_MUL:
    return depth > 0 && (has_exponential(gs_operand(node, 0), depth - 1) ||
                         has_exponential(gs_operand(node, 1), depth - 1));
  default: return false;
  }
}

// In the tail of 1 / (1 + exp(x)), the divisor's tangent overflows, but the quotient is flat.
static gs_node *without_overflow(gs_builder *builder, gs_node *quotient, gs_node *term) {
  gs_node *tiny =
      gs_ir_float(builder->program, term->type, term->type == GS_F32 ? 0x1p-100 : 0x1p-900);
  gs_node *counts = gs_ir_binary(
      builder, GS_OP_OR, gs_ir_unary(builder, GS_OP_IS_FINITE, term),
      gs_ir_binary(builder, GS_OP_LT, tiny, gs_ir_unary(builder, GS_OP_ABS, quotient)));
  return gs_ir_select(builder, counts, term, gs_ir_zero(builder->program, term->type));
}

// In what follows, `given` has a node's operands as they were, with their tangents.

static void apply_rule(differentiator *d, gs_builder *builder, gs_node *node, gs_node **given) {
  gs_slope slopes[2] = {0};
  for (int i = 0; i < GS_COUNT(slopes); i++)
    if (gs_has_slope(node->op, i) && params_of(d, given[i]))
      slopes[i] = gs_ir_slope(builder, node, i);
  bool may_overflow = node->op == GS_OP_DIV && has_exponential(given[1], DIVISOR_DEPTH);
  EACH_PARAM(param, params_of(d, node)) {
    gs_node *terms[2] = {NULL};
    for (int i = 0; i < GS_COUNT(slopes); i++)
      if (slopes[i].last)
        terms[i] =
            term_of(builder, slopes[i], own_tangent(d, given[i], param), gs_is_steep(node->op));
    if (may_overflow && terms[1]) terms[1] = without_overflow(builder, node, terms[1]);
    set_tangent(d, node, param, sum_of(builder, terms[0], terms[1]));
  }
}

static int tangent_slot(const differentiator *d, int slot, gs_param_set param) {
  gs_param_set earlier = d->dependence.of_locals[slot] & (((gs_param_set)1 << param) - 1);
  return d->local_slots[slot] + 1 + __builtin_popcountll(earlier);
}

static void access_tangents(differentiator *d, gs_builder *builder, gs_node *node,
                            gs_node **given) {
  bool stores = node->op == GS_OP_LOCAL_STORE;
  EACH_PARAM(param, d->dependence.of_locals[node->slot]) {
    gs_node *access = gs_ir_emit(builder, node->op, node->type, gs_operand(node, 0),
                                 stores ? tangent(d, given[1], param) : NULL);
    access->slot = tangent_slot(d, node->slot, param);
    if (!stores) set_tangent(d, node, param, access);
  }
  node->slot = d->local_slots[node->slot];
}

// For the operations that move a value rather than compute one. NULL for others.
static gs_node *carried(differentiator *d, gs_builder *builder, gs_node *node, gs_node **given,
                        gs_param_set param) {
  switch (node->op) {
  case GS_OP_TO_FLOAT: return gs_ir_convert(builder, tangent(d, given[0], param), node->type);
  case GS_OP_BARRIER:
    return gs_ir_emit(builder, GS_OP_BARRIER, node->type, tangent(d, given[0], param), NULL);
  case GS_OP_SELECT:
    return gs_ir_select(builder, gs_operand(node, 0), tangent(d, given[1], param),
                        tangent(d, given[2], param));
  case GS_OP_SCORE: return tangent(d, given[0], param);
  case GS_OP_WITH_SLOPE:
    return sum_of(builder, own_tangent(d, given[0], param),
                  term_of(builder, (gs_slope){.last = gs_operand(node, 2)},
                          own_tangent(d, given[1], param), true));
  default: return NULL;
  }
}

// What stands for one of the evaluator's own operations. NULL for others.
static gs_node *resolved(differentiator *d, gs_builder *builder, gs_node *node, gs_node **given) {
  gs_program *program = d->program;
  switch (node->op) {
  case GS_OP_DETACH:
  case GS_OP_WITH_SLOPE: return gs_operand(node, 0);
  case GS_OP_SCORE: return gs_ir_float(program, node->type, -0.0);
  case GS_OP_DERIVATIVE:
    if (own_tangent(d, given[0], node->slot))
      GS_PUSH(program->context, program->nonzero_derivatives, node->integer);
    return tangent(d, given[0], node->slot);
  case GS_OP_HAS_DERIVATIVE: {
    gs_node *has_none = gs_ir_bool(program, true);
    EACH_PARAM(param, params_of(d, given[0]))
      has_none =
          gs_ir_binary(builder, GS_OP_AND, has_none, is_zero(builder, tangent(d, given[0], param)));
    return gs_ir_unary(builder, GS_OP_NOT, has_none);
  }
  default: return NULL;
  }
}

static void differentiate_operation(differentiator *d, gs_builder *builder, gs_node *node) {
  gs_node *given[3];
  for (int i = 0; i < GS_COUNT(given); i++)
    given[i] = i < node->operands.count ? gs_operand(node, i) : node;
  gs_ir_update_operands(node);
  node->replacement = resolved(d, builder, node, given);
  if (!node->replacement) gs_ir_append(builder, node);
  if (gs_is_list_access(node)) {
    access_tangents(d, builder, node, given);
  } else if (gs_has_slope(node->op, 0)) {
    apply_rule(d, builder, node, given);
  } else {
    EACH_PARAM(param, params_of(d, node))
      set_tangent(d, node, param, carried(d, builder, node, given, param));
  }
}

static void add_joined_tangents(differentiator *d, gs_builder *builder, gs_node *target) {
  for (int i = 0, count = target->joined.count; i < count; i++) {
    const gs_node *joined = target->joined.items[i];
    EACH_PARAM(param, params_of(d, joined))
      set_tangent(d, joined, param, gs_ir_add_joined(builder, target, joined->type));
  }
}

// Each operand goes to one of the `receivers`, and brings a tangent for each that this has.
static void pass_tangents(differentiator *d, gs_node *node, const gs_nodes *receivers) {
  for (int i = 0, count = node->operands.count; i < count; i++) {
    EACH_PARAM(param, params_of(d, receivers->items[i])) {
      gs_node *own = tangent(d, gs_operand(node, i), param);
      GS_PUSH(d->program->context, node->operands, own);
    }
  }
}

static void differentiate_region(differentiator *d, gs_region *region) {
  gs_program *program = d->program;
  gs_region before = gs_ir_take_nodes(program, region);
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    gs_builder builder = {program, region, node->span};
    if (program->node_count > MOST_NODES)
      gs_throw(program->context, "with its derivatives, the kernel is past the compiler's budget "
                                 "of 8 million operations; name fewer params in each run");
    add_joined_tangents(d, &builder, node);
    if (node->op == GS_OP_JUMP) pass_tangents(d, node, &node->target->joined);
    if (node->op == GS_OP_LOOP) pass_tangents(d, node, &node->joined);
    if (node->op == GS_OP_END_CALL) pass_tangents(d, node, &node->operands);
    if (node->op == GS_OP_BEGIN_CALL) node->integer = d->local_slots[node->integer];
    differentiate_operation(d, &builder, node);
    if (node->body) differentiate_region(d, node->body);
  }
}

// Their order tells gs_outline_calls which arrays are a function's own.
static void add_local_tangents(differentiator *d) {
  gs_program *program = d->program;
  const gs_ir_local *before = program->locals.items;
  int count = program->locals.count;
  program->locals = (__typeof__(program->locals)){0};
  d->local_slots = GS_NEW_ARRAY(program->scratch, int, count + 1);
  for (int slot = 0; slot < count; slot++) {
    gs_ir_local local = before[slot];
    GS_PUSH(program->context, program->locals, local);
    EACH_PARAM(param, d->dependence.of_locals[slot]) {
      local.name = tangent_name(d, before[slot].name, param);
      GS_PUSH(program->context, program->locals, local);
    }
    d->local_slots[slot + 1] = program->locals.count;
  }
}

void gs_differentiate(gs_program *program) {
  if (program->derivatives.count == 0) return;
  gs_remove_dead_code(program, program->body);
  differentiator d = {program, gs_find_dependence(program),
                      .tangents = GS_NEW_ARRAY(program->scratch, gs_node **, program->node_count)};
  gs_require_differentiable(program, &d.dependence);
  for (int i = 0, count = program->leaves.count; i < count; i++) {
    const gs_node *leaf = program->leaves.items[i];
    EACH_PARAM(param, params_of(&d, leaf))
      set_tangent(&d, leaf, param, gs_ir_float(program, leaf->type, 1));
  }
  add_local_tangents(&d);
  differentiate_region(&d, program->body);
  gs_release(program->scratch, (gs_level){0});
}
