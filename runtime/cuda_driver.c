#include "runtime/cuda_driver.h"

#include "runtime/status.h"

#ifdef GS_HAVE_CUDA

enum { TOOLKIT_MAJOR = CUDA_VERSION / 1000 };

static const char *way_out(CUresult result) {
  switch (result) {
  case CUDA_ERROR_NO_DEVICE:
  case CUDA_ERROR_INVALID_DEVICE:
    return "There is no usable GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --backend "
           "cpu";
  case CUDA_ERROR_NOT_INITIALIZED:
    return "A forked child cannot use CUDA if its parent has: start the process anew (in Python, "
           "with the method \"spawn\"), or use --backend cpu";
  case CUDA_ERROR_STUB_LIBRARY:
    return "The toolkit's stub was loaded instead of a driver: take the stubs folder out of "
           "LD_LIBRARY_PATH, or use --backend cpu";
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
  case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    return "The driver's library and kernel module differ: reboot, or reinstall the driver";
  case CUDA_ERROR_INVALID_IMAGE:
  case CUDA_ERROR_NO_BINARY_FOR_GPU:
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    return "The driver may be too old for this CUDA Toolkit: update it";
  case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    return "This GPU is newer than NVRTC, and the driver lacks its own compiler: update the CUDA "
           "Toolkit";
  case CUDA_ERROR_OUT_OF_MEMORY:
    return "Stop other programs on the GPU (see nvidia-smi), or make the model's arrays smaller";
  case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return "Choose a smaller --block";
  case CUDA_ERROR_LAUNCH_TIMEOUT:
    return "A GPU that drives a display limits a kernel's time: use another, or fewer samples";
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_LAUNCH_FAILED:
    return "A kernel crashed: run without --unchecked, and if it still does, please report this "
           "with the model";
  default: return "Check the GPU with nvidia-smi, or use --backend cpu";
  }
}

bool gs_cuda_check(gs_cuda_driver *driver, CUresult result, const char *function,
                   gs_status *status) {
  if (result == CUDA_SUCCESS) return true;
  driver->last_failure = result;
  const char *name, *meaning;
  if (driver->cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      driver->cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
    return GS_FAIL(status, "%s failed with CUDA error %d. %s", function, (int)result,
                   way_out(result));
  return GS_FAIL(status, "%s failed: %s (%s). %s", function, meaning, name, way_out(result));
}

// Returns the name of a function that the library lacks, or NULL.
static const char *find_functions(gs_cuda_driver *table) {
  const char *missing = NULL;
  GS_CUDA_FUNCTIONS(GS_SYMBOL_LOOKUP)
  return missing;
}

bool gs_cuda_driver_open(gs_cuda_driver *driver, gs_status *status) {
  driver->library = dlopen("libcuda.so.1", GS_OPEN_FOR_GOOD);
  if (!driver->library)
    return GS_FAIL(status,
                   "no NVIDIA driver was found (%s): install one for the GPU, or use --backend cpu",
                   dlerror());
  const char *missing = find_functions(driver);
  if (missing)
    return GS_FAIL(status,
                   "the NVIDIA driver is too old (it lacks %s): update it to one for CUDA %d, or "
                   "use --backend cpu",
                   missing, TOOLKIT_MAJOR);
  if (!GS_CUDA_CALL(driver, status, cuInit, 0) ||
      !GS_CUDA_CALL(driver, status, cuDriverGetVersion, &driver->version))
    return false;
  int version = driver->version;
  // Cubins run on any driver of their toolkit's major version.
  return version / 1000 >= TOOLKIT_MAJOR ||
         GS_FAIL(status,
                 "the NVIDIA driver is too old: it runs CUDA %d.%d, and gpusim was built with CUDA "
                 "%d. Update the driver, build with an older toolkit, or use --backend cpu",
                 version / 1000, version % 1000 / 10, TOOLKIT_MAJOR);
}

#endif
