// Refuses a program whose derivatives would miss something.
//
// A *step* is an operation that is not continuous in a named param, such as a comparison. All that
// follows from one *jumps*: values computed from it, and values joined after a branch on it. That
// is an error once it reaches a derivative's reducer or an array. A branch of which one side always
// fails decides nothing about the samples that count.
#include "codegen/ir/slopes.h"
#include "codegen/passes/dependence.h"

#include <math.h>

typedef struct analysis {
  gs_program *program;
  const gs_dependence *dependence;
  // By id: the step that makes a value jump, or that decides how many turns a LOOP makes.
  const gs_node **steps;
  const gs_node **local_steps;
  bool *goes_on; // by id: the code after a BLOCK, or on both sides of an IF, may not fail
  bool has_grown;

  // A BLOCK or LOOP has its `mark` set while paths inside it have parted at `parting`.
  int parted_count;
  const gs_node *parting;
} analysis;

GS_PRINTF(3)
static _Noreturn void refuse(const gs_program *program, const gs_node *node, const char *format,
                             ...) {
  gs_context *context = program->context;
  va_list arguments;
  va_start(arguments, format);
  const char *message = gs_format_list(context, format, arguments);
  va_end(arguments);
  if (!node->span.source) gs_throw(context, "%s", message);
  gs_throw(context, "%s: %s%s", gs_span_position(context, node->span), message,
           gs_span_excerpt(context, node->span));
}

static const char *first_name(const gs_program *program, gs_param_set set) {
  return program->derivatives.items[__builtin_ctzll(set)];
}

// ---- Jumps ----

// Returns whether a sample that enters the region may come to its end.
static bool find_ways_on(analysis *a, const gs_region *region) {
  bool goes_on = false;
  for (int i = region->nodes.count - 1; i >= 0; i--) {
    const gs_node *node = region->nodes.items[i];
    if (node->op == GS_OP_IF) {
      bool inside = find_ways_on(a, node->body);
      a->goes_on[node->id] = inside && goes_on;
      goes_on |= inside;
    } else if (node->body) {
      a->goes_on[node->id] = goes_on || node->op == GS_OP_LOOP;
      goes_on = find_ways_on(a, node->body);
    } else if (gs_has_flag(node, GS_IS_FINAL)) {
      goes_on = node->op == GS_OP_JUMP ? a->goes_on[node->target->id] : node->op == GS_OP_RETURN;
    }
  }
  return goes_on;
}

static bool is_infinite(const gs_node *node) {
  return gs_is_constant(node) && gs_is_float(node->type) && isinf(node->number);
}

// No param moves a number to infinity. But it can move the edge of a function's domain, so only the
// library's tests for NaN pass, which guard against overflow or fail.
static bool is_harmless_test(const gs_node *node) {
  if (node->op == GS_OP_IS_FINITE) return node->span.maker != GS_ROLE_MODEL;
  return node->type == GS_BOOL &&
         (is_infinite(gs_operand(node, 0)) || is_infinite(GS_LAST(node->operands)));
}

static bool is_size_of(const gs_node *size, const gs_node *number) {
  return size->op == GS_OP_ABS && gs_operand(size, 0) == number;
}

// Lua has no function for a sign, so people write x / math.abs(x).
static bool is_sign(const gs_node *node) {
  if (node->op != GS_OP_DIV) return false;
  const gs_node *above = gs_operand(node, 0), *below = gs_operand(node, 1);
  return is_size_of(above, below) || is_size_of(below, above);
}

// The params in which the operation itself is not continuous.
static gs_param_set steps_in(const analysis *a, const gs_node *node) {
  if (!gs_has_flag(node, GS_TAKES_FLOAT) && node->op != GS_OP_TO_INT) return 0;
  if (is_harmless_test(node)) return 0;
  if (is_sign(node)) return gs_depends_on(a->dependence, node);
  gs_param_set set = 0;
  for (int i = 0; i < node->operands.count; i++)
    if (!gs_has_slope(node->op, i)) set |= gs_depends_on(a->dependence, gs_operand(node, i));
  return set;
}

