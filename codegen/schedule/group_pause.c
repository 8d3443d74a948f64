// Lets lanes pause in a loop of the step that they leave in different turns. The others then end
// their steps, refill and come back to the loop, where they would have waited for the slowest.
#include "codegen/schedule/group.h"
#include "codegen/schedule/schedule.h"

typedef struct loop_facts {
  const gs_group_plan *plan;
  int cost;
  bool shares_places;
} loop_facts;

static void note_node(gs_node *node, void *data) {
  loop_facts *facts = data;
  facts->cost += gs_group_cost_of(facts->plan, node).group;
  bool is_access = node->op == GS_OP_LOAD || node->op == GS_OP_LOOKUP || gs_is_list_access(node);
  facts->shares_places |= is_access && !gs_varies(facts->plan, gs_operand(node, 0)) &&
                          !gs_is_constant(gs_operand(node, 0));
}

static loop_facts facts_of(const gs_group_plan *plan, const gs_node *loop) {
  loop_facts facts = {.plan = plan};
  gs_ir_walk(loop->body, note_node, &facts);
  return facts;
}

// The costliest. One that goes through a list in step with all lanes is better left so.
static gs_node *choose_loop(const gs_group_plan *plan, const gs_region *region, gs_node *best) {
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    if (node->op != GS_OP_LOOP) {
      if (node->body) best = choose_loop(plan, node->body, best);
    } else if (gs_group_node_of(plan, node)->ends_unevenly) {
      loop_facts facts = facts_of(plan, node);
      if (!facts.shares_places && (!best || facts.cost > facts_of(plan, best).cost)) best = node;
    }
  }
  return best;
}

// Other lanes overwrite what a paused one has computed before the loop, unless it is a JOINED value
// that varies. So the rest pass through a BLOCK that does nothing else, before the next branch.
typedef struct keeper {
  gs_program *program;
  const gs_node *loop;
  bool is_past_entry;
  gs_nodes unbranched; // the values since the last branch
  gs_map next_branch;  // by the id of a value before the loop; a JOINED value is its own
  gs_map blocks;       // by the id of a branch
  gs_nodes varying;
} keeper;

static gs_node *new_block(gs_builder *builder) {
  gs_node *block = gs_ir_new(builder, GS_OP_BLOCK, GS_VOID, NULL, NULL, NULL);
  builder->region = block->body;
  gs_ir_emit(builder, GS_OP_JUMP, GS_VOID, NULL, NULL)->target = block;
  return block;
}

static gs_node *kept(keeper *k, gs_node *value, const gs_node *branch) {
  gs_context *context = k->program->context;
  gs_builder builder = {k->program, NULL, value->span};
  gs_node *block = gs_map_get(&k->blocks, branch->id);
  if (!block) gs_map_put(context, &k->blocks, branch->id, block = new_block(&builder));
  gs_node *jump = block->body->nodes.items[0];
  for (int i = 0; i < jump->operands.count; i++)
    if (gs_operand(jump, i) == value) return block->joined.items[i];
  gs_node *joined = gs_ir_add_joined(&builder, block, value->type);
  joined->name = value->name;
  joined->range = value->range;
  GS_PUSH(context, jump->operands, value);
  return joined;
}

static void keep_operands(gs_node *node, void *data) {
  keeper *k = data;
  gs_context *context = k->program->context;
  if (k->is_past_entry) {
    GS_EACH(operand, node->operands) {
      const gs_node *branch = gs_map_get(&k->next_branch, (*operand)->id);
      if (branch && branch != *operand) *operand = kept(k, *operand, branch);
      if (branch) GS_PUSH(context, k->varying, *operand);
    }
  } else if (gs_is_control(node)) {
    GS_EACH(value, k->unbranched) gs_map_put(context, &k->next_branch, (*value)->id, node);
    GS_EACH(joined, node->joined) gs_map_put(context, &k->next_branch, (*joined)->id, *joined);
    k->unbranched.count = 0;
    k->is_past_entry = node == k->loop;
  } else {
    GS_PUSH(context, k->unbranched, node);
  }
}

static void insert_blocks(const keeper *k, gs_region *region) {
  const gs_nodes nodes = region->nodes;
  *region = (gs_region){0};
  gs_builder builder = {.program = k->program, .region = region};
  GS_EACH(node, nodes) {
    gs_node *block = gs_map_get(&k->blocks, (*node)->id);
    if (block) gs_ir_append(&builder, block);
    gs_ir_append(&builder, *node);
    if ((*node)->body) insert_blocks(k, (*node)->body);
  }
}

gs_group_plan gs_plan_pause(gs_group_plan plan) {
  gs_node *loop = choose_loop(&plan, plan.walk->body, NULL);
  if (!loop) return plan;
  enum { COST_OF_REFILL = 600 }; // with the calls and mispredictions around it
  int cost_outside = COST_OF_REFILL + facts_of(&plan, plan.walk).cost - facts_of(&plan, loop).cost;
  keeper k = {.program = plan.program, .loop = loop};
  gs_ir_walk(plan.walk->body, keep_operands, &k);
  insert_blocks(&k, plan.walk->body);
  plan = gs_plan_group_with(plan.program, gs_find_walk(plan.program->body), k.varying);
  plan.pausing = loop;
  plan.cost_of_pause = cost_outside;
  return plan;
}
