#include "codegen/schedule/regroup.h"

#include "codegen/schedule/cost.h"

#include <string.h>

enum {
  WARP = 32,
  STEP_OVERHEAD = 12,   // the vote and the loop
  REFILL_OVERHEAD = 80, // dealing rows and seeding generators
  LEAST_EVENT_COST = 32,
  MOST_PATIENCE = 4096,
};

typedef struct regrouper {
  gs_program *program;
  int step_cost, percent;
  int waits;
} regrouper;

static int step_cost(const gs_program *program, int walk) {
  return STEP_OVERHEAD + gs_cost(program, program->body->nodes.items[walk]);
}

static int patience(int cost, int step_cost, int percent) {
  int64_t steps = (int64_t)WARP * cost * percent / 100 / step_cost;
  return steps < MOST_PATIENCE ? (int)steps : MOST_PATIENCE;
}

int gs_refill_patience(const gs_program *program, int walk, int percent) {
  const gs_region *body = program->body;
  int cost = REFILL_OVERHEAD + gs_cost_between(program, body, 0, walk) +
             gs_cost_between(program, body, walk + 1, body->nodes.count);
  return patience(cost / 2, step_cost(program, walk), percent); // most samples skip much of it
}

// A lane that waits takes its step again. Draws do not count, since its generator is put back.
static void note_effect(gs_node *node, void *has_effect) {
  if (node->op == GS_OP_REDUCE || node->op == GS_OP_STORE || node->op == GS_OP_LOCAL_STORE ||
      node->op == GS_OP_PRINT || node->op == GS_OP_CALL)
    *(bool *)has_effect = true;
}

static bool has_effect(gs_node *node) {
  bool found = false;
  gs_ir_walk(&(gs_region){{.items = &node, .count = 1}}, note_effect, &found);
  return found;
}

static int regroup_from(regrouper *r, gs_region *region, int start);

// A path is an event if it is costly and has no events of its own. Returns as regroup_from does.
static int regroup_path(regrouper *r, gs_region *region, int at) {
  int waits = r->waits, cost = regroup_from(r, region, at);
  int steps = patience(cost, r->step_cost, r->percent);
  bool is_whole_step = cost > r->step_cost - LEAST_EVENT_COST;
  if (r->waits > waits || cost < LEAST_EVENT_COST || is_whole_step || steps < 1) return cost;
  gs_builder builder = {r->program, region, region->nodes.items[at]->span};
  gs_node *wait = gs_ir_emit(&builder, GS_OP_WAIT, GS_VOID, gs_ir_integer(r->program, steps), NULL);
  gs_node **nodes = region->nodes.items;
  memmove((void *)(nodes + at + 1), (void *)(nodes + at),
          (region->nodes.count - 1 - at) * sizeof(gs_node *));
  nodes[at] = wait;
  r->waits++;
  return 0;
}

static bool stays_in_walk(const gs_region *region) {
  const gs_node *last = GS_LAST(region->nodes);
  return last->op == GS_OP_JUMP &&
         !(last->target->op == GS_OP_BLOCK && last->target->body->nodes.items[0]->is_walk);
}

// Returns the cost from `start` on that no WAIT covers.
static int regroup_from(regrouper *r, gs_region *region, int start) {
  int cost = 0;
  for (int i = start; i < region->nodes.count; i++) {
    gs_node *node = region->nodes.items[i];
    if (node->op == GS_OP_IF) {
      cost += regroup_path(r, node->body, 0);
      // Lanes that leave the walk are few, so the others need not wait for each other.
      return cost + (stays_in_walk(node->body) ? regroup_path : regroup_from)(r, region, i + 1);
    }
    cost += node->op == GS_OP_BLOCK ? regroup_from(r, node->body, 0) : gs_cost(r->program, node);
    if (has_effect(node))
      return cost + gs_cost_between(r->program, region, i + 1, region->nodes.count);
  }
  return cost;
}

bool gs_regroup_events(gs_program *program, int walk, int percent) {
  regrouper r = {program, step_cost(program, walk), percent, 0};
  regroup_from(&r, program->body->nodes.items[walk]->body->nodes.items[0]->body, 0);
  return r.waits > 0;
}
