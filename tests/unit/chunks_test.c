#include "tests/unit/host_check.h"

#include <sys/stat.h>

#define LONG_NAME "a_name_that_is_far_longer_than_the_sixty_bytes_which_lua_would_show.lua"

// tree(f) gives "name file:line" and the text from there on, or nil and perhaps the reason.
static int describe_tree(lua_State *L) {
  const gs_function *tree = gs_chunks_find_function(L, 1);
  CHECK_INT(lua_gettop(L), 1);
  CHECK(gs_chunks_find_function(L, -1) == tree);
  if (!tree) {
    lua_pushnil(L);
    lua_pushstring(L, gs_chunks_parse_error(L, 1));
    return 2;
  }
  lua_pushfstring(L, "%s %s:%d", tree->name ? tree->name : "?", tree->span.source->name,
                  tree->span.line);
  lua_pushstring(L, tree->span.source->text + tree->span.offset);
  return 2;
}

static void test_one_line(lua_State *L) {
  run(L, "local a, b = 1, 2\n"
         "local t = {f = function() return a end, g = function() return b end, "
         "h = function() return 1.5, 'x' end, i = function() return 1.5, 'y' end}\n"
         "for name, f in pairs(t) do assert(tree(f) == name .. ' t.lua:2') end");
  run(L,
      "local function f() local function g() local function h() end return h end return g end\n"
      "assert(tree(f) == 'f t.lua:1' and tree(f()) == 'g t.lua:1' and tree(f()()) == 'h t.lua:1')");
  run(L,
      "local x = 1; local function f() return x end; local x = 2; local function g() return x end\n"
      "assert(tree(f) == 'f t.lua:1' and tree(g) == 'g t.lua:1')");
  // Long enough for absolute line numbers, long strings and sizes of several bytes.
  run(L, "local body = ('x = x + 1 '):rep(300) .. 'return \"' .. ('s'):rep(300) .. '\"'\n"
         "local t = load(('return {f = function(x) %s end, g = function(x) %s, 1 "
         "end}'):format(body, body), '=big')()\n"
         "assert(tree(t.f) == 'f big:1' and tree(t.g) == 'g big:1')");
}

static void test_split_headers(lua_State *L) {
  run(L, "function\nglobal\n()\nend local function\nf\n()\nend local g = function\n()\nend\n"
         "assert(tree(global) == 'global t.lua:1' and tree(f) == 'f t.lua:4')\n"
         "assert(tree(g) == 'g t.lua:7')");
}

static void test_reused_name(lua_State *L) {
  run(L,
      "local chunks = {}\n"
      "for i, n in ipairs{1, 2, 3, 2, 1, 3} do chunks[i] = load('return function() return ' .. n "
      ".. ' end', '=same') end\n"
      "for _, chunk in ipairs(chunks) do\n"
      "  local text = 'function() return ' .. chunk()() .. ' end'\n"
      "  assert(select(2, tree(chunk())) == text and select(2, tree(chunk)) == 'return ' .. text)\n"
      "end");
}

static void test_load(lua_State *L) {
  run(L, "assert(tree(load('return 1')) == '? [string \"return 1\"]:1')\n"
         "assert(tree(load(('\\n function f() end return f'):gmatch('.'))()) == 'f (load):2')\n"
         "assert(load('return x', 'n', 'bt', {x = 5})() == 5)\n"
         "assert(not pcall(load('return x', 'n', 't', nil)))\n"
         "local function fails(part, f, message) assert(not f and message:find(part, 1, true), "
         "message) end\n"
         "fails('[string \"x = = 1\"]:1:5: expected an expression', load('x = = 1'))\n"
         "fails('must return a string', load(function() return {} end))\n"
         "fails('broken', load(function() error('broken') end))\n"
         "fails('larger than 16 MiB', load(function() return (' '):rep(1 << 20) end))\n"
         "fails('precompiled', load(string.dump(fails)))\n"
         "fails(\"mode is 'b'\", load('return 1', 'n', 'b'))\n"
         "fails('n:200:1: too many local variables', load(('local a\\n'):rep(199) .. 'local b;', "
         "'=n'))\n"
         "fails('n: nested too deeply', load('x = ' .. ('- '):rep(198) .. 'y', '=n'))\n"
         "fails('a chain of more than', tree(load('x = a' .. ('+a'):rep(6000))))\n"
         "assert(tree(print) == nil and tree(1) == nil and tree(nil) == nil)");
  CHECK(luaL_loadstring(L, "return 'not through this module'") == LUA_OK);
  CHECK(!gs_chunks_find_function(L, -1));
}

