// What every device must do. The CPU's and the GPU's tests both run these.
#ifndef GS_TESTS_UNIT_DEVICE_CHECKS_H
#define GS_TESTS_UNIT_DEVICE_CHECKS_H

#include "support/context.h"
#include "tests/unit/scratch.h"

// For calls that are given `&status`.
#define CHECK_DONE(call) CHECK_THAT(call, "%s: %s", #call, status.message)

// Each block of the kernel `apply` adds `expression`, of `x`, `block` and `blocks`, to its cell.
#define APPLY_SOURCE(expression)                                                                   \
  "struct args { double *cells; double x; };\n"                                                    \
  "#ifdef __CUDACC__\n"                                                                            \
  "extern \"C\" __global__ void apply(struct args args) {\n"                                       \
  "  int block = blockIdx.x, blocks = gridDim.x;\n"                                                \
  "  double x = args.x;\n"                                                                         \
  "  if (threadIdx.x == 0) args.cells[block] += " expression ";\n"                                 \
  "}\n"                                                                                            \
  "#else\n"                                                                                        \
  "#include <math.h>\n"                                                                            \
  "void apply(const struct args *args, int block, int blocks) {\n"                                 \
  "  double x = args->x;\n"                                                                        \
  "  args->cells[block] += " expression ";\n"                                                      \
  "}\n"                                                                                            \
  "#endif\n"

typedef struct apply_args {
  gs_address cells;
  double x;
} apply_args;

static inline gs_buffer *new_buffer(gs_device *device, size_t bytes, gs_address *address) {
  gs_status status;
  gs_buffer *buffer = gs_buffer_new(device, bytes, &status);
  CHECK_DONE(buffer);
  *address = gs_buffer_address(buffer);
  return buffer;
}

static inline gs_module *load_module(gs_device *device, gs_unit unit, bool expect_cached) {
  gs_status status;
  bool cached;
  gs_module *module = gs_module_load(device, unit, &cached, &status);
  CHECK_DONE(module);
  CHECK_INT(cached, expect_cached);
  return module;
}

// Runs one block of `apply` on a cell that holds 0.
static inline double apply_once(gs_device *device, gs_module *module, double x) {
  gs_status status;
  gs_kernel *kernel = gs_module_kernel(module, "apply", 32, 0, &status);
  CHECK_DONE(kernel);
  apply_args args = {.x = x};
  double cell = 0;
  gs_buffer *buffer = new_buffer(device, sizeof cell, &args.cells);
  CHECK_DONE(gs_device_upload(device, args.cells, &cell, sizeof cell, &status));
  CHECK_DONE(gs_kernel_launch(kernel, 1, &args, sizeof args, &status));
  CHECK_DONE(gs_device_download(device, &cell, args.cells, sizeof cell, &status));
  gs_buffer_release(buffer);
  return cell;
}

static inline double evaluate(gs_device *device, gs_unit unit, bool expect_cached, double x) {
  gs_module *module = load_module(device, unit, expect_cached);
  double result = apply_once(device, module, x);
  gs_module_free(module);
  return result;
}

static inline void check_fill(gs_device *device, size_t offset, const unsigned char *pattern,
                              size_t pattern_size, size_t count) {
  const unsigned char guard = 0xEE;
  size_t end = offset + pattern_size * count, bytes = end + 64;
  unsigned char *host = malloc(bytes);
  CHECK(host);
  gs_status status;
  gs_address memory;
  gs_buffer *buffer = new_buffer(device, bytes, &memory);
  CHECK_INT(memory % 256, 0);
  CHECK_DONE(gs_device_fill(device, memory, &guard, 1, bytes, &status));
  CHECK_DONE(gs_device_fill(device, memory + offset, pattern, pattern_size, count, &status));
  CHECK_DONE(gs_device_download(device, host, memory, bytes, &status));
  for (size_t i = 0; i < bytes; i++)
    CHECK_THAT(host[i] == (i >= offset && i < end ? pattern[(i - offset) % pattern_size] : guard),
               "byte %zu of %zu patterns of %zu bytes at %zu", i, count, pattern_size, offset);
  gs_buffer_release(buffer);
  free(host);
}

static inline void check_fills(gs_device *device) {
  unsigned char pattern[70001];
  for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = (unsigned char)(i % 199);
  const size_t sizes[] = {1, 2, 3, 4, 8, 24, sizeof pattern};
  for (int i = 0; i < GS_COUNT(sizes); i++) {
    const size_t counts[] = {0, 1, 7, 5000000 / sizes[i]};
    for (int j = 0; j < GS_COUNT(counts); j++)
      for (size_t offset = 0; offset < 2; offset++)
        check_fill(device, offset, pattern, sizes[i], counts[j]);
  }
  check_fill(device, 4, (const unsigned char *)"abcdabcd", 8, 1001);
  check_fill(device, 3, (const unsigned char *)"zzzzz", 5, 1001);
}

