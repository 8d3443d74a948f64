// Just enough of a lexer for the C and CUDA of templates and printers.
#ifndef GS_CODEGEN_EMIT_C_TOKENS_H
#define GS_CODEGEN_EMIT_C_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum gs_c_kind {
  GS_C_END,
  GS_C_NEWLINE,
  GS_C_COMMENT,
  GS_C_NAME,
  GS_C_LITERAL,
  GS_C_SYMBOL,
} gs_c_kind;

typedef struct gs_c_token {
  gs_c_kind kind;
  const char *start, *end;
} gs_c_token;

// The first token from `text` on. A backslash and its line break count as a space.
gs_c_token gs_c_token_at(const char *text);
// The same, past any comments and line breaks.
gs_c_token gs_c_code_at(const char *text);
// The line break that ends a directive, or else the end of the text.
const char *gs_c_directive_end(const char *text);
// The bracket that closes `opening`, which is a round one or a brace.
gs_c_token gs_c_closing(gs_c_token opening);
uint64_t gs_c_hash(gs_c_token token);

static inline size_t gs_c_length(gs_c_token token) {
  return (size_t)(token.end - token.start);
}
static inline bool gs_c_is(gs_c_token token, const char *text) {
  return gs_c_length(token) == strlen(text) && memcmp(token.start, text, strlen(text)) == 0;
}
static inline bool gs_c_starts_with(gs_c_token token, const char *prefix) {
  return gs_c_length(token) >= strlen(prefix) && memcmp(token.start, prefix, strlen(prefix)) == 0;
}

// `token` is each token that starts from `from` and before `to`.
#define GS_EACH_C_TOKEN(token, from, to)                                                           \
  for (gs_c_token token = gs_c_token_at(from); token.start < (to); token = gs_c_token_at(token.end))

#endif
