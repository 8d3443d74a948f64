// A group's code between two branches. A loop over the lanes reads what it needs from the group's
// arrays, has a sample's own statements, and writes back what is kept.
#include "codegen/emit/group_writer.h"

#include <inttypes.h>

bool gs_is_stored(const gs_group_writer *g, const gs_node *node) {
  return gs_varies(&g->plan, node) && !gs_has_flag(node, GS_IS_LEAF) &&
         (node->op == GS_OP_JOINED || gs_stage_kind_of(&g->plan, node) == GS_STAGE_WHOLE ||
          gs_group_node_of(&g->plan, node)->is_kept);
}

gs_type gs_array_type(const gs_node *node) {
  return node->op == GS_OP_RANDOM_INTEGER || gs_divides_narrowly(node) ? GS_I64 : node->type;
}

const char *gs_array_element_name(gs_type type) {
  return type == GS_BOOL ? "gs_truth" : gs_type_name(type);
}

static const char *as_element(const gs_group_writer *g, const gs_node *node, gs_type type) {
  const char *text = gs_value_text(g->text, node, type);
  return type == GS_BOOL ? gs_format(g->context, "gs_truth_of(%s)", text) : text;
}

static bool is_mask(const gs_group_writer *g, const gs_node *node) {
  return gs_group_node_of(&g->plan, node)->is_mask;
}

bool gs_is_moved(const gs_group_writer *g, const gs_node *node, gs_phase phase) {
  if (node->op != GS_OP_JOINED || !gs_varies(&g->plan, node)) return false;
  if (phase == GS_PHASE_FINISH) return node->target == g->plan.walk_exit;
  if (phase == GS_PHASE_STEP || node->target != g->plan.walk) return false;
  int index = 0;
  while (node->target->joined.items[index] != node) index++;
  const gs_node *initial = gs_operand(node->target, index);
  return !gs_is_constant(initial) && !gs_is_stored(g, initial);
}

const char *gs_member_in(const gs_group_writer *g, const gs_node *node, gs_phase phase) {
  if (!gs_is_moved(g, node, phase)) return gs_name_in_group(g, gs_array_owner(g, node));
  return gs_format(g->context, "%s_at_%s", gs_name_in_group(g, node),
                   phase == GS_PHASE_BEGIN ? "start" : "end");
}

const char *gs_storage_in(const gs_group_writer *g, const gs_node *node, gs_phase phase) {
  return gs_format(g->context, "s->%s", gs_member_in(g, node, phase));
}

static const char *storage_of(const gs_group_writer *g, const gs_node *node) {
  return gs_storage_in(g, node, g->phase);
}

static const char *row_in_lane(const gs_group_writer *g) {
  return g->plan.walk ? "first + own->rows[i]" : "first + i";
}

const char *gs_value_in_lane(const gs_group_writer *g, const gs_node *node, gs_phase phase) {
  if (node->op == GS_OP_ROW) return row_in_lane(g);
  return gs_format(g->context, is_mask(g, node) ? "gs_has_lane(%s, i)" : "%s[i]",
                   gs_storage_in(g, node, phase));
}

bool gs_copies_operand(const gs_group_writer *g, const gs_node *node, int index) {
  const gs_node *joined = gs_assigned_by(node)->items[index], *value = gs_operand(node, index);
  if (node == g->plan.walk && !gs_is_moved(g, joined, GS_PHASE_BEGIN)) return false;
  return gs_varies(&g->plan, joined) && !is_mask(g, joined) &&
         gs_array_owner(g, joined) != gs_array_owner(g, value);
}

static void read_value(gs_group_writer *g, const gs_node *node) {
  if (!gs_varies(&g->plan, node) || g->read_in[node->id] == g->reader_count) return;
  g->read_in[node->id] = g->reader_count;
  gs_write_line(g->text, "const %s %s = %s;", gs_type_name(node->type), gs_name_in_group(g, node),
                gs_value_in_lane(g, node, g->phase));
}

static void read_operands(gs_group_writer *g, const gs_node *node) {
  int stage = gs_group_node_of(&g->plan, node)->stage;
  for (int i = 0; i < node->operands.count; i++)
    if (gs_group_node_of(&g->plan, gs_operand(node, i))->stage != stage &&
        (!gs_is_control(node) || gs_copies_operand(g, node, i)))
      read_value(g, gs_operand(node, i));
}

