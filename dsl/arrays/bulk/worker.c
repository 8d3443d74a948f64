// The choice of a worker, and the host as one.
#include "dsl/arrays/bulk/worker.h"

#include <lauxlib.h>
#include <string.h>

// The host has finished with so few cells before a GPU has begun.
enum { FEW_CELLS = 4096, SCRATCH_ALIGNMENT = _Alignof(gs_keyed) };

static char *place(lua_State *L, gs_worker *self, gs_array *array, bool is_written) {
  (void)self;
  return is_written ? gs_array_write(L, array) : (char *)gs_array_read(L, array);
}

static gs_array *push(lua_State *L, gs_worker *self, const gs_array_plan *plan) {
  (void)self;
  return gs_array_push_planned(L, plan);
}

static void *scratch(lua_State *L, gs_worker *self, size_t bytes) {
  (void)self;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  char *space = lua_newuserdatauv(L, bytes + SCRATCH_ALIGNMENT, 0);
  space += -(uintptr_t)space % SCRATCH_ALIGNMENT;
  return bytes == sizeof(gs_word) ? memset(space, 0, bytes) : space;
}

// The copy of the arguments is one that no task's store can alias.
#define DEFINE_LOOP(name, type)                                                                    \
  static void name##_loop(const void *arguments) {                                                 \
    const type step = *(const type *)arguments;                                                    \
    for (i64 task = 0; task < step.tasks; task++) gs_##name##_task(&step, task);                   \
  }
GS_BULK_STEPS(DEFINE_LOOP)

static void run(lua_State *L, gs_worker *self, gs_bulk_step step, const void *arguments,
                size_t size) {
  (void)L, (void)self, (void)size;
#define NAME_LOOP(name, type) name##_loop,
  static void (*const loops[])(const void *) = {GS_BULK_STEPS(NAME_LOOP)};
  loops[step](arguments);
}

static void ask(lua_State *L, gs_worker *self, const void *word) {
  (void)L, (void)self, (void)word;
}

static gs_word answer(lua_State *L, gs_worker *self, const void *word) {
  (void)L, (void)self;
  return *(const gs_word *)word;
}

static void finish(lua_State *L, gs_worker *self) {
  (void)L, (void)self;
}

gs_worker *gs_worker_for(lua_State *L, gs_array *const *arrays, int count) {
  static const gs_worker HOST = {place, push, scratch, run, ask, answer, finish};
  for (int i = 0; i < count; i++) {
    gs_array_mirror *mirror = arrays[i] ? arrays[i]->mirror : NULL;
    if (!mirror || mirror->is_stale || (!mirror->is_ahead && arrays[i]->cells <= FEW_CELLS))
      continue;
    gs_worker *worker = mirror->worker(L, mirror);
    if (worker) return worker;
  }
  return (gs_worker *)&HOST;
}
