// Times the kernels of one madgraph4gpu process, in f64 at 1500 GeV: madgraph EVENTS.
// Its own check program copies every event to the host and reseeds at each turn. This does neither.
#include "../baseline.cuh"

#include <cfenv>
#include <cmath>
#include <curand.h>
#include <numeric>
#include <vector>

#include "CPPProcess.cc"
#include "CrossSectionKernels.cc"
#include "MatrixElementKernels.cc"
#include "Parameters_sm.cc"
#include "RamboSamplingKernels.h"
#include "read_slha.cc"

using namespace mg5amcGpu;

static void check_curand(curandStatus_t status) {
  if (status == CURAND_STATUS_SUCCESS) return;
  std::fprintf(stderr, "cuRAND failed with status %d\n", status);
  std::exit(1);
}

int main(int count, char **words) {
  if (count != 2) return 2;
  size_t events = std::atol(words[1]);
  CPPProcess process(false);
  process.initProc("");           // the parameters are compiled in
  fedisableexcept(FE_ALL_EXCEPT); // it turns traps on for the whole host program

  DeviceBufferRndNumMomenta uniforms(events);
  DeviceBufferMomenta momenta(events);
  DeviceBufferWeights weights(events);
  DeviceBufferGs couplings(events);
  DeviceBufferRndNumHelicity helicity_draws(events);
  DeviceBufferRndNumColor colour_draws(events);
  DeviceBufferChannelIds channels(events);
  DeviceBufferMatrixElements squares(events);
  DeviceBufferSelectedHelicity helicities(events);
  DeviceBufferSelectedColor colours(events);
  std::vector<double> host(events, std::sqrt(4 * M_PI * 0.118));
  CHECK(cudaMemcpy(couplings.data(), host.data(), couplings.bytes(), cudaMemcpyHostToDevice));

  curandGenerator_t generator;
  check_curand(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  auto draw = [&](auto &buffer) {
    check_curand(curandGenerateUniformDouble(generator, buffer.data(), buffer.size()));
  };
  draw(helicity_draws);
  draw(colour_draws);

  double alone = INFINITY, chain = INFINITY;
  for (size_t block : {64, 128, 256}) {
    RamboSamplingKernelDevice rambo(1500, uniforms, momenta, weights, events / block, block);
    MatrixElementKernelDevice kernel(momenta, couplings, helicity_draws, colour_draws, channels,
                                     squares, helicities, colours, events / block, block);
    auto make_events = [&] {
      draw(uniforms);
      rambo.getMomentaFinal();
    };
    auto evaluate = [&] { kernel.computeMatrixElements(false); };
    rambo.getMomentaInitial();
    make_events();
    kernel.computeGoodHelicities();
    alone = std::min(alone, median_seconds(evaluate));
    chain = std::min(chain, median_seconds([&] { make_events(), evaluate(); }));
  }
  CHECK(cudaMemcpy(host.data(), squares.data(), squares.bytes(), cudaMemcpyDeviceToHost));
  std::printf("rates %g %g %.10g\n", events / chain, events / alone,
              std::accumulate(host.begin(), host.end(), 0.0) / events);
}
