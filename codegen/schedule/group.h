// A CPU thread can run a group of samples side by side, one in each SIMD lane.
//
// A value *varies* if lanes may disagree on it; the others are computed once for the group. A mask
// says which lanes are active, and code runs only while some lane is. Between two branches, nodes
// are sorted into stages, so that few and simple loops over the lanes do all the work.
//
// Where walks differ in length, the group *refills*: a lane whose walk has ended takes the next
// sample while the others walk on. Its rows are then in no order.
#ifndef GS_CODEGEN_SCHEDULE_GROUP_H
#define GS_CODEGEN_SCHEDULE_GROUP_H

#include "codegen/ir/ir.h"

enum { GS_GROUP_LANES = 32 };

// Stages take these kinds in turn.
typedef enum gs_stage_kind {
  GS_STAGE_WHOLE,  // one statement for the group: a shared value, a check, or a call on arrays
  GS_STAGE_VECTOR, // a loop over all lanes, with nothing that could harm in an idle one
  GS_STAGE_SERIAL, // a loop over the active lanes, one by one
  GS_STAGE_KINDS
} gs_stage_kind;

typedef struct gs_group_node {
  bool varies;
  bool is_divergent;     // a BLOCK or LOOP in which lanes may part ways
  bool has_uneven_exits; // one that lanes may jump to in different turns of a loop inside it
  bool ends_unevenly;    // a LOOP that lanes are likely to leave in different turns
  bool is_kept;          // a later stage reads it
  bool is_mask;          // a varying boolean that has a bit for each lane, and no array
  int stage;
} gs_group_node;

typedef struct gs_group_plan {
  gs_program *program;
  gs_group_node *nodes;      // by id
  int node_count;            // later nodes have no plan
  gs_node *walk, *walk_exit; // its LOOP and the BLOCK around that, if the group refills
  gs_node *pausing;          // the LOOP of the step in which lanes may pause, if any
  int cost_of_pause;         // the group's time from a pause until that loop goes on
} gs_group_plan;

// Lanes leave a loop in different turns. This makes each value that outlives its loop a JOINED
// value of a block around it, which the lanes set as they leave.
void gs_close_loops(gs_program *program);

// Needs the reducers' layouts. `walk` is as in gs_schedule if the group refills, and else -1.
gs_group_plan gs_plan_group(gs_program *program, int walk);
// The same, where some values must vary whatever they are made of.
gs_group_plan gs_plan_group_with(gs_program *program, int walk, gs_nodes varying);
// Rewrites a step with closed loops so that lanes can pause in one, and plans it anew.
gs_group_plan gs_plan_pause(gs_group_plan plan);

// Where lanes would part for only a little arithmetic, this has all of them do both sides and
// select; and it lets one loop compute the conditions of several branches. It outdates the plan.
void gs_flatten_branches(const gs_group_plan *plan);

// A lane needs few of its JOINED values at a time, and most jumps hand them on unchanged. So they
// share arrays where they can, also with what they are set from, and such jumps copy nothing.
// Returns, by id, the value whose array each one uses, or NULL if no other uses the same.
gs_node **gs_share_arrays(const gs_group_plan *plan);

static inline gs_group_node *gs_group_node_of(const gs_group_plan *plan, const gs_node *node) {
  return &plan->nodes[node->id];
}
static inline bool gs_varies(const gs_group_plan *plan, const gs_node *node) {
  return gs_group_node_of(plan, node)->varies;
}
static inline gs_stage_kind gs_stage_kind_of(const gs_group_plan *plan, const gs_node *node) {
  return gs_group_node_of(plan, node)->stage % GS_STAGE_KINDS;
}
static inline bool gs_is_control(const gs_node *node) {
  return node->body || gs_has_flag(node, GS_IS_FINAL);
}

// The JOINED values that a node sets from its operands.
const gs_nodes *gs_assigned_by(const gs_node *node);

// Whether a node divides by a constant in one call, which uses vectors for what fits 32 bits.
bool gs_divides_narrowly(const gs_node *node);

// The type of a table's items in the emitted code.
gs_type gs_table_type(gs_program *program, const gs_ir_table *table);

// Whether a LOAD or LOOKUP fills all lanes in one call.
bool gs_is_gathered(const gs_group_plan *plan, const gs_node *node);
// The value that gives such a node's place, less a constant number of bytes.
gs_node *gs_gathered_place(const gs_group_plan *plan, const gs_node *node, int64_t *displacement);

static inline gs_region gs_part_of(const gs_region *region, int start, int end) {
  return (gs_region){{.items = region->nodes.items + start, .count = end - start}};
}

// What a sample takes along to another lane, beside its JOINED values.
typedef struct gs_luggage {
  bool has_rng;
  int *list_items; // by slot: how many, from the first
} gs_luggage;
gs_luggage gs_luggage_into_walk(const gs_group_plan *plan);
gs_luggage gs_luggage_out_of_walk(const gs_group_plan *plan);

// A time: for a sample alone; and in a group, once and then for each active lane.
typedef struct gs_group_cost {
  int single, group, lane;
} gs_group_cost;
gs_group_cost gs_group_cost_of(const gs_group_plan *plan, const gs_node *node);
// Of seeding a walk's generator, and of its moves from lane to lane.
gs_group_cost gs_cost_of_refill(const gs_group_plan *plan);
// The group's time for a jump's operand that has to be copied. That of the JUMP leaves it out.
int gs_cost_of_copy(const gs_node *value);

// Whether a reducer adds all lanes in one call.
bool gs_takes_whole_groups(const gs_ir_reducer *reducer);

// Where the version of a math function for whole groups comes from.
typedef enum gs_group_math {
  GS_GROUP_MATH_NONE,
  GS_GROUP_MATH_OWN,
  GS_GROUP_MATH_LIBRARY
} gs_group_math;
gs_group_math gs_group_math_of(gs_op op);

#endif
