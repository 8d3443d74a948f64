// Plain scalar loops with gpusim's generator and numbers: by_hand CASE SAMPLES THREADS.
#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Philox4x32-7 with the key 0, which lets the compiler fold the round keys.
static inline __attribute__((always_inline)) void philox(uint64_t sample, uint32_t block,
                                                         uint32_t *out) {
  uint32_t x = block, y = 0, z = (uint32_t)sample, w = (uint32_t)(sample >> 32);
#pragma GCC unroll 7
  for (uint32_t round = 0; round < 7; round++) {
    uint64_t first = (uint64_t)0xD2511F53U * x, second = (uint64_t)0xCD9E8D57U * z;
    x = (uint32_t)(second >> 32) ^ y ^ round * 0x9E3779B9U;
    z = (uint32_t)(first >> 32) ^ w ^ round * 0xBB67AE85U;
    y = (uint32_t)second;
    w = (uint32_t)first;
  }
  out[0] = x, out[1] = y, out[2] = z, out[3] = w;
}

static inline float uniform_f32(uint32_t word) {
  return ((float)(word >> 9) + 0.5F) * 0x1p-23F;
}

static inline double uniform_f64(const uint32_t *words) {
  return ((double)((int64_t)(words[0] >> 12) << 32 | words[1]) + 0.5) * 0x1p-52;
}

static inline double peak_f32(uint64_t sample) {
  uint32_t words[8];
  philox(sample, 0, words);
  philox(sample, 1, words + 4);
  float f = 1;
#pragma GCC unroll 6
  for (int i = 0; i < 6; i++) {
    float t = uniform_f32(words[i]) - 0.5F;
    f /= 0.0004F + t * t;
  }
  return f;
}

static inline double peak_f64(uint64_t sample) {
  uint32_t words[12];
  philox(sample, 0, words);
  philox(sample, 1, words + 4);
  philox(sample, 2, words + 8);
  double f = 1;
#pragma GCC unroll 6
  for (int i = 0; i < 6; i++) {
    double t = uniform_f64(words + 2 * i) - 0.5;
    f /= 0.0004 + t * t;
  }
  return f;
}

static inline double waves_f64(uint64_t sample) {
  uint32_t words[8];
  philox(sample, 0, words);
  philox(sample, 1, words + 4);
  double y = uniform_f64(words + 2);
  return sin(3 * uniform_f64(words)) * exp(-y * y) * log(1 + uniform_f64(words + 4)) +
         pow(uniform_f64(words + 6), 1.7);
}

#define INTEGRATOR(name)                                                                           \
  static void integrate_##name(int64_t samples, double *totals) {                                  \
    double sum = 0, squares = 0;                                                                   \
    _Pragma("omp parallel for schedule(dynamic, 1 << 16) reduction(+ : sum, squares)") for (       \
        int64_t sample = 0; sample < samples; sample++) {                                          \
      double f = name(sample);                                                                     \
      sum += f;                                                                                    \
      squares += f * f;                                                                            \
    }                                                                                              \
    totals[0] = sum, totals[1] = squares;                                                          \
  }
INTEGRATOR(peak_f32)
INTEGRATOR(peak_f64)
INTEGRATOR(waves_f64)

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*integrate)(int64_t samples, double *totals);
  } cases[] = {{"peak_f32", integrate_peak_f32},
               {"peak_f64", integrate_peak_f64},
               {"waves_f64", integrate_waves_f64}};
  for (size_t i = 0; count == 4 && i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(words[1], cases[i].name) != 0) continue;
    double samples = strtod(words[2], NULL), totals[2];
    omp_set_num_threads((int)strtol(words[3], NULL, 10));
    cases[i].integrate((int64_t)samples / 16, totals); // starts the threads
    double start = omp_get_wtime();
    cases[i].integrate((int64_t)samples, totals);
    double seconds = omp_get_wtime() - start, mean = totals[0] / samples;
    printf("{\"value\": %.17g, \"stderr\": %.17g, \"seconds\": %.9g}\n", mean,
           sqrt((totals[1] / samples - mean * mean) / (samples - 1)), seconds);
    return 0;
  }
  fputs("usage: by_hand peak_f32|peak_f64|waves_f64 SAMPLES THREADS\n", stderr);
  return 2;
}
