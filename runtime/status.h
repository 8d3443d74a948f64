// How the runtime words failures and warnings.
#ifndef GS_RUNTIME_STATUS_H
#define GS_RUNTIME_STATUS_H

#include "runtime/runtime.h"
#include "support/context.h"

// A message that is too long is cut short, so compilers' logs go last.
void gs_status_set(gs_status *status, const char *format, ...) GS_PRINTF(2);
void gs_status_append(gs_status *status, const char *format, ...) GS_PRINTF(2);
// Sets the message and yields false. A macro, so that static analysis sees the false.
#define GS_FAIL(status, ...) (gs_status_set(status, __VA_ARGS__), false)

void gs_warner_say(gs_warner warner, const char *format, ...) GS_PRINTF(2);

// Zeroed memory for free(), or NULL and a message.
void *gs_allocate(size_t bytes, gs_status *status);

static inline double gs_mebibytes(size_t bytes) {
  return (double)bytes / (1024 * 1024);
}

#endif
