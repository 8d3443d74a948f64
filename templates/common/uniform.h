// Random words to numbers. A uniform is (k + 1/2) / 2^bits, where k is the top bits of a word.
// It is built in the mantissa of a float between 1 and 2: exact, and cheaper than a conversion.
// In f32 with 32 bits it is k / 2^32 + offset, rounded, so that small numbers keep their digits.
#ifndef GS_UNIFORM_H
#define GS_UNIFORM_H

#include "templates/common/philox.h"

GS_FN float gs_word_to_f32(u32 word, int bits) {
  union {
    u32 bits;
    float value;
  } number = {0x3f800000U | word >> (32 - bits) << (23 - bits)};
  return number.value - (1 - 0.5F / (float)(1U << bits));
}

// From 0 to 2^-32, the same for 2^32 rows. On a fixed grid a long run would miscount events that
// are about as rare as one step. The offsets of rows, streams and seeds fill the step evenly.
GS_FN float gs_grid_offset(const gs_key *key, u64 row) {
  const u32 phase = 0x9E3779B9U * (u32)(row >> 32) + 0x6A09E667U * key->stream +
                    0xBB67AE85U * key->rounds[0][0] + 0x80000000U;
  return gs_word_to_f32(phase, 23) * 0x1p-32F;
}

// Rounds to an odd mantissa. That has no bias, and never gives 1, nor the exact 1/2 at which
// integrands tend to have their poles.
GS_FN float gs_round_to_odd(u32 k) {
  union {
    float value;
    u32 bits;
  } number;
#ifdef __CUDACC__
  number.value = __uint2float_rz(k);
#else
  number.value = (float)(k & ~(k >> 24)); // without the bit that would round it up
#endif
  number.bits |= 1;
  return number.value;
}

GS_FN float gs_word_to_uniform(u32 word, int bits, float offset) {
  if (bits <= 23) return gs_word_to_f32(word, bits);
  return gs_round_to_odd(word) * 0x1p-32F + offset;
}

// The same number, less 1 if it is above 1/2, so that it is precise at both ends. It is never 0.
GS_FN float gs_word_to_signed_uniform(u32 word, int bits, float offset) {
  const float step = 0x1p-32F * (float)(1U << (32 - bits));
  return (float)((i32)word >> (32 - bits)) * step + (bits <= 23 ? 0.5F * step : offset);
}

// Past 32 bits, k is the top of the first word and all of the second, which then needs no shift.
GS_FN double gs_words_to_f64(u64 words, int bits) {
  u64 k = bits > 32 ? words >> (96 - bits) << 32 | (u32)words : words >> (64 - bits);
  gs_word number = {0x3ff0000000000000ULL | k << (52 - bits)};
  return number.f64 - (1 - 0.5 / (double)(1ULL << bits));
}

// An integer from 1 to n, with a bias below n / 2^64.
GS_FN i64 gs_words_to_integer(u64 words, i64 n) {
#ifdef __CUDACC__
  return 1 + (i64)__umul64hi(words, (u64)n);
#else
  return 1 + (i64)((unsigned __int128)words * (u64)n >> 64);
#endif
}

#endif
