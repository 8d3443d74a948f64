#include "codegen/passes/passes.h"

#define PASS(function)                                                                             \
  { #function, function }

static const struct {
  const char *name;
  void (*run)(gs_program *program, gs_region *region);
} passes[] = {
    PASS(gs_remove_dead_code),
    PASS(gs_restructure),
    PASS(gs_simplify),
    PASS(gs_remove_dead_code),
    PASS(gs_restructure),
    PASS(gs_place_nan_traps),
    PASS(gs_place_checks),
    PASS(gs_simplify),
    PASS(gs_apply_ranges),
    PASS(gs_simplify),
    PASS(gs_restructure),
    PASS(gs_remove_dead_code),
    PASS(gs_restructure),
    PASS(gs_simplify),
    PASS(gs_restructure),
    PASS(gs_remove_dead_code),
    PASS(gs_order),
    PASS(gs_narrow),
    PASS(gs_drop_assumptions),
    PASS(gs_remove_dead_code),
    PASS(gs_coarsen_draws),
};

static void run_passes(gs_program *program, gs_region *region) {
  // Passes take memory for each id, which would add up over many functions.
  if (program->functions.count > 0) gs_ir_renumber(program, region);
  gs_verify(program, region, "evaluation");
  for (int i = 0; i < GS_COUNT(passes); i++) {
    passes[i].run(program, region);
    gs_verify(program, region, passes[i].name);
  }
}

void gs_optimise(gs_program *program, bool may_stream) {
  gs_guard_against_races(program);
  gs_begin_logs(program);
  gs_outline_calls(program);
  if (may_stream && program->functions.count == 0) {
    gs_remove_dead_code(program, program->body);
    gs_stream(program);
  }
  run_passes(program, program->body);
  GS_EACH(function, program->functions) run_passes(program, function->body);
  GS_EACH(reducer, program->reducers)
    if (reducer->combine) run_passes(program, reducer->combine);
  if (program->functions.count > 0) gs_ir_renumber(program, NULL);
}
