#include "dsl/syntax/lexer.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

/*!re2c
  re2c:api:style = free-form;
  re2c:define:YYCTYPE = "unsigned char";
  re2c:define:YYCURSOR = "lexer->cursor";
  re2c:define:YYLIMIT = "lexer->limit";
  re2c:define:YYMARKER = "marker";
  re2c:yyfill:enable = 0;
  re2c:eof = 0;

  blank = [ \t\v\f];
  newline = "\n" | "\r" | "\r\n" | "\n\r";
  digit = [0-9];
  hex = [0-9a-fA-F];
  name = [a-zA-Z_] [a-zA-Z_0-9]*;
  long_open = "[" "="* "[";
  decimal_float = (digit+ ("." digit*)? | "." digit+) ([eE] [+-]? digit+)?;
  hex_float = '0x' (hex+ ("." hex*)? | "." hex+) ([pP] [+-]? digit+)?;
  // All that Lua takes as one numeral before it tries to convert it.
  numeral = ("."? digit (hex | "." | [eE] [+-])* | '0x' (hex | "." | [pP] [+-]?)*) name?;
  tail = [\x80-\xBF];
  multibyte = [\xC2-\xDF] tail | [\xE0-\xEF] tail{2} | [\xF0-\xF4] tail{3};
*/

#define GS_TOKEN_DESCRIPTION(id, description) description,
const char *const gs_token_descriptions[GS_TOKEN_COUNT] = {GS_TOKENS(GS_TOKEN_DESCRIPTION)};

void gs_syntax_error(gs_context *context, gs_span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = gs_format_list(context, format, arguments);
  va_end(arguments);
  gs_throw(context, "%s: %s%s", gs_span_position(context, span), message,
           gs_span_excerpt(context, span));
}

gs_lexer gs_lexer_start(gs_context *context, const gs_source *source) {
  const unsigned char *text = (const unsigned char *)source->text;
  return (gs_lexer){context, source, text, text + source->length, 1};
}

static gs_span here(const gs_lexer *lexer) {
  int offset = (int)((const char *)lexer->cursor - lexer->source->text);
  return (gs_span){lexer->source, offset, .line = lexer->line};
}

static const char *text_at(gs_span span) {
  return span.source->text + span.offset;
}

static int length_since(const gs_lexer *lexer, gs_span start) {
  return here(lexer).offset - start.offset;
}

static _Noreturn void reject(const gs_lexer *lexer, gs_span start, const char *what,
                             const char *advice) {
  int length = length_since(lexer, start);
  gs_syntax_error(lexer->context, start, "%s '%.*s'%s%s", what, length < 40 ? length : 40,
                  text_at(start), *advice ? ": " : "", advice);
}

static gs_token_kind convert_float(const gs_lexer *lexer, gs_token *token) {
  char *numeral =
      gs_copy(lexer->context, text_at(token->span), (size_t)length_since(lexer, token->span));
  char *point = strchr(numeral, '.');
  if (point) *point = *nl_langinfo(RADIXCHAR); // strtod follows the locale, Lua text does not
  token->as.number = strtod(numeral, NULL);
  return GS_TOKEN_FLOAT;
}

static gs_token_kind convert_decimal(const gs_lexer *lexer, gs_token *token) {
  int64_t value = 0;
  for (const char *c = text_at(token->span); c < (const char *)lexer->cursor; c++) {
    int digit = *c - '0';
    if (value > (INT64_MAX - digit) / 10) return convert_float(lexer, token);
    value = 10 * value + digit;
  }
  token->as.integer = value;
  return GS_TOKEN_INTEGER;
}

// Wraps around, as Lua's hexadecimal integers do.
static uint64_t hex_value(const char *digits, const unsigned char *end) {
  uint64_t value = 0;
  for (const char *c = digits; c < (const char *)end; c++)
    value = value << 4 | (uint64_t)(*c <= '9' ? *c - '0' : (*c | ' ') - 'a' + 10);
  return value;
}

static void add_byte(gs_text *text, uint64_t value) {
  gs_text_add_bytes(text, &(char){(char)value}, 1);
}

// The original UTF-8, of up to six bytes.
static void add_utf8(gs_text *text, uint64_t code) {
  if (code < 0x80) {
    add_byte(text, code);
    return;
  }
  int tails = 1;
  while (code >> (5 * tails + 6)) tails++;
  add_byte(text, 0xFF80U >> tails | code >> (6 * tails));
  while (tails-- > 0) add_byte(text, 0x80 | (code >> (6 * tails) & 0x3F));
}

static void skip_whitespace(gs_lexer *lexer) {
  for (;;) {
    /*!re2c
      blank+  { continue; }
      newline { lexer->line++; continue; }
      *       { lexer->cursor--; return; }
      $       { return; }
    */
  }
}

