// Sums in shared memory that only ever get ones, as a histogram without weights does. A GPU adds
// 32-bit integers there in one instruction, and anything wider in a loop.
#include "codegen/schedule/schedule.h"

typedef struct {
  int count; // in one sample; 2 stands for any more than one
  bool has_other_item;
} reducer_adds;

static void find_adds(const gs_region *region, bool may_repeat, reducer_adds *adds) {
  GS_EACH(each, region->nodes) {
    const gs_node *node = *each;
    if (node->body) find_adds(node->body, may_repeat || node->op == GS_OP_LOOP, adds);
    if (node->op != GS_OP_REDUCE) continue;
    const gs_node *item = gs_operand(node, 2);
    reducer_adds *own = &adds[node->slot];
    own->count = may_repeat || own->count > 0 ? 2 : 1;
    own->has_other_item |= !gs_is_constant(item) ||
                           (gs_is_integer(item->type) ? item->integer != 1 : item->number != 1);
  }
}

// A launch has at most 2^31 samples, so a counter that each adds to once cannot overflow.
void gs_place_counters(gs_program *program, gs_schedule *schedule) {
  reducer_adds *adds = GS_NEW_ARRAY(program->context, reducer_adds, program->reducers.count);
  find_adds(program->body, false, adds);
  GS_EACH(function, program->functions) find_adds(function->body, true, adds);
  int freed = 0; // shared memory has been given out in this order
  for (int i = 0; i < program->reducers.count; i++) {
    gs_ir_reducer *reducer = &program->reducers.items[i];
    if (reducer->layout != GS_LAYOUT_SHARED) continue;
    reducer->shared_offset -= freed;
    if (reducer->kind != GS_REDUCER_SUM || reducer->shared_cells < reducer->cells ||
        adds[i].has_other_item)
      continue;
    reducer->layout = adds[i].count > 1 ? GS_LAYOUT_CARRIED : GS_LAYOUT_COUNTED;
    freed += (int)(gs_reducer_bytes(reducer) * reducer->spread / 2 / 16 * 16);
  }
  schedule->shared_bytes -= freed;
}
