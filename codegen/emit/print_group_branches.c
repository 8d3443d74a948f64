// A group's branches. `active` is the mask of the lanes that run the code at hand, and each place
// that lanes can go to has a mask of those that are due there.
#include "codegen/emit/group_writer.h"

// Once the node has its mask.
static void write_body(gs_group_writer *g, const gs_node *node) {
  GS_PUSH(g->context, g->open_masks, gs_name_in_group(g, node));
  gs_write_group_region(g, node->body, 0, node->body->nodes.count);
  g->open_masks.count--;
}

static void add_cost(gs_group_cost *total, gs_group_cost cost) {
  total->single += cost.single;
  total->group += cost.group;
  total->lane += cost.lane;
}

// A count takes time too, so short code is counted with what follows it.
static void write_cost(gs_group_writer *g, const gs_region *region, int start, int end) {
  enum { LEAST_COUNTED = 200 };
  gs_group_cost *total = &g->uncounted;
  const gs_node *branch = region->nodes.items[end];
  for (int i = start; i <= end; i++)
    add_cost(total, gs_group_cost_of(&g->plan, region->nodes.items[i]));
  for (int i = 0; i < gs_assigned_by(branch)->count; i++)
    if (gs_copies_operand(g, branch, i)) total->group += gs_cost_of_copy(gs_operand(branch, i));
  // No turn of a loop may go uncounted.
  bool repeats = branch->op == GS_OP_JUMP && branch->target->op == GS_OP_LOOP;
  if (total->group < LEAST_COUNTED && !repeats && branch != g->plan.walk &&
      branch->op != GS_OP_RETURN)
    return;
  gs_write_line(g->text, "gs_count_cost(&s->costs, active, %d, %d, %d);", total->single,
                total->group, total->lane);
  *total = (gs_group_cost){0};
}

// The mask of the lanes that are due to go on at a node.
static const char *declare_mask(gs_group_writer *g, const gs_node *node, const char *word,
                                const char *initial) {
  const char *name = gs_format(g->context, "%s%d", word, ++g->text->label_count);
  gs_placement_of(&g->text->printer, node)->name = name;
  gs_write_line(g->text, "gs_mask %s = %s;", name, initial);
  return name;
}

// Lanes that are still in this turn of a loop need its values as they were.
static void write_jump(gs_group_writer *g, const gs_node *jump) {
  const gs_node *target = jump->target;
  for (int i = 0; i < target->joined.count; i++) {
    const gs_node *joined = target->joined.items[i];
    if (!gs_varies(&g->plan, joined) && gs_operand(jump, i) != joined)
      gs_write_line(g->text, "%s%s%s = %s;", target == g->plan.walk_exit ? "s->" : "",
                    gs_name_in_group(g, joined), target->op == GS_OP_LOOP ? "_next" : "",
                    gs_value_text(g->text, gs_operand(jump, i), joined->type));
  }
  gs_write_line(g->text, "%s |= active;", gs_name_in_group(g, target));
}

// A step without lanes of its own starts here.
static void write_resumption(gs_group_writer *g) {
  gs_write_line(g->text, "if (false) {");
  gs_write_line(g->text, "resume:;");
  GS_EACH(mask, g->open_masks) gs_write_line(g->text, "%s = 0;", *mask);
  gs_write_line(g->text, "}");
  gs_write_line(g->text, "active |= s->resuming;");
  gs_write_line(g->text, "s->resuming = 0;");
  gs_write_line(g->text, "gs_waiting waiting = {s->costs.grouped, 0};");
}

static void write_loop(gs_group_writer *g, const gs_node *loop) {
  for (int i = 0; i < loop->joined.count; i++) {
    const gs_node *joined = loop->joined.items[i];
    if (!gs_varies(&g->plan, joined))
      gs_write_line(g->text, "%s %s_next = %s;", gs_type_name(joined->type),
                    gs_name_in_group(g, joined),
                    gs_value_text(g->text, gs_operand(loop, i), joined->type));
  }
  if (loop == g->plan.pausing) write_resumption(g);
  gs_write_line(g->text, "while (active) {");
  GS_EACH(joined, loop->joined)
    if (!gs_varies(&g->plan, *joined))
      gs_write_definition(g->text, *joined,
                          gs_format(g->context, "%s_next", gs_name_in_group(g, *joined)));
  const char *again = declare_mask(g, loop, "again", "0");
  write_body(g, loop);
  gs_write_line(g->text, "active = %s;", again);
  if (loop == g->plan.pausing) {
    gs_write_line(g->text,
                  "if (gs_has_lost(&waiting, &s->costs, active, %d) && !s->is_ending) break;",
                  g->plan.cost_of_pause);
    gs_write_line(g->text, "}");
    gs_write_line(g->text, "s->paused = active;");
    return;
  }
  gs_write_line(g->text, "}");
}

