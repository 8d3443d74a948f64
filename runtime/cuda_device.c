// A GPU as a device. All work goes to the default stream of its primary context.
#include "runtime/cuda_compiler.h"
#include "runtime/cuda_driver.h"
#include "runtime/device.h"
#include "runtime/pattern.h"
#include "runtime/status.h"

#ifdef GS_HAVE_CUDA

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_STREAM ((CUstream)NULL)

enum { FEW_ARGUMENT_BYTES = 4096, DRIVER_FOR_MORE_ARGUMENTS = 12010 };

typedef struct cuda_device {
  gs_device base;
  gs_cuda_driver driver;
  CUdevice handle;
  CUcontext context;
} cuda_device;

// Its answer is in pinned memory, since a copy to any other would wait.
typedef struct cuda_submission {
  gs_submission base;
  CUevent start, stop, answered;
} cuda_submission;

typedef struct cuda_module {
  gs_module base;
  CUmodule handle;
} cuda_module;

typedef struct cuda_kernel {
  gs_kernel base;
  CUfunction handle;
  int block, dynamic_shared_bytes;
} cuda_kernel;

#define CALL(device, status, function, ...)                                                        \
  gs_cuda_check(&(device)->driver, (device)->driver.function(__VA_ARGS__), #function, status)
// For calls that tidy up, and so have no status to fail with.
#define TIDY(device, function, ...)                                                                \
  warn_on_failure(device, (device)->driver.function(__VA_ARGS__), #function)

// After a kernel has crashed every call fails in the same way, which is worth saying only once.
static void warn_on_failure(cuda_device *device, CUresult result, const char *function) {
  gs_status status;
  if (result != device->driver.last_failure &&
      !gs_cuda_check(&device->driver, result, function, &status))
    gs_warner_say(device->base.warner, "%s", status.message);
}

// The current context belongs to the calling thread's other code. So every use of the device lies
// between `enter` and `leave`, which puts the caller's context back and passes `outcome` on.
static bool enter(cuda_device *device, gs_status *status) {
  return CALL(device, status, cuCtxPushCurrent, device->context);
}

static bool leave(cuda_device *device, bool outcome) {
  TIDY(device, cuCtxPopCurrent, &(CUcontext){0});
  return outcome;
}

#define IN_CONTEXT(device, status, work) (enter(device, status) && leave(device, work))

static bool enter_to_tidy(cuda_device *device) {
  CUresult result = device->driver.cuCtxPushCurrent(device->context);
  warn_on_failure(device, result, "cuCtxPushCurrent");
  return result == CUDA_SUCCESS;
}

// ---- Memory ----

static bool allocate(cuda_device *device, size_t bytes, gs_address *address, gs_status *status) {
  CUdeviceptr pointer = 0;
  CUresult result = device->driver.cuMemAlloc(&pointer, bytes);
  *address = pointer;
  if (result != CUDA_ERROR_OUT_OF_MEMORY)
    return gs_cuda_check(&device->driver, result, "cuMemAlloc", status);
  size_t available, total;
  return CALL(device, status, cuMemGetInfo, &available, &total) &&
         GS_FAIL(status,
                 "out of memory on the GPU: %.1f MiB more are needed, and %.1f of its %.1f MiB are "
                 "free. Make the model's arrays and reducers smaller, or stop other programs on it",
                 gs_mebibytes(bytes), gs_mebibytes(available), gs_mebibytes(total));
}

static bool cuda_alloc(gs_device *base, size_t bytes, gs_address *address, gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  return IN_CONTEXT(device, status, allocate(device, bytes, address, status));
}

static void cuda_release(gs_device *base, gs_address address) {
  cuda_device *device = (cuda_device *)base;
  if (!enter_to_tidy(device)) return;
  TIDY(device, cuMemFree, address);
  leave(device, true);
}

static bool cuda_upload(gs_device *base, gs_address to, const void *from, size_t bytes,
                        gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  return IN_CONTEXT(device, status, CALL(device, status, cuMemcpyHtoD, to, from, bytes));
}

static bool cuda_download(gs_device *base, void *to, gs_address from, size_t bytes,
                          gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  return IN_CONTEXT(device, status, CALL(device, status, cuMemcpyDtoH, to, from, bytes));
}

static bool cuda_copy(gs_device *base, gs_address to, gs_address from, size_t bytes,
                      gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  return IN_CONTEXT(device, status,
                    CALL(device, status, cuMemcpyDtoDAsync, to, from, bytes, DEFAULT_STREAM));
}

// Uploads one tile, and doubles it on the device until the range is full.
static bool fill_by_doubling(cuda_device *device, gs_address to, const void *pattern,
                             size_t pattern_size, size_t count, gs_status *status) {
  size_t bytes = pattern_size * count, tile_size = gs_pattern_tile_size(pattern_size, count);
  void *tile = gs_allocate(tile_size, status);
  if (!tile) return false;
  gs_pattern_write_tile(tile, tile_size, pattern, pattern_size);
  // From memory that is not pinned, this takes the bytes before it returns.
  bool going = CALL(device, status, cuMemcpyHtoDAsync, to, tile, tile_size, DEFAULT_STREAM);
  free(tile);
  for (size_t done = tile_size; going && done < bytes; done *= 2)
    going = CALL(device, status, cuMemcpyDtoDAsync, to + done, to,
                 done < bytes - done ? done : bytes - done, DEFAULT_STREAM);
  return going;
}

static bool fill(cuda_device *device, gs_address to, const void *pattern, size_t pattern_size,
                 size_t count, gs_status *status) {
  size_t bytes = pattern_size * count;
  if (gs_pattern_has_period(pattern, pattern_size, 1))
    return CALL(device, status, cuMemsetD8Async, to, *(const unsigned char *)pattern, bytes,
                DEFAULT_STREAM);
  uint32_t word;
  if (to % sizeof word == 0 && gs_pattern_has_period(pattern, pattern_size, sizeof word)) {
    memcpy(&word, pattern, sizeof word);
    return CALL(device, status, cuMemsetD32Async, to, word, bytes / sizeof word, DEFAULT_STREAM);
  }
  return fill_by_doubling(device, to, pattern, pattern_size, count, status);
}

static bool cuda_fill(gs_device *base, gs_address to, const void *pattern, size_t pattern_size,
                      size_t count, gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  return IN_CONTEXT(device, status, fill(device, to, pattern, pattern_size, count, status));
}

// ---- Submissions ----

static void cuda_free_submission(gs_submission *base) {
  cuda_submission *submission = (cuda_submission *)base;
  cuda_device *device = (cuda_device *)base->device;
  if (enter_to_tidy(device)) {
    TIDY(device, cuStreamSynchronize, DEFAULT_STREAM); // its answer may still be on the way
    if (base->answer) TIDY(device, cuMemFreeHost, base->answer);
    if (submission->start) TIDY(device, cuEventDestroy, submission->start);
    if (submission->stop) TIDY(device, cuEventDestroy, submission->stop);
    if (submission->answered) TIDY(device, cuEventDestroy, submission->answered);
    leave(device, true);
  }
  free(submission);
}

static gs_submission *cuda_new_submission(gs_device *base, size_t answer_bytes, gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  cuda_submission *submission = gs_allocate(sizeof *submission, status);
  if (!submission) return NULL;
  submission->base.device = base;
  if (IN_CONTEXT(
          device, status,
          CALL(device, status, cuMemAllocHost, &submission->base.answer, answer_bytes) &&
              CALL(device, status, cuEventCreate, &submission->start, CU_EVENT_DEFAULT) &&
              CALL(device, status, cuEventCreate, &submission->stop, CU_EVENT_DEFAULT) &&
              CALL(device, status, cuEventCreate, &submission->answered, CU_EVENT_DISABLE_TIMING)))
    return &submission->base;
  cuda_free_submission(&submission->base);
  return NULL;
}

static bool cuda_begin(gs_submission *base, gs_status *status) {
  const cuda_submission *submission = (cuda_submission *)base;
  cuda_device *device = (cuda_device *)base->device;
  return IN_CONTEXT(device, status,
                    CALL(device, status, cuEventRecord, submission->start, DEFAULT_STREAM));
}

static bool queue_answer(cuda_device *device, char *to, const gs_byte_range *ranges, int count,
                         gs_status *status) {
  for (int i = 0; i < count; to += ranges[i++].bytes)
    if (!CALL(device, status, cuMemcpyDtoHAsync, to, ranges[i].address, ranges[i].bytes,
              DEFAULT_STREAM))
      return false;
  return true;
}

static bool cuda_end(gs_submission *base, const gs_byte_range *ranges, int count,
                     gs_status *status) {
  const cuda_submission *submission = (cuda_submission *)base;
  cuda_device *device = (cuda_device *)base->device;
  return IN_CONTEXT(device, status,
                    CALL(device, status, cuEventRecord, submission->stop, DEFAULT_STREAM) &&
                        queue_answer(device, base->answer, ranges, count, status) &&
                        CALL(device, status, cuEventRecord, submission->answered, DEFAULT_STREAM));
}

static bool cuda_wait(gs_submission *base, double *seconds, gs_status *status) {
  const cuda_submission *submission = (cuda_submission *)base;
  cuda_device *device = (cuda_device *)base->device;
  float milliseconds = 0;
  bool done = IN_CONTEXT(device, status,
                         CALL(device, status, cuEventSynchronize, submission->answered) &&
                             CALL(device, status, cuEventElapsedTime, &milliseconds,
                                  submission->start, submission->stop));
  *seconds = milliseconds / 1000.0;
  return done;
}

// ---- Kernels ----

static bool cuda_identify(gs_device *device, gs_unit unit, gs_cache_key *key, gs_status *status) {
  return gs_cuda_compiler_identify(unit, device->info.arch, key, status);
}

static bool cuda_compile(gs_device *device, gs_unit unit, gs_bytes *image, gs_status *status) {
  return gs_cuda_compile_image(unit, device->info.arch, image, status);
}

static gs_module *cuda_load(gs_device *base, gs_bytes image, gs_status *status) {
  cuda_device *device = (cuda_device *)base;
  cuda_module *module = gs_allocate(sizeof *module, status);
  if (module && IN_CONTEXT(device, status,
                           CALL(device, status, cuModuleLoadData, &module->handle, image.data)))
    return &module->base;
  free(module);
  return NULL;
}

static void cuda_unload(gs_module *module) {
  cuda_device *device = (cuda_device *)module->device;
  if (enter_to_tidy(device)) {
    TIDY(device, cuStreamSynchronize, DEFAULT_STREAM);
    TIDY(device, cuModuleUnload, ((cuda_module *)module)->handle);
    leave(device, true);
  }
  free(module);
}

static bool find_function(cuda_device *device, CUmodule module, const char *name,
                          CUfunction *function, gs_status *status) {
  CUresult result = device->driver.cuModuleGetFunction(function, module, name);
  if (result == CUDA_ERROR_NOT_FOUND)
    return GS_FAIL(status, "the compiled code has no kernel named '%s'", name);
  return gs_cuda_check(&device->driver, result, "cuModuleGetFunction", status);
}

static bool check_block(cuda_device *device, const cuda_kernel *kernel, gs_status *status) {
  int most;
  if (!CALL(device, status, cuFuncGetAttribute, &most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            kernel->handle))
    return false;
  return (kernel->block >= 1 && kernel->block <= most) ||
         GS_FAIL(status,
                 "this kernel cannot run in blocks of %d threads: choose a --block up to %d",
                 kernel->block, most);
}

// A kernel has to ask for any shared memory beyond 48 KiB.
static bool reserve_shared_memory(cuda_device *device, const cuda_kernel *kernel,
                                  gs_status *status) {
  int fixed, allowed, wanted = kernel->dynamic_shared_bytes;
  if (!CALL(device, status, cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            kernel->handle) ||
      !CALL(device, status, cuFuncGetAttribute, &allowed,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->handle))
    return false;
  if (wanted > device->base.info.shared_limit - fixed)
    return GS_FAIL(
        status,
        "this kernel needs %lld bytes of shared memory, and a block on this GPU can have "
        "%d: make its reducers smaller, or give them the layout \"global\"",
        (long long)wanted + fixed, device->base.info.shared_limit);
  return wanted <= allowed || CALL(device, status, cuFuncSetAttribute, kernel->handle,
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, wanted);
}

static bool count_resident_blocks(cuda_device *device, cuda_kernel *kernel, gs_status *status) {
  int per_processor;
  if (!CALL(device, status, cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_processor,
            kernel->handle, kernel->block, (size_t)kernel->dynamic_shared_bytes))
    return false;
  kernel->base.resident_blocks = per_processor * device->base.info.processors;
  return per_processor > 0 ||
         GS_FAIL(status, "a block of %d threads does not fit this GPU: choose a smaller --block",
                 kernel->block);
}

static gs_kernel *cuda_find_kernel(gs_module *module, const char *name, int block,
                                   int dynamic_shared_bytes, gs_status *status) {
  cuda_device *device = (cuda_device *)module->device;
  cuda_kernel *kernel = gs_allocate(sizeof *kernel, status);
  if (!kernel) return NULL;
  kernel->block = block;
  kernel->dynamic_shared_bytes = dynamic_shared_bytes;
  if (IN_CONTEXT(
          device, status,
          find_function(device, ((cuda_module *)module)->handle, name, &kernel->handle, status) &&
              check_block(device, kernel, status) &&
              reserve_shared_memory(device, kernel, status) &&
              count_resident_blocks(device, kernel, status)))
    return &kernel->base;
  free(kernel);
  return NULL;
}

static bool cuda_launch(gs_kernel *base, int blocks, const void *args, size_t args_size,
                        gs_status *status) {
  cuda_kernel *kernel = (cuda_kernel *)base;
  cuda_device *device = (cuda_device *)base->device;
  if (args_size > FEW_ARGUMENT_BYTES && device->driver.version < DRIVER_FOR_MORE_ARGUMENTS)
    return GS_FAIL(status, "this NVIDIA driver " GS_FEW_ARGUMENTS);
  void *parameters[] = {(void *)args};
  return IN_CONTEXT(device, status,
                    CALL(device, status, cuLaunchKernel, kernel->handle, (unsigned)blocks, 1, 1,
                         (unsigned)kernel->block, 1, 1, (unsigned)kernel->dynamic_shared_bytes,
                         DEFAULT_STREAM, parameters, NULL));
}

// ---- Opening and closing ----

static void cuda_close(gs_device *base) {
  cuda_device *device = (cuda_device *)base;
  if (device->context) TIDY(device, cuDevicePrimaryCtxRelease, device->handle);
  free(device);
}

static const gs_device_methods CUDA_METHODS = {
    .close = cuda_close,
    .alloc = cuda_alloc,
    .release = cuda_release,
    .fill = cuda_fill,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = cuda_copy,
    .new_submission = cuda_new_submission,
    .free_submission = cuda_free_submission,
    .begin = cuda_begin,
    .end = cuda_end,
    .wait = cuda_wait,
    .identify = cuda_identify,
    .compile = cuda_compile,
    .load = cuda_load,
    .unload = cuda_unload,
    .find_kernel = cuda_find_kernel,
    .launch = cuda_launch,
};

static bool read_attribute(cuda_device *device, CUdevice_attribute attribute, int *value,
                           gs_status *status) {
  return CALL(device, status, cuDeviceGetAttribute, value, attribute, device->handle);
}

static bool choose(cuda_device *device, int number, gs_status *status) {
  gs_device_info *info = &device->base.info;
  if (!CALL(device, status, cuDeviceGetCount, &info->count)) return false;
  info->number = info->count > 0 ? number % info->count : 0;
  return CALL(device, status, cuDeviceGet, &device->handle, info->number);
}

static bool describe(cuda_device *device, gs_status *status) {
  gs_device_info *info = &device->base.info;
  int major, minor, has_watchdog;
  if (!CALL(device, status, cuDeviceGetName, info->name, sizeof info->name, device->handle) ||
      !CALL(device, status, cuDeviceTotalMem, &info->memory_bytes, device->handle) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->processors,
                      status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                      &info->shared_limit, status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                      &info->thread_limit, status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &info->cache_bytes, status) ||
      !read_attribute(device, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, &has_watchdog, status))
    return false;
  info->has_watchdog = has_watchdog;
  snprintf(info->arch, sizeof info->arch, "sm_%d", major * 10 + minor);
  return true;
}

gs_device *gs_cuda_open(int number, gs_status *status) {
  cuda_device *device = gs_allocate(sizeof *device, status);
  if (!device) return NULL;
  device->base.methods = &CUDA_METHODS;
  if (gs_cuda_driver_open(&device->driver, status) && choose(device, number, status) &&
      describe(device, status) &&
      gs_cuda_compiler_check(device->base.info.arch, device->driver.version, status) &&
      CALL(device, status, cuDevicePrimaryCtxRetain, &device->context, device->handle))
    return &device->base;
  cuda_close(&device->base);
  return NULL;
}

#endif
