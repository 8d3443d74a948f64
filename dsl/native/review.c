// The checks on error bars of templates/host/review.h, for gpusim.trust.
#include "templates/host/review.h"
#include "dsl/native/modules.h"

enum { ESTIMATE = 1, EVIDENCE = 2 };

static double number_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  double number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return number;
}

static gs_estimate estimate_argument(lua_State *L) {
  return (gs_estimate){number_field(L, ESTIMATE, "value"),
                       .error = number_field(L, ESTIMATE, "stderr")};
}

static const gs_extremes_cell *extremes_on_top(lua_State *L, int64_t cells) {
  const gs_array *array = gs_array_argument(L, -1);
  luaL_argcheck(L,
                array->cells >= cells && array->fields[0].cell_stride == sizeof(gs_extremes_cell),
                EVIDENCE, "not the cells of extremes");
  return gs_read_argument(L, -1);
}

static const gs_extremes_cell *read_profiles(void *source) {
  lua_State *L = source;
  lua_getfield(L, EVIDENCE, "read_profiles");
  lua_call(L, 0, 1);
  return extremes_on_top(L, gs_integer_field(L, EVIDENCE, "axes") * GS_PROFILE_CELLS);
}

static int review(lua_State *L) {
  gs_estimate estimate = estimate_argument(L);
  gs_evidence evidence = {number_field(L, EVIDENCE, "samples"),
                          number_field(L, EVIDENCE, "largest"), .read_profiles = read_profiles,
                          .source = L, .axes = gs_integer_field(L, EVIDENCE, "axes")};
  lua_getfield(L, EVIDENCE, "repeats_stream");
  evidence.repeats_stream = lua_toboolean(L, -1);
  if (lua_getfield(L, EVIDENCE, "stripes") != LUA_TNIL)
    evidence.stripes = extremes_on_top(L, GS_STRIPE_COUNT);
  bool was_examined = gs_review(&estimate, &evidence);
  lua_pushnumber(L, estimate.error);
  lua_pushstring(L, estimate.reason);
  lua_pushboolean(L, was_examined);
  lua_pushnumber(L, gs_range_of(&evidence));
  return 4;
}

static int review_iterations(lua_State *L) {
  gs_estimate estimate = estimate_argument(L);
  int count = (int)luaL_len(L, 3);
  gs_iteration *iterations = lua_newuserdatauv(L, count * sizeof *iterations, 0);
  for (int i = 0; i < count; i++) {
    lua_geti(L, 3, i + 1);
    iterations[i] = (gs_iteration){number_field(L, -1, "rows"), number_field(L, -1, "value")};
    lua_pop(L, 1);
  }
  gs_agreement agreement =
      gs_review_iterations(&estimate, luaL_checknumber(L, 2), iterations, count);
  lua_pushnumber(L, estimate.error);
  lua_pushstring(L, estimate.reason);
  lua_pushnumber(L, agreement.chi2_dof);
  lua_pushnumber(L, agreement.q);
  return 4;
}

const luaL_Reg gs_review_functions[] = {
    {"review", review}, {"review_iterations", review_iterations}, {0}};
