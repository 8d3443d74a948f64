// Rounds the cells of exact operators to those of their ordinary twins.
#include "templates/host/exact.h"
#include "dsl/native/modules.h"

static int round_exact(lua_State *L) {
  enum { SUM, MOMENTS, WEIGHTED_MOMENTS, STRATUM };
  static const char *const names[] = {"exact_sum", "exact_moments", "exact_weighted_moments",
                                      "exact_stratum", NULL};
  const void *from = gs_read_argument(L, 1);
  gs_array *target = gs_array_argument(L, 2);
  int kind = luaL_checkoption(L, 3, NULL, names);
  luaL_argcheck(L, target->cells <= gs_array_argument(L, 1)->cells, 2, "too many cells");
  void *to = gs_array_write(L, target);
  for (int64_t i = 0; i < target->cells; i++) {
    if (kind == SUM) {
      ((double *)to)[i] = gs_rounded(((const gs_exact_sum_cell *)from)[i]);
    } else if (kind == STRATUM) {
      ((gs_stratum_cell *)to)[i] = gs_rounded_stratum(((const gs_exact_stratum_cell *)from)[i]);
    } else {
      ((gs_moments_cell *)to)[i] = gs_rounded_moments(((const gs_exact_moments_cell *)from)[i]);
    }
  }
  return 0;
}

const luaL_Reg gs_exact_functions[] = {{"round_exact", round_exact}, {0}};
