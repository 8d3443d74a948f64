// Strings between MPI ranks. A call that fails raises an error, whichever handler the program that
// embeds gpusim has chosen for its own communicators.
#include "engine/native/modules.h"
#include "engine/native/mpi_library.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>

// Its own communicator keeps these messages apart from those of a program that embeds gpusim.
typedef struct rank_group {
  gs_mpi mpi;
  gs_mpi_handle ranks;
} rank_group;

static void check(lua_State *L, const gs_mpi *mpi, int code, const char *function) {
  if (code == 0) return;
  char text[GS_MPI_LONGEST_ERROR + 1] = "";
  int is_started = 0;
  bool has_text = mpi->MPI_Initialized(&is_started) == 0 && is_started &&
                  mpi->MPI_Error_string(code, text, &(int){0}) == 0;
  gs_native_fail(L, has_text ? lua_pushfstring(L, "%s failed: %s", function, text)
                             : lua_pushfstring(L, "%s failed with code %d", function, code));
}

#define CALL(L, mpi, function, ...) check(L, mpi, (mpi)->function(__VA_ARGS__), #function)

// The cores that this rank may use, divided among the ranks of its node that may use them too.
static int own_cores(lua_State *L, const gs_mpi *mpi, gs_mpi_handle node) {
  int neighbours = 0;
  CALL(L, mpi, MPI_Comm_size, node, &neighbours);
  cpu_set_t own;
  cpu_set_t *all = lua_newuserdatauv(L, (size_t)neighbours * sizeof own, 0);
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof own, &own);
  CALL(L, mpi, MPI_Allgather, &own, sizeof own, mpi->byte, all, sizeof own, mpi->byte, node);
  int sharers = 0;
  for (int i = 0; i < neighbours; i++) {
    CPU_AND(&all[i], &all[i], &own);
    sharers += CPU_COUNT(&all[i]) > 0;
  }
  lua_pop(L, 1);
  return sharers > 0 && CPU_COUNT(&own) > sharers ? CPU_COUNT(&own) / sharers : 1;
}

// Returns whether it was this call that started it.
static bool start_mpi(lua_State *L, const gs_mpi *mpi, int *thread_level) {
  int was_started = 0;
  int has_ended = 0;
  CALL(L, mpi, MPI_Initialized, &was_started);
  CALL(L, mpi, MPI_Finalized, &has_ended);
  if (has_ended) gs_native_fail(L, "this program has already called MPI_Finalize");
  if (was_started)
    CALL(L, mpi, MPI_Query_thread, thread_level);
  else
    CALL(L, mpi, MPI_Init_thread, NULL, NULL, GS_MPI_THREAD_FUNNELED, thread_level);
  return !was_started;
}

static void check_calling_thread(lua_State *L, const gs_mpi *mpi, int thread_level) {
  int is_main = 0;
  CALL(L, mpi, MPI_Is_thread_main, &is_main);
  if (!is_main && thread_level < GS_MPI_THREAD_SERIALIZED)
    gs_native_fail(L, "only the thread that started MPI may call it: run the model on that thread, "
                      "or ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
}

static int join(lua_State *L) {
  rank_group *group = gs_new_userdata(L, sizeof *group, "gpusim.Ranks", NULL);
  gs_mpi *mpi = &group->mpi;
  gs_mpi_handle *ranks = &group->ranks;
  gs_status status;
  if (!gs_mpi_open(mpi, &status)) gs_native_fail(L, status.message);
  int thread_level = GS_MPI_THREAD_SINGLE;
  bool has_started = start_mpi(L, mpi, &thread_level);
  check_calling_thread(L, mpi, thread_level);
  CALL(L, mpi, MPI_Comm_dup, mpi->world, ranks);
  CALL(L, mpi, MPI_Comm_set_errhandler, *ranks, mpi->errors_return);
  int rank = 0;
  int count = 0;
  int rank_on_node = 0;
  int count_on_node = 0;
  gs_mpi_handle node = 0;
  CALL(L, mpi, MPI_Comm_rank, *ranks, &rank);
  CALL(L, mpi, MPI_Comm_size, *ranks, &count);
  if (!gs_mpi_check_size(mpi, count, &status)) gs_native_fail(L, status.message);
  CALL(L, mpi, MPI_Comm_split_type, *ranks, mpi->shared_split, rank, mpi->no_info, &node);
  CALL(L, mpi, MPI_Comm_rank, node, &rank_on_node);
  CALL(L, mpi, MPI_Comm_size, node, &count_on_node);
  int cores = own_cores(L, mpi, node);
  CALL(L, mpi, MPI_Comm_free, &node);
  lua_pushinteger(L, rank);
  lua_pushinteger(L, count);
  lua_pushinteger(L, rank_on_node);
  lua_pushinteger(L, count_on_node);
  lua_pushinteger(L, cores);
  lua_pushboolean(L, has_started);
  lua_pushboolean(L, thread_level < GS_MPI_THREAD_FUNNELED); // gpusim's own threads never call MPI
  return 8;
}

static rank_group *group_argument(lua_State *L) {
  return luaL_checkudata(L, 1, "gpusim.Ranks");
}

static const char *text_argument(lua_State *L, int index, int *size) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, index, &length);
  luaL_argcheck(L, length <= INT_MAX, index, "too long");
  *size = (int)length;
  return text;
}

