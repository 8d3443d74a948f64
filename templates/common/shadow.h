// Finds races on arrays. Each number of a watched array has a shadow, which sums up how the samples
// of a launch have used it. Uses only add up, so whether there is a race does not depend on their
// order, and the use that completes one sees it.
#ifndef GS_SHADOW_H
#define GS_SHADOW_H

#include "templates/common/atomic.h"

// All zero before the first use.
typedef struct gs_shadow {
  u64 uses;  // the flags below, and above them 1 + the first sample
  u64 value; // the first that was written, scrambled
} gs_shadow;

enum {
  GS_WAS_READ = 1,
  GS_WAS_CHANGED = 2,
  GS_WAS_SHARED = 4,
  GS_USE_BITS = 3,
  // Which of two values stays depends on the order, as does what a read sees of a change.
  GS_VALUES_DIFFER = GS_WAS_READ | GS_WAS_CHANGED,
  GS_RACE = GS_VALUES_DIFFER | GS_WAS_SHARED,
};

// Leaves 0 to mean "none". The one value that becomes 0 counts as different from every other.
#define GS_SCRAMBLER 0xfff5a5a5c3c39696ULL

GS_FN bool gs_is_race(u64 uses) {
  return (uses & GS_RACE) == GS_RACE;
}

GS_FN u64 gs_joined_uses(u64 earlier, u64 later) {
  if (!earlier || !later) return earlier | later;
  return earlier | (later & GS_RACE) | ((earlier ^ later) >> GS_USE_BITS ? GS_WAS_SHARED : 0);
}

// False if there is now a race.
GS_FN bool gs_add_uses(gs_shadow *shadow, u64 uses) {
  u64 seen = gs_atomic_read(&shadow->uses);
  for (;;) {
    const u64 joined = gs_joined_uses(seen, uses);
    const u64 found = joined == seen ? seen : gs_atomic_swap_if(&shadow->uses, seen, joined);
    if (found == seen) return !gs_is_race(joined);
    seen = found;
  }
}

// False if another value was written first.
GS_FN bool gs_add_value(gs_shadow *shadow, u64 scrambled) {
  u64 first = gs_atomic_read(&shadow->value);
  if (!first) first = gs_atomic_swap_if(&shadow->value, 0, scrambled);
  return scrambled && (!first || first == scrambled);
}

// These two come before the access. `shadows` is null in a launch whose writes are thrown away.
GS_FN bool gs_may_read(gs_shadow *shadows, u64 place, u64 sample) {
  return !shadows || gs_add_uses(shadows + place, (sample + 1) << GS_USE_BITS | GS_WAS_READ);
}

GS_FN bool gs_may_write(gs_shadow *shadows, u64 place, u64 sample, gs_word value, gs_word before) {
  if (!shadows) return true;
  u64 uses = (sample + 1) << GS_USE_BITS;
  if (value.bits != before.bits) uses |= GS_WAS_CHANGED;
  if (!gs_add_value(shadows + place, value.bits ^ GS_SCRAMBLER)) uses |= GS_VALUES_DIFFER;
  return gs_add_uses(shadows + place, uses);
}

#endif
