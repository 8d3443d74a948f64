#include "codegen/report/usage.h"
#include "runtime/cuda_compiler.h"
#include "tests/unit/check.h"

#ifdef GS_HAVE_CUDA

#include <dlfcn.h>

static const char SOURCE[] =
    "extern \"C\" __global__ void divide_slowly(float *x, int n) {\n"
    "  __shared__ float shared[256];\n"
    "  float local[100];\n"
    "  for (int i = 0; i < n; i++) local[i] = x[i];\n"
    "  shared[threadIdx.x] = local[threadIdx.x];\n"
    "  __syncthreads();\n"
    "  x[threadIdx.x] = shared[n];\n"
    "}\n"
    "extern \"C\" __global__ void divide(float *x) { x[0] /= x[1]; }\n"
    "extern \"C\" __global__ __launch_bounds__(1024, 2) void spill(volatile double *x) {\n"
    "  double held[40];\n"
    "  _Pragma(\"unroll\") for (int i = 0; i < 40; i++) held[i] = x[i];\n"
    "  _Pragma(\"unroll\") for (int i = 0; i < 40; i++) x[i] = held[39 - i];\n"
    "}\n";

static gs_cuda_binary compile(bool fast_math) {
  gs_status status;
  gs_cuda_binary binary;
  CHECK_THAT(gs_cuda_compile((gs_unit){SOURCE, .fast_math = fast_math}, "sm_80", &binary, &status),
             "%s", status.message);
  return binary;
}

static gs_kernel_usage usage_of(const gs_cuda_binary *binary, const char *kernel, int dynamic) {
  gs_kernel_usage usage;
  CHECK_THAT(gs_read_ptxas_log(binary->log, kernel, &usage), "%s", binary->log);
  usage.shared_bytes += dynamic;
  gs_find_occupancy(gs_architecture_named("sm_80"), 256, &usage);
  return usage;
}

static uint64_t identify(bool fast_math, const char *arch) {
  gs_status status;
  gs_cache_key key = gs_cache_key_of(SOURCE);
  CHECK(gs_cuda_compiler_identify((gs_unit){SOURCE, .fast_math = fast_math}, arch, &key, &status));
  return key.low;
}

static bool nvrtc_is_loaded(void) {
  return dlopen(GS_NVRTC_SONAME, RTLD_NOW | RTLD_NOLOAD) != NULL;
}

static void test_keys_need_no_compiler(void) {
  uint64_t key = identify(false, "sm_80");
  CHECK(key == identify(false, "sm_80"));
  CHECK(key != identify(true, "sm_80"));
  CHECK(key != identify(false, "sm_86"));
  CHECK(!nvrtc_is_loaded());
}

static void test_outputs_and_usage(void) {
  gs_cuda_binary binary = compile(false);
  CHECK(nvrtc_is_loaded());
  CHECK(binary.cubin_size > 4 && memcmp(binary.cubin, "\177ELF", 4) == 0);
  CHECK_CONTAINS(binary.ptx, "div.rn.f32");
  gs_kernel_usage usage = usage_of(&binary, "divide", 0);
  CHECK(usage.registers > 0 && usage.registers <= 32);
  CHECK_INT(usage.spill_bytes + usage.stack_bytes + usage.shared_bytes, 0);
  CHECK_NEAR(usage.occupancy, 1, 0);
  usage = usage_of(&binary, "divide_slowly", 60000);
  CHECK_INT(usage.stack_bytes, 400);
  CHECK_INT(usage.shared_bytes, 61024);
  CHECK_NEAR(usage.occupancy, 0.25, 0);
  CHECK(usage_of(&binary, "spill", 0).spill_bytes > 0);
  CHECK(!gs_read_ptxas_log(binary.log, "div", &usage));
  gs_cuda_binary_free(&binary);
}

static void test_fast_math(void) {
  gs_cuda_binary binary = compile(true);
  CHECK_CONTAINS(binary.ptx, "div.approx.ftz.f32");
  gs_cuda_binary_free(&binary);
}

static void test_failures(void) {
  gs_status status;
  gs_cuda_binary binary;
  CHECK(!gs_cuda_compile((gs_unit){"int x = nonsense;", .fast_math = false}, "sm_80", &binary,
                         &status));
  CHECK_CONTAINS(status.message, "\"nonsense\" is undefined");
  CHECK(!gs_cuda_compile((gs_unit){SOURCE, .fast_math = false}, "hopper", &binary, &status));
  CHECK_CONTAINS(status.message, "cannot compile for the architecture 'hopper'");
  CHECK_CONTAINS(status.message, " sm_80");
}

int main(void) {
  test_keys_need_no_compiler();
  test_outputs_and_usage();
  test_outputs_and_usage(); // NVRTC's own cache would swallow the second log
  test_fast_math();
  test_failures();
  return 0;
}

#else

int main(void) {
  gs_status status;
  gs_cuda_binary binary;
  CHECK(!gs_cuda_compile((gs_unit){"", .fast_math = false}, "sm_80", &binary, &status));
  CHECK_CONTAINS(status.message, "built without the CUDA Toolkit");
  return 0;
}

#endif
