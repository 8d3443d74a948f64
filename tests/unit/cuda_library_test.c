// The search for a toolkit's library, with libm standing in for one.
#include "runtime/cuda_library.h"
#include "tests/unit/scratch.h"

#include <unistd.h>

int main(void) {
  scratch scratch;
  scratch_open(&scratch);
  gs_status status;
  gs_path math, found;
  gs_cuda_library library = {"GPUSIM_TEST_LIBRARY", "/absent", {"libnew.so.2", "libm.so.6"}};
  CHECK(!gs_cuda_library_is_as_built(&library, &found));
  CHECK(gs_cuda_library_open(&library, &math, &status));
  CHECK_CONTAINS(math.text, "/libm.so.6");

  library.names[1] = "libold.so.1";
  CHECK(!gs_cuda_library_open(&library, &found, &status));
  CHECK_CONTAINS(status.message, "/absent/libnew.so.2");
  gs_path folder = scratch_path(&scratch, "lib64");
  CHECK(gs_folder_make(&folder));
  CHECK(symlink(math.text, scratch_path(&scratch, "lib64/libold.so.1").text) == 0);
  CHECK(setenv("CUDA_HOME", scratch.folder.text, 1) == 0);
  CHECK(gs_cuda_library_open(&library, &found, &status));

  library = (gs_cuda_library){library.variable, folder.text, {"libold.so.1"}};
  CHECK(gs_cuda_library_is_as_built(&library, &found));
  CHECK(setenv(library.variable, "/named.so", 1) == 0);
  CHECK(!gs_cuda_library_is_as_built(&library, &found));
  CHECK(!gs_cuda_library_open(&library, &found, &status));
  CHECK_CONTAINS(status.message, "/named.so");
  scratch_close(&scratch);
  return 0;
}
