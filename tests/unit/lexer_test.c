#include "dsl/syntax/lexer.h"
#include "tests/unit/check.h"

static gs_token token_at(gs_context *context, const char *text, int position) {
  gs_source *source = GS_NEW(context, gs_source);
  *source = (gs_source){.name = "t.lua", .text = text, .length = strlen(text)};
  gs_lexer lexer = gs_lexer_start(context, source);
  while (position-- > 0) gs_lexer_next(&lexer);
  return gs_lexer_next(&lexer);
}

static void test_every_fixed_token(gs_context *context) {
  for (int kind = 0; kind < GS_TOKEN_NAME; kind++) {
    const char *quoted = gs_token_descriptions[kind];
    size_t length = strlen(quoted) - 2;
    gs_token token = token_at(context, gs_copy(context, quoted + 1, length), 0);
    CHECK_INT(token.kind, kind);
    CHECK_INT(token.length, length);
  }
}

static void test_longest_match(gs_context *context) {
  static const gs_token_kind expected[] = {
      GS_TOKEN_NAME,        GS_TOKEN_ELLIPSIS,     GS_TOKEN_DOT,     GS_TOKEN_NAME,
      GS_TOKEN_SHIFT_LEFT,  GS_TOKEN_ASSIGN,       GS_TOKEN_INTEGER, GS_TOKEN_PLUS,
      GS_TOKEN_FLOAT,       GS_TOKEN_DOUBLE_COLON, GS_TOKEN_COLON,   GS_TOKEN_STRING,
      GS_TOKEN_END_OF_TEXT, GS_TOKEN_END_OF_TEXT};
  for (int i = 0; i < GS_COUNT(expected); i++)
    CHECK_INT(token_at(context, "ends...._1<<=0xe+1e+1:::[[]]--[=[ ]] ]=]--[= x", i).kind,
              expected[i]);
}

static void test_lines(gs_context *context) {
  static const struct {
    const char *text;
    int line;
  } cases[] = {
      {"a\nb", 2},           {"a\rb", 2},        {"a\r\nb", 2},    {"a\n\rb", 2},
      {"a\n\nb", 3},         {"a\r\rb", 3},      {"a\n\r\nb", 3},  {"a--x\rb", 2},
      {"a--[[\r\n\n]]b", 3}, {"[[\n\r\r]]b", 3}, {"'\\\r\n'b", 2}, {"'\\z \n\n 'b", 3},
      {"a\v\f\tb", 1},
  };
  for (int i = 0; i < GS_COUNT(cases); i++) {
    gs_token token = token_at(context, cases[i].text, 1);
    CHECK_STRING(gs_token_text(&token), "b");
    CHECK_INT(token.span.line, cases[i].line);
  }
}

static void test_all(void *context) {
  test_every_fixed_token(context);
  test_longest_match(context);
  test_lines(context);
}

int main(void) {
  gs_context context = {0};
  CHECK_THAT(gs_protect(&context, test_all, &context), "%s", context.error);
  gs_context_free(&context);
}
