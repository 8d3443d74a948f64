// Assembles a self-contained CUDA or C file from the templates and the model's printed code.
#ifndef GS_CODEGEN_EMIT_EMIT_H
#define GS_CODEGEN_EMIT_EMIT_H

#include "codegen/schedule/schedule.h"
#include "support/text.h"

// The kernels' one argument is a gs_launch, a gs_output for each reducer, a gs_word for each param
// and a pointer for each array, in that order.
const char *gs_emit(gs_program *program, const gs_schedule *schedule);

// If so, the file has the kernel gs_report_combine.
bool gs_combine_can_fail(const gs_program *program);

// The parts of gs_emit that tell the reader, and the templates, about program and schedule.
void gs_emit_header(gs_text *out, gs_program *program, const gs_schedule *schedule);
void gs_emit_settings(gs_text *out, gs_program *program, const gs_schedule *schedule);

#endif
