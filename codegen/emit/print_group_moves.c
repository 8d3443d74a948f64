// How a sample moves within a group that refills: from the lane where it has begun to the one where
// it walks, and on to the one where it finishes, or out of the group.
#include "codegen/emit/group_writer.h"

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
  gs_region finish = gs_part_of(program->body, position + 1, program->body->nodes.count);
  gs_ir_update_region(walk->body);
  gs_ir_update_region(&finish);
  GS_EACH(operand, walk->operands) (*operand)->replacement = NULL;
  return names.items;
}

static void write_move(gs_group_writer *g, const gs_node *value, gs_phase to, const char *source) {
  const char *place = gs_storage_in(g, value, to);
  if (gs_group_node_of(&g->plan, value)->is_mask)
    gs_write_line(g->text, "gs_set_lanes(&%s, 1U << to, gs_all_or_none(%s));", place, source);
  else
    gs_write_line(g->text, "%s[to] = %s;", place, source);
}

// Ends the function.
static void write_own_moves(gs_group_writer *g, const char *to, const char *from, gs_luggage own) {
  const gs_program *program = g->plan.program;
  gs_write_line(g->text, "s->%s.rows[to] = s->%s.rows[i];", to, from);
  if (own.has_rng) gs_write_line(g->text, "gs_move_rng(&s->%s.rng, to, &s->%s.rng, i);", to, from);
  for (int i = 0; i < program->locals.count; i++) {
    const char *name = gs_local_name(program, i);
    if (own.list_items[i] > 0)
      gs_write_line(g->text, "for (int k = 0; k < %d; k++) s->%s.%s[k][to] = s->%s.%s[k][i];",
                    own.list_items[i], to, name, from, name);
  }
  gs_write_line(g->text, "}");
  gs_write_line(g->text, "%s", "");
}

static void write_entry(gs_group_writer *g) {
  const gs_node *walk = g->plan.walk;
  gs_write_line(g->text, "GS_FN void gs_enter_walk(gs_group *s, int to, int i) {");
  for (int i = 0; i < walk->joined.count; i++) {
    const gs_node *value = walk->joined.items[i], *initial = gs_operand(walk, i);
    if (!gs_varies(&g->plan, value)) continue;
    const gs_node *source = gs_is_moved(g, value, GS_PHASE_BEGIN) ? value : initial;
    write_move(g, value, GS_PHASE_STEP,
               gs_is_constant(initial) ? gs_value_text(g->text, initial, value->type)
                                       : gs_value_in_lane(g, source, GS_PHASE_BEGIN));
  }
  write_own_moves(g, "walks", "starts", gs_luggage_into_walk(&g->plan));
}

static void write_exit(gs_group_writer *g) {
  const gs_nodes *results = &g->plan.walk_exit->joined;
  gs_write_line(g->text, "GS_FN void gs_leave_walk(gs_group *s, int to, int i) {");
  GS_EACH(value, *results)
    if (gs_varies(&g->plan, *value))
      write_move(g, *value, GS_PHASE_FINISH, gs_value_in_lane(g, *value, GS_PHASE_STEP));
  write_own_moves(g, "ends", "walks", gs_luggage_out_of_walk(&g->plan));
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

void gs_write_moves(gs_group_writer *g, const char **single_names) {
  write_entry(g);
  write_exit(g);
  write_copy(g, single_names);
}
