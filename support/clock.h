// A clock that never goes back. A signal handler may read it.
#ifndef GS_SUPPORT_CLOCK_H
#define GS_SUPPORT_CLOCK_H

#include <time.h>

static inline double gs_seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
