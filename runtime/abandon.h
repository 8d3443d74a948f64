// Lets a stop end the wait for a call that cannot itself be interrupted.
#ifndef GS_RUNTIME_ABANDON_H
#define GS_RUNTIME_ABANDON_H

#include "support/stop.h"

// Returns true once `work` has finished. If the stop is due first, the work is left to a thread of
// its own, which calls `discard` after it, and `data` is no longer the caller's to free.
bool gs_finish_or_abandon(void (*work)(void *data), void (*discard)(void *data), void *data,
                          gs_stop *stop);

#endif
