// Turns short branches into selects. A branch on which lanes disagree costs a mask, two more loops
// over the lanes and often a misprediction, which is worth some twenty vector operations.
#include "codegen/schedule/group.h"

#include <string.h>

enum { MOST_COST_OF_SIDE = 240, MOST_HOISTED_COST = 130, SELECT_COST = 12, TOO_COSTLY = 1000 };
enum { STAYS = 1 };

static int cost_for_all_lanes(const gs_group_plan *plan, const gs_node *node) {
  if (node->id >= plan->node_count) return SELECT_COST;
  if (!gs_has_flag(node, GS_IS_PURE) || gs_has_flag(node, GS_IS_GUARDED)) return TOO_COSTLY;
  if (!gs_varies(plan, node) && !gs_ops[node->op].float_function) return 1;
  bool is_vector = gs_stage_kind_of(plan, node) == GS_STAGE_VECTOR;
  return is_vector || gs_group_node_of(plan, node)->is_mask ? gs_group_cost_of(plan, node).group
                                                            : TOO_COSTLY;
}

// Where the cheap nodes before a region's final one start.
static int start_of_cheap_end(const gs_group_plan *plan, const gs_region *region) {
  int start = region->nodes.count - 1;
  for (int cost = 0; start > 0; start--) {
    cost += cost_for_all_lanes(plan, region->nodes.items[start - 1]);
    if (cost > MOST_COST_OF_SIDE) break;
  }
  return start;
}

static void append_between(gs_builder *builder, gs_nodes nodes, int start, int end) {
  for (int i = start; i < end; i++) gs_ir_append(builder, nodes.items[i]);
}

static void select_operands(gs_builder *builder, gs_node *jump, const gs_node *branch) {
  const gs_node *taken = GS_LAST(branch->body->nodes);
  for (int i = 0; i < jump->operands.count; i++) {
    if (gs_operand(taken, i) == gs_operand(jump, i)) continue;
    const gs_node *joined = jump->target->joined.items[i];
    gs_node *picked = gs_ir_new(builder, GS_OP_SELECT, joined->type, gs_operand(branch, 0),
                                gs_operand(taken, i), gs_operand(jump, i));
    picked->name = joined->name;
    picked->range = joined->range;
    jump->operands.items[i] = gs_ir_append(builder, picked);
  }
}

// For a region that ends with `if c then (cheap) jump end (cheap) jump`, to the same place.
static bool flatten_last_branch(const gs_group_plan *plan, gs_region *region) {
  const gs_nodes nodes = region->nodes;
  gs_node *jump = GS_LAST(nodes);
  int rest = start_of_cheap_end(plan, region);
  if (jump->op != GS_OP_JUMP || rest == 0) return false;
  const gs_node *branch = nodes.items[rest - 1];
  if (branch->op != GS_OP_IF || !gs_varies(plan, branch) ||
      GS_LAST(branch->body->nodes)->target != jump->target ||
      start_of_cheap_end(plan, branch->body) > 0)
    return false;
  *region = (gs_region){0};
  gs_builder builder = {plan->program, region, branch->span};
  append_between(&builder, nodes, 0, rest - 1);
  append_between(&builder, branch->body->nodes, 0, branch->body->nodes.count - 1);
  append_between(&builder, nodes, rest, nodes.count - 1);
  select_operands(&builder, jump, branch);
  gs_ir_append(&builder, jump);
  jump->target->mark--;
  return true;
}

// A BLOCK's `mark` counts the jumps to it.
static bool is_straight(const gs_node *node) {
  return node->op == GS_OP_BLOCK && node->mark == 1 && GS_LAST(node->body->nodes)->target == node;
}

static void flatten(const gs_group_plan *plan, gs_region *region) {
  const gs_nodes nodes = region->nodes;
  *region = (gs_region){0};
  gs_builder builder = {.program = plan->program, .region = region};
  GS_EACH(at, nodes) {
    gs_node *node = *at;
    gs_ir_update_operands(node);
    node->mark = node->jumps.count;
    if (node->body) flatten(plan, node->body);
    if (!node->body || !is_straight(node)) {
      gs_ir_append(&builder, node);
      continue;
    }
    append_between(&builder, node->body->nodes, 0, node->body->nodes.count - 1);
    for (int i = 0; i < node->joined.count; i++)
      node->joined.items[i]->replacement = gs_operand(GS_LAST(node->body->nodes), i);
  }
  while (flatten_last_branch(plan, region)) continue;
}

