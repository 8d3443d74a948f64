// Lets a compilation give up when its run has been asked to stop.
#ifndef GS_SUPPORT_STOP_H
#define GS_SUPPORT_STOP_H

#include "support/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct gs_stop {
  // The seconds that it may go on for, which are 0 until there is a request. NULL if nothing may
  // stop this compilation.
  const _Atomic double *patience;
  _Atomic double heard_at; // 0 before that
} gs_stop;

static inline bool gs_stop_is_possible(const gs_stop *stop) {
  return stop && stop->patience;
}

// Once true, it stays so. Any thread may ask, and `stop` may be NULL.
static inline bool gs_stop_is_due(gs_stop *stop) {
  if (!stop || !stop->patience) return false;
  double patience = *stop->patience;
  if (stop->heard_at == 0 && patience > 0) stop->heard_at = gs_seconds_now();
  return stop->heard_at != 0 && gs_seconds_now() > stop->heard_at + patience;
}

#endif
