// Lets compilers, profilers and sanitizers point at the Lua source.
#ifndef GS_CODEGEN_EMIT_LINE_INFO_H
#define GS_CODEGEN_EMIT_LINE_INFO_H

#include "codegen/ir/ir.h"

typedef struct gs_line_paths {
  const char *(*of_source)(void *data, const gs_source *source);
  void *data;
  const char *own; // where the text that gs_add_line_info returns will lie
} gs_line_paths;

// Whether NVIDIA's tools get this character of a path back as it was. ptxas stops at a quote, and
// keeps the escapes of all that is not ASCII as text.
bool gs_suits_line_info(char character);

// Adds #line directives to what gs_emit made. Statements get the position of the Lua that their
// comment quotes, and all else its own. Characters of paths that do not suit become underscores.
const char *gs_add_line_info(gs_program *program, const char *code, gs_line_paths paths);

#endif
