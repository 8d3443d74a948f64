// What the files share that print a group of samples (see codegen/schedule/group.h).
#ifndef GS_CODEGEN_EMIT_GROUP_WRITER_H
#define GS_CODEGEN_EMIT_GROUP_WRITER_H

#include "codegen/ir/writer.h"
#include "codegen/schedule/group.h"

typedef struct gs_group_writer {
  gs_writer *text;
  gs_context *context;
  gs_group_plan plan;
  gs_node **owners; // as gs_share_arrays gives them
  int *read_in;     // by id: the last loop or function that has read a value
  int reader_count;
  GS_LIST(const char *) open_masks; // of the branches around the code at hand
  gs_phase phase;                   // of the function at hand
  bool weighs;                      // as in gs_schedule
  gs_group_cost uncounted;          // of code too short for a count of its own
} gs_group_writer;

static inline const char *gs_name_in_group(const gs_group_writer *g, const gs_node *node) {
  return gs_placement_of(&g->text->printer, node)->name;
}

static inline const gs_node *gs_array_owner(const gs_group_writer *g, const gs_node *node) {
  return g->owners[node->id] ? g->owners[node->id] : node;
}

// Whether the group's state has an array or a mask for a value.
bool gs_is_stored(const gs_group_writer *g, const gs_node *node);
gs_type gs_array_type(const gs_node *node);
const char *gs_array_element_name(gs_type type);
// Whether a value has a second array or mask for the samples that begin or finish. A walk's value
// needs none if its first value has one, or is a constant.
bool gs_is_moved(const gs_group_writer *g, const gs_node *node, gs_phase phase);
// A value's member of the state.
const char *gs_member_in(const gs_group_writer *g, const gs_node *node, gs_phase phase);
const char *gs_storage_in(const gs_group_writer *g, const gs_node *node, gs_phase phase);
// A varying value of lane `i`.
const char *gs_value_in_lane(const gs_group_writer *g, const gs_node *node, gs_phase phase);
// Whether a JUMP or LOOP has to copy an operand into a JOINED value's array.
bool gs_copies_operand(const gs_group_writer *g, const gs_node *node, int index);
// The mask of a boolean.
const char *gs_lanes_where(const gs_group_writer *g, const gs_node *condition);

// Fails for the lowest of some lanes.
void gs_write_lane_failure(gs_group_writer *g, const gs_node *node, const char *lanes);
// The nodes from `start` to the branch at `end`, with the varying values that it sets.
void gs_write_stages(gs_group_writer *g, const gs_region *region, int start, int end);
// The nodes of a region from `start` to before `end`, with their branches.
void gs_write_group_region(gs_group_writer *g, const gs_region *region, int start, int end);

// Makes JOINED values of the walk out of all that a sample's start leaves for its steps or its end.
// Returns, for each of the walk's values, its name in the state of a single sample.
const char **gs_carry_into_walk(gs_program *program, int position);
void gs_write_moves(gs_group_writer *g, const char **single_names);

#endif
