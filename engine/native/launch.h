// Runs a compiled program over a range of rows, in as many launches as that takes.
#ifndef GS_ENGINE_NATIVE_LAUNCH_H
#define GS_ENGINE_NATIVE_LAUNCH_H

#include "codegen/schedule/schedule.h"
#include "runtime/runtime.h"
#include "templates/common/launch.h"

typedef struct gs_failure {
  bool has_happened, has_sample;
  uint64_t row;
  uint32_t lane, site;
  gs_word values[2];
} gs_failure;

typedef struct gs_launcher {
  gs_device *device;
  const gs_program *program;
  gs_schedule schedule;
  gs_module *module;
  gs_kernel *main, *partition, *fold, *report_combine;
  int blocks; // the most that a launch of `main` has
  gs_address control, span_segments;
  uint64_t span_capacity;
  bool has_clear_control; // the last run left no failure in it
  bool defers_fold;       // a later run will fold the reducers' copies
} gs_launcher;

// Needs the first three members. After a failure too, call gs_launcher_close.
bool gs_launcher_open(gs_launcher *launcher, gs_unit unit, const char *kernel, bool *cached,
                      gs_status *status);
void gs_launcher_close(gs_launcher *launcher);

// `arguments` is the kernels' argument. Its gs_launch has the whole range in `first` and `count`.
// The device's timer must be running; `*seconds` is its reading at the end.
bool gs_launcher_run(gs_launcher *launcher, gs_launch *arguments, size_t size, gs_failure *failure,
                     double *seconds, gs_status *status);

// "file:line:column: what went wrong (sample i)", the source line and the chain of calls.
// A negative stream is not named.
const char *gs_failure_text(gs_context *context, const gs_program *program, gs_failure failure,
                            int64_t stream);

#endif
