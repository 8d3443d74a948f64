#include "dsl/eval/compile.h"

#include "codegen/ir/twins.h"
#include "codegen/passes/passes.h"
#include "dsl/eval/eval.h"

#include <string.h>

static gs_value request_field(gs_eval *ev, int request, const char *name) {
  lua_getfield(ev->L, request, name);
  return gs_pop_host(ev);
}

static void read_options(gs_eval *ev, int request) {
  gs_program *program = ev->program;
  program->name = request_field(ev, request, "name").host->text;
  program->real =
      strcmp(request_field(ev, request, "real").host->text, "f32") == 0 ? GS_F32 : GS_F64;
  program->fast_math = gs_may_be_true(request_field(ev, request, "fast_math"));
  program->is_reproducible = gs_may_be_true(request_field(ev, request, "reproducible"));
  program->unchecked = gs_may_be_true(request_field(ev, request, "unchecked"));
  program->traps_nan = gs_may_be_true(request_field(ev, request, "trap_nan"));
  program->generator = request_field(ev, request, "rng").host->text;
  program->philox_rounds = (int)request_field(ev, request, "philox_rounds").integer;
  program->uniform_bits = (int)request_field(ev, request, "rng_bits").integer;
  program->lanes = (int)request_field(ev, request, "lanes").integer;
  ev->short_turns = (int)request_field(ev, request, "short_turns").integer;
  program->row_limit = GS_MAX_ROWS;
  gs_value names = request_field(ev, request, "derivatives");
  for (int64_t i = 1; names.kind != GS_NIL && i <= gs_host_length(ev, names); i++)
    GS_PUSH(ev->context, program->derivatives, gs_host_get(ev, names, gs_integer(i)).host->text);
  gs_value offsets = request_field(ev, request, "offset_type");
  program->has_segments = offsets.kind == GS_STRING;
  if (program->has_segments) program->offset_element = gs_element_named(offsets.host->text);
}

static gs_region *begin_function(gs_eval *ev) {
  ev->is_live = true;
  ev->builder.region = GS_NEW(ev->context, gs_region);
  return ev->builder.region;
}

static void push_argument(gs_eval *ev, gs_values *arguments, gs_type type, int index, int side) {
  gs_node *argument = gs_ir_input(ev->program, GS_OP_ARGUMENT, type, 2 * index + side);
  GS_PUSH(ev->scratch, *arguments, gs_from_node(ev, argument));
}

static void push_cell(gs_eval *ev, gs_values *arguments, const gs_ir_reducer *reducer, int side) {
  for (int i = 0; i < reducer->fields.count; i++)
    push_argument(ev, arguments, reducer->fields.items[i].type, i, side);
}

// Returns false if a field turned out to be a float, so that it has to be done again.
static bool try_operation(gs_eval *ev, gs_ir_reducer *reducer, gs_value operation,
                          gs_values arguments) {
  gs_values results = gs_call(ev, operation, arguments);
  if (!ev->is_live) return true;
  gs_node *end = gs_ir_new(&ev->builder, GS_OP_RETURN, GS_VOID, NULL, NULL, NULL);
  bool is_settled = true;
  for (int i = 0; i < reducer->fields.count; i++) {
    gs_type *type = &reducer->fields.items[i].type;
    if (*type == GS_I64 && !gs_is_whole(results.items[i])) {
      *type = GS_F64;
      is_settled = false;
    }
    gs_node *result = gs_to_node(ev, results.items[i], *type);
    GS_PUSH(ev->context, end->operands, result);
  }
  gs_ir_append(&ev->builder, end);
  return is_settled;
}

static bool try_combine(gs_eval *ev, int slot, gs_value channel) {
  gs_ir_reducer *reducer = &ev->program->reducers.items[slot];
  reducer->combine = begin_function(ev);
  gs_values arguments = {0};
  for (int side = 0; side < 2; side++) push_cell(ev, &arguments, reducer, side);
  return try_operation(ev, reducer, gs_host_field(ev, channel, "combine"), arguments);
}

