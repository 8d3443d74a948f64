// A random number for each active lane of a group: the one that its sample would draw alone.
#ifndef GS_GROUP_DRAWS_H
#define GS_GROUP_DRAWS_H

#include "templates/common/uniform.h"
#include "templates/cpu/group.h"

GS_GROUP_FN void gs_group_uniformf(gs_group_rng *rng, gs_mask active, float *out, int bits) {
  const u32 *words = gs_group_words(rng, active);
  const float offset = rng->blocks.grid_offset;
  GS_EACH_LANE(i) out[i] = gs_word_to_uniform(words[i], bits, offset);
}

GS_GROUP_FN void gs_group_signed_uniformf(gs_group_rng *rng, gs_mask active, float *out, int bits) {
  const u32 *words = gs_group_words(rng, active);
  const float offset = rng->blocks.grid_offset;
  GS_EACH_LANE(i) out[i] = gs_word_to_signed_uniform(words[i], bits, offset);
}

GS_FN void gs_group_long_words(gs_group_rng *rng, gs_mask active, u64 *out, int bits) {
  const u32 *words = gs_group_words(rng, active);
  GS_EACH_LANE(i) out[i] = (u64)words[i] << 32;
  if (bits <= 32) return;
  words = gs_group_words(rng, active);
  GS_EACH_LANE(i) out[i] |= words[i];
}

GS_GROUP_FN void gs_group_uniform(gs_group_rng *rng, gs_mask active, double *out, int bits) {
  u64 words GS_LANE_ARRAY;
  gs_group_long_words(rng, active, words, bits);
  GS_EACH_LANE(i) out[i] = gs_words_to_f64(words[i], bits);
}

// Vectors can multiply words only, which is enough for counts below 2^32.
GS_GROUP_FN void gs_group_random_integer(gs_group_rng *rng, gs_mask active, i64 *out,
                                         const i64 *counts) {
  u32 high GS_LANE_ARRAY;
  gs_truth is_wide GS_LANE_ARRAY;
  const u32 *words = gs_group_words(rng, active);
  GS_EACH_LANE(i) {
    high[i] = words[i];
    is_wide[i] = gs_truth_of((u32)(counts[i] >> 32) != 0);
  }
  words = gs_group_words(rng, active);
  GS_EACH_LANE(i) {
    const u32 count = counts[i];
    out[i] = 1 + (((u64)high[i] * count + ((u64)words[i] * count >> 32)) >> 32);
  }
  GS_EACH_LANE_OF(active &gs_mask_of(is_wide), i) {
    out[i] = gs_words_to_integer((u64)high[i] << 32 | words[i], counts[i]);
  }
}

#endif
