// The function that runs a group of samples (see group.h). A loop over the lanes reads what it
// needs from the group's arrays, has a sample's own statements, and writes back what is kept.
#include "codegen/ir/writer.h"
#include "codegen/schedule/group.h"

typedef struct group_writer {
  gs_writer *text;
  gs_context *context;
  gs_group_plan plan;
  int *read_in; // by id: the last loop that has read a value
  int loop_count;
  bool weighs; // as in gs_schedule
} group_writer;

static void write_region(group_writer *g, const gs_region *region);

static const char *name_of(const group_writer *g, const gs_node *node) {
  return gs_placement_of(&g->text->printer, node)->name;
}

static bool has_array(const group_writer *g, const gs_node *node) {
  return gs_varies(&g->plan, node) && !gs_has_flag(node, GS_IS_LEAF) &&
         (node->op == GS_OP_JOINED || gs_stage_kind_of(&g->plan, node) == GS_STAGE_WHOLE ||
          gs_group_node_of(&g->plan, node)->is_kept);
}

static gs_type array_type(const gs_node *node) {
  return node->op == GS_OP_RANDOM_INTEGER ? GS_I64 : node->type;
}

static const char *element_name(gs_type type) {
  return type == GS_BOOL ? "gs_truth" : gs_type_name(type);
}

static const char *as_element(const group_writer *g, const gs_node *node, gs_type type) {
  const char *text = gs_value_text(g->text, node, type);
  return type == GS_BOOL ? gs_format(g->context, "gs_truth_of(%s)", text) : text;
}

static void read_value(group_writer *g, const gs_node *node) {
  if (!gs_varies(&g->plan, node) || g->read_in[node->id] == g->loop_count) return;
  g->read_in[node->id] = g->loop_count;
  const char *name = name_of(g, node);
  gs_write_line(g->text, "const %s %s = %s;", gs_type_name(node->type), name,
                node->op == GS_OP_ROW ? "first + i" : gs_format(g->context, "s->%s[i]", name));
}

static void read_operands(group_writer *g, const gs_node *node) {
  int stage = gs_group_node_of(&g->plan, node)->stage;
  GS_EACH(operand, node->operands)
    if (gs_group_node_of(&g->plan, *operand)->stage != stage) read_value(g, *operand);
}

static void open_loop(group_writer *g, gs_stage_kind kind) {
  g->loop_count++;
  gs_write_line(g->text,
                kind == GS_STAGE_VECTOR ? "GS_EACH_LANE(i) {" : "GS_EACH_LANE_OF(active, i) {");
}

// Fills a spare array where the operand has no array of this type.
static const char *argument(group_writer *g, const gs_node *node, int index, gs_type type) {
  const gs_node *value = gs_operand(node, index);
  if (has_array(g, value) && array_type(value) == type)
    return gs_format(g->context, "s->%s", name_of(g, value));
  const char *spare = gs_format(g->context, "s->spare.%s",
                                type == GS_F32   ? "f32"
                                : type == GS_F64 ? "f64"
                                                 : "integer");
  open_loop(g, GS_STAGE_VECTOR);
  read_value(g, value);
  gs_write_line(g->text, "%s[i] = %s;", spare, gs_value_text(g->text, value, type));
  gs_write_line(g->text, "}");
  return spare;
}

static const char *lanes_where(const group_writer *g, const gs_node *condition) {
  if (gs_varies(&g->plan, condition))
    return gs_format(g->context, "gs_mask_of(s->%s)", name_of(g, condition));
  return gs_format(g->context, "gs_all_or_none(%s)", gs_value_text(g->text, condition, GS_BOOL));
}

// Fails for the lowest of some lanes.
static void write_failure(group_writer *g, const gs_node *node, const char *lanes) {
  gs_write_line(g->text, "GS_EACH_LANE_OF(%s, i) {", lanes);
  g->loop_count++;
  for (int i = node->op == GS_OP_CHECK; i < node->operands.count; i++)
    read_value(g, gs_operand(node, i));
  gs_write_line(g->text, "t->row = first + i;");
  gs_write_line(g->text, "%s", gs_failure_statement(g->text, node));
  gs_write_line(g->text, "}");
}

