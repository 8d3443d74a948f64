#include "support/text.h"
#include "tests/unit/syntax_check.h"

// Text, position, part of the message.
static const char *const ERRORS[][3] = {
    {"x = 3x", "1:5", "malformed number '3x'"},
    {"x = 1..2", "1:5", "malformed number '1..2'"},
    {"x = 0x", "1:5", "malformed number '0x'"},
    {"x = 1e+", "1:5", "malformed number '1e+'"},
    {"x = 'a\ny'", "1:5", "unfinished string: close it with '"},
    {"x = \"a\\", "1:5", "unfinished string"},
    {"x = [==[\n]=]", "1:5", "unfinished long string: close it with ']==]'"},
    {"\n--[[\n", "2:1", "unfinished long comment"},
    {"x = [=a", "1:5", "invalid long bracket '[='"},
    {"x = 'C:\\data'", "1:8", "invalid escape '\\d': write '\\\\'"},
    {"x = '\\256'", "1:6", "at most 255"},
    {"x = '\\xg'", "1:6", "two hexadecimal digits"},
    {"x = '\\u{80000000}'", "1:6", "7FFFFFFF"},
    {"x = 'é' $", "1:9", "unexpected character '$'"},
    {"π = 3", "1:1", "unexpected character 'π'"},
    {"x = \x93", "1:5", "unexpected byte 0x93"},
    {"x = “a”", "1:5", "typographic quote"},
    {"x = −1", "1:5", "typographic dash"},
    {"x =\xC2\xA0y", "1:4", "non-breaking"},
    {"if a != b then end", "1:6", "'~='"},
    {"if !a then end", "1:4", "'not'"},
    {"x = a ? b : c", "1:7", "'c and a or b'"},
    {"if a && b then end", "1:7", "'and'"},
    {"if a || b then end", "1:7", "'or'"},
    {"x = a ** 2", "1:8", "'x ^ y'"},
    {"t.x += 1", "1:5", "no compound assignment"},
    {"// note", "1:1", "comments start with '--'"},
    {"x = 1 // the width\ny = 2", "1:14", "comments start with '--'"},
    {"x = 1 /* note */", "1:8", "comments start with '--'"},
    {"while a do continue end", "1:12", "'goto continue'"},
    {"if a then elif b then end", "1:16", "'elseif'"},
    {"if a = 1 then end", "1:6", "expected 'then', found '=': compare with '=='"},
    {"x == 1", "1:3", "a single '='"},
    {"x = [1, 2]", "1:5", "braces"},
    {"x = a[1, 2]", "1:8", "'a[i][j]'"},
    {"x = {a = 1\n b = 2}", "2:2", "'}' to close the '{' on line 1, found 'b': is a ',' missing?"},
    {"x = {a: 1}", "1:9", "expected a name, found '1'"},
    {"x = a:b", "1:8", "the method's arguments"},
    {"local end = 1", "1:7", "reserved"},
    {"function f()\n  g()\n\n", "2:6", "'end' to close the 'function' on line 1, found the end"},
    {"repeat end", "1:8", "'until' to close the 'repeat'"},
    {"f() end", "1:5", "no block is open"},
    {"x =", "1:4", "expected an expression, found the end of the file"},
    {"x.y\nz = 1", "1:1", "neither an assignment nor a call"},
    {"f() = 1", "1:1", "cannot assign to a call"},
    {"for i 1, 2 do end", "1:7", "expected '=' or 'in'"},
    {"return 1\nx = 2", "2:1", "after the 'return' on line 1"},
    {"function f() return ... end", "1:21", "cannot use '...'"},
    {"local x <final>", "1:10", "unknown attribute 'final'"},
    {"local a <close>, b <close>", "1:18", "a second <close>"},
    {"local x <const> = 1\nreturn function() x = 2 end", "2:19", "line 1 declares it <const>"},
    {"while a do f = function() break end end", "1:27", "not inside a loop"},
    {"goto a do ::a:: end", "1:1", "no visible label 'a'"},
    {"::a:: f = function() goto a end", "1:22", "no visible label 'a'"},
    {"::a::\ndo ::a:: end", "2:4", "already defined on line 1"},
    {"goto a local x ::a:: f()", "1:1", "into the scope of local 'x'"},
    {"repeat goto a local x ::a:: until x", "1:8", "into the scope of local 'x'"},
};

static const char *error_of(gs_context *context, const char *text) {
  CHECK_THAT(!try_parse(context, text, strlen(text)), "accepted: %.200s", text);
  return context->error;
}

static void test_messages(gs_context *context) {
  for (int i = 0; i < GS_COUNT(ERRORS); i++) {
    const char *error = error_of(context, ERRORS[i][0]);
    CHECK_CONTAINS(error, gs_format(context, "t.lua:%s: ", ERRORS[i][1]));
    CHECK_CONTAINS(gs_copy(context, error, strcspn(error, "\n")), ERRORS[i][2]);
  }
  CHECK_STRING(error_of(context, "\r\n  x = = 1\r\n"),
               "t.lua:2:7: expected an expression, found '='\n"
               "    2 | x = = 1\n"
               "      |     ^");
}

static const char *repeated(gs_context *context, const char *head, const char *piece, int count,
                            const char *tail) {
  gs_text text = {.context = context};
  gs_text_add(&text, head);
  while (count-- > 0) gs_text_add(&text, piece);
  gs_text_add(&text, tail);
  return gs_text_string(&text);
}

static void test_limits(gs_context *context) {
  static const char *const nested[] = {"(", "{", "- ", "a ^ ", "f(", "function() return "};
  for (int i = 0; i < GS_COUNT(nested); i++)
    CHECK_CONTAINS(error_of(context, repeated(context, "x = ", nested[i], 100000, "")),
                   "nested more than 200");
  CHECK_CONTAINS(error_of(context, repeated(context, "", "do ", 100000, "")), "nested more than");

  static const char *const chains[][3] = {
      {"x = a", " + a", ""},
      {"x = a", ".b", ""},
      {"f", "()", ""},
      {"function a", ".b", "() end"},
      {"if a then", " elseif a then", " end"},
  };
  for (int i = 0; i < GS_COUNT(chains); i++) {
    const char *const *chain = chains[i];
    CHECK_INT(parse(context, repeated(context, chain[0], chain[1], 4900, chain[2]))->body.count, 1);
    CHECK_CONTAINS(error_of(context, repeated(context, chain[0], chain[1], 5001, chain[2])),
                   "a chain of more than 5000");
  }

  // Chains add up when one is the operand of the next, but not when they stand side by side.
  const char *sum = repeated(context, "a", " + a", 3000, "");
  CHECK_CONTAINS(error_of(context, gs_format(context, "x = (%s) * %s", sum, sum)), "a chain of");
  CHECK_INT(parse(context, gs_format(context, "x = %s, %s y = %s", sum, sum, sum))->body.count, 2);
}

static void test_all(void *context) {
  test_messages(context);
  test_limits(context);
}

int main(void) {
  gs_context context = {0};
  CHECK_THAT(gs_protect(&context, test_all, &context), "%s", context.error);
  gs_context_free(&context);
}
