// NumPy's .npy files.
#ifndef GS_DSL_ARRAYS_NPY_H
#define GS_DSL_ARRAYS_NPY_H

#include "dsl/arrays/array.h"

#include <stdio.h>

enum { GS_NPY_ALL_FIELDS = -1 };

// Pushes the file's array in the layout "aos", or raises a message that starts with `path`.
gs_array *gs_npy_push(lua_State *L, FILE *file, const char *path);

// Writes the array, or one of its fields as an array of numbers. Call gs_array_read first.
// Returns 0 or an errno.
int gs_npy_save(const gs_array *array, int field, const char *path);

#endif