static void write_call(group_writer *g, const gs_node *node) {
  gs_text call = {.context = g->context};
  bool is_signed = node->op == GS_OP_UNIFORM && node->slot == GS_DRAW_SIGNED;
  gs_text_format(&call, "gs_group_%s%s%s(", is_signed ? "signed_" : "", gs_ops[node->op].name,
                 node->type == GS_F32 ? "f" : "");
  if (!gs_has_flag(node, GS_IS_PURE)) gs_text_add(&call, "&s->rng, ");
  gs_text_format(&call, "active, s->%s", name_of(g, node));
  for (int i = 0; i < node->operands.count; i++)
    gs_text_format(&call, ", %s", argument(g, node, i, array_type(node)));
  if (node->op == GS_OP_UNIFORM)
    gs_text_format(&call, ", %d", gs_bits_of_draw(g->plan.program, node));
  gs_write_line(g->text, "%s);", gs_text_string(&call));
}

static void write_for_whole_group(group_writer *g, const gs_node *node) {
  if (node->op == GS_OP_CHECK) {
    write_failure(g, node,
                  gs_format(g->context, "active & ~%s", lanes_where(g, gs_operand(node, 0))));
  } else if (node->op == GS_OP_REDUCE) {
    const gs_program *program = g->plan.program;
    gs_type type = program->reducers.items[node->slot].fields.items[0].type;
    gs_write_line(g->text, "%s_reduce_group(t, first, active, %s);",
                  gs_reducer_name(program, node->slot), argument(g, node, 2, type));
  } else if (gs_varies(&g->plan, node)) {
    write_call(g, node);
  } else {
    gs_write_operation(g->text, node);
  }
}

static void write_if_active(group_writer *g, const char *place, const char *value) {
  gs_write_line(g->text, "GS_SET_IF_ACTIVE(%s, %s);", place, value);
}

static void write_for_lane(group_writer *g, const gs_node *node) {
  const gs_program *program = g->plan.program;
  if (node->op == GS_OP_REDUCE && program->reducers.items[node->slot].kind == GS_REDUCER_COLLECT)
    gs_write_line(g->text, "t->row = first + i;");
  if (node->op == GS_OP_LOCAL_STORE && gs_stage_kind_of(&g->plan, node) == GS_STAGE_VECTOR) {
    write_if_active(g, gs_print_place(&g->text->printer, node),
                    gs_value_text(g->text, gs_operand(node, 1), gs_operand(node, 1)->type));
    return;
  }
  gs_write_operation(g->text, node);
  if (node->type != GS_VOID && has_array(g, node))
    gs_write_line(g->text, "s->%s[i] = %s;", name_of(g, node), as_element(g, node, node->type));
}

static const gs_nodes *assigned_by(const gs_node *node) {
  static const gs_nodes none = {0};
  return node->op == GS_OP_JUMP   ? &node->target->joined
         : node->op == GS_OP_LOOP ? &node->joined
                                  : &none;
}

static bool has_work_in_lanes(const group_writer *g, const gs_node *node) {
  GS_EACH(joined, *assigned_by(node))
    if (gs_varies(&g->plan, *joined)) return true;
  return !gs_is_control(node);
}

static void assign_in_lane(group_writer *g, const gs_node *node) {
  const gs_nodes *all = assigned_by(node);
  for (int i = 0; i < all->count; i++) {
    const gs_node *joined = all->items[i];
    if (!gs_varies(&g->plan, joined) || gs_operand(node, i) == joined) continue;
    const char *place = gs_format(g->context, "s->%s[i]", name_of(g, joined));
    const char *value = as_element(g, gs_operand(node, i), joined->type);
    if (node->op == GS_OP_LOOP)
      gs_write_line(g->text, "%s = %s;", place, value);
    else
      write_if_active(g, place, value);
  }
}

static void write_stage(group_writer *g, const gs_nodes *nodes, gs_stage_kind kind) {
  g->text->printer.is_in_vector_loop = kind == GS_STAGE_VECTOR;
  if (kind != GS_STAGE_WHOLE) {
    open_loop(g, kind);
    GS_EACH(node, *nodes) read_operands(g, *node);
  }
  GS_EACH(at, *nodes) {
    const gs_node *node = *at;
    if (gs_is_control(node)) {
      assign_in_lane(g, node);
    } else if (node->type == GS_VOID || name_of(g, node)) {
      gs_write_source(g->text, node->span);
      (kind == GS_STAGE_WHOLE ? write_for_whole_group : write_for_lane)(g, node);
    }
  }
  if (kind != GS_STAGE_WHOLE) gs_write_line(g->text, "}");
  g->text->printer.is_in_vector_loop = false;
}

