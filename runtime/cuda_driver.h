// The CUDA driver, opened at run time so that gpusim starts on machines without one.
#ifndef GS_RUNTIME_CUDA_DRIVER_H
#define GS_RUNTIME_CUDA_DRIVER_H
#ifdef GS_HAVE_CUDA

#include "runtime/runtime.h"
#include "runtime/symbols.h"

#include <cuda.h>

#define GS_CUDA_FUNCTIONS(X)                                                                       \
  X(cuCtxPopCurrent)                                                                               \
  X(cuCtxPushCurrent)                                                                              \
  X(cuDeviceGet)                                                                                   \
  X(cuDeviceGetAttribute)                                                                          \
  X(cuDeviceGetCount)                                                                              \
  X(cuDeviceGetName)                                                                               \
  X(cuDevicePrimaryCtxRelease)                                                                     \
  X(cuDeviceTotalMem)                                                                              \
  X(cuDevicePrimaryCtxRetain)                                                                      \
  X(cuDriverGetVersion)                                                                            \
  X(cuEventCreate)                                                                                 \
  X(cuEventDestroy)                                                                                \
  X(cuEventElapsedTime)                                                                            \
  X(cuEventRecord)                                                                                 \
  X(cuEventSynchronize)                                                                            \
  X(cuFuncGetAttribute)                                                                            \
  X(cuFuncSetAttribute)                                                                            \
  X(cuGetErrorName)                                                                                \
  X(cuGetErrorString)                                                                              \
  X(cuInit)                                                                                        \
  X(cuLaunchKernel)                                                                                \
  X(cuMemAlloc)                                                                                    \
  X(cuMemAllocHost)                                                                                \
  X(cuMemFree)                                                                                     \
  X(cuMemFreeHost)                                                                                 \
  X(cuMemGetInfo)                                                                                  \
  X(cuMemcpyDtoDAsync)                                                                             \
  X(cuMemcpyDtoH)                                                                                  \
  X(cuMemcpyDtoHAsync)                                                                             \
  X(cuMemcpyHtoD)                                                                                  \
  X(cuMemcpyHtoDAsync)                                                                             \
  X(cuMemsetD32Async)                                                                              \
  X(cuMemsetD8Async)                                                                               \
  X(cuModuleGetFunction)                                                                           \
  X(cuModuleLoadData)                                                                              \
  X(cuModuleUnload)                                                                                \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                   \
  X(cuStreamSynchronize)

typedef struct gs_cuda_driver {
  void *library;
  int version; // 12040 for CUDA 12.4
  CUresult last_failure;
  GS_CUDA_FUNCTIONS(GS_SYMBOL_FIELD)
} gs_cuda_driver;

// Loads and initialises the driver. There is nothing to close.
bool gs_cuda_driver_open(gs_cuda_driver *driver, gs_status *status);

// Whether `result` is success; if not, the message names `function`, the cause and the way out.
bool gs_cuda_check(gs_cuda_driver *driver, CUresult result, const char *function,
                   gs_status *status);
#define GS_CUDA_CALL(driver, status, function, ...)                                                \
  gs_cuda_check(driver, (driver)->function(__VA_ARGS__), #function, status)

#endif
#endif
