// The few operations that the Lua library builds kernels from. gpusim/kernel/primitives.lua says
// what each means. Only the library calls them, so their known arguments are trusted.
#include "dsl/eval/eval.h"

#include <string.h>

static const gs_values NOTHING = {0};

void gs_need_sample(gs_eval *ev, const char *what) {
  if (ev->is_placing)
    gs_reject(ev,
              "a layout's `index` is checked only once, so it cannot %s; use captured numbers and "
              "lists that never change",
              what);
  if (ev->is_combining)
    gs_reject(ev,
              "a reducer's `combine` or `add` belongs to no sample, so it cannot %s; put what it "
              "needs into the values",
              what);
}

void gs_bind(gs_eval *ev, const char *list, gs_value object, int slot) {
  object.host->slot = slot;
  lua_getfield(ev->L, ev->bindings, list);
  gs_push_host(ev, object);
  lua_rawseti(ev->L, -2, slot);
  lua_pop(ev->L, 1);
}

static int position_in(const char *name, const char *const *names, int count) {
  int position = 0;
  while (position < count - 1 && strcmp(names[position], name) != 0) position++;
  return position;
}

static const char *text_field(gs_eval *ev, gs_value table, const char *name) {
  gs_value field = gs_host_field(ev, table, name);
  return field.kind == GS_STRING ? field.host->text : NULL;
}

static gs_values primitive_position(gs_eval *ev, gs_values arguments) {
  gs_op op = GS_OP_ROW;
  while (op < GS_OP_TOTAL_ROWS && strcmp(gs_ops[op].name, arguments.items[0].host->text) != 0) op++;
  if (op == GS_OP_LANE && ev->program->lanes == 1) return gs_one(ev, gs_integer(0));
  return gs_one(ev, gs_from_node(ev, gs_ir_input(ev->program, op, GS_I64, 0)));
}

static gs_values draw_uniform(gs_eval *ev, int form) {
  ev->draws++;
  gs_node *draw = gs_ir_emit(&ev->builder, GS_OP_UNIFORM, ev->program->real, NULL, NULL);
  draw->slot = form;
  return gs_one(ev, gs_from_node(ev, draw));
}

static gs_values primitive_uniform(gs_eval *ev, gs_values arguments) {
  (void)arguments;
  return draw_uniform(ev, GS_DRAW_WHOLE);
}

static gs_values primitive_signed_uniform(gs_eval *ev, gs_values arguments) {
  (void)arguments;
  return draw_uniform(ev, GS_DRAW_SIGNED);
}

static gs_values primitive_random_integer(gs_eval *ev, gs_values arguments) {
  gs_node *count = gs_to_node(ev, arguments.items[0], GS_I64);
  ev->draws++;
  return gs_one(
      ev, gs_from_node(ev, gs_ir_emit(&ev->builder, GS_OP_RANDOM_INTEGER, GS_I64, count, NULL)));
}

static gs_type type_named(const gs_eval *ev, const char *name) {
  if (!name) return ev->program->real;
  return name[0] != 'f' ? GS_I64 : strcmp(name, "f32") == 0 ? GS_F32 : GS_F64;
}

gs_node *gs_param_node(gs_eval *ev, gs_value param) {
  if (!param.host->slot) {
    const char *type = text_field(ev, param, "type");
    gs_ir_param added = {text_field(ev, param, "name"), type_named(ev, type),
                         type ? gs_element_named(type) : GS_ELEMENT_F64};
    GS_PUSH(ev->context, ev->program->params, added);
    gs_bind(ev, "params", param, ev->program->params.count);
  }
  int slot = param.host->slot - 1;
  return gs_ir_input(ev->program, GS_OP_PARAM, ev->program->params.items[slot].type, slot);
}

static gs_values primitive_param(gs_eval *ev, gs_values arguments) {
  gs_need_sample(ev, "read a param");
  return gs_one(ev, gs_from_node(ev, gs_param_node(ev, arguments.items[0])));
}

static gs_reducer_kind reducer_kind_named(gs_eval *ev, const char *name) {
  for (gs_reducer_kind kind = 0; kind < GS_REDUCER_KIND_COUNT; kind++)
    if (strcmp(gs_reducer_kinds[kind].name, name) == 0) return kind;
  gs_throw_internal(ev->context, "there is no operator %s", name);
}

