// Repeating a pattern of bytes, for fills.
#ifndef GS_RUNTIME_PATTERN_H
#define GS_RUNTIME_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

// Whether the pattern is its first `period` bytes over and over.
bool gs_pattern_has_period(const void *pattern, size_t pattern_size, size_t period);

// A fill writes a tile, a run of whole patterns small enough to stay in cache, and copies that.
// This is the tile's size in bytes: at least one pattern, and at most `count`.
size_t gs_pattern_tile_size(size_t pattern_size, size_t count);
void gs_pattern_write_tile(void *tile, size_t tile_size, const void *pattern, size_t pattern_size);

#endif
