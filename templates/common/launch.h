// What the host tells a kernel, and what it hears back.
#ifndef GS_LAUNCH_H
#define GS_LAUNCH_H

#include "templates/common/philox.h"

#define GS_NO_ROW (~0ULL)

// Every back end reports the failure of the lowest sample, and finds it without a lock: each word
// has the sample's rank within its launch in its upper half, and is lowered atomically. The lower
// halves hold the site, and then two 64-bit values. All bits are set while all is well.
enum { GS_FAILURE_WORDS = 5 };

typedef struct gs_control {
  u64 failure[GS_FAILURE_WORDS];
  u64 first_row;       // of the launch, if it has segments
  u64 combine_failure; // the site of a failure in a model's combine, which belongs to no sample
  u32 claimed;         // samples handed out so far by a persistent kernel
} gs_control;

// On the merge path (see segments.h) a segment's end counts as this many rows, about what it costs.
enum { GS_END_WEIGHT = 5 };

// A log's first entry has no number, and its `piece` counts the others, even those that did not
// fit.
typedef struct gs_log_entry {
  u64 piece;
  gs_word number;
} gs_log_entry;

// Where `print` writes: a log of `length` entries for each of `count` samples.
typedef struct gs_logs {
  struct gs_log_entry *entries;
  u64 first_sample;
  u32 count, length;
} gs_logs;

// A row is a sample's index less 1. A launch has at most 2^30 rows, and 2^31 with their lanes.
// Without segments they share their upper 32 bits, which spares the inner loop all 64-bit counting.
typedef struct gs_launch {
  u64 first, count; // rows; with segments, positions on the merge path
  gs_control *control;
  const void *offsets;
  u64 total_rows;
  u64 spans, span_length;
  u64 *span_segments; // the segment that is open where each span starts, and where the last ends
  struct gs_shadow *shadows; // see shadow.h
  gs_logs logs;
  gs_key key;
  float grid_offset; // of its rows, if it has no segments; see uniform.h
  u32 segments;
  u32 is_fresh; // per-segment cells hold nothing yet: they are to be written, not added to
} gs_launch;

// A reducer's memory: [copies][batches][size] cells. Folding leaves the total in the first copy.
// For gs.collect, `cells` holds a 64-bit count and then the records.
typedef struct gs_output {
  void *cells;
  u8 *present;
  void *strata_totals; // of strata: their sum, as in stratum.h
  u64 size, copies;
} gs_output;

#endif