static void add_reducer(gs_eval *ev, gs_value channel) {
  static const char *const layouts[] = {"auto", "registers", "shared", "global", "replicated"};
  gs_ir_reducer reducer = {
      .name = text_field(ev, channel, "name"),
      .kind = reducer_kind_named(ev, text_field(ev, channel, "operator")),
      .cells = gs_host_field(ev, channel, "cells").integer,
      .batches = (int)gs_host_field(ev, channel, "batches").integer,
      .is_per_segment = gs_may_be_true(gs_host_field(ev, channel, "per_segment")),
      .is_derivative = gs_may_be_true(gs_host_field(ev, channel, "is_derivative")),
      .is_striped = gs_may_be_true(gs_host_field(ev, channel, "is_striped")),
      .layout = position_in(text_field(ev, channel, "layout"), layouts, GS_COUNT(layouts)),
      .copies = (int)gs_host_field(ev, channel, "copies").integer,
  };
  gs_value fields = gs_host_field(ev, channel, "fields");
  for (int64_t i = 1; i <= gs_host_length(ev, fields); i++) {
    gs_value field = gs_host_get(ev, fields, gs_integer(i));
    gs_ir_field added = {.name = text_field(ev, field, "name"),
                         .type = type_named(ev, text_field(ev, field, "type"))};
    GS_PUSH(ev->context, reducer.fields, added);
  }
  GS_PUSH(ev->context, ev->program->reducers, reducer);
  gs_bind(ev, "channels", channel, ev->program->reducers.count);
}

// Returns the form's number among those of its reducer, from 1.
static int find_form(gs_eval *ev, gs_item_form *wanted, int numbers) {
  gs_ir_reducer *reducer = &ev->program->reducers.items[wanted->reducer];
  int number = 1;
  GS_EACH(known, ev->item_forms) {
    if (known->reducer != wanted->reducer) continue;
    wanted->first = known->first;
    if (gs_identical(known->form, wanted->form)) return number;
    number++;
  }
  if (number == 1) GS_PUSH(ev->context, reducer->item_types, GS_I64);
  wanted->first = reducer->item_types.count;
  for (int i = 0; i < numbers; i++) GS_PUSH(ev->context, reducer->item_types, GS_I64);
  GS_PUSH(ev->objects, ev->item_forms, *wanted);
  return number;
}

// `given` is a form and its numbers.
static void give_item(gs_eval *ev, gs_node *node, const gs_value *given, int numbers) {
  gs_ir_reducer *reducer = &ev->program->reducers.items[node->slot];
  if (given[0].kind != GS_HOST_TABLE)
    gs_reject(ev,
              "in one call of ctx.out.%s:add, only numbers and booleans may vary at run time; "
              "write a call for each case",
              reducer->name);
  gs_item_form form = {.reducer = node->slot, .form = given[0]};
  gs_node *number = gs_ir_integer(ev->program, find_form(ev, &form, numbers));
  GS_PUSH(ev->context, node->operands, number);
  for (int i = 1; i < form.first; i++)
    GS_PUSH(ev->context, node->operands, gs_ir_integer(ev->program, 0));
  for (int i = 0; i < numbers; i++) {
    gs_type type = gs_is_whole(given[1 + i]) ? GS_I64 : GS_F64;
    if (type == GS_F64) reducer->item_types.items[form.first + i] = type;
    gs_node *item = gs_to_node(ev, given[1 + i], type);
    GS_PUSH(ev->context, node->operands, item);
  }
}

static gs_values primitive_reduce(gs_eval *ev, gs_values arguments) {
  gs_value channel = arguments.items[0];
  if (!channel.host->slot) add_reducer(ev, channel);
  gs_ir_reducer *reducer = &ev->program->reducers.items[channel.host->slot - 1];
  gs_node *node =
      gs_ir_new(&ev->builder, GS_OP_REDUCE, GS_VOID, gs_to_node(ev, arguments.items[1], GS_I64),
                gs_to_node(ev, arguments.items[2], GS_I64), NULL);
  node->slot = channel.host->slot - 1;
  bool has_add =
      reducer->kind == GS_REDUCER_MODEL && gs_may_be_true(gs_host_field(ev, channel, "add"));
  if (has_add) give_item(ev, node, arguments.items + 3, arguments.count - 4);
  for (int i = 0; !has_add && i < reducer->fields.count; i++) {
    gs_value value = arguments.items[3 + i];
    if (!gs_is_whole(value)) reducer->fields.items[i].type = GS_F64;
    // The printer converts an integer, in case the field turns out to be a float later on.
    gs_node *item = gs_to_node(ev, value, gs_is_whole(value) ? GS_I64 : GS_F64);
    GS_PUSH(ev->context, node->operands, item);
  }
  gs_ir_append(&ev->builder, node);
  return NOTHING;
}

