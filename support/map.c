#include "support/map.h"

typedef struct gs_map_entry {
  uint64_t key;
  void *value; // NULL if the entry is free
} gs_map_entry;

static const char STORED_NULL;

static gs_map_entry *find(const gs_map *map, uint64_t key) {
  size_t mask = map->capacity - 1;
  size_t at = (size_t)(((key ^ (key >> 32)) * 0x9E3779B97F4A7C15U) >> 32) & mask;
  while (map->entries[at].value && map->entries[at].key != key) at = (at + 1) & mask;
  return &map->entries[at];
}

static void grow(gs_context *context, gs_map *map) {
  gs_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
  larger.entries = GS_NEW_ARRAY(context, gs_map_entry, larger.capacity);
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].value) *find(&larger, map->entries[i].key) = map->entries[i];
  *map = larger;
}

void *gs_map_get(const gs_map *map, uint64_t key) {
  void *value = map->capacity ? find(map, key)->value : NULL;
  return value == &STORED_NULL ? NULL : value;
}

void gs_map_put(gs_context *context, gs_map *map, uint64_t key, void *value) {
  if (2 * map->count >= map->capacity) grow(context, map);
  gs_map_entry *entry = find(map, key);
  if (!entry->value) map->count++;
  *entry = (gs_map_entry){key, value ? value : (void *)&STORED_NULL};
}
