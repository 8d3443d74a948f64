// A block of Philox for each lane of a group, whose rows share their upper 32 bits.
#ifndef GS_GROUP_BLOCK_H
#define GS_GROUP_BLOCK_H

#include "templates/common/uniform.h"
#include "templates/cpu/group.h"

typedef struct gs_blocks {
  u32 words[4] GS_LANE_ARRAY;
  u64 row_products[2] GS_LANE_ARRAY; // those of the first two rounds that all blocks have
  const gs_key *key;
  u64 first_row;
  float grid_offset;
#if GS_REFILLS
  const u32 *rows; // which the lanes add to the first row; else each adds its number
#endif
} gs_blocks;

GS_FN void gs_start_blocks(gs_blocks *blocks, const gs_key *key, u64 first_row) {
  blocks->key = key;
  blocks->first_row = first_row;
  blocks->grid_offset = gs_grid_offset(key, first_row);
}

#ifdef __x86_64__

// x86 multiplies the lower halves of 64-bit lanes and ignores the upper ones. So each word gets a
// 64-bit lane, whose upper half may hold anything. GCC does not find this form by itself. Vectors
// come in pairs: the even lanes of a vector of words, and the odd ones.
typedef u64 gs_wide GS_VECTOR;
enum {
  GS_WIDE_LANES = GS_VECTOR_BYTES / 8,
  GS_WIDE_VECTORS = GS_GROUP / GS_WIDE_LANES,
  GS_WIDE_AT_ONCE = GS_VECTOR_BYTES == 64 ? 4 : 2, // all that fit in registers, to hide latency
};

GS_FN gs_wide gs_spread(u32 word) {
  typedef u32 narrow GS_VECTOR;
  return (gs_wide)((narrow){0} + word);
}

GS_FN gs_wide gs_multiply_words(gs_wide words, u32 factor) {
#ifdef __AVX__
  __asm__("vpmuludq %2, %1, %0" : "=v"(words) : "v"(words), "v"(gs_spread(factor)));
#else
  __asm__("pmuludq %1, %0" : "+x"(words) : "x"(gs_spread(factor)));
#endif
  return words;
}

GS_FN gs_wide gs_wide_rows(const gs_blocks *blocks, int k) {
#if GS_REFILLS
  return ((const gs_wide *)blocks->rows)[k / 2] >> k % 2 * 32;
#else
  static const u64 evens[8] __attribute__((aligned(64))) = {0, 2, 4, 6, 8, 10, 12, 14};
  return *(const gs_wide *)evens + (k / 2 * 2 * GS_WIDE_LANES + k % 2) + blocks->first_row;
#endif
}

GS_FN void gs_multiply_rows(gs_blocks *blocks) {
  const gs_wide mixed_in = gs_spread(blocks->key->stream ^ blocks->key->rounds[0][0]);
  GS_UNROLL
  for (int k = 0; k < GS_WIDE_VECTORS; k++) {
    const gs_wide product = gs_multiply_words(gs_wide_rows(blocks, k), GS_PHILOX_SECOND_FACTOR);
    ((gs_wide *)blocks->row_products[0])[k] = product;
    ((gs_wide *)blocks->row_products[1])[k] =
        gs_multiply_words(product >> 32 ^ mixed_in, GS_PHILOX_FIRST_FACTOR);
  }
}

