// xoshiro128+ for a group. The words of the first Philox blocks are the lanes' states.
#ifndef GS_GROUP_XOSHIRO_H
#define GS_GROUP_XOSHIRO_H

#include "templates/common/xoshiro.h"
#include "templates/cpu/group_block.h"

typedef struct gs_group_rng {
  gs_blocks blocks;
  u32 drawn GS_LANE_ARRAY;
} gs_group_rng;

GS_FN void gs_start_group_rng(gs_group_rng *rng, const gs_key *key, u64 first) {
  gs_start_blocks(&rng->blocks, key, first);
  gs_make_blocks(&rng->blocks, 0, 0);
}

GS_FN u32 gs_advance_lane(gs_blocks *states, gs_mask active, int i) {
  gs_xoshiro state = {states->words[0][i], states->words[1][i], states->words[2][i],
                      states->words[3][i]};
  const u32 word = gs_xoshiro_next(&state, 0, 0);
  GS_SET_IF_ACTIVE(states->words[0][i], state.x);
  GS_SET_IF_ACTIVE(states->words[1][i], state.y);
  GS_SET_IF_ACTIVE(states->words[2][i], state.z);
  GS_SET_IF_ACTIVE(states->words[3][i], state.w);
  return word;
}

// A word for each active lane. They last until the next call.
GS_FN const u32 *gs_group_words(gs_group_rng *rng, gs_mask active) {
  GS_EACH_LANE(i) rng->drawn[i] = gs_advance_lane(&rng->blocks, active, i);
  return rng->drawn;
}

#endif