static bool try_add(gs_eval *ev, int slot, gs_value channel) {
  gs_ir_reducer *reducer = &ev->program->reducers.items[slot];
  if (reducer->item_types.count == 0) return true;
  reducer->add = begin_function(ev);
  gs_values arguments = {0};
  GS_PUSH(ev->scratch, arguments, gs_nil());
  GS_EACH(item, ev->item_forms)
    if (item->reducer == slot) GS_PUSH(ev->scratch, arguments, item->form);
  arguments.items[0] = gs_integer(arguments.count - 1);
  push_cell(ev, &arguments, reducer, 0);
  for (int i = 0; i < reducer->item_types.count; i++)
    push_argument(ev, &arguments, reducer->item_types.items[i], i, 1);
  return try_operation(ev, reducer, gs_host_field(ev, channel, "add"), arguments);
}

static void compile_operator(gs_eval *ev, int slot) {
  lua_getfield(ev->L, ev->bindings, "channels");
  lua_rawgeti(ev->L, -1, slot + 1);
  gs_value channel = gs_pop_host(ev);
  lua_pop(ev->L, 1);
  // Either may widen a field that the other has taken for an integer.
  while (!try_add(ev, slot, channel) || !try_combine(ev, slot, channel)) continue;
  gs_value fields = gs_host_field(ev, channel, "fields");
  gs_ir_reducer *reducer = &ev->program->reducers.items[slot];
  for (int i = 0; i < reducer->fields.count; i++) {
    gs_value identity = gs_host_field(ev, gs_host_get(ev, fields, gs_integer(i + 1)), "identity");
    reducer->fields.items[i].identity = gs_to_node(ev, identity, reducer->fields.items[i].type);
  }
}

static int push_list(lua_State *L, int owner, const char *name) {
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, owner, name);
  return lua_gettop(L);
}

static void prepare_stack(gs_eval *ev, int request) {
  lua_State *L = ev->L;
  if (!lua_checkstack(L, 4 * LUA_MINSTACK)) gs_throw(ev->context, "Lua's stack is full");
  lua_newtable(L);
  ev->bindings = lua_gettop(L);
  push_list(L, ev->bindings, "params");
  push_list(L, ev->bindings, "arrays");
  push_list(L, ev->bindings, "channels");
  ev->dependencies = push_list(L, ev->bindings, "dependencies");
  lua_newtable(L);
  ev->anchors = lua_gettop(L);
  lua_getfield(L, request, "builtins");
  ev->builtins = lua_gettop(L);
  lua_getfield(L, request, "writable");
  ev->writable = lua_gettop(L);
  lua_getfield(L, request, "relaid");
  ev->relaid = lua_gettop(L);
  lua_getfield(L, request, "open");
  ev->open = lua_gettop(L);
}

gs_program *gs_compile_kernel(gs_context *context, lua_State *L, int request) {
  gs_program *program = gs_ir_new_program(context);
  gs_frame outermost = {0};
  gs_eval ev = {.context = context,
                .objects = gs_new_scratch(context),
                .scratch = program->scratch,
                .program = program,
                .builder.program = program,
                .L = L,
                .frame = &outermost,
                .epoch = 1,
                .stack_base = __builtin_frame_address(0)};
  program->twins = GS_NEW(ev.objects, gs_twins);
  program->twins->arena = ev.objects;
  prepare_stack(&ev, request);
  read_options(&ev, request);

  program->body = begin_function(&ev);
  gs_call(&ev, request_field(&ev, request, "sample"), (gs_values){0});
  if (ev.is_live) gs_ir_emit(&ev.builder, GS_OP_RETURN, GS_VOID, NULL, NULL);

  ev.is_combining = true;
  for (int i = 0; i < program->reducers.count; i++)
    if (program->reducers.items[i].kind == GS_REDUCER_MODEL) compile_operator(&ev, i);
  lua_settop(L, ev.bindings);
  program->twins = NULL;
  gs_release(ev.objects, (gs_level){0});
  gs_release(ev.scratch, (gs_level){0});
  gs_differentiate(program);
  return program;
}
