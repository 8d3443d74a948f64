#include "tests/unit/device_checks.h"

#include <unistd.h>

static const gs_unit DOUBLING = {APPLY_SOURCE("2 * x"), .fast_math = false};

static void use_script_as_compiler(const scratch *scratch, const char *script) {
  gs_path path = scratch_path(scratch, "my compiler");
  scratch_write(path.text, script, strlen(script));
  CHECK(chmod(path.text, S_IRWXU) == 0);
  CHECK(setenv("CC", path.text, 1) == 0);
}

static void check_load_fails(gs_device *device, const char *cause, const char *way_out) {
  gs_status status;
  bool cached;
  CHECK(!gs_module_load(device, DOUBLING, &cached, &status));
  CHECK_CONTAINS(status.message, cause);
  CHECK_CONTAINS(status.message, way_out);
}

static void test_warm_load_runs_no_compiler(gs_device *device, const scratch *scratch) {
  gs_path trace = scratch_path(scratch, "my compiler.ran");
  use_script_as_compiler(scratch, "#!/bin/sh\n: > \"$0.ran\"\nexec cc \"$@\"\n");
  CHECK_NEAR(evaluate(device, DOUBLING, false, 4), 8, 0);
  CHECK(unlink(trace.text) == 0);
  CHECK_NEAR(evaluate(device, DOUBLING, true, 4), 8, 0);
  CHECK(access(trace.text, F_OK) != 0);
}

static void test_changed_compiler_makes_a_new_kernel(gs_device *device, const scratch *scratch) {
  gs_unit unit = {APPLY_SOURCE("RELEASE"), .fast_math = false};
  use_script_as_compiler(scratch, "#!/bin/sh\nexec cc -DRELEASE=9 \"$@\"\n");
  CHECK_NEAR(evaluate(device, unit, false, 0), 9, 0);
  use_script_as_compiler(scratch, "#!/bin/sh\nexec cc -DRELEASE=10 \"$@\"\n");
  CHECK_NEAR(evaluate(device, unit, false, 0), 10, 0);
  CHECK(setenv("CC", "cc  -DRELEASE=11", 1) == 0);
  CHECK_NEAR(evaluate(device, unit, false, 0), 11, 0);
}

static void test_unusable_compilers(gs_device *device, const scratch *scratch) {
  CHECK(setenv("CC", "no-such-compiler", 1) == 0);
  check_load_fails(device, "'no-such-compiler' was not found", "set CC");
  use_script_as_compiler(scratch, "#!/bin/sh\necho out of order >&2\nexit 3\n");
  check_load_fails(device, "status 3", "out of order");
  use_script_as_compiler(scratch, "#!/bin/sh\nkill -KILL $$\n");
  check_load_fails(device, "was stopped", "memory");
  use_script_as_compiler(scratch, "#!/bin/sh\n");
  check_load_fails(device, "made no library", "set CC");
  CHECK(unsetenv("CC") == 0);
}

static void test_temporary_folder(gs_device *device, const scratch *scratch) {
  gs_path folder = scratch_path(scratch, "temporary");
  CHECK(setenv("TMPDIR", folder.text, 1) == 0);
  check_load_fails(device, "No such file or directory", "Set TMPDIR");
  CHECK(mkdir(folder.text, S_IRWXU) == 0);
  CHECK_NEAR(evaluate(device, DOUBLING, false, 4), 8, 0);
  CHECK_THAT(rmdir(folder.text) == 0, "temporary files were left behind");
  CHECK(unsetenv("TMPDIR") == 0);
}

static void test_exact_math_does_not_contract(gs_device *device) {
  gs_unit unit = {APPLY_SOURCE("x * x - (1 + 0x1p-29)"), .fast_math = false};
  CHECK_NEAR(evaluate(device, unit, false, 1 + 0x1p-30), 0, 0);
}

static void test_thread_counts(void) {
  gs_status status;
  gs_device *device = gs_device_open(GS_DEVICE_CPU, 0, (gs_warner){0}, &status);
  CHECK_DONE(device);
  CHECK(gs_device_describe(device)->processors >= 1);
  gs_device_close(device);
  CHECK(!gs_device_open(GS_DEVICE_CPU, 1000000, (gs_warner){0}, &status));
  CHECK_CONTAINS(status.message, "cannot run on 1000000 threads");
}

int main(void) {
  scratch scratch;
  scratch_open(&scratch);
  gs_status status;
  gs_device *device = gs_device_open(GS_DEVICE_CPU, 3, scratch_warner(&scratch), &status);
  CHECK_DONE(device);
  CHECK_INT(gs_device_describe(device)->processors, 3);
  CHECK_STRING(gs_device_describe(device)->arch, "");
  check_device(device);
  test_exact_math_does_not_contract(device);
  test_warm_load_runs_no_compiler(device, &scratch);
  test_changed_compiler_makes_a_new_kernel(device, &scratch);
  test_unusable_compilers(device, &scratch);
  test_temporary_folder(device, &scratch);
  test_thread_counts();
  gs_device_close(device);
  CHECK_STRING(scratch.last_warning.message, "");
  scratch_close(&scratch);
  return 0;
}
