// Times the problem that nvcc's -include puts before this file: timed FIRST_SAMPLES SAMPLES.
#include "../baseline.cuh"

#include <ctime>

int main(int count, char **words) {
  if (count != 3) return 2;
  std::vector<double> values = simulate(std::atol(words[1]));
  CHECK(cudaDeviceSynchronize());
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  double seconds = median_seconds([&] { values = simulate(std::atol(words[2])); });
  std::printf("{\"first_result\": %.6f, \"seconds\": %g, \"version\": \"%d.%d\", \"values\": [",
              now.tv_sec + now.tv_nsec / 1e9, seconds, __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__);
  for (size_t i = 0; i < values.size(); i++) std::printf("%s%.12g", i ? ", " : "", values[i]);
  std::puts("]}");
}
