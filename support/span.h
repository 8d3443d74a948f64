// Positions in source text, and messages that point at them.
#ifndef GS_SUPPORT_SPAN_H
#define GS_SUPPORT_SPAN_H

#include "support/context.h"

// What a file is to a kernel. Positions point at the last of these that is among the callers.
typedef enum gs_role {
  GS_ROLE_NONE,
  GS_ROLE_HARNESS, // the code around a sample
  GS_ROLE_TOTALS,  // reducers and samplers
  GS_ROLE_TOOL,    // vectors, stacks and the like
  GS_ROLE_SUBJECT, // a library that makes models
  GS_ROLE_MODEL,
} gs_role;

typedef struct gs_source {
  const char *name; // as messages show it
  const char *text; // followed by a zero byte
  size_t length;
  gs_role role;
} gs_source;

// Part of gpusim itself: messages prefer to point at its caller.
static inline bool gs_is_library(const gs_source *source) {
  return source->role != GS_ROLE_NONE && source->role != GS_ROLE_MODEL;
}

typedef struct gs_span {
  const gs_source *source;
  int offset;    // in bytes
  int line;      // from 1, counted as Lua counts them
  gs_role maker; // in the IR: that of the code at work, which this position may only have called
} gs_span;

// The same for all spans on one line of one source, and for no others.
static inline uintptr_t gs_span_line_key(gs_span span) {
  return (uintptr_t)span.source->text + (uintptr_t)span.line;
}

// From 1, in characters.
int gs_span_column(gs_span span);
// "file:line:column"
const char *gs_span_position(gs_context *context, gs_span span);
// The span's line without its indentation and line ending.
const char *gs_span_line(gs_context *context, gs_span span);
// The span's line and a caret beneath it. Both begin with a newline.
const char *gs_span_excerpt(gs_context *context, gs_span span);

#endif
