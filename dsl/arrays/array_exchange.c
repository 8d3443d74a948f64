// Copies between arrays and memory that is not theirs. Only what differs is written, so that
// unchanged cells need no new upload, and zeros take no memory.
#include "dsl/arrays/array_private.h"

#include <lauxlib.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 16 };

static bool update(char *target, const char *source, size_t size) {
  bool has_changed = false;
  for (size_t done = 0; done < size; done += PIECE_BYTES) {
    size_t piece = size - done < PIECE_BYTES ? size - done : PIECE_BYTES;
    if (memcmp(target + done, source + done, piece) == 0) continue;
    memcpy(target + done, source + done, piece);
    has_changed = true;
  }
  return has_changed;
}

// The cells of a field, as runs that are unbroken both in the array and at `stride`.
typedef struct runs {
  int64_t count;
  size_t bytes;
} runs;

static runs find_runs(const gs_array *array, int field, size_t stride) {
  size_t size = (size_t)gs_elements[array->fields[field].element].size;
  bool is_packed = stride == size && (size_t)array->fields[field].cell_stride == size;
  return is_packed && array->cells > 0 ? (runs){1, size * (size_t)array->cells}
                                       : (runs){array->cells, size};
}

bool gs_array_import(lua_State *L, gs_array *array, int field, const void *cells, size_t stride) {
  gs_array_peek(L, array);
  runs runs = find_runs(array, field, stride);
  bool has_changed = false;
  for (int64_t i = 0; i < runs.count; i++)
    has_changed |= update((char *)array->bytes + gs_array_locate(array, field, i),
                          (const char *)cells + i * stride, runs.bytes);
  if (has_changed) gs_array_write(L, array);
  return has_changed;
}

void gs_array_export(const gs_array *array, int field, void *cells, size_t stride) {
  runs runs = find_runs(array, field, stride);
  for (int64_t i = 0; i < runs.count; i++)
    update((char *)cells + i * stride, (char *)array->bytes + gs_array_locate(array, field, i),
           runs.bytes);
}

// assign(target, source)
int gs_array_assign(lua_State *L) {
  gs_array *target = gs_array_self(L), *source = gs_array_test(L, 2);
  luaL_argcheck(L, source && source->size == target->size, 2, "an array of the same size expected");
  const void *cells = gs_array_read(L, source);
  if (!target->bytes) gs_array_peek(L, target);
  bool was_ahead = target->mirror && target->mirror->is_ahead; // which is not worth a download
  if (was_ahead) target->mirror->is_ahead = false;
  if (update(target->bytes, cells, target->size) || was_ahead) gs_array_write(L, target);
  return 0;
}
