#include "support/text.h"

#include <stdio.h>
#include <string.h>

void gs_text_add_bytes(gs_text *text, const char *bytes, size_t length) {
  if (length == 0) return;
  if (text->length + length >= text->capacity) {
    text->capacity = 2 * (text->length + length) + 32;
    char *larger = gs_alloc(text->context, text->capacity);
    if (text->length > 0) memcpy(larger, text->bytes, text->length);
    text->bytes = larger;
  }
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = '\0';
}

void gs_text_add(gs_text *text, const char *string) {
  gs_text_add_bytes(text, string, strlen(string));
}

void gs_text_format(gs_text *text, const char *format, ...) {
  char piece[256];
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  size_t length = (size_t)vsnprintf(piece, sizeof piece, format, arguments);
  bool fits = length < sizeof piece;
  gs_text_add_bytes(text, fits ? piece : gs_format_list(text->context, format, again), length);
  va_end(again);
  va_end(arguments);
}

const char *gs_text_string(const gs_text *text) {
  return text->bytes ? text->bytes : "";
}
