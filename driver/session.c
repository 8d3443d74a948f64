// The public interface. Each command gets a Lua state of its own, so that none sees another's.
#include "driver/gpusim.h"
#include "driver/pictures/pictures.h"
#include "driver/result.h"
#include "driver/settings.h"
#include "driver/state.h"
#include "dsl/host/errors.h"

#include <lauxlib.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct command_output {
  gs_context context;
  const char *json, *table, *code;
  size_t code_size;
} command_output;

struct gpusim_session {
  gs_context context; // holds the settings
  gs_settings settings;
  void (*listener)(void *data, const char *text);
  void *listener_data;
  void (*progress_listener)(void *data, const gpusim_progress *progress);
  void *progress_data;
  atomic_bool is_stopping;
  command_output output;
  gpusim_status status;
  char *error; // NULL after a success, and when memory ran out
};

typedef struct command {
  gpusim_session *session;
  const char *function; // of the module "gpusim.command"
  const char *model_path;
  void (*prepare)(void *command);
  void (*convert)(void *command); // takes what the function returned from the top of the stack
  lua_State *L;
  double start;
} command;

const char *gpusim_version(void) {
  return GS_VERSION;
}

gpusim_session *gpusim_new(void) {
  return calloc(1, sizeof(gpusim_session));
}

void gpusim_free(gpusim_session *session) {
  if (!session) return;
  gs_context_free(&session->context);
  gs_context_free(&session->output.context);
  free(session->error);
  free(session);
}

static gpusim_status finish(gpusim_session *session, gpusim_status status, const char *error) {
  free(session->error);
  session->error = error ? strdup(error) : NULL;
  session->status = status;
  return status;
}

typedef struct change {
  gpusim_session *session;
  gpusim_setting setting;
  const char *text;
} change;

static void set_value(void *data) {
  const change *change = data;
  gs_settings_set(&change->session->context, &change->session->settings, change->setting,
                  change->text);
}

static void add_definition(void *data) {
  const change *change = data;
  gs_settings_define(&change->session->context, &change->session->settings, change->text);
}

static gpusim_status apply(void (*body)(void *data), change change) {
  gpusim_session *session = change.session;
  if (gs_protect(&session->context, body, &change)) return finish(session, GPUSIM_OK, NULL);
  return finish(session, GPUSIM_USAGE, session->context.error);
}

gpusim_status gpusim_set(gpusim_session *session, gpusim_setting setting, const char *value) {
  return apply(set_value, (change){session, setting, value});
}

gpusim_status gpusim_define(gpusim_session *session, const char *definition) {
  return apply(add_definition, (change){session, .text = definition});
}

void gpusim_on_note(gpusim_session *session, void (*listener)(void *data, const char *text),
                    void *data) {
  session->listener = listener;
  session->listener_data = data;
}

void gpusim_on_progress(gpusim_session *session,
                        void (*listener)(void *data, const gpusim_progress *progress), void *data) {
  session->progress_listener = listener;
  session->progress_data = data;
}

void gpusim_stop(gpusim_session *session) {
  session->is_stopping = true;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int note(lua_State *L) {
  const gpusim_session *session = lua_touserdata(L, lua_upvalueindex(1));
  const char *text = luaL_checkstring(L, 1);
  if (session->listener) session->listener(session->listener_data, text);
  return 0;
}

static double number_or_nan(lua_State *L, const char *field) {
  return lua_getfield(L, 1, field) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
}

// Takes a table with the fields of gpusim_progress, or nothing at the end.
static int show_progress(lua_State *L) {
  const gpusim_session *session = lua_touserdata(L, lua_upvalueindex(1));
  if (lua_isnoneornil(L, 1)) {
    session->progress_listener(session->progress_data, NULL);
    return 0;
  }
  lua_getfield(L, 1, "samples");
  lua_getfield(L, 1, "estimate_name");
  gpusim_progress progress = {.samples = lua_tointeger(L, -2),
                              .estimate_name = lua_tostring(L, -1)};
  progress.fraction = number_or_nan(L, "fraction");
  progress.samples_a_second = number_or_nan(L, "samples_a_second");
  progress.seconds_left = number_or_nan(L, "seconds_left");
  progress.estimate = number_or_nan(L, "estimate");
  progress.estimate_error = number_or_nan(L, "estimate_error");
  session->progress_listener(session->progress_data, &progress);
  return 0;
}

static int is_stopping(lua_State *L) {
  gpusim_session *session = lua_touserdata(L, lua_upvalueindex(1));
  lua_pushboolean(L, session->is_stopping);
  return 1;
}

static void add_callback(lua_State *L, gpusim_session *session, const char *name,
                         lua_CFunction function) {
  lua_pushlightuserdata(L, session);
  lua_pushcclosure(L, function, 1);
  lua_setfield(L, -2, name);
}

static int print_to_stderr(lua_State *L) {
  for (int i = 1, count = lua_gettop(L); i <= count; i++) {
    size_t length;
    const char *text = luaL_tolstring(L, i, &length);
    if (i > 1) fputc('\t', stderr);
    fwrite(text, 1, length, stderr);
    lua_pop(L, 1);
  }
  fputc('\n', stderr);
  return 0;
}

static void divert_printing(lua_State *L) {
  lua_register(L, "print", print_to_stderr);
  lua_getglobal(L, "io");
  lua_getfield(L, -1, "output");
  lua_getfield(L, -2, "stderr");
  lua_call(L, 1, 1);
  lua_setfield(L, -2, "stdout");
  lua_pop(L, 1);
}

static void run_stage(command *command, void (*stage)(void *command)) {
  gs_context *context = &command->session->output.context;
  if (!stage || gs_protect(context, stage, command)) return;
  lua_pushstring(command->L, context->error);
  lua_error(command->L);
}

static int call_command(lua_State *L) {
  command *command = lua_touserdata(L, 1);
  gpusim_session *session = command->session;
  run_stage(command, command->prepare);
  if (strcmp(gs_settings_get(&session->settings, GPUSIM_PRINT), "stderr") == 0) divert_printing(L);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "gpusim.command");
  lua_call(L, 1, 1);
  lua_getfield(L, -1, command->function);
  lua_pushstring(L, command->model_path);
  gs_settings_push(L, &session->settings);
  add_callback(L, session, "note", note);
  add_callback(L, session, "is_stopping", is_stopping);
  if (session->progress_listener) add_callback(L, session, "progress", show_progress);
  lua_call(L, 2, 1);
  run_stage(command, command->convert);
  return 0;
}

