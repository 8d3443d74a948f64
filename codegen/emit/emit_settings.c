// The start of the emitted text: the macros that tell the templates about program and schedule.
#include "codegen/emit/emit.h"
#include "codegen/ir/names.h"

void gs_emit_settings(gs_text *out, gs_program *program, const gs_schedule *schedule) {
  gs_text_format(out, "// The model \"%s\", compiled by gpusim " GS_VERSION ".\n",
                 gs_comment(out->context, program->name));
  gs_text_add(out, "// Its own code follows the banner \"The model\".\n");
  if (program->fast_math && schedule->is_cuda)
    gs_text_add(out, "// Compile with --use_fast_math.\n");
  gs_text_format(out, "\n#define GS_KERNEL %s\n", gs_kernel_name(program));
  if (schedule->is_cuda) gs_text_format(out, "#define GS_BLOCK %d\n", schedule->block);
  if (schedule->least_blocks)
    gs_text_format(out, "#define GS_LEAST_BLOCKS %d\n#define GS_BOUNDING_BLOCK %d\n",
                   schedule->least_blocks, schedule->bounding_block);
  gs_text_format(out, "#define GS_FAST_MATH %d\n", program->fast_math);
  gs_text_format(out, "#define GS_RNG gs_%s\n", program->generator);
  gs_text_format(out, "#define GS_HAS_SEGMENTS %d\n", program->has_segments);
  gs_text_format(out, "#define GS_HAS_STEP %d\n", schedule->walk >= 0);
  if (schedule->walk >= 0) {
    gs_text_format(out, "#define GS_TURNS %d\n", schedule->turns);
    gs_text_format(out, "#define GS_PATIENCE %d\n", schedule->patience);
  }
  if (schedule->is_cuda)
    gs_text_format(out, "#define GS_SAMPLES_PER_THREAD %d\n", schedule->samples_per_thread);
  if (schedule->keeps_cells_cached) gs_text_add(out, "#define GS_KEEPS_CELLS_CACHED\n");
  if (schedule->skeleton == GS_SKELETON_GRID)
    gs_text_format(out, "#define GS_LOCKSTEP %d\n", schedule->is_in_lockstep);
  gs_text_format(out, "#define GS_LANES %d\n", program->lanes);
  if (!schedule->is_cuda)
    gs_text_format(out, "#define GS_VECTOR_LANES %d\n", schedule->vector_lanes);
  gs_text_format(out, "#define GS_STREAM_ROWS %d\n", schedule->stream_rows);
  gs_text_format(out, "#define GS_COMBINE_CAN_FAIL %d\n\n", gs_combine_can_fail(program));
}
