// The calls that load or run a model. Each model gets a Lua state of its own, so that none sees
// another's.
#include "driver/api/session.h"
#include "engine/native/device.h"
#include "support/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct command {
  gpusim_session *session;
  const char *module, *function; // it takes the session, the path if any, and the settings
  const char *model_path;
  bool is_run;
  bool has_settings;              // the engine's session has them already
  void (*convert)(void *command); // takes what the function returned from the top of the stack
  lua_State *L;
  int output_folder; // the stack index of a gpusim.OutputFolder, or 0
  double start;
} command;

// A folder that can't be used, or a missing plotter, should fail before a long run, not after it.
static void prepare_run(void *data) {
  gpusim_session *session = ((command *)data)->session;
  gs_context *context = &session->output.context;
  const char *folder = gs_settings_get(&session->settings, GPUSIM_OUTPUT_FOLDER);
  if (folder && strcmp(gs_settings_get(&session->settings, GPUSIM_PLOT), "true") == 0)
    session->output.plotter = gs_plotter_find(context);
  const char *problem = folder ? gs_result_make_folder(context, folder) : NULL;
  if (problem) gs_throw(context, "%s", problem);
}

static void write_texts(void *data) {
  gs_session_output *output = &((gpusim_session *)data)->output;
  gs_result_buffers_fetch(&output->context, &output->buffers);
  output->json = gs_result_run_json(&output->context, output->run);
  output->table = gs_result_run_table(&output->context, output->run);
}

// NULL if the results go to the host. It leaves the run on top of the stack.
static gs_device *gpu_for_results(const command *command, int *reset_arrays) {
  if (strcmp(gs_settings_get(&command->session->settings, GPUSIM_ON_DEVICE), "true") != 0)
    return NULL;
  lua_State *L = command->L;
  gs_session_push_call(L, "gpusim.loaded", "gpu");
  lua_call(L, 1, 2);
  *reset_arrays = lua_gettop(L);
  lua_pushvalue(L, -3);
  return lua_isnil(L, -3) ? NULL : gs_device_argument(L, -3);
}

static void convert_run(void *data) {
  const command *command = data;
  gs_session_output *output = &command->session->output;
  gs_context *context = &output->context;
  if (lua_isnil(command->L, -1)) return; // another rank speaks for this one
  int reset_arrays = 0;
  gs_device *gpu = gpu_for_results(command, &reset_arrays);
  gs_datum *run = gs_result_read_run(context, command->L, gpu && !command->output_folder);
  gs_datum *seconds = gs_datum_member(run, "seconds");
  if (!seconds) gs_throw_internal(context, "a run returned no times");
  gs_datum_add_number(context, seconds, "total", gs_number_real(gs_seconds_now() - command->start));
  gpusim_session *session = command->session;
  const char *problem = command->output_folder
                            ? gs_session_publish(session, run, command->L, command->output_folder)
                            : NULL;
  gs_session_list_warnings(session, run);
  gs_result_buffers_list(context, &output->buffers, run);
  if (gpu) gs_result_buffers_send(context, &output->buffers, command->L, gpu, reset_arrays);
  output->run = run;
  if (command->model_path) write_texts(session);
  gs_datum *failure = gs_datum_member(run, "failure"); // to write a library's file or a checkpoint
  if (failure && problem && strcmp(failure->string, problem) != 0)
    gs_throw(context, "%s\n%s", failure->string, problem);
  if (failure || problem) gs_throw(context, "%s", failure ? failure->string : problem);
  if (gs_datum_member(run, "partial"))
    gs_session_finish(session, GPUSIM_STOPPED, "the run was stopped, so its results are partial");
}

static void check_code_path(const command *command, const char *path, const char *option) {
  if (!path) return;
  gs_session_push_call(command->L, "gpusim.command", "has_read");
  lua_pushstring(command->L, path);
  lua_call(command->L, 2, 1);
  if (lua_toboolean(command->L, -1))
    gs_throw(&command->session->output.context,
             "cannot write %s: it is an input of this model. Choose another file for %s", path,
             option);
}

