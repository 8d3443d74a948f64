// What a back end gives the runtime. Its own structures begin with the ones here.
#ifndef GS_RUNTIME_DEVICE_H
#define GS_RUNTIME_DEVICE_H

#include "runtime/cache.h"
#include "runtime/runtime.h"

#include <stdatomic.h>

// These mirror runtime.h, but are never asked to handle zero bytes or zero blocks.
typedef struct gs_device_methods {
  void (*close)(gs_device *device);
  bool (*alloc)(gs_device *device, size_t bytes, gs_address *address, gs_status *status);
  void (*release)(gs_device *device, gs_address address);
  bool (*fill)(gs_device *device, gs_address to, const void *pattern, size_t pattern_size,
               size_t count, gs_status *status);
  bool (*upload)(gs_device *device, gs_address to, const void *from, size_t bytes,
                 gs_status *status);
  bool (*download)(gs_device *device, void *to, gs_address from, size_t bytes, gs_status *status);
  bool (*copy)(gs_device *device, gs_address to, gs_address from, size_t bytes, gs_status *status);

  gs_submission *(*new_submission)(gs_device *device, size_t answer_bytes, gs_status *status);
  void (*free_submission)(gs_submission *submission);
  bool (*begin)(gs_submission *submission, gs_status *status);
  bool (*end)(gs_submission *submission, const gs_byte_range *ranges, int count, gs_status *status);
  bool (*wait)(gs_submission *submission, double *seconds, gs_status *status);

  // Adds the compiler, its options and the target to `key`, without loading or running anything.
  bool (*identify)(gs_device *device, gs_unit unit, gs_cache_key *key, gs_status *status);
  bool (*compile)(gs_device *device, gs_unit unit, gs_bytes *binary, gs_status *status);
  gs_module *(*load)(gs_device *device, gs_bytes binary, gs_status *status);
  void (*unload)(gs_module *module);
  // The result is one block from gs_allocate.
  gs_kernel *(*find_kernel)(gs_module *module, const char *name, int block,
                            int dynamic_shared_bytes, gs_status *status);
  bool (*launch)(gs_kernel *kernel, int blocks, const void *args, size_t args_size,
                 gs_status *status);
} gs_device_methods;

struct gs_device {
  const gs_device_methods *methods;
  gs_device_info info;
  gs_warner warner;
  gs_cache cache;
  atomic_int owners; // who opened it, and each of its buffers, submissions and modules
};

struct gs_submission {
  gs_device *device;
  void *answer; // on the host
};

struct gs_module {
  gs_device *device;
  gs_kernel *kernels;
};

struct gs_kernel {
  gs_device *device;
  gs_kernel *next; // in its module
  int resident_blocks;
};

gs_device *gs_cpu_open(int threads, gs_status *status);
gs_device *gs_cuda_open(int number, gs_status *status);

#endif
