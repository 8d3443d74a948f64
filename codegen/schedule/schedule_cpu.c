// What the schedule decides for the CPU alone.
#include "codegen/schedule/group.h"
#include "codegen/schedule/schedule.h"

#include <stdlib.h>
#include <string.h>

enum {
  MOST_PRIVATE_BYTES = 128 * 1024,
  MOST_REPLICATED_BYTES = 8 << 20, // in all copies
  MOST_COPIES = 32,
  // The C compiler's time grows faster than the code, and a group's arrays lie on the stack.
  MOST_GROUPED_NODES = 12000,
  MOST_GROUPED_STAGES = 400,
  MOST_GROUPED_ARRAYS = 2048,
  MOST_GROUPED_LIST_ITEMS = 1024,
  MOST_NODES_IN_DOUBT = 2000, // longer kernels are not compiled twice for their branches alone
  GUESSED_TURNS = 8,
  // In the unit of gs_group_cost.
  GROUP_OVERHEAD = 60,
  GUESSED_MISPREDICTION = 5,
};
static const double LEAST_GAIN = 1.25, CLEAR_GAIN = 2;

void gs_place_on_cpu(gs_ir_reducer *reducer) {
  bool may_copy = reducer->layout != GS_LAYOUT_GLOBAL && !reducer->is_per_segment;
  int64_t bytes = gs_reducer_bytes(reducer);
  bool is_private = may_copy && bytes <= MOST_PRIVATE_BYTES;
  reducer->layout = is_private ? GS_LAYOUT_PRIVATE : GS_LAYOUT_REPLICATED;
  reducer->copies = !is_private;
  // Blocks that run at the same time then seldom fight over a cache line.
  while (may_copy && !is_private && reducer->copies < MOST_COPIES &&
         bytes <= MOST_REPLICATED_BYTES / 2 / reducer->copies)
    reducer->copies *= 2;
}

typedef struct survey {
  gs_group_plan plan;
  int nodes, stages, arrays;
  gs_map seen_stages;
  bool reads_own_writes, notes_nans, has_loop, has_divergent_loop, has_uneven_walk;
} survey;

static void survey_node(gs_node *node, void *data) {
  survey *s = data;
  const gs_program *program = s->plan.program;
  const gs_group_node *facts = gs_group_node_of(&s->plan, node);
  s->nodes++;
  s->arrays += node->joined.count + (facts->varies && facts->is_kept);
  s->stages += !gs_map_get(&s->seen_stages, facts->stage);
  gs_map_put(program->context, &s->seen_stages, facts->stage, node);
  s->reads_own_writes |= node->op == GS_OP_LOAD && program->arrays.items[node->slot].is_written;
  s->notes_nans |= node->op == GS_OP_TRAP_NAN;
  s->has_loop |= node->op == GS_OP_LOOP;
  s->has_divergent_loop |= node->op == GS_OP_LOOP && facts->is_divergent;
  s->has_uneven_walk |= node->is_walk && facts->ends_unevenly;
}

static survey survey_of(gs_program *program, int walk) {
  survey s = {.plan = gs_plan_group(program, walk)};
  gs_ir_walk(program->body, survey_node, &s);
  return s;
}

typedef struct estimate {
  double single, grouped;
  double share; // of the lanes that each side of a branch gets
} estimate;

static void estimate_region(const gs_group_plan *plan, const gs_region *region, double turns,
                            double lanes, estimate *total) {
  GS_IR_EACH(at, region) {
    const gs_node *node = *at;
    gs_group_cost cost = gs_group_cost_of(plan, node);
    for (int i = 0; i < gs_assigned_by(node)->count; i++)
      if (gs_operand(node, i)->op != GS_OP_JOINED)
        cost.group += gs_cost_of_copy(gs_operand(node, i));
    if (node->op == GS_OP_IF && gs_varies(plan, node)) cost.single += GUESSED_MISPREDICTION;
    total->single += turns * lanes * cost.single;
    total->grouped += turns * (lanes * cost.lane + (lanes < 1 ? lanes : 1) * cost.group);
    if (node->op == GS_OP_IF && gs_varies(plan, node)) lanes *= total->share;
    if (node->body)
      estimate_region(plan, node->body, node->op == GS_OP_LOOP ? turns * GUESSED_TURNS : turns,
                      lanes, total);
  }
}

