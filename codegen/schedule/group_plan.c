// Finds the values that vary within a group, and sorts the nodes into stages.
#include "codegen/ir/interval.h"
#include "codegen/schedule/group.h"

typedef struct planner {
  gs_group_plan plan;
  int *loop_depths; // by id: of the body of a BLOCK or LOOP
  bool has_changed;
  // Stages: the first and last since a branch, and those that later nodes may not precede.
  int first, last, latest_check, latest_draw, latest_list_access;
} planner;

gs_group_math gs_group_math_of(gs_op op) {
  switch (op) {
  case GS_OP_EXP:
  case GS_OP_LOG:
  case GS_OP_NORMAL_QUANTILE: return GS_GROUP_MATH_OWN;
  case GS_OP_FLOOR:
  case GS_OP_CEIL:
  case GS_OP_TRUNC:
  case GS_OP_SQRT:
  case GS_OP_RSQRT:
  case GS_OP_SIN_PI:
  case GS_OP_COS_PI:
  case GS_OP_COPYSIGN:
  case GS_OP_LOG10: // the library's vector version misses whole numbers, which models round down
  case GS_OP_GAMMA:
  case GS_OP_DIGAMMA:
  case GS_OP_LGAMMA: return GS_GROUP_MATH_NONE;
  default:
    return gs_ops[op].flags == GS_ON_FLOATS && gs_ops[op].float_function ? GS_GROUP_MATH_LIBRARY
                                                                         : GS_GROUP_MATH_NONE;
  }
}

static bool is_draw(const gs_node *node) {
  return node->op == GS_OP_UNIFORM || node->op == GS_OP_RANDOM_INTEGER;
}
static bool is_logging(const gs_node *node) {
  return node->op == GS_OP_BEGIN_LOG || node->op == GS_OP_PRINT;
}

static void set_varying(planner *p, const gs_node *node) {
  p->has_changed |= !gs_varies(&p->plan, node);
  gs_group_node_of(&p->plan, node)->varies = true;
}

static void mark_joined(planner *p, const gs_node *target) {
  const gs_group_node *facts = gs_group_node_of(&p->plan, target);
  for (int i = 0; i < target->joined.count; i++) {
    bool varies = target->op == GS_OP_LOOP && gs_varies(&p->plan, gs_operand(target, i));
    GS_EACH(jump, target->jumps) {
      const gs_node *value = gs_operand(*jump, i);
      bool may_differ = facts->has_uneven_exits || value != gs_operand(target->jumps.items[0], i);
      varies |= gs_varies(&p->plan, value);
      // A walk's lanes are at different steps, so they agree only on what no step changes.
      if (target == p->plan.walk)
        varies |= value != target->joined.items[i];
      else if (target == p->plan.walk_exit)
        varies |= value != gs_operand(target->jumps.items[0], i) || value->target != p->plan.walk;
      else
        varies |= facts->is_divergent && may_differ;
    }
    if (varies) set_varying(p, target->joined.items[i]);
  }
}

// Rows that share a group differ only in their lowest bits (see templates/cpu/group_run.h).
static bool drops_lane_from_row(const gs_group_plan *plan, const gs_node *node) {
  if (plan->program->has_segments || plan->walk || node->operands.count != 2 ||
      gs_operand(node, 0)->op != GS_OP_ROW || !gs_is_constant(gs_operand(node, 1)))
    return false;
  int64_t by = gs_operand(node, 1)->integer;
  if (node->op == GS_OP_FLOOR_DIV) return by > 0 && by % GS_GROUP_LANES == 0;
  return (node->op == GS_OP_SHR || node->op == GS_OP_SAR) && by >= __builtin_ctz(GS_GROUP_LANES);
}

static bool leaves_loop(const planner *p, const gs_node *node, int loop_depth) {
  return node->op == GS_OP_JUMP && p->loop_depths[node->target->id] < loop_depth;
}

