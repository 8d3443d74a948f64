// A block of Philox for each lane of a group.
#ifndef GS_GROUP_BLOCK_H
#define GS_GROUP_BLOCK_H

#include "templates/group.h"
#include "templates/philox.h"

typedef struct gs_blocks {
  u32 words[4] GS_LANE_ARRAY;
  u32 number GS_LANE_ARRAY; // of each lane's block within its sample
  u32 row_low GS_LANE_ARRAY, row_high GS_LANE_ARRAY;
  const gs_key *key;
} gs_blocks;

GS_FN void gs_start_blocks(gs_blocks *blocks, const gs_key *key, u64 first) {
  blocks->key = key;
  GS_EACH_LANE(i) {
    const u32 low = (u32)first + i;
    blocks->row_low[i] = low;
    blocks->row_high[i] = (u32)(first >> 32) + (low < (u32)first);
  }
}

#ifdef __x86_64__

// x86 multiplies the lower halves of 64-bit lanes and ignores the upper ones. So each word gets a
// 64-bit lane, whose upper half may hold anything. GCC does not find this form by itself.
typedef u64 gs_wide_words GS_VECTOR;

GS_FN gs_wide_words gs_multiply_words(gs_wide_words words, u64 factor) {
  const gs_wide_words factors = (gs_wide_words){0} + factor;
#ifdef __AVX__
  __asm__("vpmuludq %2, %1, %0" : "=v"(words) : "v"(words), "v"(factors));
#else
  __asm__("pmuludq %1, %0" : "+x"(words) : "x"(factors));
#endif
  return words;
}

GS_GROUP_FN void gs_make_blocks(gs_blocks *blocks) {
  // As many vectors at a time as registers allow, to hide the multiplications' latency.
  enum { VECTORS = GS_GROUP * 4 / GS_VECTOR_BYTES, AT_ONCE = GS_VECTOR_BYTES == 64 ? 2 : 1 };
  const gs_key *key = blocks->key;
  for (int start = 0; start < VECTORS; start += AT_ONCE) {
    gs_wide_words x[2 * AT_ONCE], y[2 * AT_ONCE], z[2 * AT_ONCE], w[2 * AT_ONCE];
    GS_UNROLL
    for (int k = 0; k < 2 * AT_ONCE; k++) { // the even lanes of a vector, then the odd ones
      x[k] = ((gs_wide_words *)blocks->number)[start + k / 2] >> k % 2 * 32;
      y[k] = (gs_wide_words){0} + key->stream;
      z[k] = ((gs_wide_words *)blocks->row_low)[start + k / 2] >> k % 2 * 32;
      w[k] = ((gs_wide_words *)blocks->row_high)[start + k / 2] >> k % 2 * 32;
    }
    GS_UNROLL
    for (int round = 0; round < GS_PHILOX_ROUNDS; round++) {
      typedef u32 narrow GS_VECTOR;
      const gs_wide_words x_key = (gs_wide_words)((narrow){0} + key->rounds[round][0]);
      const gs_wide_words z_key = (gs_wide_words)((narrow){0} + key->rounds[round][1]);
      GS_UNROLL
      for (int k = 0; k < 2 * AT_ONCE; k++) {
        const gs_wide_words first = gs_multiply_words(x[k], GS_PHILOX_FIRST_FACTOR);
        const gs_wide_words second = gs_multiply_words(z[k], GS_PHILOX_SECOND_FACTOR);
        x[k] = second >> 32 ^ y[k] ^ x_key;
        y[k] = second;
        z[k] = first >> 32 ^ w[k] ^ z_key;
        w[k] = first;
      }
    }
    GS_UNROLL
    for (int k = 0; k < 2 * AT_ONCE; k += 2) {
      ((gs_wide_words *)blocks->words[0])[start + k / 2] = (x[k] & 0xffffffff) | x[k + 1] << 32;
      ((gs_wide_words *)blocks->words[1])[start + k / 2] = (y[k] & 0xffffffff) | y[k + 1] << 32;
      ((gs_wide_words *)blocks->words[2])[start + k / 2] = (z[k] & 0xffffffff) | z[k + 1] << 32;
      ((gs_wide_words *)blocks->words[3])[start + k / 2] = (w[k] & 0xffffffff) | w[k + 1] << 32;
    }
  }
}

#else

GS_GROUP_FN void gs_make_blocks(gs_blocks *blocks) {
  const gs_key key = *blocks->key;
  for (int i = 0; i < GS_GROUP; i++) {
    const u64 row = (u64)blocks->row_high[i] << 32 | blocks->row_low[i];
    const gs_words words = gs_philox_block(&key, row, blocks->number[i]);
    blocks->words[0][i] = words.x;
    blocks->words[1][i] = words.y;
    blocks->words[2][i] = words.z;
    blocks->words[3][i] = words.w;
  }
}

#endif
#endif
