// A libcuda for GPUs that run no model, only the steps of operations on whole arrays. It keeps
// contexts as the driver does, and refuses work outside a primary one, or with another GPU's
// memory, events or kernels. A queued copy to the host arrives only when it is waited for. The
// variables MOCK_* describe the GPUs. MOCK_LOG names a file that gets a line for each module and
// launch, and under MOCK_CALLS for each call in a context.
#include "templates/bulk/tasks.h"
#include "templates/common/launch.h"

#include <cuda.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GPUS = 4, DEEPEST_STACK = 8, DEFAULT_SHARED_BYTES = 48 << 10 };

// The parameters have names of their own, and the driver has state.
// NOLINTBEGIN(*-parameter-name,*-no-int-to-ptr,*-non-const-global-variables)
typedef struct gpu {
  char main_kernel, helper_kernel;
  double milliseconds;
} gpu;
static gpu gpus[MOST_GPUS]; // each is its own primary context, and its one module
static char other;
static CUcontext stack[DEEPEST_STACK];
static int depth;
static int held;          // contexts, allocations and events
static size_t bytes_read; // from its memory, by copies that do not wait in a queue

// A queued copy to the host. An event stands for all that were queued before it.
typedef struct copy {
  struct copy *next;
  int number;
  void *to;
  size_t size;
  char bytes[];
} copy;
static copy *copies; // the oldest first
static int copy_count;

typedef struct event {
  double milliseconds;
  int copy_count;
} event;

typedef struct allocation {
  struct allocation *next;
  const gpu *owner;
  char *start;
  size_t size;
} allocation;
static allocation *allocations;

#define IN_CONTEXT(work)                                                                           \
  (enter(__func__) ? ((void)(work), CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT)
#define WITH_OWN(memory, work)                                                                     \
  (is_foreign((uintptr_t)(memory)) ? CUDA_ERROR_INVALID_VALUE : IN_CONTEXT(work))
#define ANYWHERE(work) ((void)(work), CUDA_SUCCESS)

static int setting(const char *name, int otherwise) {
  const char *value = getenv(name);
  return value ? (int)strtol(value, NULL, 10) : otherwise;
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  const char *path = getenv("MOCK_LOG");
  FILE *log = path ? fopen(path, "a") : NULL;
  if (!log) return;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(log, format, arguments);
  va_end(arguments);
  fclose(log);
}

static gpu *current(void) {
  return depth > 0 && stack[depth - 1] != (CUcontext)&other ? (gpu *)stack[depth - 1] : NULL;
}

static bool enter(const char *function) {
  if (current() && setting("MOCK_CALLS", 0)) say("call %s %td\n", function, current() - gpus);
  return current();
}

static bool is_foreign(uintptr_t address) {
  for (const allocation *each = allocations; each; each = each->next)
    if (address - (uintptr_t)each->start < each->size) return each->owner != current();
  return false;
}

static void *allocate(size_t size) {
  allocation *made = malloc(sizeof *made);
  if (!made) abort();
  *made = (allocation){allocations, current(), calloc(1, size), size};
  allocations = made;
  held++;
  return made->start;
}

static void release(void *start) {
  allocation **link = &allocations;
  while ((*link)->start != start) link = &(*link)->next;
  allocation *found = *link;
  *link = found->next;
  free(found);
  free(start);
  held--;
}

static void deliver(int count) {
  while (copies && copies->number < count) {
    copy *first = copies;
    memcpy(first->to, first->bytes, first->size);
    copies = first->next;
    free(first);
  }
}

// For tests that look for leaks.
int mock_held(void) {
  return held;
}

// For tests that look for needless copies.
size_t mock_bytes_read(void) {
  return bytes_read;
}

CUresult cuInit(unsigned flags) {
  return ANYWHERE(flags);
}
CUresult cuDriverGetVersion(int *version) {
  return ANYWHERE(*version = setting("MOCK_DRIVER", CUDA_VERSION));
}
CUresult cuGetErrorName(CUresult error, const char **name) {
  return ANYWHERE(((void)error, *name = "MOCK"));
}
CUresult cuGetErrorString(CUresult error, const char **text) {
  return cuGetErrorName(error, text);
}
CUresult cuDeviceGetCount(int *count) {
  return ANYWHERE(*count = setting("MOCK_GPUS", 1));
}
CUresult cuDeviceGet(CUdevice *device, int number) {
  return ANYWHERE(*device = number);
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return ANYWHERE(*bytes = (size_t)(device + 1) << 30);
}
CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return ANYWHERE(snprintf(name, (size_t)size, "Mock %d", device));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  int arch = setting(device == 1 ? "MOCK_SECOND_ARCH" : "MOCK_ARCH", 80);
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = arch / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = arch % 10; break;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 2; break;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 2048; break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    *value = setting("MOCK_SHARED", 163 << 10);
    break;
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = setting("MOCK_CACHE", 40 << 20); break;
  case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT: *value = setting("MOCK_WATCHDOG", 0); break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return ANYWHERE(device);
}

