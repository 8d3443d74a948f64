#include "support/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 63, MOST_EDITS = 4 };

static int least(int a, int b) {
  return a < b ? a : b;
}

static bool same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Case is ignored, and swapping two neighbours is one edit.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
  for (int j = 0; j <= b_length; j++) edits[0][j] = j;
  for (int i = 1; i <= a_length; i++) {
    edits[i][0] = i;
    for (int j = 1; j <= b_length; j++) {
      int best = edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
      best = least(best, least(edits[i - 1][j], edits[i][j - 1]) + 1);
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        best = least(best, edits[i - 2][j - 2] + 1);
      edits[i][j] = best;
    }
  }
  return edits[a_length][b_length];
}

void gs_spelling_offer(gs_spelling *spelling, const char *candidate) {
  size_t typed_length = strlen(spelling->typed), length = strlen(candidate);
  size_t longer = typed_length > length ? typed_length : length;
  if (longer > LONGEST_NAME) return;
  size_t shorter = typed_length + length - longer;
  int allowed = least(least(((int)longer + 2) / 3, (int)longer - 1),
                      least(((int)shorter + 1) / 2, MOST_EDITS));
  int edits = edit_distance(spelling->typed, (int)typed_length, candidate, (int)length);
  if (edits > allowed || (spelling->nearest && edits >= spelling->edits)) return;
  spelling->nearest = candidate;
  spelling->edits = edits;
}

const char *gs_spelling_hint(gs_context *context, gs_spelling spelling, const char *otherwise) {
  return spelling.nearest ? gs_format(context, "; did you mean '%s'?", spelling.nearest)
                          : otherwise;
}
