// The emitted file's header, and the macros that tell the templates about program and schedule.
#include "codegen/emit/emit.h"
#include "codegen/ir/names.h"

void gs_emit_header(gs_text *out, gs_program *program, const gs_schedule *schedule) {
  const char *entry = schedule->walk >= 0 ? "gs_begin" : "gs_sample";
  if (!schedule->is_cuda && !schedule->runs_singly) entry = "gs_sample_group";
  gs_text_format(out, "// The model \"%s\" as the %s kernel %s, by gpusim " GS_VERSION ".\n",
                 gs_comment(out->context, program->name), schedule->is_cuda ? "CUDA" : "CPU",
                 gs_kernel_name(program));
  gs_text_format(out, "// Start at %s, under \"The model\". The helpers and kernels follow.\n",
                 entry);
  if (program->fast_math && schedule->is_cuda)
    gs_text_add(out, "// Compile with --use_fast_math.\n");
  if (schedule->simd_note) gs_text_format(out, "// %s\n", schedule->simd_note);
}

static void note_failure(gs_node *node, void *can_fail) {
  if (node->op == GS_OP_CHECK || node->op == GS_OP_FAIL || node->op == GS_OP_REPORT_NAN)
    *(bool *)can_fail = true;
}

static bool sample_can_fail(const gs_program *program) {
  bool can_fail = false;
  gs_ir_walk_sample(program, note_failure, &can_fail);
  return can_fail;
}

bool gs_combine_can_fail(const gs_program *program) {
  bool can_fail = false;
  GS_EACH(reducer, program->reducers) gs_ir_walk_operator(reducer, note_failure, &can_fail);
  return can_fail;
}

void gs_emit_settings(gs_text *out, gs_program *program, const gs_schedule *schedule) {
  gs_text_format(out, "#define GS_KERNEL %s\n", gs_kernel_name(program));
  if (schedule->is_cuda) gs_text_format(out, "#define GS_BLOCK %d\n", schedule->block);
  if (schedule->least_blocks)
    gs_text_format(out, "#define GS_LEAST_BLOCKS %d\n#define GS_BOUNDING_BLOCK %d\n",
                   schedule->least_blocks, schedule->bounding_block);
  gs_text_format(out, "#define GS_FAST_MATH %d\n", program->fast_math);
  gs_text_format(out, "#define GS_RNG gs_%s\n", program->generator);
  gs_text_format(out, "#define GS_PHILOX_ROUNDS %d\n", program->philox_rounds);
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
  if (schedule->vector_lanes > 1) {
    gs_text_format(out, "#define GS_REFILLS %d\n", schedule->refills_groups);
    gs_text_format(out, "#define GS_WEIGHS_GROUPS %d\n", schedule->weighs_groups);
  }
  gs_text_format(out, "#define GS_STREAM_ROWS %d\n", schedule->stream_rows);
  gs_text_format(out, "#define GS_CAN_FAIL %d\n", sample_can_fail(program));
  gs_text_format(out, "#define GS_COMBINE_CAN_FAIL %d\n\n", gs_combine_can_fail(program));
}
