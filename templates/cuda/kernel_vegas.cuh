// The kernels between VEGAS's training launches. A block takes an axis.
#include "templates/cuda/team.cuh"

#include "templates/common/vegas_training.h"

extern "C" __global__ void __launch_bounds__(GS_TEAM_SIZE) gs_pool(const gs_training training) {
  gs_pool_axis(&training, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(GS_TEAM_SIZE) gs_train(const gs_training training) {
  gs_train_axis(&training, blockIdx.x);
}
