// Times cuRAND's device functions, whose draws are summed in registers as gpusim's are:
// with_curand "normal 1 2" "poisson 4" ... It prints a line of JSON for each that cuRAND has.
#include "../baseline.cuh"

#include <cstring>
#include <curand_kernel.h>

enum Draw { UNIFORM, NORMAL, LOGNORMAL, POISSON, DRAW_COUNT };
const char *const NAMES[] = {"uniform", "normal", "lognormal", "poisson"};
constexpr int BLOCK = 256, THREADS = 1 << 20, DRAWS = 16, SAMPLES = 16;

template <Draw draw, class State>
__device__ float one(State *state, float a, float b) {
  if (draw == UNIFORM) return a + (b - a) * curand_uniform(state);
  if (draw == NORMAL) return a + b * curand_normal(state);
  return draw == LOGNORMAL ? curand_log_normal(state, a, b) : curand_poisson(state, a);
}

template <Draw draw, class State>
__device__ double one(State *state, double a, double b) {
  if (draw == UNIFORM) return a + (b - a) * curand_uniform_double(state);
  if (draw == NORMAL) return a + b * curand_normal_double(state);
  return draw == LOGNORMAL ? curand_log_normal_double(state, a, b) : curand_poisson(state, a);
}

// Seeding is not timed. Distinct seeds spare XORWOW its slow skip to a subsequence.
template <class State>
__global__ void seed(State *states) {
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  curand_init(thread * 0x9E3779B97F4A7C15ULL, 0, 0, &states[thread]);
}

template <Draw draw, class State, class Real>
__global__ void sum(State *states, Real a, Real b, double *totals) {
  int thread = blockIdx.x * BLOCK + threadIdx.x;
  State state = states[thread];
  double total = 0;
  for (int sample = 0; sample < SAMPLES; sample++) {
    Real own = 0;
    for (int i = 0; i < DRAWS; i++) own += one<draw>(&state, a, b);
    total += own;
  }
  totals[thread] = total;
}

template <class State, class Real>
double rate(int draw, Real a, Real b) {
  void (*const kernels[])(State *, Real, Real,
                          double *) = {sum<UNIFORM, State, Real>, sum<NORMAL, State, Real>,
                                       sum<LOGNORMAL, State, Real>, sum<POISSON, State, Real>};
  State *states;
  double *totals;
  CHECK(cudaMalloc(&states, THREADS * sizeof(State)));
  CHECK(cudaMalloc(&totals, THREADS * sizeof(double)));
  seed<<<THREADS / BLOCK, BLOCK>>>(states);
  double seconds =
      median_seconds([&] { kernels[draw]<<<THREADS / BLOCK, BLOCK>>>(states, a, b, totals); });
  CHECK(cudaFree(states));
  CHECK(cudaFree(totals));
  return (double)THREADS * SAMPLES * DRAWS / seconds;
}

template <class Real>
void print(const char *real, const char *text, int draw, Real a, Real b) {
  std::printf("{\"case\": \"%s\", \"real\": \"%s\", \"philox\": %g, \"xorwow\": %g}\n", text, real,
              rate<curandStatePhilox4_32_10_t>(draw, a, b), rate<curandStateXORWOW_t>(draw, a, b));
}

int main(int count, char **words) {
  for (int i = 1; i < count; i++) {
    char name[32] = "";
    double a = 1, b = 1;
    std::sscanf(words[i], "%31s %lf %lf", name, &a, &b);
    for (int draw = 0; draw < DRAW_COUNT; draw++) {
      if (std::strcmp(name, NAMES[draw]) != 0) continue;
      print<float>("f32", words[i], draw, a, b);
      print<double>("f64", words[i], draw, a, b);
    }
  }
}
