// Runs a compiled program over a range of rows, in as many launches as that takes.
#ifndef GS_ENGINE_NATIVE_LAUNCH_H
#define GS_ENGINE_NATIVE_LAUNCH_H

#include "codegen/schedule/schedule.h"
#include "runtime/runtime.h"
#include "templates/host/grid.h"

// Small outputs come back with the record of failures, which saves a wait for each.
enum { GS_MOST_RETURNED = 16, GS_RETURNED_BYTES = 32 << 10 };

// What one launch needs from its submission until it has been waited for. The launcher keeps these
// for later launches.
typedef struct gs_launch_slot {
  struct gs_launch_slot *next;
  bool is_taken;
  gs_submission *submission;
  gs_buffer *controls;    // one for each chunk that may be queued
  bool has_clear_control; // the last launch left no failure in the first
  int chunks;             // those queued since the last look for a failure
  uint64_t first;         // of the first of these
  // The answer is the last chunk's record, and then the ranges that the submitter has added.
  gs_byte_range ranges[1 + GS_MOST_RETURNED];
  int range_count;
  const char *returned; // those, once it has been waited for
} gs_launch_slot;

typedef struct gs_launcher {
  gs_device *device;
  const gs_program *program;
  gs_schedule schedule;
  gs_module *module;
  gs_kernel *main, *partition, *fold, *report_combine;
  int blocks; // the most that a launch of `main` has
  gs_buffer *span_segments;
  uint64_t span_capacity;
  gs_launch_slot *slots;
} gs_launcher;

gs_grid gs_grid_of(const gs_program *program, const gs_schedule *schedule, int blocks);

// Needs the first three members. After a failure too, call gs_launcher_close.
bool gs_launcher_open(gs_launcher *launcher, gs_unit unit, const char *kernel, bool *cached,
                      gs_status *status);
void gs_launcher_close(gs_launcher *launcher);

// A launch is these three calls, and then clearing the slot's `is_taken`. What is queued between
// the first two counts in its time. Several may be submitted before any is waited for.
gs_launch_slot *gs_launcher_begin(gs_launcher *launcher, gs_status *status);
// `arguments` is the kernels' argument. Its gs_launch has the whole range in `first` and `count`.
// That runs in chunks of up to 2^30 rows. This waits only after every 256 of them, to see whether a
// failure has ended the launch. Unless it `folds` the reducers' copies, a later launch must.
bool gs_launcher_submit(gs_launcher *launcher, gs_launch_slot *slot, gs_launch *arguments,
                        size_t size, bool folds, gs_status *status);
bool gs_launcher_wait(const gs_launcher *launcher, gs_launch_slot *slot, gs_failure *failure,
                      double *seconds, gs_status *status);

// "file:line:column: what went wrong (sample i)", the source line and the chain of calls.
// A negative stream is not named.
const char *gs_failure_text(gs_context *context, const gs_program *program, gs_failure failure,
                            int64_t stream);

#endif