// Reads what follows the backslash at `start`.
static void read_escape(gs_lexer *lexer, gs_span start, gs_text *text) {
  static const char letters[] = "abfnrtv\\\"'", meanings[] = "\a\b\f\n\r\t\v\\\"'";
  const char *escape = text_at(start) + 1;
  const unsigned char *marker;
  /*!re2c
    [abfnrtv\\"'] {
      gs_text_add_bytes(text, &meanings[strchr(letters, *escape) - letters], 1);
      return;
    }
    newline       { lexer->line++; add_byte(text, '\n'); return; }
    "z"           { skip_whitespace(lexer); return; }
    "x" hex{2}    { add_byte(text, hex_value(escape + 1, lexer->cursor)); return; }
    "x"           { reject(lexer, start, "invalid escape", "it takes two hexadecimal digits"); }
    digit{1,3} {
      uint64_t value = 0;
      for (; escape < (const char *)lexer->cursor; escape++)
        value = 10 * value + (uint64_t)(*escape - '0');
      if (value > 255) reject(lexer, start, "invalid escape", "a byte is at most 255");
      add_byte(text, value);
      return;
    }
    "u{" "0"* (hex{1,7} | [0-7] hex{7}) "}" {
      add_utf8(text, hex_value(escape + 2, lexer->cursor - 1));
      return;
    }
    "u"           { reject(lexer, start, "invalid escape", "write \\u{0} to \\u{7FFFFFFF}"); }
    multibyte | [^] { reject(lexer, start, "invalid escape", "write '\\\\' for a backslash"); }
    $             { return; }
  */
}

static gs_token_kind finish_string(gs_token *token, const gs_text *text) {
  token->as.string.bytes = gs_text_string(text);
  token->as.string.length = text->length;
  return GS_TOKEN_STRING;
}

static gs_token_kind read_quoted(gs_lexer *lexer, gs_token *token) {
  char quote = *text_at(token->span);
  gs_text text = {.context = lexer->context};
  for (;;) {
    gs_span piece = here(lexer);
    /*!re2c
      [^"'\\\r\n]+ {
        gs_text_add_bytes(&text, text_at(piece), (size_t)length_since(lexer, piece));
        continue;
      }
      "\\"         { read_escape(lexer, piece, &text); continue; }
      ["'] {
        if (*text_at(piece) == quote) return finish_string(token, &text);
        gs_text_add_bytes(&text, text_at(piece), 1);
        continue;
      }
      [\r\n]       { break; }
      $            { break; }
    */
  }
  gs_syntax_error(lexer->context, token->span,
                  "unfinished string: close it with %c, or use [[ ]] for several lines", quote);
}

// Reads what follows an opening long bracket. `text` is NULL for a comment.
static void read_long(gs_lexer *lexer, gs_span start, gs_text *text) {
  const char *equals = strchr(text_at(start), '[') + 1;
  size_t level = strspn(equals, "=");
  int first_offset = here(lexer).offset;
  for (;;) {
    gs_span piece = here(lexer);
    /*!re2c
      newline {
        lexer->line++;
        if (text && piece.offset != first_offset) add_byte(text, '\n');
        continue;
      }
      "]" "="* | [^\]\r\n]+ {
        size_t length = (size_t)length_since(lexer, piece);
        if (*text_at(piece) == ']' && length == level + 1 && *lexer->cursor == ']') {
          lexer->cursor++;
          return;
        }
        if (text) gs_text_add_bytes(text, text_at(piece), length);
        continue;
      }
      $ { break; }
    */
  }
  gs_syntax_error(lexer->context, start, "unfinished long %s: close it with ']%.*s]'",
                  text ? "string" : "comment", (int)level, equals);
}