static int next_branch(const gs_region *region, int start) {
  while (!gs_is_control(region->nodes.items[start])) start++;
  return start;
}

// A node's `mark` says whether it has to stay after the branch before it.
static bool may_hoist(const gs_group_plan *plan, const gs_node *node) {
  GS_EACH(operand, node->operands)
    if ((*operand)->mark == STAYS) return false;
  return cost_for_all_lanes(plan, node) < TOO_COSTLY;
}

// Moves the first loop of the code from `start` on to before `hoisted`'s end, if it is short and
// nothing else keeps it there.
static void hoist_from(const gs_group_plan *plan, gs_region *region, int start, gs_nodes *hoisted) {
  int end = next_branch(region, start), cost = 0;
  gs_node **nodes = region->nodes.items;
  bool has_more = nodes[end]->body && nodes[end]->op != GS_OP_LOOP;
  for (int i = start; i < end; i++) {
    nodes[i]->mark = may_hoist(plan, nodes[i]) ? 0 : STAYS;
    if (nodes[i]->mark == STAYS)
      has_more = true;
    else
      cost += cost_for_all_lanes(plan, nodes[i]);
  }
  int kept = start;
  for (int i = start; i < region->nodes.count; i++) {
    bool moves = i < end && has_more && cost <= MOST_HOISTED_COST && nodes[i]->mark != STAYS;
    if (i < end) nodes[i]->mark = 0;
    if (moves)
      GS_PUSH(plan->program->context, *hoisted, nodes[i]);
    else
      nodes[kept++] = nodes[i];
  }
  region->nodes.count = kept;
}

static void pin(gs_node *node, void *has_loop) {
  *(bool *)has_loop |= node->op == GS_OP_LOOP;
  node->mark = STAYS;
  GS_EACH(joined, node->joined) (*joined)->mark = STAYS;
}

static void unpin(gs_node *node, void *unused) {
  (void)unused;
  node->mark = 0;
  GS_EACH(joined, node->joined) (*joined)->mark = 0;
}

static void hoist_over_block(const gs_group_plan *plan, gs_region *region, int at,
                             gs_nodes *hoisted) {
  gs_region block = gs_part_of(region, at, at + 1);
  bool has_loop = false;
  gs_ir_walk(&block, pin, &has_loop);
  if (!has_loop) hoist_from(plan, region, at + 1, hoisted);
  gs_ir_walk(&block, unpin, NULL);
}

// From the last branch to the first, so that a condition can pass several.
static void hoist(const gs_group_plan *plan, gs_region *region) {
  gs_context *context = plan->program->context;
  for (int at = region->nodes.count - 1; at >= 0; at--) {
    gs_node *branch = region->nodes.items[at];
    if (!branch->body) continue;
    hoist(plan, branch->body);
    gs_nodes hoisted = {0};
    if (branch->op == GS_OP_IF) hoist_from(plan, region, at + 1, &hoisted);
    if (branch->op == GS_OP_BLOCK) {
      hoist_from(plan, branch->body, 0, &hoisted);
      hoist_over_block(plan, region, at, &hoisted);
    }
    GS_EACH(node, hoisted) GS_PUSH(context, region->nodes, *node);
    gs_node **place = region->nodes.items + at;
    memmove(place + hoisted.count, place,
            (region->nodes.count - hoisted.count - at) * sizeof(gs_node *));
    for (int i = 0; i < hoisted.count; i++) place[i] = hoisted.items[i];
  }
}

static void clear_marks(gs_node *node, void *unused) {
  (void)unused;
  node->mark = 0;
  GS_EACH(operand, node->operands) (*operand)->mark = 0;
}

void gs_flatten_branches(const gs_group_plan *plan) {
  flatten(plan, plan->program->body);
  gs_ir_walk(plan->program->body, clear_marks, NULL);
  hoist(plan, plan->program->body);
}
