// What the files that implement gpusim.h share.
#ifndef GS_DRIVER_API_SESSION_H
#define GS_DRIVER_API_SESSION_H

#include "driver/api/bindings.h"
#include "driver/api/plotter.h"
#include "driver/api/result_buffers.h"
#include "driver/api/settings.h"
#include "driver/api/warnings.h"

#include <fenv.h>
#include <locale.h>
#include <stdatomic.h>

typedef struct gs_session_output {
  gs_context context;
  gs_datum *run;
  gs_result_buffers buffers;
  const gpusim_node *tree;
  const char *json, *table, *code;
  size_t code_size;
  gs_plotter plotter; // zeroed, unless the run is to draw pictures
} gs_session_output;

struct gpusim_session {
  gs_settings settings;
  gs_bindings bindings;
  char *model_path; // of the loaded model
  lua_State *model;
  void (*listener)(void *data, const char *text);
  void *listener_data;
  void (*progress_listener)(void *data, const gpusim_progress *progress);
  void *progress_data;
  void (*print_listener)(void *data, const char *text, size_t length);
  void *print_data;
  void (*poll_listener)(void *data);
  void *poll_data;
  atomic_bool is_stopping;
  _Atomic double patience;       // as in gs_stop
  atomic_int interruptions;      // of the current call
  _Atomic double interrupted_at; // the first time
  _Atomic(lua_State *) running;  // for a signal handler, which may give it a hook
  bool may_exit; // whether a model's os.exit ends the process, as it does in the commands
  const char *opening_warning; // a command's own, given as the run starts
  const char *code_path,
      *header_path;     // where a command will put emitted code, which must be none of the inputs
  gs_warnings warnings; // of the latest load, run, emit or report
  gs_warnings load_warnings; // of the loaded model's file, which hold for each of its runs
  gs_session_output output;
  gpusim_status status;
  char *error; // NULL after a success, and when memory ran out
  locale_t c_locale, host_locale;
  fenv_t host_floats;
};

// session.c

// Between these the calling thread has the C locale and the default floating-point environment,
// whatever the host program has chosen.
void gs_session_enter(gpusim_session *session);
void gs_session_leave(gpusim_session *session);

gpusim_status gs_session_finish(gpusim_session *session, gpusim_status status, const char *error);
void gs_session_note(gpusim_session *session, const char *text);
// Sets the run's `warnings` to those so far.
void gs_session_list_warnings(gpusim_session *session, gs_datum *run);

// session_lua.c

// Runs `body` on a stack that holds `data` alone, and records the outcome in the session.
gpusim_status gs_session_protect(gpusim_session *session, lua_State *L, lua_CFunction body,
                                 void *data);
// NULL after a failure, which it records.
lua_State *gs_session_new_state(gpusim_session *session);
// Pushes the state's gpusim.Session, the engine's side of a session.
void gs_session_push_engine(lua_State *L);
// Pushes a function of the engine and its first argument, which is that object.
void gs_session_push_call(lua_State *L, const char *module, const char *function);
// Pushes a gpusim.Settings.
void gs_session_push_settings(lua_State *L, gpusim_session *session);

// session_stops.c

// From a signal handler on the thread that runs a model: has its Lua act on a request to stop.
void gs_session_lose_patience(gpusim_session *session);
// Whether the current call has been asked to end. It gives the poll listener its turn.
bool gs_session_is_stopping(gpusim_session *session);

// session_files.c

// Writes all of a run's files or none. Returns NULL, or why none. `output` is the stack index of an
// open gpusim.OutputFolder.
const char *gs_session_publish(gpusim_session *session, gs_datum *run, lua_State *L, int output);

// session_commands.c

void gs_session_clear_output(gpusim_session *session);
void gs_session_close_model(gpusim_session *session);

#endif
