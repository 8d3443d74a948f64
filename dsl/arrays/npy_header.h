// The start of a .npy file, which says what its data are.
#ifndef GS_DSL_ARRAYS_NPY_HEADER_H
#define GS_DSL_ARRAYS_NPY_HEADER_H

#include "dsl/arrays/array.h"

#include <stdio.h>

#define GS_NPY_MAGIC "\x93NUMPY"
#define GS_NPY_NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
enum { GS_NPY_MAGIC_LENGTH = 6 };

// A field as the file stores it.
typedef struct gs_npy_column {
  const char *name; // NULL in an array of plain numbers
  char kind;        // 'b', 'i', 'u' or 'f'
  int size;
  bool is_swapped;
  int64_t offset;
  gs_element element; // the nearest type that holds it
} gs_npy_column;

typedef struct gs_npy_header {
  int rank;
  int64_t shape[GS_ARRAY_MAX_RANK];
  bool is_fortran_order;
  int column_count;
  gs_npy_column *columns;
  int64_t record_size;
} gs_npy_header;

// Leaves the file at its data. What the header points to is left on the Lua stack.
gs_npy_header gs_npy_read_header(lua_State *L, FILE *file, const char *path);

// Reads exactly `size` bytes, or fails.
void gs_npy_read_bytes(lua_State *L, FILE *file, const char *path, void *bytes, size_t size);

#endif
