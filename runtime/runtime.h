// Source text in, numbers out: compiles kernels, caches them and runs them on a GPU or the CPU.
// A function that can fail returns false or NULL and says why, and what to do, in its gs_status.
#ifndef GS_RUNTIME_RUNTIME_H
#define GS_RUNTIME_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gs_status {
  char message[4096];
} gs_status;

// Receives what is worth saying but stops nothing, such as an unusable cache folder.
typedef struct gs_warner {
  void (*warn)(void *data, const char *message);
  void *data;
} gs_warner;

typedef struct gs_unit {
  const char *source;   // self-contained CUDA C++ or C11
  bool fast_math;       // approximate division, roots and intrinsics; NaN and infinity still work
  bool line_info;       // the binary maps its instructions to source lines
  struct gs_stop *stop; // if not NULL, compiling fails when that is due
} gs_unit;

// ---- Devices ----

typedef enum gs_device_kind { GS_DEVICE_CPU, GS_DEVICE_CUDA } gs_device_kind;
typedef struct gs_device gs_device;
typedef struct gs_buffer gs_buffer;
typedef struct gs_submission gs_submission;
typedef struct gs_module gs_module;
typedef struct gs_kernel gs_kernel;
typedef uint64_t gs_address; // on the CPU, a pointer
typedef struct gs_byte_range {
  gs_address address;
  size_t bytes;
} gs_byte_range;

typedef struct gs_device_info {
  gs_device_kind kind;
  char name[256];
  char arch[16];  // "sm_90"; empty on the CPU
  int processors; // multiprocessors, or the CPU threads in use
  // The rest is zero on the CPU.
  int number;       // among the visible GPUs, from 0
  int count;        // of those
  int shared_limit; // for one block, in bytes
  int thread_limit; // on one multiprocessor
  size_t memory_bytes;
  int cache_bytes;   // of L2
  bool has_watchdog; // the system ends a kernel that runs for seconds, since it holds up a display
} gs_device_info;

// On the CPU `number` is that of the threads, and 0 takes every core. Otherwise it picks one of the
// visible GPUs, from 0, and wraps around; it fails if nothing here can compile for that GPU.
// No call changes the calling thread's CUDA context.
gs_device *gs_device_open(gs_device_kind kind, int number, gs_warner warner, gs_status *status);
// The device lasts until its buffers, submissions and modules have gone too, but warns no more.
void gs_device_close(gs_device *device);
const gs_device_info *gs_device_describe(const gs_device *device);

// ---- Memory ----

// A counted reference to memory on a device, aligned to 256 bytes. The caller has the first. Any
// thread may retain or release one, and releasing NULL does nothing.
gs_buffer *gs_buffer_new(gs_device *device, size_t bytes, gs_status *status);
gs_buffer *gs_buffer_retain(gs_buffer *buffer);
void gs_buffer_release(gs_buffer *buffer);
// Whether there is more than one reference.
bool gs_buffer_is_shared(const gs_buffer *buffer);
gs_device *gs_buffer_device(const gs_buffer *buffer);
gs_address gs_buffer_address(const gs_buffer *buffer);

// Fills, copies and launches take effect in the order of the calls.
// Writes `count` copies of a pattern, which may have any size.
bool gs_device_fill(gs_device *device, gs_address to, const void *pattern, size_t pattern_size,
                    size_t count, gs_status *status);
bool gs_device_upload(gs_device *device, gs_address to, const void *from, size_t bytes,
                      gs_status *status);
bool gs_device_copy(gs_device *device, gs_address to, gs_address from, size_t bytes,
                    gs_status *status);
// Waits for earlier launches, and reports their faults.
bool gs_device_download(gs_device *device, void *to, gs_address from, size_t bytes,
                        gs_status *status);

// ---- Submissions ----

// The work that is queued on a device between `begin` and `end`. It ends with copies of a few small
// ranges to the host, its answer, so that waiting for it does not wait for work that was queued
// later. It may be begun again and again.
gs_submission *gs_submission_new(gs_device *device, size_t answer_bytes, gs_status *status);
void gs_submission_free(gs_submission *submission);
bool gs_submission_begin(gs_submission *submission, gs_status *status);
// The ranges follow each other in the answer, and must fit it.
bool gs_submission_end(gs_submission *submission, const gs_byte_range *ranges, int count,
                       gs_status *status);
// Gives the answer, or reports the work's faults. `*seconds` is its time on the device's own clock.
const void *gs_submission_wait(gs_submission *submission, double *seconds, gs_status *status);

// ---- Kernels ----

// Compiles `unit`, unless the disk cache has it: then `*cached` is set and no compiler is loaded.
gs_module *gs_module_load(gs_device *device, gs_unit unit, bool *cached, gs_status *status);
void gs_module_free(gs_module *module);

// A CUDA kernel is `extern "C" __global__ void name(struct args)`. A CPU kernel is
// `void name(const struct args *, int block, int blocks)`, and the threads share out its blocks.
// The module owns the result. The CPU ignores `block` and `dynamic_shared_bytes`.
gs_kernel *gs_module_kernel(gs_module *module, const char *name, int block,
                            int dynamic_shared_bytes, gs_status *status);
// How many blocks run at once on the whole device.
int gs_kernel_resident_blocks(const gs_kernel *kernel);
// May return before the kernel has finished; `args` is free to change afterwards.
bool gs_kernel_launch(gs_kernel *kernel, int blocks, const void *args, size_t args_size,
                      gs_status *status);

#endif
