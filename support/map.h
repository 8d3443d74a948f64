// A hash map from 64-bit keys to pointers, in a context's arena. A zeroed map is empty.
#ifndef GS_SUPPORT_MAP_H
#define GS_SUPPORT_MAP_H

#include "support/context.h"

typedef struct gs_map {
  struct gs_map_entry *entries;
  size_t count, capacity;
} gs_map;

// NULL if the key is absent.
void *gs_map_get(const gs_map *map, uint64_t key);
void gs_map_put(gs_context *context, gs_map *map, uint64_t key, void *value);

#endif
