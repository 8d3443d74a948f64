// Draws a run's results as PNG files.
#ifndef GS_DRIVER_API_PICTURES_PICTURES_H
#define GS_DRIVER_API_PICTURES_PICTURES_H

#include "driver/api/result.h"

// Throws if a file cannot be written. `tell` gets each note or warning.
void gs_pictures_write(gs_context *context, gs_datum *run, gs_result_folder folder,
                       void (*tell)(void *data, const char *text), void *data);

#endif
