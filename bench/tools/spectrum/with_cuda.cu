// A histogram of energies from Maxwell's distribution, in 256 bins up to 8 kT.
#include "../curand_streams.cuh"

constexpr int BINS = BLOCK;
constexpr float TOP = 8;

__global__ void fill(int samples, unsigned long long *totals) {
  __shared__ unsigned counts[BINS];
  counts[threadIdx.x] = 0;
  __syncthreads();
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  curandState stream = streams[thread];
#pragma unroll 5
  for (int i = 0; i < samples; i++) {
    float cosine = cosf((float)M_PI_2 * curand_uniform(&stream));
    float energy = -logf(curand_uniform(&stream));
    energy -= cosine * cosine * logf(curand_uniform(&stream));
    if (energy < TOP) atomicAdd(&counts[(int)(energy * (BINS / TOP))], 1);
  }
  streams[thread] = stream;
  __syncthreads();
  atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}

std::vector<double> simulate(long samples) {
  return means(fill, samples, BINS, 1);
}
