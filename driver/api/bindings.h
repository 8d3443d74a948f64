// The caller's arrays, which supply a model's inputs.
#ifndef GS_DRIVER_API_BINDINGS_H
#define GS_DRIVER_API_BINDINGS_H

#include "driver/api/gpusim.h"
#include "support/context.h"

#include <lua.h>

// Zeroed, there are none.
typedef struct gs_bindings {
  struct gs_binding *first;
  int64_t made; // numbers them
} gs_bindings;

// As gpusim_bind_with. Throws if the array is malformed.
void gs_bindings_set(gs_context *context, gs_bindings *bindings, const char *name,
                     const char *field, const gpusim_binding *given);
void gs_bindings_free(gs_bindings *bindings);

// Pushes a table with a gpusim.Binding for each name. `bindings` must outlive the state.
void gs_bindings_push(lua_State *L, gs_bindings *bindings);

#endif
