// Tidies control flow: decided branches, blocks and loops that need not be, joined values that
// never differ, branches that only fail, and branches that only pick a value.
#include "codegen/passes/passes.h"

// A branch becomes a select if it costs no more than this to run both sides.
enum { MOST_SPECULATED = 4, MOST_SELECTS = 2, MOST_CHAINED = 7 };

static bool is_finished(const gs_region *region) {
  return region->nodes.count > 0 && gs_has_flag(GS_LAST(region->nodes), GS_IS_FINAL);
}

static void append_all(gs_builder *builder, const gs_region *from, int start, int end) {
  for (int i = start; i < end; i++) gs_ir_append(builder, from->nodes.items[i]);
}

static bool is_not_replaced(const gs_node *joined) {
  return !joined->replacement;
}

static void remove_uniform_joined(gs_node *target) {
  int count = target->joined.count;
  for (int i = 0; i < target->joined.count; i++) {
    gs_node *joined = target->joined.items[i];
    gs_node *only = gs_operand(target->op == GS_OP_LOOP ? target : target->jumps.items[0], i);
    bool is_uniform = true;
    GS_EACH(jump, target->jumps)
      is_uniform &= gs_operand(*jump, i) == only || gs_operand(*jump, i) == joined;
    if (is_uniform) joined->replacement = only;
  }
  gs_ir_filter_joined(target, is_not_replaced);
  // A loop's values are used in its body, which has already been rebuilt.
  if (target->op == GS_OP_LOOP && target->joined.count < count) gs_ir_update_region(target->body);
}

// Integer arithmetic stays under its condition, which may be what bounds its range.
static bool is_cheap(const gs_node *node) {
  if (!gs_has_flag(node, GS_IS_PURE) || gs_has_flag(node, GS_IS_GUARDED)) return false;
  if (node->type == GS_BOOL || node->op == GS_OP_SELECT) return true;
  return gs_is_float(node->type) && node->op != GS_OP_DIV &&
         (gs_ops[node->op].symbol || node->op == GS_OP_ABS);
}

static bool all_cheap(const gs_region *region, int start, int end) {
  if (end - start > MOST_SPECULATED) return false;
  for (int i = start; i < end; i++)
    if (!is_cheap(region->nodes.items[i])) return false;
  return true;
}

// Where the first of a block's exits stands, if from there on it only picks values; else -1.
static int start_of_picking(const gs_node *block) {
  const gs_region *body = block->body;
  int at = body->nodes.count - 1, branches = block->jumps.count - 1;
  if (branches < 1 || branches > MOST_CHAINED || GS_LAST(body->nodes)->target != block ||
      block->joined.count > (branches > 1 ? 1 : MOST_SELECTS))
    return -1;
  for (; branches > 0; branches--) {
    int end = at--;
    while (at >= 0 && body->nodes.items[at]->op != GS_OP_IF) at--;
    if (at < 0 || !all_cheap(body, at + 1, end)) return -1;
    const gs_region *taken = body->nodes.items[at]->body;
    if (GS_LAST(taken->nodes)->target != block || !all_cheap(taken, 0, taken->nodes.count - 1))
      return -1;
  }
  return at;
}

static bool turn_into_selects(gs_builder *builder, gs_node *block) {
  gs_region *body = block->body;
  int first = start_of_picking(block), last = body->nodes.count - 1;
  if (first < 0) return false;
  append_all(builder, body, 0, first);
  for (int at = first; at < last; at++) {
    gs_node *node = body->nodes.items[at];
    if (node->op == GS_OP_IF)
      append_all(builder, node->body, 0, node->body->nodes.count - 1);
    else
      gs_ir_append(builder, node);
  }
  for (int i = 0; i < block->joined.count; i++) {
    gs_node *joined = block->joined.items[i];
    gs_node *picked = gs_operand(GS_LAST(body->nodes), i);
    for (int at = last - 1; at >= first; at--) {
      gs_node *branch = body->nodes.items[at];
      if (branch->op != GS_OP_IF) continue;
      builder->span = branch->span;
      picked = gs_ir_new(builder, GS_OP_SELECT, joined->type, gs_operand(branch, 0),
                         gs_operand(GS_LAST(branch->body->nodes), i), picked);
      gs_ir_append(builder, picked);
    }
    picked->name = joined->name;
    picked->holder = joined->holder;
    joined->replacement = picked;
  }
  return true;
}

// If only one branch leaves a block, the rest of the block can be the branch instead.
static bool turn_inside_out(gs_builder *builder, gs_node *block) {
  gs_region *body = block->body;
  for (int at = 0; block->jumps.count == 1 && at < body->nodes.count; at++) {
    gs_node *branch = body->nodes.items[at];
    if (branch->op != GS_OP_IF || GS_LAST(branch->body->nodes) != block->jumps.items[0]) continue;
    gs_region leaving = *branch->body;
    append_all(builder, body, 0, at);
    builder->span = branch->span;
    branch->operands.items[0] = gs_ir_unary(builder, GS_OP_NOT, gs_operand(branch, 0));
    *branch->body = (gs_region){0};
    append_all(&(gs_builder){.program = builder->program, .region = branch->body}, body, at + 1,
               body->nodes.count);
    gs_ir_append(builder, branch);
    append_all(builder, &leaving, 0, leaving.nodes.count - 1);
    return true;
  }
  return false;
}

