// The warnings among a run's notes.
#ifndef GS_DRIVER_API_WARNINGS_H
#define GS_DRIVER_API_WARNINGS_H

#include "support/list.h"

// Zeroed, it is empty.
typedef struct gs_warnings {
  gs_context context;
  GS_LIST(const char *) texts; // in UTF-8
} gs_warnings;

// Keeps a note if it is new, and starts with "warning: " or with a position and that.
void gs_warnings_add(gs_warnings *warnings, const char *note);
void gs_warnings_add_all(gs_warnings *warnings, const gs_warnings *others);
void gs_warnings_clear(gs_warnings *warnings);

#endif
