// Philox for a group that refills, whose lanes are all at different places in their blocks. Each
// holds up to two blocks. When one runs out, all that have room take their next, so blocks are made
// at most every fourth draw.
#ifndef GS_REFILL_PHILOX_H
#define GS_REFILL_PHILOX_H

#include "templates/cpu/group_block.h"

typedef struct gs_group_rng {
  gs_blocks blocks;
  u32 queue[8] GS_LANE_ARRAY; // the last `left` words are yet to be drawn
  u32 left GS_LANE_ARRAY;
  u32 made GS_LANE_ARRAY; // blocks
  u32 picked GS_LANE_ARRAY;
  gs_mask empty;
} gs_group_rng;

GS_FN void gs_seed_lanes(gs_group_rng *rng) {
  GS_EACH_LANE(i) rng->left[i] = rng->made[i] = 0;
  rng->empty = GS_FULL_MASK;
}

GS_GROUP_FN void gs_draw_ahead(gs_group_rng *rng) {
  gs_multiply_rows(&rng->blocks);
  gs_make_blocks(&rng->blocks, rng->made, 0);
  GS_EACH_LANE(i) {
    const bool has_room = rng->left[i] <= 4;
    GS_UNROLL
    for (int k = 0; k < 4; k++) {
      const u32 early = rng->queue[k][i], late = rng->queue[k + 4][i];
      rng->queue[k][i] = gs_choose_u32(has_room, late, early);
      rng->queue[k + 4][i] = gs_choose_u32(has_room, rng->blocks.words[k][i], late);
    }
    rng->left[i] += has_room ? 4 : 0;
    rng->made[i] += has_room ? 1 : 0;
  }
}

// A word for each active lane. They last until the next call.
GS_GROUP_FN const u32 *gs_group_words(gs_group_rng *rng, gs_mask active) {
  gs_truth is_empty GS_LANE_ARRAY;
  if (active & rng->empty) gs_draw_ahead(rng);
  GS_EACH_LANE(i) {
    const u32 left = rng->left[i], next = -left;
    const bool is_odd = next & 1, is_late = next & 2;
    const u32 first = gs_choose_u32(is_odd, rng->queue[1][i], rng->queue[0][i]);
    const u32 second = gs_choose_u32(is_odd, rng->queue[3][i], rng->queue[2][i]);
    const u32 third = gs_choose_u32(is_odd, rng->queue[5][i], rng->queue[4][i]);
    const u32 fourth = gs_choose_u32(is_odd, rng->queue[7][i], rng->queue[6][i]);
    rng->picked[i] = gs_choose_u32(next & 4, gs_choose_u32(is_late, fourth, third),
                                   gs_choose_u32(is_late, second, first));
    rng->left[i] = left - (gs_has_lane(active, i) ? 1 : 0);
    is_empty[i] = gs_truth_of(rng->left[i] == 0);
  }
  rng->empty = gs_mask_of(is_empty);
  return rng->picked;
}

GS_FN void gs_move_rng(gs_group_rng *to, int lane, const gs_group_rng *from, int i) {
  GS_UNROLL
  for (int k = 0; k < 8; k++) to->queue[k][lane] = from->queue[k][i];
  to->left[lane] = from->left[i];
  to->made[lane] = from->made[i];
  gs_set_lanes(&to->empty, 1U << lane, gs_all_or_none(from->left[i] == 0));
}

GS_FN gs_philox gs_rng_of_lane(const gs_group_rng *rng, int i) {
  const u32 left = rng->left[i], later_blocks = left / 4, next = 8 - left;
  gs_philox own = {
      {rng->queue[next % 8][i], rng->queue[(next + 1) % 8][i], rng->queue[(next + 2) % 8][i], 0},
      rng->made[i] - later_blocks,
      left % 4};
  return own;
}

#endif
