// An Asian call on the arithmetic mean of 64 dates.
#include "../curand_streams.cuh"

constexpr int DATES = 64;
constexpr float SPOT = 100, STRIKE = 100, RATE = 0.05f, VOLATILITY = 0.2f;
constexpr float DRIFT = (RATE - VOLATILITY * VOLATILITY / 2) / DATES;

__global__ void price(int paths, double *totals) {
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  curandState stream = streams[thread];
  float spread = VOLATILITY / sqrtf(DATES);
  double payoffs = 0, squares = 0;
  for (int path = 0; path < paths; path++) {
    float growth = 0, sum = 0;
#pragma unroll
    for (int date = 0; date < DATES; date += 2) {
      float2 normals = curand_normal2(&stream);
      sum += expf(growth += DRIFT + spread * normals.x);
      sum += expf(growth += DRIFT + spread * normals.y);
    }
    double payoff = expf(-RATE) * fmaxf(SPOT / DATES * sum - STRIKE, 0);
    payoffs += payoff, squares += payoff * payoff;
  }
  streams[thread] = stream;
  atomicAdd(&totals[threadIdx.x], payoffs);
  atomicAdd(&totals[BLOCK + threadIdx.x], squares);
}

std::vector<double> simulate(long samples) {
  std::vector<double> mean = means(price, samples, 2, BLOCK);
  return {mean[0], sqrt((mean[1] - mean[0] * mean[0]) / samples)};
}
