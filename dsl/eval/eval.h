// The partial evaluator runs a kernel function's syntax tree. It computes what is known when the
// model loads, and emits IR for the rest. This header joins its files.
#ifndef GS_DSL_EVAL_EVAL_H
#define GS_DSL_EVAL_EVAL_H

#include "dsl/eval/value.h"

#include <lua.h>

// A variable that cannot change needs no cell.
typedef struct gs_slot {
  gs_cell *cell;
  gs_value value;
} gs_slot;

typedef struct gs_frame {
  struct gs_frame *caller;
  const gs_closure *closure;
  gs_slot *slots;
  gs_values varargs;
  struct gs_label *returns;
  gs_span call;   // where it was called
  gs_span blamed; // where messages point while library code runs
  int depth;
  int round;                 // of its function's recursion, from 1
  int forks;                 // that were open at its start
  int earlier_guarded_calls; // the evaluator's count when its function's recursion began
  int64_t first_step;
  int goto_loops; // those that it is running
  bool is_tested; // the caller asks whether the first result is nil
} gs_frame;

// An entry of the trail. Undoing it trades its value for the cell's, so it holds the old value
// while it is in force, and the written one after that. Edges share the entries that they have in
// common.
typedef struct gs_write {
  gs_cell *cell;
  gs_value value;
  struct gs_write *previous;
  int depth; // the number of entries up to it
} gs_write;

// One way to reach a label, and the state on that way.
typedef struct gs_edge {
  gs_node *jump;
  gs_write *trail;
  gs_values values;
  int serial;
} gs_edge;
typedef GS_LIST(gs_edge) gs_edges;

// A point in the evaluation.
typedef struct gs_mark {
  gs_region *region;
  int position; // in that region
  gs_write *trail;
  int first_node, serial;
} gs_mark;

// A place that code can jump forward to.
typedef struct gs_label {
  struct gs_label *outer;
  gs_frame *frame;
  const gs_stat *statement; // the Lua label or loop, if it stands for one
  gs_span span;
  int serial;
  gs_mark mark; // where run-time control flow begins inside it
  gs_node *block;
  gs_edges edges;
  bool is_reached; // by a jump that needs no IR
  gs_values values;
} gs_label;

typedef struct gs_insight {
  gs_table *table;
  gs_insight_kind kind;
  int previous; // what the table had for this kind
} gs_insight;

typedef struct gs_loop gs_loop;

// One form of the arguments that a reducer's `add` gets. An item holds the number of its form, and
// has room for the numbers of each.
typedef struct gs_item_form {
  int reducer, first; // its first number's place in the item
  gs_value form;
} gs_item_form;

struct gs_eval {
  gs_context *context; // for all that the program keeps, names and messages too
  gs_context *objects; // until the evaluation ends: cells, tables, choices and the trail
  gs_context *scratch; // until the statement ends: lists of values, frames and shapes
  gs_program *program;
  gs_builder builder;         // its span is where messages point
  gs_span span;               // the code being evaluated, library code too
  const gs_expr *operands[2]; // of the operation at hand, for messages

  lua_State *L;
  int short_turns; // of the longest loop that unrolls for no other reason
  int anchors, dependencies, builtins, writable, relaid, open, bindings; // indices on its stack
  int anchor_count, dependency_count;

  bool is_live; // false after a jump, until its label
  int forks;    // run-time branches that enclose this point
  gs_frame *frame;
  gs_label *labels;
  gs_loop *loops;
  gs_write *trail; // the latest write in force
  GS_LIST(gs_insight) insights;
  int saved_insights; // how many there were at the latest checkpoint
  int epoch;          // no state within an epoch is ever returned to
  int epoch_serial;   // the first that it gave out
  int serial, draws;
  int guarded_calls;    // recursive ones, each under a run-time branch of the round before
  bool has_object_keys; // some table or closure of the kernel is a key
  int64_t steps, spendings;
  const char *stack_base;
  bool is_exhausted; // a budget ran out: trying another way is pointless
  gs_value sample;   // the library's state for the current sample
  GS_LIST(gs_item_form) item_forms;
  bool is_combining;
  bool is_placing;             // inside the `index` of a gs.layout
  bool is_call_tested;         // for the frame of the call that is about to be made
  GS_LIST(gs_cells) residents; // of each local array
  gs_map tables;               // constant data, by hash
  gs_map literals;             // strings, by the address of their text
  gs_map callers;              // the lists of them in messages, by hash
};

// ---- diagnostics.c ----

