// The typed, structured IR.
//
// A region is a list of nodes of which the last, and only the last, is final.
//   IF     runs its region when the condition holds. Since that region leaves by a jump, the rest
//          of the enclosing region is the `else`.
//   BLOCK  runs its region, and goes on once a JUMP names it. The jump's operands become the
//          block's JOINED values. Early returns, short circuits and `break` are all such jumps.
//   LOOP   runs its region again whenever a JUMP names it. Its JOINED values start as its operands.
// A value may be used wherever it is sure to have been computed, also outside its region.
//
// The evaluator makes every integer an I64. I32 and U32 come from gs_narrow, and FETCHED from
// gs_stream.
//
// A CLAIM, from gs_guard_against_races, is true unless the access after it completes a race. Its
// operands are the access's offset, the place of its shadow, the sample, and any value to store.
// A PRINT adds a piece of text to a sample's log. Its operands are the sample and a number.
// A TRAP_NAN has a result and its two operands. If only the result is NaN, the sample fails at the
// next REPORT_NAN.
//
// The evaluator puts a call of a gs.noinline function between BEGIN_CALL and END_CALL, and passes
// its numbers through BARRIERs, which are their operands' values. gs_outline_calls replaces all
// that by a CALL, whose JOINED values are the results that their `integer`s name.
//
// gs_differentiate replaces these: a DETACH is its operand without a derivative, and a WITH_SLOPE
// its first, with the second's derivative times the third added to its own. A SCORE is 0, with its
// operand's derivative. A DERIVATIVE gives the one by the param that its slot names, and
// HAS_DERIVATIVE whether any is other than 0.
#ifndef GS_CODEGEN_IR_IR_H
#define GS_CODEGEN_IR_IR_H

#include "codegen/ir/ops.h"
#include "codegen/ir/reducer_kinds.h"
#include "support/element.h"
#include "support/list.h"
#include "support/map.h"
#include "support/span.h"

typedef enum gs_type {
  GS_VOID,
  GS_BOOL,
  GS_I32,
  GS_U32,
  GS_I64,
  GS_F32,
  GS_F64,
  GS_TYPE_COUNT
} gs_type;

// The values that a node can have. Booleans are the integers 0 and 1.
typedef struct gs_range {
  int64_t least, greatest;
  double low, high; // of a float
  bool may_be_nan;
} gs_range;

typedef struct gs_node gs_node;
typedef GS_LIST(gs_node *) gs_nodes;

typedef GS_LIST(int) gs_slots;

typedef struct gs_region {
  gs_nodes nodes;
} gs_region;

// What every pass reads comes first: a large kernel's passes mostly wait for memory.
struct gs_node {
  gs_op op;
  gs_type type;
  int id;   // grows with the time of creation
  int mark; // scratch for one pass
  gs_nodes operands;
  gs_node *replacement;
  gs_region *body;   // of an IF, BLOCK or LOOP
  gs_nodes joined;   // of a BLOCK or LOOP
  gs_region *region; // where gs_ir_append last put it
  int slot; // which param, table, array, local array, reducer, site, piece, function or fetch
  gs_element element; // what a LOAD or STORE moves; its first operand counts bytes
  gs_span span;

  const char *name;   // the Lua variable or field that first held it
  const char *holder; // the table of that field
  int64_t integer;    // of a CONSTANT, a boolean one too
  double number;
  int64_t turns; // of a LOOP, if positive: the most that it can make
  // Of a LOAD or STORE on an array in `reduce`, until gs_guard_against_races. While it is set, the
  // cell's indices, from 0, follow the usual operands.
  const struct gs_ir_access *access;
  gs_slots lists;  // of a CALL or a function's RETURN: the local arrays that the two sides share
  gs_nodes jumps;  // to a BLOCK or LOOP; passes that need them collect them anew
  gs_node *target; // of a JUMP; of a JOINED value, its BLOCK or LOOP
  gs_node *shares_with; // of a walk's result: the walk's own value whose variable it takes over

