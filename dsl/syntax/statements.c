// The grammar of statements and of a whole chunk.
#include "dsl/syntax/grammar.h"

#include <string.h>

// A function assigned to a longer path of fields is named by the path's end.
enum { MAX_NAME_PARTS = 6 };

static gs_stat *new_stat(gs_parser *parser, gs_stat_kind kind, gs_span span) {
  gs_stat *stat = GS_NEW(parser->context, gs_stat);
  stat->kind = kind;
  stat->span = span;
  return stat;
}

static bool at_block_end(const gs_parser *parser) {
  gs_token_kind kind = parser->token.kind;
  return kind == GS_TOKEN_END || kind == GS_TOKEN_ELSE || kind == GS_TOKEN_ELSEIF ||
         kind == GS_TOKEN_UNTIL || kind == GS_TOKEN_END_OF_TEXT;
}

// "f", "M.f" or "M:f". NULL if the target does not end in a name.
static const char *target_name(gs_parser *parser, const gs_expr *target, char separator,
                               int parts) {
  if (target->kind == GS_EXPR_VARIABLE)
    return target->as.variable->name == parser->environment->name ? NULL
                                                                  : target->as.variable->name;
  if (parts == 0 || target->kind != GS_EXPR_INDEX || target->as.index.key->kind != GS_EXPR_STRING)
    return NULL;
  const char *key = target->as.index.key->as.string.bytes;
  const char *object = target_name(parser, target->as.index.object, '.', parts - 1);
  return object ? gs_format(parser->context, "%s%c%s", object, separator, key) : key;
}

static gs_variable *declare_name(gs_parser *parser) {
  gs_span span = parser->token.span;
  return gs_scope_declare(&parser->scope, gs_parser_expect_name(parser), span, false);
}

// block ::= statements, in a scope of their own
static gs_block block(gs_parser *parser) {
  gs_block_scope scope;
  gs_scope_enter_block(&parser->scope, &scope, false);
  gs_block body = gs_parse_statements(parser);
  gs_scope_leave_block(&parser->scope);
  return body;
}

// do_statement ::= 'do' block 'end'
static gs_stat *do_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_DO, keyword->span);
  stat->as.block = block(parser);
  gs_parser_expect_closing(parser, GS_TOKEN_END, keyword);
  return stat;
}

// clause ::= expression 'then' block
static gs_stat *clause(gs_parser *parser) {
  gs_stat *stat = new_stat(parser, GS_STAT_IF, parser->previous.span);
  stat->as.branch.condition = gs_parse_expression(parser);
  gs_note_tested(stat->as.branch.condition);
  gs_parser_expect(parser, GS_TOKEN_THEN);
  stat->as.branch.then = block(parser);
  return stat;
}

// if_statement ::= 'if' clause {'elseif' clause} ['else' block] 'end'
static gs_stat *if_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *first = clause(parser), *last = first;
  int chained = 0;
  for (; gs_parser_accept(parser, GS_TOKEN_ELSEIF); chained++) {
    gs_stat *next = clause(parser);
    GS_PUSH(parser->context, last->as.branch.otherwise, next);
    last = next;
  }
  if (gs_parser_accept(parser, GS_TOKEN_ELSE)) last->as.branch.otherwise = block(parser);
  gs_parser_expect_closing(parser, GS_TOKEN_END, keyword);
  gs_parser_deepen(parser, chained);
  return first;
}

// loop_body ::= 'do' block 'end'
static void loop_body(gs_parser *parser, gs_stat *loop, const gs_token *keyword) {
  gs_parser_expect(parser, GS_TOKEN_DO);
  gs_block_scope scope;
  gs_scope_enter_block(&parser->scope, &scope, true);
  GS_EACH(variable, loop->as.loop.variables) gs_scope_reveal(&parser->scope, *variable);
  loop->as.loop.body = gs_parse_statements(parser);
  gs_scope_leave_block(&parser->scope);
  gs_parser_expect_closing(parser, GS_TOKEN_END, keyword);
}

static void add_loop_value(gs_parser *parser, gs_stat *loop) {
  gs_expr *value = gs_parse_expression(parser);
  GS_PUSH(parser->context, loop->as.loop.values, value);
  if (loop->kind != GS_STAT_NUMERIC_FOR) gs_note_tested(value);
}

// while_statement ::= 'while' expression loop_body
static gs_stat *while_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_WHILE, keyword->span);
  add_loop_value(parser, stat);
  loop_body(parser, stat, keyword);
  return stat;
}

