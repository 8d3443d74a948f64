// Steps through the tokens, and says what is wrong when the next one does not fit.
#include "dsl/syntax/grammar.h"

#include <string.h>

enum { SHOWN_TOKEN_BYTES = 40 };

static const char COMMENT_HINT[] = "comments start with '--'";
static const char COMPOUND_HINT[] = "Lua has no compound assignment, so write 'x = x + 1'";

// Habits from other languages, by their spelling where the parser stops.
static const struct {
  const char *spelling, *hint;
} SLIPS[] = {
    {"+=", COMPOUND_HINT},
    {"-=", COMPOUND_HINT},
    {"*=", COMPOUND_HINT},
    {"/=", COMPOUND_HINT},
    {"%=", COMPOUND_HINT},
    {"^=", COMPOUND_HINT},
    {"..=", COMPOUND_HINT},
    {"++", "Lua has no '++', so write 'x = x + 1'"},
    {"**", "a power is written 'x ^ y'"},
    {"&&", "Lua writes '&&' as 'and'"},
    {"||", "Lua writes '||' as 'or'"},
    {"<>", "Lua writes 'not equal' as '~='"},
    {"//", COMMENT_HINT},
    {"/*", COMMENT_HINT},
    {"# ", COMMENT_HINT},
};

gs_span gs_parser_advance(gs_parser *parser) {
  parser->previous = parser->token;
  if (parser->token.kind == GS_TOKEN_DOUBLE_SLASH)
    parser->double_slash_line = parser->token.span.line;
  parser->token = gs_lexer_next(&parser->lexer);
  return parser->previous.span;
}

bool gs_parser_accept(gs_parser *parser, gs_token_kind kind) {
  if (parser->token.kind != kind) return false;
  gs_parser_advance(parser);
  return true;
}

static const char *slip_hint(const gs_parser *parser) {
  const char *text = gs_token_text(&parser->token);
  // A foreign operator may have been split, with its first half accepted.
  const char *before = parser->previous.length == 1 ? text - 1 : text;
  for (int i = 0; i < GS_COUNT(SLIPS); i++) {
    size_t length = strlen(SLIPS[i].spelling);
    if (strncmp(text, SLIPS[i].spelling, length) == 0 ||
        strncmp(before, SLIPS[i].spelling, length) == 0)
      return SLIPS[i].hint;
  }
  return NULL;
}

static const char *describe(gs_context *context, const gs_token *token) {
  if (token->kind == GS_TOKEN_STRING || token->kind == GS_TOKEN_END_OF_TEXT ||
      token->length > SHOWN_TOKEN_BYTES)
    return gs_token_descriptions[token->kind];
  return gs_format(context, "'%.*s'", token->length, gs_token_text(token));
}

void gs_parser_fail(gs_parser *parser, const char *expected, const char *hint) {
  const gs_token *found = &parser->token;
  const char *slip = slip_hint(parser);
  if (slip) hint = slip;
  // The end of the file often has a line of its own, with nothing to show.
  gs_span span = found->kind == GS_TOKEN_END_OF_TEXT ? parser->previous.span : found->span;
  if (found->kind == GS_TOKEN_END_OF_TEXT && parser->previous.kind != GS_TOKEN_STRING)
    span.offset += parser->previous.length;
  gs_syntax_error(parser->context, span, "expected %s, found %s%s%s", expected,
                  describe(parser->context, found), hint ? ": " : "", hint ? hint : "");
}

static const char *mismatch_hint(gs_token_kind expected, gs_token_kind found) {
  if (expected == GS_TOKEN_NAME && found <= GS_TOKEN_WHILE) return "that word is reserved";
  if (expected == GS_TOKEN_CLOSE_BRACE && found == GS_TOKEN_NAME) return "is a ',' missing?";
  if (expected == GS_TOKEN_CLOSE_BRACKET && found == GS_TOKEN_COMMA)
    return "brackets take one index, as in 'a[i][j]'";
  if (expected != GS_TOKEN_THEN && expected != GS_TOKEN_DO) return NULL;
  if (found == GS_TOKEN_ASSIGN) return "compare with '=='";
  return found == GS_TOKEN_OPEN_BRACE ? "blocks end with 'end' and take no braces" : NULL;
}

gs_span gs_parser_expect(gs_parser *parser, gs_token_kind kind) {
  if (parser->token.kind != kind)
    gs_parser_fail(parser, gs_token_descriptions[kind], mismatch_hint(kind, parser->token.kind));
  return gs_parser_advance(parser);
}

void gs_parser_expect_closing(gs_parser *parser, gs_token_kind kind, const gs_token *opening) {
  if (gs_parser_accept(parser, kind)) return;
  gs_parser_fail(parser,
                 gs_format(parser->context, "%s to close the %s on line %d",
                           gs_token_descriptions[kind], gs_token_descriptions[opening->kind],
                           opening->span.line),
                 mismatch_hint(kind, parser->token.kind));
}

gs_symbol *gs_parser_expect_name(gs_parser *parser) {
  gs_parser_expect(parser, GS_TOKEN_NAME);
  const gs_token *name = &parser->previous;
  return gs_scope_symbol(&parser->scope, gs_token_text(name), (size_t)name->length);
}

int gs_parser_enter(gs_parser *parser) {
  if (++parser->nesting > GS_MAX_NESTING)
    gs_syntax_error(parser->context, parser->token.span,
                    "nested more than %d levels deep: move parts into variables or functions",
                    GS_MAX_NESTING);
  int outer_height = parser->height;
  parser->height = 0;
  return outer_height;
}

void gs_parser_leave(gs_parser *parser, int outer_height) {
  parser->nesting--;
  gs_parser_deepen(parser, 1);
  if (outer_height > parser->height) parser->height = outer_height;
}

void gs_parser_deepen(gs_parser *parser, int levels) {
  parser->height += levels;
  if (parser->height > GS_MAX_TREE_HEIGHT)
    gs_syntax_error(
        parser->context, parser->previous.span,
        "a chain of more than %d operations or branches: split it, or loop over a table",
        GS_MAX_TREE_HEIGHT);
}
