// The grammar of expressions.
#include "dsl/syntax/grammar.h"

#include <string.h>

enum { UNARY_PRIORITY = 12 };

// How tightly each operator binds on either side. Zero for other tokens.
static const struct {
  gs_operator kind;
  int left, right;
} BINARY_OPERATORS[GS_TOKEN_COUNT] = {
    [GS_TOKEN_OR] = {GS_OPERATOR_OR, 1, 1},
    [GS_TOKEN_AND] = {GS_OPERATOR_AND, 2, 2},
    [GS_TOKEN_EQUAL] = {GS_OPERATOR_EQ, 3, 3},
    [GS_TOKEN_NOT_EQUAL] = {GS_OPERATOR_NE, 3, 3},
    [GS_TOKEN_LESS] = {GS_OPERATOR_LT, 3, 3},
    [GS_TOKEN_LESS_EQUAL] = {GS_OPERATOR_LE, 3, 3},
    [GS_TOKEN_GREATER] = {GS_OPERATOR_GT, 3, 3},
    [GS_TOKEN_GREATER_EQUAL] = {GS_OPERATOR_GE, 3, 3},
    [GS_TOKEN_BAR] = {GS_OPERATOR_BOR, 4, 4},
    [GS_TOKEN_TILDE] = {GS_OPERATOR_BXOR, 5, 5},
    [GS_TOKEN_AMPERSAND] = {GS_OPERATOR_BAND, 6, 6},
    [GS_TOKEN_SHIFT_LEFT] = {GS_OPERATOR_SHL, 7, 7},
    [GS_TOKEN_SHIFT_RIGHT] = {GS_OPERATOR_SHR, 7, 7},
    [GS_TOKEN_CONCAT] = {GS_OPERATOR_CONCAT, 9, 8},
    [GS_TOKEN_PLUS] = {GS_OPERATOR_ADD, 10, 10},
    [GS_TOKEN_MINUS] = {GS_OPERATOR_SUB, 10, 10},
    [GS_TOKEN_STAR] = {GS_OPERATOR_MUL, 11, 11},
    [GS_TOKEN_SLASH] = {GS_OPERATOR_DIV, 11, 11},
    [GS_TOKEN_DOUBLE_SLASH] = {GS_OPERATOR_IDIV, 11, 11},
    [GS_TOKEN_PERCENT] = {GS_OPERATOR_MOD, 11, 11},
    [GS_TOKEN_CARET] = {GS_OPERATOR_POW, 14, 13},
};

static gs_expr *subexpression(gs_parser *parser, int priority);

static gs_expr *new_expr(gs_parser *parser, gs_expr_kind kind, gs_span span) {
  gs_expr *expr = GS_NEW(parser->context, gs_expr);
  expr->kind = kind;
  expr->span = span;
  return expr;
}

static gs_expr *new_string(gs_parser *parser, const gs_symbol *symbol, gs_span span) {
  gs_expr *expr = new_expr(parser, GS_EXPR_STRING, span);
  expr->as.string.bytes = symbol->name;
  expr->as.string.length = strlen(symbol->name);
  return expr;
}

static gs_expr *new_index(gs_parser *parser, gs_expr *object, gs_expr *key, gs_span span) {
  gs_expr *expr = new_expr(parser, GS_EXPR_INDEX, span);
  expr->as.index.object = object;
  expr->as.index.key = key;
  return expr;
}

void gs_name_function(gs_expr *value, const char *name) {
  if (value->kind == GS_EXPR_FUNCTION) ((gs_function *)value->as.function)->name = name;
}

// A Name that stands for its own spelling.
static gs_expr *name_as_string(gs_parser *parser) {
  gs_span span = parser->token.span;
  return new_string(parser, gs_parser_expect_name(parser), span);
}

// variable ::= Name
gs_expr *gs_parse_variable(gs_parser *parser) {
  gs_span span = parser->token.span;
  const gs_symbol *symbol = gs_parser_expect_name(parser);
  gs_expr *expr = new_expr(parser, GS_EXPR_VARIABLE, span);
  expr->as.variable = gs_scope_resolve(&parser->scope, symbol);
  if (expr->as.variable) return expr;
  expr->as.variable = gs_scope_resolve(&parser->scope, parser->environment);
  return new_index(parser, expr, new_string(parser, symbol, span), span);
}