// Returns whether lanes may part ways in the region. `loop` is the innermost one around it.
static bool mark_varying(planner *p, const gs_region *region, const gs_node *loop) {
  int loop_depth = loop ? p->loop_depths[loop->id] : 0;
  bool is_divergent = false;
  GS_IR_EACH(at, region) {
    const gs_node *node = *at;
    if (is_draw(node) || node->op == GS_OP_LOCAL_LOAD) set_varying(p, node);
    GS_EACH(operand, node->operands) {
      if ((*operand)->op == GS_OP_ROW) set_varying(p, *operand);
      if (gs_varies(&p->plan, *operand) && !drops_lane_from_row(&p->plan, node))
        set_varying(p, node);
    }
    if (leaves_loop(p, node, loop_depth))
      gs_group_node_of(&p->plan, node->target)->has_uneven_exits = true;
    if (!node->body) continue;
    gs_group_node *facts = gs_group_node_of(&p->plan, node);
    p->loop_depths[node->id] = loop_depth + (node->op == GS_OP_LOOP);
    facts->is_divergent = mark_varying(p, node->body, node->op == GS_OP_LOOP ? node : loop);
    is_divergent |= facts->is_divergent || (node->op == GS_OP_IF && facts->varies);
    if (loop && node->op == GS_OP_IF && facts->varies &&
        (leaves_loop(p, GS_LAST(node->body->nodes), loop_depth) ||
         leaves_loop(p, GS_LAST(region->nodes), loop_depth)))
      gs_group_node_of(&p->plan, loop)->ends_unevenly = true;
    mark_joined(p, node);
  }
  return is_divergent;
}

// By a constant that cannot trap, and at a width for which vectors can multiply instead.
static bool is_simple_division(const gs_node *node) {
  const gs_node *divisor = gs_operand(node, 1);
  if (!gs_is_integer(node->type) || !gs_is_constant(divisor) || divisor->integer <= 0) return false;
  return node->is_plain &&
         (node->work_type != GS_I64 || (divisor->integer & (divisor->integer - 1)) == 0);
}

bool gs_divides_narrowly(const gs_node *node) {
  if ((node->op != GS_OP_FLOOR_DIV && node->op != GS_OP_MOD) || !gs_is_integer(node->type))
    return false;
  const gs_node *divisor = gs_operand(node, 1);
  return !is_simple_division(node) && gs_is_constant(divisor) && divisor->integer > 0 &&
         divisor->integer <= INT32_MAX;
}

// Before AVX-512 no vector instruction converts 64-bit integers, and one operation that the C
// compiler cannot vectorise would keep its whole loop scalar.
static bool converts_wide_integer(const gs_node *node) {
  bool has_float = gs_is_float(node->type), has_wide = node->type == GS_I64;
  GS_EACH(operand, node->operands) {
    has_float |= gs_is_float((*operand)->type);
    has_wide |= (*operand)->type == GS_I64 && !gs_is_constant(*operand);
  }
  return has_float && has_wide;
}

bool gs_takes_whole_groups(const gs_ir_reducer *reducer) {
  bool is_held = reducer->layout == GS_LAYOUT_SCALAR || reducer->layout == GS_LAYOUT_RUN;
  return reducer->is_striped || (is_held && gs_reducer_kinds[reducer->kind].group_template);
}

gs_type gs_table_type(gs_program *program, const gs_ir_table *table) {
  return gs_is_integer(table->type) ? gs_range_type(gs_range_of_table(program, table))
                                    : table->type;
}

static int bytes_of(gs_type type) {
  return type == GS_I64 || type == GS_F64 ? 8 : 4;
}

// In a group that refills, the active lanes change from step to step, and the CPU could not predict
// the end of a loop over them.
bool gs_is_gathered(const gs_group_plan *plan, const gs_node *node) {
  if (!plan->walk || (node->op != GS_OP_LOAD && node->op != GS_OP_LOOKUP) ||
      !gs_varies(plan, node) || gs_operand(node, 0)->type == GS_I64 || node->type == GS_BOOL)
    return false;
  if (node->op == GS_OP_LOOKUP)
    return bytes_of(node->type) ==
           bytes_of(gs_table_type(plan->program, &plan->program->tables.items[node->slot]));
  return bytes_of(node->type) == (gs_elements[node->element].size > 4 ? 8 : 4);
}

