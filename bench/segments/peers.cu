// CUB's segmented sum and a device copy, on the values that ../segments.lua makes: peers OFFSETS...
// Each file holds 32-bit offsets with no header. Prints one JSON object.
#include "../baseline.cuh"

#include <cub/device/device_segmented_reduce.cuh>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <vector>

constexpr size_t VALUES = size_t(1) << 28;

__global__ void fill(float *values) {
  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  values[i] = (i * 2654435761U >> 7 & 255) / 256.0f;
}

static void reduce(const char *path, const float *values, float *sums) {
  std::vector<int> offsets(std::filesystem::file_size(path) / sizeof(int));
  std::ifstream(path, std::ios::binary).read((char *)offsets.data(), offsets.size() * sizeof(int));
  int segments = offsets.size() - 1;
  int *starts = device_array<int>(offsets.size());
  CHECK(cudaMemcpy(starts, offsets.data(), offsets.size() * sizeof(int), cudaMemcpyHostToDevice));
  size_t bytes = 0;
  CHECK(
      cub::DeviceSegmentedReduce::Sum(nullptr, bytes, values, sums, segments, starts, starts + 1));
  char *scratch = device_array<char>(bytes + 1);
  double seconds = median_seconds([&] {
    CHECK(cub::DeviceSegmentedReduce::Sum(scratch, bytes, values, sums, segments, starts,
                                          starts + 1));
  });
  std::vector<float> results(segments);
  CHECK(cudaMemcpy(results.data(), sums, segments * sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("{\"seconds\": %g, \"total\": %.17g}", seconds,
              std::accumulate(results.begin(), results.end(), 0.0));
  CHECK(cudaFree(starts));
  CHECK(cudaFree(scratch));
}

int main(int count, char **words) {
  float *values = device_array<float>(VALUES), *spare = device_array<float>(VALUES);
  fill<<<VALUES / 256, 256>>>(values);
  double copy = median_seconds([&] {
    CHECK(cudaMemcpyAsync(spare, values, VALUES * sizeof(float), cudaMemcpyDeviceToDevice));
  });
  std::printf("{\"copy_seconds\": %g, \"cub\": [", copy);
  for (int i = 1; i < count; i++) {
    reduce(words[i], values, spare);
    std::printf(i + 1 < count ? ", " : "");
  }
  std::printf("]}\n");
}
