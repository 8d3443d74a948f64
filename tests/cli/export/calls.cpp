// Uses every part of an exported model's interface, rightly and wrongly. It has -D scale=10.
#include "calls.h"

#include <assert.h>
#include <cuda_runtime.h>
#include <initializer_list>
#include <math.h>
#include <stdio.h>
#include <string.h>

static calls_state *state;
static calls_results results;
static cudaStream_t stream;

static bool runs(const calls_params &params, uint64_t samples = 0) {
  return !calls_launch(state, &params, samples, 1, stream) && !calls_fetch(state, &results);
}

static bool says(const char *words) {
  puts(calls_error(state));
  return strstr(calls_error(state), words);
}

static void test_inputs(const calls_params &defaults) {
  const double cells[] = {5, 6, 7, 8, 9};
  double *memory;
  assert(!cudaMalloc((void **)&memory, sizeof cells));
  assert(!cudaMemcpyAsync(memory, cells, sizeof cells, cudaMemcpyHostToDevice, stream));
  calls_params params = defaults;
  params.scale = 1;
  params.cells.data = memory;
  assert(runs(params) && results.sums.value[0] == 5 && results.sums.value[1] == 21);
  params.cells.data = memory + 1;
  assert(runs(params) && results.sums.value[0] == 6 && results.sums.value[1] == 24);
  params.extra = {memory, {2, 2}};
  assert(runs(params) && results.sums.value[0] == 12 && results.sums.value[1] == 32);
  params.extra.shape[1] = 1;
  assert(!runs(params) && says("axis 2 of 'extra' must have the extent 2"));
  params.extra = defaults.extra;
  params.cells.data = cells;
  assert(!runs(params) && says("must be memory of the GPU"));
  cudaFree(memory);
}

static void test_segments(const calls_params &defaults) {
  const int64_t offsets[] = {0, 4, 4, 4004}, falling[] = {0, 4, 3}, huge[] = {0, 1LL << 31};
  calls_params params = defaults;
  params.segments = {offsets, 3};
  assert(runs(params) && results.sums.shape[0] == 3 && results.info.samples == 4004);
  assert(results.sums.value[0] == 100 && results.sums.value[2] == 100000);
  assert(results.sums.present[0] && !results.sums.present[1]);
  assert(results.kept.count == 4004 && results.kept.shape[0] == 4004);
  for (int i = 0; i < 4004; i++) assert(results.kept.value.index[i] == i + 1);
  assert(!runs(params, 5) && says("must be that or 0"));
  params.segments = {falling, 2};
  assert(!runs(params) && says("must not decrease"));
  params.segments = {huge, 1};
  assert(!runs(params) && says("at most 2147483647 samples"));
}

static void test_failures(const calls_params &defaults) {
  calls_params params = defaults;
  params.shift = 2;
  assert(!runs(params) && says("calls.lua:11:") && says("index 5 is out of range 1..4 (sample 3)"));
  params = defaults;
  params.scale = NAN;
  assert(!runs(params) && says("'scale' must be a number"));
  assert(calls_fetch(state, &results) && says("no launch"));
}

int main() {
  assert(!calls_create(&state) && !cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  calls_params params = calls_default_params();
  assert(params.scale == 10 && params.cells.shape[0] == 4 && calls_DEFAULT_SAMPLES == 4);
  for (auto test : {test_inputs, test_segments, test_failures}) {
    test(params);
    assert(runs(params) && results.sums.value[0] == 10 && results.sums.value[1] == 90);
  }
  const double draws = results.draws.value;
  params.rng_stream++;
  assert(runs(params) && fabs(results.draws.value - draws) > 1e-9);
  calls_destroy(state);
  cudaStreamDestroy(stream);
#ifdef GS_MOCK_CUDA_RUNTIME_H
  assert(mock_live_objects == 0);
#endif
}
