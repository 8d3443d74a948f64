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

#endif
