// A group of samples that a CPU thread runs side by side. Each value is an array with an element
// for each lane, and the C compiler turns the loops over them into whatever vectors the CPU has.
#ifndef GS_GROUP_H
#define GS_GROUP_H

#include "templates/common/prelude.h"

enum { GS_GROUP = 32 };

#if defined(__AVX512F__)
#define GS_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define GS_VECTOR_BYTES 32
#else
#define GS_VECTOR_BYTES 16
#endif
#define GS_VECTOR __attribute__((vector_size(GS_VECTOR_BYTES), may_alias))

// One copy of a function serves all its calls, which keeps compile times short.
#define GS_GROUP_FN static __attribute__((noinline, unused))
#define GS_SHARED_FN static __attribute__((unused)) // inlined if it has only one call
#define GS_LANE_ARRAY [GS_GROUP] __attribute__((aligned(64)))

// A bit for each lane.
typedef u32 gs_mask;
#define GS_FULL_MASK 0xffffffffU

// A group's rows: the lower halves of all, or the first of 32 in a row.
#if GS_REFILLS
typedef const u32 *gs_group_rows;
GS_FN u32 gs_row_of_lane(gs_group_rows rows, int i) {
  return rows[i];
}
#else
typedef u64 gs_group_rows;
GS_FN u32 gs_row_of_lane(gs_group_rows first, int i) {
  return (u32)first + i;
}
#endif

#define GS_SIMD _Pragma("omp simd")
#define GS_EACH_LANE(i) GS_SIMD for (int i = 0; i < GS_GROUP; i++)
#define GS_EACH_LANE_OF(mask, i)                                                                   \
  for (gs_mask left = (mask), i; left && (i = __builtin_ctz(left), true); left &= left - 1)

// A table, since older vectors cannot shift each lane by its own amount.
#define GS_FOUR_BITS(i) 1U << (i), 2U << (i), 4U << (i), 8U << (i)
static const gs_mask gs_lane_bits GS_LANE_ARRAY = {
    GS_FOUR_BITS(0),  GS_FOUR_BITS(4),  GS_FOUR_BITS(8),  GS_FOUR_BITS(12),
    GS_FOUR_BITS(16), GS_FOUR_BITS(20), GS_FOUR_BITS(24), GS_FOUR_BITS(28)};

GS_FN bool gs_has_lane(gs_mask mask, int i) {
  return (mask & gs_lane_bits[i]) != 0;
}

GS_FN gs_mask gs_all_or_none(bool condition) {
  return condition ? GS_FULL_MASK : 0;
}

GS_FN i64 gs_count_of(gs_mask mask) {
  return __builtin_popcount(mask);
}

GS_FN void gs_set_lanes(gs_mask *mask, gs_mask lanes, gs_mask values) {
  *mask = (*mask & ~lanes) | (values & lanes);
}

// Estimates of the time that a group's work has taken, and would have taken one sample at a time.
// What goes lane by lane in the group is taken off the second, so the first needs no lanes counted.
typedef struct gs_costs {
  _Alignas(16) i64 grouped, single; // apart, or GCC would add to both in a vector, which is slower
} gs_costs;

GS_FN void gs_count_cost(gs_costs *costs, gs_mask active, i64 single, i64 group, i64 lane) {
  costs->grouped += group;
  costs->single += gs_count_of(active) * (single - lane);
}

typedef struct gs_waiting {
  i64 since, lost;
} gs_waiting;

// Idle lanes wait for each other. That costs least when the time that they have lost is as much as
// it takes to put them to work.
GS_FN bool gs_has_lost(gs_waiting *waiting, const gs_costs *costs, gs_mask busy, i64 cost) {
  waiting->lost += gs_count_of(~busy) * (costs->grouped - waiting->since);
  waiting->since = costs->grouped;
  return waiting->lost >= cost * GS_GROUP;
}

// A single sample's branch is mispredicted about as often as it goes the less common way.
GS_FN void gs_count_branch(gs_costs *costs, gs_mask active, gs_mask others) {
  enum { MISPREDICTION = 40 };
  const i64 taking = gs_count_of(active ^ others), leaving = gs_count_of(others);
  costs->single += MISPREDICTION * (taking < leaving ? taking : leaving);
}

// `condition ? yes : no` without a branch.
#define GS_DEFINE_CHOICE(type, word)                                                               \
  GS_FN type gs_choose_##type(bool condition, type yes, type no) {                                 \
    union {                                                                                        \
      type value;                                                                                  \
      word bits;                                                                                   \
    } a = {yes}, b = {no};                                                                         \
    a.bits = b.bits ^ ((a.bits ^ b.bits) & -(word)condition);                                      \
    return a.value;                                                                                \
  }
GS_DEFINE_CHOICE(i32, u32)
GS_DEFINE_CHOICE(u32, u32)
GS_DEFINE_CHOICE(i64, u64)
GS_DEFINE_CHOICE(float, u32)
GS_DEFINE_CHOICE(double, u64)
GS_FN bool gs_choose_bool(bool condition, bool yes, bool no) {
  return (condition & yes) | (!condition & no);
}

#define GS_ZERO_IF_IDLE(value) (gs_has_lane(active, i) ? (value) : 0)

// From `?:` GCC would make a masked store, which takes ten times as long on AMD's CPUs.
#define GS_SET_IF_ACTIVE(place, value)                                                             \
  do {                                                                                             \
    union {                                                                                        \
      __typeof__(place) held;                                                                      \
      __typeof__(__builtin_choose_expr(sizeof(place) == 8, (i64)0, (i32)0)) bits;                  \
    } before = {place}, after = {value};                                                           \
    after.bits ^= (after.bits ^ before.bits) & -(__typeof__(after.bits))!gs_has_lane(active, i);   \
    (place) = after.held;                                                                          \
  } while (0)

// A boolean as vectors have it: all bits set, or none.
typedef i32 gs_truth;

GS_FN gs_truth gs_truth_of(bool condition) {
  return condition ? -1 : 0;
}

GS_FN gs_mask gs_mask_of(const gs_truth *truths) {
  gs_mask mask = 0;
#ifdef __AVX2__
  typedef i32 eight __attribute__((vector_size(32), may_alias));
  const eight *all = (const eight *)truths, order = {0, 4, 1, 5, 2, 6, 3, 7};
  eight low, high;
  __asm__("vpackssdw %4, %3, %1\n\tvpackssdw %6, %5, %2\n\tvpacksswb %2, %1, %1\n\t"
          "vpermd %1, %7, %1\n\tvpmovmskb %1, %0"
          : "=r"(mask), "=&x"(low), "=&x"(high)
          : "x"(all[0]), "xm"(all[1]), "x"(all[2]), "xm"(all[3]), "x"(order));
#elif defined(__AVX__)
  typedef float eight __attribute__((vector_size(32), may_alias));
  GS_UNROLL
  for (int i = 0; i < GS_GROUP; i += 8)
    mask |= (gs_mask)__builtin_ia32_movmskps256(*(const eight *)(truths + i)) << i;
#else
  for (int i = 0; i < GS_GROUP; i++) mask |= truths[i] & gs_lane_bits[i];
#endif
  return mask;
}

// For an argument that has no array of its own.
typedef struct gs_spare {
  float f32 GS_LANE_ARRAY;
  double f64 GS_LANE_ARRAY;
  i64 integer GS_LANE_ARRAY;
  u32 places GS_LANE_ARRAY;
} gs_spare;

#endif
