// Where each layout puts its bytes. Kernels rely on this, and Lua cannot see it.
#include "dsl/arrays/array_private.h"
#include "tests/unit/check.h"

#include <lauxlib.h>

static const gs_array_field NUMBER[] = {{.element = GS_ELEMENT_F32}};
static const gs_array_field RECORD[] = {{.name = "a", .element = GS_ELEMENT_U8},
                                        {.name = "b", .element = GS_ELEMENT_F64},
                                        {.name = "c", .element = GS_ELEMENT_U16}};

static gs_array *push(lua_State *L, bool has_records, gs_array_plan plan) {
  plan.fields = has_records ? RECORD : NUMBER;
  plan.field_count = has_records ? GS_COUNT(RECORD) : 1;
  plan.layout = "";
  gs_array *array = gs_array_push_planned(L, &plan);
  CHECK_INT((uintptr_t)array->bytes % 256, 0);
  CHECK_INT(array->size % 256, 0);
  return array;
}

static void test_layouts(lua_State *L) {
  gs_array *aos = push(L, true, (gs_array_plan){.rank = 1, .shape = {5}});
  CHECK_INT(gs_array_locate(aos, 2, 1), 24 + 16);

  gs_array *soa = push(L, true, (gs_array_plan){.rank = 1, .shape = {33}, .order = GS_ARRAY_SOA});
  CHECK_INT(gs_array_locate(soa, 1, 3), 256 + 3 * 8);
  CHECK_INT(gs_array_locate(soa, 2, 0), 768);

  // Event 5, particle 2 and component 3, counted from 0.
  int64_t cell = 5 * 16 + 2 * 4 + 3;
  gs_array_plan momenta = {.rank = 3, .shape = {10, 4, 4}, .order = GS_ARRAY_SOA, .tile = {4}};
  CHECK_INT(gs_array_locate(push(L, false, momenta), 0, cell), 4 * (11 * 10 + 5));
  momenta.order = GS_ARRAY_AOSOA;
  gs_array *paged = push(L, false, momenta);
  CHECK_INT(gs_array_locate(paged, 0, cell), 4 * (64 + 11 * 4 + 1));
  CHECK_INT(paged->size, 3 * 64 * 4);
  CHECK_INT(gs_array_locate(push(L, true, momenta), 1, cell), 48 * (16 + 11) + 8 + 8);

  gs_array_plan grid = {.rank = 2, .shape = {5, 7}, .order = GS_ARRAY_TILED, .tile = {2, 4}};
  CHECK_INT(gs_array_locate(push(L, false, grid), 0, 3 * 7 + 6), 4 * (3 * 8 + 4 + 2));
}

typedef struct counting_mirror {
  gs_array_mirror mirror;
  int pulls, releases;
} counting_mirror;

static void pull(lua_State *L, gs_array_mirror *mirror, void *bytes) {
  (void)L;
  ((counting_mirror *)mirror)->pulls++;
  *(double *)bytes = 42;
}

static void release(gs_array_mirror *mirror) {
  ((counting_mirror *)mirror)->releases++;
}

static void test_mirror(void) {
  lua_State *L = luaL_newstate();
  counting_mirror counts = {.mirror = {.is_ahead = true, .pull = pull, .release = release}};
  CHECK(luaL_loadstring(L, "local a = ...; return a:get(1) + a:sum(), a.get") == LUA_OK);
  gs_array *array = gs_array_push(L, GS_ELEMENT_F64, 1, (int64_t[]){2});
  array->mirror = &counts.mirror;
  lua_setglobal(L, "kept");
  lua_getglobal(L, "kept");
  CHECK(lua_pcall(L, 1, 2, 0) == LUA_OK);
  CHECK_NEAR(lua_tonumber(L, -2), 84, 0);
  CHECK(lua_tocfunction(L, -1) == gs_array_get);
  CHECK(counts.pulls == 1 && !counts.mirror.is_stale);
  CHECK(luaL_dostring(L, "kept:set(2, 1)") == LUA_OK);
  CHECK(counts.mirror.is_stale);
  lua_close(L);
  CHECK_INT(counts.releases, 1);
}

int main(void) {
  lua_State *L = luaL_newstate();
  test_layouts(L);
  lua_close(L);
  test_mirror();
}
