// Where operations on whole arrays run: on the host, or on the GPU that has their array.
#ifndef GS_DSL_ARRAYS_BULK_WORKER_H
#define GS_DSL_ARRAYS_BULK_WORKER_H

#include "dsl/arrays/array_private.h"
#include "templates/bulk/tasks.h"

#define GS_STEP_ENUM(name, type) GS_STEP_##name,
typedef enum gs_bulk_step { GS_BULK_STEPS(GS_STEP_ENUM) GS_STEP_COUNT } gs_bulk_step;
#undef GS_STEP_ENUM

// Addresses are the worker's own. Calls take effect in their order, and raise Lua's errors.
typedef struct gs_worker {
  char *(*place)(lua_State *L, struct gs_worker *self, gs_array *array, bool is_written);
  // Pushes an array, all of whose cells the operation will write.
  gs_array *(*push)(lua_State *L, struct gs_worker *self, const gs_array_plan *plan);
  // Memory until the operation ends, whose first 8 bytes are 0 if it is no longer. It may push.
  void *(*scratch)(lua_State *L, struct gs_worker *self, size_t bytes);
  void (*run)(lua_State *L, struct gs_worker *self, gs_bulk_step step, const void *arguments,
              size_t size);
  // `answer` waits for the word that was asked for last, but not for the steps since.
  void (*ask)(lua_State *L, struct gs_worker *self, const void *word);
  gs_word (*answer)(lua_State *L, struct gs_worker *self, const void *word);
  void (*finish)(lua_State *L, struct gs_worker *self);
} gs_worker;

#define GS_RUN_STEP(L, worker, name, arguments)                                                    \
  (worker)->run(L, worker, GS_STEP_##name, &(arguments), sizeof(arguments))

// Begins an operation. It runs on the GPU of the first of these arrays that lies on one. NULLs
// are skipped. It may push values.
gs_worker *gs_worker_for(lua_State *L, gs_array *const *arrays, int count);

#endif
