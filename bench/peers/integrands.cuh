// B1 to B4 for the peers, operation for operation as examples/integrands.lua has them.
#ifndef GS_BENCH_INTEGRANDS_CUH
#define GS_BENCH_INTEGRANDS_CUH

#include <cstdio>

template <int DIM>
__host__ __device__ double distance2(const double *x, double centre) {
  double sum = 0;
  for (int i = 0; i < DIM; i++) sum += (x[i] - centre) * (x[i] - centre);
  return sum;
}

struct B1 {
  static constexpr const char *NAME = "B1";
  static constexpr int DIM = 6;
  __host__ __device__ static double at(const double *x) {
    double inverse = 1;
    for (int i = 0; i < DIM; i++) inverse *= 1.0 / 2500 + (x[i] - 0.5) * (x[i] - 0.5);
    return 1 / inverse;
  }
};

struct B2 {
  static constexpr const char *NAME = "B2";
  static constexpr int DIM = 8;
  __host__ __device__ static double at(const double *x) {
    return exp(-625 * distance2<DIM>(x, 0.5));
  }
};

struct B3 {
  static constexpr const char *NAME = "B3";
  static constexpr int DIM = 10;
  __host__ __device__ static double at(const double *x) {
    double product = 1;
    for (int i = 0; i < DIM; i++) product *= fabs(4 * x[i] - 2);
    return product;
  }
};

struct B4 {
  static constexpr const char *NAME = "B4";
  static constexpr int DIM = 4;
  __host__ __device__ static double at(const double *x) {
    return exp(-100 * distance2<DIM>(x, 1.0 / 3)) + exp(-100 * distance2<DIM>(x, 2.0 / 3));
  }
};

constexpr int ITERATIONS = 20, SEEDS = 8;
constexpr double EVALUATIONS_FOR_COST = 2e8, EVALUATIONS_FOR_RATE = 2e9;

struct Run {
  double value, error, evaluations, seconds;
};

// One line, which peer_programs.py reads. The purpose is "cost" or "rate".
inline void print_run(const char *name, const char *purpose, const Run &run) {
  std::printf("run %s %s %.17g %.17g %.17g %.17g\n", name, purpose, run.value, run.error,
              run.evaluations, run.seconds);
  std::fflush(stdout);
}

#endif
