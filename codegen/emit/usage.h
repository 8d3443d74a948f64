// Finds the definitions that a file's kernels use. It goes by names alone, so it may keep too much:
// a member of a class stays if any used code names it after `.`, `->` or `::`.
#ifndef GS_CODEGEN_EMIT_USAGE_H
#define GS_CODEGEN_EMIT_USAGE_H

#include "codegen/emit/definitions.h"

// Sets `is_used`, starting from the `extern` functions, and then `is_needed_by_model`: for
// what must be declared before the model's code. If `late_type` is not NULL, the model's functions
// are templates on that type, so neither it nor the functions that take it are needed.
void gs_find_usage(gs_context *context, gs_c_definitions all, const char *late_type);

// Whether a function's head has that name in it.
bool gs_head_mentions(const gs_c_definition *definition, const char *name);

#endif
