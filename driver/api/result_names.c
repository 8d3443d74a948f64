#include "driver/api/result_names.h"
#include "support/text.h"

#include <string.h>

// A leading dot would hide the file. The other characters are those that some system forbids.
const char *gs_result_file_stem(gs_context *context, const char *name) {
  gs_text text = {.context = context};
  for (const char *next = name; *next; next++) {
    unsigned char byte = (unsigned char)*next;
    bool is_unsafe =
        byte < ' ' || strchr("%/\\:*?\"<>|\x7f", byte) || (byte == '.' && next == name);
    gs_text_format(&text, is_unsafe ? "%%%02X" : "%c", byte);
  }
  return gs_text_string(&text);
}

const char *gs_result_member_stem(gs_context *context, gs_datum *parent, int index,
                                  const char *stem) {
  const char *name = parent->members.items[index]->name;
  if (!name) return gs_format(context, "%s.%d", stem, index + 1);
  if (strcmp(name, "value") == 0 && !parent->is_record_array) return stem;
  return gs_format(context, "%s.%s", stem, gs_result_file_stem(context, name));
}
