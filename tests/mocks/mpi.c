// Preloaded over MPI. The function that MOCK_FAILS names returns an error on rank 1, and with
// MOCK_SINGLE the library has no support for threads.
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool fails(const char *function) {
  const char *named = getenv("MOCK_FAILS");
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return named && strcmp(named, function) == 0 && rank == 1;
}

// NOLINTBEGIN(*-parameter-name)
int MPI_Init_thread(int *count, char ***words, int wanted, int *provided) {
  return PMPI_Init_thread(count, words, getenv("MOCK_SINGLE") ? MPI_THREAD_SINGLE : wanted,
                          provided);
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks) {
  return fails(__func__) ? MPI_ERR_OTHER : PMPI_Send(data, count, type, to, tag, ranks);
}

int MPI_Allgather(const void *own, int own_count, MPI_Datatype own_type, void *all, int count,
                  MPI_Datatype type, MPI_Comm ranks) {
  enum { LONGEST_PACKET = 64 }; // spares the exchange of cores as the ranks join
  if (count <= LONGEST_PACKET && fails(__func__)) return MPI_ERR_OTHER;
  return PMPI_Allgather(own, own_count, own_type, all, count, type, ranks);
}
// NOLINTEND(*-parameter-name)
