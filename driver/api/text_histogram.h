// Histograms as rows of the table of results. They are plain UTF-8 text, on a terminal or not.
#ifndef GS_DRIVER_API_TEXT_HISTOGRAM_H
#define GS_DRIVER_API_TEXT_HISTOGRAM_H

#include "driver/api/histogram.h"
#include "driver/api/readable.h"

// Adds a row for each bin or, for a large array of histograms, for each histogram. Returns what to
// say above them.
const char *gs_text_histogram_add(gs_context *context, gs_rows *rows,
                                  const gs_histograms *histograms);

#endif
