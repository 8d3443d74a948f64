// Writes a run's results for the output folder, and has the module gpusim.output publish them.
#include "driver/api/session.h"

#include <lauxlib.h>

typedef struct publication {
  gpusim_session *session;
  gs_context *context;
  gs_datum *run;
  lua_State *L;
  int output; // the stack index of a gpusim.OutputFolder
  gs_result_folder folder;
} publication;

static _Noreturn void throw_top(const publication *p) {
  gs_throw(p->context, "%s", luaL_tolstring(p->L, -1, NULL));
}

static void call_method(const publication *p, const char *name, int results) {
  lua_getfield(p->L, p->output, name);
  lua_pushvalue(p->L, p->output);
  if (lua_pcall(p->L, 1, results, 0) != LUA_OK) throw_top(p);
}

// A run that was stopped before it had anything to show is no reason to lose an earlier one.
static bool is_worth_publishing(const publication *p) {
  if (!gs_datum_member(p->run, "partial") || gs_datum_member(p->run, "results")->members.count > 0)
    return true;
  call_method(p, "has_earlier_run", 1);
  return !lua_toboolean(p->L, -1);
}

static void note_remark(void *session, const char *text) {
  gs_session_note(session, text);
}

static void publish(void *data) {
  publication *p = data;
  if (!is_worth_publishing(p)) return;
  lua_getfield(p->L, p->output, "results_folder");
  p->folder.drafts = lua_tostring(p->L, -1);
  gs_result_write_arrays(p->context, p->run, p->folder);
  gs_plotter plotter = p->session->output.plotter;
  if (plotter.python)
    gs_plotter_draw(p->context, plotter, p->run, p->folder, note_remark, p->session);
  gs_session_list_warnings(p->session, p->run);
  call_method(p, "list", 2);
  if (!lua_isnil(p->L, -1)) throw_top(p);
  lua_pop(p->L, 1);
  gs_datum_put(p->context, p->run, "files", gs_result_read_record(p->context, p->L));
  gs_result_write_json(p->context, p->run, p->folder);
  call_method(p, "publish", 1);
  if (!lua_isnil(p->L, -1)) throw_top(p);
}

const char *gs_session_publish(gpusim_session *session, gs_datum *run, lua_State *L, int output) {
  gs_context *context = &session->output.context;
  publication p = {
      session, context, run,
      L,       output,  .folder.name = gs_settings_get(&session->settings, GPUSIM_OUTPUT_FOLDER)};
  if (gs_protect(context, publish, &p)) return NULL;
  gs_result_forget_files(run);
  return context->error;
}