void gs_at(gs_eval *ev, gs_span span);
// Counts a step of evaluation against the budgets.
void gs_spend(gs_eval *ev);
// A compile error: kernels cannot do this.
_Noreturn void gs_reject(gs_eval *ev, const char *format, ...) GS_PRINTF(2);
// An error by Lua's rules. Under a run-time condition it fails only the samples that get here.
gs_value gs_raise(gs_eval *ev, const char *format, ...) GS_PRINTF(2);
// Fails the sample unless the condition holds. Returns the site, if one was needed.
gs_site *gs_check(gs_eval *ev, gs_node *condition, gs_message message);
int gs_add_site(gs_eval *ev, gs_message message);
gs_value gs_poison_value(gs_eval *ev, const char *format, ...) GS_PRINTF(2);
gs_value gs_unpoisoned(gs_eval *ev, gs_value value);
// " (local 'x')" or the like, for operand 0 or 1.
const char *gs_describe_operand(gs_eval *ev, int index);
const char *gs_value_type_name(gs_value value);
const char *gs_where(gs_eval *ev, gs_span span);

// ---- host.c: reading the Lua state. Every read is noted, so that a later change is seen. ----

gs_value gs_pop_host(gs_eval *ev);
void gs_push_host(gs_eval *ev, gs_value known);
gs_value gs_string(gs_eval *ev, const char *text);
// Faster, for text that stays at its address: a literal of C or Lua.
gs_value gs_literal(gs_eval *ev, const char *text, size_t length);
gs_value gs_host_get(gs_eval *ev, gs_value table, gs_value key);
gs_value gs_host_field(gs_eval *ev, gs_value table, const char *name);
gs_value gs_host_metatable(gs_eval *ev, gs_value value);
gs_values gs_host_keys(gs_eval *ev, gs_value table);
int64_t gs_host_length(gs_eval *ev, gs_value table);
// GS_NONE if the closure has no upvalue of that name.
gs_value gs_host_upvalue(gs_eval *ev, gs_host *closure, const char *name);
// Calls the function on top of the stack in Lua itself. All arguments must be known.
gs_values gs_host_call(gs_eval *ev, gs_values arguments);

// ---- cells.c ----

// These lists last until the statement ends.
gs_values gs_one(gs_eval *ev, gs_value value);
gs_values gs_values_of(gs_eval *ev, int count, const gs_value *items);
#define GS_VALUES(ev, ...)                                                                         \
  gs_values_of(ev, GS_COUNT(((gs_value[]){__VA_ARGS__})), (gs_value[]){__VA_ARGS__})
// A copy that lasts until the evaluation ends.
gs_values gs_keep(gs_eval *ev, gs_values values);
// For a variable that nothing can reach once its block has ended.
gs_cell *gs_new_cell(gs_eval *ev, const char *name, gs_value value);
gs_cell *gs_new_lasting_cell(gs_eval *ev, const char *name, gs_value value);
void gs_assign(gs_eval *ev, gs_cell *cell, gs_value value);
gs_value gs_read(gs_eval *ev, const gs_cell *cell);
void gs_begin_epoch(gs_eval *ev);
void gs_undo_to(gs_eval *ev, const gs_write *trail);
// Lets what a value becomes in the kernel carry a name from the Lua.
void gs_name(gs_value value, const char *name);
void gs_name_member(const gs_table *table, gs_value key, gs_value value);

gs_table *gs_new_table(gs_eval *ev);
// n if its elements are exactly 1 to n, and else -1.
int gs_sequence_length(const gs_table *table);
// The key GS_NONE names the metatable. NULL if the field was never set.
gs_cell *gs_find_field(gs_table *table, gs_value key);
gs_cell *gs_make_field(gs_eval *ev, gs_table *table, gs_value key);
// Call before writing a field: its aliases can then no longer be read.
void gs_prepare_write(gs_eval *ev, gs_table *table, gs_value key);
void gs_set_field(gs_eval *ev, gs_table *table, gs_value key, gs_value value);
// The contents of a field's cell, of either kind of table: may be GS_STORED or GS_POISON.
gs_value gs_peek_field(gs_eval *ev, gs_value table, gs_value key);
// In the order of `pairs`.
gs_values gs_sorted_keys(gs_eval *ev, gs_value table);
// The same, with the keys that are cleared: nil here, but set earlier or on another path.
gs_key_order *gs_key_order_of(gs_eval *ev, gs_value table);
bool gs_is_cleared(gs_value table, gs_value key);

