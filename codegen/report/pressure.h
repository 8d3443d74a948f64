// The Lua lines at which the most values are live. Unlike liveness.h, which bounds that number
// quickly, this follows the branches: what only an `else` reads is not live in its `if`.
#ifndef GS_CODEGEN_REPORT_PRESSURE_H
#define GS_CODEGEN_REPORT_PRESSURE_H

#include "codegen/ir/ir.h"

typedef struct gs_crowded_line {
  gs_span span;
  int words; // the 32-bit registers that its values take, at the line's worst point
  gs_nodes values;
} gs_crowded_line;

typedef GS_LIST(gs_crowded_line *) gs_crowded_lines;

// The worst lines, the worst first, leaving out gpusim's plumbing. If all are a library's, the
// worst of the model's own follows them.
gs_crowded_lines gs_find_crowded_lines(gs_program *program, int most);

#endif
