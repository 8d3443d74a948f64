// The CPU as a device: kernels are shared libraries, and OpenMP threads share out their blocks.
#include "runtime/cpu_compiler.h"
#include "runtime/cpu_model.h"
#include "runtime/device.h"
#include "runtime/pattern.h"
#include "runtime/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  ALIGNMENT = 256,
  MAX_THREADS = 1024, // OpenMP ends the process if it cannot start a thread
  PARALLEL_FILL_BYTES = 4 << 20,
};

typedef struct cpu_device {
  gs_device base;
  gs_cpu_model model;
} cpu_device;

// The work is done as it is queued.
typedef struct cpu_submission {
  gs_submission base;
  double start, stop;
  char answer[];
} cpu_submission;

typedef struct cpu_module {
  gs_module base;
  int descriptor; // stays open, because the loader knows the library by a path with this number
  void *library;
} cpu_module;

typedef void kernel_function(const void *args, int block, int blocks);

typedef struct cpu_kernel {
  gs_kernel base;
  kernel_function *function;
} cpu_kernel;

static char *pointer_at(gs_address address) {
  return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void cpu_close(gs_device *device) {
  free(((cpu_device *)device)->model.identity);
  free(device);
}

static bool cpu_alloc(gs_device *device, size_t bytes, gs_address *address, gs_status *status) {
  (void)device;
  // Linux may promise more than it has, and kill the process later.
  size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  void *memory;
  if (bytes > installed || posix_memalign(&memory, ALIGNMENT, bytes) != 0)
    return GS_FAIL(status,
                   "out of memory: %.1f MiB more are needed, and the machine has %.1f MiB in all. "
                   "Make the model's arrays and reducers smaller",
                   gs_mebibytes(bytes), gs_mebibytes(installed));
  *address = (uintptr_t)memory;
  return true;
}

static void cpu_release(gs_device *device, gs_address address) {
  (void)device;
  free(pointer_at(address));
}

static bool cpu_fill(gs_device *device, gs_address to, const void *pattern, size_t pattern_size,
                     size_t count, gs_status *status) {
  (void)status;
  char *tile = pointer_at(to);
  size_t bytes = pattern_size * count, tile_size = gs_pattern_tile_size(pattern_size, count);
  gs_pattern_write_tile(tile, tile_size, pattern, pattern_size);
#pragma omp parallel for num_threads(device->info.processors) if (bytes >= PARALLEL_FILL_BYTES)
  for (size_t done = tile_size; done < bytes; done += tile_size) {
    // Zeros that have never been written take no memory, so those are left alone.
    const size_t piece = tile_size < bytes - done ? tile_size : bytes - done;
    if (memcmp(tile + done, tile, piece) != 0) memcpy(tile + done, tile, piece);
  }
  return true;
}

static bool cpu_upload(gs_device *device, gs_address to, const void *from, size_t bytes,
                       gs_status *status) {
  (void)device, (void)status;
  memcpy(pointer_at(to), from, bytes);
  return true;
}

static bool cpu_download(gs_device *device, void *to, gs_address from, size_t bytes,
                         gs_status *status) {
  (void)device, (void)status;
  memcpy(to, pointer_at(from), bytes);
  return true;
}

static bool cpu_copy(gs_device *device, gs_address to, gs_address from, size_t bytes,
                     gs_status *status) {
  return cpu_upload(device, to, pointer_at(from), bytes, status);
}

static gs_submission *cpu_new_submission(gs_device *device, size_t answer_bytes,
                                         gs_status *status) {
  (void)device;
  cpu_submission *submission = gs_allocate(sizeof *submission + answer_bytes, status);
  if (!submission) return NULL;
  submission->base.answer = submission->answer;
  return &submission->base;
}

static void cpu_free_submission(gs_submission *submission) {
  free(submission);
}

static bool cpu_begin(gs_submission *submission, gs_status *status) {
  (void)status;
  ((cpu_submission *)submission)->start = omp_get_wtime();
  return true;
}

static bool cpu_end(gs_submission *submission, const gs_byte_range *ranges, int count,
                    gs_status *status) {
  (void)status;
  ((cpu_submission *)submission)->stop = omp_get_wtime();
  char *to = submission->answer;
  for (int i = 0; i < count; i++) to = mempcpy(to, pointer_at(ranges[i].address), ranges[i].bytes);
  return true;
}

static bool cpu_wait(gs_submission *base, double *seconds, gs_status *status) {
  (void)status;
  const cpu_submission *submission = (cpu_submission *)base;
  *seconds = submission->stop - submission->start;
  return true;
}

static bool cpu_identify(gs_device *device, gs_unit unit, gs_cache_key *key, gs_status *status) {
  gs_cache_key_add(key, ((cpu_device *)device)->model.identity);
  return gs_cpu_compiler_identify(unit, key, status);
}

static bool cpu_compile(gs_device *device, gs_unit unit, gs_bytes *binary, gs_status *status) {
  return gs_cpu_compile(unit, device->warner, binary, status);
}

// The library is loaded from memory, so that folders mounted noexec are no obstacle.
static bool open_library(cpu_module *module, gs_bytes binary, gs_status *status) {
  module->descriptor = memfd_create("gpusim-kernel", MFD_CLOEXEC);
  gs_path folder, path; // resolved, because "self" would mean a debugger's own files to it
  char number[16];
  snprintf(number, sizeof number, "%d", module->descriptor);
  if (module->descriptor < 0 || !gs_file_write(module->descriptor, binary.data, binary.size) ||
      !realpath("/proc/self/fd", folder.text) || !gs_path_join(&path, folder.text, number))
    return GS_FAIL(status, "cannot load the compiled kernel: %s", strerror(errno));
  module->library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
  return module->library ||
         GS_FAIL(status, "cannot load the compiled kernel: %s. Does CC compile for this machine?",
                 dlerror());
}

static gs_module *cpu_load(gs_device *device, gs_bytes binary, gs_status *status) {
  (void)device;
  cpu_module *module = gs_allocate(sizeof *module, status);
  if (!module) return NULL;
  if (open_library(module, binary, status)) return &module->base;
  if (module->descriptor >= 0) close(module->descriptor);
  free(module);
  return NULL;
}

static void cpu_unload(gs_module *base) {
  cpu_module *module = (cpu_module *)base;
  if (dlclose(module->library) == 0)
    close(module->descriptor);
  else
    gs_warner_say(base->device->warner, "cannot unload a kernel: %s", dlerror());
  free(module);
}

static gs_kernel *cpu_find_kernel(gs_module *module, const char *name, int block,
                                  int dynamic_shared_bytes, gs_status *status) {
  (void)block, (void)dynamic_shared_bytes;
  void *symbol = dlsym(((cpu_module *)module)->library, name);
  if (!symbol) {
    gs_status_set(status, "the compiled code has no kernel named '%s'", name);
    return NULL;
  }
  cpu_kernel *kernel = gs_allocate(sizeof *kernel, status);
  if (!kernel) return NULL;
  kernel->function = (kernel_function *)symbol;
  kernel->base.resident_blocks = module->device->info.processors;
  return &kernel->base;
}

static bool cpu_launch(gs_kernel *kernel, int blocks, const void *args, size_t args_size,
                       gs_status *status) {
  (void)args_size, (void)status;
  kernel_function *function = ((cpu_kernel *)kernel)->function;
#pragma omp parallel for schedule(dynamic) num_threads(kernel->resident_blocks) if (blocks > 1)
  for (int block = 0; block < blocks; block++) function(args, block, blocks);
  return true;
}

static const gs_device_methods CPU_METHODS = {
    .close = cpu_close,
    .alloc = cpu_alloc,
    .release = cpu_release,
    .fill = cpu_fill,
    .upload = cpu_upload,
    .download = cpu_download,
    .copy = cpu_copy,
    .new_submission = cpu_new_submission,
    .free_submission = cpu_free_submission,
    .begin = cpu_begin,
    .end = cpu_end,
    .wait = cpu_wait,
    .identify = cpu_identify,
    .compile = cpu_compile,
    .load = cpu_load,
    .unload = cpu_unload,
    .find_kernel = cpu_find_kernel,
    .launch = cpu_launch,
};

gs_device *gs_cpu_open(int threads, gs_status *status) {
  if (threads < 0 || threads > MAX_THREADS) {
    gs_status_set(status, "cannot run on %d threads: choose from 1 to %d", threads, MAX_THREADS);
    return NULL;
  }
  cpu_device *device = gs_allocate(sizeof *device, status);
  if (!device || !gs_cpu_model_read(&device->model, status)) {
    free(device);
    return NULL;
  }
  device->base.methods = &CPU_METHODS;
  gs_device_info *info = &device->base.info;
  snprintf(info->name, sizeof info->name, "%s", device->model.name);
  if (threads == 0) threads = omp_get_max_threads(); // all cores, or OMP_NUM_THREADS
  info->processors = threads < MAX_THREADS ? threads : MAX_THREADS;
  return &device->base;
}
