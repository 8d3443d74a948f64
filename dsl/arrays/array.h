// Typed and record arrays: the storage behind gs.array, as a Lua userdata.
#ifndef GS_DSL_ARRAYS_ARRAY_H
#define GS_DSL_ARRAYS_ARRAY_H

#include "support/context.h"
#include "support/element.h"
#include "support/number.h"

#include <lua.h>
#include <stddef.h>

enum { GS_ARRAY_MAX_RANK = 8, GS_ARRAY_ALIGNMENT = 256 };

// Index i, counted from 0, lies (i / tile) * outer + (i % tile) * inner bytes along its axis.
// An axis that is not cut up has a tile of 1.
typedef struct gs_stride {
  int64_t tile, outer, inner;
} gs_stride;

// `offset` and all strides are multiples of the element's size.
typedef struct gs_array_field {
  const char *name; // NULL in an array of plain numbers, which has one field
  gs_element element;
  int64_t offset;
  gs_stride strides[GS_ARRAY_MAX_RANK];
  int64_t cell_stride; // from one cell to the next in NumPy's order; 0 where that varies
} gs_array_field;

// A copy of an array's bytes on a device. The array releases it when it is collected.
typedef struct gs_array_mirror {
  bool is_stale; // the host has written since the mirror was made
  bool is_ahead; // a kernel has written, and `pull` must run before the host looks
  void (*pull)(lua_State *L, struct gs_array_mirror *mirror, void *bytes);
  void (*pull_part)(lua_State *L, struct gs_array_mirror *mirror, void *to, size_t offset,
                    size_t size);
  // Begins an operation on its device, or gives NULL. See bulk/worker.h.
  struct gs_worker *(*worker)(lua_State *L, struct gs_array_mirror *mirror);
  void (*release)(struct gs_array_mirror *mirror);
} gs_array_mirror;

typedef struct gs_array {
  int rank;
  int64_t shape[GS_ARRAY_MAX_RANK];
  int64_t cells;
  int field_count;
  gs_array_field *fields;
  const char *layout; // as reports show it: "aos", "soa", "aosoa(4)", "tiled(8, 8)"
  size_t size;        // in bytes, a multiple of 256
  void *bytes;        // use gs_array_read or gs_array_write, which mind the mirror
  gs_array_mirror *mirror;
  int64_t writes;                 // grows whenever its contents may have changed
  bool was_read;                  // whether gs_array_read or gs_array_write has given them out
  struct gs_array_memory *memory; // NULL until the host looks, if a device has made the array
  int64_t glimpsed_writes;        // since `writes` was this,
  int glimpses;                   // so many single cells have been fetched from the device
  // In a gs.layout there are no strides: cell c's record starts at places[c] * record_size.
  const uint32_t *places;
  int64_t record_size;
  struct gs_array_memory *places_memory;
} gs_array;

// NULL if the value at `index` is no array. An input that a run has given another array is that
// array, until the run ends.
gs_array *gs_array_test(lua_State *L, int index);
// Of the array at `index`: changes whenever its contents may have, by a write or a stand-in.
int64_t gs_array_revision(lua_State *L, int index);
// Whether its first extent has a part in its other strides, or in its fields' offsets.
bool gs_array_is_by_columns(const gs_array *array);

// Pushes the gpusim.Order of the array at `index`, which is nil unless it has `places`.
void gs_array_push_order(lua_State *L, int index);

// Pushes a zeroed array of plain numbers in NumPy's order.
gs_array *gs_array_push(lua_State *L, gs_element element, int rank, const int64_t *shape);

const void *gs_array_read(lua_State *L, gs_array *array);
void *gs_array_write(lua_State *L, gs_array *array);
// For a look from which nothing is kept, so that it need not count in `was_read`.
const void *gs_array_peek(lua_State *L, gs_array *array);

// A view of the same cells that outlives the array and its Lua state, until it is released. Call
// gs_array_read first.
gs_array *gs_array_retain(gs_context *context, const gs_array *array);
void gs_array_release(gs_array *view);

// Both copy a field from or to cells in NumPy's order that lie `stride` bytes apart. The first
// returns whether any cell changed; if none did, a device's copy stays valid. Call gs_array_read
// before the second.
bool gs_array_import(lua_State *L, gs_array *array, int field, const void *cells, size_t stride);
void gs_array_export(const gs_array *array, int field, void *cells, size_t stride);

// Where a field of a cell lies, in bytes. Cells count from 0 in NumPy's order.
int64_t gs_array_locate(const gs_array *array, int field, int64_t cell);

// The number in a field of a cell. Call gs_array_read first.
gs_number gs_array_number(const gs_array *array, int field, int64_t cell);

// Over all cells of a field; call gs_array_read first. A sum of floats is compensated, and one of
// integers is exact for as long as it fits. The extremes need a cell, and are NaN if any cell is.
gs_number gs_array_total(const gs_array *array, int field);
gs_number gs_array_extreme(const gs_array *array, int field, bool greatest);

// The methods a:get(i, ...) and a:set(i, ..., v), and #a. The partial evaluator knows them by
// address.
int gs_array_length(lua_State *L);
int gs_array_get(lua_State *L);
int gs_array_set(lua_State *L);

// Opens the module "gpusim.native.arrays".
int gs_open_arrays(lua_State *L);

#endif
