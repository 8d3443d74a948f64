// Groups a warp's lanes by what they need next, so that costly code runs for many at once.
//
// A patience is the number of steps, summed over lanes, that may go idle before such code runs.
// Waiting costs least when the idle steps are worth as much as one run of the code.
#ifndef GS_CODEGEN_SCHEDULE_REGROUP_H
#define GS_CODEGEN_SCHEDULE_REGROUP_H

#include "codegen/ir/ir.h"

// `walk` is as in gs_schedule. `percent` scales the patience.

// For ending samples and beginning the next ones.
int gs_refill_patience(const gs_program *program, int walk, int percent);
// Puts a WAIT before each costly branch of the step that a lane reaches without lasting effects.
// Returns whether there was one.
bool gs_regroup_events(gs_program *program, int walk, int percent);

#endif
