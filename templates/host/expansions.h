// Exact sums of products. An expansion is a list of doubles that stands for their sum. Its parts do
// not overlap, and the smallest comes first (Shewchuk, 1997).
#ifndef GS_HOST_EXPANSIONS_H
#define GS_HOST_EXPANSIONS_H

#include "templates/common/exact_sum.h"

// Each term adds at most one part, and no sum here has more terms.
enum { GS_MOST_EXPANSION_PARTS = 64 };

typedef struct {
  int count;
  double parts[GS_MOST_EXPANSION_PARTS];
} gs_expansion;

static inline void gs_expand(gs_expansion *sum, double term) {
  int kept = 0;
  for (int i = 0; i < sum->count; i++) {
    const gs_exact_sum_cell both = gs_two_sum(term, sum->parts[i]);
    if (both.low != 0) sum->parts[kept++] = both.low;
    term = both.high;
  }
  sum->parts[kept] = term;
  sum->count = kept + 1;
}

static inline gs_expansion gs_less_multiple(gs_expansion sum, gs_expansion terms, double factor) {
  for (int i = 0; i < terms.count; i++) {
    volatile double product = terms.parts[i] * factor; // must not be fused with an addition
    gs_expand(&sum, -fma(terms.parts[i], factor, -product));
    gs_expand(&sum, -product);
  }
  return sum;
}

static inline double gs_roughly(const gs_expansion *sum) {
  double total = 0;
  for (int i = 0; i < sum->count; i++) total += sum->parts[i];
  return total;
}

// The correction makes it depend on the sum's value, and not on how that is split into parts.
static inline double gs_value_of_expansion(gs_expansion sum) {
  const double first = gs_roughly(&sum);
  gs_expand(&sum, -first);
  return first + gs_roughly(&sum);
}

#endif
