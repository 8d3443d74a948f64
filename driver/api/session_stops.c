// Requests to end a call early.
#include "driver/api/session.h"
#include "support/clock.h"

#include <lauxlib.h>

enum { INSTRUCTIONS_A_TRY = 10000 };
// A model that computes on the host gets so long to come to a launch, or to its end.
static const double PATIENCE_SECONDS = 0.15;
// For each stage of a compilation. After a mere stop an ordinary kernel gets ready, so that the run
// has a few samples to show.
static const double STAGE_AFTER_STOP = 1, STAGE_AFTER_INTERRUPT = 0.05;

void gpusim_stop(gpusim_session *session) {
  atomic_compare_exchange_strong(&session->patience, &(double){0}, STAGE_AFTER_STOP);
  session->is_stopping = true;
}

void gpusim_cancel_stop(gpusim_session *session) {
  session->is_stopping = false;
  session->interruptions = 0;
  session->patience = 0;
}

void gpusim_on_poll(gpusim_session *session, void (*listener)(void *data), void *data) {
  session->poll_listener = listener;
  session->poll_data = data;
}

bool gs_session_is_stopping(gpusim_session *session) {
  if (session->poll_listener && !session->is_stopping) {
    gs_session_leave(session);
    session->poll_listener(session->poll_data);
    gs_session_enter(session);
  }
  return session->is_stopping;
}

static void act_on_stop(lua_State *L, lua_Debug *place) {
  (void)place;
  const gpusim_session *session = *(gpusim_session **)lua_getextraspace(L);
  int interruptions = session->interruptions;
  if (!session->is_stopping) {
    lua_sethook(L, NULL, 0, 0); // a coroutine has kept it from an earlier call
    return;
  }
  if (interruptions == 1 && gs_seconds_now() < session->interrupted_at + PATIENCE_SECONDS) return;
  gs_session_push_engine(L);
  if (!lua_istable(L, -1)) return;
  lua_getfield(L, -1, "interrupt");
  lua_insert(L, -2);
  lua_pushinteger(L, interruptions);
  lua_call(L, 2, 0);
}

// Lua allows a signal handler to set a hook, on the thread that runs the state.
void gs_session_lose_patience(gpusim_session *session) {
  lua_State *L = session->running;
  if (L) lua_sethook(L, act_on_stop, LUA_MASKCOUNT, INSTRUCTIONS_A_TRY);
}

void gpusim_interrupt(gpusim_session *session) {
  if (session->interruptions++ == 0) session->interrupted_at = gs_seconds_now();
  session->patience = STAGE_AFTER_INTERRUPT;
  gpusim_stop(session);
  gs_session_lose_patience(session);
}
