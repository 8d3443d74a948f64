// Calls. A Lua function is inlined; one written in C is a builtin, is run now, or is refused.
#include "dsl/arrays/array.h"
#include "dsl/eval/eval.h"
#include "dsl/host/chunks.h"

#include <string.h>

enum { DEEPEST_CALL = 1000, DEEPEST_RUN_TIME_RECURSION = 40, MOST_GUARDED_CALLS = 4096 };

static gs_closure *new_closure(gs_eval *ev, const gs_function *function) {
  gs_closure *closure = GS_NEW(ev->objects, gs_closure);
  closure->function = function;
  closure->upvalues = GS_NEW_ARRAY(ev->objects, gs_cell *, function->upvalues.count);
  closure->serial = ev->serial++;
  return closure;
}

gs_value gs_make_closure(gs_eval *ev, const gs_function *function) {
  gs_closure *closure = new_closure(ev, function);
  for (int i = 0; i < function->upvalues.count; i++) {
    closure->upvalues[i] = gs_variable_cell(ev, function->upvalues.items[i]);
    closure->upvalues[i]->is_captured = true;
  }
  return (gs_value){GS_CLOSURE, .closure = closure};
}

static gs_cell *captured_cell(gs_eval *ev, gs_host *closure, const gs_variable *variable) {
  gs_value value = gs_host_upvalue(ev, closure, variable->name);
  // Lua has inlined it, so it is a literal or arithmetic on such constants.
  if (value.kind == GS_NONE && variable->constant) {
    gs_span span = ev->span;
    value = gs_evaluate(ev, variable->constant);
    gs_at(ev, span);
  }
  if (value.kind == GS_NONE)
    gs_throw_internal(ev->context, "the upvalue '%s' was not found", variable->name);
  gs_name(value, variable->name);
  gs_cell *cell = GS_NEW(ev->objects, gs_cell);
  *cell = (gs_cell){.value = value, .birth = cell, .name = variable->name, .is_read_only = true};
  return cell;
}

gs_cell *gs_variable_cell(gs_eval *ev, const gs_variable *variable) {
  const gs_closure *closure = ev->frame->closure;
  if (variable->owner == closure->function) return ev->frame->slots[variable->slot].cell;
  const gs_variable_list *upvalues = &closure->function->upvalues;
  for (int i = 0; i < upvalues->count; i++) {
    if (upvalues->items[i] != variable) continue;
    if (!closure->upvalues[i]) closure->upvalues[i] = captured_cell(ev, closure->host, variable);
    return closure->upvalues[i];
  }
  // A constant that only another constant's initialiser names.
  if (!variable->constant)
    gs_throw_internal(ev->context, "the variable '%s' was not found", variable->name);
  return gs_new_cell(ev, variable->name, gs_evaluate(ev, variable->constant));
}

gs_value gs_read_variable(gs_eval *ev, const gs_variable *variable) {
  const gs_cell *cell = gs_variable_cell(ev, variable);
  return gs_unpoisoned(ev, cell ? cell->value : ev->frame->slots[variable->slot].value);
}

static const gs_closure *closure_of(gs_eval *ev, gs_value callee) {
  if (callee.kind == GS_CLOSURE) return callee.closure;
  if (callee.kind != GS_HOST_FUNCTION) return NULL;
  if (callee.host->closure) return callee.host->closure;
  gs_push_host(ev, callee);
  bool is_lua = !lua_iscfunction(ev->L, -1);
  const gs_function *function = is_lua ? gs_chunks_find_function(ev->L, -1) : NULL;
  const char *problem = is_lua && !function ? gs_chunks_parse_error(ev->L, -1) : NULL;
  if (problem) gs_throw(ev->context, "%s", problem);
  lua_pop(ev->L, 1);
  if (!function) return NULL;
  callee.host->closure = new_closure(ev, function);
  callee.host->closure->host = callee.host;
  return callee.host->closure;
}

const gs_function *gs_function_of(gs_eval *ev, gs_value function) {
  const gs_closure *closure = closure_of(ev, function);
  return closure ? closure->function : NULL;
}