// ---- numbers.c ----

gs_value gs_from_node(gs_eval *ev, gs_node *node);
// For a number or boolean. Known numbers take `type`; others are converted to it.
gs_node *gs_to_node(gs_eval *ev, gs_value value, gs_type type);
// The type that holds all these numbers: I64 if all are integers and `is_float` is false.
gs_type gs_common_type(gs_eval *ev, gs_values numbers, bool is_float);
// The type of these numbers, or of these booleans; GS_VOID for anything else.
gs_type gs_scalar_type(gs_eval *ev, gs_values values);
// Where Lua's C functions read a number, they make every numeral a float.
gs_value gs_numerals_to_floats(gs_eval *ev, gs_value value);
// Both raise an error that begins with `what` unless the value is such a number.
gs_value gs_need_number(gs_eval *ev, gs_value value, const char *what);
gs_value gs_need_integer(gs_eval *ev, gs_value value, const char *what);
// For a float node whose value is whole.
gs_node *gs_whole_to_integer(gs_eval *ev, gs_node *whole);
// The float that an integer was converted from, or NULL. Lua keeps that float if it is too large.
gs_node *gs_converted_float(gs_value number);
// Call where a result takes for granted that a number is an integer, without using its value.
void gs_rely_on_integer(gs_eval *ev, gs_value number);
gs_node *gs_truth(gs_eval *ev, gs_value value);
gs_node *gs_compare_numbers(gs_eval *ev, gs_op op, gs_value first, gs_value second);

// ---- text.c ----

gs_value gs_new_message(gs_eval *ev, gs_message message);
// For code that would need to know a string's characters.
void gs_reject_message(gs_eval *ev, gs_value value);
// The number that a string spells, or else the value itself.
gs_value gs_parse_numeral(gs_eval *ev, gs_value value);
// A string, or a message if the number is computed at run time; GS_NONE for other values.
gs_value gs_to_text(gs_eval *ev, gs_value value);
gs_value gs_format_number(gs_eval *ev, gs_node *number, const char *directive);
// For a result of gs_to_text.
gs_pieces gs_pieces_of(gs_eval *ev, gs_value text);
// For two results of gs_to_text.
gs_value gs_concatenate(gs_eval *ev, gs_value a, gs_value b);
// What `error` would say about this value.
gs_message gs_message_from(gs_eval *ev, gs_value value);

// ---- trap_nan.c ----

// Returns the result, after a check if --trap-nan asks for one. A unary operation has `a` twice.
gs_value gs_trap_nan(gs_eval *ev, gs_op op, gs_value a, gs_value b, gs_value result);

// ---- choice.c: a value that is no choice counts as its own only leaf. ----

typedef gs_value gs_mapper(gs_eval *ev, gs_value leaf, void *data);
typedef gs_values gs_case(gs_eval *ev, gs_value leaf, void *data);
typedef bool gs_filter(gs_value leaf);

gs_value gs_choose(gs_eval *ev, gs_node *selector, gs_values options, const char *name);
// Without a copy, for options that last and never change.
gs_value gs_choose_kept(gs_eval *ev, gs_node *selector, gs_values options, const char *name);
gs_values gs_leaves(gs_eval *ev, gs_value value);
bool gs_all_leaves(gs_value value, gs_filter *filter);
// Emits nothing. A mapper drops a leaf by returning GS_NONE.
gs_value gs_map_leaves(gs_eval *ev, gs_value value, gs_mapper *mapper, void *data);
// Turns a choice among numbers, booleans or equal values into a plain value.
gs_value gs_resolve(gs_eval *ev, gs_value value);
gs_node *gs_leaf_passes(gs_eval *ev, gs_value value, gs_filter *filter);
// The value, on a path where it is known to pass.
gs_value gs_assume_passes(gs_eval *ev, gs_value value, gs_filter *filter);
// Checks at run time that it passes, unless no leaf does. The format gets the other's type.
gs_value gs_check_passes(gs_eval *ev, gs_value value, gs_filter *filter, const char *before,
                         const char *after);
// Branches on a choice, and runs `handle` on each option.
gs_values gs_split(gs_eval *ev, gs_value choice, gs_case *handle, void *data);

// ---- flow.c ----

