// Atomic operations, under the same names on both targets.
#ifndef GS_ATOMIC_H
#define GS_ATOMIC_H

#include "templates/common/prelude.h"

#ifdef __CUDACC__

// Without a hint, the L2 cache writes a large grid's cells back between one add and the next.
#if defined(GS_KEEPS_CELLS_CACHED) && __CUDA_ARCH__ >= 800 &&                                      \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1104

GS_FN u64 gs_cache_hint() {
  u64 hint;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(hint));
  return hint;
}
GS_FN void gs_global_add(u64 address, double value) {
  asm volatile("red.global.add.L2::cache_hint.f64 [%0], %1, %2;" ::"l"(address), "d"(value),
               "l"(gs_cache_hint()));
}
GS_FN double gs_atomic_fetch_add_f64(double *to, double value) {
  if (__isShared(to)) return atomicAdd(to, value);
  double met;
  asm volatile("atom.global.add.L2::cache_hint.f64 %0, [%1], %2, %3;"
               : "=d"(met)
               : "l"(__cvta_generic_to_global(to)), "d"(value), "l"(gs_cache_hint()));
  return met;
}

#else

GS_FN void gs_global_add(u64 address, double value) {
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value));
}
GS_FN double gs_atomic_fetch_add_f64(double *to, double value) {
  return atomicAdd(to, value);
}

#endif

// In a kernel with any fence, atomicAdd waits for an answer that nobody reads; `red` does not.
GS_FN void gs_atomic_add_f64(double *to, double value) {
  if (__isShared(to))
    atomicAdd(to, value);
  else
    gs_global_add(__cvta_generic_to_global(to), value);
}
GS_FN i64 gs_atomic_add_i64(i64 *to, i64 value) {
  return (i64)atomicAdd((u64 *)to, (u64)value);
}
GS_FN u64 gs_atomic_read(const u64 *from) {
  return *(const volatile u64 *)from;
}
GS_FN u64 gs_atomic_swap_if(u64 *to, u64 expected, u64 value) {
  return atomicCAS(to, expected, value);
}
GS_FN void gs_atomic_lower(u64 *to, u64 value) {
  atomicMin(to, value);
}

#else

GS_FN i64 gs_atomic_add_i64(i64 *to, i64 value) {
  return __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}
GS_FN u64 gs_atomic_read(const u64 *from) {
  return __atomic_load_n(from, __ATOMIC_RELAXED);
}

GS_FN u64 gs_atomic_swap_if(u64 *to, u64 expected, u64 value) {
  __atomic_compare_exchange_n(to, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

GS_FN double gs_atomic_fetch_add_f64(double *to, double value) {
  gs_word seen, sum;
  do {
    seen.bits = gs_atomic_read((u64 *)to);
    sum.f64 = seen.f64 + value;
  } while (gs_atomic_swap_if((u64 *)to, seen.bits, sum.bits) != seen.bits);
  return seen.f64;
}

GS_FN void gs_atomic_add_f64(double *to, double value) {
  gs_atomic_fetch_add_f64(to, value);
}

GS_FN void gs_atomic_lower(u64 *to, u64 value) {
  for (u64 seen = gs_atomic_read(to); value < seen; seen = gs_atomic_read(to))
    gs_atomic_swap_if(to, seen, value);
}

#endif

#endif
