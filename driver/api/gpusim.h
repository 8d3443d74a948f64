// libgpusim: runs and compiles Monte Carlo models that are written in Lua.
//
//   gpusim_session *session = gpusim_new();
//   gpusim_array value;
//   if (gpusim_load(session, "model.lua") || gpusim_set_param(session, "width", 0.2) ||
//       gpusim_run_loaded(session) || gpusim_result(session, "integral", "value", &value))
//     fprintf(stderr, "%s\n", gpusim_error(session));
//   else
//     printf("%g\n", *(const double *)value.data);
//   gpusim_free(session);
//
// One thread uses a session at a time, and sessions are independent. Settings, definitions and
// bindings last until they are changed.
#ifndef GPUSIM_H
#define GPUSIM_H

#include <stdbool.h>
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
  GPUSIM_USAGE,  // a setting, definition, binding or name is wrong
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
  GPUSIM_EMIT,          // cuda (the default), kernel, c, ir, ptx or cubin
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
  GPUSIM_REPRODUCIBLE,     // true gives the same bits however the work is divided
  GPUSIM_TRAP_NAN,         // true fails a run at the first operation that makes a NaN
  GPUSIM_SOURCE,           // the model's Lua text, so that its path only names it
  GPUSIM_LONGEST_SLICE,    // seconds that a launch may run before it looks for a stop
  GPUSIM_ON_DEVICE,        // true leaves array results on the GPU, for gpusim_result_tree
  GPUSIM_AFTER,            // the pass after which `ir` is emitted; by default, all have run
  GPUSIM_TRUST_CHECKPOINT, // true takes the checkpoint for this model's, though the checks differ
  GPUSIM_DEVICES,          // the GPUs that share each launch: all, or numbers as in "0,2"
  GPUSIM_PREFIX,           // starts the names in emitted `cuda`; by default the model's name
  GPUSIM_KERNEL,           // the one of a model's kernels to emit or report, by its model's name
  GPUSIM_DERIVATIVES,      // the params to differentiate by, as in "spot,sigma"; "" for none
  GPUSIM_SETTING_COUNT
} gpusim_setting;

// What is not known is NaN.
typedef struct gpusim_progress {
  int64_t samples;
  double fraction, samples_a_second, seconds_left;
  const char *estimate_name; // NULL if there is no running estimate
  double estimate, estimate_error;
} gpusim_progress;

typedef enum gpusim_type {
  GPUSIM_U8, // also a boolean result
  GPUSIM_U16,
  GPUSIM_I32,
  GPUSIM_U32,
  GPUSIM_I64,
  GPUSIM_F32,
  GPUSIM_F64,
  GPUSIM_TEXT // only in results: `data` is one C string
} gpusim_type;

enum { GPUSIM_MAX_RANK = 8 };

// Cells in C order. With rank 0 there is one.
typedef struct gpusim_array {
  void *data;
  gpusim_type type;
  int rank;
  int64_t shape[GPUSIM_MAX_RANK];
  size_t stride; // bytes from one cell to the next; 0, as in all results, if they are packed
  bool is_read_only;
} gpusim_array;

// What happens to bound cells that have not got their input's type.
typedef enum gpusim_conversion {
  GPUSIM_SAME_TYPE,       // they are refused
  GPUSIM_CONVERT_EXACTLY, // they are converted, and refused if that changes a value
  GPUSIM_ROUND_FLOATS     // the same, but an f64 may round to an f32
} gpusim_conversion;

// An array that is converted, constant or on a GPU must be read-only.
typedef struct gpusim_binding {
  gpusim_array array;
  gpusim_conversion conversion;
  bool is_constant; // in host memory, the cells do not change while they are bound
  bool is_on_gpu;   // they are packed, and ready for work on the default stream of GPU `device`
  int device;
} gpusim_binding;

typedef enum gpusim_option_kind { GPUSIM_CONST, GPUSIM_PARAM, GPUSIM_INPUT } gpusim_option_kind;

typedef struct gpusim_option {
  const char *name;
  gpusim_option_kind kind;
  bool is_integer; // these three give a param's value, as the model was loaded or last run
  int64_t integer;
  double real;
} gpusim_option;

// Memory on a GPU, which lasts until its last reference is released.
typedef struct gpusim_buffer gpusim_buffer;

typedef enum gpusim_node_kind { GPUSIM_VALUE, GPUSIM_LIST, GPUSIM_RECORD } gpusim_node_kind;

// A node is followed by its members, and each of those by its own.
typedef struct gpusim_node {
  gpusim_node_kind kind;
  const char *name; // NULL unless it is a member of a record
  size_t member_count;
  gpusim_array array;    // of a value
  gpusim_buffer *buffer; // holds the array's data if they are on a GPU; otherwise NULL
} gpusim_node;

typedef struct gpusim_message {
  char text[1024];
} gpusim_message;

const char *gpusim_version(void);

// NULL if out of memory.
gpusim_session *gpusim_new(void);
void gpusim_free(gpusim_session *session);