static gs_values primitive_insist(gs_eval *ev, gs_values arguments) {
  gs_site *site =
      gs_check(ev, gs_truth(ev, arguments.items[0]), gs_message_from(ev, arguments.items[1]));
  if (site) site->is_essential = true;
  return NOTHING;
}

static gs_values primitive_assume(gs_eval *ev, gs_values arguments) {
  gs_ir_emit(&ev->builder, GS_OP_ASSUME, GS_VOID, gs_truth(ev, arguments.items[0]), NULL);
  return NOTHING;
}

static gs_values primitive_number(gs_eval *ev, gs_values arguments) {
  return gs_one(ev, gs_need_number(ev, arguments.items[0], arguments.items[1].host->text));
}

static gs_values primitive_reject(gs_eval *ev, gs_values arguments) {
  gs_reject(ev, "%s", gs_message_from(ev, arguments.items[0]).text);
}

static gs_values primitive_blame(gs_eval *ev, gs_values arguments) {
  const gs_function *function = gs_function_of(ev, arguments.items[0]);
  if (function) ev->frame->blamed = function->span;
  return NOTHING;
}

static gs_values primitive_is_known(gs_eval *ev, gs_values arguments) {
  return gs_one(ev, gs_boolean(gs_is_known(gs_nth(arguments, 0))));
}

static gs_values primitive_real(gs_eval *ev, gs_values arguments) {
  (void)arguments;
  return gs_one(ev, gs_string(ev, ev->program->real == GS_F32 ? "f32" : "f64"));
}

static gs_values primitive_metafield(gs_eval *ev, gs_values arguments) {
  return gs_one(ev, gs_metamethod(ev, arguments.items[0], arguments.items[1].host->text));
}

static gs_values primitive_buffer(gs_eval *ev, gs_values arguments) {
  gs_type type = type_named(ev, arguments.items[0].host->text);
  return gs_one(
      ev, gs_new_buffer(ev, type, (int)arguments.items[1].integer, arguments.items[2].host->text));
}

static gs_values primitive_enter(gs_eval *ev, gs_values arguments) {
  ev->sample = arguments.items[0];
  return NOTHING;
}

static gs_values primitive_current(gs_eval *ev, gs_values arguments) {
  (void)arguments;
  gs_need_sample(ev, "use a stack");
  return gs_one(ev, ev->sample);
}

// Its floats are f64 in any model, as they were when the host checked it.
static gs_values primitive_call_index(gs_eval *ev, gs_values call) {
  const bool was_placing = ev->is_placing;
  const gs_type real = ev->program->real;
  ev->is_placing = true;
  ev->program->real = GS_F64;
  gs_values results = gs_call(ev, call.items[0], gs_values_of(ev, call.count - 1, call.items + 1));
  ev->program->real = real;
  ev->is_placing = was_placing;
  return results;
}

typedef struct walk {
  gs_loop loop; // first, so that a turn can find the rest
  gs_value step;
  gs_span call;
} walk;

static void walk_turn(gs_eval *ev, gs_loop *loop) {
  const walk *w = (walk *)loop;
  gs_at(ev, w->call);
  gs_value goes_on = gs_unpoisoned(ev, gs_nth(gs_call(ev, w->step, NOTHING), 0));
  gs_leave_loop_unless(ev, loop, gs_truth(ev, goes_on));
}

static gs_values primitive_walk(gs_eval *ev, gs_values arguments) {
  walk w = {
      {.span = ev->builder.span, .turn = walk_turn, .turns = GS_RUN_TIME_TURNS, .is_walk = true},
      arguments.items[0],
      ev->span};
  gs_open_label(ev, &w.loop.exit);
  gs_run_loop(ev, &w.loop);
  return gs_close_label(ev, &w.loop.exit, NOTHING);
}

const gs_named_builtin gs_primitives[] = {
    {"position", primitive_position},
    {"uniform", primitive_uniform},
    {"signed_uniform", primitive_signed_uniform},
    {"random_integer", primitive_random_integer},
    {"param", primitive_param},
    {"reduce", primitive_reduce},
    {"insist", primitive_insist},
    {"assume", primitive_assume},
    {"number", primitive_number},
    {"reject", primitive_reject},
    {"blame", primitive_blame},
    {"is_known", primitive_is_known},
    {"real", primitive_real},
    {"metafield", primitive_metafield},
    {"buffer", primitive_buffer},
    {"write", gs_builtin_write},
    {"format_number", gs_builtin_format_number},
    {"call_outlined", gs_builtin_call_outlined},
    {"call_index", primitive_call_index},
    {"walk", primitive_walk},
    {"enter", primitive_enter},
    {"current", primitive_current},
    {"at_compile_time", gs_call_at_compile_time},
    {0},
};
