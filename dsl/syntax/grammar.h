// What the files of the parser share.
#ifndef GS_DSL_SYNTAX_GRAMMAR_H
#define GS_DSL_SYNTAX_GRAMMAR_H

#include "dsl/syntax/lexer.h"
#include "dsl/syntax/parser.h"
#include "dsl/syntax/scope.h"

typedef struct gs_parser {
  gs_context *context;
  gs_lexer lexer;
  gs_token previous, token; // the last one taken, and the next
  gs_scope scope;
  const gs_symbol *environment; // _ENV
  int nesting;
  int height;            // of the tallest tree finished at this level of nesting
  int double_slash_line; // of the last `//`, which may have been meant as a comment
} gs_parser;

// cursor.c

// Returns the span of the token that it takes.
gs_span gs_parser_advance(gs_parser *parser);
bool gs_parser_accept(gs_parser *parser, gs_token_kind kind);
gs_span gs_parser_expect(gs_parser *parser, gs_token_kind kind);
void gs_parser_expect_closing(gs_parser *parser, gs_token_kind kind, const gs_token *opening);
gs_symbol *gs_parser_expect_name(gs_parser *parser);
// `hint` may be NULL. One for a known slip in the next token replaces it.
_Noreturn void gs_parser_fail(gs_parser *parser, const char *expected, const char *hint);

// `leave` takes what `enter` returned.
int gs_parser_enter(gs_parser *parser);
void gs_parser_leave(gs_parser *parser, int outer_height);
// Notes that what was just parsed sinks by `levels` in the tree.
void gs_parser_deepen(gs_parser *parser, int levels);

// expressions.c

gs_expr *gs_parse_expression(gs_parser *parser);
gs_expr_list gs_parse_expression_list(gs_parser *parser);
gs_expr *gs_parse_suffixed_expression(gs_parser *parser);
gs_expr *gs_parse_variable(gs_parser *parser);
gs_expr *gs_parse_member(gs_parser *parser, gs_expr *object);
gs_expr *gs_parse_function_body(gs_parser *parser, const gs_token *keyword, bool is_method);
// Notes that the code asks whether this is nil, or false.
void gs_note_tested(const gs_expr *expr);
// Does nothing unless `value` is a function expression.
void gs_name_function(gs_expr *value, const char *name);

// statements.c

gs_block gs_parse_statements(gs_parser *parser);

#endif
