// What the files that implement arrays share.
#ifndef GS_DSL_ARRAYS_ARRAY_PRIVATE_H
#define GS_DSL_ARRAYS_ARRAY_PRIVATE_H

#include "dsl/arrays/array.h"

enum { GS_SHAPE_SLOT = 1, GS_FIELDS_SLOT, GS_ORDER_SLOT }; // an array's user values

typedef enum gs_array_order {
  GS_ARRAY_AOS,
  GS_ARRAY_SOA,
  GS_ARRAY_AOSOA,
  GS_ARRAY_TILED,
  GS_ARRAY_PLACED
} gs_array_order;

typedef struct gs_array_plan {
  int rank;
  int64_t shape[GS_ARRAY_MAX_RANK];
  int field_count;
  const gs_array_field *fields; // only names and elements are read
  gs_array_order order;
  int64_t tile[GS_ARRAY_MAX_RANK]; // one extent for aosoa, one for each axis for tiled
  const char *layout;
  const gs_array *places; // of a gs.layout, with the count of its places
  int64_t place_count;
} gs_array_plan;

// array.c

// Pushes a zeroed array, with its own copy of the plan's strings.
gs_array *gs_array_push_planned(lua_State *L, const gs_array_plan *plan);
// For an array whose cells a device will make. The caller gives it a mirror that is ahead.
gs_array *gs_array_push_without_memory(lua_State *L, const gs_array_plan *plan);
// It is valid while the array lives.
gs_array_plan gs_array_plan_of(const gs_array *array);
// Makes the array at `index` stand for another, which the caller keeps alive, or for itself again.
void gs_array_set_stand_in(lua_State *L, int index, gs_array *stand_in);
// The array that a method was called on.
gs_array *gs_array_self(lua_State *L);
// Raises a message without a position: the message handler adds the user's.
_Noreturn void gs_array_fail(lua_State *L, const char *format, ...) GS_PRINTF(2);
// Both push the string that they return: "{2, 3}", and a value as messages show it.
const char *gs_array_show_shape(lua_State *L, int rank, const int64_t *shape);
const char *gs_array_show_value(lua_State *L, int index);
int gs_array_collect(lua_State *L);

static inline bool gs_array_has_records(const gs_array *array) {
  return array->fields[0].name != NULL;
}

static inline int64_t gs_stride_offset(gs_stride stride, int64_t index) {
  if (stride.tile == 1) return index * stride.outer;
  return index / stride.tile * stride.outer + index % stride.tile * stride.inner;
}

// array_layout.c

// Sets the offsets and strides of `fields`. Returns the bytes that they span, as a float so that
// an absurd plan can't overflow; beyond 2^53 the strides mean nothing.
double gs_array_lay_out(const gs_array_plan *plan, gs_array_field *fields);

// The bytes of one record in "aos".
int64_t gs_array_record_size(const gs_array_plan *plan, gs_array_field *fields);

// array_cells.c

// Stores a number, or fails with the cell's indices. Call gs_array_write first.
void gs_array_put(lua_State *L, gs_array *array, int field, int64_t cell, gs_number number);
void gs_array_push_number(lua_State *L, gs_number number);
int gs_array_tolist(lua_State *L);
int gs_array_fill(lua_State *L);
int gs_array_copy(lua_State *L);

// array_arithmetic.c

int gs_array_sum(lua_State *L);
int gs_array_min(lua_State *L);
int gs_array_max(lua_State *L);
int gs_array_scale(lua_State *L);

// array_bulk.c

// The array that a method was called on, which must hold numbers in NumPy's order.
gs_array *gs_array_plain_self(lua_State *L, const char *what);
int gs_array_set_bytes(lua_State *L);
int gs_array_tobytes(lua_State *L);
int gs_array_transpose(lua_State *L);
int gs_array_add(lua_State *L);
int gs_array_untile(lua_State *L);
int gs_array_fill_box(lua_State *L);

// array_boxes.c

int gs_array_boxes(lua_State *L);

// array_neighbours.c

int gs_array_neighbours(lua_State *L);

// array_orient.c

int gs_array_orient(lua_State *L);

// array_exchange.c

int gs_array_assign(lua_State *L);

// array_places.c

int gs_array_find_places(lua_State *L);
int gs_array_unplace(lua_State *L);

// array_module.c

// Adds the metamethods to the table on top of the stack.
void gs_array_add_metamethods(lua_State *L);

#endif
