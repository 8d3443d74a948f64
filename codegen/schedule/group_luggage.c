// A sample's generator and the items of its lists move to another lane only if they are needed on
// both sides.
#include "codegen/schedule/group.h"
#include "codegen/schedule/schedule.h"

static void note_use(gs_node *node, void *data) {
  gs_luggage *used = data;
  used->has_rng |= node->op == GS_OP_UNIFORM || node->op == GS_OP_RANDOM_INTEGER;
  if (!gs_is_list_access(node)) return;
  const gs_node *index = gs_operand(node, 0);
  int64_t last = gs_is_constant(index) ? index->integer : index->range.greatest;
  if (last >= used->list_items[node->slot])
    used->list_items[node->slot] = last < INT32_MAX ? (int)last + 1 : INT32_MAX;
}

static gs_luggage used_between(const gs_program *program, int start, int end) {
  gs_luggage used = {.list_items = GS_NEW_ARRAY(program->context, int, program->locals.count)};
  gs_region part = gs_part_of(program->body, start, end);
  gs_ir_walk(&part, note_use, &used);
  return used;
}

static int least(int a, int b) {
  return a < b ? a : b;
}

// The generator is seeded before the start, whether that draws or not.
static gs_luggage luggage_before(const gs_program *program, int position) {
  const gs_luggage earlier = used_between(program, 0, position);
  gs_luggage later = used_between(program, position, program->body->nodes.count);
  for (int i = 0; i < program->locals.count; i++)
    later.list_items[i] =
        least(later.list_items[i], least(earlier.list_items[i], program->locals.items[i].length));
  return later;
}

gs_luggage gs_luggage_into_walk(const gs_group_plan *plan) {
  return luggage_before(plan->program, gs_find_walk(plan->program->body));
}

gs_luggage gs_luggage_out_of_walk(const gs_group_plan *plan) {
  return luggage_before(plan->program, gs_find_walk(plan->program->body) + 1);
}