  gs_range range;
  gs_type work_type; // what an integer operation computes in
  bool is_plain;     // C's own operator gives Lua's result; a float DIV has no special cases
  bool is_streamed;  // a LOAD whose place depends on row and lane alone
  bool is_implicit;  // a TO_FLOAT that only brings what was loaded to the model's precision
  bool is_walk;      // the LOOP of the model's `step`
};

// Where a run can fail. Bytes 1 and 2 in the message stand for the check's values.
typedef struct gs_site {
  gs_span span;
  const char *message, *calls;
  gs_type value_types[2];
  bool is_essential; // stays under --unchecked
  bool is_mistake;   // the code there can never work: worth a warning
} gs_site;

typedef struct gs_ir_access {
  gs_site site; // without a message
  int field;
} gs_ir_access;

// Part of what `print` shows: plain text, or a directive of string.format for a number.
typedef struct gs_ir_piece {
  const char *text;
  size_t length;
  gs_type type; // of the number: I64, F64, or VOID if there is none
} gs_ir_piece;

typedef struct gs_ir_param {
  const char *name;
  gs_type type;
  gs_element element;
} gs_ir_param;

typedef struct gs_ir_array {
  const char *name;
  int64_t rows;
  int rows_param; // if not 0, the rows vary between launches, and the param before this has them
  bool is_written;
  bool has_wide_reads; // of numbers that lie side by side

  // Of an array in `reduce`.
  const char *result_name;
  int rank, field_count;
  const int64_t *shape;
  bool is_watched; // for races, at run time
  gs_span first_write;
} gs_ir_array;

typedef struct gs_ir_table {
  const char *name;
  gs_type type;
  gs_nodes values; // constants
  gs_range range;  // of them all
} gs_ir_table;

typedef struct gs_ir_local {
  const char *name;
  gs_type type;
  int length;
} gs_ir_local;

typedef struct gs_ir_function {
  const char *name;
  gs_region *body;
  gs_nodes arguments;
  gs_slots lists; // the local arrays that stand for those of a caller
  GS_LIST(gs_type) result_types;
  bool needs_thread, can_fail; // known once it is printed
} gs_ir_function;

typedef struct gs_ir_field {
  const char *name;
  gs_type type; // I64 or F64
  gs_node *identity;
} gs_ir_field;

typedef enum gs_layout {
  GS_LAYOUT_AUTO,
  GS_LAYOUT_REGISTERS,
  GS_LAYOUT_SHARED,
  GS_LAYOUT_GLOBAL,
  GS_LAYOUT_REPLICATED,
  // Only a schedule chooses these.
  GS_LAYOUT_SCALAR,
  GS_LAYOUT_PARKED,
  GS_LAYOUT_PRIVATE,
  GS_LAYOUT_RUN,
  GS_LAYOUT_BLOCK,
  GS_LAYOUT_STRIPED,
  GS_LAYOUT_STRIPED_F32,
  GS_LAYOUT_BOUNDED,
  GS_LAYOUT_BORROWED,
  GS_LAYOUT_COUNTED,
  GS_LAYOUT_CARRIED,
  GS_LAYOUT_PACKED,
  GS_LAYOUT_RANKED,
} gs_layout;

// A REDUCE node's operands are the batch, the cell, and a value for each field. If the reducer
// has an `add`, the values are for its first `item_types` instead, and the others are 0.
typedef struct gs_ir_reducer {
  const char *name;
  gs_reducer_kind kind;
  GS_LIST(gs_ir_field) fields;
  gs_region *combine; // of GS_REDUCER_MODEL; ARGUMENT 2 f + s is field f of side s
  gs_region *add;     // the same, if it has one; side 1 is then the item
  GS_LIST(gs_type) item_types;
  int64_t cells; // in one batch; if per segment, for one segment and lane
  int batches;
  bool is_per_segment;
  bool is_derivative;
  bool is_striped; // of extremes without segments: the batch is the row modulo the batches

  gs_layout layout; // as asked for, until gs_schedule settles it
  int copies;       // 0: one for each block
  int shared_offset, shared_cells, spread;
  bool is_near; // of moments: all values fit a float
  int lender;   // of GS_LAYOUT_BORROWED: the reducer that keeps these extremes
} gs_ir_reducer;

