// The passes over a program. Those that take a region also serve functions and reducers' combines.
#ifndef GS_CODEGEN_PASSES_PASSES_H
#define GS_CODEGEN_PASSES_PASSES_H

#include "codegen/ir/ir.h"

// Throws an internal error unless the region is well formed.
void gs_verify(gs_program *program, gs_region *region, const char *after_pass);

// Folds constants and merges common subexpressions.
void gs_simplify(gs_program *program, gs_region *region);
// Removes decided branches and needless blocks, and turns small branches into selects and checks.
void gs_restructure(gs_program *program, gs_region *region);
void gs_remove_dead_code(gs_program *program, gs_region *region);
// Guards conversions to integers; under --unchecked, turns checks into assumptions.
void gs_place_checks(gs_program *program, gs_region *region);
void gs_place_nan_traps(gs_program *program, gs_region *region);
void gs_find_ranges(gs_program *program, gs_region *region);
// Decides the conditions and checks that ranges can decide.
void gs_apply_ranges(gs_program *program, gs_region *region);
void gs_drop_assumptions(gs_program *program, gs_region *region);
// Under fast math, turns sums of products into multiply-adds if many values are live. Nothing may
// be folded afterwards.
void gs_fuse(gs_program *program, gs_region *region);
// Reorders long runs of arithmetic so that few values are live at once.
void gs_order(gs_program *program, gs_region *region);
// Under fast math, spares f32 draws the low bits that their uses would round away.
void gs_coarsen_draws(gs_program *program, gs_region *region);
// Gives integers the narrowest type that holds them. Nothing may move afterwards.
void gs_narrow(gs_program *program, gs_region *region);

// Computes the derivatives that the program asks for, or throws. It ends the evaluation.
void gs_differentiate(gs_program *program);

// Checks the accesses to each array that samples could race on. It comes before all other passes.
void gs_guard_against_races(gs_program *program);

// If the program prints, makes each sample begin by emptying its log.
void gs_begin_logs(gs_program *program);

// Makes the functions of gs.noinline. No pass that folds or moves code may come before it.
void gs_outline_calls(gs_program *program);
// Removes the marks around such calls instead, which leaves their code in place.
void gs_inline_calls(gs_region *region);

// Moves streamed loads from the body to `fetches`, and lowers `row_limit` to make that safe.
void gs_stream(gs_program *program);

// Lets results of the step loop take over the variables of its state. `walk` is as in gs_schedule.
void gs_share_walk_results(gs_program *program, int walk);

const char *gs_dump(gs_program *program);

// Refuses a reducer of the model's own whose result would depend on the order of its adds.
void gs_require_exact_combines(gs_program *program);
// Uses up the program.
bool gs_param_reaches_reducers(gs_program *program, int slot);

#endif