static void test_library_and_lines(lua_State *L) {
  static const char text[] = "local a\r\n\n\r\t return a";
  CHECK(gs_chunks_load_library(L, "gpusim/vec.lua", text, strlen(text)));
  const gs_source *source = gs_chunks_find_function(L, -1)->span.source;
  CHECK(gs_is_library(source));
  CHECK_STRING(source->name, "gpusim/vec.lua");
  gs_span span;
  CHECK(gs_chunks_find_line(L, "@gpusim/vec.lua", 3, &span));
  CHECK_STRING(span.source->text + span.offset, "return a");
  CHECK(!gs_chunks_find_line(L, "@gpusim/vec.lua", 4, &span));
  CHECK(!gs_chunks_find_line(L, "@gpusim/vec.lua", -1, &span));
  CHECK(!gs_chunks_find_line(L, "@unknown.lua", 1, &span));
  CHECK(gs_chunks_load_text(L, "@gpusim/vec.lua", "", 0, "t"));
  CHECK(!gs_is_library(gs_chunks_find_function(L, -1)->span.source));
}

static const char *file_error(lua_State *L, const char *path) {
  lua_settop(L, 0);
  CHECK(!gs_chunks_load_file(L, path));
  CHECK_INT(lua_gettop(L), 1);
  return lua_tostring(L, 1);
}

static void test_files(lua_State *L) {
  WRITE_FILE(
      "good.lua",
      "\xEF\xBB\xBF#!/usr/bin/env gpusim-run\r\nlocal function f() end\r\nreturn f, ...\r\n");
  WRITE_FILE(LONG_NAME, "\nx = = 1");
  run(L, "package.path = '?.lua'\n"
         "assert(tree(dofile 'good.lua') == 'f good.lua:2')\n"
         "assert(select(2, loadfile('good.lua', 't', {})(7)) == 7)\n"
         "local f, path = require 'good'\n"
         "assert(tree(f) == 'f good.lua:2' and path == 'good.lua')\n"
         "assert(debug.getinfo(f).linedefined == 2)");
  CHECK_CONTAINS(try_run(L, "require 'absent'"), "no file 'absent.lua'");
  CHECK_CONTAINS(file_error(L, LONG_NAME), LONG_NAME ":2:5: expected an expression");

  CHECK_CONTAINS(file_error(L, "absent.lua"), "cannot read absent.lua: there is no such file");
  CHECK_CONTAINS(file_error(L, "."), "it is a folder");
  WRITE_FILE("bad.lua", "\xFF\xFEx\0=\0");
  CHECK_CONTAINS(file_error(L, "bad.lua"), "save it as UTF-8");
  WRITE_FILE("bad.lua", "x\0=\0");
  CHECK_CONTAINS(file_error(L, "bad.lua"), "save it as UTF-8");
  WRITE_FILE("bad.lua", "\x1BLuaT");
  CHECK_CONTAINS(file_error(L, "bad.lua"), "bad.lua: it is precompiled");
  CHECK(truncate("bad.lua", (16 << 20) + 1) == 0);
  CHECK_CONTAINS(file_error(L, "bad.lua"), "larger than 16 MiB");
  CHECK(chmod("bad.lua", 0) == 0);
  if (geteuid() != 0) CHECK_CONTAINS(file_error(L, "bad.lua"), "permission denied");
}

int main(void) {
  lua_State *L = open_host();
  lua_register(L, "tree", describe_tree);
  test_one_line(L);
  test_split_headers(L);
  test_reused_name(L);
  test_load(L);
  test_library_and_lines(L);
  in_scratch_folder(test_files, L);
  lua_close(L);
}
