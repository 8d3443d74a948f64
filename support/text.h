// A growable string in a context's arena.
#ifndef GS_SUPPORT_TEXT_H
#define GS_SUPPORT_TEXT_H

#include "support/context.h"

// Start with `(gs_text){.context = context}`.
typedef struct gs_text {
  gs_context *context;
  char *bytes;
  size_t length, capacity;
} gs_text;

void gs_text_add_bytes(gs_text *text, const char *bytes, size_t length);
void gs_text_add(gs_text *text, const char *string);
void gs_text_format(gs_text *text, const char *format, ...) GS_PRINTF(2);
const char *gs_text_string(const gs_text *text);

#endif
