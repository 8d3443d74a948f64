#include "driver/pictures/pictures.h"

const char *gs_pictures_write(gs_context *context, gs_datum *run, const char *folder) {
  (void)run;
  gs_throw(context, "this build cannot draw pictures into %s", folder);
}