static int run_time_depth(const gs_eval *ev) {
  int depth = ev->forks;
  for (const gs_label *label = ev->labels; label; label = label->outer)
    depth += label->edges.count > 0;
  return depth;
}

static const char *name_in_message(gs_eval *ev, const gs_function *function) {
  return function->name ? gs_format(ev->context, "'%s'", function->name) : "this function";
}

// `rounds` are the function's calls that are under way. Recursion that passes a run-time branch on
// each round may well be waiting for that branch.
static void limit_recursion(gs_eval *ev, const gs_function *function, int rounds) {
  if (rounds >= DEEPEST_RUN_TIME_RECURSION && run_time_depth(ev) >= DEEPEST_RUN_TIME_RECURSION)
    gs_reject(ev,
              "the recursion of %s has a depth that depends on run-time values, which a kernel "
              "cannot do; use a loop, with a gs.stack if it branches",
              name_in_message(ev, function));
  if (ev->frame->depth >= DEEPEST_CALL)
    gs_reject(ev, "the recursion of %s is past the limit of %d nested calls; use a loop",
              name_in_message(ev, function), DEEPEST_CALL);
}

// A search of a tree puts every node's code into the kernel, and compilers take minutes over that.
static void limit_branching(gs_eval *ev, const gs_frame *last) {
  ev->guarded_calls += ev->forks > last->forks;
  if (ev->guarded_calls - last->earlier_guarded_calls <= MOST_GUARDED_CALLS) return;
  ev->is_exhausted = true;
  gs_reject(ev,
            "the recursion of %s makes more than %d calls under run-time branches, and each needs "
            "its own code; keep the data in arrays and use a loop, with a gs.stack if it branches",
            name_in_message(ev, last->closure->function), MOST_GUARDED_CALLS);
}

// The innermost call of a function that is under way, if any.
static const gs_frame *last_round(const gs_eval *ev, const gs_function *function) {
  const gs_frame *frame = ev->frame;
  while (frame->closure && frame->closure->function != function) frame = frame->caller;
  return frame->closure ? frame : NULL;
}

static gs_values inline_call(gs_eval *ev, const gs_closure *closure, gs_values arguments) {
  const gs_function *function = closure->function;
  const gs_frame *last = last_round(ev, function);
  int rounds = last ? last->round : 0;
  limit_recursion(ev, function, rounds);
  if (last) limit_branching(ev, last);
  gs_span span = ev->span;
  gs_label returns;
  gs_frame frame = {.caller = ev->frame,
                    .closure = closure,
                    .slots = GS_NEW_ARRAY(ev->scratch, gs_slot, function->slot_count),
                    .returns = &returns,
                    .call = span,
                    .blamed = ev->builder.span,
                    .depth = ev->frame->depth + 1,
                    .round = rounds + 1,
                    .forks = ev->forks,
                    .earlier_guarded_calls = last ? last->earlier_guarded_calls : ev->guarded_calls,
                    .first_step = ev->steps,
                    .is_tested = ev->is_call_tested};
  ev->is_call_tested = false;
  ev->frame = &frame;
  int named = function->parameters.count;
  for (int i = 0; i < named; i++)
    gs_declare(ev, function->parameters.items[i], gs_nth(arguments, i));
  if (arguments.count > named)
    frame.varargs = (gs_values){arguments.items + named, arguments.count - named, 0};
  gs_open_label(ev, &returns);
  gs_execute(ev, function->body);
  gs_values results = gs_close_label(ev, &returns, (gs_values){0});
  ev->frame = frame.caller;
  if (span.source) gs_at(ev, span);
  return results;
}

static void look_up_builtin(gs_host *function, const char *name) {
  const gs_named_builtin *const lists[] = {gs_base_builtins, gs_math_builtins, gs_host_builtins,
                                           gs_primitives, gs_derivative_primitives};
  for (int i = 0; i < GS_COUNT(lists); i++)
    for (const gs_named_builtin *builtin = lists[i]; builtin->name; builtin++)
      if (!function->builtin && strcmp(builtin->name, name) == 0)
        function->builtin = builtin->function;
  while (function->op < GS_OP_COUNT && strcmp(gs_ops[function->op].name, name) != 0) function->op++;
}

