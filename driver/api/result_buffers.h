// A run's results as a flat list of typed buffers, which outlive the Lua state.
#ifndef GS_DRIVER_API_RESULT_BUFFERS_H
#define GS_DRIVER_API_RESULT_BUFFERS_H

#include "driver/api/gpusim.h"
#include "driver/api/result.h"
#include "runtime/runtime.h"

typedef struct gs_result_buffer {
  const char *name; // NULL for a fact of the run
  const char *field;
  gs_datum *datum;
  gs_array *view;
  void *packed;             // once it is asked for, of cells that lie in another order
  const gs_array *original; // while the Lua state lasts
  gs_buffer *on_gpu;
  bool is_only_on_gpu;
} gs_result_buffer;

// The results come before the facts.
typedef GS_LIST(gs_result_buffer) gs_result_buffers;

// Also makes the tree independent of the Lua state. Free the buffers even if it throws.
void gs_result_buffers_list(gs_context *context, gs_result_buffers *buffers, gs_datum *run);
void gs_result_buffers_free(gs_result_buffers *buffers);

// Gives each array of the results a buffer on `device`, while the Lua state lasts. The keys of the
// table at the stack index `reset` are arrays that the model will not read again.
void gs_result_buffers_send(gs_context *context, gs_result_buffers *buffers, lua_State *L,
                            gs_device *device, int reset);
// Brings the tree's arrays up to date on the host.
void gs_result_buffers_fetch(gs_context *context, gs_result_buffers *buffers);

// As gpusim_result. Throws if there is no such field.
gpusim_array gs_result_buffers_find(gs_context *context, gs_result_buffers *buffers,
                                    const char *name, const char *field);
// As gpusim_result_tree.
const gpusim_node *gs_result_buffers_tree(gs_context *context, gs_result_buffers *buffers,
                                          gs_datum *run);

#endif