gs_mark gs_set_mark(gs_eval *ev);
// Call before run-time control flow begins.
void gs_mark_labels(gs_eval *ev);
void gs_open_label(gs_eval *ev, gs_label *label);
void gs_jump(gs_eval *ev, gs_label *label, gs_values values);
// If the code is live, it falls into the label with `values`.
gs_values gs_close_label(gs_eval *ev, gs_label *label, gs_values values);
gs_edge gs_record_edge(gs_eval *ev, gs_node *jump);
// Makes a cell hold this value on a recorded edge.
void gs_amend_edge(gs_eval *ev, gs_edge *edge, gs_cell *cell, gs_value value);

// Code between these runs if the condition holds, and must end in a jump.
gs_mark gs_begin_fork(gs_eval *ev, gs_node *condition);
void gs_end_fork(gs_eval *ev, gs_mark fork);
void gs_jump_if(gs_eval *ev, gs_node *condition, gs_label *label, gs_values values);

typedef struct gs_checkpoint {
  gs_mark mark;
  int forks, insights, draws, guarded_calls;
  int64_t operations;
  gs_frame *frame;
  gs_label *labels;
  gs_loop *loops;
  bool is_placing;
  gs_type real;
} gs_checkpoint;
gs_checkpoint gs_save(gs_eval *ev);
void gs_restore(gs_eval *ev, const gs_checkpoint *checkpoint);

// ---- loop.c ----

enum { GS_UNKNOWN_TURNS = -1, GS_RUN_TIME_TURNS = -2 };

struct gs_loop {
  gs_span span;
  gs_label exit; // open while the loop runs
  // Evaluates one turn: it jumps to `exit`, or stays live to go round again.
  void (*turn)(gs_eval *ev, gs_loop *loop);
  int64_t turns;
  bool must_unroll, is_walk;
  gs_cell *counter; // if there is one with known bounds
  gs_range bounds;

  gs_loop *outer;
  gs_node *counter_node;
  bool is_probing, gave_up;
  int64_t first_step;
  int first_serial;
  int rows_array;    // 1 + the local array that the loops inside it fill with rows
  int unroll_budget; // what its body would gain from knowing the counter is worth
};

void gs_run_loop(gs_eval *ev, gs_loop *loop);
// Makes the innermost loop a real one. `data` is the evaluator.
void gs_make_loop(void *data);
void gs_leave_loop_unless(gs_eval *ev, gs_loop *loop, gs_node *condition);
// Tells the loops whose counters make up `key` that a table of the kernel is indexed by it.
void gs_note_local_index(gs_eval *ev, gs_node *key, gs_range extent, bool is_write);

// ---- fill.c ----

void gs_note_insight(gs_eval *ev, gs_table *table, gs_insight_kind kind);
// For a loop that has just been unrolled. If it returns false, it must be unrolled again.
bool gs_roll_if_filling(gs_eval *ev, gs_loop *loop, const gs_checkpoint *start);

// ---- index.c and lists.c ----

// Where a missing element is tested for, `may_miss` makes it nil instead of an error.
gs_value gs_index(gs_eval *ev, gs_value object, gs_value key, bool may_miss);
gs_value gs_raw_index(gs_eval *ev, gs_value table, gs_value key, bool may_miss);
void gs_store(gs_eval *ev, gs_value object, gs_value key, gs_value value, bool is_raw);
gs_value gs_raw_length(gs_eval *ev, gs_value object);
gs_value gs_metatable(gs_eval *ev, gs_value value);
gs_value gs_metamethod(gs_eval *ev, gs_value value, const char *name);

bool gs_has_elements(gs_eval *ev, gs_value table);
gs_node *gs_element_key(gs_eval *ev, gs_value key);
// The index is a number that the kernel computes.
gs_value gs_get_element(gs_eval *ev, gs_value tables, gs_value index, bool may_miss);
void gs_set_element(gs_eval *ev, gs_table *table, gs_node *key, gs_value value);
// For a choice among tables. Does nothing, and returns false, unless a local array suits them.
bool gs_set_element_of_any(gs_eval *ev, gs_value tables, gs_node *key, gs_value value);

// ---- local_arrays.c ----

enum { GS_LONGEST_LOCAL_ARRAY = 1 << 14 };

