// Where a session meets Lua: its states, its callbacks, and errors on their way out.
#include "driver/api/session.h"
#include "driver/api/state.h"
#include "dsl/host/errors.h"

#include <lauxlib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// The registry keeps the function `require`, since a model may change the global.
static const char REQUIRE[] = "gpusim.require";
static const char ENGINE_SESSION[] = "gpusim.session";

static int note(lua_State *L) {
  gs_session_note(lua_touserdata(L, lua_upvalueindex(1)), luaL_checkstring(L, 1));
  return 0;
}

static double number_or_nan(lua_State *L, const char *field) {
  return lua_getfield(L, 1, field) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
}

static void tell_progress(gpusim_session *session, const gpusim_progress *progress) {
  if (!session->progress_listener) return;
  gs_session_leave(session);
  session->progress_listener(session->progress_data, progress);
  gs_session_enter(session);
}

// Takes a table with the fields of gpusim_progress, or nothing at the end.
static int show_progress(lua_State *L) {
  gpusim_session *session = lua_touserdata(L, lua_upvalueindex(1));
  if (lua_isnoneornil(L, 1)) {
    tell_progress(session, NULL);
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
  tell_progress(session, &progress);
  return 0;
}

static int is_stopping(lua_State *L) {
  gpusim_session *session = lua_touserdata(L, lua_upvalueindex(1));
  lua_pushboolean(L, gs_session_is_stopping(session));
  return 1;
}

static void add_callback(lua_State *L, gpusim_session *session, const char *name,
                         lua_CFunction function) {
  lua_pushlightuserdata(L, session);
  lua_pushcclosure(L, function, 1);
  lua_setfield(L, -2, name);
}

void gs_session_push_settings(lua_State *L, gpusim_session *session) {
  gs_settings_push(L, &session->settings);
  gs_bindings_push(L, &session->bindings);
  lua_setfield(L, -2, "bindings");
  add_callback(L, session, "note", note);
  add_callback(L, session, "is_stopping", is_stopping);
  lua_pushlightuserdata(L, &session->patience);
  lua_setfield(L, -2, "stop_flag");
  if (session->progress_listener) add_callback(L, session, "progress", show_progress);
}

static void push_function(lua_State *L, const char *module, const char *function) {
  lua_getfield(L, LUA_REGISTRYINDEX, REQUIRE);
  lua_pushstring(L, module);
  lua_call(L, 1, 1);
  lua_getfield(L, -1, function);
  lua_remove(L, -2);
}

void gs_session_push_engine(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, ENGINE_SESSION);
}

void gs_session_push_call(lua_State *L, const char *module, const char *function) {
  push_function(L, module, function);
  gs_session_push_engine(L);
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

static int print_to_listener(lua_State *L) {
  gpusim_session *session = *(gpusim_session **)lua_getextraspace(L);
  int count = lua_gettop(L);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  for (int i = 1; i <= count; i++) {
    if (i > 1) luaL_addchar(&line, '\t');
    luaL_tolstring(L, i, NULL);
    luaL_addvalue(&line);
  }
  luaL_addchar(&line, '\n');
  if (!session->print_listener) return 0;
  gs_session_leave(session);
  session->print_listener(session->print_data, luaL_buffaddr(&line), luaL_bufflen(&line));
  gs_session_enter(session);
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

static int refuse_exit(lua_State *L) {
  return luaL_error(L, "os.exit cannot end the program that runs this model; use error() to fail");
}

// Generated code needs the C locale, and the process's locale belongs to the host.
static int keep_locale(lua_State *L) {
  lua_pushstring(L, strcmp(luaL_optstring(L, 1, "C"), "C") == 0 ? "C" : NULL);
  return 1;
}

static void adapt_libraries(lua_State *L, const gpusim_session *session) {
  if (strcmp(gs_settings_get(&session->settings, GPUSIM_PRINT), "stderr") == 0) divert_printing(L);
  if (session->print_listener) lua_register(L, "print", print_to_listener);
  lua_getglobal(L, "require");
  lua_setfield(L, LUA_REGISTRYINDEX, REQUIRE);
  lua_getglobal(L, "os");
  lua_pushcfunction(L, keep_locale);
  lua_setfield(L, -2, "setlocale");
  if (session->may_exit) return;
  lua_pushcfunction(L, refuse_exit);
  lua_setfield(L, -2, "exit");
}

static int prepare_state(lua_State *L) {
  adapt_libraries(L, lua_touserdata(L, 1));
  push_function(L, "gpusim.session", "new");
  lua_call(L, 0, 1);
  lua_setfield(L, LUA_REGISTRYINDEX, ENGINE_SESSION);
  return 0;
}

// Runs protected, since looking into an error can raise another.
static int record_error(lua_State *L) {
  gpusim_session *session = lua_touserdata(L, 1);
  bool is_usage = lua_istable(L, 2) && lua_getfield(L, 2, "usage") != LUA_TNIL;
  bool is_stop = lua_istable(L, 2) && lua_getfield(L, 2, "is_early_end") != LUA_TNIL;
  if (is_usage) lua_settop(L, 3);
  if (!is_usage && (!lua_istable(L, 2) || lua_getfield(L, 2, "message") == LUA_TNIL))
    lua_settop(L, 2);
  gs_session_finish(session,
                    is_usage  ? GPUSIM_USAGE
                    : is_stop ? GPUSIM_STOPPED
                              : GPUSIM_FAILED,
                    luaL_tolstring(L, -1, NULL));
  return 0;
}

gpusim_status gs_session_protect(gpusim_session *session, lua_State *L, lua_CFunction body,
                                 void *data) {
  gs_session_finish(session, GPUSIM_OK, NULL);
  lua_pushcfunction(L, record_error);
  lua_pushlightuserdata(L, session);
  lua_pushcfunction(L, gs_errors_locate);
  int handler = lua_gettop(L);
  lua_pushcfunction(L, body);
  lua_pushlightuserdata(L, data);
  session->running = L;
  if (session->interruptions > 0) gs_session_lose_patience(session);
  int outcome = lua_pcall(L, 1, 0, handler);
  session->running = NULL;
  if (session->is_stopping) lua_sethook(L, NULL, 0, 0);
  if (outcome != LUA_OK) {
    lua_remove(L, handler);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK)
      gs_session_finish(session, GPUSIM_FAILED,
                        "the model raised an error that cannot be shown as text");
  }
  lua_settop(L, 0);
  return session->status;
}

lua_State *gs_session_new_state(gpusim_session *session) {
  lua_State *L = gs_state_new();
  if (L) *(gpusim_session **)lua_getextraspace(L) = session;
  if (L && gs_session_protect(session, L, prepare_state, session) == GPUSIM_OK) return L;
  if (L) lua_close(L);
  gs_session_finish(session, GPUSIM_FAILED, NULL);
  return NULL;
}
