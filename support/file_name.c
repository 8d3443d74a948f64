#include "support/file_name.h"

#include "support/text.h"

#include <string.h>

// A leading dot would hide the file. The other characters are those that some system forbids.
const char *gs_file_stem(gs_context *context, const char *name) {
  gs_text text = {.context = context};
  for (const char *next = name; *next; next++) {
    unsigned char byte = (unsigned char)*next;
    bool is_unsafe =
        byte < ' ' || strchr("%/\\:*?\"<>|\x7f", byte) || (byte == '.' && next == name);
    gs_text_format(&text, is_unsafe ? "%%%02X" : "%c", byte);
  }
  return gs_text_string(&text);
}
