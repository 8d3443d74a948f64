// The state of a group of samples, and the functions that run it.
#include "codegen/emit/group_writer.h"

// An unnamed value would be written out at its use, which may be in another loop.
static void name_if_kept(gs_node *node, void *data) {
  const gs_group_writer *g = data;
  if (node->name || node->type == GS_VOID) return;
  if (gs_group_node_of(&g->plan, node)->is_kept || gs_is_stored(g, node)) node->name = "v";
}

static bool is_shared_by_walks(const gs_group_writer *g, const gs_node *node) {
  return node->op == GS_OP_JOINED && !gs_varies(&g->plan, node) &&
         (node->target == g->plan.walk || node->target == g->plan.walk_exit);
}

// Read once and for all: a load under a condition would keep a loop scalar.
static void read_inputs(gs_node *node, void *data) {
  gs_group_writer *g = data;
  GS_EACH(at, node->operands) {
    const gs_node *input = *at;
    bool is_leaf = gs_has_flag(input, GS_IS_LEAF) && !gs_is_constant(input);
    if ((!is_leaf && !is_shared_by_walks(g, input)) || g->read_in[input->id] == g->reader_count)
      continue;
    g->read_in[input->id] = g->reader_count;
    gs_placement *placement = gs_placement_of(&g->text->printer, input);
    const char *value = gs_format(g->context, "s->%s", is_leaf ? "" : placement->name);
    if (is_leaf) {
      placement->name = NULL;
      value = input->op == GS_OP_ROW ? "first" : gs_value_text(g->text, input, input->type);
      placement->name = input->op == GS_OP_PARAM ? gs_param_name(g->plan.program, input->slot)
                                                 : gs_ops[input->op].name;
    }
    gs_write_line(g->text, "const %s %s = %s;", gs_type_name(input->type), placement->name, value);
  }
}

static void write_member(gs_group_writer *g, const gs_node *value, gs_phase phase) {
  const char *name = gs_member_in(g, value, phase);
  if (is_shared_by_walks(g, value))
    gs_write_line(g->text, "%s %s;", gs_type_name(value->type), name);
  else if (gs_group_node_of(&g->plan, value)->is_mask)
    gs_write_line(g->text, "gs_mask %s;", name);
  else
    gs_write_line(g->text, "%s %s GS_LANE_ARRAY;", gs_array_element_name(gs_array_type(value)),
                  name);
}

static void write_lanes(gs_group_writer *g) {
  const gs_program *program = g->plan.program;
  gs_write_line(g->text, "typedef struct {");
  gs_write_line(g->text, "gs_group_rng rng;");
  if (g->plan.walk) gs_write_line(g->text, "u32 rows GS_LANE_ARRAY; // their lower halves");
  for (int i = 0; i < program->locals.count; i++)
    gs_write_line(g->text, "%s %s[%d] GS_LANE_ARRAY;",
                  gs_array_element_name(program->locals.items[i].type), gs_local_name(program, i),
                  program->locals.items[i].length);
  gs_write_line(g->text, "} gs_lanes;");
  gs_write_line(g->text, "%s", "");
}

static void write_state(gs_group_writer *g) {
  write_lanes(g);
  gs_write_line(g->text, "typedef struct {");
  gs_write_line(g->text, "gs_lanes %s;", g->plan.walk ? "starts, walks, ends" : "samples");
  gs_write_line(g->text, "gs_spare spare;");
  gs_write_line(g->text, "gs_costs costs;");
  if (g->plan.walk) gs_write_line(g->text, "bool is_ending; // so lanes may not pause");
  if (g->plan.walk) gs_write_line(g->text, "gs_mask begun, walking, ended, paused, resuming;");
  GS_EACH(at, g->text->printer.values) {
    const gs_node *value = *at;
    if ((gs_varies(&g->plan, value) && gs_name_in_group(g, value)) || is_shared_by_walks(g, value))
      gs_placement_of(&g->text->printer, value)->storage = GS_STORAGE_LOCAL;
    if (is_shared_by_walks(g, value) ||
        (gs_is_stored(g, value) && gs_array_owner(g, value) == value))
      write_member(g, value, GS_PHASE_STEP);
    if (gs_is_moved(g, value, GS_PHASE_BEGIN)) write_member(g, value, GS_PHASE_BEGIN);
    if (gs_is_moved(g, value, GS_PHASE_FINISH)) write_member(g, value, GS_PHASE_FINISH);
  }
  gs_write_line(g->text, "} gs_group;");
  gs_write_line(g->text, "%s", "");
}

