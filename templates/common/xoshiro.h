// xoshiro128+, seeded with the sample's first Philox block. Its weak low bits are the last used.
#ifndef GS_XOSHIRO_H
#define GS_XOSHIRO_H

#include "templates/common/philox.h"

typedef gs_words gs_xoshiro;

GS_FN void gs_xoshiro_start(gs_xoshiro *rng, const gs_key *key, u64 row) {
  *rng = gs_philox_block(key, row, 0);
}

GS_FN u32 gs_xoshiro_next(gs_xoshiro *rng, const gs_key *key, u64 row) {
  (void)key;
  (void)row;
  u32 word = rng->x + rng->w;
  u32 shifted = rng->y << 9;
  rng->z ^= rng->x;
  rng->w ^= rng->y;
  rng->y ^= rng->z;
  rng->x ^= rng->w;
  rng->z ^= shifted;
  rng->w = rng->w << 11 | rng->w >> 21;
  return word;
}

#endif