static void open_loop(gs_group_writer *g, gs_stage_kind kind) {
  g->reader_count++;
  gs_write_line(g->text,
                kind == GS_STAGE_VECTOR ? "GS_EACH_LANE(i) {" : "GS_EACH_LANE_OF(active, i) {");
}

static void fill_spare(gs_group_writer *g, const char *spare, const gs_node *value, gs_type type) {
  open_loop(g, GS_STAGE_VECTOR);
  read_value(g, value);
  gs_write_line(g->text, "%s[i] = %s;", spare, gs_value_text(g->text, value, type));
  gs_write_line(g->text, "}");
}

// Fills a spare array where the operand has no array of this type.
static const char *argument(gs_group_writer *g, const gs_node *node, int index, gs_type type) {
  const gs_node *value = gs_operand(node, index);
  if (gs_is_stored(g, value) && gs_array_type(value) == type) return storage_of(g, value);
  const char *spare = gs_format(g->context, "s->spare.%s",
                                type == GS_F32   ? "f32"
                                : type == GS_F64 ? "f64"
                                                 : "integer");
  fill_spare(g, spare, value, type);
  return spare;
}

const char *gs_lanes_where(const gs_group_writer *g, const gs_node *condition) {
  if (is_mask(g, condition)) return storage_of(g, condition);
  if (gs_varies(&g->plan, condition))
    return gs_format(g->context, "gs_mask_of(%s)", storage_of(g, condition));
  return gs_format(g->context, "gs_all_or_none(%s)", gs_value_text(g->text, condition, GS_BOOL));
}

void gs_write_lane_failure(gs_group_writer *g, const gs_node *node, const char *lanes) {
  gs_write_line(g->text, "GS_EACH_LANE_OF(%s, i) {", lanes);
  g->reader_count++;
  for (int i = node->op == GS_OP_CHECK; i < node->operands.count; i++)
    read_value(g, gs_operand(node, i));
  gs_write_line(g->text, "t->row = %s;", row_in_lane(g));
  gs_write_line(g->text, "%s", gs_failure_statement(g->text, node));
  gs_write_line(g->text, "}");
}

static void write_call(gs_group_writer *g, const gs_node *node) {
  gs_text call = {.context = g->context};
  bool is_signed = node->op == GS_OP_UNIFORM && node->slot == GS_DRAW_SIGNED;
  gs_text_format(&call, "gs_group_%s%s%s(", is_signed ? "signed_" : "", gs_ops[node->op].name,
                 node->type == GS_F32 ? "f" : "");
  if (!gs_has_flag(node, GS_IS_PURE)) gs_text_add(&call, "&own->rng, ");
  gs_text_format(&call, "active, s->%s", gs_name_in_group(g, node));
  for (int i = 0; i < node->operands.count; i++)
    gs_text_format(&call, ", %s", argument(g, node, i, gs_array_type(node)));
  if (node->op == GS_OP_UNIFORM)
    gs_text_format(&call, ", %d", gs_bits_of_draw(g->plan.program, node));
  gs_write_line(g->text, "%s);", gs_text_string(&call));
}

// How many of these nodes, from the first, load words that lie side by side: 1, 2 or 4.
static int count_neighbours(const gs_group_writer *g, gs_node *const *nodes, int count) {
  int64_t start = 0, own = 0;
  const gs_node *place = gs_gathered_place(&g->plan, nodes[0], &start);
  int found = 0;
  for (; found < count && found < 4; found++) {
    const gs_node *node = nodes[found];
    if (node->op != GS_OP_LOAD || !gs_is_gathered(&g->plan, node) || node->slot != nodes[0]->slot ||
        gs_elements[node->element].size != 4 || gs_gathered_place(&g->plan, node, &own) != place ||
        own != start + (int64_t)4 * found)
      break;
  }
  return found == 4 ? 4 : found >= 2 ? 2 : 1;
}

