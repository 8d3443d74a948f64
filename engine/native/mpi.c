// Strings between MPI ranks. A call that fails raises an error, whichever handler the program that
// embeds gpusim has chosen for its own communicators.
#include "engine/native/modules.h"

#ifdef GS_HAVE_MPI

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>

static void check(lua_State *L, int code, const char *function) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING + 1] = "";
  int is_started = 0;
  bool has_text = MPI_Initialized(&is_started) == MPI_SUCCESS && is_started &&
                  MPI_Error_string(code, text, &(int){0}) == MPI_SUCCESS;
  gs_native_fail(L, has_text ? lua_pushfstring(L, "%s failed: %s", function, text)
                             : lua_pushfstring(L, "%s failed with code %d", function, code));
}

#define CALL(L, function, ...) check(L, function(__VA_ARGS__), #function)

// The cores that this rank may use, divided among the ranks of its node that may use them too.
static int own_cores(lua_State *L, MPI_Comm node) {
  int neighbours = 0;
  CALL(L, MPI_Comm_size, node, &neighbours);
  cpu_set_t own;
  cpu_set_t *all = lua_newuserdatauv(L, (size_t)neighbours * sizeof own, 0);
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof own, &own);
  CALL(L, MPI_Allgather, &own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, node);
  int sharers = 0;
  for (int i = 0; i < neighbours; i++) {
    CPU_AND(&all[i], &all[i], &own);
    sharers += CPU_COUNT(&all[i]) > 0;
  }
  lua_pop(L, 1);
  return sharers > 0 && CPU_COUNT(&own) > sharers ? CPU_COUNT(&own) / sharers : 1;
}

// Returns whether it was this call that started it.
static bool start_mpi(lua_State *L, int *thread_level) {
  int was_started = 0;
  int has_ended = 0;
  CALL(L, MPI_Initialized, &was_started);
  CALL(L, MPI_Finalized, &has_ended);
  if (has_ended) gs_native_fail(L, "this program has already called MPI_Finalize");
  if (was_started)
    CALL(L, MPI_Query_thread, thread_level);
  else
    CALL(L, MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, thread_level);
  return !was_started;
}

static void check_calling_thread(lua_State *L, int thread_level) {
  int is_main = 0;
  CALL(L, MPI_Is_thread_main, &is_main);
  if (!is_main && thread_level < MPI_THREAD_SERIALIZED)
    gs_native_fail(L, "only the thread that started MPI may call it: run the model on that thread, "
                      "or ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
}

static int join(lua_State *L) {
  int thread_level = MPI_THREAD_SINGLE;
  bool has_started = start_mpi(L, &thread_level);
  check_calling_thread(L, thread_level);
  // Its own communicator keeps these messages apart from those of a program that embeds gpusim.
  MPI_Comm *ranks = gs_new_userdata(L, sizeof(MPI_Comm), "gpusim.Ranks", NULL);
  CALL(L, MPI_Comm_dup, MPI_COMM_WORLD, ranks);
  CALL(L, MPI_Comm_set_errhandler, *ranks, MPI_ERRORS_RETURN);
  int rank = 0;
  int count = 0;
  int rank_on_node = 0;
  MPI_Comm node;
  CALL(L, MPI_Comm_rank, *ranks, &rank);
  CALL(L, MPI_Comm_size, *ranks, &count);
  CALL(L, MPI_Comm_split_type, *ranks, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  CALL(L, MPI_Comm_rank, node, &rank_on_node);
  int cores = own_cores(L, node);
  CALL(L, MPI_Comm_free, &node);
  lua_pushinteger(L, rank);
  lua_pushinteger(L, count);
  lua_pushinteger(L, rank_on_node);
  lua_pushinteger(L, cores);
  lua_pushboolean(L, has_started);
  lua_pushboolean(L, thread_level < MPI_THREAD_FUNNELED); // gpusim's own threads never call MPI
  return 7;
}

static MPI_Comm *ranks_argument(lua_State *L) {
  return luaL_checkudata(L, 1, "gpusim.Ranks");
}

static const char *text_argument(lua_State *L, int index, int *size) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, index, &length);
  luaL_argcheck(L, length <= INT_MAX, index, "too long");
  *size = (int)length;
  return text;
}

// The process is ending, so nobody is left to hear of a failure.
static void finalize(void) {
  int has_ended = 1;
  if (MPI_Finalized(&has_ended) == MPI_SUCCESS && !has_ended) MPI_Finalize();
}

// Only now may the process's exit wait for the other ranks: before, they could be waiting for it.
static int leave(lua_State *L) {
  CALL(L, MPI_Comm_free, ranks_argument(L));
  if (lua_toboolean(L, 2) && atexit(finalize) != 0) finalize();
  return 0;
}

static int abort_all(lua_State *L) {
  MPI_Abort(*ranks_argument(L), 1);
  return 0;
}

static int gather(lua_State *L) {
  int size = 0;
  int count = 0;
  const char *own = text_argument(L, 2, &size);
  CALL(L, MPI_Comm_size, *ranks_argument(L), &count);
  luaL_Buffer buffer;
  char *all = luaL_buffinitsize(L, &buffer, (size_t)size * (size_t)count);
  CALL(L, MPI_Allgather, own, size, MPI_BYTE, all, size, MPI_BYTE, *ranks_argument(L));
  luaL_pushresultsize(&buffer, (size_t)size * (size_t)count);
  return 1;
}

static int broadcast(lua_State *L) {
  MPI_Comm ranks = *ranks_argument(L);
  int root = (int)luaL_checkinteger(L, 2);
  int size = 0;
  const char *text = lua_isnoneornil(L, 3) ? NULL : text_argument(L, 3, &size);
  CALL(L, MPI_Bcast, &size, 1, MPI_INT, root, ranks);
  if (text) {
    CALL(L, MPI_Bcast, (void *)text, size, MPI_BYTE, root, ranks);
    return 1;
  }
  luaL_Buffer buffer;
  CALL(L, MPI_Bcast, luaL_buffinitsize(L, &buffer, (size_t)size), size, MPI_BYTE, root, ranks);
  luaL_pushresultsize(&buffer, (size_t)size);
  return 1;
}

static int send_text(lua_State *L) {
  int size = 0;
  const char *text = text_argument(L, 3, &size);
  CALL(L, MPI_Send, text, size, MPI_BYTE, (int)luaL_checkinteger(L, 2), 0, *ranks_argument(L));
  return 0;
}

static int receive_text(lua_State *L) {
  MPI_Comm ranks = *ranks_argument(L);
  int sender = (int)luaL_checkinteger(L, 2);
  int size = 0;
  MPI_Status status;
  CALL(L, MPI_Probe, sender, 0, ranks, &status);
  CALL(L, MPI_Get_count, &status, MPI_BYTE, &size);
  luaL_Buffer buffer;
  CALL(L, MPI_Recv, luaL_buffinitsize(L, &buffer, (size_t)size), size, MPI_BYTE, sender, 0, ranks,
       &status);
  luaL_pushresultsize(&buffer, (size_t)size);
  return 1;
}

const luaL_Reg gs_mpi_functions[] = {{"join_ranks", join},       {"leave_ranks", leave},
                                     {"abort_ranks", abort_all}, {"gather", gather},
                                     {"broadcast", broadcast},   {"send", send_text},
                                     {"receive", receive_text},  {0}};

#else

const luaL_Reg gs_mpi_functions[] = {{0}};

#endif
