// What a thread knows about its sample, and the services that the model's code calls.
#ifndef GS_THREAD_H
#define GS_THREAD_H

#include "templates/common/atomic.h"
#include "templates/common/launch.h"
#include "templates/common/uniform.h"

#define GS_JOIN_NOW(a, b) a##b
#define GS_JOIN(a, b) GS_JOIN_NOW(a, b)

typedef enum { GS_DONE, GS_AGAIN, GS_FAILED, GS_IDLE } gs_flow;

// Everything here lives in registers, and what a model does not use costs nothing.
typedef struct gs_thread {
  const gs_args *args;
  u64 row;
  gs_row segment_start, segment_end;
  u32 segment, lane;
  GS_RNG rng;
  bool may_defer_failure, has_deferred_failure, has_noted_nan;
  u32 failure_site;
  gs_word failure_values[2];
  GS_REDUCERS(GS_DECLARE_REDUCER)
} gs_thread;

GS_FN void gs_start_row(gs_thread *t, u64 row) {
  t->row = row;
  GS_JOIN(GS_RNG, _start)(&t->rng, &t->args->launch.key, row);
}

// The launch's i-th row, for launches without segments.
GS_FN u64 gs_row_at(const gs_launch *launch, u32 i) {
  return launch->first >> 32 << 32 | ((u32)launch->first + i);
}

GS_FN u32 gs_random_word(gs_thread *t) {
  return GS_JOIN(GS_RNG, _next)(&t->rng, &t->args->launch.key, t->row);
}

GS_FN u64 gs_random_words(gs_thread *t, int bits) {
  u64 high = (u64)gs_random_word(t) << 32;
  return bits > 32 ? high | gs_random_word(t) : high;
}

GS_FN float gs_offset_of_row(gs_thread *t) {
  const gs_launch *launch = &t->args->launch;
  return GS_HAS_SEGMENTS ? gs_grid_offset(&launch->key, t->row) : launch->grid_offset;
}

GS_FN float gs_uniformf(gs_thread *t, int bits) {
  return gs_word_to_uniform(gs_random_word(t), bits, gs_offset_of_row(t));
}
GS_FN float gs_signed_uniformf(gs_thread *t, int bits) {
  return gs_word_to_signed_uniform(gs_random_word(t), bits, gs_offset_of_row(t));
}
GS_FN double gs_uniform(gs_thread *t, int bits) {
  return gs_words_to_f64(gs_random_words(t, bits), bits);
}
GS_FN i64 gs_random_integer(gs_thread *t, i64 n) {
  return gs_words_to_integer(gs_random_words(t, 64), n);
}

GS_FN gs_word gs_from_integer(i64 value) {
  gs_word word;
  word.integer = value;
  return word;
}

GS_FN gs_word gs_from_f64(double value) {
  gs_word word;
  word.f64 = value;
  return word;
}

GS_FN gs_word gs_from_f32(float value) {
  gs_word word = {0};
  word.f32 = value;
  return word;
}

GS_FN gs_flow gs_fail_with_two(gs_thread *t, u32 site, gs_word first, gs_word second) {
  t->failure_site = site;
  t->failure_values[0] = first;
  t->failure_values[1] = second;
  return GS_FAILED;
}

GS_FN gs_flow gs_fail_with(gs_thread *t, u32 site, gs_word value) {
  return gs_fail_with_two(t, site, value, gs_from_integer(0));
}
GS_FN gs_flow gs_fail(gs_thread *t, u32 site) {
  return gs_fail_with(t, site, gs_from_integer(0));
}

GS_FN bool gs_defers_failure(gs_thread *t) {
  t->has_deferred_failure = true;
  return t->may_defer_failure;
}

GS_FN u32 gs_rank(const gs_launch *launch, u64 row, u32 lane) {
  return ((u32)row - (u32)(launch->offsets ? launch->control->first_row : launch->first)) *
             GS_LANES +
         lane;
}

GS_FN bool gs_failed_before(const gs_launch *launch, u32 rank) {
  return gs_atomic_read(launch->control->failure) >> 32 < rank;
}

GS_FN void gs_record_failure(gs_thread *t) {
  const gs_launch *launch = &t->args->launch;
  const u64 rank = gs_rank(launch, t->row, t->lane);
  if (gs_failed_before(launch, rank)) return;
  const u64 first = t->failure_values[0].bits;
  const u64 second = t->failure_values[1].bits;
  const u32 halves[GS_FAILURE_WORDS] = {t->failure_site, (u32)first, (u32)(first >> 32),
                                        (u32)second, (u32)(second >> 32)};
  GS_UNROLL
  for (int i = 0; i < GS_FAILURE_WORDS; i++)
    gs_atomic_lower(launch->control->failure + i, rank << 32 | halves[i]);
}

// A failing GPU thread ends on the spot. If it went on, ptxas would no longer bring a warp back
// together after any branch that holds a check. Threads that stream rows depend on each other, and
// with very many lanes a thread's next task may hold an earlier row.
#if defined(__CUDACC__) && GS_STREAM_ROWS == 1 && GS_LANES <= 256

GS_FN void gs_report_failure(gs_thread *t) {
  gs_record_failure(t);
  __threadfence();
  asm volatile("exit;");
  __builtin_unreachable();
}

// Whether the block may have lost threads, without which it cannot total its reducers.
GS_FN bool gs_is_given_up(const gs_launch *launch) {
  __syncthreads();
  return __syncthreads_or(threadIdx.x % GS_WARP == __ffs(__activemask()) - 1 &&
                          gs_failed_before(launch, ~0U));
}

#else

GS_FN void gs_report_failure(gs_thread *t) {
  gs_record_failure(t);
}
GS_FN bool gs_is_given_up(const gs_launch *launch) {
  (void)launch;
  return false;
}

#endif

GS_REDUCERS(GS_DEFINE_REDUCER)

#endif