static void add_block_or_loop(gs_builder *builder, gs_node *node) {
  gs_region *body = node->body;
  if (node->op == GS_OP_LOOP || node->jumps.count > 0) remove_uniform_joined(node);
  if (node->jumps.count == 0) {
    append_all(builder, body, 0, body->nodes.count);
  } else if (node->op == GS_OP_LOOP) {
    gs_ir_append(builder, node);
  } else if (node->jumps.count == 1 && node->jumps.items[0] == GS_LAST(body->nodes)) {
    append_all(builder, body, 0, body->nodes.count - 1);
  } else if (!turn_into_selects(builder, node) && !turn_inside_out(builder, node)) {
    // What comes before the first branch need not be inside.
    while (!body->nodes.items[0]->body) {
      gs_ir_append(builder, *body->nodes.items++);
      body->nodes.capacity = --body->nodes.count;
    }
    gs_ir_append(builder, node);
  }
}

static void add_check(gs_builder *builder, gs_node *condition, const gs_node *failure) {
  builder->span = failure->span;
  gs_node *check = gs_ir_emit(builder, GS_OP_CHECK, GS_VOID, condition, NULL);
  check->slot = failure->slot;
  GS_EACH(value, failure->operands) GS_PUSH(builder->program->context, check->operands, *value);
}

static bool is_lone(const gs_region *region, gs_op op) {
  return region->nodes.count == 1 && region->nodes.items[0]->op == op;
}

// Ends a region. After `if c then ... end`, a lone jump or failure reads better as a guard.
static void add_final(gs_builder *builder, gs_node *final) {
  gs_nodes *nodes = &builder->region->nodes;
  gs_node *branch = nodes->count > 0 ? GS_LAST(*nodes) : NULL;
  if (!branch || branch->op != GS_OP_IF ||
      (branch->body->nodes.count == 1 && final->op != GS_OP_FAIL)) {
    gs_ir_append(builder, final);
    return;
  }
  gs_region taken = *branch->body;
  nodes->count--;
  if (final->op == GS_OP_FAIL) {
    add_check(builder, gs_operand(branch, 0), final);
  } else {
    builder->span = branch->span;
    branch->operands.items[0] = gs_ir_unary(builder, GS_OP_NOT, gs_operand(branch, 0));
    *branch->body = (gs_region){0};
    GS_PUSH(builder->program->context, branch->body->nodes, final);
    gs_ir_append(builder, branch);
  }
  append_all(builder, &taken, 0, taken.nodes.count);
}

static void add_nodes(gs_builder *builder, const gs_region *from);

static void rebuild(gs_program *program, gs_region *region) {
  gs_region before = gs_ir_take_nodes(program, region);
  add_nodes(&(gs_builder){.program = program, .region = region}, &before);
}

static void add_branch(gs_builder *builder, gs_node *node) {
  gs_node *condition = gs_operand(node, 0);
  if (gs_is_constant(condition)) {
    if (condition->integer) add_nodes(builder, node->body);
    return;
  }
  rebuild(builder->program, node->body);
  if (is_lone(node->body, GS_OP_FAIL))
    add_check(builder, gs_ir_unary(builder, GS_OP_NOT, condition), node->body->nodes.items[0]);
  else
    gs_ir_append(builder, node);
}

static void add_node(gs_builder *builder, gs_node *node) {
  gs_ir_update_operands(node);
  builder->span = node->span;
  switch (node->op) {
  case GS_OP_IF: add_branch(builder, node); break;
  case GS_OP_BLOCK:
  case GS_OP_LOOP:
    node->jumps.count = 0;
    rebuild(builder->program, node->body);
    add_block_or_loop(builder, node);
    break;
  case GS_OP_JUMP:
    GS_PUSH(builder->program->context, node->target->jumps, node);
    add_final(builder, node);
    break;
  case GS_OP_FAIL: add_final(builder, node); break;
  case GS_OP_CHECK:
  case GS_OP_ASSUME:
    if (gs_operand(node, 0) != gs_ir_bool(builder->program, true)) gs_ir_append(builder, node);
    break;
  default: gs_ir_append(builder, node); break;
  }
}

static void add_nodes(gs_builder *builder, const gs_region *from) {
  for (int i = 0; i < from->nodes.count && !is_finished(builder->region); i++)
    add_node(builder, from->nodes.items[i]);
}

void gs_restructure(gs_program *program, gs_region *region) {
  rebuild(program, region);
}
