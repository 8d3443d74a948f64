#include "dsl/host/pairs.h"
#include "tests/unit/host_check.h"

static void test_order(lua_State *L) {
  run(L, "local keys = {-math.huge, -2.0^64, math.mininteger, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2^52 "
         "- 0.5,\n"
         "  1 << 52, 1 << 53, (1 << 53) + 1, math.maxinteger, 2.0^63, math.huge,\n"
         "  '', '10', '9', 'B', 'a', 'a\\0a', 'a\\0b', 'ab', '\\xff', false, true, print}\n"
         "local t, count = {}, 0\n"
         "for i = #keys, 1, -1 do t[keys[i]] = i end\n"
         "for k, i in pairs(t) do count = count + 1; assert(i == count and k == keys[i]) end\n"
         "assert(count == #keys)\n"
         "for _ in pairs{} do error('not empty') end");
}

static void test_changes_during_the_walk(lua_State *L) {
  run(L, "local t, seen = setmetatable({a = 1, b = 2, c = 3, d = false}, {__index = error}), ''\n"
         "for k, v in pairs(t) do\n"
         "  seen = seen .. k .. tostring(v)\n"
         "  if k == 'a' then t.a, t.b, t.c = nil, nil, 9 end\n"
         "end\n"
         "assert(seen == 'a1c9dfalse', seen)");
}

static void test_protocol(lua_State *L) {
  run(L,
      "local step, t = pairs{a = 1, b = 2}\n"
      "assert(step(t) == 'a' and step(t, 'b') == nil and step(t) == 'a' and step(t, 'a') == 'b')\n"
      "local proxy = setmetatable({}, {__pairs = function() return ipairs{'x'} end})\n"
      "local seen = ''\n"
      "for k, v in pairs(proxy) do seen = seen .. k .. v end\n"
      "assert(seen == '1x')");
  CHECK_CONTAINS(try_run(L, "pairs(nil)"), "table expected, got nil");
}

static void test_push_keys(lua_State *L) {
  lua_settop(L, 0);
  CHECK(luaL_dostring(L, "return setmetatable({b = 1, a = 2}, {__pairs = error})") == LUA_OK);
  gs_pairs_push_keys(L, -1);
  CHECK_INT(lua_gettop(L), 2);
  CHECK_INT(lua_rawlen(L, 2), 2);
  lua_rawgeti(L, 2, 1);
  CHECK_STRING(lua_tostring(L, -1), "a");
}

int main(void) {
  lua_State *L = open_host();
  gs_pairs_install(L);
  test_order(L);
  test_changes_during_the_walk(L);
  test_protocol(L);
  test_push_keys(L);
  lua_close(L);
}