typedef struct gs_program {
  gs_context *context;
  gs_context *scratch; // for what one pass needs, which the pass itself releases
  const char *name;
  gs_type real;
  bool fast_math, is_reproducible, unchecked, traps_nan;
  const char *generator; // "philox" or "xoshiro"
  int philox_rounds;
  int uniform_bits;
  bool has_segments;
  int lanes;
  gs_element offset_element;
  int64_t row_limit;    // the most rows that a run may have
  int64_t shadow_count; // for all watched arrays

  gs_region *body;
  gs_nodes fetches; // LOADs that the kernel makes ahead of the body
  GS_LIST(gs_ir_param) params;
  GS_LIST(gs_ir_array) arrays;
  GS_LIST(gs_ir_table) tables;
  GS_LIST(gs_ir_local) locals;
  GS_LIST(gs_ir_reducer) reducers;
  GS_LIST(gs_ir_function) functions; // each after those that it calls
  GS_LIST(gs_site) sites;
  GS_LIST(gs_ir_piece) pieces;
  GS_LIST(const char *) derivatives;    // the names of the params to differentiate by; at most 64
  GS_LIST(int64_t) nonzero_derivatives; // the `integer` of each DERIVATIVE that a param reaches

  int node_count;
  int64_t requested; // nodes, with those that folded away or had a twin
  // During evaluation, a pure operation reuses a twin that stands in the same region and has at
  // least the id `first_twin`.
  struct gs_twins *twins;
  int first_twin;
  gs_map constants[GS_TYPE_COUNT], inputs;
  gs_nodes leaves;
} gs_program;

static const int64_t GS_MAX_ROWS = (int64_t)1 << 62;

// Appends nodes to a region.
typedef struct gs_builder {
  gs_program *program;
  gs_region *region;
  gs_span span;
} gs_builder;

// `node` points at each node of a region in turn.
// Starts to load a node that lies ahead in the region, with the operands that follow it in memory.
static inline bool gs_ir_look_ahead(const gs_region *region, gs_node *const *at) {
  enum { DISTANCE = 12, LINE_BYTES = 64 };
  ptrdiff_t left = region->nodes.count > 0 ? region->nodes.items + region->nodes.count - at : 0;
  if (left > DISTANCE) {
    __builtin_prefetch(at[DISTANCE]);
    __builtin_prefetch((const char *)at[DISTANCE] + LINE_BYTES);
    __builtin_prefetch(at[DISTANCE] + 1);
  }
  return left > 0;
}

#define GS_IR_EACH(node, region)                                                                   \
  for (gs_node **node = (region)->nodes.items; gs_ir_look_ahead(region, node); node++)

static inline bool gs_is_float(gs_type type) {
  return type == GS_F32 || type == GS_F64;
}
static inline bool gs_is_integer(gs_type type) {
  return type >= GS_I32 && type <= GS_I64;
}
static inline bool gs_is_constant(const gs_node *node) {
  return node->op == GS_OP_CONSTANT;
}
static inline bool gs_has_flag(const gs_node *node, int flags) {
  return gs_ops[node->op].flags & flags;
}
static inline gs_node *gs_operand(const gs_node *node, int index) {
  return node->operands.items[index];
}

// Without the indices of an access, which say no more than its offset.
static inline int gs_own_operand_count(const gs_node *node) {
  bool is_access = (node->op == GS_OP_LOAD || node->op == GS_OP_STORE) && node->access;
  return is_access ? gs_ops[node->op].operand_count : node->operands.count;
}

