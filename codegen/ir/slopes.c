#include "codegen/ir/slopes.h"

#include "templates/common/arithmetic.h"

#include <ctype.h>
#include <string.h>

typedef struct rule {
  bool is_steep;
  const char *slopes[2];
} rule;

#define RULE(id, kind, ...) [GS_OP_##id] = {GS_##kind == GS_STEEP, {__VA_ARGS__}},
static const rule RULES[GS_OP_COUNT] = {GS_IR_SLOPES(RULE)};

bool gs_has_slope(gs_op op, int operand) {
  return operand < GS_COUNT(RULES[op].slopes) && RULES[op].slopes[operand];
}

bool gs_is_steep(gs_op op) {
  return RULES[op].is_steep;
}

typedef struct formula {
  gs_builder *builder;
  gs_node *node;
  const char *rest;
} formula;

static bool takes(formula *f, const char *token) {
  size_t length = strlen(token);
  f->rest += *f->rest == ' ';
  if (strncmp(f->rest, token, length) != 0) return false;
  if (isalpha(*token) && (isalnum(f->rest[length]) || f->rest[length] == '_')) return false;
  f->rest += length;
  return true;
}

static gs_node *constant(const formula *f, double value) {
  return gs_ir_float(f->builder->program, f->node->type, value);
}

static gs_node *sum(formula *f);

// call: name "(" sum ["," sum] ")"
static gs_node *call(formula *f) {
  bool is_nonzero = takes(f, "nonzero");
  gs_op op = 0;
  while (!is_nonzero && op < GS_OP_COUNT && !takes(f, gs_ops[op].name)) op++;
  if (op == GS_OP_COUNT || !takes(f, "("))
    gs_throw_internal(f->builder->program->context, "a slope is wrong at '%s'", f->rest);
  gs_node *first = sum(f), *second = takes(f, ",") ? sum(f) : NULL;
  takes(f, ")");
  if (is_nonzero)
    return gs_ir_select(f->builder, gs_ir_binary(f->builder, GS_OP_EQ, first, constant(f, 0)),
                        constant(f, 1), first);
  return second ? gs_ir_binary(f->builder, op, first, second) : gs_ir_unary(f->builder, op, first);
}

// choice: "if_negative(" sum "," sum "," sum ")"
static gs_node *choice(formula *f) {
  gs_node *parts[3];
  for (int i = 0; i < GS_COUNT(parts); i++) {
    takes(f, i == 0 ? "(" : ",");
    parts[i] = sum(f);
  }
  takes(f, ")");
  gs_node *is_negative = gs_ir_binary(f->builder, GS_OP_LT, parts[0], constant(f, 0));
  return gs_ir_select(f->builder, is_negative, parts[1], parts[2]);
}

// factor: "-" factor | "(" sum ")" | "a" | "b" | "y" | "pi" | digits | choice | call
static gs_node *factor(formula *f) {
  if (takes(f, "-")) return gs_ir_unary(f->builder, GS_OP_NEG, factor(f));
  if (takes(f, "(")) {
    gs_node *inner = sum(f);
    takes(f, ")");
    return inner;
  }
  if (takes(f, "a")) return gs_operand(f->node, 0);
  if (takes(f, "b")) return gs_operand(f->node, 1);
  if (takes(f, "y")) return f->node;
  if (takes(f, "pi")) return constant(f, GS_PI);
  if (takes(f, "if_negative")) return choice(f);
  if (!isdigit(*f->rest)) return call(f);
  int number = 0;
  while (isdigit(*f->rest)) number = 10 * number + *f->rest++ - '0';
  return constant(f, number);
}

// product: factor {("*" | "/") factor}
static gs_node *product(formula *f) {
  gs_node *result = factor(f);
  for (;;) {
    bool divides = takes(f, "/");
    if (!divides && !takes(f, "*")) return result;
    result = gs_ir_binary(f->builder, divides ? GS_OP_DIV : GS_OP_MUL, result, factor(f));
  }
}

// sum: product {("+" | "-") product}
static gs_node *sum(formula *f) {
  gs_node *result = product(f);
  for (;;) {
    bool subtracts = takes(f, "-");
    if (!subtracts && !takes(f, "+")) return result;
    result = gs_ir_binary(f->builder, subtracts ? GS_OP_SUB : GS_OP_ADD, result, product(f));
  }
}

gs_slope gs_ir_slope(gs_builder *builder, gs_node *node, int operand) {
  formula f = {builder, node, RULES[node->op].slopes[operand]};
  gs_slope slope = {.last = sum(&f)};
  if (takes(&f, ";")) slope.first = sum(&f);
  return slope;
}
