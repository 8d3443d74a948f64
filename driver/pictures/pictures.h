// Draws a run's results as PNG files.
#ifndef GS_DRIVER_PICTURES_PICTURES_H
#define GS_DRIVER_PICTURES_PICTURES_H

#include "driver/result.h"

// Returns a remark for the user, or NULL. Throws if a file cannot be written.
const char *gs_pictures_write(gs_context *context, gs_datum *run, const char *folder);

#endif
