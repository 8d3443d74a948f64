// What the parts of a result are called in the output folder.
#ifndef GS_DRIVER_API_RESULT_NAMES_H
#define GS_DRIVER_API_RESULT_NAMES_H

#include "driver/api/result.h"

// The file name, without its ending, of a member of `parent`, whose own is `stem`. For a `value`
// that is `stem` itself.
const char *gs_result_member_stem(gs_context *context, gs_datum *parent, int index,
                                  const char *stem);

#endif
