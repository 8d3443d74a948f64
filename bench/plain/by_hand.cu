// Plain Monte Carlo of the six-dimensional product peak, by hand: by_hand f32|f64 SAMPLES ROUNDS.
// Like gpusim it draws from Philox4x32, with 7 or 10 rounds, and keeps its totals in double
// precision.
#include "../baseline.cuh"

#include <cmath>
#include <cstring>

constexpr int DIM = 6, BLOCK = 256;

template <int ROUNDS>
__device__ uint4 philox(uint4 counter, uint2 key) {
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    unsigned long long first = 0xD2511F53ULL * counter.x, second = 0xCD9E8D57ULL * counter.z;
    counter = make_uint4((second >> 32) ^ counter.y ^ key.x, second,
                         (first >> 32) ^ counter.w ^ key.y, first);
    key = make_uint2(key.x + 0x9E3779B9, key.y + 0xBB67AE85);
  }
  return counter;
}

// A uniform number less one half.
__device__ float centred(float, const unsigned *words) {
  return __uint_as_float(0x3f800000 | words[0] >> 9) - 1.5f;
}

__device__ double centred(double, const unsigned *words) {
  return __hiloint2double(0x3ff00000 | words[0] >> 12, words[1]) - 1.5;
}

template <class Real, int ROUNDS>
__global__ void integrate(unsigned samples, uint2 key, double *totals) {
  constexpr int WORDS = sizeof(Real) / 4, BLOCKS = (DIM * WORDS + 3) / 4;
  double sum = 0, squares = 0;
  for (unsigned i = blockIdx.x * BLOCK + threadIdx.x; i < samples; i += gridDim.x * BLOCK) {
    uint4 blocks[BLOCKS];
#pragma unroll
    for (int b = 0; b < BLOCKS; b++) blocks[b] = philox<ROUNDS>(make_uint4(b, 0, i, 0), key);
    Real f = 1;
#pragma unroll
    for (int axis = 0; axis < DIM; axis++) {
      Real t = centred(Real(), (const unsigned *)blocks + axis * WORDS);
      f /= Real(1.0 / 2500) + t * t;
    }
    sum += f;
    squares += (double)f * f;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(~0U, sum, distance);
    squares += __shfl_down_sync(~0U, squares, distance);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(totals, sum);
    atomicAdd(totals + 1, squares);
  }
}

int main(int count, char **words) {
  if (count != 4) return 2;
  const bool is_f32 = std::strcmp(words[1], "f32") == 0;
  auto kernel = is_f32 ? integrate<float, 10> : integrate<double, 10>;
  if (std::atoi(words[3]) == 7) kernel = is_f32 ? integrate<float, 7> : integrate<double, 7>;
  double samples = std::atof(words[2]), totals[2];
  int processors = 0, resident = 0;
  CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, BLOCK, 0));
  double *device_totals = device_array<double>(2);
  double seconds = median_seconds([&] {
    CHECK(cudaMemsetAsync(device_totals, 0, sizeof totals));
    kernel<<<processors * resident, BLOCK>>>(samples, make_uint2(1, 2), device_totals);
  });
  CHECK(cudaMemcpy(totals, device_totals, sizeof totals, cudaMemcpyDeviceToHost));
  double mean = totals[0] / samples;
  std::printf("{\"seconds\": %g, \"value\": %.10g, \"stderr\": %g}\n", seconds, mean,
              std::sqrt((totals[1] / samples - mean * mean) / samples));
}
