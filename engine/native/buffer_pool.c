#include "engine/native/buffer_pool.h"

#include "engine/native/device.h"
#include "engine/native/modules.h"

#include <stdlib.h>

// Only Lua's collector can tell that an array is no longer used. It runs after so many arrays or
// bytes, which bounds both its cost and the memory that garbage holds.
enum { ARRAYS_A_COLLECTION = 64, SMALLEST_BUFFER = 1 << 16, COLLECTIONS_TO_KEEP = 4 };
static const size_t BYTES_A_COLLECTION = (size_t)3 << 29;

typedef struct gs_pooled {
  struct gs_pooled *next;
  gs_buffer *buffer;
  size_t bytes;
  int64_t operation; // that took it last
  int collections;   // since then
} pooled;

static bool is_free(const gs_buffer_pool *pool, const pooled *each) {
  return each->operation != pool->operation && !gs_buffer_is_shared(each->buffer);
}

static pooled *best_fit(const gs_buffer_pool *pool, size_t bytes) {
  pooled *best = NULL;
  for (pooled *each = pool->buffers; each; each = each->next)
    if (each->bytes >= bytes && each->bytes / 2 < bytes && is_free(pool, each) &&
        (!best || each->bytes < best->bytes))
      best = each;
  return best;
}

static void drop(pooled **link) {
  pooled *dropped = *link;
  *link = dropped->next;
  gs_buffer_release(dropped->buffer);
  free(dropped);
}

static void drop_free(gs_buffer_pool *pool, int least_collections) {
  for (pooled **link = &pool->buffers; *link;) {
    if (is_free(pool, *link) && (*link)->collections >= least_collections) {
      drop(link);
    } else {
      (*link)->collections += (*link)->collections < COLLECTIONS_TO_KEEP;
      link = &(*link)->next;
    }
  }
}

static void collect(lua_State *L, gs_buffer_pool *pool) {
  drop_free(pool, COLLECTIONS_TO_KEEP);
  lua_gc(L, LUA_GCCOLLECT);
  pool->taken_count = 0;
  pool->taken_bytes = 0;
}

static pooled *add(lua_State *L, gs_buffer_pool *pool, gs_device *device, size_t bytes) {
  bytes += bytes / 16; // since a population's size varies a little
  gs_buffer *buffer = gs_allocate_on_device(L, device, bytes);
  pooled *added = malloc(sizeof *added);
  if (!added) {
    gs_buffer_release(buffer);
    gs_native_fail(L, "out of memory");
  }
  *added = (pooled){pool->buffers, buffer, .bytes = bytes};
  return pool->buffers = added;
}

gs_buffer *gs_pool_take(lua_State *L, gs_buffer_pool *pool, gs_device *device, size_t bytes,
                        bool is_for_array) {
  if (bytes < SMALLEST_BUFFER) bytes = SMALLEST_BUFFER;
  pooled *found = best_fit(pool, bytes);
  if (!found &&
      (pool->taken_count >= ARRAYS_A_COLLECTION || pool->taken_bytes >= BYTES_A_COLLECTION)) {
    collect(L, pool);
    found = best_fit(pool, bytes);
  }
  if (!found) found = add(L, pool, device, bytes);
  found->operation = pool->operation;
  found->collections = 0;
  pool->taken_count += is_for_array;
  pool->taken_bytes += is_for_array ? bytes : 0;
  return found->buffer;
}

void gs_pool_trim(gs_buffer_pool *pool) {
  drop_free(pool, 0);
}

void gs_pool_close(gs_buffer_pool *pool) {
  while (pool->buffers) drop(&pool->buffers);
}