// Keeps slots for these cells, in the array `local` if it has their type and else in a new one,
// which it returns. Cells that are nil become numbers of no particular value.
int gs_reserve_array(gs_eval *ev, int local, gs_cells cells, gs_type type, const char *name);
// A GS_PLACE, or nil unless the table is the kernel's own and that field holds a scalar.
gs_value gs_place_of(gs_eval *ev, gs_value table, gs_value key);
// For a choice among such results. These do nothing, and return GS_NONE or false, unless a local
// array suits them.
gs_value gs_load_place(gs_eval *ev, gs_value places);
bool gs_store_place(gs_eval *ev, gs_value places, gs_value value);
// Whether a list lies whole and in order in one local array. The next two are short cuts for those.
// Their positions count from 0, and the second returns false if the general way is needed after
// all.
bool gs_is_stored_in_order(gs_eval *ev, gs_table *list);
gs_value gs_load_element(gs_eval *ev, const gs_table *list, gs_node *position);
bool gs_store_element(gs_eval *ev, const gs_table *list, gs_node *position, gs_value value);
gs_value gs_new_buffer(gs_eval *ev, gs_type type, int length, const char *name);

// ---- operators.c ----

// A unary operator gets its operand twice.
gs_value gs_operate(gs_eval *ev, gs_operator kind, gs_value a, gs_value b);
gs_node *gs_raw_equal(gs_eval *ev, gs_value a, gs_value b);

// ---- call.c, expression.c, statement.c, block.c and for.c ----

gs_values gs_call(gs_eval *ev, gs_value callee, gs_values arguments);
// NULL for a variable that needs none.
gs_cell *gs_variable_cell(gs_eval *ev, const gs_variable *variable);
gs_value gs_read_variable(gs_eval *ev, const gs_variable *variable);
gs_value gs_make_closure(gs_eval *ev, const gs_function *function);
// NULL for a function written in C.
const gs_function *gs_function_of(gs_eval *ev, gs_value function);
// What the library calls a function that the evaluator treats specially, or "".
const char *gs_builtin_name(gs_eval *ev, gs_value function);

gs_value gs_evaluate(gs_eval *ev, const gs_expr *expr);
// Bit i of `tested` says that the code asks whether value i is nil.
gs_values gs_evaluate_list(gs_eval *ev, gs_expr_list list, uint64_t tested);
// Lua reads a local operand only when it operates, so a call in between may have changed `early`.
gs_value gs_read_late(gs_eval *ev, const gs_expr *operand, gs_value early);
gs_node *gs_evaluate_condition(gs_eval *ev, const gs_expr *expr);
// A result may be GS_POISON.
gs_values gs_evaluate_call(gs_eval *ev, const gs_expr *call, bool is_tested);

void gs_declare(gs_eval *ev, const gs_variable *variable, gs_value value);
void gs_execute(gs_eval *ev, gs_block block);
void gs_execute_statement(gs_eval *ev, const gs_stat *statement);
void gs_execute_jump(gs_eval *ev, const gs_stat *statement);
void gs_execute_numeric_for(gs_eval *ev, const gs_stat *statement);
void gs_execute_generic_for(gs_eval *ev, const gs_stat *statement);
// Runs a loop statement from its first test to its exit.
void gs_open_loop(gs_eval *ev, gs_loop *loop, const gs_stat *statement);

// ---- builtins*.c, primitives.c, derivatives.c, arrays.c, print.c and noinline.c ----

typedef struct gs_named_builtin {
  const char *name;
  gs_builtin *function;
} gs_named_builtin;

// Each list ends with an empty entry.
extern const gs_named_builtin gs_base_builtins[], gs_math_builtins[], gs_host_builtins[],
    gs_primitives[], gs_derivative_primitives[];
// Raises an error if there are not that many.
gs_value gs_any_argument(gs_eval *ev, gs_values arguments, int index, const char *function);
// The function comes first, then its arguments. A pure one takes no table, function or userdata.
gs_builtin gs_call_at_compile_time, gs_call_pure;
// Checks that a number fits an integer type.
gs_value gs_declare_range(gs_eval *ev, gs_value number, gs_element element, const char *what);
gs_values gs_call_math(gs_eval *ev, gs_op op, gs_values arguments);
gs_builtin gs_builtin_array_get, gs_builtin_array_set, gs_builtin_array_length;
// a.shape, or GS_NONE if all of it is known.
gs_value gs_open_shape(gs_eval *ev, gs_value array);
gs_node *gs_param_node(gs_eval *ev, gs_value param);
gs_builtin gs_builtin_write, gs_builtin_format_number, gs_builtin_call_outlined;
bool gs_is_array(gs_eval *ev, gs_value value);
// Adds a param, array or reducer to the list of that name, in which the host will find it.
void gs_bind(gs_eval *ev, const char *list, gs_value object, int slot);
// Anything but a number or a boolean stays as it is.
gs_value gs_detached(gs_eval *ev, gs_value value);
void gs_need_sample(gs_eval *ev, const char *what);

#endif
