// Reads a command line into a session's settings.
#ifndef GS_DRIVER_CLI_OPTIONS_H
#define GS_DRIVER_CLI_OPTIONS_H

#include "driver/api/gpusim.h"

#include <stdbool.h>

// An option sets a gpusim_setting, or is one of these.
enum {
  GS_OPTION_DEFINE = GPUSIM_SETTING_COUNT,
  GS_OPTION_OUTPUT_FILE,
  GS_OPTION_HEADER,
  GS_OPTION_JSON,
  GS_OPTION_REPORT,
  GS_OPTION_HELP,
  GS_OPTION_VERSION,
  GS_OPTION_COUNT
};

// A list of options has at most one for each target, and ends with a zeroed one.
typedef struct gs_option {
  int target;
  const char *name;
  char letter;
  const char *value_name; // NULL for a flag
  const char *help;
} gs_option;

typedef struct gs_arguments {
  const char *model_path;
  const char *given[GS_OPTION_COUNT]; // each target's last value; "true" for a flag
  char problem[1024];
} gs_arguments;

// Returns false on wrong usage, with the message in `arguments->problem`.
bool gs_options_parse(const gs_option *options, char *const *argv, gpusim_session *session,
                      gs_arguments *arguments);

#endif