static void write_function(gs_group_writer *g, const char *name, gs_phase phase,
                           const gs_region *region, int start, int end) {
  gs_write_line(g->text, "%s gs_flow %s(gs_thread *t, gs_group *s, u64 first, gs_mask active) {",
                g->plan.walk ? "GS_GROUP_FN" : "GS_FN", name);
  static const char *const lanes[] = {"starts", "walks", "ends"};
  gs_write_line(g->text, "gs_lanes *const own = &s->%s;", g->plan.walk ? lanes[phase] : "samples");
  g->phase = phase;
  g->reader_count++;
  for (int i = start; i < end; i++) {
    gs_node *node = region->nodes.items[i];
    read_inputs(node, g);
    if (g->plan.walk && node == g->plan.walk_exit)
      read_inputs(g->plan.walk, g);
    else if (node->body)
      gs_ir_walk(node->body, read_inputs, g);
  }
  gs_write_declarations(g->text, GS_STORAGE_HOISTED, phase);
  if (phase == GS_PHASE_STEP && g->plan.pausing)
    gs_write_line(g->text, "if (!active) goto resume;");
  gs_write_group_region(g, region, start, end);
  gs_write_line(g->text, "return GS_DONE;");
  gs_write_line(g->text, "}");
  gs_write_line(g->text, "%s", "");
}

static void write_phases(gs_group_writer *g, int position) {
  const gs_region *body = g->plan.program->body, *step = g->plan.walk->body;
  gs_placement_of(&g->text->printer, g->plan.walk)->name = "s->walking";
  gs_placement_of(&g->text->printer, g->plan.walk_exit)->name = "s->ended";
  write_function(g, "gs_begin_group", GS_PHASE_BEGIN, body, 0, position + 1);
  write_function(g, "gs_step_group", GS_PHASE_STEP, step, 0, step->nodes.count);
  write_function(g, "gs_finish_group", GS_PHASE_FINISH, body, position + 1, body->nodes.count);
}

void gs_print_group(gs_text *out, gs_program *program, const gs_schedule *schedule) {
  int walk = schedule->refills_groups ? schedule->walk : -1;
  const char **single_names = walk >= 0 ? gs_carry_into_walk(program, walk) : NULL;
  const gs_group_plan first_plan = gs_plan_group(program, walk);
  gs_flatten_branches(&first_plan);
  gs_close_loops(program);
  if (walk >= 0) walk = gs_find_walk(program->body);
  gs_group_plan plan = gs_plan_group(program, walk);
  if (walk >= 0) plan = gs_plan_pause(plan);
  gs_writer text = {0};
  gs_group_writer g = {.text = &text,
                       .context = program->context,
                       .weighs = schedule->weighs_groups,
                       .plan = plan,
                       .read_in = GS_NEW_ARRAY(program->context, int, program->node_count)};
  g.owners = gs_share_arrays(&g.plan);
  gs_ir_walk(program->body, name_if_kept, &g);
  text.printer = gs_printer_for(program, program->body, walk);
  text.printer.is_grouped = text.printer.has_lane_math = true;
  write_state(&g);
  if (walk >= 0) {
    gs_write_moves(&g, single_names);
    write_phases(&g, walk);
  } else {
    write_function(&g, "gs_sample_group", GS_PHASE_BEGIN, program->body, 0,
                   program->body->nodes.count);
  }
  gs_add_written(out, &text);
}
