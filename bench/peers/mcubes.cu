// Runs m-Cubes on B1 to B4, with the launch and the amount of training that suit each best.
#include "../baseline.cuh"
#include "integrands.cuh"

#include <chrono>
#include <cmath>
#include <curand_kernel.h>

#include "cuda/mcubes/seqCodesDefs.hh"
#include "cuda/mcubes/util/vegas_utils.cuh"

// m-Cubes takes the cubes per thread from a table, whose values leave a large GPU mostly idle.
static int cubes_per_thread;
#define GetChunkSize(calls) cubes_per_thread
#include "cuda/mcubes/vegasT.cuh"

__constant__ unsigned run_number;

// m-Cubes's own generator gives neighbouring threads the same numbers, one draw apart. This is
// the same XORWOW with a seed for each thread, and one word for each number, as in gpusim's runs.
class SeparateStreams {
  curandStateXORWOW state;

public:
  __device__ SeparateStreams(unsigned iteration_seed) {
    curandStatePhilox4_32_10 seeds;
    curand_init((unsigned long long)run_number << 32 | iteration_seed,
                blockIdx.x * blockDim.x + threadIdx.x, 0, &seeds);
    uint4 words = curand4(&seeds);
    curand_init((unsigned long long)words.x << 32 | words.y, 0, 0, &state);
  }

  __device__ double operator()() {
    return (curand(&state) + 0.5) * 0x1p-32;
  }
};

template <class F>
struct OfScalars {
  template <class... Coordinates>
  __host__ __device__ double operator()(Coordinates... coordinates) const {
    double x[] = {coordinates...};
    return F::at(x);
  }
};

struct Settings {
  int cubes_per_thread, training_iterations;
};

template <class F>
Run integrate(double evaluations, Settings settings) {
  static unsigned runs = 0;
  runs++;
  CHECK(cudaMemcpyToSymbol(run_number, &runs, sizeof runs));
  cubes_per_thread = settings.cubes_per_thread;
  OfScalars<F> integrand;
  quad::Volume<double, F::DIM> unit_cube;
  double calls = evaluations / ITERATIONS, cubes = ComputeNcubes(calls, F::DIM);
  int training = settings.training_iterations;
  auto start = std::chrono::steady_clock::now();
  auto result = cuda_mcubes::integrate<OfScalars<F>, F::DIM, false, SeparateStreams>(
      integrand, 0, 0, calls, &unit_cube, ITERATIONS, training, training);
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return {result.estimate, result.errorest,
          cubes * Compute_samples_per_cube(calls, cubes) * result.iters, time.count()};
}

// Sets one of the settings to the candidate with the lowest score.
template <class Score>
void tune(int &setting, std::initializer_list<int> candidates, Score score) {
  double lowest = INFINITY;
  int best = setting;
  for (int candidate : candidates) {
    setting = candidate;
    double found = score();
    if (found < lowest) lowest = found, best = candidate;
  }
  setting = best;
}

template <class F>
void measure() {
  Settings settings = {32, 4};
  auto run = [&] { return integrate<F>(EVALUATIONS_FOR_COST, settings); };
  run(); // loads the kernels
  tune(settings.cubes_per_thread, {2, 4, 8, 16, 32}, [&] { return run().seconds; });
  tune(settings.training_iterations, {2, 3, 4, 6, 9}, [&] {
    Run trial = run();
    return trial.error * trial.error * trial.seconds;
  });
  for (int seed = 0; seed < SEEDS; seed++) print_run(F::NAME, "cost", run());
  for (int factor : {1, 8}) {
    Settings longer = {settings.cubes_per_thread * factor, settings.training_iterations};
    print_run(F::NAME, "rate", integrate<F>(EVALUATIONS_FOR_RATE, longer));
  }
}

int main() {
  measure<B1>();
  measure<B2>();
  measure<B3>();
  measure<B4>();
}