// member ::= Name, after its '.' or ':'
gs_expr *gs_parse_member(gs_parser *parser, gs_expr *object) {
  gs_expr *key = name_as_string(parser);
  return new_index(parser, object, key, key->span);
}

// enclosed ::= '(' expression ')' | '[' expression ']'
static gs_expr *enclosed(gs_parser *parser, gs_token_kind closing) {
  gs_token opening = parser->token;
  gs_parser_advance(parser);
  gs_expr *inner = gs_parse_expression(parser);
  gs_parser_expect_closing(parser, closing, &opening);
  return inner;
}

static bool next_is_named_field(const gs_parser *parser) {
  gs_lexer ahead = parser->lexer;
  return parser->token.kind == GS_TOKEN_NAME && gs_lexer_next(&ahead).kind == GS_TOKEN_ASSIGN;
}

// field ::= '[' expression ']' '=' expression | Name '=' expression | expression
static gs_table_item field(gs_parser *parser) {
  gs_table_item item = {0};
  if (parser->token.kind == GS_TOKEN_OPEN_BRACKET)
    item.key = enclosed(parser, GS_TOKEN_CLOSE_BRACKET);
  else if (next_is_named_field(parser))
    item.key = name_as_string(parser);
  if (item.key) gs_parser_expect(parser, GS_TOKEN_ASSIGN);
  item.value = gs_parse_expression(parser);
  if (item.key && item.key->kind == GS_EXPR_STRING)
    gs_name_function(item.value, item.key->as.string.bytes);
  return item;
}

// table ::= '{' [field {(',' | ';') field} [',' | ';']] '}'
static gs_expr *table(gs_parser *parser) {
  gs_token opening = parser->token;
  gs_expr *expr = new_expr(parser, GS_EXPR_TABLE, gs_parser_advance(parser));
  while (parser->token.kind != GS_TOKEN_CLOSE_BRACE && parser->token.kind != GS_TOKEN_END_OF_TEXT) {
    gs_table_item item = field(parser);
    GS_PUSH(parser->context, expr->as.table, item);
    if (!gs_parser_accept(parser, GS_TOKEN_COMMA) && !gs_parser_accept(parser, GS_TOKEN_SEMICOLON))
      break;
  }
  gs_parser_expect_closing(parser, GS_TOKEN_CLOSE_BRACE, &opening);
  return expr;
}

static void add_parameter(gs_parser *parser, gs_function *function, gs_symbol *name, gs_span span) {
  gs_variable *parameter = gs_scope_declare(&parser->scope, name, span, false);
  gs_scope_reveal(&parser->scope, parameter);
  GS_PUSH(parser->context, function->parameters, parameter);
}

// parameters ::= '(' [{Name ','} (Name | '...')] ')'
static void parameters(gs_parser *parser, gs_function *function) {
  gs_token opening = parser->token;
  gs_parser_expect(parser, GS_TOKEN_OPEN_PAREN);
  if (gs_parser_accept(parser, GS_TOKEN_CLOSE_PAREN)) return;
  do {
    function->is_vararg = gs_parser_accept(parser, GS_TOKEN_ELLIPSIS);
    if (function->is_vararg) break;
    gs_span span = parser->token.span;
    add_parameter(parser, function, gs_parser_expect_name(parser), span);
  } while (gs_parser_accept(parser, GS_TOKEN_COMMA));
  gs_parser_expect_closing(parser, GS_TOKEN_CLOSE_PAREN, &opening);
}

// function_body ::= parameters statements 'end'
gs_expr *gs_parse_function_body(gs_parser *parser, const gs_token *keyword, bool is_method) {
  gs_function *function = GS_NEW(parser->context, gs_function);
  function->span = keyword->span;
  function->first_line = parser->token.span.line;
  gs_function_scope scope;
  gs_scope_enter_function(&parser->scope, &scope, function);
  if (is_method)
    add_parameter(parser, function, gs_scope_symbol(&parser->scope, "self", strlen("self")),
                  parser->previous.span);
  parameters(parser, function);
  function->body = gs_parse_statements(parser);
  function->last_line = parser->token.span.line;
  gs_parser_expect_closing(parser, GS_TOKEN_END, keyword);
  gs_scope_leave_function(&parser->scope);

  gs_expr *expr = new_expr(parser, GS_EXPR_FUNCTION, keyword->span);
  expr->as.function = function;
  return expr;
}

