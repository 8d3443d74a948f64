// xoshiro128+ for a group that refills.
#ifndef GS_REFILL_XOSHIRO_H
#define GS_REFILL_XOSHIRO_H

#include "templates/cpu/group_xoshiro.h"

GS_FN void gs_seed_lanes(gs_group_rng *rng) {
  gs_make_blocks(&rng->blocks, 0, 0);
}

GS_FN void gs_draw_ahead(gs_group_rng *rng) {
  (void)rng;
}

GS_FN void gs_move_rng(gs_group_rng *to, int lane, const gs_group_rng *from, int i) {
  GS_UNROLL
  for (int k = 0; k < 4; k++) to->blocks.words[k][lane] = from->blocks.words[k][i];
}

GS_FN gs_xoshiro gs_rng_of_lane(const gs_group_rng *rng, int i) {
  const gs_blocks *states = &rng->blocks;
  return (gs_xoshiro){states->words[0][i], states->words[1][i], states->words[2][i],
                      states->words[3][i]};
}

#endif
