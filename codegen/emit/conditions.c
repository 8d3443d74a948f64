#include "codegen/emit/conditions.h"

#include <stdlib.h>

typedef struct value {
  bool is_known;
  int64_t number;
} value;

typedef struct parser {
  const gs_macros *macros;
  bool is_cuda;
  gs_c_token next;
} parser;

typedef enum binary { OR, AND, EQUAL, UNEQUAL, LESS, AT_MOST, MORE, AT_LEAST, PLUS, TIMES } binary;

static const struct {
  const char *symbol;
  int precedence;
} BINARIES[] = {
    [OR] = {"||", 1},  [AND] = {"&&", 2},     [EQUAL] = {"==", 3}, [UNEQUAL] = {"!=", 3},
    [LESS] = {"<", 4}, [AT_MOST] = {"<=", 4}, [MORE] = {">", 4},   [AT_LEAST] = {">=", 4},
    [PLUS] = {"+", 5}, [TIMES] = {"*", 6}};

static gs_c_token take(parser *p) {
  gs_c_token token = p->next;
  p->next = gs_c_token_at(token.end);
  return token;
}

static value is_defined(const parser *p, gs_c_token name) {
  if (gs_c_is(name, "__CUDACC__")) return (value){true, p->is_cuda};
  const gs_macro *macro = gs_find_macro(p->macros, name);
  return (value){macro ? !macro->is_uncertain : gs_c_starts_with(name, "GS_"), macro != NULL};
}

static value number_in(const char *start, const char *end) {
  char *parsed_end = NULL;
  int64_t number = strtoll(start, &parsed_end, 0);
  return (value){parsed_end == end, number};
}

static value apply(binary operation, value a, value b) {
  if (operation == OR || operation == AND) {
    bool decisive = operation == OR;
    if ((a.is_known && !!a.number == decisive) || (b.is_known && !!b.number == decisive))
      return (value){true, decisive};
    return (value){a.is_known && b.is_known, !decisive};
  }
  int64_t x = a.number, y = b.number;
  const int64_t results[] = {
      [EQUAL] = x == y,    [UNEQUAL] = x != y, [LESS] = x<y, [AT_MOST] = x <= y, [MORE] = x> y,
      [AT_LEAST] = x >= y, [PLUS] = x + y,     [TIMES] = x * y};
  return (value){a.is_known && b.is_known, results[operation]};
}

static value expression(parser *p, int least_precedence);

// operand: '!' operand | '(' expression ')' | 'defined' '(' name ')' | number | name
static value operand(parser *p) {
  gs_c_token token = take(p);
  if (gs_c_is(token, "!")) {
    value negated = operand(p);
    return (value){negated.is_known, !negated.number};
  }
  if (gs_c_is(token, "(")) {
    value inner = expression(p, 0);
    take(p);
    return inner;
  }
  if (gs_c_is(token, "defined")) {
    take(p);
    value result = is_defined(p, take(p));
    take(p);
    return result;
  }
  if (token.kind == GS_C_LITERAL) return number_in(token.start, token.end);
  const gs_macro *macro = gs_find_macro(p->macros, token);
  if (macro && !macro->is_uncertain) return number_in(macro->body, macro->body_end);
  return (value){!macro && gs_c_starts_with(token, "GS_"), 0};
}

// expression: operand { binary operand }
static value expression(parser *p, int least_precedence) {
  value left = operand(p);
  for (;;) {
    int i = 0;
    while (i < GS_COUNT(BINARIES) && !gs_c_is(p->next, BINARIES[i].symbol)) i++;
    if (i == GS_COUNT(BINARIES) || BINARIES[i].precedence < least_precedence) return left;
    take(p);
    left = apply((binary)i, left, expression(p, BINARIES[i].precedence + 1));
  }
}

gs_verdict gs_decide_condition(const gs_macros *macros, gs_c_token keyword, bool is_cuda) {
  parser p = {macros, is_cuda, gs_c_token_at(keyword.end)};
  bool is_negated = gs_c_is(keyword, "ifndef");
  value result =
      is_negated || gs_c_is(keyword, "ifdef") ? is_defined(&p, take(&p)) : expression(&p, 0);
  // What this parser does not understand is left to the compiler.
  bool is_parsed = p.next.kind == GS_C_NEWLINE || p.next.kind == GS_C_COMMENT;
  if (!result.is_known || !is_parsed) return GS_UNDECIDED;
  return (result.number != 0) != is_negated ? GS_HOLDS : GS_FAILS;
}
