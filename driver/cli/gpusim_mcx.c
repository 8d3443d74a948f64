// gpusim-mcx: MCX's command. A model in Lua reads the flags and does the work.
#include "driver/api/session.h"
#include "driver/cli/command.h"
#include "driver/cli/progress_bar.h"
#include "driver/cli/signals.h"
#include "runtime/runtime.h"

#include <stdio.h>

static const char NAME[] = "gpusim-mcx";
static const char MODEL[] = "return require('gpusim.photon.mcx.command')()";

static gpusim_status pass_words(gpusim_session *session, char *const *argv) {
  int count = 0;
  while (argv[count + 1]) {
    char name[32];
    snprintf(name, sizeof name, "word%d", ++count);
    if (gpusim_set_option(session, name, argv[count]) != GPUSIM_OK) return GPUSIM_FAILED;
  }
  return gpusim_set_integer_param(session, "words", count);
}

static bool has_result(gpusim_session *session, const char *name) {
  return gpusim_result(session, name, NULL, &(gpusim_array){0}) == GPUSIM_OK;
}

// The first run has a result for each that the flags name.
static gpusim_status apply_settings(gpusim_session *session) {
  static const char *const SETTINGS[] = {"backend", "devices", "threads"};
  for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++) {
    gpusim_array text;
    bool is_given = gpusim_result(session, SETTINGS[i], NULL, &text) == GPUSIM_OK;
    if (gpusim_set_named(session, SETTINGS[i], is_given ? text.data : NULL) != GPUSIM_OK)
      return GPUSIM_USAGE;
  }
  return gpusim_set_option(session, "is_prepared", "true");
}

static gpusim_status list_gpus(void) {
  for (int number = 0, count = 1; number < count; number++) {
    gs_status status;
    gs_device *device = gs_device_open(GS_DEVICE_CUDA, number, (gs_warner){0}, &status);
    if (!device) return gs_command_fail(NAME, GPUSIM_FAILED, "%s", status.message);
    const gs_device_info *info = gs_device_describe(device);
    count = info->count;
    printf("Device %d of %d:\t\t%s\nArchitecture:\t\t%s\nGlobal Memory:\t\t%zu B\n"
           "Number of SMs:\t\t%d\n",
           number + 1, count, info->name, info->arch, info->memory_bytes, info->processors);
    gs_device_close(device);
  }
  return GPUSIM_OK;
}

static gpusim_status run(gpusim_session *session, char *const *argv, const void *data) {
  (void)data;
  if (gpusim_set(session, GPUSIM_SOURCE, MODEL) || gpusim_set(session, GPUSIM_BACKEND, "lua") ||
      pass_words(session, argv) || gpusim_run(session, NAME))
    return gs_command_fail(NAME, GPUSIM_USAGE, "%s", gpusim_error(session));
  bool runs = has_result(session, "runs");
  gpusim_status listed = has_result(session, "lists_gpus") ? list_gpus() : GPUSIM_OK;
  if (!runs) return listed;
  if (apply_settings(session) == GPUSIM_OK) {
    gs_progress_bar bar = {0};
    gs_progress_bar_attach(&bar, session);
    gs_signals_catch(session);
    gpusim_run(session, NAME);
    gs_signals_release();
    gs_progress_bar_detach(&bar);
  }
  fflush(stdout); // before any message
  return gs_command_conclude(NAME, session);
}

int main(int argc, char **argv) {
  (void)argc;
  return gs_signals_exit_status(gs_command_serve(NAME, run, argv, NULL));
}
