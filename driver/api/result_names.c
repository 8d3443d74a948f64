#include "driver/api/result_names.h"
#include "support/file_name.h"

#include <string.h>

const char *gs_result_member_stem(gs_context *context, gs_datum *parent, int index,
                                  const char *stem) {
  const char *name = parent->members.items[index]->name;
  if (!name) return gs_format(context, "%s.%d", stem, index + 1);
  if (strcmp(name, "value") == 0 && !parent->is_record_array) return stem;
  return gs_format(context, "%s.%s", stem, gs_file_stem(context, name));
}
