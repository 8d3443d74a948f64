// A CPU thread can run a group of samples side by side, one in each SIMD lane.
//
// A value *varies* if lanes may disagree on it; the others are computed once for the group. A mask
// says which lanes are active, and code runs only while some lane is. Between two branches, nodes
// are sorted into stages, so that few and simple loops over the lanes do all the work.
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
  int stage;
} gs_group_node;

typedef struct gs_group_plan {
  gs_program *program;
  gs_group_node *nodes; // by id
} gs_group_plan;

// Lanes leave a loop in different turns. This makes each value that outlives its loop a JOINED
// value of a block around it, which the lanes set as they leave.
void gs_close_loops(gs_program *program);

// Needs the reducers' layouts.
gs_group_plan gs_plan_group(gs_program *program);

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

// A time: for a sample alone; and in a group, once and then for each active lane.
typedef struct gs_group_cost {
  int single, group, lane;
} gs_group_cost;
gs_group_cost gs_group_cost_of(const gs_group_plan *plan, const gs_node *node);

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
