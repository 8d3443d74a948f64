#include "runtime/cuda_compiler.h"

#ifdef GS_HAVE_CUDA

#include "runtime/cuda_arch.h"
#include "runtime/status.h"
#include "runtime/symbols.h"

#include <link.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TOOLKIT_NVRTC GS_NVRTC_FOLDER "/" GS_NVRTC_SONAME

#define NVRTC_FUNCTIONS(X)                                                                         \
  X(nvrtcCompileProgram)                                                                           \
  X(nvrtcCreateProgram)                                                                            \
  X(nvrtcDestroyProgram)                                                                           \
  X(nvrtcGetCUBIN)                                                                                 \
  X(nvrtcGetCUBINSize)                                                                             \
  X(nvrtcGetErrorString)                                                                           \
  X(nvrtcGetNumSupportedArchs)                                                                     \
  X(nvrtcGetPTX)                                                                                   \
  X(nvrtcGetPTXSize)                                                                               \
  X(nvrtcGetProgramLog)                                                                            \
  X(nvrtcGetProgramLogSize)                                                                        \
  X(nvrtcGetSupportedArchs)                                                                        \
  X(nvrtcVersion)

typedef struct nvrtc {
  void *library;
  int major, minor;
  NVRTC_FUNCTIONS(GS_SYMBOL_FIELD)
} nvrtc;

static bool check(const nvrtc *nvrtc, nvrtcResult result, const char *function, gs_status *status) {
  return result == NVRTC_SUCCESS ||
         GS_FAIL(status, "%s failed with %s", function, nvrtc->nvrtcGetErrorString(result));
}

