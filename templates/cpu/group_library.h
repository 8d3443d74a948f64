// The C library's math functions for a group: glibc's vector versions on x86-64, which -lm links,
// and elsewhere one call for each active lane. gs_lane_NAME gives a single sample the very same
// number as gs_group_NAME, so a sample's fate does not depend on how it is run.
#ifndef GS_GROUP_LIBRARY_H
#define GS_GROUP_LIBRARY_H

#include "templates/cpu/group.h"

#if defined(__x86_64__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235

#if GS_VECTOR_BYTES == 64
#define GS_VECTOR_ABI_float "_ZGVeN16"
#define GS_VECTOR_ABI_double "_ZGVeN8"
#elif GS_VECTOR_BYTES == 32
#define GS_VECTOR_ABI_float "_ZGVdN8"
#define GS_VECTOR_ABI_double "_ZGVdN4"
#else
#define GS_VECTOR_ABI_float "_ZGVbN4"
#define GS_VECTOR_ABI_double "_ZGVbN2"
#endif

typedef float gs_float_vector GS_VECTOR;
typedef double gs_double_vector GS_VECTOR;

// Idle lanes get an argument that sends no function down its slow path.
#define GS_TAME(real, name, given)                                                                 \
  gs_##real##_vector name[GS_GROUP * sizeof(real) / GS_VECTOR_BYTES];                              \
  GS_EACH_LANE(i) {                                                                                \
    const real value = (given)[i];                                                                 \
    ((real *)name)[i] = gs_has_lane(active, i) ? value : 1;                                        \
  }
#define GS_EACH_VECTOR(real, k)                                                                    \
  for (int lanes = GS_VECTOR_BYTES / sizeof(real), k = 0; k < GS_GROUP / lanes; k++)               \
    if (active >> k * lanes & ((1U << lanes) - 1))

#define GS_LIBRARY_1(real, name)                                                                   \
  gs_##real##_vector gs_vector_##name(gs_##real##_vector) __asm__(GS_VECTOR_ABI_##real             \
                                                                  "v_" #name);                     \
  GS_GROUP_FN void gs_group_##name(gs_mask active, real *out, const real *x) {                     \
    GS_TAME(real, xs, x)                                                                           \
    GS_EACH_VECTOR(real, k) ((gs_##real##_vector *)out)[k] = gs_vector_##name(xs[k]);              \
  }                                                                                                \
  GS_FN real gs_lane_##name(real x) {                                                              \
    return gs_vector_##name(x - (gs_##real##_vector){0})[0];                                       \
  }
#define GS_LIBRARY_2(real, name)                                                                   \
  gs_##real##_vector gs_vector_##name(gs_##real##_vector, gs_##real##_vector) __asm__(             \
      GS_VECTOR_ABI_##real "vv_" #name);                                                           \
  GS_GROUP_FN void gs_group_##name(gs_mask active, real *out, const real *x, const real *y) {      \
    GS_TAME(real, xs, x)                                                                           \
    GS_TAME(real, ys, y)                                                                           \
    GS_EACH_VECTOR(real, k) ((gs_##real##_vector *)out)[k] = gs_vector_##name(xs[k], ys[k]);       \
  }                                                                                                \
  GS_FN real gs_lane_##name(real x, real y) {                                                      \
    return gs_vector_##name(x - (gs_##real##_vector){0}, y - (gs_##real##_vector){0})[0];          \
  }

#else

#define GS_LIBRARY_1(real, name)                                                                   \
  GS_GROUP_FN void gs_group_##name(gs_mask active, real *out, const real *x) {                     \
    GS_EACH_LANE_OF(active, i) out[i] = name(x[i]);                                                \
  }                                                                                                \
  GS_FN real gs_lane_##name(real x) {                                                              \
    return name(x);                                                                                \
  }
#define GS_LIBRARY_2(real, name)                                                                   \
  GS_GROUP_FN void gs_group_##name(gs_mask active, real *out, const real *x, const real *y) {      \
    GS_EACH_LANE_OF(active, i) out[i] = name(x[i], y[i]);                                          \
  }                                                                                                \
  GS_FN real gs_lane_##name(real x, real y) {                                                      \
    return name(x, y);                                                                             \
  }

#endif

#define GS_LIBRARY_FUNCTION_1(name) GS_LIBRARY_1(float, name##f) GS_LIBRARY_1(double, name)
#define GS_LIBRARY_FUNCTION_2(name) GS_LIBRARY_2(float, name##f) GS_LIBRARY_2(double, name)

#endif
