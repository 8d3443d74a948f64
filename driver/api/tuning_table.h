#ifndef GS_DRIVER_API_TUNING_TABLE_H
#define GS_DRIVER_API_TUNING_TABLE_H

#include "driver/api/result.h"

// For a run that has the member "tuning".
const char *gs_tuning_table(gs_context *context, gs_datum *run);

#endif