// Returns how many of the nodes it has loaded.
static int write_gather(gs_group_writer *g, gs_node *const *nodes, int count) {
  const gs_program *program = g->plan.program;
  const gs_node *node = nodes[0];
  int64_t displacement = 0;
  const gs_node *place = gs_gathered_place(&g->plan, node, &displacement);
  const char *places = gs_is_stored(g, place) ? storage_of(g, place) : "s->spare.places";
  if (!gs_is_stored(g, place)) fill_spare(g, places, place, GS_U32);
  if (node->op == GS_OP_LOOKUP) {
    gs_write_line(g->text, "gs_gather_%s_items(active, %s, %s, %s);",
                  node->type == GS_I64 || node->type == GS_F64 ? "u64" : "u32", storage_of(g, node),
                  gs_table_name(program, node->slot), places);
    return 1;
  }
  count = count_neighbours(g, nodes, count);
  gs_text call = {.context = g->context};
  if (count == 1)
    gs_text_format(&call, "gs_gather_u%d(active", 8 * gs_elements[node->element].size);
  else
    gs_text_format(&call, "gs_gather_%s(active", count == 2 ? "pairs" : "quads");
  for (int i = 0; i < count; i++) gs_text_format(&call, ", %s", storage_of(g, nodes[i]));
  gs_text_format(&call, ", t->args->%s", gs_array_name(program, node->slot));
  if (displacement) gs_text_format(&call, " + %" PRId64, displacement);
  gs_write_line(g->text, "%s, %s);", gs_text_string(&call), places);
  return count;
}

static void write_mask_logic(gs_group_writer *g, const gs_node *node) {
  const char *first = gs_lanes_where(g, gs_operand(node, 0));
  if (node->op == GS_OP_NOT)
    gs_write_line(g->text, "%s = ~%s;", storage_of(g, node), first);
  else
    gs_write_line(g->text, "%s = %s %c %s;", storage_of(g, node), first,
                  node->op == GS_OP_AND ? '&' : '|', gs_lanes_where(g, gs_operand(node, 1)));
}

static void write_for_whole_group(gs_group_writer *g, const gs_node *node) {
  if (node->op == GS_OP_CHECK) {
    gs_write_lane_failure(
        g, node, gs_format(g->context, "active & ~%s", gs_lanes_where(g, gs_operand(node, 0))));
  } else if (node->op == GS_OP_REDUCE) {
    const gs_program *program = g->plan.program;
    gs_type type = program->reducers.items[node->slot].fields.items[0].type;
    gs_write_line(g->text, "%s_reduce_group(t, %s, active, %s);",
                  gs_reducer_name(program, node->slot), g->plan.walk ? "own->rows" : "first",
                  argument(g, node, 2, type));
  } else if (gs_varies(&g->plan, node) && gs_divides_narrowly(node)) {
    gs_write_line(g->text, "gs_group_%s(active, %s, %s, %" PRId64 ");", gs_ops[node->op].name,
                  storage_of(g, node), argument(g, node, 0, GS_I64), gs_operand(node, 1)->integer);
  } else if (is_mask(g, node)) {
    write_mask_logic(g, node);
  } else if (gs_varies(&g->plan, node)) {
    write_call(g, node);
  } else {
    gs_write_operation(g->text, node);
  }
}

static void write_if_active(gs_group_writer *g, const char *place, const char *value) {
  gs_write_line(g->text, "GS_SET_IF_ACTIVE(%s, %s);", place, value);
}

static void write_for_lane(gs_group_writer *g, const gs_node *node) {
  const gs_program *program = g->plan.program;
  if (node->op == GS_OP_REDUCE && program->reducers.items[node->slot].kind == GS_REDUCER_COLLECT)
    gs_write_line(g->text, "t->row = %s;", row_in_lane(g));
  if (node->op == GS_OP_LOCAL_STORE && gs_stage_kind_of(&g->plan, node) == GS_STAGE_VECTOR) {
    write_if_active(g, gs_print_place(&g->text->printer, node),
                    gs_value_text(g->text, gs_operand(node, 1), gs_operand(node, 1)->type));
    return;
  }
  gs_write_operation(g->text, node);
  if (g->owners[node->id])
    write_if_active(g, gs_value_in_lane(g, node, g->phase), gs_name_in_group(g, node));
  else if (node->type != GS_VOID && gs_is_stored(g, node))
    gs_write_line(g->text, "s->%s[i] = %s;", gs_name_in_group(g, node),
                  as_element(g, node, node->type));
}

