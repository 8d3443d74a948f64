#include "tests/unit/host_check.h"

static const char LIBRARY[] = "lib = {}\n"
                              "function lib.check() error('bad option', 0) end\n"
                              "function lib.crash() return nil + 1 end\n"
                              "function lib.call(f) f() end\n"
                              "function lib.recurse() return 1 + lib.recurse() end\n";

#define CHECK_STARTS(text, start) check_starts(__LINE__, text, start)
static void check_starts(int line, const char *text, const char *start) {
  if (!text || strncmp(text, start, strlen(start)) != 0)
    check_fail(__FILE__, line, "\"%s\" does not start with \"%s\"", text ? text : "(null)", start);
}

static void test_positions(lua_State *L) {
  CHECK_STRING(try_run(L, "local function f()\n  error('boom')\nend\n lib.call(f)"),
               "t.lua:2:3: boom\n    2 | error('boom')\n      | ^\n  called from t.lua:4:2");
  CHECK_STRING(try_run(L, "local function f() error('boom', 2) end\n  f()"),
               "t.lua:2:3: boom\n    2 | f()\n      | ^");
  CHECK_STARTS(try_run(L, "\n  lib.check()"), "t.lua:2:3: bad option\n");
  CHECK_STARTS(try_run(L, "lib.crash()"), "t.lua:1:1: attempt to perform arithmetic");
  CHECK_STARTS(try_run(L, "math.floor({})"), "t.lua:1:1: bad argument #1 to 'floor'");
  CHECK_STARTS(try_run(L, "error('at 12:30:45: late')"), "t.lua:1:1: at 12:30:45: late");
  CHECK_STARTS(try_run(L, "load('\\n error(\"x\")')()"), "[string \"...\"]:2:2: x");
  CHECK_STARTS(try_run(L, "local old = load(' error(\"x\")', '=n') load('--', '=n') old()"),
               "n:1:2: x\n    1 | error(\"x\")");
  CHECK_STARTS(try_run(L, "\nreturn lib.check {\n}"), "t.lua:2:1: bad option\n");
}

static void test_no_user_frame(lua_State *L) {
  lua_pushcfunction(L, gs_errors_locate);
  lua_getglobal(L, "lib");
  lua_getfield(L, -1, "crash");
  CHECK(lua_pcall(L, 0, 0, -3) == LUA_ERRRUN);
  CHECK_STRING(lua_tostring(L, -1), "attempt to perform arithmetic on a nil value");
}

static void test_truncated_names(lua_State *L) {
  const char *error = try_run(L, "local tail = ('x'):rep(70)\n"
                                 "local inner = load('error(\"boom\")', '@a/' .. tail)\n"
                                 "load('--', '@b/' .. tail)\n"
                                 "inner()");
  CHECK_STARTS(error, "a/xxx");
  CHECK_CONTAINS(error, "xxx:1:1: boom\n");
}

static void test_rethrows(lua_State *L) {
  CHECK_STRING(try_run(L, "local _, e = pcall(function() error('boom') end)\nerror(e)"),
               "t.lua:1:1: boom\n    1 | local _, e = pcall(function() error('boom') end)\n"
               "      | ^\n  called from t.lua:2:1");
  CHECK_STARTS(try_run(L, "local f = coroutine.wrap(function()\n error('boom') end)\nf()"),
               "t.lua:2:2: boom\n");
  CHECK_STRING(try_run(L, "error('m.lua:3:4: located', 0)"), "m.lua:3:4: located");
  CHECK_STRING(try_run(L, "error('m.lua:3:4: located')"), "m.lua:3:4: located");
  CHECK_STARTS(try_run(L, "assert(load('x = = 1', '@my model.lua'))"),
               "my model.lua:1:5: expected");
}

static void test_modules(lua_State *L) {
  WRITE_FILE("typo.lua", "x = = 1");
  WRITE_FILE("fails.lua", "\nlib.check()");
  run(L, "package.path = '?.lua'");
  CHECK_STARTS(try_run(L, "require 'typo'"), "typo.lua:1:5: expected an expression");
  CHECK_STRING(
      try_run(L, "require 'fails'"),
      "fails.lua:2:1: bad option\n    2 | lib.check()\n      | ^\n  called from t.lua:1:1");
}

static void test_other_values(lua_State *L) {
  CHECK_STARTS(try_run(L, "error()"), "t.lua:1:1: nil\n");
  CHECK_STARTS(try_run(L, "error{}"), "t.lua:1:1: table: ");
  CHECK_STARTS(try_run(L, "error(setmetatable({}, {__tostring = function() return 'own' end}))"),
               "t.lua:1:1: own\n");
  lua_register(L, "locate", gs_errors_locate);
  run(L, "for _, e in ipairs{{usage = 'u'}, {message = 'm'}} do\n"
         "  assert(select(2, xpcall(error, locate, e)) == e)\n"
         "end");
}

static void test_overflow(lua_State *L) {
  static const char *const programs[] = {
      "local function f() return 1 + f() end\nf()",
      "function f() g() end\nfunction g() f() end\nf()",
      "lib.recurse()",
      "local function f() string.gsub('a', 'a', f) end\nf()",
  };
  for (int i = 0; i < GS_COUNT(programs); i++) {
    const char *error = try_run(L, programs[i]);
    CHECK_STARTS(error, "t.lua:");
    CHECK_CONTAINS(error, "stack overflow: is there a recursion that never ends?");
    CHECK_THAT(strlen(error) < 400, "%s", error);
  }
}

int main(void) {
  lua_State *L = open_host();
  CHECK(gs_chunks_load_library(L, "gpusim/lib.lua", LIBRARY, strlen(LIBRARY)));
  lua_call(L, 0, 0);
  test_positions(L);
  test_no_user_frame(L);
  test_truncated_names(L);
  test_rethrows(L);
  in_scratch_folder(test_modules, L);
  test_other_values(L);
  test_overflow(L);
  lua_close(L);
}
