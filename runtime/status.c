#include "runtime/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gs_status_set(gs_status *status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(status->message, sizeof status->message, format, arguments);
  va_end(arguments);
}

void gs_status_append(gs_status *status, const char *format, ...) {
  size_t length = strlen(status->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(status->message + length, sizeof status->message - length, format, arguments);
  va_end(arguments);
}

void gs_warner_say(gs_warner warner, const char *format, ...) {
  if (!warner.warn) return;
  gs_status warning;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(warning.message, sizeof warning.message, format, arguments);
  va_end(arguments);
  warner.warn(warner.data, warning.message);
}

void *gs_allocate(size_t bytes, gs_status *status) {
  void *memory = calloc(1, bytes);
  if (!memory)
    gs_status_set(status, "out of memory for %zu more bytes: close other programs", bytes);
  return memory;
}
