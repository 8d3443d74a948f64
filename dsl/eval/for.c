// The numeric and the generic `for`. Each keeps its control variable in a hidden cell.
#include "codegen/ir/interval.h"
#include "dsl/eval/eval.h"

#include <math.h>
#include <string.h>

typedef struct numeric_for {
  gs_loop loop; // first, so that a turn can find the rest
  gs_cell *counter;
  gs_value limit, step;
  gs_node *is_ascending;
  gs_value origin, spacing; // if given, the variable is origin + counter * spacing
} numeric_for;

static gs_node *either_way(gs_eval *ev, const numeric_for *f, gs_op op, gs_value a, gs_value b) {
  if (gs_is_constant(f->is_ascending))
    return f->is_ascending->integer ? gs_compare_numbers(ev, op, a, b)
                                    : gs_compare_numbers(ev, op, b, a);
  gs_node *up = gs_compare_numbers(ev, op, a, b);
  return gs_ir_select(&ev->builder, f->is_ascending, up, gs_compare_numbers(ev, op, b, a));
}

static void numeric_turn(gs_eval *ev, gs_loop *loop) {
  const numeric_for *f = (numeric_for *)loop;
  const gs_stat *statement = loop->exit.statement;
  gs_value current = f->counter->value;
  gs_value shown = current;
  if (f->spacing.kind != GS_NONE)
    shown = gs_operate(ev, GS_OPERATOR_ADD, f->origin,
                       gs_operate(ev, GS_OPERATOR_MUL, current, f->spacing));
  gs_declare(ev, statement->as.loop.variables.items[0], shown);
  gs_execute(ev, statement->as.loop.body);
  if (!ev->is_live) return;
  gs_at(ev, statement->span);
  bool is_unit = f->step.kind == GS_INTEGER && (f->step.integer == 1 || f->step.integer == -1);
  if (is_unit) gs_leave_loop_unless(ev, loop, either_way(ev, f, GS_OP_LT, current, f->limit));
  gs_value next = gs_operate(ev, GS_OPERATOR_ADD, current, f->step);
  gs_name(next, f->counter->name);
  if (ev->is_live && !is_unit) {
    gs_node *is_inside = either_way(ev, f, GS_OP_LE, next, f->limit);
    gs_node *has_not_wrapped =
        gs_is_whole(next) ? either_way(ev, f, GS_OP_LT, current, next) : is_inside;
    gs_leave_loop_unless(ev, loop,
                         gs_ir_binary(&ev->builder, GS_OP_AND, is_inside, has_not_wrapped));
  }
  if (ev->is_live) gs_assign(ev, f->counter, next);
}

// Lua rounds a float limit of an integer loop toward the start, and clips it. NaN is the least.
static gs_value integer_limit(gs_eval *ev, const numeric_for *f) {
  if (f->limit.kind == GS_FLOAT && gs_is_constant(f->is_ascending)) {
    double rounded = f->is_ascending->integer ? floor(f->limit.number) : ceil(f->limit.number);
    return gs_integer(fabs(rounded) < 0x1p63 ? (int64_t)rounded
                      : rounded > 0          ? INT64_MAX
                                             : INT64_MIN);
  }
  gs_builder *builder = &ev->builder;
  gs_type type = f->limit.kind == GS_FLOAT ? GS_F64 : f->limit.node->type;
  gs_node *limit = gs_to_node(ev, f->limit, type);
  gs_node *below = gs_ir_unary(builder, GS_OP_FLOOR, limit);
  gs_node *rounded =
      gs_ir_select(builder, f->is_ascending, below, gs_ir_unary(builder, GS_OP_CEIL, limit));
  gs_node *least = gs_ir_float(ev->program, type, -0x1p63);
  gs_node *is_huge =
      gs_ir_binary(builder, GS_OP_LE, gs_ir_float(ev->program, type, 0x1p63), rounded);
  rounded = gs_ir_select(builder, gs_ir_binary(builder, GS_OP_LT, least, rounded), rounded, least);
  gs_node *whole = gs_whole_to_integer(ev, gs_ir_select(builder, is_huge, least, rounded));
  return gs_from_node(ev,
                      gs_ir_select(builder, is_huge, gs_ir_integer(ev->program, INT64_MAX), whole));
}

