// What the host tells a kernel, and what it hears back.
#ifndef GS_LAUNCH_H
#define GS_LAUNCH_H

#include "templates/philox.h"

enum { GS_FAILURE_VALUES = 2 };
#define GS_NO_ROW (~0ULL)

typedef struct gs_failure {
  u64 row; // GS_NO_ROW while all is well
  u64 site;
  gs_word values[GS_FAILURE_VALUES];
} gs_failure;

typedef struct gs_control {
  gs_failure failure; // of the lowest row that failed
  u32 claimed;        // samples handed out so far by a persistent kernel
} gs_control;

// A row is a sample's index less 1. A launch has at most 2^30 rows. Without segments they share
// their upper 32 bits, which spares the inner loop all 64-bit counting.
typedef struct gs_launch {
  u64 first, count; // rows; with segments, positions on the merge path
  gs_control *control;
  const void *offsets;
  u64 segments;
  u64 total_rows;
  u64 spans, span_length;
  u64 *span_segments; // the segment that is open where each span starts, and where the last ends
  gs_key key;
  u32 is_fresh; // per-segment cells hold nothing yet: they are to be written, not added to
} gs_launch;

// A reducer's memory: [copies][batches][size] cells. Folding leaves the total in the first copy.
// For gs.collect, `cells` holds a 64-bit count and then the records.
typedef struct gs_output {
  void *cells;
  u8 *present;
  u64 size, copies;
} gs_output;

#endif
