// A result's optional field `plot`, which gives labels, units, extents and the scale.
#ifndef GS_DRIVER_API_PICTURES_HINTS_H
#define GS_DRIVER_API_PICTURES_HINTS_H

#include "driver/api/pictures/plot.h"

// The record's `plot` if that is a table, or the boolean false, which asks for no picture.
gs_datum *gs_hints_find(gs_datum *record);

// `plot` must still have all its axes. Returns NULL, or leaves it alone and says what is wrong.
const char *gs_hints_apply(gs_context *context, gs_datum *hints, gs_plot *plot);

#endif
