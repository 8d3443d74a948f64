#include "support/text.h"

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
  va_list arguments;
  va_start(arguments, format);
  const char *piece = gs_format_list(text->context, format, arguments);
  va_end(arguments);
  gs_text_add(text, piece);
}

const char *gs_text_string(const gs_text *text) {
  return text->bytes ? text->bytes : "";
}
