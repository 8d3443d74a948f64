// Lets JOINED values share arrays, as a register allocator coalesces copies. Only a lane's own
// jumps write its elements, so two values may share if one sample never needs both at once.
#include "codegen/schedule/group.h"

#include <string.h>

typedef struct sharer {
  const gs_group_plan *plan;
  gs_context *context;
  int count;
  int *numbers;       // by id: from 1 for the JOINED values that have arrays, else 0
  bool **live_at;     // by the id of a BLOCK or LOOP: what is needed after a jump to it, by number
  gs_nodes **sharing; // by id: all that use the same array
  bool has_changed;
} sharer;

static bool *new_set(const sharer *s) {
  return GS_NEW_ARRAY(s->context, bool, s->count + 1);
}

static void number_joined(gs_node *node, void *data) {
  sharer *s = data;
  GS_EACH(at, node->joined) {
    if (!gs_varies(s->plan, *at) || gs_group_node_of(s->plan, *at)->is_mask) continue;
    s->numbers[(*at)->id] = ++s->count;
    s->sharing[(*at)->id] = GS_NEW(s->context, gs_nodes);
    GS_PUSH(s->context, *s->sharing[(*at)->id], *at);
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

// Returns what is needed at the region's start.
static bool *find_live(sharer *s, const gs_region *region) {
  bool *live = new_set(s);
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
    default: break;
    }
    GS_EACH(operand, node->operands) live[s->numbers[(*operand)->id]] = true;
  }
  return live;
}

static bool overwrites(sharer *s, const gs_node *written, const gs_node *other) {
  return written->target == other->target || live_at(s, written->target)[s->numbers[other->id]];
}

static void try_sharing(sharer *s, const gs_node *a, const gs_node *b) {
  gs_nodes *ours = s->sharing[a->id], *theirs = s->sharing[b->id];
  if (!ours || !theirs || ours == theirs || a->type != b->type) return;
  GS_EACH(our, *ours)
    GS_EACH(their, *theirs)
      if (overwrites(s, *our, *their) || overwrites(s, *their, *our)) return;
  GS_EACH(our, *ours) {
    GS_PUSH(s->context, *theirs, *our);
    s->sharing[(*our)->id] = theirs;
  }
}

// A sample changes lanes before and after its walk.
static void share_copied(gs_node *node, void *data) {
  sharer *s = data;
  const gs_nodes *assigned = gs_assigned_by(node);
  for (int i = 0; node != s->plan->walk && i < assigned->count; i++)
    if (gs_operand(node, i)->target != s->plan->walk_exit)
      try_sharing(s, assigned->items[i], gs_operand(node, i));
}

gs_node **gs_share_arrays(const gs_group_plan *plan) {
  gs_program *program = plan->program;
  gs_context *context = program->context;
  sharer s = {.plan = plan,
              .context = context,
              .numbers = GS_NEW_ARRAY(context, int, program->node_count),
              .live_at = GS_NEW_ARRAY(context, bool *, program->node_count),
              .sharing = GS_NEW_ARRAY(context, gs_nodes *, program->node_count)};
  gs_ir_walk(program->body, number_joined, &s);
  do {
    s.has_changed = false;
    find_live(&s, program->body);
  } while (s.has_changed);
  gs_ir_walk(program->body, share_copied, &s);
  gs_node **owners = GS_NEW_ARRAY(context, gs_node *, program->node_count);
  for (int id = 0; id < program->node_count; id++)
    if (s.sharing[id]) owners[id] = s.sharing[id]->items[0];
  return owners;
}
