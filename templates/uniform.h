// Random words to numbers. A uniform is (k + 1/2) / 2^bits, where k is the top bits of a word.
// It is built in the mantissa of a float between 1 and 2: exact, and cheaper than a conversion.
#ifndef GS_UNIFORM_H
#define GS_UNIFORM_H

#include "templates/prelude.h"

GS_FN float gs_word_to_f32(u32 word, int bits) {
  union {
    u32 bits;
    float value;
  } number = {0x3f800000U | word >> (32 - bits) << (23 - bits)};
  return number.value - (1 - 0.5F / (float)(1U << bits));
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
