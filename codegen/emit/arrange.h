// Lays out the emitted file: the declarations that the model needs, the model, and then the rest of
// what the kernels use.
#ifndef GS_CODEGEN_EMIT_ARRANGE_H
#define GS_CODEGEN_EMIT_ARRANGE_H

#include "codegen/emit/preprocess.h"

// `late_type` is as in gs_find_usage.
void gs_arrange(gs_text *out, gs_sections sections, const char *late_type);

#endif
