// Lets a compilation give up when its run has been asked to stop.
#ifndef GS_SUPPORT_STOP_H
#define GS_SUPPORT_STOP_H

#include "support/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

// An ordinary kernel is ready in this time, and the run then has a few samples to show.
enum { GS_STOP_PATIENCE_SECONDS = 1 };

typedef struct gs_stop {
  const atomic_bool *is_asked; // NULL if nothing may stop this compilation
  _Atomic double heard_at;     // 0 before that
} gs_stop;

// Once true, it stays so. Any thread may ask, and `stop` may be NULL.
static inline bool gs_stop_is_due(gs_stop *stop) {
  if (!stop || !stop->is_asked) return false;
  if (stop->heard_at == 0 && *stop->is_asked) stop->heard_at = gs_seconds_now();
  return stop->heard_at != 0 && gs_seconds_now() > stop->heard_at + GS_STOP_PATIENCE_SECONDS;
}

#endif
