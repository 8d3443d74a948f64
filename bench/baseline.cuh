// What the hand-written CUDA baselines share.
#ifndef GS_BENCH_BASELINE_CUH
#define GS_BENCH_BASELINE_CUH

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                                \
  if (cudaError_t error = (call)) {                                                                \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error));                            \
    std::exit(1);                                                                                  \
  }

template <class T>
T *device_array(size_t count) {
  T *array = nullptr;
  CHECK(cudaMalloc(&array, count * sizeof(T)));
  return array;
}

// The median of five runs, after one that warms the device up.
template <class Work>
double median_seconds(Work work) {
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  float milliseconds[6];
  for (float &time : milliseconds) {
    CHECK(cudaEventRecord(start));
    work();
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaGetLastError());
    CHECK(cudaEventElapsedTime(&time, start, stop));
  }
  std::sort(milliseconds + 1, milliseconds + 6);
  return milliseconds[3] / 1e3;
}

#endif
