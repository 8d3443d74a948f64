// libgpusim: runs and compiles Monte Carlo models that are written in Lua.
//
//   gpusim_session *session = gpusim_new();
//   if (gpusim_set(session, GPUSIM_SAMPLES, "1e9") || gpusim_run(session, "model.lua"))
//     fprintf(stderr, "%s\n", gpusim_error(session));
//   else
//     fputs(gpusim_json(session), stdout);
//   gpusim_free(session);
//
// One thread uses a session at a time. Settings last; each run, emit or report loads its model
// anew.
#ifndef GPUSIM_H
#define GPUSIM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpusim_session gpusim_session;

// The first three are also the commands' exit statuses.
typedef enum gpusim_status {
  GPUSIM_OK,
  GPUSIM_FAILED, // the model, the run or the writing of results
  GPUSIM_USAGE,  // a setting or definition is wrong
  GPUSIM_STOPPED // by gpusim_stop; the results are partial
} gpusim_status;

typedef enum gpusim_setting {
  GPUSIM_BACKEND,       // auto (the default), cuda, cpu or lua
  GPUSIM_SAMPLES,       // 1 to 2^62; "1e10" is exact
  GPUSIM_SEED,          // 0 to 2^63 - 1
  GPUSIM_SAMPLE,        // the index of the one sample to replay
  GPUSIM_STREAM,        // the stream of the launch to replay it in; by default the first launch
  GPUSIM_RTOL,          // run until `integral` has this relative error; GPUSIM_SAMPLES is the cap
  GPUSIM_ATOL,          // the same for its absolute error
  GPUSIM_THREADS,       // of the cpu back end
  GPUSIM_BLOCK,         // threads in a CUDA block: a multiple of 32 up to 1024
  GPUSIM_UNCHECKED,     // false (the default) or true
  GPUSIM_OUTPUT_FOLDER, // where a run writes result.json and its arrays
  GPUSIM_ARCH,          // sm_90 by default
  GPUSIM_EMIT,          // cuda (the default), c, ir, ptx or cubin
  GPUSIM_PRINT,         // where the model prints: stdout (the default) or stderr
  GPUSIM_TIME,          // seconds to run for; GPUSIM_SAMPLES is the cap
  GPUSIM_CHECKPOINT,    // the file that a run saves to, and resumes from
  GPUSIM_CHECKPOINT_EVERY, // seconds
  GPUSIM_MPI,              // true shares each launch among the MPI ranks
  GPUSIM_PLOT,             // true also writes pictures to the output folder
  GPUSIM_TUNE,             // true makes a run search for the fastest kernel, and store it
  GPUSIM_TUNE_TIME,        // seconds for that search
  GPUSIM_UNTUNED,          // true ignores what tuning has stored
  GPUSIM_LINE_INFO,        // true lets NVIDIA's tools point at the Lua source
  GPUSIM_AGAINST,          // the path of an earlier JSON report, to compare with
  GPUSIM_MAX_REGISTERS,    // a report fails if a kernel needs more
  GPUSIM_SETTING_COUNT
} gpusim_setting;

// What is not known is NaN.
typedef struct gpusim_progress {
  int64_t samples;
  double fraction, samples_a_second, seconds_left;
  const char *estimate_name; // NULL if there is no running estimate
  double estimate, estimate_error;
} gpusim_progress;

const char *gpusim_version(void);

// NULL if out of memory.
gpusim_session *gpusim_new(void);
void gpusim_free(gpusim_session *session);

// Values are text, as on a command line. They are checked at once, and copied.
gpusim_status gpusim_set(gpusim_session *session, gpusim_setting setting, const char *value);
// Sets a gs.const or gs.param from "name=value". The name is checked when a model loads.
gpusim_status gpusim_define(gpusim_session *session, const char *definition);
// Notes and warnings are dropped unless they have a listener.
void gpusim_on_note(gpusim_session *session, void (*listener)(void *data, const char *text),
                    void *data);

// The listener is called a few times a second during a long run, and with NULL at its end.
void gpusim_on_progress(gpusim_session *session,
                        void (*listener)(void *data, const gpusim_progress *progress), void *data);
// Ends the current run soon. A signal handler or another thread may call it.
void gpusim_stop(gpusim_session *session);

gpusim_status gpusim_run(gpusim_session *session, const char *model_path);
gpusim_status gpusim_emit(gpusim_session *session, const char *model_path);
gpusim_status gpusim_report(gpusim_session *session, const char *model_path);

// What the last run, emit or report made, or NULL. It lasts until the next one. A run whose files
// could not be written fails, but still has its JSON and its table.
const char *gpusim_json(const gpusim_session *session);
const char *gpusim_table(const gpusim_session *session);
const char *gpusim_code(const gpusim_session *session, size_t *size);

// About the last call that returned a status. The message is empty after a success.
const char *gpusim_error(const gpusim_session *session);
gpusim_status gpusim_error_kind(const gpusim_session *session);

#ifdef __cplusplus
}
#endif

#endif
