// How a sample moves within a group that refills: from the lane where it has begun to the one where
// it walks, and on to the one where it finishes, or out of the group.
#include "codegen/emit/group_writer.h"

static void update_operands(gs_node *node, void *unused) {
  (void)unused;
  gs_ir_update_operands(node);
}

static gs_region part_of(const gs_region *region, int start, int end) {
  return (gs_region){{.items = region->nodes.items + start, .count = end - start}};
}

const char **gs_carry_into_walk(gs_program *program, int position) {
  gs_context *context = program->context;
  gs_node *walk = program->body->nodes.items[position]->body->nodes.items[0];
  const gs_printer single = gs_printer_for(program, program->body, position);
  GS_LIST(const char *) names = {0};
  GS_EACH(joined, walk->joined) GS_PUSH(context, names, gs_placement_of(&single, *joined)->name);
  gs_ir_collect_jumps(context, program->body);
  GS_EACH(at, single.values) {
    const gs_placement *placement = gs_placement_of(&single, *at);
    if (placement->storage != GS_STORAGE_STATE || placement->phase != GS_PHASE_BEGIN) continue;
    gs_node *joined =
        gs_ir_add_joined(&(gs_builder){program, NULL, (*at)->span}, walk, (*at)->type);
    joined->name = (*at)->name;
    joined->range = (*at)->range;
    (*at)->replacement = joined;
    GS_PUSH(context, walk->operands, *at);
    GS_EACH(jump, walk->jumps) GS_PUSH(context, (*jump)->operands, joined);
    GS_PUSH(context, names, placement->name);
  }
  gs_region finish = part_of(program->body, position + 1, program->body->nodes.count);
  gs_ir_walk(walk->body, update_operands, NULL);
  gs_ir_walk(&finish, update_operands, NULL);
  GS_EACH(operand, walk->operands) (*operand)->replacement = NULL;
  return names.items;
}

// What a sample's start or end does with the state that no JOINED value holds.
typedef struct uses {
  bool draws;
  bool *has_list; // by slot
} uses;

static void note_use(gs_node *node, void *data) {
  uses *u = data;
  u->draws |= node->op == GS_OP_UNIFORM || node->op == GS_OP_RANDOM_INTEGER;
  if (node->op == GS_OP_LOCAL_LOAD || node->op == GS_OP_LOCAL_STORE) u->has_list[node->slot] = true;
}

static uses uses_between(const gs_program *program, int start, int end) {
  uses u = {.has_list = GS_NEW_ARRAY(program->context, bool, program->locals.count)};
  gs_region part = part_of(program->body, start, end);
  gs_ir_walk(&part, note_use, &u);
  return u;
}

static void write_move(gs_group_writer *g, const gs_node *value, gs_phase to, const char *source) {
  const char *place = gs_storage_in(g, value, to);
  if (gs_group_node_of(&g->plan, value)->is_mask)
    gs_write_line(g->text, "gs_set_lanes(&%s, 1U << to, gs_all_or_none(%s));", place, source);
  else
    gs_write_line(g->text, "%s[to] = %s;", place, source);
}

// Ends the function, whose moves so far have been `count` values.
static void write_own_moves(gs_group_writer *g, const char *to, const char *from, uses u,
                            int count) {
  enum { RNG_WORDS = 6, COST_OF_MOVE = 2 };
  const gs_program *program = g->plan.program;
  gs_write_line(g->text, "s->%s.rows[to] = s->%s.rows[i];", to, from);
  if (u.draws) gs_write_line(g->text, "gs_move_rng(&s->%s.rng, to, &s->%s.rng, i);", to, from);
  for (int i = 0; i < program->locals.count; i++) {
    if (!u.has_list[i]) continue;
    const char *name = gs_local_name(program, i);
    gs_write_line(g->text, "for (int k = 0; k < %d; k++) s->%s.%s[k][to] = s->%s.%s[k][i];",
                  program->locals.items[i].length, to, name, from, name);
    count += program->locals.items[i].length;
  }
  g->cost_of_moves += COST_OF_MOVE * (count + 1 + u.draws * RNG_WORDS);
  gs_write_line(g->text, "}");
  gs_write_line(g->text, "%s", "");
}

static void write_entry(gs_group_writer *g, int position) {
  const gs_node *walk = g->plan.walk;
  gs_write_line(g->text, "GS_FN void gs_enter_walk(gs_group *s, int to, int i) {");
  for (int i = 0; i < walk->joined.count; i++) {
    const gs_node *value = walk->joined.items[i], *initial = gs_operand(walk, i);
    if (!gs_varies(&g->plan, value)) continue;
    write_move(g, value, GS_PHASE_STEP,
               gs_is_constant(initial) ? gs_value_text(g->text, initial, value->type)
                                       : gs_value_in_lane(g, value, GS_PHASE_BEGIN));
  }
  uses u = uses_between(g->plan.program, 0, position);
  u.draws = true; // its generator is seeded there
  write_own_moves(g, "walks", "starts", u, walk->joined.count);
}

static void write_exit(gs_group_writer *g, int position) {
  const gs_program *program = g->plan.program;
  const gs_nodes *results = &g->plan.walk_exit->joined;
  gs_write_line(g->text, "GS_FN void gs_leave_walk(gs_group *s, int to, int i) {");
  GS_EACH(value, *results)
    if (gs_varies(&g->plan, *value))
      write_move(g, *value, GS_PHASE_FINISH, gs_value_in_lane(g, *value, GS_PHASE_STEP));
  write_own_moves(g, "ends", "walks",
                  uses_between(program, position + 1, program->body->nodes.count), results->count);
}

static void write_copy(gs_group_writer *g, const char **names) {
  gs_program *program = g->plan.program;
  const gs_nodes *carried = &g->plan.walk->joined;
  gs_write_line(g->text, "// Lets a lane's walk go on as a single sample.");
  gs_write_line(g->text,
                "GS_FN void gs_copy_lane(gs_state *to, gs_lists *lists, gs_group *s, int i) {");
  for (int i = 0; i < carried->count; i++) {
    const gs_node *value = carried->items[i];
    gs_write_line(g->text, "to->%s = %s;", names[i],
                  gs_varies(&g->plan, value) ? gs_value_in_lane(g, value, GS_PHASE_STEP)
                                             : gs_storage_in(g, value, GS_PHASE_STEP));
  }
  const bool *is_used = gs_ir_used_locals(program, program->body);
  for (int i = 0; i < program->locals.count; i++)
    if (is_used[i])
      gs_write_line(g->text, "for (int k = 0; k < %d; k++) lists->%s[k] = s->walks.%s[k][i];",
                    program->locals.items[i].length, gs_local_name(program, i),
                    gs_local_name(program, i));
  gs_write_line(g->text, "}");
  gs_write_line(g->text, "%s", "");
}

void gs_write_moves(gs_group_writer *g, int position, const char **single_names) {
  write_entry(g, position);
  write_exit(g, position);
  write_copy(g, single_names);
}
