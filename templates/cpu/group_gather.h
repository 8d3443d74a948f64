// Loads from a place of each lane's own. Single loads that fill a vector are as fast as a gather
// instruction at its best, and on many CPUs that is far slower.
#ifndef GS_GROUP_GATHER_H
#define GS_GROUP_GATHER_H

#include "templates/cpu/group.h"

enum { GS_FEW_TO_GATHER = 5 };

// A place counts units of `scale` bytes.
#define GS_AT(type, place, scale) (*(const type *)((const char *)base + (u64)(place) * (scale)))

#ifdef __AVX2__

typedef u32 gs_four __attribute__((vector_size(16), may_alias, aligned(4)));
typedef u32 gs_eight __attribute__((vector_size(32), may_alias));
typedef u64 gs_four_long __attribute__((vector_size(32), may_alias));

// Idle lanes read place 0, which exists if any does.
GS_FN void gs_tame_places(u32 *tame, gs_mask active, const u32 *places) {
  const gs_eight *bits = (const gs_eight *)gs_lane_bits;
  GS_UNROLL
  for (int k = 0; k < GS_GROUP / 8; k++)
    ((gs_eight *)tame)[k] =
        ((const gs_eight *)places)[k] & (gs_eight)((bits[k] & active) == bits[k]);
  __asm__("" : "+m"(*(u32(*)[GS_GROUP])tame)); // loading them again beats taking vectors apart
}

// GCC and Clang have no builtin for shuffles in common.
#define GS_MIX(instruction, a, b)                                                                  \
  __extension__({                                                                                  \
    gs_eight mixed;                                                                                \
    __asm__(instruction " %2, %1, %0" : "=x"(mixed) : "x"(a), "x"(b));                             \
    mixed;                                                                                         \
  })

GS_FN gs_eight gs_eight_of(const u32 *words) {
  gs_eight all[8];
  GS_UNROLL
  for (int k = 0; k < 8; k++) all[k] = (gs_eight){0} + words[k];
  GS_UNROLL
  for (int k = 0; k < 8; k += 2) all[k] = GS_MIX("vpblendd $0xaa,", all[k], all[k + 1]);
  GS_UNROLL
  for (int k = 0; k < 8; k += 4) all[k] = GS_MIX("vpblendd $0xcc,", all[k], all[k + 2]);
  return GS_MIX("vpblendd $0xf0,", all[0], all[4]);
}

GS_FN gs_eight gs_four_long_of(u64 a, u64 b, u64 c, u64 d) {
  const gs_four_long none = {0};
  const gs_eight low = GS_MIX("vpblendd $0xcc,", none + a, none + b);
  const gs_eight high = GS_MIX("vpblendd $0xcc,", none + c, none + d);
  return GS_MIX("vpblendd $0xf0,", low, high);
}

GS_FN void gs_store_u32(void *out, int i, const u32 *got) {
  ((gs_eight *)out)[i / 8] = gs_eight_of(got);
}

GS_FN void gs_store_u64(void *out, int i, const u64 *got) {
  ((gs_eight *)out)[i / 4] = gs_four_long_of(got[0], got[1], got[2], got[3]);
  ((gs_eight *)out)[i / 4 + 1] = gs_four_long_of(got[4], got[5], got[6], got[7]);
}

GS_FN bool gs_gather_vectors(gs_mask active, void *out, const void *base, const u32 *places,
                             int size, int scale) {
  if (gs_count_of(active) <= GS_FEW_TO_GATHER) return false;
  u32 tame GS_LANE_ARRAY;
  gs_tame_places(tame, active, places);
  GS_UNROLL
  for (int i = 0; i < GS_GROUP; i += 8) {
    u32 words[8];
    u64 longs[8];
    GS_UNROLL
    for (int k = 0; k < 8; k++) {
      if (size == 8) longs[k] = GS_AT(u64, tame[i + k], scale);
      if (size == 4) words[k] = GS_AT(u32, tame[i + k], scale);
      if (size < 4) words[k] = size == 1 ? GS_AT(u8, tame[i + k], 1) : GS_AT(u16, tame[i + k], 1);
    }
    if (size == 8)
      gs_store_u64(out, i, longs);
    else
      gs_store_u32(out, i, words);
  }
  return true;
}

