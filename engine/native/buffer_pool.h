// Device memory that is used again, since allocating it takes longer than most kernels do.
#ifndef GS_ENGINE_NATIVE_BUFFER_POOL_H
#define GS_ENGINE_NATIVE_BUFFER_POOL_H

#include "runtime/runtime.h"

#include <lua.h>

typedef struct gs_buffer_pool {
  struct gs_pooled *buffers;
  int64_t operation; // the number of the one under way
  // What arrays have taken since garbage was last collected.
  int taken_count;
  size_t taken_bytes;
} gs_buffer_pool;

// The pool keeps its own reference. The buffer is in use during this operation, and for as long as
// anyone else retains it, which an array does.
gs_buffer *gs_pool_take(lua_State *L, gs_buffer_pool *pool, gs_device *device, size_t bytes,
                        bool is_for_array);
// Frees the buffers that are not in use.
void gs_pool_trim(gs_buffer_pool *pool);
void gs_pool_close(gs_buffer_pool *pool);

#endif
