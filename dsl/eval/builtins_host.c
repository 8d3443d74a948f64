// Functions that Lua itself runs while the kernel is compiled. Nothing notes what they read, so
// they get no table or function of the user's: a stand-in reads those for them.
#include "dsl/eval/dependencies.h"
#include "dsl/eval/eval.h"

#include <lauxlib.h>

typedef struct split_call {
  gs_values call; // the function, then its arguments
  gs_builtin *make;
  int varying;
} split_call;

static gs_values for_each_case(gs_eval *ev, gs_values call, gs_builtin *make);

static gs_values one_case(gs_eval *ev, gs_value leaf, void *data) {
  const split_call *split = data;
  gs_values call = gs_values_of(ev, split->call.count, split->call.items);
  call.items[split->varying] = leaf;
  return for_each_case(ev, call, split->make);
}

// Branches until no argument is a choice.
static gs_values for_each_case(gs_eval *ev, gs_values call, gs_builtin *make) {
  for (int i = 1; i < call.count; i++)
    if (call.items[i].kind == GS_CHOICE)
      return gs_split(ev, call.items[i], one_case, &(split_call){call, make, i});
  gs_spend(ev);
  return make(ev, call);
}

static gs_values arguments_of(gs_values call) {
  return (gs_values){call.items + 1, call.count - 1, 0};
}

static gs_values call_in_kernel(gs_eval *ev, gs_values call) {
  return gs_call(ev, call.items[0], arguments_of(call));
}

static gs_values builtin_each_case(gs_eval *ev, gs_values call) {
  return for_each_case(ev, call, call_in_kernel);
}

static gs_values call_in_lua(gs_eval *ev, gs_values call) {
  gs_push_host(ev, call.items[0]);
  return gs_host_call(ev, arguments_of(call));
}

static const char *name_of(gs_value function) {
  return function.host->name ? function.host->name : "this function";
}

gs_values gs_call_at_compile_time(gs_eval *ev, gs_values call) {
  for (int i = 1; i < call.count; i++)
    if (!gs_all_leaves(call.items[i], gs_is_known))
      gs_reject(ev,
                "'%s' runs when the kernel is compiled, so its argument %d must be a value known "
                "then; do this work before the model is built",
                name_of(call.items[0]), i);
  return for_each_case(ev, call, call_in_lua);
}

static bool cannot_change(gs_value leaf) {
  return !gs_is_table(leaf) && !gs_is_function(leaf) && leaf.kind != GS_HOST_OTHER;
}

gs_values gs_call_pure(gs_eval *ev, gs_values call) {
  for (int i = 1; i < call.count; i++)
    if (!gs_all_leaves(call.items[i], cannot_change))
      gs_reject(ev,
                "in a kernel, argument %d of '%s' cannot be a table, a function or userdata; give "
                "it a string or a number",
                i, name_of(call.items[0]));
  return gs_call_at_compile_time(ev, call);
}

// The kernel depends on the module's entry in package.loaded.
static gs_values require_known(gs_eval *ev, gs_values call) {
  lua_getfield(ev->L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  gs_value loaded = gs_pop_host(ev);
  gs_value name = gs_nth(call, 1);
  gs_values results = gs_call_pure(ev, call);
  if (!ev->is_live) return results;
  bool has_run_module = results.count > 1;
  if (has_run_module && gs_first_changed_dependency(ev->L, ev->dependencies))
    gs_reject(ev, "loading this module changes what the kernel has already read; require it before "
                  "the model is built");
  gs_host_get(ev, loaded, gs_to_text(ev, name));
  return gs_one(ev, gs_nth(results, 0));
}

static gs_values builtin_require(gs_eval *ev, gs_values call) {
  return for_each_case(ev, call, require_known);
}

const gs_named_builtin gs_host_builtins[] = {
    {"each_case", builtin_each_case},
    {"load_module", builtin_require},
    {"call_pure", gs_call_pure},
    {0},
};
