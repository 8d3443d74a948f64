// Routes the values that outlive a loop through the jumps that leave it.
#include "codegen/schedule/group.h"

typedef struct closer {
  gs_program *program;
  gs_map owners;  // by id: the innermost IF, BLOCK or LOOP that computes a node
  gs_map closed;  // by id: those that the walk has left
  gs_map carried; // by the ids of a BLOCK and a value: the JOINED value that carries it out
  bool has_changed;
} closer;

// The outermost BLOCK that has ended since `value` was computed, if a LOOP ended with it.
static gs_node *block_left_with_loop(const closer *c, const gs_node *value) {
  gs_node *outermost = NULL;
  bool has_loop = false;
  for (gs_node *owner = gs_map_get(&c->owners, value->id);
       owner && gs_map_get(&c->closed, owner->id); owner = gs_map_get(&c->owners, owner->id)) {
    has_loop |= owner->op == GS_OP_LOOP;
    outermost = owner;
  }
  return has_loop ? outermost : NULL;
}

static gs_node *carry_out(closer *c, gs_node *block, gs_node *value) {
  gs_context *context = c->program->context;
  uint64_t key = (uint64_t)block->id << 32 | (uint64_t)value->id;
  gs_node *joined = gs_map_get(&c->carried, key);
  if (joined) return joined;
  joined = gs_ir_add_joined(&(gs_builder){c->program, NULL, value->span}, block, value->type);
  joined->name = value->name;
  joined->range = value->range;
  GS_EACH(jump, block->jumps) GS_PUSH(context, (*jump)->operands, value);
  gs_map_put(context, &c->carried, key, joined);
  c->has_changed = true;
  return joined;
}

static void close_in(closer *c, const gs_region *region, gs_node *owner) {
  gs_context *context = c->program->context;
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    GS_EACH(operand, node->operands) {
      gs_node *block = block_left_with_loop(c, *operand);
      if (block) *operand = carry_out(c, block, *operand);
    }
    if (owner) gs_map_put(context, &c->owners, node->id, owner);
    gs_node *joined_owner = node->op == GS_OP_LOOP ? node : owner;
    GS_EACH(joined, node->joined)
      if (joined_owner) gs_map_put(context, &c->owners, (*joined)->id, joined_owner);
    if (!node->body) continue;
    close_in(c, node->body, node);
    gs_map_put(context, &c->closed, node->id, node);
  }
}

// New operands and JOINED values may outlive a loop themselves.
void gs_close_loops(gs_program *program) {
  closer c = {.program = program, .has_changed = true};
  gs_ir_collect_jumps(program->context, program->body);
  while (c.has_changed) {
    c.has_changed = false;
    c.closed = (gs_map){0};
    close_in(&c, program->body, NULL);
  }
}