// Each lane's block has its own number, or if `numbers` is null, the shared one. Block 0 is first.
GS_GROUP_FN void gs_make_blocks(gs_blocks *blocks, const u32 *numbers, u32 shared) {
  const gs_key *key = blocks->key;
  const u32 mixed_in = (u32)(blocks->first_row >> 32) ^ key->rounds[0][1];
  if (!numbers && shared == 0) gs_multiply_rows(blocks);
  for (int start = 0; start < GS_WIDE_VECTORS; start += GS_WIDE_AT_ONCE) {
    gs_wide x[GS_WIDE_AT_ONCE], y[GS_WIDE_AT_ONCE], z[GS_WIDE_AT_ONCE], w[GS_WIDE_AT_ONCE];
    // The first two rounds: what depends on the number, and then the rows' part.
    if (numbers) {
      GS_UNROLL
      for (int k = 0; k < GS_WIDE_AT_ONCE; k++) {
        const gs_wide number = ((const gs_wide *)numbers)[(start + k) / 2] >> k % 2 * 32;
        const gs_wide first = gs_multiply_words(number, GS_PHILOX_FIRST_FACTOR);
        y[k] = gs_multiply_words(first >> 32 ^ gs_spread(mixed_in), GS_PHILOX_SECOND_FACTOR);
        x[k] = y[k] >> 32 ^ gs_spread(key->rounds[1][0]);
        z[k] = first ^ gs_spread(key->rounds[1][1]);
      }
    } else {
      const u64 first = (u64)GS_PHILOX_FIRST_FACTOR * shared;
      const u64 second = (u64)GS_PHILOX_SECOND_FACTOR * ((u32)(first >> 32) ^ mixed_in);
      GS_UNROLL
      for (int k = 0; k < GS_WIDE_AT_ONCE; k++) {
        x[k] = gs_spread((u32)(second >> 32) ^ key->rounds[1][0]);
        y[k] = gs_spread((u32)second);
        z[k] = gs_spread((u32)first ^ key->rounds[1][1]);
      }
    }
    GS_UNROLL
    for (int k = 0; k < GS_WIDE_AT_ONCE; k++) {
      x[k] ^= ((gs_wide *)blocks->row_products[0])[start + k];
      w[k] = ((gs_wide *)blocks->row_products[1])[start + k];
      z[k] ^= w[k] >> 32;
    }
    GS_UNROLL
    for (int round = 2; round < GS_PHILOX_ROUNDS; round++) {
      GS_UNROLL
      for (int k = 0; k < GS_WIDE_AT_ONCE; k++) {
        const gs_wide first = gs_multiply_words(x[k], GS_PHILOX_FIRST_FACTOR);
        const gs_wide second = gs_multiply_words(z[k], GS_PHILOX_SECOND_FACTOR);
        x[k] = second >> 32 ^ y[k] ^ gs_spread(key->rounds[round][0]);
        y[k] = second;
        z[k] = first >> 32 ^ w[k] ^ gs_spread(key->rounds[round][1]);
        w[k] = first;
      }
    }
    GS_UNROLL
    for (int k = 0; k < GS_WIDE_AT_ONCE; k += 2) {
      ((gs_wide *)blocks->words[0])[(start + k) / 2] = (x[k] & 0xffffffff) | x[k + 1] << 32;
      ((gs_wide *)blocks->words[1])[(start + k) / 2] = (y[k] & 0xffffffff) | y[k + 1] << 32;
      ((gs_wide *)blocks->words[2])[(start + k) / 2] = (z[k] & 0xffffffff) | z[k + 1] << 32;
      ((gs_wide *)blocks->words[3])[(start + k) / 2] = (w[k] & 0xffffffff) | w[k + 1] << 32;
    }
  }
}

#else

GS_FN void gs_multiply_rows(gs_blocks *blocks) {
  (void)blocks;
}

GS_GROUP_FN void gs_make_blocks(gs_blocks *blocks, const u32 *numbers, u32 shared) {
  const gs_key key = *blocks->key;
  const u64 first = blocks->first_row;
  u32 own GS_LANE_ARRAY;
  for (int i = 0; i < GS_GROUP; i++) own[i] = numbers ? numbers[i] : shared;
  for (int i = 0; i < GS_GROUP; i++) {
#if GS_REFILLS
    const u32 row = blocks->rows[i];
#else
    const u32 row = (u32)first + i;
#endif
    const gs_words words = gs_philox_block(&key, first >> 32 << 32 | row, own[i]);
    blocks->words[0][i] = words.x;
    blocks->words[1][i] = words.y;
    blocks->words[2][i] = words.z;
    blocks->words[3][i] = words.w;
  }
}

#endif
#endif