// Whether a branch only jumps, with so few values that this may as well be done for no lanes.
static bool is_quicker_than_branch(const gs_group_writer *g, const gs_node *branch) {
  enum { MOST_COST = 40 };
  const gs_node *jump = branch->body->nodes.items[0];
  if (jump->op != GS_OP_JUMP || !gs_varies(&g->plan, branch)) return false;
  int cost = 0;
  for (int i = 0; i < jump->operands.count; i++) {
    if (!gs_varies(&g->plan, jump->target->joined.items[i])) return false;
    if (gs_copies_operand(g, jump, i)) cost += gs_cost_of_copy(gs_operand(jump, i));
  }
  return cost <= MOST_COST;
}

// Returns the mask of the lanes that go on after the node.
static const char *write_nested(gs_group_writer *g, const gs_node *node) {
  if (node->op == GS_OP_BLOCK) {
    GS_EACH(joined, node->joined)
      if (!gs_varies(&g->plan, *joined)) gs_write_definition(g->text, *joined, "0");
    const char *joining = declare_mask(g, node, "joining", "0");
    write_body(g, node);
    return joining;
  }
  gs_write_source(g->text, node->span);
  const char *others =
      declare_mask(g, node, "others",
                   gs_format(g->context, "active & ~%s", gs_lanes_where(g, gs_operand(node, 0))));
  if (g->weighs && gs_varies(&g->plan, node) &&
      !gs_group_node_of(&g->plan, gs_operand(node, 0))->is_mask)
    gs_write_line(g->text, "gs_count_branch(&s->costs, active, %s);", others);
  if (is_quicker_than_branch(g, node)) {
    gs_write_line(g->text, "active ^= %s;", others);
    write_body(g, node);
    return others;
  }
  gs_write_line(g->text, "if (active ^= %s) {", others);
  write_body(g, node);
  gs_write_line(g->text, "}");
  return others;
}

// The walk's shared values never change, and are the same for all samples.
static void write_walk_entry(gs_group_writer *g, const gs_region *region) {
  const gs_node *walk = region->nodes.items[0];
  gs_write_stages(g, region, 0, 0);
  add_cost(&g->uncounted, gs_cost_of_refill(&g->plan));
  write_cost(g, region, 0, 0);
  for (int i = 0; i < walk->joined.count; i++) {
    const gs_node *joined = walk->joined.items[i];
    if (!gs_varies(&g->plan, joined))
      gs_write_line(g->text, "s->%s = %s;", gs_name_in_group(g, joined),
                    gs_value_text(g->text, gs_operand(walk, i), joined->type));
  }
  gs_write_line(g->text, "s->begun = active;");
}

void gs_write_group_region(gs_group_writer *g, const gs_region *region, int start, int end) {
  int label = 0;
  for (int at = start; at < end; at++) {
    const gs_node *node = region->nodes.items[at];
    if (!gs_is_control(node)) continue;
    gs_write_stages(g, region, start, at);
    if (g->weighs || g->plan.walk) write_cost(g, region, start, at);
    start = at + 1;
    if (node == g->plan.walk_exit) {
      write_walk_entry(g, node->body);
      break;
    }
    if (node->op == GS_OP_JUMP) write_jump(g, node);
    if (node->op == GS_OP_LOOP) write_loop(g, node);
    if (node->op == GS_OP_FAIL) gs_write_lane_failure(g, node, "active");
    if (gs_has_flag(node, GS_IS_FINAL)) break;
    const char *going_on = write_nested(g, node);
    if (!label) label = ++g->text->label_count;
    gs_write_line(g->text, "if (!(active = %s)) goto end%d;", going_on, label);
  }
  if (label) gs_write_line(g->text, "end%d:;", label);
}