// literal ::= 'nil' | 'true' | 'false' | '...' | Numeral | String
static gs_expr *literal(gs_parser *parser, gs_expr_kind kind) {
  gs_expr *expr = new_expr(parser, kind, gs_parser_advance(parser));
  const gs_token *token = &parser->previous;
  if (kind == GS_EXPR_INTEGER) expr->as.integer = token->as.integer;
  if (kind == GS_EXPR_FLOAT) expr->as.number = token->as.number;
  if (kind == GS_EXPR_STRING) {
    expr->as.string.bytes = token->as.string.bytes;
    expr->as.string.length = token->as.string.length;
  }
  return expr;
}

// arguments ::= '(' [expression_list] ')' | table | String
static gs_expr_list arguments(gs_parser *parser) {
  gs_expr_list list = {0};
  gs_token opening = parser->token;
  if (gs_parser_accept(parser, GS_TOKEN_OPEN_PAREN)) {
    if (parser->token.kind != GS_TOKEN_CLOSE_PAREN) list = gs_parse_expression_list(parser);
    gs_parser_expect_closing(parser, GS_TOKEN_CLOSE_PAREN, &opening);
    return list;
  }
  if (opening.kind != GS_TOKEN_OPEN_BRACE && opening.kind != GS_TOKEN_STRING)
    gs_parser_fail(parser, "the method's arguments",
                   "':' calls a method, '.' reads a field and '=' sets one");
  gs_expr *only = opening.kind == GS_TOKEN_STRING ? literal(parser, GS_EXPR_STRING) : table(parser);
  GS_PUSH(parser->context, list, only);
  return list;
}

// call ::= [':' Name] arguments, after its callee
static gs_expr *call(gs_parser *parser, gs_expr *callee) {
  gs_expr *method = gs_parser_accept(parser, GS_TOKEN_COLON) ? name_as_string(parser) : NULL;
  bool follows_name = parser->previous.kind == GS_TOKEN_NAME;
  gs_expr *expr =
      new_expr(parser, GS_EXPR_CALL, follows_name ? parser->previous.span : parser->token.span);
  expr->as.call.callee = callee;
  expr->as.call.method = method;
  expr->as.call.arguments = arguments(parser);
  return expr;
}

// primary_expression ::= variable | '(' expression ')'
static gs_expr *primary_expression(gs_parser *parser) {
  gs_token_kind kind = parser->token.kind;
  if (kind == GS_TOKEN_NAME) return gs_parse_variable(parser);
  if (kind != GS_TOKEN_OPEN_PAREN)
    gs_parser_fail(parser, "an expression",
                   kind == GS_TOKEN_OPEN_BRACKET ? "a list is written in braces" : NULL);
  gs_expr *expr = new_expr(parser, GS_EXPR_PARENS, parser->token.span);
  expr->as.inner = enclosed(parser, GS_TOKEN_CLOSE_PAREN);
  return expr;
}

// suffixed_expression ::= primary_expression {'.' member | '[' expression ']' | call}
gs_expr *gs_parse_suffixed_expression(gs_parser *parser) {
  gs_expr *expr = primary_expression(parser);
  for (;; gs_parser_deepen(parser, 1)) {
    gs_span span = parser->token.span;
    switch (parser->token.kind) {
    case GS_TOKEN_DOT:
      gs_parser_advance(parser);
      expr = gs_parse_member(parser, expr);
      break;
    case GS_TOKEN_OPEN_BRACKET:
      expr = new_index(parser, expr, enclosed(parser, GS_TOKEN_CLOSE_BRACKET), span);
      break;
    case GS_TOKEN_COLON:
    case GS_TOKEN_OPEN_PAREN:
    case GS_TOKEN_OPEN_BRACE:
    case GS_TOKEN_STRING: expr = call(parser, expr); break;
    default: return expr;
    }
  }
}

