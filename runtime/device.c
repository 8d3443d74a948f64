// The part of runtime.h that is the same on every device.
#include "runtime/device.h"

#include "runtime/status.h"

#include <stdlib.h>

struct gs_buffer {
  gs_device *device;
  gs_address address;
  atomic_int owners;
};

static gs_device *retain_device(gs_device *device) {
  device->owners++;
  return device;
}

static void release_device(gs_device *device) {
  if (--device->owners == 0) device->methods->close(device);
}

gs_device *gs_device_open(gs_device_kind kind, int number, gs_warner warner, gs_status *status) {
  gs_device *device =
      kind == GS_DEVICE_CUDA ? gs_cuda_open(number, status) : gs_cpu_open(number, status);
  if (!device) return NULL;
  device->info.kind = kind;
  device->warner = warner;
  gs_cache_init(&device->cache, warner);
  return retain_device(device);
}

void gs_device_close(gs_device *device) {
  if (!device) return;
  device->warner = (gs_warner){0};
  release_device(device);
}

const gs_device_info *gs_device_describe(const gs_device *device) {
  return &device->info;
}

gs_buffer *gs_buffer_new(gs_device *device, size_t bytes, gs_status *status) {
  gs_buffer *buffer = gs_allocate(sizeof *buffer, status);
  if (!buffer || !device->methods->alloc(device, bytes > 0 ? bytes : 1, &buffer->address, status)) {
    free(buffer);
    return NULL;
  }
  buffer->device = retain_device(device);
  return gs_buffer_retain(buffer);
}

gs_buffer *gs_buffer_retain(gs_buffer *buffer) {
  buffer->owners++;
  return buffer;
}

void gs_buffer_release(gs_buffer *buffer) {
  if (!buffer || --buffer->owners > 0) return;
  buffer->device->methods->release(buffer->device, buffer->address);
  release_device(buffer->device);
  free(buffer);
}

bool gs_buffer_is_shared(const gs_buffer *buffer) {
  return buffer->owners > 1;
}

gs_device *gs_buffer_device(const gs_buffer *buffer) {
  return buffer->device;
}

gs_address gs_buffer_address(const gs_buffer *buffer) {
  return buffer->address;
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

bool gs_device_copy(gs_device *device, gs_address to, gs_address from, size_t bytes,
                    gs_status *status) {
  return bytes == 0 || device->methods->copy(device, to, from, bytes, status);
}

gs_submission *gs_submission_new(gs_device *device, size_t answer_bytes, gs_status *status) {
  gs_submission *submission = device->methods->new_submission(device, answer_bytes, status);
  if (submission) submission->device = retain_device(device);
  return submission;
}

void gs_submission_free(gs_submission *submission) {
  if (!submission) return;
  gs_device *device = submission->device;
  device->methods->free_submission(submission);
  release_device(device);
}

bool gs_submission_begin(gs_submission *submission, gs_status *status) {
  return submission->device->methods->begin(submission, status);
}

bool gs_submission_end(gs_submission *submission, const gs_byte_range *ranges, int count,
                       gs_status *status) {
  return submission->device->methods->end(submission, ranges, count, status);
}

const void *gs_submission_wait(gs_submission *submission, double *seconds, gs_status *status) {
  return submission->device->methods->wait(submission, seconds, status) ? submission->answer : NULL;
}

gs_module *gs_module_load(gs_device *device, gs_unit unit, bool *cached, gs_status *status) {
  gs_cache_key key = gs_cache_key_of(unit.source);
  if (!device->methods->identify(device, unit, &key, status)) return NULL;
  gs_bytes binary;
  *cached = gs_cache_load(&device->cache, key, &binary);
  if (!*cached && !device->methods->compile(device, unit, &binary, status)) return NULL;
  gs_module *module = device->methods->load(device, binary, status);
  if (module) module->device = retain_device(device);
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
  gs_device *device = module->device;
  device->methods->unload(module);
  release_device(device);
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
