#include "engine/native/mpi_library.h"

#include "runtime/status.h"
#include "runtime/symbols.h"
#include "support/context.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "handles are passed as words");

typedef enum family { UNKNOWN, OPEN_MPI, MPICH } family;

static const char *const FAMILY_NAMES[] = {"an MPI", "Open MPI", "MPICH"};
// The library that the build found, if any, comes first, since a cluster has it in its own place.
static const char *const LIBRARIES[] = {GS_MPI_LIBRARY,   "libmpi.so.40",      "libmpi.so.12",
                                        "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so"};

static const char *path_of(void *library) {
  struct link_map *loaded = NULL;
  return dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "the MPI library";
}

// Each family's header refers to these symbols. MPI 5's common interface has other handles again.
static family family_of(void *library) {
  if (dlsym(library, "MPI_Abi_get_version") && strstr(path_of(library), "libmpi_abi"))
    return UNKNOWN;
  if (dlsym(library, "ompi_mpi_comm_world")) return OPEN_MPI;
  return dlsym(library, "MPIR_Dup_fn") ? MPICH : UNKNOWN;
}

// srun and others can start either family.
static family family_of_launcher(void) {
  if (getenv("OMPI_COMM_WORLD_SIZE")) return OPEN_MPI;
  return getenv("MPI_LOCALNRANKS") ? MPICH : UNKNOWN;
}

// A program may be linked with MPI, or have opened it as mpi4py does.
static void *open_library_in_use(void) {
  Dl_info linked;
  void *symbol = dlsym(RTLD_DEFAULT, "PMPI_Init_thread");
  if (symbol && dladdr(symbol, &linked)) {
    void *library = dlopen(linked.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return library ? library : dlopen(NULL, RTLD_LAZY);
  }
  void *library = NULL;
  for (int i = 0; i < GS_COUNT(LIBRARIES) && !library; i++)
    if (*LIBRARIES[i]) library = dlopen(LIBRARIES[i], RTLD_LAZY | RTLD_NOLOAD);
  return library;
}

static void *open_library(family wanted, gs_status *status) {
  void *library = open_library_in_use();
  if (library) return library;
  const char *chosen = getenv("GPUSIM_MPI_LIBRARY");
  if (chosen && *chosen) {
    library = dlopen(chosen, RTLD_LAZY);
    if (!library) gs_status_set(status, "cannot open GPUSIM_MPI_LIBRARY: %s", dlerror());
    return library;
  }
  for (int i = 0; i < GS_COUNT(LIBRARIES); i++) {
    library = *LIBRARIES[i] ? dlopen(LIBRARIES[i], RTLD_LAZY) : NULL;
    family found = library ? family_of(library) : UNKNOWN;
    if (found != UNKNOWN && (wanted == UNKNOWN || found == wanted)) return library;
    if (library) dlclose(library);
  }
  gs_status_set(status,
                "--mpi needs %s library, and none was found: install one, add its folder to "
                "LD_LIBRARY_PATH, or set GPUSIM_MPI_LIBRARY to its file",
                wanted == UNKNOWN ? "an MPI"
                : wanted == MPICH ? "MPICH's"
                                  : "Open MPI's");
  return NULL;
}

// Symbols are looked up in the whole process, so that a profiler's come before the library's.
static const char *find_symbols(gs_mpi *mpi, family family) {
  const char *missing = NULL;
#define LOOK_UP(name, ...)                                                                         \
  mpi->name = (int (*)(__VA_ARGS__))gs_symbol_find(RTLD_DEFAULT, #name, &missing);
  GS_MPI_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
  const struct {
    gs_mpi_handle *handle;
    const char *in_open_mpi;
    gs_mpi_handle in_mpich;
  } constants[] = {{&mpi->world, "ompi_mpi_comm_world", 0x44000000},
                   {&mpi->byte, "ompi_mpi_byte", 0x4c00010d},
                   {&mpi->integer, "ompi_mpi_int", 0x4c000405},
                   {&mpi->no_info, "ompi_mpi_info_null", 0x1c000000},
                   {&mpi->errors_return, "ompi_mpi_errors_return", 0x54000001}};
  for (int i = 0; i < GS_COUNT(constants); i++)
    *constants[i].handle =
        family == MPICH
            ? constants[i].in_mpich
            : (uintptr_t)gs_symbol_find(RTLD_DEFAULT, constants[i].in_open_mpi, &missing);
  mpi->shared_split = family == MPICH;
  return missing;
}

bool gs_mpi_open(gs_mpi *mpi, gs_status *status) {
  family wanted = family_of_launcher();
  void *library = open_library(wanted, status);
  if (!library) return false;
  family found = family_of(library);
  mpi->path = path_of(library);
  if (found == UNKNOWN)
    return GS_FAIL(status, "%s has neither Open MPI's binary interface nor MPICH's", mpi->path);
  if (wanted != UNKNOWN && found != wanted)
    return GS_FAIL(status, "%s is of %s, but the launcher is of %s", mpi->path, FAMILY_NAMES[found],
                   FAMILY_NAMES[wanted]);
  // Its plug-ins need its symbols, and it has exit handlers.
  if (*mpi->path && !dlopen(mpi->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL | RTLD_NODELETE))
    return GS_FAIL(status, "cannot open %s: %s", mpi->path, dlerror());
  const char *missing = find_symbols(mpi, found);
  return !missing || GS_FAIL(status, "%s is too old, since it lacks %s", mpi->path, missing);
}

bool gs_mpi_check_size(const gs_mpi *mpi, int ranks, gs_status *status) {
  const char *launched = getenv("OMPI_COMM_WORLD_SIZE");
  if (!launched) launched = getenv("PMI_SIZE");
  return ranks > 1 || !launched || strtol(launched, NULL, 10) <= 1 ||
         GS_FAIL(status,
                 "the launcher has started %s ranks, but %s finds only one: set GPUSIM_MPI_LIBRARY "
                 "to the launcher's own library",
                 launched, mpi->path);
}

// The process is ending, so nobody is left to hear of a failure.
void gs_mpi_finalize(void) {
  int (*finalized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "MPI_Finalized");
  int (*finalize)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPI_Finalize");
  int has_ended = 1;
  if (finalized && finalize && finalized(&has_ended) == 0 && !has_ended) finalize();
}