// repeat_statement ::= 'repeat' statements 'until' expression, all in one scope
static gs_stat *repeat_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_REPEAT, keyword->span);
  gs_block_scope scope;
  gs_scope_enter_block(&parser->scope, &scope, true);
  stat->as.loop.body = gs_parse_statements(parser);
  gs_parser_expect_closing(parser, GS_TOKEN_UNTIL, keyword);
  add_loop_value(parser, stat);
  gs_scope_leave_block(&parser->scope);
  return stat;
}

// for_statement ::= 'for' Name '=' expression ',' expression [',' expression] loop_body
//                 | 'for' Name {',' Name} 'in' expression_list loop_body
static gs_stat *for_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_GENERIC_FOR, keyword->span);
  do {
    gs_variable *variable = declare_name(parser);
    GS_PUSH(parser->context, stat->as.loop.variables, variable);
  } while (gs_parser_accept(parser, GS_TOKEN_COMMA));

  bool may_be_numeric = stat->as.loop.variables.count == 1;
  if (may_be_numeric && gs_parser_accept(parser, GS_TOKEN_ASSIGN)) {
    stat->kind = GS_STAT_NUMERIC_FOR;
    add_loop_value(parser, stat);
    gs_parser_expect(parser, GS_TOKEN_COMMA);
    add_loop_value(parser, stat);
    if (gs_parser_accept(parser, GS_TOKEN_COMMA)) add_loop_value(parser, stat);
  } else if (gs_parser_accept(parser, GS_TOKEN_IN)) {
    stat->as.loop.values = gs_parse_expression_list(parser);
  } else {
    gs_parser_fail(parser, may_be_numeric ? "'=' or 'in'" : "'in'", NULL);
  }
  loop_body(parser, stat, keyword);
  return stat;
}

// function_statement ::= 'function' variable {'.' member} [':' member] function_body
static gs_stat *function_statement(gs_parser *parser, const gs_token *keyword) {
  gs_expr *target = gs_parse_variable(parser);
  for (; gs_parser_accept(parser, GS_TOKEN_DOT); gs_parser_deepen(parser, 1))
    target = gs_parse_member(parser, target);
  bool is_method = gs_parser_accept(parser, GS_TOKEN_COLON);
  if (is_method) target = gs_parse_member(parser, target);
  gs_scope_note_write(&parser->scope, target);

  gs_expr *value = gs_parse_function_body(parser, keyword, is_method);
  gs_name_function(value, target_name(parser, target, is_method ? ':' : '.', MAX_NAME_PARTS));
  // Lua dates this form from its keyword, and all others from their parameters.
  GS_LAST(parser->scope.function->tree->children)->first_line = keyword->span.line;

  gs_stat *stat = new_stat(parser, GS_STAT_ASSIGN, keyword->span);
  GS_PUSH(parser->context, stat->as.assign.targets, target);
  GS_PUSH(parser->context, stat->as.assign.values, value);
  return stat;
}

// local_function ::= 'local' 'function' Name function_body
static gs_stat *local_function(gs_parser *parser, const gs_token *local) {
  gs_token keyword = parser->previous;
  gs_variable *variable = declare_name(parser);
  variable->is_assigned = true; // its body sees it before it has its value
  gs_scope_reveal(&parser->scope, variable);
  gs_expr *value = gs_parse_function_body(parser, &keyword, false);
  gs_name_function(value, variable->name);

  gs_stat *stat = new_stat(parser, GS_STAT_LOCAL_FUNCTION, local->span);
  GS_PUSH(parser->context, stat->as.local.variables, variable);
  GS_PUSH(parser->context, stat->as.local.values, value);
  return stat;
}

// attributed_name ::= Name ['<' ('const' | 'close') '>']
static gs_variable *attributed_name(gs_parser *parser) {
  gs_span span = parser->token.span;
  gs_symbol *name = gs_parser_expect_name(parser);
  bool has_attribute = gs_parser_accept(parser, GS_TOKEN_LESS);
  gs_variable *variable = gs_scope_declare(&parser->scope, name, span, has_attribute);
  if (!has_attribute) return variable;

  const char *attribute = gs_parser_expect_name(parser)->name;
  variable->is_to_be_closed = strcmp(attribute, "close") == 0;
  if (!variable->is_to_be_closed && strcmp(attribute, "const") != 0)
    gs_syntax_error(parser->context, parser->previous.span,
                    "unknown attribute '%s': Lua has <const> and <close>", attribute);
  gs_parser_expect(parser, GS_TOKEN_GREATER);
  return variable;
}

