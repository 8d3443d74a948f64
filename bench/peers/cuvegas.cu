// Runs cuVegas on B1 to B4. It is a program with one integrand compiled in, so it is included once
// for each, with the settings that its config.cuh would give.
#include "../baseline.cuh"
#include "integrands.cuh"

#include <cstring>
#include <cub/cub.cuh>
#include <curand.h>
#include <curand_kernel.h>
#include <omp.h>

#include "src/commons/common.cuh"

#define CONFIG_CUH
long tot_eval, max_batch_size = 1 << 20;
int max_it = ITERATIONS, skip = 5;
double alpha = 0.5, beta = 0.75;
constexpr int n_intervals = 1024, blockSizeRes = 64, blockSizeFill = 64;
constexpr int blockSizeRed = 128, blockSizeUpd = 128, blockSizeIntervals = 128, blockSizeInit = 128;

// cuVegas has a fixed seed, and prints its results with too few digits for B2.
__constant__ unsigned run_number;
static Run latest;

static void note(const char *format, double number) {
  auto starts_with = [&](const char *label) { return std::strstr(format, label) == format; };
  if (starts_with("Result")) latest.value = number;
  if (starts_with("Error")) latest.error = number;
  if (starts_with("Total evals")) latest.evaluations = number;
  if (starts_with("Iteration avg")) latest.seconds = number * ITERATIONS / 1e3;
}

#define curand_init(seed, ...) curand_init(run_number, __VA_ARGS__)
#define printf note
#define INTEGRAND(F)                                                                               \
  constexpr int n_dim = F::DIM;                                                                    \
  __device__ double integrand(double *x) {                                                         \
    return F::at(x);                                                                               \
  }

namespace b1 {
INTEGRAND(B1)
#include "src/main.cu"
} // namespace b1

namespace b2 {
INTEGRAND(B2)
#include "src/main.cu"
} // namespace b2

namespace b3 {
INTEGRAND(B3)
#include "src/main.cu"
} // namespace b3

namespace b4 {
INTEGRAND(B4)
#include "src/main.cu"
} // namespace b4

static void measure(const char *name, int (*program)()) {
  for (unsigned seed = 0; seed <= SEEDS; seed++) {
    CHECK(cudaMemcpyToSymbol(run_number, &seed, sizeof seed));
    tot_eval = seed < SEEDS ? EVALUATIONS_FOR_COST : EVALUATIONS_FOR_RATE;
    program();
    print_run(name, seed < SEEDS ? "cost" : "rate", latest);
  }
}

int main() {
  measure(B1::NAME, b1::main);
  measure(B2::NAME, b2::main);
  measure(B3::NAME, b3::main);
  measure(B4::NAME, b4::main);
}
