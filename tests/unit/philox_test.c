// The generators against published vectors, their definitions and cuRAND.
#include "templates/common/uniform.h"
#include "templates/common/xoshiro.h"
#include "tests/unit/check.h"

#ifdef GS_HAVE_CUDA
#include <curand.h>
#endif

// From kat_vectors of Random123, by the authors of Philox.
static void test_known_answers(void) {
  static const struct {
    int rounds;
    u32 counter[4], key[2], words[4];
  } vectors[] = {
      {10, {0, 0, 0, 0}, {0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
      {10, {~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
      {10,
       {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
       {0xa4093822, 0x299f31d0},
       {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
      {7, {0, 0, 0, 0}, {0, 0}, {0x5f6fb709, 0x0d893f64, 0x4f121f81, 0x4f730a48}},
      {7, {~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x5207ddc2, 0x45165e59, 0x4d8ee751, 0x8c52f662}},
  };
  for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
    const u32 *counter = vectors[i].counter;
    gs_key key = gs_make_key((u64)vectors[i].key[1] << 32 | vectors[i].key[0], counter[1]);
    gs_words words =
        gs_philox_rounds(&key, (u64)counter[3] << 32 | counter[2], counter[0], vectors[i].rounds);
    CHECK(memcmp(&words, vectors[i].words, sizeof words) == 0);
  }
}

#ifdef GS_HAVE_CUDA
// The host generator deals blocks of four words to 65,536 subsequences in turn.
static void test_against_curand(u64 seed, u32 stream) {
  enum { SUBSEQUENCES = 65536, BLOCKS = 3, WORDS = 4 * SUBSEQUENCES * BLOCKS };
  u32 *expected = malloc(WORDS * sizeof *expected);
  curandGenerator_t generator = NULL;
  CHECK(expected);
  CHECK_INT(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10), 0);
  CHECK_INT(curandSetPseudoRandomGeneratorSeed(generator, seed), 0);
  CHECK_INT(curandSetGeneratorOffset(generator, ((u64)stream << 34) * SUBSEQUENCES), 0);
  CHECK_INT(curandGenerate(generator, expected, WORDS), 0);
  CHECK_INT(curandDestroyGenerator(generator), 0);
  gs_key key = gs_make_key(seed, stream);
  for (u64 row = 0; row < SUBSEQUENCES; row++) {
    gs_philox rng;
    gs_philox_start(&rng, &key, row);
    for (u64 i = 0; i < 4ULL * BLOCKS; i++)
      CHECK_INT(gs_philox_next(&rng, &key, row),
                expected[(i / 4 * SUBSEQUENCES + row) * 4 + i % 4]);
  }
  free(expected);
}
#endif

// Blackman and Vigna define the step as a matrix over GF(2), with a shift of 9 and a rotation
// of 11.
static void test_xoshiro(void) {
  gs_key key = gs_make_key(42, 7);
  gs_xoshiro rng;
  gs_xoshiro_start(&rng, &key, 1234);
  gs_words s = gs_philox_block(&key, 1234, 0);
  for (int i = 0; i < 1000; i++) {
    CHECK_INT(gs_xoshiro_next(&rng, &key, 1234), (u32)(s.x + s.w));
    u64 rotated = (u64)(s.y ^ s.w) << 11;
    s = (gs_words){s.x ^ s.y ^ s.w, s.x ^ s.y ^ s.z, s.x ^ s.y << 9 ^ s.z,
                   (u32)(rotated | rotated >> 32)};
  }
}

static void test_uniforms_stay_inside(void) {
  for (int bits = 1; bits <= 52; bits++) {
    double half_step = ldexp(0.5, -bits);
    CHECK(gs_words_to_f64(0, bits) == half_step);
    CHECK(gs_words_to_f64(1ULL << 63, bits) == 0.5 + half_step);
    CHECK(1 - gs_words_to_f64(~0ULL, bits) == half_step);
    if (bits > 23) continue;
    CHECK(gs_word_to_f32(0, bits) == half_step);
    CHECK(1 - (double)gs_word_to_f32(~0U, bits) == half_step);
    CHECK(gs_word_to_f32(0x9E3779B9U, bits) == gs_words_to_f64(0x9E3779B9ULL << 32, bits));
  }
}

static void test_integers_span_their_range(void) {
  CHECK_INT(gs_words_to_integer(0, 6), 1);
  CHECK_INT(gs_words_to_integer(1ULL << 63, 6), 4);
  CHECK_INT(gs_words_to_integer(~0ULL, 6), 6);
  CHECK_INT(gs_words_to_integer(~0ULL, GS_I64_MAX), GS_I64_MAX);
}

int main(void) {
  test_known_answers();
  test_xoshiro();
  test_uniforms_stay_inside();
  test_integers_span_their_range();
#ifdef GS_HAVE_CUDA
  test_against_curand(0, 0);
  test_against_curand(0x0123456789abcdefULL, 0);
  test_against_curand(42, 5);
#else
  puts("skipped the comparison with cuRAND: this build has no CUDA Toolkit");
#endif
  return 0;
}