// What gpusim.kernel.builtins says about a function: a name, a stand-in, or nil.
static gs_value treatment_of(gs_eval *ev, gs_value function) {
  if (function.kind != GS_HOST_FUNCTION) return gs_nil();
  if (function.host->treatment.kind != GS_NONE) return function.host->treatment;
  gs_push_host(ev, function);
  lua_rawget(ev->L, ev->builtins);
  gs_value treatment = function.host->treatment = gs_pop_host(ev);
  if (treatment.kind == GS_STRING) look_up_builtin(function.host, treatment.host->text);
  return treatment;
}

const char *gs_builtin_name(gs_eval *ev, gs_value function) {
  gs_value treatment = treatment_of(ev, function);
  return treatment.kind == GS_STRING ? treatment.host->text : "";
}

static gs_values call_builtin(gs_eval *ev, const char *name, gs_value callee, gs_values arguments) {
  if (callee.host->builtin) return callee.host->builtin(ev, arguments);
  if (callee.host->op < GS_OP_COUNT) return gs_call_math(ev, callee.host->op, arguments);
  gs_values call = gs_one(ev, callee);
  GS_EACH(argument, arguments) GS_PUSH(ev->scratch, call, *argument);
  if (strcmp(name, "pure") == 0) return gs_call_pure(ev, call);
  return inline_call(ev, closure_of(ev, callee), arguments); // only `for` cares about its name
}

static gs_values call_host_function(gs_eval *ev, gs_value callee, gs_values arguments) {
  gs_value treatment = treatment_of(ev, callee);
  if (treatment.kind == GS_STRING) return call_builtin(ev, treatment.host->text, callee, arguments);
  const gs_closure *closure = closure_of(ev, treatment.kind == GS_NIL ? callee : treatment);
  if (closure) return inline_call(ev, closure, arguments);
  gs_push_host(ev, callee);
  lua_CFunction address = lua_tocfunction(ev->L, -1);
  lua_pop(ev->L, 1);
  if (address == gs_array_get) return gs_builtin_array_get(ev, arguments);
  if (address == gs_array_length) return gs_builtin_array_length(ev, arguments);
  if (address == gs_array_set) return gs_builtin_array_set(ev, arguments);
  gs_reject(ev,
            "a kernel cannot call '%s', which is written in C; call it before the model is built, "
            "and capture the result",
            callee.host->name ? callee.host->name : "this function");
}

static gs_values call_case(gs_eval *ev, gs_value callee, void *arguments) {
  return gs_call(ev, callee, *(gs_values *)arguments);
}

static bool may_be_callable(gs_value leaf) {
  return gs_is_function(leaf) || gs_is_table(leaf);
}

gs_values gs_call(gs_eval *ev, gs_value callee, gs_values arguments) {
  if (ev->is_live && callee.kind == GS_CHOICE)
    callee = gs_check_passes(ev, callee, may_be_callable, "attempt to call a ",
                             gs_format(ev->context, " value%s", gs_describe_operand(ev, 0)));
  if (!ev->is_live) return (gs_values){0};
  gs_spend(ev);
  if (callee.kind == GS_CLOSURE) return inline_call(ev, callee.closure, arguments);
  if (callee.kind == GS_HOST_FUNCTION) return call_host_function(ev, callee, arguments);
  if (callee.kind == GS_CHOICE) return gs_split(ev, callee, call_case, &arguments);
  gs_value handler = gs_metamethod(ev, callee, "__call");
  if (handler.kind == GS_NIL) {
    gs_raise(ev, "attempt to call a %s value%s", gs_value_type_name(callee),
             gs_describe_operand(ev, 0));
    return (gs_values){0};
  }
  gs_values with_self = gs_one(ev, callee);
  GS_EACH(argument, arguments) GS_PUSH(ev->scratch, with_self, *argument);
  return gs_call(ev, handler, with_self);
}