static void convert_code(void *data) {
  const command *command = data;
  gs_session_output *output = &command->session->output;
  const char *code = lua_tolstring(command->L, -1, &output->code_size);
  if (!code) gs_throw_internal(&output->context, "no code was emitted");
  check_code_path(command, command->session->code_path, "-o");
  check_code_path(command, command->session->header_path, "--header");
  output->code = gs_copy(&output->context, code, output->code_size);
}

static void convert_report(void *data) {
  const command *command = data;
  gs_session_output *output = &command->session->output;
  lua_getfield(command->L, -1, "text");
  output->table = gs_format(&output->context, "%s", lua_tostring(command->L, -1));
  lua_getfield(command->L, -2, "facts");
  gs_datum *report = gs_result_read_report(&output->context, command->L);
  output->json = gs_result_report_json(&output->context, report);
  gs_datum *failure = gs_datum_member(report, "failure");
  if (failure) gs_throw(&output->context, "%s", failure->string);
}

static void run_stage(command *command, void (*stage)(void *command)) {
  gs_context *context = &command->session->output.context;
  if (!stage || gs_protect(context, stage, command)) return;
  lua_pushstring(command->L, context->error);
  lua_error(command->L);
}

// It is closed however the command ends, which discards all that it has not published.
static void push_output_folder(command *command) {
  if (!gs_settings_get(&command->session->settings, GPUSIM_OUTPUT_FOLDER)) return;
  gs_session_push_call(command->L, "gpusim.output", "new");
  lua_call(command->L, 1, 1);
  command->output_folder = lua_gettop(command->L);
  lua_toclose(command->L, command->output_folder);
}

static int call_command(lua_State *L) {
  command *command = lua_touserdata(L, 1);
  command->L = L;
  if (command->is_run) {
    run_stage(command, prepare_run);
    push_output_folder(command);
  }
  gs_session_push_call(L, command->module, command->function);
  if (command->model_path) lua_pushstring(L, command->model_path);
  if (command->has_settings)
    lua_getfield(L, -1, "settings");
  else
    gs_session_push_settings(L, command->session);
  if (command->output_folder) {
    lua_pushvalue(L, command->output_folder);
    lua_setfield(L, -2, "output");
  }
  lua_call(L, command->model_path ? 3 : 2, 1);
  run_stage(command, command->convert);
  return 0;
}

void gs_session_clear_output(gpusim_session *session) {
  gs_result_buffers_free(&session->output.buffers);
  gs_release(&session->output.context, (gs_level){0}); // which keeps a page for the next run
  session->output.context.error = NULL;
  session->output = (gs_session_output){.context = session->output.context};
  gs_warnings_clear(&session->warnings);
}

static gpusim_status execute(void (*body)(command *command), command command) {
  gpusim_session *session = command.session;
  gs_session_enter(session);
  gs_session_clear_output(session);
  if (session->opening_warning) gs_session_note(session, session->opening_warning);
  command.start = gs_seconds_now();
  body(&command);
  gs_session_leave(session);
  return session->status;
}

static bool has_path(const command *command) {
  if (!command->model_path)
    gs_session_finish(command->session, GPUSIM_USAGE, "the model's path is NULL");
  return command->model_path;
}

// ---- A model for one command ----

static void use_once(command *command) {
  lua_State *L = has_path(command) ? gs_session_new_state(command->session) : NULL;
  if (!L) return;
  gs_session_protect(command->session, L, call_command, command);
  lua_close(L);
  gpusim_cancel_stop(command->session);
}

gpusim_status gpusim_run(gpusim_session *session, const char *model_path) {
  return execute(use_once, (command){session, "gpusim.loaded", "run_once", model_path,
                                     .is_run = true, .convert = convert_run});
}

gpusim_status gpusim_emit(gpusim_session *session, const char *model_path) {
  return execute(use_once,
                 (command){session, "gpusim.command", "emit", model_path, .convert = convert_code});
}

gpusim_status gpusim_report(gpusim_session *session, const char *model_path) {
  return execute(use_once, (command){session, "gpusim.command", "report", model_path,
                                     .convert = convert_report});
}

