#include "codegen/schedule/cost.h"

#include <string.h>

enum {
  MEMORY = 4,
  FAST_FUNCTION = 2,
  EXACT_FUNCTION = 16,
  PHILOX_WORD_A_ROUND = 2,
  XOSHIRO_WORD = 9,
  REDUCTION = 8,
  MOMENTS = 20,
  LOOP_TURNS = 4,
  MOST_COUNTED_TURNS = 32, // a higher bound is often just a guard
  MOST_COST = 1 << 20,
};

static int function_cost(const gs_program *program, const gs_node *node) {
  if (node->type == GS_F64) return 2 * EXACT_FUNCTION;
  return program->fast_math ? FAST_FUNCTION : EXACT_FUNCTION;
}

static int own_cost(const gs_program *program, const gs_node *node) {
  int word = strcmp(program->generator, "philox") == 0
                 ? PHILOX_WORD_A_ROUND * program->philox_rounds
                 : XOSHIRO_WORD;
  switch (node->op) {
  case GS_OP_BLOCK:
  case GS_OP_LOOP:
  case GS_OP_JUMP:
  case GS_OP_RETURN:
  case GS_OP_FAIL:
  case GS_OP_NOT:
  case GS_OP_NEG:
  case GS_OP_ABS: return 0;
  case GS_OP_FLOOR:
  case GS_OP_CEIL:
  case GS_OP_TRUNC:
  case GS_OP_COPYSIGN: return 1;
  case GS_OP_UNIFORM: return program->uniform_bits > 32 ? 2 * word : word;
  case GS_OP_RANDOM_INTEGER: return 2 * word;
  case GS_OP_LOOKUP:
  case GS_OP_LOAD:
  case GS_OP_STORE:
  case GS_OP_LOCAL_LOAD:
  case GS_OP_LOCAL_STORE: return MEMORY;
  case GS_OP_FLOOR_DIV:
  case GS_OP_MOD:
  case GS_OP_REM: return gs_is_constant(gs_operand(node, 1)) ? MEMORY : 2 * EXACT_FUNCTION;
  case GS_OP_REDUCE:
    return program->reducers.items[node->slot].kind >= GS_REDUCER_MOMENTS ? MOMENTS : REDUCTION;
  case GS_OP_CALL: {
    const gs_region *body = program->functions.items[node->slot].body;
    return gs_cost_between(program, body, 0, body->nodes.count);
  }
  case GS_OP_CLAIM: return MOMENTS;
  case GS_OP_DIV: return function_cost(program, node);
  default: return gs_ops[node->op].float_function ? function_cost(program, node) : 1;
  }
}

static int capped(int cost) {
  return cost < MOST_COST ? cost : MOST_COST;
}

int gs_cost(const gs_program *program, const gs_node *node) {
  if (!node->body) return own_cost(program, node);
  int inner = gs_cost_between(program, node->body, 0, node->body->nodes.count);
  if (node->op != GS_OP_LOOP || node->is_walk) return capped(own_cost(program, node) + inner);
  bool is_short = node->turns > 0 && node->turns <= MOST_COUNTED_TURNS;
  return capped((is_short ? (int)node->turns : LOOP_TURNS) * inner);
}

int gs_cost_between(const gs_program *program, const gs_region *region, int start, int end) {
  int total = 0;
  for (int i = start; i < end; i++)
    total = capped(total + gs_cost(program, region->nodes.items[i]));
  return total;
}

int gs_code_size(const gs_program *program, const gs_region *region) {
  int total = 0;
  GS_IR_EACH(node, region)
    total = capped(total + own_cost(program, *node) +
                   ((*node)->body ? gs_code_size(program, (*node)->body) : 0));
  return total;
}
