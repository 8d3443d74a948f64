#include "codegen/report/usage.h"
#include "tests/unit/check.h"

#ifdef GS_HAVE_CUDA
#include <cuda_occupancy.h>
#endif

static double occupancy(const char *arch, int block, int registers, int shared_bytes) {
  gs_kernel_usage usage = {.registers = registers, .shared_bytes = shared_bytes};
  gs_find_occupancy(gs_architecture_named(arch), block, &usage);
  return usage.occupancy;
}

#ifdef GS_HAVE_CUDA
static void test_against_nvidias_calculator(void) {
  const cudaOccDeviceProp a100 = {
      .computeMajor = 8,
      .maxThreadsPerBlock = 1024,
      .maxThreadsPerMultiprocessor = 2048,
      .regsPerBlock = 65536,
      .regsPerMultiprocessor = 65536,
      .warpSize = 32,
      .sharedMemPerBlock = 49152,
      .sharedMemPerMultiprocessor = 167936,
      .numSms = 108,
      .sharedMemPerBlockOptin = 166912,
      .reservedSharedMemPerBlock = 1024,
  };
  const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
  for (int block = 32; block <= 1024; block += 32)
    for (int registers = 8; registers < 256; registers += 3)
      for (int shared = 0; shared < 49152; shared += 1777) {
        cudaOccFuncAttributes kernel = {
            .maxThreadsPerBlock = 1024, .numRegs = registers, .sharedSizeBytes = (size_t)shared};
        cudaOccResult result;
        CHECK_INT(
            cudaOccMaxActiveBlocksPerMultiprocessor(&result, &a100, &kernel, &state, block, 0),
            CUDA_OCC_SUCCESS);
        CHECK_NEAR(occupancy("sm_80", block, registers, shared),
                   result.activeBlocksPerMultiprocessor * block / 2048.0, 0);
      }
}
#endif

static void test_each_limit(void) {
  CHECK_NEAR(occupancy("sm_90", 256, 32, 0), 1, 0);
  CHECK_NEAR(occupancy("sm_90a", 256, 33, 0), 0.75, 0);
  CHECK_NEAR(occupancy("sm_90", 32, 32, 0), 0.5, 0);
  CHECK_NEAR(occupancy("sm_90", 256, 32, 100000), 0.25, 0);
  CHECK_NEAR(occupancy("sm_90", 1024, 65, 0), 0, 0);
  CHECK_NEAR(occupancy("sm_75", 256, 64, 0), 1, 0);
  CHECK_INT(gs_cuda_shared_limit("sm_70"), 98304);
  CHECK_INT(gs_cuda_shared_limit("sm_90"), 232448);
}

static void check_limits(int block, gs_kernel_usage usage, int limits, gs_kernel_usage next) {
  const gs_architecture *arch = gs_architecture_named("sm_90");
  gs_find_occupancy(arch, block, &usage);
  CHECK_INT(usage.limits, limits);
  CHECK_INT(gs_next_occupancy(arch, block, &usage), next.occupancy > 0);
  if (next.occupancy == 0) return;
  CHECK_INT(usage.registers, next.registers);
  CHECK_INT(usage.shared_bytes, next.shared_bytes);
  CHECK_NEAR(usage.occupancy, next.occupancy, 0);
}

static void test_what_limits_occupancy(void) {
  typedef gs_kernel_usage usage;
  const int bytes_for_three_blocks = 228 * 1024 / 3 - 1024;
  check_limits(256, (usage){.registers = 32}, 0, (usage){0});
  check_limits(32, (usage){.registers = 32}, GS_LIMIT_BLOCK_SIZE, (usage){0});
  check_limits(768, (usage){.registers = 16}, GS_LIMIT_BLOCK_SIZE, (usage){0});
  check_limits(256, (usage){.registers = 72}, GS_LIMIT_REGISTERS, (usage){64, .occupancy = 0.5});
  check_limits(1024, (usage){.registers = 72}, GS_LIMIT_REGISTERS, (usage){64, .occupancy = 0.5});
  check_limits(256, (usage){32, .shared_bytes = 100000}, GS_LIMIT_SHARED_MEMORY,
               (usage){32, .shared_bytes = bytes_for_three_blocks, .occupancy = 0.375});
  check_limits(256, (usage){128, .shared_bytes = 100000},
               GS_LIMIT_REGISTERS | GS_LIMIT_SHARED_MEMORY,
               (usage){80, .shared_bytes = bytes_for_three_blocks, .occupancy = 0.375});
}

static void test_bad_arguments(void) {
  CHECK_INT(gs_cuda_shared_limit("sm_35"), 0);
  CHECK_INT(gs_cuda_shared_limit("sm_90x"), 0);
  CHECK_INT(gs_cuda_shared_limit(""), 0);
  CHECK(!gs_architecture_named("sm_91"));
}

int main(void) {
#ifdef GS_HAVE_CUDA
  test_against_nvidias_calculator();
#endif
  test_each_limit();
  test_what_limits_occupancy();
  test_bad_arguments();
  return 0;
}
