#include "runtime/cuda_compiler.h"

#ifdef GS_HAVE_CUDA

#include "runtime/abandon.h"
#include "runtime/cuda_library.h"
#include "runtime/status.h"
#include "runtime/symbols.h"
#include "support/arch_name.h"

#include <nvrtc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  OLDEST_VERSION = 1107, // for __grid_constant__
  OLDEST_ARCH = 70,      // for that too, and for __match_any_sync
  MOST_ARCHS = 256,
};

static const gs_cuda_library NVRTC = {
    "GPUSIM_NVRTC",
    GS_NVRTC_FOLDER,
    {GS_NVRTC_SONAME, "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}};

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
  gs_path path;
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

static int version_of(const nvrtc *nvrtc) {
  return nvrtc->major * 100 + nvrtc->minor;
}

// NVRTC opens its built-ins by bare name, which fails unless they are loaded already or their
// folder is on the loader's path. If this fails too, NVRTC's log says so.
static void load_builtins(const nvrtc *nvrtc) {
  const char *path = nvrtc->path.text, *slash = strrchr(path, '/');
  gs_path builtins;
  if (slash && snprintf(builtins.text, PATH_MAX, "%.*s/libnvrtc-builtins.so.%d.%d",
                        (int)(slash - path), path, nvrtc->major, nvrtc->minor) < PATH_MAX)
    dlopen(builtins.text, GS_OPEN_FOR_GOOD);
}

static bool open_nvrtc(nvrtc *table, gs_status *status) {
  gs_status cause;
  table->library = gs_cuda_library_open(&NVRTC, &table->path, &cause);
  if (!table->library)
    return GS_FAIL(status,
                   "cannot load NVRTC, the CUDA compiler (%s): install the CUDA Toolkit and set "
                   "CUDA_HOME to it, pip install gpusim[cuda], set GPUSIM_NVRTC to the library's "
                   "file, or use --backend cpu",
                   cause.message);
  const char *missing = NULL;
  NVRTC_FUNCTIONS(GS_SYMBOL_LOOKUP)
  if (!missing && !CALL(table, status, nvrtcVersion, &table->major, &table->minor)) return false;
  if (missing || version_of(table) < OLDEST_VERSION)
    return GS_FAIL(status,
                   "%s is not NVRTC %d.%d or later: update the CUDA Toolkit, or use --backend cpu",
                   table->path.text, OLDEST_VERSION / 100, OLDEST_VERSION % 100);
  load_builtins(table);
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
  nvrtc nvrtc;
  if (!gs_cuda_library_is_as_built(&NVRTC, &nvrtc.path) && !open_nvrtc(&nvrtc, status))
    return false;
  return gs_cache_key_add_file(key, nvrtc.path.text) ||
         GS_FAIL(status, "NVRTC's file %s has vanished: run again", nvrtc.path.text);
}

// ---- Architectures ----

// Finds the newest that NVRTC knows, up to `arch` itself. Unless `may_be_older`, no other will do.
static bool choose_arch(const nvrtc *nvrtc, const char *arch, bool may_be_older, int *chosen,
                        gs_status *status) {
  int count, numbers[MOST_ARCHS], wanted = gs_cuda_arch_number(arch);
  if (!CALL(nvrtc, status, nvrtcGetNumSupportedArchs, &count)) return false;
  if (count > MOST_ARCHS) return GS_FAIL(status, "NVRTC claims to know %d architectures", count);
  if (!CALL(nvrtc, status, nvrtcGetSupportedArchs, numbers)) return false;
  *chosen = 0;
  for (int i = 0; i < count; i++)
    if (numbers[i] <= wanted && numbers[i] > *chosen) *chosen = numbers[i];
  if (*chosen >= OLDEST_ARCH && (may_be_older || *chosen == wanted)) return true;
  gs_status_set(status,
                "NVRTC %d.%d cannot compile for the architecture '%s': use another CUDA "
                "Toolkit, or %s",
                nvrtc->major, nvrtc->minor, arch,
                may_be_older ? "--backend cpu. It knows" : "one of");
  for (int i = 0; i < count; i++)
    if (numbers[i] >= OLDEST_ARCH) gs_status_append(status, " sm_%d", numbers[i]);
  return false;
}

static bool try_compiler(const char *arch, int driver_version, gs_status *status) {
  nvrtc nvrtc;
  int number;
  if (!open_nvrtc(&nvrtc, status) || !choose_arch(&nvrtc, arch, true, &number, status))
    return false;
  return nvrtc.major <= driver_version / 1000 ||
         GS_FAIL(status,
                 "the NVIDIA driver runs CUDA %d, and so no code from NVRTC %d.%d: update it, or "
                 "use --backend cpu",
                 driver_version / 1000, nvrtc.major, nvrtc.minor);
}

// Loading NVRTC takes longer than many a cached run, so the cache remembers that it has passed.
bool gs_cuda_compiler_check(const char *arch, int driver_version, gs_status *status) {
  if (gs_cuda_arch_number(arch) < OLDEST_ARCH)
    return GS_FAIL(status, "the GPU is an %s, and gpusim needs sm_%d or later: use --backend cpu",
                   arch, OLDEST_ARCH);
  char question[64];
  snprintf(question, sizeof question, "does NVRTC suit the driver %d?", driver_version);
  gs_cache_key key = gs_cache_key_of(question);
  if (!gs_cuda_compiler_identify((gs_unit){0}, arch, &key, status)) return false;
  gs_cache cache;
  gs_cache_init(&cache, (gs_warner){0}); // its faults are told when a kernel is looked for
  gs_bytes answer;
  if (gs_cache_load(&cache, key, &answer)) {
    free(answer.data);
    return true;
  }
  if (!try_compiler(arch, driver_version, status)) return false;
  gs_cache_store(&cache, key, (gs_bytes){"yes", strlen("yes")});
  return true;
}

// ---- Compiling ----

static bool fetch(const nvrtc *nvrtc, nvrtcProgram program,
                  nvrtcResult (*measure)(nvrtcProgram, size_t *),
                  nvrtcResult (*copy)(nvrtcProgram, char *), char **data, size_t *size,
                  gs_status *status) {
  if (!check(nvrtc, measure(program, size), "measuring NVRTC's output", status)) return false;
  *data = gs_allocate(*size + 1, status);
  if (*data && *size == 0) return true; // as the cubin of a virtual architecture
  return *data && check(nvrtc, copy(program, *data), "fetching NVRTC's output", status);
}

static bool collect(const nvrtc *nvrtc, nvrtcProgram program, nvrtcResult result,
                    gs_cuda_binary *binary, gs_status *status) {
  size_t size;
  if (!fetch(nvrtc, program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &binary->log,
             &size, status))
    return false;
  if (result != NVRTC_SUCCESS && version_of(nvrtc) < 1201 &&
      strcasestr(binary->log, "parameter space"))
    return GS_FAIL(status, "NVRTC %d.%d " GS_FEW_ARGUMENTS, nvrtc->major, nvrtc->minor);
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

// While it parses a process's first program, NVRTC has signal handlers of its own, which exit. It
// then puts the old ones back without their flags. So that program is one that fails at once.
static void protect_signal_handlers(const nvrtc *nvrtc) {
  enum { COUNT = 3 };
  static const int TAKEN[COUNT] = {SIGINT, SIGTERM, SIGXFSZ};
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool is_done;
  nvrtcProgram program;
  pthread_mutex_lock(&lock);
  if (!is_done && nvrtc->nvrtcCreateProgram(&program, "#error", NULL, 0, NULL, NULL) == 0) {
    struct sigaction actions[COUNT];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < COUNT; i++) sigaction(TAKEN[i], NULL, &actions[i]);
    nvrtc->nvrtcCompileProgram(program, version_of(nvrtc) >= 1204, &(const char *){"--minimal"});
    for (int i = 0; i < COUNT; i++) sigaction(TAKEN[i], &actions[i], NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    nvrtc->nvrtcDestroyProgram(&program);
    is_done = true;
  }
  pthread_mutex_unlock(&lock);
}

// All that a compilation needs, since it may be abandoned: NVRTC looks for a stop only between its
// phases, which can take minutes, and older versions never do.
typedef struct compilation {
  nvrtc nvrtc;
  nvrtcProgram program;
  options options;
  nvrtcResult result;
  atomic_int owners; // its caller, until that has given it up, and its thread
} compilation;

static int is_cancelled(void *data, void *unused) {
  (void)unused;
  return ((compilation *)data)->owners < 2;
}

static void compile(void *data) {
  typedef nvrtcResult setter(nvrtcProgram program, int (*callback)(void *, void *), void *payload);
  compilation *own = data;
  setter *set = (setter *)dlsym(own->nvrtc.library, "nvrtcSetFlowCallback");
  if (set) set(own->program, is_cancelled, own);
  own->result =
      own->nvrtc.nvrtcCompileProgram(own->program, own->options.count, own->options.words);
}

static void release(void *data) {
  compilation *own = data;
  if (--own->owners > 0) return;
  if (own->program) own->nvrtc.nvrtcDestroyProgram(&own->program);
  free(own);
}

static bool compile_for(const nvrtc *nvrtc, gs_unit unit, const char *arch, gs_cuda_binary *binary,
                        gs_status *status) {
  protect_signal_handlers(nvrtc);
  compilation *own = gs_allocate(sizeof *own, status);
  if (!own) return false;
  own->nvrtc = *nvrtc;
  own->owners = 2;
  choose_options(&own->options, unit, arch);
  // From 12.9 on NVRTC has a cache of its own, and a hit there comes without ptxas's log.
  if (version_of(nvrtc) >= 1209) add_option(&own->options, "--no-cache");
  // Kernels use none of the runtime's declarations, and parsing them is a quarter of a small
  // compile.
  if (version_of(nvrtc) >= 1204) add_option(&own->options, "--minimal");
  bool is_made = CALL(nvrtc, status, nvrtcCreateProgram, &own->program, unit.source, "kernel.cu", 0,
                      NULL, NULL);
  if (is_made && !gs_finish_or_abandon(compile, release, own, unit.stop)) {
    release(own);
    return GS_FAIL(status, "the compilation was stopped");
  }
  bool done = is_made && collect(nvrtc, own->program, own->result, binary, status);
  if (!done) gs_cuda_binary_free(binary);
  own->owners = 1;
  release(own);
  return done;
}

bool gs_cuda_compile(gs_unit unit, const char *arch, gs_cuda_binary *binary, gs_status *status) {
  *binary = (gs_cuda_binary){0};
  nvrtc nvrtc;
  return open_nvrtc(&nvrtc, status) && choose_arch(&nvrtc, arch, false, &(int){0}, status) &&
         compile_for(&nvrtc, unit, arch, binary, status);
}

bool gs_cuda_compile_image(gs_unit unit, const char *arch, gs_bytes *image, gs_status *status) {
  nvrtc nvrtc;
  int number;
  if (!open_nvrtc(&nvrtc, status) || !choose_arch(&nvrtc, arch, true, &number, status))
    return false;
  bool is_known = number == gs_cuda_arch_number(arch);
  char target[32];
  snprintf(target, sizeof target, "%s_%d", is_known ? "sm" : "compute", number);
  gs_cuda_binary binary = {0};
  if (!compile_for(&nvrtc, unit, target, &binary, status)) return false;
  char **kept = is_known ? &binary.cubin : &binary.ptx;
  *image = (gs_bytes){*kept, is_known ? binary.cubin_size : strlen(binary.ptx) + 1};
  *kept = NULL;
  gs_cuda_binary_free(&binary);
  return true;
}

#endif
