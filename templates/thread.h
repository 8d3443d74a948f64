// What a thread knows about its sample, and the services that the model's code calls.
#ifndef GS_THREAD_H
#define GS_THREAD_H

#include "templates/atomic.h"
#include "templates/launch.h"
#include "templates/uniform.h"

#define GS_JOIN_NOW(a, b) a##b
#define GS_JOIN(a, b) GS_JOIN_NOW(a, b)

typedef enum { GS_DONE, GS_AGAIN, GS_FAILED } gs_flow;

// Everything here lives in registers, and what a model does not use costs nothing.
typedef struct gs_thread {
  const gs_args *args;
  u64 row;
  u64 segment, segment_start, segment_end;
  u32 lane;
  GS_RNG rng;
  gs_failure failure;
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

GS_FN float gs_uniformf(gs_thread *t, int bits) {
  return gs_word_to_f32(gs_random_word(t), bits);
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
  t->failure.site = site;
  t->failure.values[0] = first;
  t->failure.values[1] = second;
  return GS_FAILED;
}

GS_FN gs_flow gs_fail_with(gs_thread *t, u32 site, gs_word value) {
  return gs_fail_with_two(t, site, value, gs_from_integer(0));
}
GS_FN gs_flow gs_fail(gs_thread *t, u32 site) {
  return gs_fail_with(t, site, gs_from_integer(0));
}

GS_FN bool gs_failed_before(const gs_launch *launch, u64 row) {
  return gs_atomic_read(&launch->control->failure.row) <= row;
}

// Keeps the failure of the lowest row, so that every back end reports the same one.
GS_FN void gs_report_failure(gs_thread *t) {
  const gs_launch *launch = &t->args->launch;
  volatile gs_failure *kept = &launch->control->failure;
  u64 *lock = &gs_locks[0];
  do {
    if (gs_failed_before(launch, t->row)) return;
  } while (gs_atomic_swap_if(lock, 0, 1) != 0);
  gs_fence();
  if (t->row < kept->row) {
    kept->row = t->row;
    kept->site = t->failure.site;
    kept->values[0].bits = t->failure.values[0].bits;
    kept->values[1].bits = t->failure.values[1].bits;
  }
  gs_unlock(lock);
}

GS_REDUCERS(GS_DEFINE_REDUCER)

#endif
