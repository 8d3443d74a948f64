// Splits preprocessed text into its definitions, and finds the names that each one declares.
#ifndef GS_CODEGEN_EMIT_DEFINITIONS_H
#define GS_CODEGEN_EMIT_DEFINITIONS_H

#include "codegen/emit/preprocess.h"

typedef enum gs_definition_kind {
  GS_DEFINES_FUNCTION,
  GS_DEFINES_CLASS, // `struct name {`. One with `typedef` keeps its layout, so it has no `members`
  GS_DEFINES_OTHER, // also all from an undecided #if to its #endif
} gs_definition_kind;

typedef struct gs_c_definition gs_c_definition;
typedef GS_LIST(gs_c_definition *) gs_c_definitions;

struct gs_c_definition {
  gs_definition_kind kind;
  const gs_section *section;
  const char *comment; // where the comment above it starts; without one, `start`
  const char *start, *end;
  const char *body;        // the opening brace of a function or class
  GS_LIST(uint64_t) names; // by their hashes
  gs_c_definitions members;
  gs_c_definition *owner; // of a member

  bool is_used, is_needed_by_model; // scratch for gs_arrange
};

gs_c_definitions gs_split_definitions(gs_context *context, gs_sections sections);

#endif