// Runs protected, since looking into an error can raise another.
static int record_error(lua_State *L) {
  gpusim_session *session = lua_touserdata(L, 1);
  bool is_usage = lua_istable(L, 2) && lua_getfield(L, 2, "usage") != LUA_TNIL;
  if (!is_usage && (!lua_istable(L, 2) || lua_getfield(L, 2, "message") == LUA_TNIL))
    lua_settop(L, 2);
  finish(session, is_usage ? GPUSIM_USAGE : GPUSIM_FAILED, luaL_tolstring(L, -1, NULL));
  return 0;
}

static gpusim_status execute(command command) {
  gpusim_session *session = command.session;
  gs_context_free(&session->output.context);
  session->output = (command_output){0};
  command.start = seconds_now();
  lua_State *L = command.L = gs_state_new();
  if (!L) return finish(session, GPUSIM_FAILED, NULL);
  finish(session, GPUSIM_OK, NULL);
  lua_pushcfunction(L, record_error);
  lua_pushlightuserdata(L, session);
  lua_pushcfunction(L, gs_errors_locate);
  int handler = lua_gettop(L);
  lua_pushcfunction(L, call_command);
  lua_pushlightuserdata(L, &command);
  if (lua_pcall(L, 1, 0, handler) != LUA_OK) {
    lua_remove(L, handler);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK)
      finish(session, GPUSIM_FAILED, "the model raised an error that cannot be shown as text");
  }
  lua_close(L);
  session->is_stopping = false;
  return session->status;
}

// A folder that can't be used should fail before a long run, not after it.
static void prepare_run(void *data) {
  gpusim_session *session = ((command *)data)->session;
  gs_context *context = &session->output.context;
  const char *folder = gs_settings_get(&session->settings, GPUSIM_OUTPUT_FOLDER);
  const char *problem = folder ? gs_result_make_folder(context, folder) : NULL;
  if (problem) gs_throw(context, "%s", problem);
}

static void convert_run(void *data) {
  const command *command = data;
  command_output *output = &command->session->output;
  gs_context *context = &output->context;
  if (lua_isnil(command->L, -1)) return; // another rank speaks for this one
  gs_datum *run = gs_result_read_run(context, command->L);
  gs_datum *seconds = gs_datum_member(run, "seconds");
  if (!seconds) gs_throw_internal(context, "a run returned no times");
  gs_datum_add_number(context, seconds, "total", gs_number_real(seconds_now() - command->start));
  const char *folder = gs_settings_get(&command->session->settings, GPUSIM_OUTPUT_FOLDER);
  const char *problem = folder ? gs_result_write_files(context, run, folder) : NULL;
  output->json = gs_result_run_json(context, run);
  output->table = gs_result_run_table(context, run);
  if (problem) gs_throw(context, "%s", problem);
  gpusim_session *session = command->session;
  if (strcmp(gs_settings_get(&session->settings, GPUSIM_PLOT), "true") == 0) {
    const char *remark = gs_pictures_write(context, run, folder);
    if (remark && session->listener) session->listener(session->listener_data, remark);
  }
  if (gs_datum_member(run, "partial"))
    finish(session, GPUSIM_STOPPED, "the run was stopped, so its results are partial");
}

static void convert_code(void *data) {
  const command *command = data;
  command_output *output = &command->session->output;
  const char *code = lua_tolstring(command->L, -1, &output->code_size);
  if (!code) gs_throw_internal(&output->context, "no code was emitted");
  output->code = gs_copy(&output->context, code, output->code_size);
}

static void convert_report(void *data) {
  const command *command = data;
  command_output *output = &command->session->output;
  gs_datum *report = gs_result_read_report(&output->context, command->L);
  output->json = gs_result_report_json(&output->context, report);
  output->table = gs_result_report_table(&output->context, report);
  gs_datum *failure = gs_datum_member(report, "failure");
  if (failure) gs_throw(&output->context, "%s", failure->string);
}

gpusim_status gpusim_run(gpusim_session *session, const char *model_path) {
  return execute((command){session, "run", model_path, prepare_run, .convert = convert_run});
}

gpusim_status gpusim_emit(gpusim_session *session, const char *model_path) {
  return execute((command){session, "emit", model_path, .convert = convert_code});
}

gpusim_status gpusim_report(gpusim_session *session, const char *model_path) {
  return execute((command){session, "report", model_path, .convert = convert_report});
}

const char *gpusim_json(const gpusim_session *session) {
  return session->output.json;
}

const char *gpusim_table(const gpusim_session *session) {
  return session->output.table;
}

const char *gpusim_code(const gpusim_session *session, size_t *size) {
  *size = session->output.code_size;
  return session->output.code;
}

const char *gpusim_error(const gpusim_session *session) {
  if (session->error) return session->error;
  return session->status == GPUSIM_OK ? "" : "out of memory";
}

gpusim_status gpusim_error_kind(const gpusim_session *session) {
  return session->status;
}
