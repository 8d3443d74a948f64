// One XORWOW stream for each thread, set up once and continued from launch to launch.
#include <curand_kernel.h>
#include <vector>

constexpr int BLOCK = 256, THREADS = 1 << 18;

__device__ curandState streams[THREADS];

__global__ void seed_streams(unsigned seed) {
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  curand_init(seed, thread, 0, &streams[thread]);
}

// Runs a kernel that adds to `count` totals, and returns them divided by the samples. A total has
// several copies in a row where all threads add to it, so that their atomics do not queue.
template <class Total>
std::vector<double> means(void (*kernel)(int, Total *), long samples, int count, int copies) {
  std::vector<Total> totals(count * copies);
  static Total *device = nullptr;
  if (!device) {
    cudaMalloc(&device, totals.size() * sizeof(Total));
    seed_streams<<<THREADS / BLOCK, BLOCK>>>(1);
  }
  cudaMemsetAsync(device, 0, totals.size() * sizeof(Total));
  kernel<<<THREADS / BLOCK, BLOCK>>>(samples / THREADS, device);
  cudaMemcpy(totals.data(), device, totals.size() * sizeof(Total), cudaMemcpyDeviceToHost);
  std::vector<double> found(count);
  for (int i = 0; i < count * copies; i++) found[i / copies] += (double)totals[i] / samples;
  return found;
}
