// Splits Lua 5.4 text into tokens.
#ifndef GS_DSL_SYNTAX_LEXER_H
#define GS_DSL_SYNTAX_LEXER_H

#include "support/span.h"
#include "support/text.h"

// X(ENUM, how messages name it). The reserved words come first, AND to WHILE.
#define GS_TOKENS(X)                                                                               \
  X(AND, "'and'")                                                                                  \
  X(BREAK, "'break'")                                                                              \
  X(DO, "'do'")                                                                                    \
  X(ELSE, "'else'")                                                                                \
  X(ELSEIF, "'elseif'")                                                                            \
  X(END, "'end'")                                                                                  \
  X(FALSE, "'false'")                                                                              \
  X(FOR, "'for'")                                                                                  \
  X(FUNCTION, "'function'")                                                                        \
  X(GOTO, "'goto'")                                                                                \
  X(IF, "'if'")                                                                                    \
  X(IN, "'in'")                                                                                    \
  X(LOCAL, "'local'")                                                                              \
  X(NIL, "'nil'")                                                                                  \
  X(NOT, "'not'")                                                                                  \
  X(OR, "'or'")                                                                                    \
  X(REPEAT, "'repeat'")                                                                            \
  X(RETURN, "'return'")                                                                            \
  X(THEN, "'then'")                                                                                \
  X(TRUE, "'true'")                                                                                \
  X(UNTIL, "'until'")                                                                              \
  X(WHILE, "'while'")                                                                              \
  X(PLUS, "'+'")                                                                                   \
  X(MINUS, "'-'")                                                                                  \
  X(STAR, "'*'")                                                                                   \
  X(SLASH, "'/'")                                                                                  \
  X(DOUBLE_SLASH, "'//'")                                                                          \
  X(PERCENT, "'%'")                                                                                \
  X(CARET, "'^'")                                                                                  \
  X(HASH, "'#'")                                                                                   \
  X(AMPERSAND, "'&'")                                                                              \
  X(TILDE, "'~'")                                                                                  \
  X(BAR, "'|'")                                                                                    \
  X(SHIFT_LEFT, "'<<'")                                                                            \
  X(SHIFT_RIGHT, "'>>'")                                                                           \
  X(EQUAL, "'=='")                                                                                 \
  X(NOT_EQUAL, "'~='")                                                                             \
  X(LESS, "'<'")                                                                                   \
  X(LESS_EQUAL, "'<='")                                                                            \
  X(GREATER, "'>'")                                                                                \
  X(GREATER_EQUAL, "'>='")                                                                         \
  X(ASSIGN, "'='")                                                                                 \
  X(OPEN_PAREN, "'('")                                                                             \
  X(CLOSE_PAREN, "')'")                                                                            \
  X(OPEN_BRACE, "'{'")                                                                             \
  X(CLOSE_BRACE, "'}'")                                                                            \
  X(OPEN_BRACKET, "'['")                                                                           \
  X(CLOSE_BRACKET, "']'")                                                                          \
  X(DOUBLE_COLON, "'::'")                                                                          \
  X(SEMICOLON, "';'")                                                                              \
  X(COLON, "':'")                                                                                  \
  X(COMMA, "','")                                                                                  \
  X(DOT, "'.'")                                                                                    \
  X(CONCAT, "'..'")                                                                                \
  X(ELLIPSIS, "'...'")                                                                             \
  X(NAME, "a name")                                                                                \
  X(INTEGER, "a number")                                                                           \
  X(FLOAT, "a number")                                                                             \
  X(STRING, "a string")                                                                            \
  X(END_OF_TEXT, "the end of the file")

#define GS_TOKEN_ENUM(id, description) GS_TOKEN_##id,
typedef enum gs_token_kind { GS_TOKENS(GS_TOKEN_ENUM) GS_TOKEN_COUNT } gs_token_kind;
#undef GS_TOKEN_ENUM

extern const char *const gs_token_descriptions[GS_TOKEN_COUNT];

typedef struct gs_token {
  gs_token_kind kind;
  int length; // in the source
  gs_span span;
  union {
    int64_t integer;
    double number;
    struct {
      const char *bytes;
      size_t length;
    } string; // followed by a zero byte
  } as;
} gs_token;

// A copy reads on independently, which is how the parser looks ahead.
typedef struct gs_lexer {
  gs_context *context;
  const gs_source *source;
  const unsigned char *cursor, *limit;
  int line;
} gs_lexer;

gs_lexer gs_lexer_start(gs_context *context, const gs_source *source);
gs_token gs_lexer_next(gs_lexer *lexer);

static inline const char *gs_token_text(const gs_token *token) {
  return token->span.source->text + token->span.offset;
}

// Throws "file:line:column: message" and the excerpt.
_Noreturn void gs_syntax_error(gs_context *context, gs_span span, const char *format, ...)
    GS_PRINTF(3);

#endif