gs_node *gs_gathered_place(const gs_group_plan *plan, const gs_node *node, int64_t *displacement) {
  gs_node *place = gs_operand(node, 0);
  *displacement = 0;
  if (node->op != GS_OP_LOAD || place->op != GS_OP_ADD) return place;
  gs_node *base = gs_operand(place, 0), *added = gs_operand(place, 1);
  if (!gs_is_constant(added) || added->integer < 0 || base->range.least < 0 ||
      base->type == GS_I64 || !gs_varies(plan, base))
    return place;
  *displacement = added->integer;
  return base;
}

static bool is_mask(const gs_group_plan *plan, const gs_node *node) {
  if (node->op != GS_OP_NOT && node->op != GS_OP_AND && node->op != GS_OP_OR) return false;
  GS_EACH(operand, node->operands)
    if (gs_varies(plan, *operand) && !gs_group_node_of(plan, *operand)->is_mask) return false;
  return gs_varies(plan, node);
}

static gs_stage_kind kind_of(const gs_group_plan *plan, const gs_node *node) {
  if (gs_group_node_of(plan, node)->is_mask || gs_is_gathered(plan, node)) return GS_STAGE_WHOLE;
  if (node->op == GS_OP_REDUCE)
    return gs_takes_whole_groups(&plan->program->reducers.items[node->slot]) ? GS_STAGE_WHOLE
                                                                             : GS_STAGE_SERIAL;
  if (node->op == GS_OP_STORE || node->op == GS_OP_CLAIM || is_logging(node))
    return GS_STAGE_SERIAL;
  if (gs_is_list_access(node))
    return gs_varies(plan, gs_operand(node, 0)) ? GS_STAGE_SERIAL : GS_STAGE_VECTOR;
  if (!gs_varies(plan, node) || is_draw(node) || node->op == GS_OP_CHECK ||
      gs_group_math_of(node->op) != GS_GROUP_MATH_NONE || gs_divides_narrowly(node))
    return GS_STAGE_WHOLE;
  switch (node->op) {
  case GS_OP_LOAD:
  case GS_OP_LOOKUP:
  case GS_OP_LOG10:
  case GS_OP_GAMMA:
  case GS_OP_DIGAMMA:
  case GS_OP_LGAMMA: return GS_STAGE_SERIAL;
  case GS_OP_FLOOR_DIV:
  case GS_OP_MOD:
  case GS_OP_REM: return is_simple_division(node) ? GS_STAGE_VECTOR : GS_STAGE_SERIAL;
  default:
    if (node->type == GS_BOOL && !node->is_plain && node->operands.count == 2 &&
        gs_is_float(gs_operand(node, 0)->type) != gs_is_float(gs_operand(node, 1)->type))
      return GS_STAGE_SERIAL;
    return converts_wide_integer(node) ? GS_STAGE_SERIAL : GS_STAGE_VECTOR;
  }
}

static int later(int a, int b) {
  return a > b ? a : b;
}

static int next_stage(int earliest, gs_stage_kind kind) {
  return earliest + ((int)kind + GS_STAGE_KINDS - earliest % GS_STAGE_KINDS) % GS_STAGE_KINDS;
}

static void set_stage(planner *p, const gs_node *node, int stage) {
  gs_group_node_of(&p->plan, node)->stage = stage;
  p->last = later(p->last, stage);
  GS_EACH(operand, node->operands) {
    const gs_node *read = gs_is_gathered(&p->plan, node)
                              ? gs_gathered_place(&p->plan, node, &(int64_t){0})
                              : *operand;
    gs_group_node *facts = gs_group_node_of(&p->plan, read);
    facts->is_kept |= facts->stage != stage || (facts->varies && stage % GS_STAGE_KINDS == 0);
  }
}