// local_statement ::= local_function
//                   | 'local' attributed_name {',' attributed_name} ['=' expression_list]
static gs_stat *local_statement(gs_parser *parser, const gs_token *keyword) {
  if (gs_parser_accept(parser, GS_TOKEN_FUNCTION)) return local_function(parser, keyword);
  gs_stat *stat = new_stat(parser, GS_STAT_LOCAL, keyword->span);
  int closed_count = 0;
  do {
    gs_variable *variable = attributed_name(parser);
    if (variable->is_to_be_closed && ++closed_count > 1)
      gs_syntax_error(parser->context, variable->span,
                      "a second <close> variable needs its own 'local' statement");
    GS_PUSH(parser->context, stat->as.local.variables, variable);
  } while (gs_parser_accept(parser, GS_TOKEN_COMMA));
  if (gs_parser_accept(parser, GS_TOKEN_ASSIGN))
    stat->as.local.values = gs_parse_expression_list(parser);

  for (int i = 0; i < stat->as.local.variables.count; i++) {
    gs_variable *variable = stat->as.local.variables.items[i];
    gs_scope_reveal(&parser->scope, variable);
    if (i >= stat->as.local.values.count) continue;
    gs_expr *value = stat->as.local.values.items[i];
    gs_name_function(value, variable->name);
    if (gs_scope_is_read_only(variable) && !variable->is_to_be_closed) variable->constant = value;
  }
  return stat;
}

// return_statement ::= 'return' [expression_list] [';'], as the last of its block
static gs_stat *return_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_RETURN, keyword->span);
  if (!at_block_end(parser) && parser->token.kind != GS_TOKEN_SEMICOLON)
    stat->as.results = gs_parse_expression_list(parser);
  gs_parser_accept(parser, GS_TOKEN_SEMICOLON);
  if (!at_block_end(parser))
    gs_parser_fail(parser,
                   gs_format(parser->context, "the block to end after the 'return' on line %d",
                             keyword->span.line),
                   NULL);
  return stat;
}

// break_statement ::= 'break'
static gs_stat *break_statement(gs_parser *parser, const gs_token *keyword) {
  if (!parser->scope.block->is_in_loop)
    gs_syntax_error(parser->context, keyword->span, "'break' is not inside a loop");
  return new_stat(parser, GS_STAT_BREAK, keyword->span);
}

// goto_statement ::= 'goto' Name
static gs_stat *goto_statement(gs_parser *parser, const gs_token *keyword) {
  gs_stat *stat = new_stat(parser, GS_STAT_GOTO, keyword->span);
  gs_scope_add_goto(&parser->scope, stat, gs_parser_expect_name(parser));
  return stat;
}

// For an expression that stands alone, whose first token is `first`.
static _Noreturn void reject_statement(gs_parser *parser, const gs_token *first) {
  bool is_one_word = parser->previous.span.offset == first->span.offset;
  const char *word =
      is_one_word ? gs_copy(parser->context, gs_token_text(first), (size_t)first->length) : "";
  if (strcmp(word, "continue") == 0)
    gs_syntax_error(parser->context, first->span,
                    "Lua has no 'continue': write 'goto continue', and '::continue::' before the "
                    "loop's 'end'");
  const char *hint = NULL;
  if (parser->double_slash_line == first->span.line)
    hint = "'//' divides, and comments start with '--'";
  else if (strcmp(word, "elif") == 0 || strcmp(word, "elsif") == 0)
    hint = "Lua spells it 'elseif'";
  else if (parser->token.kind == GS_TOKEN_EQUAL)
    hint = "assign with a single '='";
  // What comes on a later line is seldom at fault.
  if (parser->token.span.line > parser->previous.span.line)
    gs_syntax_error(parser->context, first->span, "this is neither an assignment nor a call%s%s",
                    hint ? ": " : "", hint ? hint : "");
  gs_parser_fail(parser, "'=' or a call's arguments", hint);
}

// assignment ::= suffixed_expression {',' suffixed_expression} '=' expression_list
static gs_stat *assignment(gs_parser *parser, gs_expr *target, gs_span span) {
  gs_stat *stat = new_stat(parser, GS_STAT_ASSIGN, span);
  for (;; target = gs_parse_suffixed_expression(parser)) {
    if (target->kind != GS_EXPR_VARIABLE && target->kind != GS_EXPR_INDEX)
      gs_syntax_error(parser->context, target->span, "cannot assign to %s",
                      target->kind == GS_EXPR_CALL ? "a call" : "an expression in parentheses");
    gs_scope_note_write(&parser->scope, target);
    GS_PUSH(parser->context, stat->as.assign.targets, target);
    if (!gs_parser_accept(parser, GS_TOKEN_COMMA)) break;
  }
  gs_parser_expect(parser, GS_TOKEN_ASSIGN);
  gs_expr_list targets = stat->as.assign.targets, values = gs_parse_expression_list(parser);
  stat->as.assign.values = values;
  for (int i = 0; i < targets.count && i < values.count; i++)
    if (values.items[i]->kind == GS_EXPR_FUNCTION)
      gs_name_function(values.items[i], target_name(parser, targets.items[i], '.', MAX_NAME_PARTS));
  return stat;
}

