// Specialises templates for one kernel: pastes what they include, keeps only the branches of their
// conditions that apply, and expands the macros that write code.
#ifndef GS_CODEGEN_EMIT_PREPROCESS_H
#define GS_CODEGEN_EMIT_PREPROCESS_H

#include "codegen/emit/macros.h"

// A run of whole definitions. The parts of one template, between its includes, share their title.
typedef struct gs_section {
  const char *title; // a comment, or NULL
  const char *code;
  bool is_model;
} gs_section;
typedef GS_LIST(gs_section) gs_sections;

// Start with `(gs_preprocessor){.macros.context = context, .is_cuda = is_cuda}`.
typedef struct gs_preprocessor {
  gs_macros macros;
  bool is_cuda;
  gs_map included;
  gs_sections sections;
} gs_preprocessor;

// Does nothing the second time. The title is the first sentence of the template's first comment.
void gs_include_template(gs_preprocessor *preprocessor, const char *path);
// `code` must last as long as the preprocessor.
void gs_preprocess(gs_preprocessor *preprocessor, const char *title, const char *code);

#endif