// As early as its operands allow. Checks, draws and accesses to lists each keep their order, and
// nothing that a check may guard moves above it. Nor does a check move above a print.
static void place(planner *p, const gs_node *node) {
  bool is_harmless = gs_has_flag(node, GS_IS_PURE) && !gs_has_flag(node, GS_IS_GUARDED);
  int earliest = is_harmless || is_draw(node) ? p->first : later(p->first, p->latest_check);
  if (is_draw(node)) earliest = later(earliest, p->latest_draw);
  if (gs_is_list_access(node)) earliest = later(earliest, p->latest_list_access);
  if (node->op == GS_OP_REDUCE || node->op == GS_OP_STORE || is_logging(node))
    earliest = later(earliest, p->last);
  GS_EACH(operand, node->operands)
    earliest = later(earliest, gs_group_node_of(&p->plan, *operand)->stage);
  gs_group_node_of(&p->plan, node)->is_mask = is_mask(&p->plan, node);
  int stage = next_stage(earliest, kind_of(&p->plan, node));
  set_stage(p, node, stage);
  if (node->op == GS_OP_CHECK || is_logging(node)) p->latest_check = stage;
  if (is_draw(node)) p->latest_draw = stage;
  if (gs_is_list_access(node)) p->latest_list_access = stage;
}

const gs_nodes *gs_assigned_by(const gs_node *node) {
  static const gs_nodes none = {0};
  return node->op == GS_OP_JUMP   ? &node->target->joined
         : node->op == GS_OP_LOOP ? &node->joined
                                  : &none;
}

static void plan_joined_masks(planner *p, const gs_node *node) {
  GS_EACH(joined, node->joined)
    gs_group_node_of(&p->plan, *joined)->is_mask =
        (*joined)->type == GS_BOOL && gs_varies(&p->plan, *joined);
  const gs_nodes *assigned = gs_assigned_by(node);
  for (int i = 0; i < assigned->count; i++)
    if (gs_group_node_of(&p->plan, assigned->items[i])->is_mask)
      gs_group_node_of(&p->plan, gs_operand(node, i))->is_kept = true;
}

// A JUMP or LOOP sets its JOINED values in the last loop before it, and masks after that loop.
// Stage 0 is that of all JOINED values and leaves.
static void place_all(planner *p, const gs_region *region) {
  GS_IR_EACH(at, region) {
    const gs_node *node = *at;
    if (!gs_is_control(node)) {
      place(p, node);
      continue;
    }
    plan_joined_masks(p, node);
    bool assigns = node->op == GS_OP_JUMP || node->op == GS_OP_LOOP;
    set_stage(p, node,
              assigns ? next_stage(p->last, GS_STAGE_VECTOR)
                      : next_stage(p->last + 1, GS_STAGE_WHOLE));
    p->first = p->last = next_stage(p->last + 1, GS_STAGE_WHOLE);
    if (node->body) place_all(p, node->body);
  }
}

gs_group_plan gs_plan_group_with(gs_program *program, int walk, gs_nodes varying) {
  gs_context *context = program->context;
  planner p = {.plan = {program, GS_NEW_ARRAY(context, gs_group_node, program->node_count),
                        program->node_count},
               .loop_depths = GS_NEW_ARRAY(context, int, program->node_count),
               .has_changed = true,
               .first = GS_STAGE_KINDS,
               .last = GS_STAGE_KINDS};
  if (walk >= 0) {
    p.plan.walk_exit = program->body->nodes.items[walk];
    p.plan.walk = p.plan.walk_exit->body->nodes.items[0];
  }
  GS_EACH(value, varying) set_varying(&p, *value);
  gs_ir_collect_jumps(context, program->body);
  while (p.has_changed) {
    p.has_changed = false;
    mark_varying(&p, program->body, NULL);
  }
  place_all(&p, program->body);
  return p.plan;
}

gs_group_plan gs_plan_group(gs_program *program, int walk) {
  return gs_plan_group_with(program, walk, (gs_nodes){0});
}