// Only now may the process's exit wait for the other ranks: before, they could be waiting for it.
static int leave(lua_State *L) {
  rank_group *group = group_argument(L);
  const gs_mpi *mpi = &group->mpi;
  CALL(L, mpi, MPI_Comm_free, &group->ranks);
  if (lua_toboolean(L, 2) && atexit(gs_mpi_finalize) != 0) gs_mpi_finalize();
  return 0;
}

static int abort_all(lua_State *L) {
  const rank_group *group = group_argument(L);
  group->mpi.MPI_Abort(group->ranks, 1);
  return 0;
}

static int gather(lua_State *L) {
  rank_group *group = group_argument(L);
  const gs_mpi *mpi = &group->mpi;
  int size = 0;
  int count = 0;
  const char *own = text_argument(L, 2, &size);
  CALL(L, mpi, MPI_Comm_size, group->ranks, &count);
  luaL_Buffer buffer;
  char *all = luaL_buffinitsize(L, &buffer, (size_t)size * (size_t)count);
  CALL(L, mpi, MPI_Allgather, own, size, mpi->byte, all, size, mpi->byte, group->ranks);
  luaL_pushresultsize(&buffer, (size_t)size * (size_t)count);
  return 1;
}

static int broadcast(lua_State *L) {
  rank_group *group = group_argument(L);
  const gs_mpi *mpi = &group->mpi;
  gs_mpi_handle ranks = group->ranks;
  int root = (int)luaL_checkinteger(L, 2);
  int size = 0;
  const char *text = lua_isnoneornil(L, 3) ? NULL : text_argument(L, 3, &size);
  CALL(L, mpi, MPI_Bcast, &size, 1, mpi->integer, root, ranks);
  if (text) {
    CALL(L, mpi, MPI_Bcast, (void *)text, size, mpi->byte, root, ranks);
    return 1;
  }
  luaL_Buffer buffer;
  CALL(L, mpi, MPI_Bcast, luaL_buffinitsize(L, &buffer, (size_t)size), size, mpi->byte, root,
       ranks);
  luaL_pushresultsize(&buffer, (size_t)size);
  return 1;
}

static int send_text(lua_State *L) {
  rank_group *group = group_argument(L);
  const gs_mpi *mpi = &group->mpi;
  int size = 0;
  const char *text = text_argument(L, 3, &size);
  CALL(L, mpi, MPI_Send, text, size, mpi->byte, (int)luaL_checkinteger(L, 2), 0, group->ranks);
  return 0;
}

static int receive_text(lua_State *L) {
  rank_group *group = group_argument(L);
  const gs_mpi *mpi = &group->mpi;
  gs_mpi_handle ranks = group->ranks;
  int sender = (int)luaL_checkinteger(L, 2);
  int size = 0;
  gs_mpi_status status;
  CALL(L, mpi, MPI_Probe, sender, 0, ranks, &status);
  CALL(L, mpi, MPI_Get_count, &status, mpi->byte, &size);
  luaL_Buffer buffer;
  CALL(L, mpi, MPI_Recv, luaL_buffinitsize(L, &buffer, (size_t)size), size, mpi->byte, sender, 0,
       ranks, &status);
  luaL_pushresultsize(&buffer, (size_t)size);
  return 1;
}

const luaL_Reg gs_mpi_functions[] = {{"join_ranks", join},       {"leave_ranks", leave},
                                     {"abort_ranks", abort_all}, {"gather", gather},
                                     {"broadcast", broadcast},   {"send", send_text},
                                     {"receive", receive_text},  {0}};
