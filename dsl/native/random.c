// The kernels' own generators, for the `lua` back end.
#include "dsl/native/modules.h"
#include "templates/common/uniform.h"
#include "templates/common/xoshiro.h"

#define GENERATOR "gpusim.Generator"

typedef struct generator {
  gs_key key;
  u64 row;
  bool is_xoshiro;
  int philox_rounds;
  gs_philox philox;
  gs_xoshiro xoshiro;
} generator;

static int new_generator(lua_State *L) {
  static const char *const names[] = {"philox", "xoshiro", NULL};
  generator made = {gs_make_key(luaL_checkinteger(L, 2), (u32)luaL_checkinteger(L, 3)),
                    .is_xoshiro = luaL_checkoption(L, 1, NULL, names),
                    .philox_rounds = (int)luaL_optinteger(L, 4, GS_MOST_ROUNDS)};
  *(generator *)gs_new_userdata(L, sizeof made, GENERATOR, NULL) = made;
  return 1;
}

static int start_row(lua_State *L) {
  generator *g = luaL_checkudata(L, 1, GENERATOR);
  g->row = luaL_checkinteger(L, 2);
  if (g->is_xoshiro)
    gs_xoshiro_start(&g->xoshiro, &g->key, g->row);
  else
    gs_philox_start(&g->philox, &g->key, g->row);
  return 0;
}

static u32 next_word(generator *g) {
  if (g->is_xoshiro) return gs_xoshiro_next(&g->xoshiro, &g->key, g->row);
  gs_philox *rng = &g->philox;
  if (rng->left == 0) { // a kernel's rounds are a constant, but these are not
    rng->words = gs_philox_rounds(&g->key, g->row, rng->block++, g->philox_rounds);
    rng->left = 4;
  }
  return gs_philox_next(rng, &g->key, g->row);
}

static u64 next_words(generator *g, int bits) {
  u64 high = (u64)next_word(g) << 32;
  return bits > 32 ? high | next_word(g) : high;
}

static int uniform(lua_State *L) {
  int bits = (int)luaL_checkinteger(L, 2);
  lua_pushnumber(L, gs_words_to_f64(next_words(luaL_checkudata(L, 1, GENERATOR), bits), bits));
  return 1;
}

static int uniform_f32(lua_State *L) {
  generator *g = luaL_checkudata(L, 1, GENERATOR);
  int bits = (int)luaL_checkinteger(L, 2);
  u32 word = next_word(g);
  float offset = gs_grid_offset(&g->key, g->row);
  lua_pushnumber(L, lua_toboolean(L, 3) ? gs_word_to_signed_uniform(word, bits, offset)
                                        : gs_word_to_uniform(word, bits, offset));
  return 1;
}

static int random_integer(lua_State *L) {
  lua_pushinteger(L, gs_words_to_integer(next_words(luaL_checkudata(L, 1, GENERATOR), 64),
                                         luaL_checkinteger(L, 2)));
  return 1;
}

// A checkpoint's Sobol points go on under the same scramblings, so these words must never change.
static int fill_words(lua_State *L) {
  generator *g = luaL_checkudata(L, 1, GENERATOR);
  gs_array *array = gs_array_argument(L, 2);
  u32 *words = gs_array_write(L, array);
  for (int64_t i = 0; i < array->cells * array->field_count; i++)
    words[i] = (u32)(next_words(g, 64) >> 32);
  return 0;
}

static int words_drawn(lua_State *L) {
  const generator *g = luaL_checkudata(L, 1, GENERATOR);
  lua_pushinteger(L, 4 * (lua_Integer)g->philox.block - g->philox.left);
  return 1;
}

const luaL_Reg gs_random_functions[] = {{"new_generator", new_generator},
                                        {"start_row", start_row},
                                        {"uniform", uniform},
                                        {"uniform_f32", uniform_f32},
                                        {"random_integer", random_integer},
                                        {"fill_words", fill_words},
                                        {"words_drawn", words_drawn},
                                        {0}};