static const char *describe_step(gs_context *context, const gs_node *step) {
  if (step->span.maker == GS_ROLE_TOTALS) return "a histogram's bin";
  if (step->type == GS_BOOL) return "a comparison";
  switch (step->op) {
  case GS_OP_TO_INT: return "a conversion to an integer";
  case GS_OP_DIV: return "a sign";
  case GS_OP_MOD:
  case GS_OP_REM: return "a remainder";
  case GS_OP_COPYSIGN: return "the sign of `copysign`";
  default: return gs_format(context, "a `%s`", gs_ops[step->op].name);
  }
}

static _Noreturn void refuse_step(const analysis *a, const gs_node *step) {
  gs_context *context = a->program->context;
  refuse(a->program, step,
         "the param '%s' reaches %s, so the derivative along the path can miss a jump. "
         "Hold the path fixed with gs.detach, and give its log density to ctx:score; "
         "or use math.min, math.max or math.abs, which are continuous",
         first_name(a->program, steps_in(a, step)), describe_step(context, step));
}

static void note_step(analysis *a, const gs_node **place, const gs_node *step) {
  if (*place || !step) return;
  *place = step;
  a->has_grown = true;
}

static const gs_node *step_in_control(const analysis *a) {
  return a->parted_count > 0 ? a->parting : NULL;
}

// `target` is NULL outside all blocks.
static void part_paths(analysis *a, gs_node *target, const gs_node *step) {
  if (!step || (target && target->mark)) return;
  if (a->parted_count++ == 0) a->parting = step;
  if (target) target->mark = true;
}

static const gs_node *step_in_operands(const analysis *a, const gs_node *node) {
  GS_EACH(operand, node->operands)
    if (a->steps[(*operand)->id]) return a->steps[(*operand)->id];
  return NULL;
}

static void pass_to_joined(analysis *a, const gs_node *node, const gs_node *target) {
  for (int i = 0; i < node->operands.count; i++)
    note_step(a, &a->steps[target->joined.items[i]->id], a->steps[gs_operand(node, i)->id]);
}

static void follow_operation(analysis *a, const gs_node *node) {
  const gs_node *step = step_in_operands(a, node);
  if (!step && !gs_has_flag(node, GS_IS_PURE)) step = step_in_control(a);
  if (!step && node->op == GS_OP_LOCAL_LOAD) step = a->local_steps[node->slot];
  if (!step && steps_in(a, node)) step = node;
  if (!step || node->op == GS_OP_DETACH) return;
  if (node->op == GS_OP_STORE ||
      (node->op == GS_OP_REDUCE && a->program->reducers.items[node->slot].is_derivative))
    refuse_step(a, step);
  note_step(a, node->op == GS_OP_LOCAL_STORE ? &a->local_steps[node->slot] : &a->steps[node->id],
            step);
}

static void follow_region(analysis *a, const gs_region *region, gs_node *innermost);

static void follow_target(analysis *a, gs_node *target) {
  target->mark = false;
  pass_to_joined(a, target, target);
  part_paths(a, target, a->steps[target->id]);
  follow_region(a, target->body, target);
  if (!target->mark) return;
  GS_EACH(joined, target->joined) note_step(a, &a->steps[(*joined)->id], a->parting);
  a->parted_count--;
  if (target->op == GS_OP_LOOP) note_step(a, &a->steps[target->id], step_in_control(a));
}

static void follow_region(analysis *a, const gs_region *region, gs_node *innermost) {
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    if (node->op == GS_OP_IF) {
      if (a->goes_on[node->id]) part_paths(a, innermost, step_in_operands(a, node));
      follow_region(a, node->body, innermost);
    } else if (node->body) {
      follow_target(a, node);
    } else if (node->op == GS_OP_JUMP) {
      pass_to_joined(a, node, node->target);
      if (a->goes_on[node->target->id]) part_paths(a, node->target, step_in_control(a));
    } else {
      follow_operation(a, node);
    }
  }
}

