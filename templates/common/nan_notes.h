// --trap-nan in a long kernel. A branch after each operation would take a compiler minutes, so a
// run of arithmetic only notes its first NaN, and the sample fails when the run ends.
#ifndef GS_NAN_NOTES_H
#define GS_NAN_NOTES_H

#include "templates/common/thread.h"

#define GS_DEFINE_NAN_NOTE(real, f, from)                                                          \
  GS_CALLED_FN void gs_note_nan##f(gs_thread *t, u32 site, real result, real a, real b) {          \
    if (result == result || a != a || b != b || t->has_noted_nan) return;                          \
    t->has_noted_nan = true;                                                                       \
    gs_fail_with_two(t, site, from(a), from(b));                                                   \
  }
GS_DEFINE_NAN_NOTE(float, f, gs_from_f32)
GS_DEFINE_NAN_NOTE(double, , gs_from_f64)

GS_FN bool gs_takes_noted_nan(gs_thread *t) {
  const bool has_one = t->has_noted_nan;
  t->has_noted_nan = false;
  return has_one;
}

#endif
