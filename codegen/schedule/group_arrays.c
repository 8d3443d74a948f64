// Lets values share arrays with the JOINED values that they are handed to, as a register allocator
// coalesces copies. Only active lanes write such an array, so two values may share it if one sample
// never needs both at once.
#include "codegen/schedule/group.h"

#include <string.h>

// The nodes from one branch to the next, which run in the order of their stages.
typedef struct run {
  gs_node *const *nodes;
  int count;
  bool *live_at_end; // with the branch's operands
} run;

typedef struct sharer {
  const gs_group_plan *plan;
  gs_context *context;
  int count;
  int *numbers;       // by id: from 1 for the values that may share, else 0
  bool **live_at;     // by the id of a BLOCK or LOOP: what is needed after a jump to it, by number
  run *runs;          // by the id of a value that is not JOINED
  gs_nodes **sharing; // by id: all that use the same array
  bool has_changed;
} sharer;

static bool *new_set(const sharer *s) {
  return GS_NEW_ARRAY(s->context, bool, s->count + 1);
}

static void give_number(sharer *s, gs_node *value) {
  if (s->numbers[value->id] || !gs_varies(s->plan, value) || value->type == GS_BOOL) return;
  s->numbers[value->id] = ++s->count;
  s->sharing[value->id] = GS_NEW(s->context, gs_nodes);
  GS_PUSH(s->context, *s->sharing[value->id], value);
}

static void number_values(gs_node *node, void *data) {
  sharer *s = data;
  GS_EACH(joined, node->joined) give_number(s, *joined);
  for (int i = 0; i < gs_assigned_by(node)->count; i++) {
    gs_node *value = gs_operand(node, i);
    if (gs_group_node_of(s->plan, value)->is_kept &&
        gs_stage_kind_of(s->plan, value) == GS_STAGE_VECTOR)
      give_number(s, value);
  }
}

static bool *live_at(sharer *s, const gs_node *target) {
  if (!s->live_at[target->id]) s->live_at[target->id] = new_set(s);
  return s->live_at[target->id];
}

static bool add_all(const sharer *s, bool *to, const bool *from) {
  bool has_grown = false;
  for (int i = 1; i <= s->count; i++) {
    has_grown |= from[i] && !to[i];
    to[i] |= from[i];
  }
  return has_grown;
}

static void take_before_jump(sharer *s, bool *live, const gs_node *target) {
  memcpy(live, live_at(s, target), s->count + 1);
  GS_EACH(joined, target->joined) live[s->numbers[(*joined)->id]] = false;
}

static const gs_node *value_read(const sharer *s, const gs_node *node, int index) {
  return gs_is_gathered(s->plan, node) ? gs_gathered_place(s->plan, node, &(int64_t){0})
                                       : gs_operand(node, index);
}

static run run_before(const sharer *s, const gs_region *region, int end, const bool *live) {
  int start = end;
  while (start > 0 && !gs_is_control(region->nodes.items[start - 1])) start--;
  run found = {region->nodes.items + start, end - start, new_set(s)};
  add_all(s, found.live_at_end, live);
  return found;
}

// Returns what is needed at the region's start.
static bool *find_live(sharer *s, const gs_region *region) {
  bool *live = new_set(s);
  run current = {0};
  for (int i = region->nodes.count - 1; i >= 0; i--) {
    const gs_node *node = region->nodes.items[i];
    switch (node->op) {
    case GS_OP_IF: add_all(s, live, find_live(s, node->body)); break;
    case GS_OP_JUMP: take_before_jump(s, live, node->target); break;
    case GS_OP_BLOCK:
      add_all(s, live_at(s, node), live);
      live = find_live(s, node->body);
      break;
    case GS_OP_LOOP:
      s->has_changed |= add_all(s, live_at(s, node), find_live(s, node->body));
      take_before_jump(s, live, node);
      break;
    default:
      live[s->numbers[node->id]] = false;
      s->runs[node->id] = current;
      break;
    }
    for (int k = 0; k < node->operands.count; k++)
      live[s->numbers[value_read(s, node, k)->id]] = true;
    if (gs_is_control(node)) current = run_before(s, region, i, live);
  }
  return live;
}

// A loop over the lanes reads before it writes, so only later stages count.
static bool is_needed_after(const sharer *s, const gs_node *written, const gs_node *other) {
  const run *own = &s->runs[written->id];
  int stage = gs_group_node_of(s->plan, written)->stage;
  for (int i = 0; i < own->count; i++) {
    const gs_node *node = own->nodes[i];
    if (node == other) return true;
    for (int k = 0; k < node->operands.count; k++)
      if (value_read(s, node, k) == other && gs_group_node_of(s->plan, node)->stage > stage)
        return true;
  }
  return own->live_at_end[s->numbers[other->id]];
}

static bool overwrites(sharer *s, const gs_node *written, const gs_node *other) {
  if (written->op != GS_OP_JOINED) return is_needed_after(s, written, other);
  return written->target == other->target || live_at(s, written->target)[s->numbers[other->id]];
}

static void try_sharing(sharer *s, const gs_node *joined, const gs_node *given) {
  gs_nodes *ours = s->sharing[joined->id], *theirs = s->sharing[given->id];
  if (!ours || !theirs || ours == theirs || joined->type != given->type) return;
  GS_EACH(our, *ours)
    GS_EACH(their, *theirs)
      if (overwrites(s, *our, *their) || overwrites(s, *their, *our)) return;
  GS_EACH(our, *ours) {
    GS_PUSH(s->context, *theirs, *our);
    s->sharing[(*our)->id] = theirs;
  }
}

// A sample changes lanes before and after its walk.
static void share_operands(sharer *s, const gs_node *node, bool of_joined) {
  const gs_nodes *assigned = gs_assigned_by(node);
  for (int i = 0; node != s->plan->walk && i < assigned->count; i++) {
    const gs_node *given = gs_operand(node, i);
    if (of_joined ? given->op == GS_OP_JOINED && given->target != s->plan->walk_exit
                  : given->op != GS_OP_JOINED)
      try_sharing(s, assigned->items[i], given);
  }
}

static void share_joined(gs_node *node, void *s) {
  share_operands(s, node, true);
}

static void share_computed(gs_node *node, void *s) {
  share_operands(s, node, false);
}

gs_node **gs_share_arrays(const gs_group_plan *plan) {
  gs_program *program = plan->program;
  gs_context *context = program->context;
  sharer s = {.plan = plan,
              .context = context,
              .numbers = GS_NEW_ARRAY(context, int, program->node_count),
              .live_at = GS_NEW_ARRAY(context, bool *, program->node_count),
              .runs = GS_NEW_ARRAY(context, run, program->node_count),
              .sharing = GS_NEW_ARRAY(context, gs_nodes *, program->node_count)};
  gs_ir_walk(program->body, number_values, &s);
  do {
    s.has_changed = false;
    find_live(&s, program->body);
  } while (s.has_changed);
  gs_ir_walk(program->body, share_joined, &s); // these have more copies to spare
  gs_ir_walk(program->body, share_computed, &s);
  gs_node **owners = GS_NEW_ARRAY(context, gs_node *, program->node_count);
  for (int id = 0; id < program->node_count; id++)
    if (s.sharing[id] && s.sharing[id]->count > 1) owners[id] = s.sharing[id]->items[0];
  return owners;
}
