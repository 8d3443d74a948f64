#include "codegen/schedule/architecture.h"
#include "tests/unit/device_checks.h"

// Each block sums 1, 2, ..., x by way of shared memory.
static const char SHARED_SOURCE[] = "struct args { double *cells; double x; };\n"
                                    "extern \"C\" __global__ void sum(struct args args) {\n"
                                    "  extern __shared__ int numbers[];\n"
                                    "  for (int i = threadIdx.x; i < args.x; i += blockDim.x)\n"
                                    "    numbers[i] = i + 1;\n"
                                    "  __syncthreads();\n"
                                    "  if (threadIdx.x > 0) return;\n"
                                    "  double total = 0;\n"
                                    "  for (int i = 0; i < args.x; i++) total += numbers[i];\n"
                                    "  args.cells[blockIdx.x] = total;\n"
                                    "}\n";

static void test_all_shared_memory_is_usable(gs_device *device, gs_module *module) {
  gs_status status;
  int limit = gs_device_describe(device)->shared_limit, count = limit / 4;
  CHECK(limit > 48 * 1024);
  const gs_device_info *info = gs_device_describe(device);
  if (gs_cuda_shared_limit(info->arch)) { // the table for machines without this GPU
    CHECK_INT(gs_cuda_shared_limit(info->arch), limit);
    CHECK_INT(gs_cuda_thread_limit(info->arch), info->thread_limit);
  }
  gs_kernel *kernel = gs_module_kernel(module, "sum", 128, limit, &status);
  CHECK_DONE(kernel);
  CHECK_INT(gs_kernel_resident_blocks(kernel), gs_device_describe(device)->processors);
  apply_args args = {.x = count};
  double total;
  gs_buffer *buffer = new_buffer(device, sizeof total, &args.cells);
  CHECK_DONE(gs_kernel_launch(kernel, 1, &args, sizeof args, &status));
  CHECK_DONE(gs_device_download(device, &total, args.cells, sizeof total, &status));
  CHECK_NEAR(total, count * (count + 1.0) / 2, 0);
  gs_buffer_release(buffer);
}

static void test_impossible_blocks(gs_module *module) {
  gs_status status;
  CHECK(!gs_module_kernel(module, "sum", 128, 1 << 20, &status));
  CHECK_CONTAINS(status.message, "needs 1048576 bytes of shared memory");
  CHECK(!gs_module_kernel(module, "sum", 2048, 0, &status));
  CHECK_CONTAINS(status.message, "cannot run in blocks of 2048 threads");
}

int main(void) {
  scratch scratch;
  scratch_open(&scratch);
  gs_status status;
  gs_device *device = gs_device_open(GS_DEVICE_CUDA, 0, scratch_warner(&scratch), &status);
  if (!device) {
    scratch_close(&scratch);
    CHECK_CONTAINS(status.message, "--backend cpu");
    return check_without_gpu(status.message);
  }
  CHECK_CONTAINS(gs_device_describe(device)->arch, "sm_");
  check_device(device);
  gs_module *module = load_module(device, (gs_unit){SHARED_SOURCE, .fast_math = false}, false);
  test_all_shared_memory_is_usable(device, module);
  test_impossible_blocks(module);
  gs_module_free(module);
  gs_device_close(device);
  CHECK_STRING(scratch.last_warning.message, "");
  scratch_close(&scratch);
  return 0;
}