const char *gs_type_name(gs_type type);

gs_program *gs_ir_new_program(gs_context *context);

// Leaves are shared: equal ones are the same node.
gs_node *gs_ir_bool(gs_program *program, bool value);
gs_node *gs_ir_integer(gs_program *program, int64_t value);
gs_node *gs_ir_float(gs_program *program, gs_type type, double value);
gs_node *gs_ir_zero(gs_program *program, gs_type type);
gs_node *gs_ir_input(gs_program *program, gs_op op, gs_type type, int slot);

// Makes a node, with the operands that are not NULL, and places it nowhere.
gs_node *gs_ir_new(gs_builder *builder, gs_op op, gs_type type, gs_node *a, gs_node *b, gs_node *c);
gs_node *gs_ir_append(gs_builder *builder, gs_node *node);
gs_node *gs_ir_emit(gs_builder *builder, gs_op op, gs_type type, gs_node *a, gs_node *b);
gs_node *gs_ir_add_joined(gs_builder *builder, gs_node *target, gs_type type);

// These build pure operations, folded where they can be.
gs_node *gs_ir_unary(gs_builder *builder, gs_op op, gs_node *a);
gs_node *gs_ir_binary(gs_builder *builder, gs_op op, gs_node *a, gs_node *b);
gs_node *gs_ir_select(gs_builder *builder, gs_node *condition, gs_node *yes, gs_node *no);
// To a float type, or to the node's own.
gs_node *gs_ir_convert(gs_builder *builder, gs_node *node, gs_type type);
gs_node *gs_ir_between(gs_builder *builder, gs_node *integer, int64_t least, int64_t greatest);
// The number of the sample in its launch, from 0, where each lane of a row counts.
gs_node *gs_ir_sample(gs_builder *builder);

// Something simpler with the value of a pure node, or NULL. May append nodes.
gs_node *gs_fold(gs_builder *builder, gs_node *node);

// Empties a region, and returns a copy in the scratch arena to build it anew from.
gs_region gs_ir_take_nodes(gs_program *program, gs_region *region);
// Whether a node gives the same value wherever it runs, so that it may be moved or merged.
static inline bool gs_is_repeatable(const gs_program *program, const gs_node *node) {
  if (node->op == GS_OP_LOAD) return !program->arrays.items[node->slot].is_written;
  return gs_has_flag(node, GS_IS_PURE);
}
static inline bool gs_is_list_access(const gs_node *node) {
  return node->op == GS_OP_LOCAL_LOAD || node->op == GS_OP_LOCAL_STORE;
}
// Points a node's operands at their replacements.
void gs_ir_update_operands(gs_node *node);
void gs_ir_update_region(gs_region *region);
// Calls `visit` on every node of a region and of those within it, in program order.
void gs_ir_walk(gs_region *region, void (*visit)(gs_node *node, void *data), void *data);
// The same for all that a sample runs: the program's body and its functions.
void gs_ir_walk_sample(const gs_program *program, void (*visit)(gs_node *node, void *data),
                       void *data);
// The same for the reducer's `combine` and `add`, if it has them.
void gs_ir_walk_operator(const gs_ir_reducer *reducer, void (*visit)(gs_node *node, void *data),
                         void *data);
// Gives the leaves and one region's nodes the lowest ids, and leaves all others without a valid
// one. Without a region, it numbers them all.
void gs_ir_renumber(gs_program *program, gs_region *region);
// For each of the program's locals, whether the region reads it.
bool *gs_ir_used_locals(gs_program *program, gs_region *region);
// Fills in `jumps` throughout a region.
void gs_ir_collect_jumps(gs_context *context, gs_region *region);
// Removes one JOINED value of a BLOCK or LOOP, with its operands, wherever `keep` is false.
void gs_ir_filter_joined(gs_node *target, bool (*keep)(const gs_node *joined));

#endif
