#include "codegen/emit/c_tokens.h"

#include <xxhash.h>

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

static bool is_pair(char first, char second) {
  switch (first) {
  case '#':
  case ':':
  case '&':
  case '|': return second == first;
  case '=':
  case '!':
  case '<':
  case '>': return second == '=';
  case '-': return second == '>';
  default: return false;
  }
}

static const char *end_of_quoted(const char *text) {
  const char *end = text + 1;
  while (*end && *end != *text) end += end[0] == '\\' && end[1] ? 2 : 1;
  return *end ? end + 1 : end;
}

gs_c_token gs_c_token_at(const char *text) {
  while (*text == ' ' || (text[0] == '\\' && text[1] == '\n')) text += *text == ' ' ? 1 : 2;
  if (is_in_name(*text)) {
    bool is_number = is_digit(*text);
    const char *end = text + 1;
    while (is_in_name(*end) || (is_number && *end == '.')) end++;
    return (gs_c_token){is_number ? GS_C_LITERAL : GS_C_NAME, text, end};
  }
  if (!*text) return (gs_c_token){GS_C_END, text, text};
  if (*text == '\n') return (gs_c_token){GS_C_NEWLINE, text, text + 1};
  if (*text == '"' || *text == '\'') return (gs_c_token){GS_C_LITERAL, text, end_of_quoted(text)};
  if (text[0] == '/' && text[1] == '/')
    return (gs_c_token){GS_C_COMMENT, text, strchrnul(text, '\n')};
  const char *closing = text[0] == '/' && text[1] == '*' ? strstr(text + 2, "*/") : NULL;
  if (closing) return (gs_c_token){GS_C_COMMENT, text, closing + 2};
  return (gs_c_token){GS_C_SYMBOL, text, text + 1 + is_pair(text[0], text[1])};
}

gs_c_token gs_c_code_at(const char *text) {
  gs_c_token token = gs_c_token_at(text);
  while (token.kind == GS_C_NEWLINE || token.kind == GS_C_COMMENT) token = gs_c_token_at(token.end);
  return token;
}

const char *gs_c_directive_end(const char *text) {
  const char *end = strchrnul(text, '\n');
  while (*end && end > text && end[-1] == '\\') end = strchrnul(end + 1, '\n');
  return end;
}

gs_c_token gs_c_closing(gs_c_token opening) {
  char opens = *opening.start, closes = opens == '(' ? ')' : '}';
  gs_c_token token = opening;
  for (int depth = 1; depth > 0 && token.kind != GS_C_END;) {
    token = gs_c_token_at(token.end);
    depth += (*token.start == opens) - (*token.start == closes);
  }
  return token;
}

uint64_t gs_c_hash(gs_c_token token) {
  return XXH3_64bits(token.start, gs_c_length(token));
}
