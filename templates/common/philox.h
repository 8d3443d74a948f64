// Philox4x32. With ten rounds, sample i of stream s reads the words that cuRAND gives for
// subsequence i - 1, from offset s * 2^34.
#ifndef GS_PHILOX_H
#define GS_PHILOX_H

#include "templates/common/prelude.h"

enum { GS_MOST_ROUNDS = 10 };
#ifndef GS_PHILOX_ROUNDS
#define GS_PHILOX_ROUNDS GS_MOST_ROUNDS
#endif
#define GS_PHILOX_FIRST_FACTOR 0xD2511F53U
#define GS_PHILOX_SECOND_FACTOR 0xCD9E8D57U

// The host expands the seed, so that kernels spend neither registers nor time on round keys.
typedef struct gs_key {
  u32 rounds[GS_MOST_ROUNDS][2];
  u32 stream;
} gs_key;

typedef struct gs_words {
  u32 x, y, z, w;
} gs_words;

GS_FN gs_key gs_make_key(u64 seed, u32 stream) {
  gs_key key;
  for (u32 round = 0; round < GS_MOST_ROUNDS; round++) {
    key.rounds[round][0] = (u32)seed + round * 0x9E3779B9U;
    key.rounds[round][1] = (u32)(seed >> 32) + round * 0xBB67AE85U;
  }
  key.stream = stream;
  return key;
}

GS_FN gs_words gs_philox_rounds(const gs_key *key, u64 row, u32 block, int rounds) {
  gs_words words = {block, key->stream, (u32)row, (u32)(row >> 32)};
  GS_UNROLL
  for (int round = 0; round < rounds; round++) {
    u64 first = (u64)GS_PHILOX_FIRST_FACTOR * words.x;
    u64 second = (u64)GS_PHILOX_SECOND_FACTOR * words.z;
    words.x = (u32)(second >> 32) ^ words.y ^ key->rounds[round][0];
    words.y = (u32)second;
    words.z = (u32)(first >> 32) ^ words.w ^ key->rounds[round][1];
    words.w = (u32)first;
  }
  return words;
}

GS_FN gs_words gs_philox_block(const gs_key *key, u64 row, u32 block) {
  return gs_philox_rounds(key, row, block, GS_PHILOX_ROUNDS);
}

#ifdef GS_HAS_MANY_DRAWS
GS_CALLED_FN gs_words gs_called_philox_block(const gs_key *key, u64 row, u32 block) {
  return gs_philox_block(key, row, block);
}
#endif

// In straight-line code `block` and `left` are constants, and the shifting folds away.
typedef struct gs_philox {
  gs_words words;
  u32 block, left;
} gs_philox;

GS_FN void gs_philox_start(gs_philox *rng, const gs_key *key, u64 row) {
  const gs_philox empty = {{0, 0, 0, 0}, 0, 0};
  *rng = empty;
  (void)key, (void)row;
}

GS_FN u32 gs_philox_next(gs_philox *rng, const gs_key *key, u64 row) {
  if (rng->left == 0) {
#ifdef GS_HAS_MANY_DRAWS
    rng->words = gs_called_philox_block(key, row, rng->block++);
#else
    rng->words = gs_philox_block(key, row, rng->block++);
#endif
    rng->left = 4;
  }
  u32 word = rng->words.x;
  rng->words.x = rng->words.y;
  rng->words.y = rng->words.z;
  rng->words.z = rng->words.w;
  rng->left--;
  return word;
}

#endif