void gs_note_tested(const gs_expr *expr) {
  while (expr->kind == GS_EXPR_PARENS) expr = expr->as.inner;
  if (expr->kind == GS_EXPR_VARIABLE) ((gs_variable *)expr->as.variable)->is_tested = true;
  if (expr->kind == GS_EXPR_BINARY && expr->as.operation.kind >= GS_OPERATOR_AND)
    gs_note_tested(expr->as.operation.right);
}

static void note_tested_operands(const gs_expr *expr) {
  gs_operator kind = expr->as.operation.kind;
  const gs_expr *left = expr->as.operation.left;
  const gs_expr *right = expr->as.operation.right;
  bool compares = kind == GS_OPERATOR_EQ || kind == GS_OPERATOR_NE;
  if (kind >= GS_OPERATOR_NOT || (compares && right->kind == GS_EXPR_NIL)) gs_note_tested(left);
  if (compares && left->kind == GS_EXPR_NIL) gs_note_tested(right);
}

// unary ::= ('-' | '~' | '#' | 'not') subexpression
static gs_expr *unary(gs_parser *parser, gs_operator kind) {
  gs_expr *expr = new_expr(parser, GS_EXPR_UNARY, gs_parser_advance(parser));
  expr->as.operation.kind = kind;
  expr->as.operation.left = subexpression(parser, UNARY_PRIORITY);
  note_tested_operands(expr);
  return expr;
}

// operand ::= unary | literal | table | 'function' function_body | suffixed_expression
static gs_expr *operand(gs_parser *parser) {
  switch (parser->token.kind) {
  case GS_TOKEN_MINUS: return unary(parser, GS_OPERATOR_NEG);
  case GS_TOKEN_TILDE: return unary(parser, GS_OPERATOR_BNOT);
  case GS_TOKEN_HASH: return unary(parser, GS_OPERATOR_LEN);
  case GS_TOKEN_NOT: return unary(parser, GS_OPERATOR_NOT);
  case GS_TOKEN_NIL: return literal(parser, GS_EXPR_NIL);
  case GS_TOKEN_TRUE: return literal(parser, GS_EXPR_TRUE);
  case GS_TOKEN_FALSE: return literal(parser, GS_EXPR_FALSE);
  case GS_TOKEN_INTEGER: return literal(parser, GS_EXPR_INTEGER);
  case GS_TOKEN_FLOAT: return literal(parser, GS_EXPR_FLOAT);
  case GS_TOKEN_STRING: return literal(parser, GS_EXPR_STRING);
  case GS_TOKEN_ELLIPSIS:
    if (!parser->scope.function->tree->is_vararg)
      gs_syntax_error(parser->context, parser->token.span,
                      "cannot use '...' here: it is not among this function's parameters");
    return literal(parser, GS_EXPR_VARARG);
  case GS_TOKEN_OPEN_BRACE: return table(parser);
  case GS_TOKEN_FUNCTION: {
    gs_token keyword = parser->token;
    gs_parser_advance(parser);
    return gs_parse_function_body(parser, &keyword, false);
  }
  default: return gs_parse_suffixed_expression(parser);
  }
}

// subexpression ::= operand {operator subexpression}, with operators that bind above `priority`
static gs_expr *subexpression(gs_parser *parser, int priority) {
  int outer_height = gs_parser_enter(parser);
  gs_expr *left = operand(parser);
  while (BINARY_OPERATORS[parser->token.kind].left > priority) {
    gs_token_kind token = parser->token.kind;
    gs_expr *expr = new_expr(parser, GS_EXPR_BINARY, gs_parser_advance(parser));
    gs_parser_deepen(parser, 1);
    expr->as.operation.kind = BINARY_OPERATORS[token].kind;
    expr->as.operation.left = left;
    expr->as.operation.right = subexpression(parser, BINARY_OPERATORS[token].right);
    note_tested_operands(expr);
    left = expr;
  }
  gs_parser_leave(parser, outer_height);
  return left;
}

// expression ::= subexpression, with any operators
gs_expr *gs_parse_expression(gs_parser *parser) {
  return subexpression(parser, 0);
}

// expression_list ::= expression {',' expression}
gs_expr_list gs_parse_expression_list(gs_parser *parser) {
  gs_expr_list list = {0};
  do {
    gs_expr *item = gs_parse_expression(parser);
    GS_PUSH(parser->context, list, item);
  } while (gs_parser_accept(parser, GS_TOKEN_COMMA));
  return list;
}
