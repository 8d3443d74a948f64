// Finds the name that a user meant.
#ifndef GS_SUPPORT_SPELLING_H
#define GS_SUPPORT_SPELLING_H

#include "support/context.h"

// Start with `(gs_spelling){.typed = name}`, then offer each candidate.
typedef struct gs_spelling {
  const char *typed;
  const char *nearest; // NULL while no candidate is close enough to be a likely slip
  int edits;
} gs_spelling;

void gs_spelling_offer(gs_spelling *spelling, const char *candidate);
// "; did you mean 'name'?", or `otherwise` if no candidate was close.
const char *gs_spelling_hint(gs_context *context, gs_spelling spelling, const char *otherwise);

#endif