static gs_token_kind scan(gs_lexer *lexer, gs_token *token) {
  const unsigned char *marker;
  for (;;) {
    gs_span start = token->span = here(lexer);
    /*!re2c
      $              { return GS_TOKEN_END_OF_TEXT; }
      blank+         { continue; }
      newline        { lexer->line++; continue; }
      "--" long_open { read_long(lexer, start, NULL); continue; }
      "--" {
        while (lexer->cursor < lexer->limit && *lexer->cursor != '\n' && *lexer->cursor != '\r')
          lexer->cursor++;
        continue;
      }

      "and"      { return GS_TOKEN_AND; }
      "break"    { return GS_TOKEN_BREAK; }
      "do"       { return GS_TOKEN_DO; }
      "else"     { return GS_TOKEN_ELSE; }
      "elseif"   { return GS_TOKEN_ELSEIF; }
      "end"      { return GS_TOKEN_END; }
      "false"    { return GS_TOKEN_FALSE; }
      "for"      { return GS_TOKEN_FOR; }
      "function" { return GS_TOKEN_FUNCTION; }
      "goto"     { return GS_TOKEN_GOTO; }
      "if"       { return GS_TOKEN_IF; }
      "in"       { return GS_TOKEN_IN; }
      "local"    { return GS_TOKEN_LOCAL; }
      "nil"      { return GS_TOKEN_NIL; }
      "not"      { return GS_TOKEN_NOT; }
      "or"       { return GS_TOKEN_OR; }
      "repeat"   { return GS_TOKEN_REPEAT; }
      "return"   { return GS_TOKEN_RETURN; }
      "then"     { return GS_TOKEN_THEN; }
      "true"     { return GS_TOKEN_TRUE; }
      "until"    { return GS_TOKEN_UNTIL; }
      "while"    { return GS_TOKEN_WHILE; }
      name       { return GS_TOKEN_NAME; }

      "+"   { return GS_TOKEN_PLUS; }
      "-"   { return GS_TOKEN_MINUS; }
      "*"   { return GS_TOKEN_STAR; }
      "/"   { return GS_TOKEN_SLASH; }
      "//"  { return GS_TOKEN_DOUBLE_SLASH; }
      "%"   { return GS_TOKEN_PERCENT; }
      "^"   { return GS_TOKEN_CARET; }
      "#"   { return GS_TOKEN_HASH; }
      "&"   { return GS_TOKEN_AMPERSAND; }
      "~"   { return GS_TOKEN_TILDE; }
      "|"   { return GS_TOKEN_BAR; }
      "<<"  { return GS_TOKEN_SHIFT_LEFT; }
      ">>"  { return GS_TOKEN_SHIFT_RIGHT; }
      "=="  { return GS_TOKEN_EQUAL; }
      "~="  { return GS_TOKEN_NOT_EQUAL; }
      "<"   { return GS_TOKEN_LESS; }
      "<="  { return GS_TOKEN_LESS_EQUAL; }
      ">"   { return GS_TOKEN_GREATER; }
      ">="  { return GS_TOKEN_GREATER_EQUAL; }
      "="   { return GS_TOKEN_ASSIGN; }
      "("   { return GS_TOKEN_OPEN_PAREN; }
      ")"   { return GS_TOKEN_CLOSE_PAREN; }
      "{"   { return GS_TOKEN_OPEN_BRACE; }
      "}"   { return GS_TOKEN_CLOSE_BRACE; }
      "["   { return GS_TOKEN_OPEN_BRACKET; }
      "]"   { return GS_TOKEN_CLOSE_BRACKET; }
      "::"  { return GS_TOKEN_DOUBLE_COLON; }
      ";"   { return GS_TOKEN_SEMICOLON; }
      ":"   { return GS_TOKEN_COLON; }
      ","   { return GS_TOKEN_COMMA; }
      "."   { return GS_TOKEN_DOT; }
      ".."  { return GS_TOKEN_CONCAT; }
      "..." { return GS_TOKEN_ELLIPSIS; }

      digit+ { return convert_decimal(lexer, token); }
      '0x' hex+ {
        token->as.integer = (int64_t)hex_value(text_at(start) + 2, lexer->cursor);
        return GS_TOKEN_INTEGER;
      }
      decimal_float | hex_float { return convert_float(lexer, token); }
      numeral                   { reject(lexer, start, "malformed number", ""); }

      ["'] { return read_quoted(lexer, token); }
      long_open {
        gs_text text = {.context = lexer->context};
        read_long(lexer, start, &text);
        return finish_string(token, &text);
      }
      "[" "="+ { reject(lexer, start, "invalid long bracket", "a second '[' must follow"); }

      "!=" { reject(lexer, start, "unexpected", "Lua writes 'not equal' as '~='"); }
      "!"  { reject(lexer, start, "unexpected", "Lua writes it as 'not'"); }
      "?"  { reject(lexer, start, "unexpected", "Lua writes 'c ? a : b' as 'c and a or b'"); }
      "\xE2\x80" [\x98\x99\x9C-\x9E] {
        reject(lexer, start, "typographic quote", "use a plain \" or '");
      }
      "\xE2\x88\x92" | "\xE2\x80" [\x90-\x94] {
        reject(lexer, start, "typographic dash", "use a plain '-'");
      }
      "\xC2\xA0" | "\xE2\x80" [\x80-\x8B\xAF] | "\xEF\xBB\xBF" {
        gs_syntax_error(lexer->context, start,
                        "non-breaking or invisible space: use a plain space");
      }
      multibyte {
        reject(lexer, start, "unexpected character",
               "only strings and comments can go beyond ASCII");
      }
      [\x21-\x7E] { reject(lexer, start, "unexpected character", ""); }
      * {
        gs_syntax_error(lexer->context, start, "unexpected byte 0x%02X: is this Lua text in UTF-8?",
                        lexer->cursor[-1]);
      }
    */
  }
}

gs_token gs_lexer_next(gs_lexer *lexer) {
  gs_token token = {0};
  token.kind = scan(lexer, &token);
  token.length = length_since(lexer, token.span);
  return token;
}
