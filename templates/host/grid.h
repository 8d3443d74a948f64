// How a launch is cut into chunks, spans and blocks, and how its failure is read.
#ifndef GS_HOST_GRID_H
#define GS_HOST_GRID_H

#include "templates/common/launch.h"

enum {
  GS_LANES_A_WARP = 32,
  GS_MOST_CHUNK_ROWS = 1 << 30,
  GS_MOST_SPANS = 1 << 24,
  GS_STRATA_A_THREAD = 4,
  GS_SHORTEST_SCAN_SPAN = 2048,
  GS_SHORTEST_SPLIT_SPAN = 64,
  GS_SPANS_A_THREAD = 8, // evens out segments whose rows cost more than others'
};

// What the schedule has chosen for a kernel, and how many of its blocks fill the device.
typedef struct {
  u64 block, lanes, samples_per_thread, stream_rows;
  bool is_strided, is_scan; // its template is kernel_grid.cuh, or kernel_scan.cuh
  u64 blocks;
} gs_grid;

typedef struct gs_failure {
  bool has_happened, has_sample;
  u64 row;
  u32 lane, site;
  gs_word values[2];
} gs_failure;

static inline u64 gs_divided_up(u64 a, u64 b) {
  return (a + b - 1) / b;
}
static inline u64 gs_smaller(u64 a, u64 b) {
  return a < b ? a : b;
}
static inline u64 gs_larger(u64 a, u64 b) {
  return a > b ? a : b;
}

// Chunks end at its multiples.
static inline u64 gs_longest_chunk(u64 lanes) {
  return gs_smaller(GS_MOST_CHUNK_ROWS, 2 * (u64)GS_MOST_CHUNK_ROWS / lanes);
}

static inline int gs_gpu_blocks(gs_grid grid, u64 threads) {
  return (int)gs_smaller(gs_divided_up(threads, grid.block), grid.blocks);
}

// For a chunk without segments.
static inline int gs_gpu_blocks_for_rows(gs_grid grid, u64 rows) {
  if (!grid.is_strided || !grid.samples_per_thread) return gs_gpu_blocks(grid, rows);
  return (int)gs_divided_up(rows, grid.samples_per_thread * grid.block);
}

// With a `samples_per_thread`, this holds on the CPU too.
static inline u64 gs_gpu_span_length(gs_grid grid, u64 count) {
  const u64 threads = grid.blocks * grid.block, asked = grid.samples_per_thread;
  if (asked)
    return gs_larger(grid.is_scan ? asked * GS_LANES_A_WARP : asked, count / GS_MOST_SPANS);
  if (grid.is_scan)
    return gs_larger(gs_divided_up(count, threads / GS_LANES_A_WARP), GS_SHORTEST_SCAN_SPAN);
  const u64 workers = gs_larger(threads / grid.lanes, 1);
  const u64 rounds =
      grid.stream_rows > 1
          ? 1
          : gs_smaller(gs_larger(count / workers / GS_SHORTEST_SPLIT_SPAN, 1), GS_SPANS_A_THREAD);
  return gs_divided_up(count, workers * rounds);
}

static inline u64 gs_threads_for_spans(gs_grid grid, u64 spans) {
  return spans * grid.lanes * (grid.is_scan ? GS_LANES_A_WARP : 1);
}

// `block` is 0 unless the reducer has a copy for each block, which a whole block folds.
static inline u64 gs_threads_to_fold(const gs_output *output, u64 batches, bool is_strata,
                                     u64 block) {
  const u64 threads = is_strata ? gs_divided_up(output->size, GS_STRATA_A_THREAD) : 0;
  return threads + (output->copies <= 1 ? 0 : block ? block : output->size * batches);
}

static inline bool gs_has_failed(const gs_control *control) {
  return control->failure[0] != GS_NO_ROW || control->combine_failure != GS_NO_ROW;
}

static inline gs_failure gs_read_failure(const gs_control *control, u64 first_row, u64 lanes) {
  const u64 *words = control->failure;
  gs_failure failure;
  failure.has_sample = words[0] != GS_NO_ROW;
  failure.has_happened = gs_has_failed(control);
  failure.row = first_row + (words[0] >> 32) / lanes;
  failure.lane = (u32)((words[0] >> 32) % lanes);
  failure.site = (u32)(failure.has_sample ? words[0] : control->combine_failure);
  failure.values[0].bits = words[2] << 32 | (u32)words[1];
  failure.values[1].bits = words[4] << 32 | (u32)words[3];
  return failure;
}

#endif