// ---- The loaded model ----

void gs_session_close_model(gpusim_session *session) {
  if (session->model) lua_close(session->model);
  gs_warnings_clear(&session->load_warnings);
  free(session->model_path);
  session->model = NULL;
  session->model_path = NULL;
}

// A failure leaves the session's model as it was.
static bool load_model(gpusim_session *session) {
  lua_State *L = gs_session_new_state(session);
  if (!L) return false;
  command load = {session, "gpusim.loaded", "load", .model_path = session->model_path};
  bool is_loaded = gs_session_protect(session, L, call_command, &load) == GPUSIM_OK;
  lua_State *unused = is_loaded ? session->model : L;
  if (is_loaded) {
    session->model = L;
    gs_warnings_clear(&session->load_warnings);
    gs_warnings_add_all(&session->load_warnings, &session->warnings);
  }
  if (unused) lua_close(unused);
  return is_loaded;
}

// The model may load again, or open files beside it, after the host has changed folders.
static char *absolute_path(const char *path) {
  if (*path == '/') return strdup(path);
  char *folder = getcwd(NULL, 0), *joined = NULL;
  if (folder && asprintf(&joined, "%s/%s", folder, path) < 0) joined = NULL;
  free(folder);
  return joined;
}

static void load_first(command *command) {
  gpusim_session *session = command->session;
  gs_session_close_model(session);
  if (!has_path(command)) return;
  session->model_path = absolute_path(command->model_path);
  if (!session->model_path)
    gs_session_finish(session, GPUSIM_FAILED,
                      errno == ENOMEM ? NULL : "cannot find the path of the current folder");
  else if (!load_model(session))
    gs_session_close_model(session);
  if (session->status == GPUSIM_STOPPED) gpusim_cancel_stop(session);
}

gpusim_status gpusim_load(gpusim_session *session, const char *model_path) {
  return execute(load_first, (command){session, .model_path = model_path});
}

typedef struct review {
  gpusim_session *session;
  bool is_stale;
} review;

static int review_model(lua_State *L) {
  review *review = lua_touserdata(L, 1);
  gs_session_push_call(L, "gpusim.loaded", "staleness");
  gs_session_push_settings(L, review->session);
  lua_call(L, 2, 1);
  const char *reason = lua_tostring(L, -1);
  review->is_stale = reason;
  if (reason)
    gs_session_note(review->session,
                    lua_pushfstring(L, "note: loading the model again, since %s", reason));
  return 0;
}

static void run_loaded(command *command) {
  gpusim_session *session = command->session;
  review review = {.session = session};
  if (!session->model)
    gs_session_finish(session, GPUSIM_USAGE, "no model is loaded: call gpusim_load first");
  else if (gs_session_protect(session, session->model, review_model, &review) == GPUSIM_OK &&
           (!review.is_stale || load_model(session))) {
    gs_warnings_add_all(&session->warnings, &session->load_warnings);
    command->has_settings = !review.is_stale;
    gs_session_protect(session, session->model, call_command, command);
  }
  gpusim_cancel_stop(session);
}

gpusim_status gpusim_run_loaded(gpusim_session *session) {
  return execute(run_loaded, (command){session, "gpusim.loaded", "run", .is_run = true,
                                       .convert = convert_run});
}

// ---- Text ----

// A loaded model's texts are written on demand, since a host may want only buffers.
static const gs_session_output *with_texts(const gpusim_session *given) {
  gpusim_session *session = (gpusim_session *)given;
  if (session->output.run && !session->output.json) {
    gs_session_enter(session);
    gs_protect(&session->output.context, write_texts, session);
    gs_session_leave(session);
  }
  return &session->output;
}

const char *gpusim_json(const gpusim_session *session) {
  return with_texts(session)->json;
}

const char *gpusim_table(const gpusim_session *session) {
  return with_texts(session)->table;
}

const char *gpusim_code(const gpusim_session *session, size_t *size) {
  *size = session->output.code_size;
  return session->output.code;
}