GS_FN bool gs_transpose_pairs(gs_mask active, void *a, void *b, const void *base,
                              const u32 *places) {
  if (gs_count_of(active) <= GS_FEW_TO_GATHER) return false;
  typedef u64 pair __attribute__((aligned(4)));
  u32 tame GS_LANE_ARRAY;
  gs_tame_places(tame, active, places);
  GS_UNROLL
  for (int i = 0; i < GS_GROUP; i += 8) {
    u64 got[8];
    GS_UNROLL
    for (int k = 0; k < 8; k++) got[k] = GS_AT(pair, tame[i + k], 1);
    const gs_eight early = gs_four_long_of(got[0], got[1], got[4], got[5]);
    const gs_eight late = gs_four_long_of(got[2], got[3], got[6], got[7]);
    ((gs_eight *)a)[i / 8] = GS_MIX("vshufps $0x88,", early, late);
    ((gs_eight *)b)[i / 8] = GS_MIX("vshufps $0xdd,", early, late);
  }
  return true;
}

GS_FN bool gs_transpose_quads(gs_mask active, void *a, void *b, void *c, void *d, const void *base,
                              const u32 *places) {
  if (gs_count_of(active) <= GS_FEW_TO_GATHER) return false;
  u32 tame GS_LANE_ARRAY;
  gs_tame_places(tame, active, places);
  GS_UNROLL
  for (int i = 0; i < GS_GROUP; i += 8) {
    gs_eight got[4];
    GS_UNROLL
    for (int k = 0; k < 4; k++)
      __asm__("vmovups %1, %x0\n\tvinsertf128 $1, %2, %0, %0"
              : "=x"(got[k])
              : "m"(GS_AT(gs_four, tame[i + k], 1)), "m"(GS_AT(gs_four, tame[i + k + 4], 1)));
    const gs_eight early_ab = GS_MIX("vunpcklps", got[0], got[1]);
    const gs_eight early_cd = GS_MIX("vunpckhps", got[0], got[1]);
    const gs_eight late_ab = GS_MIX("vunpcklps", got[2], got[3]);
    const gs_eight late_cd = GS_MIX("vunpckhps", got[2], got[3]);
    ((gs_eight *)a)[i / 8] = GS_MIX("vunpcklpd", early_ab, late_ab);
    ((gs_eight *)b)[i / 8] = GS_MIX("vunpckhpd", early_ab, late_ab);
    ((gs_eight *)c)[i / 8] = GS_MIX("vunpcklpd", early_cd, late_cd);
    ((gs_eight *)d)[i / 8] = GS_MIX("vunpckhpd", early_cd, late_cd);
  }
  return true;
}

#else

#define gs_gather_vectors(...) false
#define gs_transpose_pairs(...) false
#define gs_transpose_quads(...) false

#endif

#define GS_DEFINE_GATHER(name, element, word, scale)                                               \
  GS_GROUP_FN void name(gs_mask active, void *out, const void *base, const void *places) {         \
    if (gs_gather_vectors(active, out, base, places, sizeof(element), scale)) return;              \
    GS_EACH_LANE_OF(active, i) ((word *)out)[i] = GS_AT(element, ((const u32 *)places)[i], scale); \
  }

GS_DEFINE_GATHER(gs_gather_u8, u8, u32, 1)
GS_DEFINE_GATHER(gs_gather_u16, u16, u32, 1)
GS_DEFINE_GATHER(gs_gather_u32, u32, u32, 1)
GS_DEFINE_GATHER(gs_gather_u64, u64, u64, 1)
GS_DEFINE_GATHER(gs_gather_u32_items, u32, u32, 4)
GS_DEFINE_GATHER(gs_gather_u64_items, u64, u64, 8)

// Words that lie side by side, as a record's fields do.
GS_GROUP_FN void gs_gather_pairs(gs_mask active, void *a, void *b, const void *base,
                                 const void *places) {
  if (gs_transpose_pairs(active, a, b, base, places)) return;
  GS_EACH_LANE_OF(active, i) {
    const u32 *words = &GS_AT(u32, ((const u32 *)places)[i], 1);
    ((u32 *)a)[i] = words[0];
    ((u32 *)b)[i] = words[1];
  }
}

GS_GROUP_FN void gs_gather_quads(gs_mask active, void *a, void *b, void *c, void *d,
                                 const void *base, const void *places) {
  if (gs_transpose_quads(active, a, b, c, d, base, places)) return;
  GS_EACH_LANE_OF(active, i) {
    const u32 *words = &GS_AT(u32, ((const u32 *)places)[i], 1);
    ((u32 *)a)[i] = words[0];
    ((u32 *)b)[i] = words[1];
    ((u32 *)c)[i] = words[2];
    ((u32 *)d)[i] = words[3];
  }
}

#endif
