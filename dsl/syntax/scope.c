#include "dsl/syntax/scope.h"

#include "dsl/syntax/lexer.h"

#include <string.h>

gs_symbol *gs_scope_symbol(gs_scope *scope, const char *spelling, size_t length) {
  uint64_t hash = 0;
  for (size_t i = 0; i < length; i++) hash = 131 * hash + (unsigned char)spelling[i];
  gs_symbol *first = gs_map_get(&scope->symbols, hash);
  for (gs_symbol *known = first; known; known = known->same_hash)
    if (strncmp(known->name, spelling, length) == 0 && !known->name[length]) return known;
  gs_symbol *symbol = GS_NEW(scope->context, gs_symbol);
  symbol->name = gs_copy(scope->context, spelling, length);
  symbol->same_hash = first;
  gs_map_put(scope->context, &scope->symbols, hash, symbol);
  return symbol;
}

void gs_scope_enter_block(gs_scope *scope, gs_block_scope *block, bool is_loop) {
  *block = (gs_block_scope){
      .outer = scope->block,
      .first_binding = scope->bindings.count,
      .first_label = scope->labels.count,
      .first_jump = scope->jumps.count,
      .is_in_loop = is_loop || (scope->block && scope->block->is_in_loop),
  };
  scope->block = block;
}

void gs_scope_leave_block(gs_scope *scope) {
  const gs_block_scope *block = scope->block;
  while (scope->bindings.count > block->first_binding) {
    const gs_binding *binding = scope->bindings.items[--scope->bindings.count];
    binding->symbol->binding = binding->shadowed;
  }
  for (int i = block->first_jump; i < scope->jumps.count; i++)
    scope->jumps.items[i].binding_count = block->first_binding;
  scope->labels.count = block->first_label;
  scope->block = block->outer;
}

void gs_scope_enter_function(gs_scope *scope, gs_function_scope *function, gs_function *tree) {
  if (scope->function) GS_PUSH(scope->context, scope->function->tree->children, tree);
  *function = (gs_function_scope){.outer = scope->function, .tree = tree};
  scope->function = function;
  gs_scope_enter_block(scope, &function->body, false);
  function->body.is_in_loop = false;
}

void gs_scope_leave_function(gs_scope *scope) {
  int first_jump = scope->function->body.first_jump;
  if (first_jump < scope->jumps.count) {
    const gs_pending_jump *jump = &scope->jumps.items[first_jump];
    gs_syntax_error(scope->context, jump->stat->span,
                    "no visible label '%s' for this goto: put '::%s::' in an enclosing block of "
                    "the same function",
                    jump->label->name, jump->label->name);
  }
  gs_scope_leave_block(scope);
  scope->function = scope->function->outer;
}

gs_variable *gs_scope_declare(gs_scope *scope, gs_symbol *symbol, gs_span span, bool is_read_only) {
  gs_binding *binding = GS_NEW(scope->context, gs_binding);
  binding->symbol = symbol;
  binding->is_read_only = is_read_only;
  binding->variable = (gs_variable){.name = symbol->name, .span = span};
  if (scope->function) {
    binding->variable.owner = scope->function->tree;
    binding->variable.slot = scope->function->tree->slot_count++;
  }
  return &binding->variable;
}

void gs_scope_reveal(gs_scope *scope, gs_variable *variable) {
  gs_binding *binding = (gs_binding *)variable;
  binding->shadowed = binding->symbol->binding;
  binding->symbol->binding = binding;
  GS_PUSH(scope->context, scope->bindings, binding);
}

static bool captures(const gs_function *function, const gs_variable *variable) {
  for (int i = 0; i < function->upvalues.count; i++)
    if (function->upvalues.items[i] == variable) return true;
  return false;
}

const gs_variable *gs_scope_resolve(gs_scope *scope, const gs_symbol *symbol) {
  if (!symbol->binding) return NULL;
  gs_variable *variable = &symbol->binding->variable;
  variable->is_captured |= scope->function && scope->function->tree != variable->owner;
  for (gs_function_scope *user = scope->function;
       user && user->tree != variable->owner && !captures(user->tree, variable); user = user->outer)
    GS_PUSH(scope->context, user->tree->upvalues, variable);
  return variable;
}

bool gs_scope_is_read_only(const gs_variable *variable) {
  return ((const gs_binding *)variable)->is_read_only;
}

void gs_scope_note_write(const gs_scope *scope, const gs_expr *target) {
  if (target->kind != GS_EXPR_VARIABLE) return;
  gs_variable *variable = (gs_variable *)target->as.variable;
  variable->is_assigned = true;
  if (gs_scope_is_read_only(variable))
    gs_syntax_error(scope->context, target->span, "cannot assign to '%s': line %d declares it <%s>",
                    variable->name, variable->span.line,
                    variable->is_to_be_closed ? "close" : "const");
}

static const gs_stat *visible_label(const gs_scope *scope, const char *name) {
  for (int i = scope->function->body.first_label; i < scope->labels.count; i++)
    if (scope->labels.items[i]->as.label == name) return scope->labels.items[i];
  return NULL;
}

void gs_scope_add_goto(gs_scope *scope, gs_stat *stat, const gs_symbol *label) {
  stat->as.target = visible_label(scope, label->name);
  if (!stat->as.target)
    GS_PUSH(scope->context, scope->jumps, (gs_pending_jump){stat, label, scope->bindings.count});
}

void gs_scope_add_label(gs_scope *scope, const gs_stat *label, bool ends_block) {
  const char *name = label->as.label;
  const gs_stat *twin = visible_label(scope, name);
  if (twin)
    gs_syntax_error(scope->context, label->span, "label '%s' is already defined on line %d", name,
                    twin->span.line);
  GS_PUSH(scope->context, scope->labels, label);

  int still_pending = scope->block->first_jump;
  for (int i = still_pending; i < scope->jumps.count; i++) {
    gs_pending_jump jump = scope->jumps.items[i];
    if (jump.label->name != name) {
      scope->jumps.items[still_pending++] = jump;
      continue;
    }
    if (!ends_block && jump.binding_count < scope->bindings.count) {
      const gs_variable *skipped = &scope->bindings.items[jump.binding_count]->variable;
      gs_syntax_error(scope->context, jump.stat->span,
                      "'goto %s' jumps into the scope of local '%s' (line %d): declare it before "
                      "the goto, or inside 'do ... end'",
                      name, skipped->name, skipped->span.line);
    }
    jump.stat->as.target = label;
  }
  scope->jumps.count = still_pending;
}
