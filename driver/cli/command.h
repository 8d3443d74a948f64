// What the commands share: help, messages and exit statuses.
#ifndef GS_DRIVER_CLI_COMMAND_H
#define GS_DRIVER_CLI_COMMAND_H

#include "driver/cli/options.h"

typedef struct gs_command {
  const char *name;
  const char *summary;
  const gs_option *options;
  // Says itself what went wrong.
  gpusim_status (*act)(gpusim_session *session, const gs_arguments *arguments);
} gs_command;

// Returns the exit status.
int gs_command_main(const gs_command *command, char *const *argv);
// The same for a command that reads its words itself.
typedef gpusim_status gs_command_body(gpusim_session *session, char *const *argv, const void *data);
int gs_command_serve(const char *name, gs_command_body *body, char *const *argv, const void *data);

// Both print a message to stderr and return `status`. The second prints the session's error, if
// any.
gpusim_status gs_command_fail(const char *name, gpusim_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
gpusim_status gs_command_conclude(const char *name, const gpusim_session *session);

// Prints the session's JSON or its table, if it has one.
void gs_command_print_result(const gpusim_session *session, const gs_arguments *arguments);

#endif
