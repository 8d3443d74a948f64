// Resolves names and labels while the parser reads them.
#ifndef GS_DSL_SYNTAX_SCOPE_H
#define GS_DSL_SYNTAX_SCOPE_H

#include "dsl/syntax/ast.h"
#include "support/map.h"

// There is one for each spelling, so names compare by address.
typedef struct gs_symbol {
  const char *name;
  struct gs_binding *binding; // the innermost visible one
  struct gs_symbol *same_hash;
} gs_symbol;

typedef struct gs_binding {
  gs_variable variable; // first, so that a variable leads back to its binding
  bool is_read_only;
  gs_symbol *symbol;
  struct gs_binding *shadowed;
} gs_binding;

typedef struct gs_block_scope {
  struct gs_block_scope *outer;
  int first_binding, first_label, first_jump;
  bool is_in_loop;
} gs_block_scope;

typedef struct gs_function_scope {
  struct gs_function_scope *outer;
  gs_function *tree;
  gs_block_scope body;
} gs_function_scope;

// A goto whose label is yet to come.
typedef struct gs_pending_jump {
  gs_stat *stat;
  const gs_symbol *label;
  int binding_count; // visible at the goto and still in scope
} gs_pending_jump;

// Start with `(gs_scope){.context = context}`.
typedef struct gs_scope {
  gs_context *context;
  gs_map symbols;
  gs_function_scope *function;
  gs_block_scope *block;
  GS_LIST(gs_binding *) bindings;
  GS_LIST(const gs_stat *) labels;
  GS_LIST(gs_pending_jump) jumps;
} gs_scope;

gs_symbol *gs_scope_symbol(gs_scope *scope, const char *spelling, size_t length);

// The caller keeps `function` and `block` alive until it leaves them.
void gs_scope_enter_function(gs_scope *scope, gs_function_scope *function, gs_function *tree);
void gs_scope_leave_function(gs_scope *scope);
void gs_scope_enter_block(gs_scope *scope, gs_block_scope *block, bool is_loop);
void gs_scope_leave_block(gs_scope *scope);

// A new variable stays hidden until it is revealed, so that `local x = x` reads the outer one.
gs_variable *gs_scope_declare(gs_scope *scope, gs_symbol *symbol, gs_span span, bool is_read_only);
void gs_scope_reveal(gs_scope *scope, gs_variable *variable);
// NULL for a global. Notes the upvalue in each function on the way.
const gs_variable *gs_scope_resolve(gs_scope *scope, const gs_symbol *symbol);
bool gs_scope_is_read_only(const gs_variable *variable);
// Refuses a target that is read-only.
void gs_scope_note_write(const gs_scope *scope, const gs_expr *target);

void gs_scope_add_goto(gs_scope *scope, gs_stat *stat, const gs_symbol *label);
// A label that ends its block lies outside the scope of the block's variables.
void gs_scope_add_label(gs_scope *scope, const gs_stat *label, bool ends_block);

#endif
