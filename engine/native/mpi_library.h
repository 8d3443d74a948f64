// An MPI library that is opened at run time, so that one build works with either family, or none.
//
// Open MPI's handles are pointers, and those of MPICH and its relatives are ints. A word holds
// either, as an argument and as a zeroed output, on the little-endian machines that gpusim runs on.
#ifndef GS_ENGINE_NATIVE_MPI_LIBRARY_H
#define GS_ENGINE_NATIVE_MPI_LIBRARY_H

#include "runtime/runtime.h"

typedef uintptr_t gs_mpi_handle;
typedef struct gs_mpi_status {
  uint64_t room[8]; // more than either family's needs
} gs_mpi_status;

enum { GS_MPI_THREAD_SINGLE, GS_MPI_THREAD_FUNNELED, GS_MPI_THREAD_SERIALIZED };
enum { GS_MPI_LONGEST_ERROR = 1024 };

#define GS_MPI_FUNCTIONS(X)                                                                        \
  X(MPI_Abort, gs_mpi_handle, int)                                                                 \
  X(MPI_Allgather, const void *, int, gs_mpi_handle, void *, int, gs_mpi_handle, gs_mpi_handle)    \
  X(MPI_Bcast, void *, int, gs_mpi_handle, int, gs_mpi_handle)                                     \
  X(MPI_Comm_dup, gs_mpi_handle, gs_mpi_handle *)                                                  \
  X(MPI_Comm_free, gs_mpi_handle *)                                                                \
  X(MPI_Comm_rank, gs_mpi_handle, int *)                                                           \
  X(MPI_Comm_set_errhandler, gs_mpi_handle, gs_mpi_handle)                                         \
  X(MPI_Comm_size, gs_mpi_handle, int *)                                                           \
  X(MPI_Comm_split_type, gs_mpi_handle, int, int, gs_mpi_handle, gs_mpi_handle *)                  \
  X(MPI_Error_string, int, char *, int *)                                                          \
  X(MPI_Finalized, int *)                                                                          \
  X(MPI_Get_count, const gs_mpi_status *, gs_mpi_handle, int *)                                    \
  X(MPI_Init_thread, int *, char ***, int, int *)                                                  \
  X(MPI_Initialized, int *)                                                                        \
  X(MPI_Is_thread_main, int *)                                                                     \
  X(MPI_Probe, int, int, gs_mpi_handle, gs_mpi_status *)                                           \
  X(MPI_Query_thread, int *)                                                                       \
  X(MPI_Recv, void *, int, gs_mpi_handle, int, int, gs_mpi_handle, gs_mpi_status *)                \
  X(MPI_Send, const void *, int, gs_mpi_handle, int, int, gs_mpi_handle)

typedef struct gs_mpi {
#define GS_MPI_FIELD(name, ...) int (*(name))(__VA_ARGS__);
  GS_MPI_FUNCTIONS(GS_MPI_FIELD)
#undef GS_MPI_FIELD
  gs_mpi_handle world, byte, integer, no_info, errors_return;
  int shared_split;
  const char *path;
} gs_mpi;

// Takes the library that the process has already, or else one that suits the launcher.
bool gs_mpi_open(gs_mpi *mpi, gs_status *status);
// Fails if the launcher has started several ranks, but this library has found only one.
bool gs_mpi_check_size(const gs_mpi *mpi, int ranks, gs_status *status);
// Ends MPI, unless the program has. It is an exit handler, for after gs_mpi_open.
void gs_mpi_finalize(void);

#endif
