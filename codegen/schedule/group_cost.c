// Rough costs, for choosing between groups and single samples. The unit is the time of the simplest
// scalar instruction, a third of a cycle. Vectors count as 256 bits wide, whatever the CPU, so that
// a model always gives the same kernel.
#include "codegen/schedule/group.h"

#include <string.h>

static gs_group_cost of_draw(const gs_program *program, const gs_node *node) {
  int words = node->op == GS_OP_RANDOM_INTEGER || program->uniform_bits > 32 ? 2 : 1;
  bool is_philox = strcmp(program->generator, "philox") == 0;
  return (gs_group_cost){.single = words * (is_philox ? 36 : 15),
                         .group = words * (is_philox ? 270 : 100)};
}

static gs_group_cost of_call(const gs_group_plan *plan, const gs_node *node) {
  if (node->op == GS_OP_REDUCE) {
    bool only_compares = plan->program->reducers.items[node->slot].is_striped;
    return (gs_group_cost){.single = 6, .group = only_compares ? 60 : 150};
  }
  if (!gs_varies(plan, node) || gs_group_node_of(plan, node)->is_mask)
    return (gs_group_cost){.single = 1, .group = 1};
  if (gs_is_gathered(plan, node)) return (gs_group_cost){.single = 2, .group = 90};
  if (gs_divides_narrowly(node)) return (gs_group_cost){.single = 8, .group = 150};
  if (node->op == GS_OP_CHECK) return (gs_group_cost){.single = 1, .group = 40};
  if (!gs_has_flag(node, GS_IS_PURE)) return of_draw(plan->program, node);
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
  case GS_OP_LGAMMA: return 240;
  default: return gs_is_float(node->type) && node->op != GS_OP_SELECT ? 2 : 1;
  }
}

static int vectors_of(const gs_node *node) {
  return node->type == GS_F64 || node->type == GS_I64 ? 8 : 4;
}

int gs_cost_of_copy(const gs_node *value) {
  return 5 * vectors_of(value);
}

gs_group_cost gs_group_cost_of(const gs_group_plan *plan, const gs_node *node) {
  if (gs_is_control(node)) {
    bool is_unpredictable = node->op == GS_OP_IF && gs_varies(plan, node);
    if (!is_unpredictable) return (gs_group_cost){.single = 1, .group = 6};
    bool has_mask = gs_group_node_of(plan, gs_operand(node, 0))->is_mask;
    return (gs_group_cost){.single = has_mask ? 1 : 12, .group = has_mask ? 20 : 100};
  }
  int single = of_scalar(node);
  switch (gs_stage_kind_of(plan, node)) {
  case GS_STAGE_WHOLE: return of_call(plan, node);
  case GS_STAGE_SERIAL:
    return (gs_group_cost){.single = single + 1, .group = 60, .lane = single + 5};
  default: // with the loads and stores around it
    return (gs_group_cost){.single = single, .group = (single < 3 ? 3 : single) * vectors_of(node)};
  }
}
