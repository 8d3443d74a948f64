// The syntax tree of Lua 5.4. The parser resolves every name and label; the partial evaluator
// consumes every node kind, and none reaches the IR.
#ifndef GS_DSL_SYNTAX_AST_H
#define GS_DSL_SYNTAX_AST_H

#include "support/list.h"
#include "support/span.h"

typedef struct gs_expr gs_expr;
typedef struct gs_stat gs_stat;
typedef struct gs_function gs_function;
typedef GS_LIST(gs_expr *) gs_expr_list;
typedef GS_LIST(gs_stat *) gs_block;

typedef struct gs_variable {
  const char *name;
  gs_span span;
  const gs_function *owner; // NULL for a chunk's _ENV
  int slot;                 // unique within the owner
  // The initialiser of a <const> variable. Lua may inline it, leaving closures no upvalue.
  const gs_expr *constant;
  bool is_to_be_closed;
  bool is_tested;   // somewhere the code asks whether it is nil
  bool is_assigned; // other than where it is declared
  bool is_captured; // by a nested function
} gs_variable;
typedef GS_LIST(gs_variable *) gs_variable_list;

struct gs_function {
  gs_span span;                // the `function` keyword
  const char *name;            // as declared or assigned ("f", "M.f", "M:f", a table key), or NULL
  int first_line, last_line;   // as Lua's debug information has them
  gs_variable_list parameters; // `self` included
  bool is_vararg;
  int slot_count;
  gs_variable_list upvalues; // outer variables that it or its inner functions use, _ENV included
  GS_LIST(gs_function *) children;
  gs_block body;
};

typedef enum gs_operator {
  // These are in the order of LUA_OPADD to LUA_OPBNOT.
  GS_OPERATOR_ADD,
  GS_OPERATOR_SUB,
  GS_OPERATOR_MUL,
  GS_OPERATOR_MOD,
  GS_OPERATOR_POW,
  GS_OPERATOR_DIV,
  GS_OPERATOR_IDIV,
  GS_OPERATOR_BAND,
  GS_OPERATOR_BOR,
  GS_OPERATOR_BXOR,
  GS_OPERATOR_SHL,
  GS_OPERATOR_SHR,
  GS_OPERATOR_NEG,
  GS_OPERATOR_BNOT,

  GS_OPERATOR_CONCAT,
  GS_OPERATOR_LEN,
  GS_OPERATOR_EQ,
  GS_OPERATOR_NE,
  GS_OPERATOR_LT,
  GS_OPERATOR_LE,
  GS_OPERATOR_GT,
  GS_OPERATOR_GE,
  GS_OPERATOR_NOT,
  GS_OPERATOR_AND,
  GS_OPERATOR_OR,
} gs_operator;

typedef enum gs_expr_kind {
  GS_EXPR_NIL,
  GS_EXPR_TRUE,
  GS_EXPR_FALSE,
  GS_EXPR_INTEGER,
  GS_EXPR_FLOAT,
  GS_EXPR_STRING,
  GS_EXPR_VARARG,
  GS_EXPR_VARIABLE,
  GS_EXPR_INDEX, // a global is an index into the variable _ENV
  GS_EXPR_CALL,
  GS_EXPR_FUNCTION,
  GS_EXPR_TABLE,
  GS_EXPR_UNARY,
  GS_EXPR_BINARY,
  GS_EXPR_PARENS,
} gs_expr_kind;

typedef struct gs_table_item {
  gs_expr *key; // NULL for a positional item
  gs_expr *value;
} gs_table_item;

struct gs_expr {
  gs_expr_kind kind;
  // An operator's own token; the name or `[` of an index; the last name of a call's callee (or
  // the first token of its arguments if the callee ends in no name); otherwise the first token.
  gs_span span;
  union {
    int64_t integer;
    double number;
    struct {
      const char *bytes;
      size_t length;
    } string; // followed by a zero byte
    const gs_variable *variable;
    struct {
      gs_expr *object, *key;
    } index;
    struct {
      gs_expr *callee; // the receiver, if there is a method
      gs_expr *method; // a string, or NULL
      gs_expr_list arguments;
    } call;
    const gs_function *function;
    GS_LIST(gs_table_item) table;
    struct {
      gs_operator kind;
      gs_expr *left, *right;
    } operation; // a unary one has no `right`
    gs_expr *inner;
  } as;
};

typedef enum gs_stat_kind {
  GS_STAT_LOCAL,
  GS_STAT_LOCAL_FUNCTION,
  GS_STAT_ASSIGN, // `function a.b() end` too
  GS_STAT_CALL,
  GS_STAT_DO,
  GS_STAT_IF, // an `elseif` is the only statement of `otherwise`
  GS_STAT_WHILE,
  GS_STAT_REPEAT,
  GS_STAT_NUMERIC_FOR,
  GS_STAT_GENERIC_FOR,
  GS_STAT_RETURN,
  GS_STAT_BREAK,
  GS_STAT_GOTO,
  GS_STAT_LABEL,
} gs_stat_kind;

struct gs_stat {
  gs_stat_kind kind;
  gs_span span; // the first token
  union {
    struct {
      gs_variable_list variables;
      gs_expr_list values;
    } local; // LOCAL_FUNCTION: one of each
    struct {
      gs_expr_list targets, values;
    } assign;
    gs_expr *call;
    gs_block block;
    struct {
      gs_expr *condition;
      gs_block then, otherwise;
    } branch;
    struct {
      gs_variable_list variables; // of either `for`
      gs_expr_list values;        // `for`: what follows `=` or `in`; otherwise the condition
      gs_block body;
    } loop;
    gs_expr_list results;
    const gs_stat *target; // a goto's label
    const char *label;
  } as;
};

#endif
