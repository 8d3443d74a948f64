// Positions in source text, and messages that point at them.
#ifndef GS_SUPPORT_SPAN_H
#define GS_SUPPORT_SPAN_H

#include "support/context.h"

typedef struct gs_source {
  const char *name; // as messages show it
  const char *text; // followed by a zero byte
  size_t length;
  bool is_library; // part of gpusim itself: messages prefer to point at its caller
} gs_source;

typedef struct gs_span {
  const gs_source *source;
  int offset; // in bytes
  int line;   // from 1, counted as Lua counts them
} gs_span;

// From 1, in characters.
int gs_span_column(gs_span span);
// "file:line:column"
const char *gs_span_position(gs_context *context, gs_span span);
// The span's line without its indentation and line ending.
const char *gs_span_line(gs_context *context, gs_span span);
// The span's line and a caret beneath it. Both begin with a newline.
const char *gs_span_excerpt(gs_context *context, gs_span span);

#endif
