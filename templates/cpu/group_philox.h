// Philox for a group. Lanes that have taken part in every draw are in step: they share a position,
// and a draw is simply the next row of their blocks. Once a lane draws that has missed a draw, each
// lane counts for itself, and a new block in any of them costs new blocks in all.
#ifndef GS_GROUP_PHILOX_H
#define GS_GROUP_PHILOX_H

#include "templates/cpu/group_block.h"

typedef struct gs_group_rng {
  gs_blocks blocks;
  u64 drawn GS_LANE_ARRAY;   // words so far, of the lanes that are out of step
  u32 numbers GS_LANE_ARRAY; // of their blocks
  u32 picked GS_LANE_ARRAY;
  u64 drawn_in_step;
  gs_mask in_step;
} gs_group_rng;

GS_FN void gs_start_group_rng(gs_group_rng *rng, const gs_key *key, u64 first) {
  gs_start_blocks(&rng->blocks, key, first);
  rng->drawn_in_step = 0;
  rng->in_step = GS_FULL_MASK;
}

GS_GROUP_FN void gs_leave_in_step(gs_group_rng *rng, gs_mask staying) {
  const gs_mask active = rng->in_step & ~staying;
  const u64 drawn = rng->drawn_in_step;
  GS_EACH_LANE(i) GS_SET_IF_ACTIVE(rng->drawn[i], drawn);
  rng->in_step = staying;
}

GS_GROUP_FN const u32 *gs_words_out_of_step(gs_group_rng *rng, gs_mask active) {
  gs_blocks *blocks = &rng->blocks;
  gs_truth is_spent GS_LANE_ARRAY;
  if (rng->in_step) {
    const u32 latest = (u32)((rng->drawn_in_step - 1) / 4);
    GS_EACH_LANE(i) rng->numbers[i] = latest;
    gs_leave_in_step(rng, 0);
  }
  GS_EACH_LANE(i) is_spent[i] = gs_truth_of((u32)(rng->drawn[i] / 4) != rng->numbers[i]);
  if (active & gs_mask_of(is_spent)) {
    GS_EACH_LANE(i) rng->numbers[i] = (u32)(rng->drawn[i] / 4);
    gs_make_blocks(blocks, rng->numbers, 0);
  }
  GS_EACH_LANE(i) {
    const u32 x = blocks->words[0][i], y = blocks->words[1][i];
    const u32 z = blocks->words[2][i], w = blocks->words[3][i];
    const u32 place = (u32)rng->drawn[i], is_odd = -(place & 1), is_late = -(place >> 1 & 1);
    const u32 early = (x & ~is_odd) | (y & is_odd), late = (z & ~is_odd) | (w & is_odd);
    rng->picked[i] = (early & ~is_late) | (late & is_late);
    rng->drawn[i] += gs_has_lane(active, i) ? 1 : 0;
  }
  return rng->picked;
}

// A word for each active lane. They last until the next call.
GS_FN const u32 *gs_group_words(gs_group_rng *rng, gs_mask active) {
  if (active & ~rng->in_step) return gs_words_out_of_step(rng, active);
  if (active != rng->in_step) gs_leave_in_step(rng, active);
  const u64 drawn = rng->drawn_in_step++;
  if (drawn % 4 == 0) gs_make_blocks(&rng->blocks, 0, (u32)(drawn / 4));
  return rng->blocks.words[drawn % 4];
}

#endif
