#include "codegen/line_info.h"

const char *gs_add_line_info(gs_context *context, const char *source) {
  (void)source;
  gs_throw(context, "this build cannot add line information");
}
