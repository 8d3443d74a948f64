// Runs the passes in their order, with the verifier after each.
#ifndef GS_CODEGEN_PASSES_PIPELINE_H
#define GS_CODEGEN_PASSES_PIPELINE_H

#include "codegen/ir/ir.h"

void gs_optimise(gs_program *program, bool may_stream);

// A pass goes by its function's name without gs_, and its later runs by that name with .2, .3 and
// so on. `evaluate` is the place before all passes. An unknown name is an error that lists them.
int gs_find_pass(gs_context *context, const char *name);
// Stops after the pass that gs_find_pass gave. The program is then only fit for gs_dump.
void gs_optimise_until(gs_program *program, bool may_stream, int last);

#endif
