// Sums in shared memory that only ever get ones, as a histogram without weights does. A GPU adds
// 32-bit integers there in one instruction, and anything wider in a loop.
#include "codegen/schedule/schedule.h"

static void note_other_item(gs_node *node, void *has_other_item) {
  if (node->op != GS_OP_REDUCE) return;
  const gs_node *item = gs_operand(node, 2);
  bool is_one =
      gs_is_constant(item) && (gs_is_integer(item->type) ? item->integer == 1 : item->number == 1);
  if (!is_one) ((bool *)has_other_item)[node->slot] = true;
}

void gs_place_counters(gs_program *program) {
  bool *has_other_item = GS_NEW_ARRAY(program->context, bool, program->reducers.count);
  gs_ir_walk_sample(program, note_other_item, has_other_item);
  for (int i = 0; i < program->reducers.count; i++) {
    gs_ir_reducer *reducer = &program->reducers.items[i];
    if (reducer->kind == GS_REDUCER_SUM && reducer->layout == GS_LAYOUT_SHARED &&
        reducer->shared_cells == reducer->cells && !has_other_item[i])
      reducer->layout = GS_LAYOUT_COUNTED;
  }
}