static void refuse_jumps(gs_program *program, const gs_dependence *dependence) {
  analysis a = {program,
                dependence,
                GS_NEW_ARRAY(program->scratch, const gs_node *, program->node_count),
                GS_NEW_ARRAY(program->scratch, const gs_node *, program->locals.count),
                GS_NEW_ARRAY(program->scratch, bool, program->node_count),
                .has_grown = true};
  find_ways_on(&a, program->body);
  while (a.has_grown) {
    gs_throw_if_stopped(program->context);
    a.has_grown = false;
    a.parted_count = 0;
    follow_region(&a, program->body, NULL);
  }
}

// ---- Arrays ----

typedef struct survey {
  gs_program *program;
  const gs_dependence *dependence;
  gs_param_set scored;
  const gs_node *state; // a LOAD from an array that the kernel writes
} survey;

static void survey_node(gs_node *node, void *data) {
  survey *s = data;
  if (node->op == GS_OP_SCORE) s->scored |= gs_depends_on(s->dependence, node);
  if (node->op == GS_OP_LOAD && s->program->arrays.items[node->slot].is_written) s->state = node;
  gs_param_set stored =
      node->op == GS_OP_STORE ? gs_depends_on(s->dependence, gs_operand(node, 1)) : 0;
  if (stored)
    refuse(s->program, node,
           "this value depends on the param '%s', but the array '%s' cannot keep its "
           "derivative; if no tally comes from the array, store gs.detach of the value",
           first_name(s->program, stored), s->program->arrays.items[node->slot].result_name);
}

static void refuse_state(gs_program *program, const gs_dependence *dependence) {
  survey s = {.program = program, .dependence = dependence};
  gs_ir_walk(program->body, survey_node, &s);
  if (s.scored && s.state)
    refuse(program, s.state,
           "the array '%s' carries state from launch to launch, but not its score for "
           "the param '%s'; keep the state in the sample, and advance it in `step`",
           program->arrays.items[s.state->slot].result_name, first_name(program, s.scored));
}

// ---- Late scores ----

typedef struct ordering {
  gs_program *program;
  const gs_dependence *dependence;
  const gs_node **adds_before; // by the id of a BLOCK: the add that some jump to it brings
  gs_map seen;                 // the places of scores
} ordering;

// A call in an unrolled loop follows the adds of earlier turns, so only its first copy is checked.
static void check_score(ordering *o, gs_node *score, const gs_node *add) {
  gs_param_set scored = gs_depends_on(o->dependence, score);
  uint64_t place = gs_span_line_key(score->span);
  if (!scored || score->slot != GS_SCORE_OF_MODEL || gs_map_get(&o->seen, place)) return;
  gs_map_put(o->program->scratch, &o->seen, place, score);
  if (add)
    refuse(o->program, score,
           "this score for the param '%s' comes too late for the add at %s. A histogram "
           "or a tally with a shape takes the score so far, so call ctx:score first",
           first_name(o->program, scored), gs_span_position(o->program->context, add->span));
}

// A score with no draw since an `add` is for a draw on which that add may depend.
static void refuse_late_scores(ordering *o, const gs_region *region, const gs_node *add) {
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    if (node->body) refuse_late_scores(o, node->body, add);
    switch (node->op) {
    case GS_OP_UNIFORM:
    case GS_OP_RANDOM_INTEGER: add = NULL; break;
    case GS_OP_REDUCE:
      if (o->program->reducers.items[node->slot].is_derivative) add = node;
      break;
    case GS_OP_JUMP:
      if (add) o->adds_before[node->target->id] = add;
      break;
    case GS_OP_BLOCK: add = o->adds_before[node->id]; break;
    case GS_OP_SCORE: check_score(o, node, add); break;
    default: break;
    }
  }
}

void gs_require_differentiable(gs_program *program, const gs_dependence *dependence) {
  refuse_state(program, dependence);
  refuse_jumps(program, dependence);
  ordering o = {program, dependence,
                .adds_before =
                    GS_NEW_ARRAY(program->scratch, const gs_node *, program->node_count)};
  refuse_late_scores(&o, program->body, NULL);
}