#define CALL(nvrtc, status, function, ...)                                                         \
  check(nvrtc, (nvrtc)->function(__VA_ARGS__), #function, status)

// ---- Loading ----

static bool open_nvrtc(nvrtc *table, gs_status *status) {
  bool in_toolkit = access(TOOLKIT_NVRTC, F_OK) == 0;
  table->library = dlopen(in_toolkit ? TOOLKIT_NVRTC : GS_NVRTC_SONAME, GS_OPEN_FOR_GOOD);
  if (!table->library)
    return GS_FAIL(status,
                   "cannot load NVRTC, the CUDA compiler (%s): install the CUDA Toolkit, add its "
                   "library folder to LD_LIBRARY_PATH, or use --backend cpu",
                   dlerror());
  const char *missing = NULL;
  NVRTC_FUNCTIONS(GS_SYMBOL_LOOKUP)
  if (missing)
    return GS_FAIL(status, "NVRTC is too old (it lacks %s): update the CUDA Toolkit", missing);
  if (!CALL(table, status, nvrtcVersion, &table->major, &table->minor)) return false;
  if (!in_toolkit) return true;
  // NVRTC opens its built-ins by bare name, which fails unless they are loaded already or their
  // folder is on the loader's path. If this fails too, NVRTC's log says so.
  gs_path builtins;
  snprintf(builtins.text, sizeof builtins.text, GS_NVRTC_FOLDER "/libnvrtc-builtins.so.%d.%d",
           table->major, table->minor);
  dlopen(builtins.text, GS_OPEN_FOR_GOOD);
  return true;
}

// ---- Options ----

typedef struct options {
  char arch[64];
  int count;
  const char *words[12];
} options;

static void add_option(options *options, const char *word) {
  options->words[options->count++] = word;
}

static void choose_options(options *options, gs_unit unit, const char *arch) {
  options->count = 0;
  snprintf(options->arch, sizeof options->arch, "--gpu-architecture=%s", arch);
  add_option(options, options->arch);
  add_option(options, "--std=c++17");
  add_option(options, "--ptxas-options=-v");
  if (unit.line_info) add_option(options, "--generate-line-info");
  if (unit.fast_math) {
    add_option(options, "--use_fast_math");
  } else {
    add_option(options, "--prec-div=true");
    add_option(options, "--prec-sqrt=true");
    add_option(options, "--ftz=false");
    add_option(options, "--fmad=true");
  }
}

bool gs_cuda_compiler_identify(gs_unit unit, const char *arch, gs_cache_key *key,
                               gs_status *status) {
  options options;
  choose_options(&options, unit, arch);
  for (int i = 0; i < options.count; i++) gs_cache_key_add(key, options.words[i]);
  if (gs_cache_key_add_file(key, TOOLKIT_NVRTC)) return true;
  // The toolkit has moved since the build, and only the loader knows where to.
  nvrtc nvrtc;
  struct link_map *loaded;
  if (!open_nvrtc(&nvrtc, status)) return false;
  return (dlinfo(nvrtc.library, RTLD_DI_LINKMAP, &loaded) == 0 &&
          gs_cache_key_add_file(key, loaded->l_name)) ||
         GS_FAIL(status, "cannot find the file of " GS_NVRTC_SONAME ": rebuild gpusim");
}

static bool check_arch(const nvrtc *nvrtc, const char *arch, gs_status *status) {
  int count;
  if (!CALL(nvrtc, status, nvrtcGetNumSupportedArchs, &count)) return false;
  int *numbers = gs_allocate(sizeof *numbers * (size_t)count, status);
  bool supported = false;
  if (numbers && CALL(nvrtc, status, nvrtcGetSupportedArchs, numbers)) {
    for (int i = 0; i < count; i++) supported |= numbers[i] == gs_cuda_arch_number(arch);
    if (!supported) {
      gs_status_set(status,
                    "NVRTC %d.%d cannot compile for the architecture '%s': use another CUDA "
                    "Toolkit, or one of",
                    nvrtc->major, nvrtc->minor, arch);
      for (int i = 0; i < count; i++) gs_status_append(status, " sm_%d", numbers[i]);
    }
  }
  free(numbers);
  return supported;
}

// ---- Compiling ----

static bool fetch(const nvrtc *nvrtc, nvrtcProgram program,
                  nvrtcResult (*measure)(nvrtcProgram, size_t *),
                  nvrtcResult (*copy)(nvrtcProgram, char *), char **data, size_t *size,
                  gs_status *status) {
  if (!check(nvrtc, measure(program, size), "measuring NVRTC's output", status)) return false;
  *data = gs_allocate(*size + 1, status);
  return *data && check(nvrtc, copy(program, *data), "fetching NVRTC's output", status);
}

static bool compile(const nvrtc *nvrtc, nvrtcProgram program, const options *options,
                    gs_cuda_binary *binary, gs_status *status) {
  nvrtcResult result = nvrtc->nvrtcCompileProgram(program, options->count, options->words);
  size_t size;
  if (!fetch(nvrtc, program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &binary->log,
             &size, status))
    return false;
  if (result != NVRTC_SUCCESS)
    return GS_FAIL(status, "NVRTC failed on the kernel with %s. %s:\n%s",
                   nvrtc->nvrtcGetErrorString(result),
                   result == NVRTC_ERROR_COMPILATION ? "Please report this with the model"
                                                     : "Check the CUDA Toolkit's installation",
                   binary->log);
  return fetch(nvrtc, program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, &binary->ptx, &size,
               status) &&
         fetch(nvrtc, program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, &binary->cubin,
               &binary->cubin_size, status);
}

bool gs_cuda_compile(gs_unit unit, const char *arch, gs_cuda_binary *binary, gs_status *status) {
  *binary = (gs_cuda_binary){0};
  nvrtc nvrtc;
  nvrtcProgram program;
  if (!open_nvrtc(&nvrtc, status) || !check_arch(&nvrtc, arch, status) ||
      !CALL(&nvrtc, status, nvrtcCreateProgram, &program, unit.source, "kernel.cu", 0, NULL, NULL))
    return false;
  options options;
  choose_options(&options, unit, arch);
  // From 12.9 on NVRTC has a cache of its own, and a hit there comes without ptxas's log.
  if (nvrtc.major * 100 + nvrtc.minor >= 1209) add_option(&options, "--no-cache");
  // Kernels use none of the runtime's declarations, and parsing them is a quarter of a small
  // compile.
  if (nvrtc.major * 100 + nvrtc.minor >= 1204) add_option(&options, "--minimal");
  bool done = compile(&nvrtc, program, &options, binary, status);
  nvrtcResult destroyed = nvrtc.nvrtcDestroyProgram(&program);
  done = done && check(&nvrtc, destroyed, "nvrtcDestroyProgram", status);
  if (!done) gs_cuda_binary_free(binary);
  return done;
}

#endif