// With NaN for a bound, Lua runs every loop but an integer one that counts up.
static gs_node *is_empty(gs_eval *ev, const numeric_for *f, gs_value start) {
  if (!gs_is_whole(start)) return either_way(ev, f, GS_OP_LT, f->limit, start);
  gs_builder *builder = &ev->builder;
  gs_node *is_outside =
      gs_ir_unary(builder, GS_OP_NOT, either_way(ev, f, GS_OP_LE, start, f->limit));
  if (gs_is_whole(f->limit)) return is_outside;
  return gs_ir_select(builder, f->is_ascending, is_outside,
                      gs_compare_numbers(ev, GS_OP_LT, start, f->limit));
}

static double as_double(gs_value number) {
  return number.kind == GS_INTEGER ? (double)number.integer : number.number;
}

static void count_turns(numeric_for *f, gs_value start) {
  f->loop.turns = GS_RUN_TIME_TURNS;
  if (!gs_is_known(start) || !gs_is_known(f->limit) || !gs_is_known(f->step)) return;
  double turns = floor((as_double(f->limit) - as_double(start)) / as_double(f->step)) + 1;
  f->loop.turns = isnan(turns) ? 1 : turns < 0x1p62 ? (int64_t)turns : GS_MAX_ROWS;
  if (start.kind != GS_INTEGER) return;
  f->loop.counter = f->counter;
  f->loop.bounds = gs_range_join(gs_range_of_integers(start.integer, start.integer),
                                 gs_range_of_integers(f->limit.integer, f->limit.integer));
}

// Adding up in f32 could give more or fewer turns than Lua, or never arrive. Returns the new start.
static gs_value count_in_integers(gs_eval *ev, numeric_for *f, gs_value start) {
  enum { MOST_REHEARSED_TURNS = 1 << 20 };
  if (start.kind != GS_FLOAT || !gs_is_known(f->limit) || !gs_is_known(f->step)) return start;
  double step = f->step.number;
  double limit = as_double(f->limit);
  double steps = floor((limit - start.number) / step);
  double last = isnan(steps) ? 0 : fmin(steps, 0x1p62);
  if (last < MOST_REHEARSED_TURNS) {
    int turns = 0;
    double next = start.number + step;
    for (; turns <= MOST_REHEARSED_TURNS && (step > 0 ? next <= limit : next >= limit); turns++)
      next += step;
    last = turns;
  }
  f->origin = start;
  f->spacing = f->step;
  f->limit = gs_integer((int64_t)last);
  f->step = gs_integer(1);
  f->is_ascending = gs_ir_bool(ev->program, true);
  return gs_integer(0);
}

void gs_execute_numeric_for(gs_eval *ev, const gs_stat *statement) {
  gs_expr_list controls = statement->as.loop.values;
  gs_value start = gs_evaluate(ev, controls.items[0]);
  numeric_for f = {.loop.turn = numeric_turn, .limit = gs_evaluate(ev, controls.items[1])};
  f.step = controls.count > 2 ? gs_evaluate(ev, controls.items[2]) : gs_integer(1);
  gs_at(ev, statement->span);
  start = gs_need_number(ev, gs_numerals_to_floats(ev, start), "'for' initial value");
  f.limit = gs_need_number(ev, f.limit, "'for' limit");
  f.step = gs_need_number(ev, gs_numerals_to_floats(ev, f.step), "'for' step");
  gs_node *is_stuck = gs_compare_numbers(ev, GS_OP_EQ, f.step, gs_integer(0));
  gs_check(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, is_stuck),
           (gs_message){.text = "'for' step is zero"});
  if (!ev->is_live) return;
  f.is_ascending = gs_compare_numbers(ev, GS_OP_LT, gs_integer(0), f.step);
  bool is_whole = gs_is_whole(start) && gs_is_whole(f.step);
  if (!is_whole) {
    start = gs_operate(ev, GS_OPERATOR_MUL, start, gs_float(1));
    f.step = gs_operate(ev, GS_OPERATOR_MUL, f.step, gs_float(1));
    if (f.limit.kind == GS_INTEGER) f.limit = gs_float((double)f.limit.integer);
  }

  gs_open_loop(ev, &f.loop, statement);
  gs_jump_if(ev, is_empty(ev, &f, start), &f.loop.exit, (gs_values){0});
  if (ev->is_live) {
    if (is_whole && !gs_is_whole(f.limit)) f.limit = integer_limit(ev, &f);
    if (ev->program->real == GS_F32) start = count_in_integers(ev, &f, start);
    f.counter = gs_new_cell(ev, statement->as.loop.variables.items[0]->name, start);
    count_turns(&f, start);
    gs_run_loop(ev, &f.loop);
  }
  gs_close_label(ev, &f.loop.exit, (gs_values){0});
}