// The nodes from `start` to the branch at `end`, which has the last stage.
static void write_stages(group_writer *g, const gs_region *region, int start, int end) {
  int last = gs_group_node_of(&g->plan, region->nodes.items[end])->stage;
  GS_LIST(gs_nodes) stages = {0}; // from the last to the first
  for (int i = start; i <= end; i++) {
    gs_node *node = region->nodes.items[i];
    int place = last - gs_group_node_of(&g->plan, node)->stage;
    while (stages.count <= place) GS_PUSH(g->context, stages, (gs_nodes){0});
    if (has_work_in_lanes(g, node)) GS_PUSH(g->context, stages.items[place], node);
  }
  for (int i = stages.count - 1; i >= 0; i--)
    if (stages.items[i].count > 0) write_stage(g, &stages.items[i], (last - i) % GS_STAGE_KINDS);
}

static void write_saving(group_writer *g, const gs_region *region, int start, int end) {
  int for_each_lane = 0, once = 0;
  for (int i = start; i <= end; i++) {
    gs_group_cost cost = gs_group_cost_of(&g->plan, region->nodes.items[i]);
    for_each_lane += cost.single - cost.lane;
    once += cost.group;
  }
  gs_write_line(g->text, "s->saving += gs_count_of(active) * %d - %d;", for_each_lane, once);
}

// The mask of the lanes that are due to go on at a node.
static const char *declare_mask(group_writer *g, const gs_node *node, const char *word,
                                const char *initial) {
  const char *name = gs_format(g->context, "%s%d", word, ++g->text->label_count);
  gs_placement_of(&g->text->printer, node)->name = name;
  gs_write_line(g->text, "gs_mask %s = %s;", name, initial);
  return name;
}

// Lanes that are still in this turn of a loop need its values as they were.
static void write_jump(group_writer *g, const gs_node *jump) {
  const gs_node *target = jump->target;
  for (int i = 0; i < target->joined.count; i++) {
    const gs_node *joined = target->joined.items[i];
    if (!gs_varies(&g->plan, joined))
      gs_write_line(g->text, "%s%s = %s;", name_of(g, joined),
                    target->op == GS_OP_LOOP ? "_next" : "",
                    gs_value_text(g->text, gs_operand(jump, i), joined->type));
  }
  gs_write_line(g->text, "%s |= active;", name_of(g, target));
}

static void write_loop(group_writer *g, const gs_node *loop) {
  for (int i = 0; i < loop->joined.count; i++) {
    const gs_node *joined = loop->joined.items[i];
    if (!gs_varies(&g->plan, joined))
      gs_write_line(g->text, "%s %s_next = %s;", gs_type_name(joined->type), name_of(g, joined),
                    gs_value_text(g->text, gs_operand(loop, i), joined->type));
  }
  gs_write_line(g->text, "while (active) {");
  GS_EACH(joined, loop->joined)
    if (!gs_varies(&g->plan, *joined))
      gs_write_definition(g->text, *joined, gs_format(g->context, "%s_next", name_of(g, *joined)));
  const char *again = declare_mask(g, loop, "again", "0");
  write_region(g, loop->body);
  gs_write_line(g->text, "active = %s;", again);
  gs_write_line(g->text, "}");
}

// Returns the mask of the lanes that go on after the node.
static const char *write_nested(group_writer *g, const gs_node *node) {
  if (node->op == GS_OP_BLOCK) {
    GS_EACH(joined, node->joined)
      if (!gs_varies(&g->plan, *joined)) gs_write_definition(g->text, *joined, "0");
    const char *joining = declare_mask(g, node, "joining", "0");
    write_region(g, node->body);
    return joining;
  }
  gs_write_source(g->text, node->span);
  const char *others =
      declare_mask(g, node, "others",
                   gs_format(g->context, "active & ~%s", lanes_where(g, gs_operand(node, 0))));
  gs_write_line(g->text, "if (active ^= %s) {", others);
  write_region(g, node->body);
  gs_write_line(g->text, "}");
  return others;
}

