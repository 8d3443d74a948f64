// Calls two exported models, each on a stream of its own. One reads what a kernel here has written.
#include "pi.h"
#include "shield.h"

#include <cmath>
#include <cstdio>

__global__ void make_layers(double *absorption) {
  absorption[threadIdx.x] = 0.1 * (threadIdx.x + 1);
}

static bool is_near(const char *name, double value, double error, double exact) {
  printf("%s = %.6f +- %.6f, and is exactly %.6f\n", name, value, error, exact);
  return fabs(value - exact) < 5 * error;
}

int main() {
  const int layers = 3;
  const uint64_t samples = 100000000, seed = 1;
  cudaStream_t first, second;
  double *absorption;
  if (cudaStreamCreate(&first) || cudaStreamCreate(&second) ||
      cudaMalloc(&absorption, layers * sizeof *absorption)) {
    fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  make_layers<<<1, layers, 0, second>>>(absorption);
  shield_params params = shield_default_params();
  params.absorption.data = absorption;
  params.thickness = 1.5;

  pi_state *pi = NULL;
  shield_state *shield = NULL;
  pi_results circle;
  shield_results beam;
  bool is_right = !(pi_create(&pi) | shield_create(&shield)) &&
                  !pi_launch(pi, NULL, samples, seed, first) &&
                  !shield_launch(shield, &params, samples, seed, second) &&
                  !pi_fetch(pi, &circle) && !shield_fetch(shield, &beam);
  if (is_right) {
    is_right &= is_near("pi", circle.integral.value, circle.integral.error, M_PI);
    is_right &= is_near("transmitted", beam.integral.value, beam.integral.error, exp(-0.9));
    is_right &=
        is_near("first layer", beam.absorbed.value[0], beam.absorbed.error[0], 1 - exp(-0.15));
  } else {
    fprintf(stderr, "%s%s\n", pi_error(pi), shield_error(shield));
  }
  pi_destroy(pi);
  shield_destroy(shield);
  cudaFree(absorption);
  return !is_right;
}
