// A run's results as a flat list of typed buffers, which outlive the Lua state.
#ifndef GS_DRIVER_API_RESULT_BUFFERS_H
#define GS_DRIVER_API_RESULT_BUFFERS_H

#include "driver/api/gpusim.h"
#include "driver/api/result.h"

typedef struct gs_result_buffer {
  const char *name; // NULL for a fact of the run
  const char *field;
  gs_datum *datum;
  gs_array *view;
  void *packed; // once it is asked for, of cells that lie in another order
} gs_result_buffer;

// The results come before the facts.
typedef GS_LIST(gs_result_buffer) gs_result_buffers;

// Also makes the tree independent of the Lua state. Free the buffers even if it throws.
void gs_result_buffers_list(gs_context *context, gs_result_buffers *buffers, gs_datum *run);
void gs_result_buffers_free(gs_result_buffers *buffers);

// As gpusim_result. Throws if there is no such field.
gpusim_array gs_result_buffers_find(gs_context *context, gs_result_buffers *buffers,
                                    const char *name, const char *field);

#endif
