#include "driver/cli/command.h"

#include "driver/api/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 33 };

gpusim_status gs_command_fail(const char *name, gpusim_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  fprintf(stderr, "%s: ", name);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  if (status == GPUSIM_USAGE) fprintf(stderr, "Try '%s --help'.\n", name);
  return status;
}

gpusim_status gs_command_conclude(const char *name, const gpusim_session *session) {
  gpusim_status status = gpusim_error_kind(session);
  if (status == GPUSIM_USAGE || status == GPUSIM_STOPPED)
    return gs_command_fail(name, status, "%s", gpusim_error(session));
  // Without the command's name, so that editors find "file:line:column" at the start.
  if (status == GPUSIM_FAILED) fprintf(stderr, "%s\n", gpusim_error(session));
  return status;
}

void gs_command_print_result(const gpusim_session *session, const gs_arguments *arguments) {
  const char *text =
      arguments->given[GS_OPTION_JSON] ? gpusim_json(session) : gpusim_table(session);
  if (text) fputs(text, stdout);
  fflush(stdout); // before any message; gs_command_main looks for a failure
}

static void print_help(const gs_command *command) {
  printf("Usage: %s MODEL.lua [OPTION]...\n%s\n\n", command->name, command->summary);
  for (const gs_option *option = command->options; option->name; option++) {
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s %s", option->name, option->value_name ? option->value_name : "");
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
  }
  printf("\nExit status: 0 done, 1 the model or the run failed, 2 wrong usage,\n"
         "128 + N stopped by signal N.\n");
}

static void print_note(void *data, const char *text) {
  (void)data;
  fprintf(stderr, "%s\n", text);
}

static gpusim_status dispatch(gpusim_session *session, char *const *argv, const void *data) {
  const gs_command *command = data;
  gs_arguments arguments;
  if (!gs_options_parse(command->options, argv, session, &arguments))
    return gs_command_fail(command->name, GPUSIM_USAGE, "%s", arguments.problem);
  if (arguments.given[GS_OPTION_HELP])
    print_help(command);
  else if (arguments.given[GS_OPTION_VERSION])
    printf("%s %s\n", command->name, gpusim_version());
  else
    return command->act(session, &arguments);
  return GPUSIM_OK;
}

int gs_command_serve(const char *name, gs_command_body *body, char *const *argv, const void *data) {
  gpusim_session *session = gpusim_new();
  if (!session) return gs_command_fail(name, GPUSIM_FAILED, "out of memory");
  session->may_exit = true;
  gpusim_on_note(session, print_note, NULL);
  gpusim_status status = body(session, argv, data);
  if (fflush(stdout) != 0 || ferror(stdout))
    status = gs_command_fail(name, GPUSIM_FAILED, "cannot write to standard output: %s",
                             strerror(errno));
  gpusim_free(session);
  return status;
}

int gs_command_main(const gs_command *command, char *const *argv) {
  return gs_command_serve(command->name, dispatch, argv, command);
}
