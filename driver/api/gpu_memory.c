// The calls on a GPU's memory that need no session. A gpusim_buffer is a gs_buffer.
#include "driver/api/gpusim.h"
#include "engine/native/device.h"

#include <stdio.h>

gpusim_buffer *gpusim_retain_buffer(gpusim_buffer *buffer) {
  return (gpusim_buffer *)gs_buffer_retain((gs_buffer *)buffer);
}

void gpusim_release_buffer(gpusim_buffer *buffer) {
  gs_buffer_release((gs_buffer *)buffer);
}

void *gpusim_buffer_address(const gpusim_buffer *buffer) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (void *)(uintptr_t)gs_buffer_address((const gs_buffer *)buffer);
}

int gpusim_buffer_device(const gpusim_buffer *buffer) {
  return gs_device_describe(gs_buffer_device((const gs_buffer *)buffer))->number;
}

bool gpusim_download(int device, void *to, const void *from, size_t bytes,
                     gpusim_message *problem) {
  gs_status status;
  if (gs_gpu_download(device, to, (uintptr_t)from, bytes, &status)) return true;
  snprintf(problem->text, sizeof problem->text, "%.*s", (int)sizeof problem->text - 1,
           status.message);
  return false;
}