static void write_region(group_writer *g, const gs_region *region) {
  int label = 0;
  for (int start = 0, end = 0; end < region->nodes.count; end++) {
    const gs_node *node = region->nodes.items[end];
    if (!gs_is_control(node)) continue;
    write_stages(g, region, start, end);
    if (g->weighs) write_saving(g, region, start, end);
    start = end + 1;
    if (node->op == GS_OP_JUMP) write_jump(g, node);
    if (node->op == GS_OP_LOOP) write_loop(g, node);
    if (node->op == GS_OP_FAIL) write_failure(g, node, "active");
    if (gs_has_flag(node, GS_IS_FINAL)) break;
    const char *going_on = write_nested(g, node);
    if (!label) label = ++g->text->label_count;
    gs_write_line(g->text, "if (!(active = %s)) goto end%d;", going_on, label);
  }
  if (label) gs_write_line(g->text, "end%d:;", label);
}

// An unnamed value would be written out at its use, which may be in another loop.
static void name_if_kept(gs_node *node, void *data) {
  const group_writer *g = data;
  if (node->name || node->type == GS_VOID) return;
  if (gs_group_node_of(&g->plan, node)->is_kept || has_array(g, node)) node->name = "v";
}

// Read once and for all: a load under a condition would keep a loop scalar.
static void name_leaves(gs_node *node, void *data) {
  group_writer *g = data;
  GS_EACH(at, node->operands) {
    const gs_node *leaf = *at;
    if (!gs_has_flag(leaf, GS_IS_LEAF) || gs_is_constant(leaf) || name_of(g, leaf)) continue;
    const char *name = leaf->op == GS_OP_PARAM ? gs_param_name(g->plan.program, leaf->slot)
                                               : gs_ops[leaf->op].name;
    gs_write_line(g->text, "const %s %s = %s;", gs_type_name(leaf->type), name,
                  leaf->op == GS_OP_ROW ? "first" : gs_value_text(g->text, leaf, leaf->type));
    gs_placement_of(&g->text->printer, leaf)->name = name;
  }
}

static void write_state(group_writer *g) {
  const gs_program *program = g->plan.program;
  gs_write_line(g->text, "typedef struct {");
  gs_write_line(g->text, "gs_group_rng rng;");
  gs_write_line(g->text, "gs_spare spare;");
  gs_write_line(g->text, "i64 saving; // an estimate, against running the samples singly");
  GS_EACH(at, g->text->printer.values) {
    if (gs_varies(&g->plan, *at) && name_of(g, *at))
      gs_placement_of(&g->text->printer, *at)->storage = GS_STORAGE_LOCAL;
    if (has_array(g, *at))
      gs_write_line(g->text, "%s %s GS_LANE_ARRAY;", element_name(array_type(*at)),
                    name_of(g, *at));
  }
  for (int i = 0; i < program->locals.count; i++)
    gs_write_line(g->text, "%s %s[%d] GS_LANE_ARRAY;", element_name(program->locals.items[i].type),
                  gs_local_name(program, i), program->locals.items[i].length);
  gs_write_line(g->text, "} gs_group;");
  gs_write_line(g->text, "%s", "");
}

void gs_print_group(gs_text *out, gs_program *program, bool weighs) {
  gs_close_loops(program);
  gs_writer text = {0};
  group_writer g = {.text = &text,
                    .context = program->context,
                    .weighs = weighs,
                    .plan = gs_plan_group(program),
                    .read_in = GS_NEW_ARRAY(program->context, int, program->node_count)};
  gs_ir_walk(program->body, name_if_kept, &g);
  text.printer = gs_printer_for(program, program->body, -1);
  text.printer.is_grouped = text.printer.has_lane_math = true;
  write_state(&g);
  gs_write_line(
      &text,
      "GS_FN gs_flow gs_sample_group(gs_thread *t, gs_group *s, u64 first, gs_mask active) {");
  gs_ir_walk(program->body, name_leaves, &g);
  gs_write_declarations(&text, GS_STORAGE_HOISTED, GS_PHASE_BEGIN);
  write_region(&g, program->body);
  gs_write_line(&text, "return GS_DONE;");
  gs_write_line(&text, "}");
  gs_write_line(&text, "%s", "");
  gs_add_written(out, &text);
}