static inline void check_memory_limits(gs_device *device) {
  gs_status status;
  gs_address memory;
  gs_buffer_release(new_buffer(device, 0, &memory));
  CHECK(!gs_buffer_new(device, (size_t)1 << 44, &status));
  CHECK_CONTAINS(status.message, "out of memory");
  CHECK_CONTAINS(status.message, "16777216.0 MiB");
}

static inline void check_launches(gs_device *device) {
  enum { BLOCKS = 1000, LAUNCHES = 20 };
  gs_status status;
  gs_module *module =
      load_module(device, (gs_unit){APPLY_SOURCE("x * block + blocks"), .fast_math = false}, false);
  CHECK(!gs_module_kernel(module, "absent", 32, 0, &status));
  CHECK_CONTAINS(status.message, "no kernel named 'absent'");
  gs_kernel *kernel = gs_module_kernel(module, "apply", 64, 0, &status);
  CHECK_DONE(kernel);
  CHECK(gs_kernel_resident_blocks(kernel) >= gs_device_describe(device)->processors);

  double cells[BLOCKS], start = 0.5, seconds = -1;
  apply_args args = {0};
  gs_buffer *buffer = new_buffer(device, sizeof cells, &args.cells);
  CHECK_DONE(gs_device_fill(device, args.cells, &start, sizeof start, BLOCKS, &status));
  gs_submission *submissions[LAUNCHES];
  for (int launch = 0; launch < LAUNCHES; launch++) {
    args.x = launch + 1;
    CHECK_DONE(submissions[launch] = gs_submission_new(device, sizeof *cells, &status));
    CHECK_DONE(gs_submission_begin(submissions[launch], &status));
    CHECK_DONE(gs_kernel_launch(kernel, BLOCKS, &args, sizeof args, &status));
    CHECK_DONE(gs_kernel_launch(kernel, 0, &args, sizeof args, &status));
    CHECK_DONE(gs_submission_end(submissions[launch], &(gs_byte_range){args.cells, sizeof *cells},
                                 1, &status));
  }
  // Each answer is the first cell as that launch left it, in whatever order they are asked for.
  for (int launch = LAUNCHES; launch-- > 0;) {
    const double *answer = gs_submission_wait(submissions[launch], &seconds, &status);
    CHECK_DONE(answer);
    CHECK_NEAR(*answer, start + (launch + 1) * BLOCKS, 0);
    CHECK(seconds > 0 && seconds < 60);
    gs_submission_free(submissions[launch]);
  }
  CHECK_DONE(gs_device_download(device, cells, args.cells, sizeof cells, &status));
  double x_sum = LAUNCHES * (LAUNCHES + 1) / 2.0;
  for (int block = 0; block < BLOCKS; block++)
    CHECK_NEAR(cells[block], start + x_sum * block + LAUNCHES * BLOCKS, 0);
  gs_buffer_release(buffer);
  gs_module_free(module);
}

static inline void check_caching(gs_device *device) {
  gs_unit root = {APPLY_SOURCE("sqrt(x)"), .fast_math = false},
          square = {APPLY_SOURCE("x * x"), .fast_math = false};
  CHECK_NEAR(evaluate(device, root, false, 9), 3, 0);
  CHECK_NEAR(evaluate(device, square, false, 9), 81, 0);
  gs_module *first = load_module(device, root, true), *second = load_module(device, square, true);
  CHECK_NEAR(apply_once(device, first, 4), 2, 0);
  CHECK_NEAR(apply_once(device, second, 4), 16, 0);
  gs_module_free(first);
  gs_module_free(second);
  root.fast_math = true;
  CHECK_NEAR(evaluate(device, root, false, 9), 3, 1e-12);
}

static inline void check_math_modes(gs_device *device) {
  gs_unit finds_nan = {APPLY_SOURCE("isnan((float)x) ? 1 : 2"), .fast_math = true};
  CHECK_NEAR(evaluate(device, finds_nan, false, NAN), 1, 0);
  gs_unit keeps_subnormals = {APPLY_SOURCE("(float)x * 0.5f"), .fast_math = false};
  CHECK_NEAR(evaluate(device, keeps_subnormals, false, 0x1p-130), 0x1p-131, 0);
  gs_unit divides_exactly = {APPLY_SOURCE("(float)x / 3.0f"), .fast_math = false};
  CHECK_NEAR(evaluate(device, divides_exactly, false, 5), 5.0f / 3.0f, 0);
}

static inline void check_compile_failure(gs_device *device) {
  gs_status status;
  bool cached;
  CHECK(!gs_module_load(device, (gs_unit){APPLY_SOURCE("undeclared(x)"), .fast_math = false},
                        &cached, &status));
  CHECK_CONTAINS(status.message, "failed on the kernel");
  CHECK_CONTAINS(status.message, "undeclared");
}

// The device's cache must be empty.
static inline void check_device(gs_device *device) {
  check_fills(device);
  check_memory_limits(device);
  check_launches(device);
  check_caching(device);
  check_math_modes(device);
  check_compile_failure(device);
}

#endif
