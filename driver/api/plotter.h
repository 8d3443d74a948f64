// Has the Python package draw a run's pictures, in a process of its own.
#ifndef GS_DRIVER_API_PLOTTER_H
#define GS_DRIVER_API_PLOTTER_H

#include "driver/api/result.h"

typedef struct gs_plotter {
  const char *python, *package;
} gs_plotter;

// Throws unless there is the package, and a Python with NumPy and matplotlib.
gs_plotter gs_plotter_find(gs_context *context);

// The run's arrays must have been written to the folder. `tell` gets notes and warnings. It throws
// if a file cannot be written, but only warns if Python fails, so that the results are not lost.
void gs_plotter_draw(gs_context *context, gs_plotter plotter, gs_datum *run,
                     gs_result_folder folder, void (*tell)(void *data, const char *text),
                     void *data);

#endif
