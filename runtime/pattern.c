#include "runtime/pattern.h"

#include <string.h>

enum { TILE_BYTES = 32 * 1024 };

bool gs_pattern_has_period(const void *pattern, size_t pattern_size, size_t period) {
  return pattern_size % period == 0 &&
         memcmp(pattern, (const char *)pattern + period, pattern_size - period) == 0;
}

size_t gs_pattern_tile_size(size_t pattern_size, size_t count) {
  size_t copies = pattern_size < TILE_BYTES ? TILE_BYTES / pattern_size : 1;
  return (copies < count ? copies : count) * pattern_size;
}

void gs_pattern_write_tile(void *tile, size_t tile_size, const void *pattern, size_t pattern_size) {
  memcpy(tile, pattern, pattern_size);
  for (size_t done = pattern_size; done < tile_size; done *= 2)
    memcpy((char *)tile + done, tile, done < tile_size - done ? done : tile_size - done);
}
