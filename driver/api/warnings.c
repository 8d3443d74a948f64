#include "driver/api/warnings.h"

#include "driver/api/gpusim.h"
#include "support/text.h"

#include <jansson.h>
#include <string.h>

bool gpusim_is_warning(const char *note) {
  static const char MARK[] = "warning: ";
  const char *mark = memmem(note, strcspn(note, "\n"), MARK, strlen(MARK));
  return mark && (mark == note || (mark - note > 2 && strncmp(mark - 2, ": ", 2) == 0));
}

// A warning may name a path, whose bytes need not be UTF-8.
static const char *as_utf8(gs_context *context, const char *note) {
  json_t *checked = json_string(note);
  bool is_valid = checked;
  json_decref(checked);
  gs_text text = {.context = context};
  for (; *note; note++) {
    if (is_valid || (unsigned char)*note < 0x80)
      gs_text_add_bytes(&text, note, 1);
    else
      gs_text_add(&text, "\uFFFD");
  }
  return gs_text_string(&text);
}

typedef struct addition {
  gs_warnings *warnings;
  const char *note;
} addition;

static void keep(void *data) {
  gs_warnings *warnings = ((addition *)data)->warnings;
  const char *text = as_utf8(&warnings->context, ((addition *)data)->note);
  GS_EACH(known, warnings->texts) {
    if (strcmp(*known, text) == 0) return;
  }
  GS_PUSH(&warnings->context, warnings->texts, text);
}

void gs_warnings_add(gs_warnings *warnings, const char *note) {
  if (gpusim_is_warning(note)) gs_protect(&warnings->context, keep, &(addition){warnings, note});
}

void gs_warnings_add_all(gs_warnings *warnings, const gs_warnings *others) {
  GS_EACH(text, others->texts) gs_warnings_add(warnings, *text);
}

void gs_warnings_clear(gs_warnings *warnings) {
  gs_context_free(&warnings->context);
  *warnings = (gs_warnings){0};
}
