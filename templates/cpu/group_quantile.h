// The normal quantile for a group. Nearly every group has lanes in the centre and in a tail, so
// all lanes compute both, and share the division. The far tail is left to the scalar function.
#ifndef GS_GROUP_QUANTILE_H
#define GS_GROUP_QUANTILE_H

#include "templates/common/quantile.h"
#include "templates/cpu/group_math.h"

#define GS_GROUP_QUANTILE(real, f)                                                                 \
  GS_FN real gs_nearer_tail##f(real p) {                                                           \
    return p < 1 - p ? p : 1 - p;                                                                  \
  }                                                                                                \
  GS_FN bool gs_is_far_out##f(real p) {                                                            \
    return !(gs_nearer_tail##f(p) > (real)1.4e-11);                                                \
  }                                                                                                \
  GS_FN real gs_centre_argument##f(real p) {                                                       \
    return GS_FUSED(f, (real)0.5 - p, p - (real)0.5, (real)0.180625);                              \
  }                                                                                                \
  GS_FN real gs_tail_argument##f(real p) {                                                         \
    return sqrt##f(-gs_log_of_normal##f(gs_nearer_tail##f(p))) - (real)1.6;                        \
  }                                                                                                \
  GS_FN real gs_quantile_from##f(real p, real c, real r) {                                         \
    const real centre_above = (p - (real)0.5) * gs_polynomial##f(gs_quantile_centre[0], 8, c);     \
    const real centre_below = gs_polynomial##f(gs_quantile_centre[1], 8, c);                       \
    const real tail_above =                                                                        \
        copysign##f(gs_polynomial##f(gs_quantile_tail[0], 8, r), p - (real)0.5);                   \
    const real tail_below = gs_polynomial##f(gs_quantile_tail[1], 8, r);                           \
    return (c >= 0 ? centre_above : tail_above) / (c >= 0 ? centre_below : tail_below);            \
  }                                                                                                \
  GS_GROUP_FN real gs_lane_normal_quantile##f(real p) {                                            \
    const real c = gs_centre_argument##f(p);                                                       \
    if (c >= 0) return gs_quantile_from##f(p, c, 0);                                               \
    if (gs_is_far_out##f(p)) return gs_normal_quantile##f(p);                                      \
    return gs_quantile_from##f(p, -1, gs_tail_argument##f(p));                                     \
  }                                                                                                \
  GS_GROUP_FN void gs_group_normal_quantile##f(gs_mask active, real *out, const real *in) {        \
    gs_truth is_far GS_LANE_ARRAY;                                                                 \
    GS_EACH_LANE(i) {                                                                              \
      out[i] = gs_tail_argument##f(in[i]);                                                         \
      is_far[i] = gs_truth_of(gs_is_far_out##f(in[i]));                                            \
    }                                                                                              \
    GS_EACH_LANE(i) out[i] = gs_quantile_from##f(in[i], gs_centre_argument##f(in[i]), out[i]);     \
    active &= gs_mask_of(is_far);                                                                  \
    GS_EACH_LANE_OF(active, i) out[i] = gs_normal_quantile##f(in[i]);                              \
  }

GS_GROUP_QUANTILE(float, f)
GS_GROUP_QUANTILE(double, )

#endif