// Values are text, as on a command line. They are checked at once, and copied. NULL restores the
// default.
gpusim_status gpusim_set(gpusim_session *session, gpusim_setting setting, const char *value);
// The same by a setting's name in lower case, such as "samples" or "output_folder".
gpusim_status gpusim_set_named(gpusim_session *session, const char *name, const char *value);

// The names in the next six calls are checked at once if a model is loaded, else when one loads.

// Sets a gs.const, gs.param or gs.input from "name=value", as -D does.
gpusim_status gpusim_define(gpusim_session *session, const char *definition);
// The same from a name and a text. NULL restores the model's default.
gpusim_status gpusim_set_option(gpusim_session *session, const char *name, const char *text);
gpusim_status gpusim_set_param(gpusim_session *session, const char *name, double value);
gpusim_status gpusim_set_integer_param(gpusim_session *session, const char *name, int64_t value);
// Supplies a gs.input; `field` is NULL, or names one field of its records. The cells stay yours,
// and must outlive the binding, which a NULL `array` ends. Each load and run copies them in as it
// starts. A run that changes them copies them back as it ends, unless it fails or they are
// read-only.
gpusim_status gpusim_bind(gpusim_session *session, const char *name, const char *field,
                          const gpusim_array *array);
gpusim_status gpusim_bind_with(gpusim_session *session, const char *name, const char *field,
                               const gpusim_binding *binding);
// Lists the loaded model's options, from index 0. False past the last.
bool gpusim_describe_option(gpusim_session *session, size_t index, gpusim_option *option);

// The listener gets each note and warning as it arises. Without one, only warnings are kept.
void gpusim_on_note(gpusim_session *session, void (*listener)(void *data, const char *text),
                    void *data);
bool gpusim_is_warning(const char *note);
// The listener gets the lines of `print`, in models that are loaded after this call.
void gpusim_on_print(gpusim_session *session,
                     void (*listener)(void *data, const char *text, size_t length), void *data);

// The listener is called a few times a second during a long run, and with NULL at its end.
void gpusim_on_progress(gpusim_session *session,
                        void (*listener)(void *data, const gpusim_progress *progress), void *data);
// Ends the current run soon. A signal handler or another thread may call it.
void gpusim_stop(gpusim_session *session);
// The same, but it also ends a load, and Lua that computes on the host. A second one ends a run
// without results. Only the thread that is in the call may use it, from a signal handler or
// listener.
void gpusim_interrupt(gpusim_session *session);
// Forgets a stop that came after the last run had ended, and would end the next.
void gpusim_cancel_stop(gpusim_session *session);
// The listener is called whenever a run looks for a stop, which it may then ask for.
void gpusim_on_poll(gpusim_session *session, void (*listener)(void *data), void *data);

// Loads a model once, for many runs. A run loads it again only if what it was built from has
// changed, such as a gs.const or an input's shape.
gpusim_status gpusim_load(gpusim_session *session, const char *model_path);
gpusim_status gpusim_run_loaded(gpusim_session *session);
// Forgets the loaded model and all definitions and bindings.
void gpusim_unload(gpusim_session *session);

// Each of these loads a model for itself alone.
gpusim_status gpusim_run(gpusim_session *session, const char *model_path);
gpusim_status gpusim_emit(gpusim_session *session, const char *model_path);
gpusim_status gpusim_report(gpusim_session *session, const char *model_path);

// What the last run, emit or report made belongs to the session, and lasts until the next one, or
// the next load, starts. A run whose files could not be written fails, but still has its results.

// `field` is spelled as in the JSON: "value" (or NULL), "stderr", "derivatives.spot.value", or
// "value.x" for a record's. A NULL `name` gives facts of the run, such as "samples" and
// "seconds.kernel".
gpusim_status gpusim_result(gpusim_session *session, const char *name, const char *field,
                            gpusim_array *array);
// Lists the results' fields, from index 0. False past the last.
bool gpusim_result_name(const gpusim_session *session, size_t index, const char **name,
                        const char **field);
// The whole run in the form of the JSON, starting with its record. NULL if there is none.
const gpusim_node *gpusim_result_tree(gpusim_session *session);
// The warnings, from index 0, also after a load or a failure. NULL past the last.
const char *gpusim_warning(const gpusim_session *session, size_t index);
// NULL if there is none.
const char *gpusim_json(const gpusim_session *session);
const char *gpusim_table(const gpusim_session *session);
const char *gpusim_code(const gpusim_session *session, size_t *size);

// Any thread may call these, also after the session has been freed.
gpusim_buffer *gpusim_retain_buffer(gpusim_buffer *buffer);
void gpusim_release_buffer(gpusim_buffer *buffer);
void *gpusim_buffer_address(const gpusim_buffer *buffer);
int gpusim_buffer_device(const gpusim_buffer *buffer);
// Copies from a GPU's memory, after the work on its default stream.
bool gpusim_download(int device, void *to, const void *from, size_t bytes, gpusim_message *problem);

// About the last call that returned a status. The message is empty after a success.
const char *gpusim_error(const gpusim_session *session);
gpusim_status gpusim_error_kind(const gpusim_session *session);

#ifdef __cplusplus
}
#endif

#endif
