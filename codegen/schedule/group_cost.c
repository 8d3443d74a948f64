// Rough costs, for choosing between groups and single samples. The unit is the time of the simplest
// scalar instruction, a third of a cycle. Vectors count as 256 bits wide, whatever the CPU, so that
// a model always gives the same kernel.
#include "codegen/schedule/group.h"

#include <string.h>

static bool has_philox(const gs_program *program) {
  return strcmp(program->generator, "philox") == 0;
}

static gs_group_cost of_draw(const gs_group_plan *plan, const gs_node *node) {
  const gs_program *program = plan->program;
  int words = node->op == GS_OP_RANDOM_INTEGER || program->uniform_bits > 32 ? 2 : 1;
  int scaling = node->op == GS_OP_RANDOM_INTEGER ? 200 : 0;
  if (!has_philox(program))
    return (gs_group_cost){.single = words * 15, .group = words * 100 + scaling};
  return (gs_group_cost){.single = words * (plan->walk ? 30 : 36),
                         .group = words * (plan->walk ? 400 : 270) + scaling};
}

static gs_group_cost of_reducer(const gs_ir_reducer *reducer) {
  if (reducer->is_striped) return (gs_group_cost){.single = 8, .group = 50};
  int words = gs_reducer_kinds[reducer->kind].words;
  return (gs_group_cost){.single = 4 + 2 * words, .group = 100 + 25 * words};
}

static gs_group_cost of_call(const gs_group_plan *plan, const gs_node *node) {
  if (node->op == GS_OP_REDUCE) return of_reducer(&plan->program->reducers.items[node->slot]);
  if (!gs_varies(plan, node) || gs_group_node_of(plan, node)->is_mask)
    return (gs_group_cost){.single = 1, .group = 1};
  if (gs_is_gathered(plan, node)) {
    int64_t displacement = 0; // a later field mostly comes with the first
    gs_gathered_place(plan, node, &displacement);
    return (gs_group_cost){.single = 3, .group = displacement > 0 ? 40 : 100};
  }
  if (gs_divides_narrowly(node)) return (gs_group_cost){.single = 8, .group = 150};
  if (node->op == GS_OP_CHECK) return (gs_group_cost){.single = 1, .group = 40};
  if (!gs_has_flag(node, GS_IS_PURE)) return of_draw(plan, node);
  int weight = node->op == GS_OP_EXP || node->op == GS_OP_LOG ? 1 : 2;
  return (gs_group_cost){.single = weight * 66,
                         .group = weight * (node->type == GS_F32 ? 210 : 450)};
}

static int of_scalar(const gs_node *node) {
  switch (node->op) {
  case GS_OP_DIV:
  case GS_OP_SQRT:
  case GS_OP_RSQRT: return 15;
  case GS_OP_FLOOR_DIV:
  case GS_OP_MOD:
  case GS_OP_REM: return 8;
  case GS_OP_SIN_PI:
  case GS_OP_COS_PI: return 36;
  case GS_OP_LOG10: return 90;
  case GS_OP_GAMMA:
  case GS_OP_DIGAMMA:
  case GS_OP_LGAMMA: return 240;
  default: return gs_is_float(node->type) && node->op != GS_OP_SELECT ? 2 : 1;
  }
}

// A single sample gets these from the branches that it takes, which are counted apart.
static bool is_free_in_a_branch(const gs_node *node) {
  return node->op == GS_OP_SELECT || node->op == GS_OP_NOT || node->op == GS_OP_AND ||
         node->op == GS_OP_OR;
}

static int vectors_of(const gs_node *node) {
  return node->type == GS_F64 || node->type == GS_I64 ? 8 : 4;
}

static int cost_of_move(const gs_program *program, const gs_node *target, gs_luggage luggage) {
  enum { VALUE = 3, LIST_ITEM = 12, OVERHEAD = 10 };
  int rng_words = !luggage.has_rng ? 0 : has_philox(program) ? 10 : 4;
  int cost = OVERHEAD + VALUE * (target->joined.count + rng_words);
  for (int i = 0; i < program->locals.count; i++) cost += LIST_ITEM * luggage.list_items[i];
  return cost;
}

gs_group_cost gs_cost_of_refill(const gs_group_plan *plan) {
  const gs_program *program = plan->program;
  const gs_luggage brought = gs_luggage_into_walk(plan);
  return (gs_group_cost){.single = brought.has_rng && !has_philox(program) ? 140 : 0,
                         .group = brought.has_rng ? 1000 : 0,
                         .lane =
                             cost_of_move(program, plan->walk, brought) +
                             cost_of_move(program, plan->walk_exit, gs_luggage_out_of_walk(plan))};
}

int gs_cost_of_copy(const gs_node *value) {
  return 5 * vectors_of(value);
}

gs_group_cost gs_group_cost_of(const gs_group_plan *plan, const gs_node *node) {
  if (gs_is_control(node)) {
    if (node->op != GS_OP_IF || !gs_varies(plan, node))
      return (gs_group_cost){.single = node->op == GS_OP_IF, .group = 6};
    bool has_mask = gs_group_node_of(plan, gs_operand(node, 0))->is_mask;
    return (gs_group_cost){.single = !has_mask, .group = has_mask ? 15 : 60};
  }
  int single = of_scalar(node);
  switch (gs_stage_kind_of(plan, node)) {
  case GS_STAGE_WHOLE: return of_call(plan, node);
  case GS_STAGE_SERIAL:
    return (gs_group_cost){.single = single + 1, .group = 60, .lane = single + 5};
  default: // with the loads and stores around it
    return (gs_group_cost){.single = is_free_in_a_branch(node) ? 0 : single,
                           .group = (single < 3 ? 3 : single) * vectors_of(node)};
  }
}