// expression_statement ::= assignment | suffixed_expression that ends in a call
static gs_stat *expression_statement(gs_parser *parser) {
  gs_token first = parser->token;
  if (first.kind != GS_TOKEN_NAME && first.kind != GS_TOKEN_OPEN_PAREN)
    gs_parser_fail(parser, "a statement", NULL);
  gs_expr *expr = gs_parse_suffixed_expression(parser);
  if (parser->token.kind == GS_TOKEN_ASSIGN || parser->token.kind == GS_TOKEN_COMMA)
    return assignment(parser, expr, first.span);
  if (expr->kind != GS_EXPR_CALL) reject_statement(parser, &first);
  gs_stat *stat = new_stat(parser, GS_STAT_CALL, first.span);
  stat->as.call = expr;
  return stat;
}

// Each rule starts with its keyword taken.
static gs_stat *(*const KEYWORD_RULES[GS_TOKEN_COUNT])(gs_parser *, const gs_token *) = {
    [GS_TOKEN_DO] = do_statement,       [GS_TOKEN_IF] = if_statement,
    [GS_TOKEN_WHILE] = while_statement, [GS_TOKEN_REPEAT] = repeat_statement,
    [GS_TOKEN_FOR] = for_statement,     [GS_TOKEN_FUNCTION] = function_statement,
    [GS_TOKEN_LOCAL] = local_statement, [GS_TOKEN_RETURN] = return_statement,
    [GS_TOKEN_BREAK] = break_statement, [GS_TOKEN_GOTO] = goto_statement,
};

// statement ::= one of KEYWORD_RULES | expression_statement
static gs_stat *statement(gs_parser *parser) {
  int outer_height = gs_parser_enter(parser);
  gs_token first = parser->token;
  gs_stat *stat;
  if (KEYWORD_RULES[first.kind]) {
    gs_parser_advance(parser);
    stat = KEYWORD_RULES[first.kind](parser, &first);
  } else {
    stat = expression_statement(parser);
  }
  gs_parser_leave(parser, outer_height);
  return stat;
}

// labels ::= {'::' Name '::' | ';'}
static void labels(gs_parser *parser, gs_block *body) {
  int first = body->count;
  for (;;) {
    if (gs_parser_accept(parser, GS_TOKEN_SEMICOLON)) continue;
    if (!gs_parser_accept(parser, GS_TOKEN_DOUBLE_COLON)) break;
    gs_stat *label = new_stat(parser, GS_STAT_LABEL, parser->previous.span);
    label->as.label = gs_parser_expect_name(parser)->name;
    gs_parser_expect(parser, GS_TOKEN_DOUBLE_COLON);
    GS_PUSH(parser->context, *body, label);
  }
  // The condition after `until` still sees the block's variables.
  bool ends_block = at_block_end(parser) && parser->token.kind != GS_TOKEN_UNTIL;
  for (int i = first; i < body->count; i++)
    gs_scope_add_label(&parser->scope, body->items[i], ends_block);
}

// statements ::= labels {statement labels}
gs_block gs_parse_statements(gs_parser *parser) {
  gs_block body = {0};
  for (labels(parser, &body); !at_block_end(parser); labels(parser, &body)) {
    gs_stat *stat = statement(parser);
    GS_PUSH(parser->context, body, stat);
  }
  return body;
}

// chunk ::= statements
const gs_function *gs_parse(gs_context *context, const gs_source *source) {
  gs_span start = {source, .line = 1};
  gs_parser parser = {
      .context = context,
      .lexer = gs_lexer_start(context, source),
      .token.span = start,
      .scope.context = context,
  };
  gs_symbol *environment = gs_scope_symbol(&parser.scope, "_ENV", strlen("_ENV"));
  gs_scope_reveal(&parser.scope, gs_scope_declare(&parser.scope, environment, start, false));
  parser.environment = environment;

  gs_function *chunk = GS_NEW(context, gs_function);
  chunk->span = start;
  chunk->is_vararg = true;
  gs_function_scope scope;
  gs_scope_enter_function(&parser.scope, &scope, chunk);
  gs_scope_resolve(&parser.scope, environment); // a chunk has this upvalue even if it is unused

  gs_parser_advance(&parser);
  chunk->body = gs_parse_statements(&parser);
  if (parser.token.kind != GS_TOKEN_END_OF_TEXT)
    gs_parser_fail(&parser, "a statement", "no block is open here");
  gs_scope_leave_function(&parser.scope);
  return chunk;
}