typedef struct generic_for {
  gs_loop loop; // first, so that a turn can find the rest
  gs_value iterator, state;
  gs_cell *control;
  bool is_ipairs;
} generic_for;

// ipairs is done here, because a call would join the element with nil, and so copy it.
static gs_values next_values(gs_eval *ev, generic_for *f) {
  if (!f->is_ipairs) {
    ev->is_call_tested = true;
    gs_values values = gs_call(ev, f->iterator, GS_VALUES(ev, f->state, gs_read(ev, f->control)));
    ev->is_call_tested = false;
    return values;
  }
  gs_value position = gs_operate(ev, GS_OPERATOR_ADD, f->control->value, gs_integer(1));
  return GS_VALUES(ev, position, gs_index(ev, f->state, position, true));
}

static void generic_turn(gs_eval *ev, gs_loop *loop) {
  generic_for *f = (generic_for *)loop;
  const gs_stat *statement = loop->exit.statement;
  gs_at(ev, statement->span);
  ev->operands[0] = NULL;
  gs_values values = next_values(ev, f);
  GS_EACH(value, values) gs_unpoisoned(ev, *value);
  gs_leave_loop_unless(ev, loop, gs_leaf_passes(ev, gs_nth(values, f->is_ipairs), gs_is_not_nil));
  if (!ev->is_live) return;
  values = gs_values_of(ev, values.count, values.items);
  values.items[f->is_ipairs] = gs_assume_passes(ev, values.items[f->is_ipairs], gs_is_not_nil);
  gs_assign(ev, f->control, values.items[0]);
  for (int i = 0; i < statement->as.loop.variables.count; i++)
    gs_declare(ev, statement->as.loop.variables.items[i], gs_nth(values, i));
  gs_execute(ev, statement->as.loop.body);
}

static bool is_captured_list(gs_eval *ev, gs_value table) {
  if (table.kind != GS_HOST_TABLE || gs_metatable(ev, table).kind != GS_NIL) return false;
  gs_values keys = gs_host_keys(ev, table);
  for (int i = 0; i < keys.count; i++)
    if (!gs_identical(keys.items[i], gs_integer(i + 1))) return false;
  return true;
}

static int64_t known_length(gs_eval *ev, gs_value table) {
  int64_t length = 0;
  while (gs_is_table(table) && gs_peek_field(ev, table, gs_integer(length + 1)).kind != GS_NIL)
    length++;
  return length;
}

void gs_execute_generic_for(gs_eval *ev, const gs_stat *statement) {
  gs_values controls = gs_evaluate_list(ev, statement->as.loop.values, 0);
  if (!ev->is_live) return;
  gs_at(ev, statement->span);
  if (gs_may_be_true(gs_nth(controls, 3)))
    gs_reject(ev, "a kernel's `for` cannot have a closing value; close it after the loop");
  generic_for f = {.loop = {.turn = generic_turn, .turns = GS_UNKNOWN_TURNS},
                   .iterator = gs_nth(controls, 0),
                   .state = gs_nth(controls, 1)};
  const char *kind = gs_builtin_name(ev, f.iterator);
  bool walks_keys = strcmp(kind, "next") == 0;
  bool walks_list =
      walks_keys && gs_nth(controls, 2).kind == GS_NIL && is_captured_list(ev, f.state);
  f.is_ipairs = walks_list || strcmp(kind, "next_element") == 0;
  f.control = gs_new_cell(ev, statement->as.loop.variables.items[0]->name,
                          walks_list ? gs_integer(0) : gs_nth(controls, 2));
  f.loop.must_unroll = (walks_keys && !walks_list) || strcmp(kind, "next_unrolled") == 0;
  int64_t length = f.is_ipairs ? known_length(ev, f.state) : 0;
  if (length > 0) {
    f.loop.turns = length;
    f.loop.counter = f.control;
    f.loop.bounds = gs_range_of_integers(0, length - 1);
  }
  gs_open_loop(ev, &f.loop, statement);
  gs_run_loop(ev, &f.loop);
  gs_close_label(ev, &f.loop.exit, (gs_values){0});
}
