// Compares the parser with Lua's own on seeded mutations of programs and of literals.
#include "tests/unit/syntax_check.h"

#include <lauxlib.h>

enum { ROUNDS = 40000, MAX_TEXT = 1024, MAX_MUTATIONS = 3 };

static const char *const PROGRAMS[] = {
    "local a <const>, b <close> = 1, nil\nlocal function f(x, ...) return x + a, ... end\n",
    "for i = 1, 10, 2 do if i > 3 then goto a elseif b then break else f() end local x ::a:: end",
    "::a:: repeat local x = f() if x then goto b end do local y goto a end ::b:: ; until x",
    "function M.a:b(t) for k, v in pairs(t) do t[k], self.x = v .. 's', -#t ^ 2 end return end",
    "while not a or b and c ~= d do x = {1, y = 2; [3] = f{}, g'', o:m(...)} end -- end\n",
    "x = 0x1p4 // 1e-3 % .5 << ~1 | 2 & 3 --[==[ ]] ]==] y = [[\na]] .. '\\x41\\u{41}\\z  \\65'",
    "goto b do goto a local a ::a:: end ::b:: local b; (f or g)(function() ::b:: goto b end)",
};
static const char *const PROGRAM_PIECES[] = {" end ",
                                             " do ",
                                             " local a ",
                                             " local x ",
                                             " goto a ",
                                             " goto b ",
                                             " ::a:: ",
                                             " ::b:: ",
                                             " break ",
                                             " return ",
                                             " until ",
                                             " repeat ",
                                             " else ",
                                             " then ",
                                             " function ",
                                             " a = 1 ",
                                             " function a() end ",
                                             " <const> ",
                                             " <close> ",
                                             "...",
                                             "..",
                                             ".",
                                             ":",
                                             ";",
                                             ",",
                                             "=",
                                             "(",
                                             ")",
                                             "{",
                                             "}",
                                             "[",
                                             "]",
                                             "[[",
                                             "]]",
                                             "--",
                                             "-",
                                             "'",
                                             "\\",
                                             "\n",
                                             "\r",
                                             "1",
                                             "a",
                                             " "};

static const char *const LITERALS[] = {
    "0",
    "9223372036854775807",
    "9223372036854775808",
    "18446744073709551616",
    "0xffffffffffffffff",
    "0x1234567890abcdef123",
    "3.",
    ".5e-3",
    "1E308",
    "4.9e-324",
    "0x.8p1",
    "0XA.bP-1074",
    "0x1.fffffffffffff8p0",
    "'\\a\\b\\f\\n\\r\\t\\v\\\\\\\"\\''",
    "\"'\\0\\10\\2555\\xfF\"",
    "'a\\z \r\n b\\\r\nc'",
    "'\\u{0}\\u{7f}\\u{80}\\u{7ff}\\u{800}\\u{ffff}\\u{10000}'",
    "'\\u{1fffff}\\u{200000}\\u{3ffffff}\\u{4000000}\\u{007fffffff}'",
    "[[\r\na\n\r\rb\\n]]",
    "[==[]]]=]]===]]==]",
};
static const char *const LITERAL_PIECES[] = {"0", "1", "8", "9",  "f",  "e",  "p", "x", "+",
                                             "-", ".", "_", "\\", "z",  "u",  "{", "}", "[",
                                             "]", "=", "'", "\"", "\n", "\r", " ", "é"};

typedef struct mutant {
  char text[MAX_TEXT];
  size_t length;
} mutant;

static size_t draw(uint64_t *state, size_t bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(*state >> 33) % bound;
}

static void mutate(uint64_t *state, mutant *sample, size_t kept, const char *piece) {
  size_t at = kept + draw(state, sample->length - kept + 1);
  size_t removed = draw(state, 2) ? 0 : draw(state, 6), added = draw(state, 4) ? strlen(piece) : 0;
  if (removed > sample->length - at) removed = sample->length - at;
  memmove(sample->text + at + added, sample->text + at + removed,
          sample->length - at - removed + 1);
  memcpy(sample->text + at, piece, added);
  if (added == 1 && draw(state, 20) == 0) sample->text[at] = '\0';
  sample->length = sample->length + added - removed;
}

// Returns whether the chunk on top of the stack returns a lone literal.
static bool compare_literal(lua_State *L, const gs_function *tree, const char *text) {
  const gs_stat *first = tree->body.items[0];
  if (first->kind != GS_STAT_RETURN || first->as.results.count != 1) return false;
  const gs_expr *literal = first->as.results.items[0];
  switch (literal->kind) {
  case GS_EXPR_INTEGER: lua_pushinteger(L, literal->as.integer); break;
  case GS_EXPR_FLOAT: lua_pushnumber(L, literal->as.number); break;
  case GS_EXPR_STRING:
    lua_pushlstring(L, literal->as.string.bytes, literal->as.string.length);
    break;
  default: return false;
  }
  lua_insert(L, -2);
  lua_call(L, 0, 1);
  CHECK_THAT(lua_rawequal(L, -1, -2) && lua_isinteger(L, -1) == lua_isinteger(L, -2),
             "another value than Lua's: %s", text);
  return true;
}

typedef struct tally {
  int accepted, rejected, literals;
} tally;

static void compare(lua_State *L, const mutant *sample, tally *seen) {
  gs_context context = {0};
  const gs_function *tree = try_parse(&context, sample->text, sample->length);
  bool lua_accepts = luaL_loadbuffer(L, sample->text, sample->length, "=t") == LUA_OK;
  CHECK_THAT(lua_accepts == (tree != NULL), "%s\n%s", sample->text,
             tree ? lua_tostring(L, -1) : context.error);
  ++*(tree ? &seen->accepted : &seen->rejected);
  if (tree && tree->body.count > 0) seen->literals += compare_literal(L, tree, sample->text);
  lua_settop(L, 0);
  gs_context_free(&context);
}

static tally compare_mutants(lua_State *L, const char *head, const char *const *seeds,
                             int seed_count, const char *const *pieces, int piece_count) {
  tally seen = {0};
  uint64_t state = 1;
  for (int round = 0; round < ROUNDS; round++) {
    mutant sample;
    sample.length =
        (size_t)snprintf(sample.text, MAX_TEXT, "%s%s", head, seeds[round % seed_count]);
    for (size_t count = round < seed_count ? 0 : 1 + draw(&state, MAX_MUTATIONS); count > 0;
         count--)
      mutate(&state, &sample, strlen(head), pieces[draw(&state, (size_t)piece_count)]);
    compare(L, &sample, &seen);
    if (round < seed_count) CHECK_THAT(seen.rejected == 0, "a bad seed: %s", sample.text);
  }
  CHECK(seen.accepted > ROUNDS / 10 && seen.rejected > ROUNDS / 10);
  return seen;
}

int main(void) {
  lua_State *L = luaL_newstate();
  compare_mutants(L, "", PROGRAMS, GS_COUNT(PROGRAMS), PROGRAM_PIECES, GS_COUNT(PROGRAM_PIECES));
  tally seen = compare_mutants(L, "return ", LITERALS, GS_COUNT(LITERALS), LITERAL_PIECES,
                               GS_COUNT(LITERAL_PIECES));
  CHECK(seen.literals > ROUNDS / 10);
  lua_close(L);
}
