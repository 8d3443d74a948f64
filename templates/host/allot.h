// Shares a run's rows among VEGAS's strata.
#ifndef GS_HOST_ALLOT_H
#define GS_HOST_ALLOT_H

#include "templates/common/prelude.h"

// Writes `cells` + 1 offsets. Without `shares`, all cells are alike.
static inline void gs_allot_rows(i64 *offsets, i64 cells, i64 rows, const double *shares) {
  const i64 least = rows >= 2 * cells ? 2 : 1, spare = rows - least * cells;
  double allotted = 0;
  offsets[0] = 0;
  for (i64 i = 0; i < cells; i++) {
    allotted += (shares ? shares[i] : 1 / (double)cells) * (double)spare;
    offsets[i + 1] = least * (i + 1) + (allotted < (double)spare ? (i64)allotted : spare);
  }
  offsets[cells] = rows;
}

// A stop wastes the launch under way, so a long iteration runs in parts that grow with the rows
// before them. They do not depend on the clock, since they decide the random numbers.
static inline i64 gs_next_part(i64 left, i64 iteration_rows, i64 rows_before) {
  const i64 longest_iteration = 1 << 28, first_part = 1 << 24, usual_part = 1 << 30;
  if (iteration_rows <= longest_iteration) return left;
  const i64 longest = rows_before / 8 > usual_part ? rows_before / 8 : usual_part;
  const double part = fmax((double)first_part, fmin(3.0 * (double)rows_before, (double)longest));
  return (double)left < 1.5 * part ? left : (i64)part;
}

#endif