static double gain_of_groups(const gs_group_plan *plan, double share) {
  estimate total = {.share = share};
  estimate_region(plan, plan->program->body, 1, GS_GROUP_LANES, &total);
  if (plan->walk) {
    gs_group_cost refill = gs_cost_of_refill(plan);
    total.single += GS_GROUP_LANES * refill.single;
    total.grouped += refill.group + GS_GROUP_LANES * refill.lane;
  }
  return total.single / (total.grouped + GROUP_OVERHEAD);
}

static const char *why_groups_cannot_run(const survey *s) {
  int list_items = 0;
  GS_EACH(list, s->plan.program->locals) list_items += list->length;
  // After a failure some samples run a second time, and must then do the same.
  if (s->reads_own_writes) return "the model reads an array that it also writes";
  if (s->plan.program->functions.count > 0) return "the model calls a function of gs.noinline";
  if (list_items > MOST_GROUPED_LIST_ITEMS) return "the model's lists and stacks are too long";
  if (s->notes_nans || s->nodes > MOST_GROUPED_NODES || s->stages > MOST_GROUPED_STAGES ||
      s->arrays > MOST_GROUPED_ARRAYS)
    return "the kernel is too long to compile for groups";
  return NULL;
}

static const char *why_groups_would_not_pay(const survey *s) {
  if (gain_of_groups(&s->plan, 1) < LEAST_GAIN)
    return "too much of its work, such as loads and stores, would go lane by lane";
  return NULL;
}

typedef enum simd_mode { SIMD_AUTO, SIMD_ALWAYS, SIMD_NEVER, SIMD_MODES } simd_mode;

static simd_mode read_mode(gs_context *context) {
  static const char *const names[SIMD_MODES] = {"auto", "always", "never"};
  const char *given = getenv("GPUSIM_SIMD");
  if (!given || !*given) return SIMD_AUTO;
  for (simd_mode mode = 0; mode < SIMD_MODES; mode++)
    if (strcmp(given, names[mode]) == 0) return mode;
  gs_throw(context, "GPUSIM_SIMD must be auto, always or never, not '%s'", given);
}

void gs_schedule_on_cpu(gs_program *program, gs_schedule *schedule, gs_knobs knobs) {
  simd_mode mode = read_mode(program->context);
  const char *refusal = mode == SIMD_NEVER ? "GPUSIM_SIMD is never" : "its tuning says so";
  if (mode == SIMD_AUTO && knobs.simd) mode = knobs.simd > 0 ? SIMD_ALWAYS : SIMD_NEVER;
  survey s = survey_of(program, -1);
  bool refills = s.has_uneven_walk && schedule->walk >= 0;
  if (refills) s = survey_of(program, schedule->walk);
  const char *obstacle = mode == SIMD_NEVER ? refusal : why_groups_cannot_run(&s);
  if (!obstacle && mode == SIMD_AUTO) obstacle = why_groups_would_not_pay(&s);
  if (obstacle) {
    schedule->vector_lanes = 1;
    schedule->runs_singly = true;
    schedule->simd_note = gs_format(program->context, "SIMD: no, since %s.", obstacle);
    return;
  }
  schedule->vector_lanes = GS_GROUP_LANES;
  if (refills) {
    schedule->refills_groups = schedule->runs_singly = true;
    schedule->weighs_groups = mode == SIMD_AUTO;
    schedule->simd_note = mode == SIMD_AUTO
                              ? "SIMD: yes, in 32 lanes that refill, unless too many prove idle."
                              : "SIMD: yes, in 32 lanes that refill.";
    return;
  }
  schedule->simd_note = "SIMD: yes, in groups of 32 samples.";
  schedule->runs_singly = program->has_segments; // which may have few rows
  if (mode == SIMD_ALWAYS) return;
  double with_even_branches = gain_of_groups(&s.plan, 0.5);
  bool is_in_doubt = with_even_branches < gain_of_groups(&s.plan, 1) &&
                     with_even_branches < CLEAR_GAIN && s.nodes <= MOST_NODES_IN_DOUBT;
  schedule->weighs_groups = s.has_divergent_loop || is_in_doubt;
  // Samples that take long may be too few to give each thread a group.
  schedule->runs_singly |= schedule->weighs_groups || s.has_loop;
  if (schedule->weighs_groups)
    schedule->simd_note = "SIMD: yes, in groups of 32 samples, unless too many lanes prove idle.";
}