// ---- Contexts ----

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return ANYWHERE((held++, *context = (CUcontext)&gpus[device]));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return ANYWHERE(((void)device, held--));
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return depth < DEEPEST_STACK ? ANYWHERE(stack[depth++] = context) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  return depth > 0 ? ANYWHERE(*context = stack[--depth]) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetCurrent(CUcontext *context) {
  return ANYWHERE(*context = depth > 0 ? stack[depth - 1] : NULL);
}

// Newer headers no longer declare this version.
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  (void)flags, (void)device;
  return cuCtxPushCurrent(*context = (CUcontext)&other);
}

// ---- Memory ----

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return IN_CONTEXT(*address = (uintptr_t)allocate(bytes));
}
CUresult cuMemFree(CUdeviceptr address) {
  return WITH_OWN(address, release((void *)address));
}
CUresult cuMemAllocHost(void **memory, size_t bytes) {
  return IN_CONTEXT(*memory = allocate(bytes));
}
CUresult cuMemFreeHost(void *memory) {
  return cuMemFree((uintptr_t)memory);
}
CUresult cuMemGetInfo(size_t *available, size_t *total) {
  return IN_CONTEXT(*available = *total = 0);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return WITH_OWN(to, memcpy((void *)to, from, bytes));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  (void)stream;
  return WITH_OWN(to, memcpy((void *)to, from, bytes));
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  bytes_read += bytes;
  if (setting("MOCK_CALLS", 0)) say("read %zu\n", bytes);
  return WITH_OWN(from, memcpy(to, (void *)from, bytes));
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy **link = &copies;
  while (*link) link = &(*link)->next;
  *link = malloc(sizeof **link + bytes);
  if (!*link) return CUDA_ERROR_OUT_OF_MEMORY;
  **link = (copy){NULL, copy_count++, to, bytes};
  memcpy((*link)->bytes, (void *)from, bytes);
  return WITH_OWN(from, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  (void)stream;
  bytes_read += bytes;
  if (is_foreign(to)) return CUDA_ERROR_INVALID_VALUE;
  return WITH_OWN(from, memcpy((void *)to, (void *)from, bytes));
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t count, CUstream stream) {
  (void)stream;
  return WITH_OWN(to, memset((void *)to, byte, count));
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream) {
  for (size_t i = 0; i < count; i++) ((unsigned *)to)[i] = word;
  return WITH_OWN(to, stream);
}

// ---- Time. A launch takes MOCK_TAIL ms. GPU n runs MOCK_ROWS_A_US / (n + 1) rows a µs. ----

CUresult cuStreamSynchronize(CUstream stream) {
  deliver(copy_count);
  return IN_CONTEXT(stream);
}
CUresult cuEventCreate(CUevent *made, unsigned flags) {
  (void)flags;
  return cuMemAllocHost((void **)made, sizeof(event));
}
CUresult cuEventDestroy(CUevent given) {
  return cuMemFree((uintptr_t)given);
}
CUresult cuEventRecord(CUevent given, CUstream stream) {
  (void)stream;
  return WITH_OWN(given, *(event *)given = ((event){current()->milliseconds, copy_count}));
}
CUresult cuEventSynchronize(CUevent given) {
  return WITH_OWN(given, deliver(((event *)given)->copy_count));
}
CUresult cuEventElapsedTime(float *elapsed, CUevent start, CUevent stop) {
  return IN_CONTEXT(*elapsed =
                        (float)(((event *)stop)->milliseconds - ((event *)start)->milliseconds));
}

// ---- Kernels ----

// The tasks run backwards, and only those that the grid covers.
#define DEFINE_STEP(name, type)                                                                    \
  static void run_##name(const void *arguments, i64 covered) {                                     \
    const type *step = arguments;                                                                  \
    for (i64 task = step->tasks < covered ? step->tasks : covered; task-- > 0;)                    \
      gs_##name##_task(step, task);                                                                \
  }
