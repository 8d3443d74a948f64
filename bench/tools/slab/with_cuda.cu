// The shares of a beam of neutrons that a slab reflects and transmits.
#include "../curand_streams.cuh"

constexpr float THICKNESS = 2, ALBEDO = 0.9f;

// One loop over all of a thread's flights, so that no lane waits for another's neutron.
__global__ void transport(int neutrons, unsigned long long *totals) {
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  curandState stream = streams[thread];
  float depth = 0, cosine = 1;
  unsigned reflected = 0, transmitted = 0;
  while (neutrons > 0) {
    depth -= cosine * logf(curand_uniform(&stream));
    cosine = 2 * curand_uniform(&stream) - 1;
    reflected += depth<0, transmitted += depth> THICKNESS;
    if (curand_uniform(&stream) >= ALBEDO || depth < 0 || depth > THICKNESS)
      depth = 0, cosine = 1, neutrons--;
  }
  streams[thread] = stream;
  atomicAdd(&totals[threadIdx.x], reflected);
  atomicAdd(&totals[BLOCK + threadIdx.x], transmitted);
}

std::vector<double> simulate(long samples) {
  return means(transport, samples, 2, BLOCK);
}
