// The caller's arrays, which supply a model's inputs.
#ifndef GS_DRIVER_API_BINDINGS_H
#define GS_DRIVER_API_BINDINGS_H

#include "driver/api/gpusim.h"
#include "support/context.h"

#include <lua.h>

// NULL is the empty list.
typedef struct gs_binding gs_binding;

// As gpusim_bind. Throws if the array is malformed.
void gs_bindings_set(gs_context *context, gs_binding **bindings, const char *name,
                     const char *field, const gpusim_array *array);
void gs_bindings_free(gs_binding **bindings);

// Pushes a table with a gpusim.Binding for each name. `bindings` must outlive the state.
void gs_bindings_push(lua_State *L, gs_binding **bindings);

#endif