GS_BULK_STEPS(DEFINE_STEP)

#define LIST_THREAD_STEP(name, type) {"gs_bulk_" #name, run_##name, false},
#define LIST_TILE_STEP(name, type) {"gs_bulk_" #name, run_##name, true},
static const struct bulk_step {
  const char *name;
  void (*run)(const void *arguments, i64 covered);
  bool takes_block;
} STEPS[] = {GS_BULK_THREAD_STEPS(LIST_THREAD_STEP) GS_BULK_TALLY_STEPS(LIST_THREAD_STEP)
                 GS_BULK_TILE_STEPS(LIST_TILE_STEP){0}};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  const char *target = memcmp(image, "\177ELF", 4) == 0 ? "cubin\n" : strstr(image, ".target ");
  if (!target) return CUDA_ERROR_INVALID_IMAGE;
  say("module %.*s\n", (int)strcspn(target, "\n"), target);
  return IN_CONTEXT(*module = (CUmodule)current());
}
CUresult cuModuleUnload(CUmodule module) {
  return IN_CONTEXT(module);
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  gpu *owner = (gpu *)module;
  for (const struct bulk_step *step = STEPS; step->name; step++)
    if (strcmp(name, step->name) == 0) return IN_CONTEXT(*function = (CUfunction)step);
  bool is_fold = strcmp(name, "gs_fold") == 0;
  return IN_CONTEXT(*function =
                        (CUfunction)(is_fold ? &owner->helper_kernel : &owner->main_kernel));
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK           ? 1024
           : attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? DEFAULT_SHARED_BYTES
                                                                          : 0;
  return IN_CONTEXT(function);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  (void)attribute, (void)value;
  return IN_CONTEXT(function);
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int block,
                                                     size_t shared_bytes) {
  (void)function, (void)shared_bytes;
  return IN_CONTEXT(*blocks = 2048 / block);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                        unsigned blocks_z, unsigned x, unsigned y, unsigned z,
                        unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
  (void)blocks_y, (void)blocks_z, (void)y, (void)z, (void)extra;
  gpu *own = current();
  if (!own) return CUDA_ERROR_INVALID_CONTEXT;
  for (const struct bulk_step *step = STEPS; step->name; step++)
    if (function == (CUfunction)step)
      return IN_CONTEXT(step->run(parameters[0], (i64)blocks_x * (step->takes_block ? 1 : x)));
  // MOCK_WORDS says how many words of outputs, params and arrays follow.
  const gs_launch *launch = parameters[0];
  for (size_t i = 0; i < sizeof *launch / sizeof(u64) + setting("MOCK_WORDS", 0); i++)
    if (is_foreign(((const u64 *)launch)[i])) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (function == (CUfunction)&own->main_kernel) {
    double rate = 1000.0 * setting("MOCK_ROWS_A_US", 1) / (double)(own - gpus + 1);
    double taken = setting("MOCK_TAIL", 0) + (double)launch->count / rate;
    own->milliseconds += taken;
    say("launch %f %u %td %llu %llu\n", taken / 1000, shared_bytes, own - gpus, launch->first,
        launch->count);
  } else if (function != (CUfunction)&own->helper_kernel) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  return IN_CONTEXT(stream);
}
// NOLINTEND(*-parameter-name,*-no-int-to-ptr,*-non-const-global-variables)
