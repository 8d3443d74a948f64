// The few words in which CUDA and C differ. NVRTC has no system headers.
#ifndef GS_PRELUDE_H
#define GS_PRELUDE_H

typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#ifdef __CUDACC__
#define GS_FN __device__ __forceinline__
#define GS_CALLED_FN __device__ __noinline__
#define GS_DATA __device__
#define GS_NO_UNROLL _Pragma("unroll 1")
#define GS_UNROLL _Pragma("unroll")
#define GS_INFINITY __longlong_as_double(0x7ff0000000000000LL)
#define GS_NAN __longlong_as_double(0x7ff8000000000000LL)
#define GS_READ_ONLY(pointer) __ldg(pointer)
constexpr u32 GS_WARP = 32;
constexpr u32 GS_ALL_LANES = ~0U;
#else
#include <math.h>
#include <stdbool.h>
#define GS_FN static inline __attribute__((always_inline))
#define GS_CALLED_FN static __attribute__((noinline, unused))
#define GS_DATA static
#define GS_NO_UNROLL
#define GS_UNROLL _Pragma("GCC unroll 16")
#define GS_INFINITY ((double)INFINITY)
#define GS_NAN ((double)NAN)
#define GS_READ_ONLY(pointer) (*(pointer))
#endif

// Hundreds of inlined draws would take a compiler minutes.
#ifdef GS_HAS_MANY_DRAWS
#define GS_DRAW_FN GS_CALLED_FN
#else
#define GS_DRAW_FN GS_FN
#endif

#define GS_ALIGNED(bytes) ((char *)__builtin_assume_aligned(bytes, 256))
#define GS_IS_RARE(condition) __builtin_expect(!!(condition), 0)
#define GS_I64_MAX 0x7fffffffffffffffLL
#define GS_I64_MIN (-GS_I64_MAX - 1)

// Eight bytes whose meaning is known from elsewhere.
typedef union gs_word {
  u64 bits;
  i64 integer;
  double f64;
  float f32;
  char *bytes;
} gs_word;

#endif
