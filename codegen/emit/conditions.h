// Decides the conditions of #if and its kin, as far as they rest on the emitter's own macros.
#ifndef GS_CODEGEN_EMIT_CONDITIONS_H
#define GS_CODEGEN_EMIT_CONDITIONS_H

#include "codegen/emit/macros.h"

typedef enum gs_verdict { GS_FAILS, GS_HOLDS, GS_UNDECIDED } gs_verdict;

// `keyword` is the directive's `if`, `elif`, `ifdef` or `ifndef`. Of the compiler's macros, only
// __CUDACC__ is known.
gs_verdict gs_decide_condition(const gs_macros *macros, gs_c_token keyword, bool is_cuda);

#endif
