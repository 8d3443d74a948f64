// Lua's // and % by a positive constant. Vectors can divide only 32-bit integers, so the lanes that
// hold larger ones go one by one.
#ifndef GS_GROUP_DIVISION_H
#define GS_GROUP_DIVISION_H

#include "templates/common/arithmetic.h"
#include "templates/cpu/group.h"

#define GS_GROUP_DIVISION(name, narrow_result)                                                     \
  GS_FN void gs_group_##name(gs_mask active, i64 *out, const i64 *in, i32 divisor) {               \
    gs_truth is_wide GS_LANE_ARRAY;                                                                \
    GS_EACH_LANE(i) {                                                                              \
      const i32 x = (i32)in[i], sign = x >> 31,                                                    \
                quotient = (i32)((u32)(x ^ sign) / divisor) ^ sign;                                \
      is_wide[i] = gs_truth_of((i32)(in[i] >> 32) != sign);                                        \
      out[i] = narrow_result;                                                                      \
    }                                                                                              \
    GS_EACH_LANE_OF(active &gs_mask_of(is_wide), i) out[i] = gs_##name(in[i], divisor);            \
  }

GS_GROUP_DIVISION(floor_div, quotient)
GS_GROUP_DIVISION(mod, (i32)((u32)x - (u32)quotient * divisor))

#endif
