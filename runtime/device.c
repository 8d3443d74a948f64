// The part of runtime.h that is the same on every device.
#include "runtime/device.h"

#include "runtime/status.h"

#include <stdlib.h>

gs_device *gs_device_open(gs_device_kind kind, int number, gs_warner warner, gs_status *status) {
  gs_device *device =
      kind == GS_DEVICE_CUDA ? gs_cuda_open(number, status) : gs_cpu_open(number, status);
  if (!device) return NULL;
  device->info.kind = kind;
  device->warner = warner;
  gs_cache_init(&device->cache, warner);
  return device;
}

void gs_device_close(gs_device *device) {
  if (device) device->methods->close(device);
}

const gs_device_info *gs_device_describe(const gs_device *device) {
  return &device->info;
}

bool gs_device_alloc(gs_device *device, size_t bytes, gs_address *address, gs_status *status) {
  return device->methods->alloc(device, bytes > 0 ? bytes : 1, address, status);
}

void gs_device_free(gs_device *device, gs_address address) {
  if (address) device->methods->release(device, address);
}

bool gs_device_fill(gs_device *device, gs_address to, const void *pattern, size_t pattern_size,
                    size_t count, gs_status *status) {
  if (pattern_size == 0 || count == 0) return true;
  return device->methods->fill(device, to, pattern, pattern_size, count, status);
}

bool gs_device_upload(gs_device *device, gs_address to, const void *from, size_t bytes,
                      gs_status *status) {
  return bytes == 0 || device->methods->upload(device, to, from, bytes, status);
}

bool gs_device_download(gs_device *device, void *to, gs_address from, size_t bytes,
                        gs_status *status) {
  return bytes == 0 || device->methods->download(device, to, from, bytes, status);
}

bool gs_device_start_timer(gs_device *device, gs_status *status) {
  return device->methods->start_timer(device, status);
}

bool gs_device_stop_timer(gs_device *device, double *seconds, gs_status *status) {
  return device->methods->stop_timer(device, seconds, status);
}

gs_module *gs_module_load(gs_device *device, gs_unit unit, bool *cached, gs_status *status) {
  gs_cache_key key = gs_cache_key_of(unit.source);
  if (!device->methods->identify(device, unit, &key, status)) return NULL;
  gs_bytes binary;
  *cached = gs_cache_load(&device->cache, key, &binary);
  if (!*cached && !device->methods->compile(device, unit, &binary, status)) return NULL;
  gs_module *module = device->methods->load(device, binary, status);
  if (module) module->device = device;
  if (module && !*cached) gs_cache_store(&device->cache, key, binary);
  free(binary.data);
  return module;
}

void gs_module_free(gs_module *module) {
  if (!module) return;
  while (module->kernels) {
    gs_kernel *kernel = module->kernels;
    module->kernels = kernel->next;
    free(kernel);
  }
  module->device->methods->unload(module);
}

gs_kernel *gs_module_kernel(gs_module *module, const char *name, int block,
                            int dynamic_shared_bytes, gs_status *status) {
  gs_device *device = module->device;
  gs_kernel *kernel =
      device->methods->find_kernel(module, name, block, dynamic_shared_bytes, status);
  if (!kernel) return NULL;
  kernel->device = device;
  kernel->next = module->kernels;
  module->kernels = kernel;
  return kernel;
}

int gs_kernel_resident_blocks(const gs_kernel *kernel) {
  return kernel->resident_blocks;
}

bool gs_kernel_launch(gs_kernel *kernel, int blocks, const void *args, size_t args_size,
                      gs_status *status) {
  return blocks == 0 || kernel->device->methods->launch(kernel, blocks, args, args_size, status);
}