static bool has_work_in_lanes(const gs_group_writer *g, const gs_node *node) {
  for (int i = 0; i < gs_assigned_by(node)->count; i++)
    if (gs_copies_operand(g, node, i)) return true;
  return !gs_is_control(node);
}

static void assign_in_lane(gs_group_writer *g, const gs_node *node) {
  const gs_nodes *all = gs_assigned_by(node);
  for (int i = 0; i < all->count; i++)
    if (gs_copies_operand(g, node, i))
      write_if_active(g, gs_value_in_lane(g, all->items[i], g->phase),
                      gs_value_text(g->text, gs_operand(node, i), all->items[i]->type));
}

// A loop's masks may be set from each other, so all are read before any is written.
static void assign_masks(gs_group_writer *g, const gs_node *node) {
  const gs_nodes *all = gs_assigned_by(node);
  const char **sources = GS_NEW_ARRAY(g->context, const char *, all->count);
  for (int i = 0; i < all->count; i++) {
    const gs_node *value = gs_operand(node, i);
    if (!is_mask(g, all->items[i]) || value == all->items[i] ||
        (node == g->plan.walk && !gs_is_moved(g, all->items[i], GS_PHASE_BEGIN)))
      continue;
    sources[i] = gs_lanes_where(g, value);
    if (value->op != GS_OP_JOINED || value->target != all->items[i]->target) continue;
    const char *saved = gs_format(g->context, "previous%d", ++g->text->label_count);
    gs_write_line(g->text, "const gs_mask %s = %s;", saved, sources[i]);
    sources[i] = saved;
  }
  for (int i = 0; i < all->count; i++)
    if (sources[i])
      gs_write_line(g->text, "gs_set_lanes(&%s, active, %s);", storage_of(g, all->items[i]),
                    sources[i]);
}

static void write_stage(gs_group_writer *g, const gs_nodes *nodes, gs_stage_kind kind) {
  g->text->printer.is_in_vector_loop = kind == GS_STAGE_VECTOR;
  if (kind != GS_STAGE_WHOLE) {
    open_loop(g, kind);
    GS_EACH(node, *nodes) read_operands(g, *node);
  }
  for (int at = 0; at < nodes->count; at++) {
    const gs_node *node = nodes->items[at];
    if (gs_is_control(node)) {
      assign_in_lane(g, node);
    } else if (gs_is_gathered(&g->plan, node)) {
      gs_write_source(g->text, node->span);
      at += write_gather(g, nodes->items + at, nodes->count - at) - 1;
    } else if (node->type == GS_VOID || gs_name_in_group(g, node)) {
      gs_write_source(g->text, node->span);
      (kind == GS_STAGE_WHOLE ? write_for_whole_group : write_for_lane)(g, node);
    }
  }
  if (kind != GS_STAGE_WHOLE) gs_write_line(g->text, "}");
  g->text->printer.is_in_vector_loop = false;
}

// The branch has the last stage.
void gs_write_stages(gs_group_writer *g, const gs_region *region, int start, int end) {
  int last = gs_group_node_of(&g->plan, region->nodes.items[end])->stage, first = last;
  for (int i = start; i < end; i++) {
    int stage = gs_group_node_of(&g->plan, region->nodes.items[i])->stage;
    if (stage < first) first = stage;
  }
  gs_nodes *stages = GS_NEW_ARRAY(g->context, gs_nodes, last - first + 1);
  for (int i = start; i <= end; i++) {
    gs_node *node = region->nodes.items[i];
    gs_nodes *own = &stages[gs_group_node_of(&g->plan, node)->stage - first];
    if (has_work_in_lanes(g, node)) GS_PUSH(g->context, *own, node);
  }
  for (int stage = first; stage <= last; stage++)
    if (stages[stage - first].count > 0)
      write_stage(g, &stages[stage - first], stage % GS_STAGE_KINDS);
  assign_masks(g, region->nodes.items[end]);
}
