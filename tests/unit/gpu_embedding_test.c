#include "runtime/runtime.h"
#include "tests/unit/embedding_checks.h"

int main(void) {
  gs_status status;
  gs_device *device = gs_device_open(GS_DEVICE_CUDA, 0, (gs_warner){0}, &status);
  if (!device) return check_without_gpu(status.message);
  gs_device_close(device);
  check_embedding("cuda");
}
