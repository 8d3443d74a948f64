// The macros that list a program's reducers, which the templates apply their own macros to.
#ifndef GS_CODEGEN_EMIT_REDUCER_LISTS_H
#define GS_CODEGEN_EMIT_REDUCER_LISTS_H

#include "codegen/ir/ir.h"
#include "support/text.h"

// The prefix of the operator's types and functions (see templates/common/operators.h).
const char *gs_operator_name(const gs_program *program, int slot);
void gs_emit_reducer_lists(gs_text *out, const gs_program *program, bool is_cuda);

#endif
