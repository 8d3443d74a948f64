// What the schedule decides for the CPU alone.
#include "codegen/schedule.h"

enum { MOST_PRIVATE_BYTES = 128 * 1024 };

void gs_place_on_cpu(gs_ir_reducer *reducer) {
  bool is_private = reducer->layout != GS_LAYOUT_GLOBAL && !reducer->is_per_segment &&
                    gs_reducer_bytes(reducer) <= MOST_PRIVATE_BYTES;
  reducer->layout = is_private ? GS_LAYOUT_PRIVATE : GS_LAYOUT_REPLICATED;
  reducer->copies = !is_private;
}

void gs_schedule_on_cpu(gs_program *program, gs_schedule *schedule) {
  (void)program;
  schedule->vector_lanes = 1;
}
