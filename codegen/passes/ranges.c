// Range analysis, and the two passes that rest on it.
//
// A node's range is sharpened wherever a condition on it is known, and restored when that part of
// the program is left. Loops are run until the ranges of their joined values stop growing.
#include "codegen/ir/interval.h"
#include "codegen/passes/passes.h"

#include <math.h>

typedef struct saved_range {
  gs_node *node;
  gs_range range;
} saved_range;

typedef struct analysis {
  gs_program *program;
  GS_LIST(saved_range) sharpened;
  gs_range *incoming; // by id: what the jumps so far pass to a JOINED value
  bool *is_reached;   // by id: whether a jump to a BLOCK or LOOP was seen
  int64_t work_left;  // nodes to visit, before loops give up on precision
} analysis;

// Each level of nested loops multiplies the visits to a node.
enum { LEAST_WORK = 4000000, VISITS_A_NODE = 8, DEEPEST_INFERENCE = 12, MOST_GUESSES = 12 };

static bool is_decided(const gs_node *node) {
  return node->range.least == node->range.greatest;
}

static void restore(analysis *a, int depth) {
  while (a->sharpened.count > depth) {
    saved_range saved = a->sharpened.items[--a->sharpened.count];
    saved.node->range = saved.range;
  }
}

static void sharpen(analysis *a, gs_node *node, gs_range range) {
  bool is_empty = range.least > range.greatest || range.low > range.high;
  if (is_empty || gs_is_constant(node)) return;
  GS_PUSH(a->program->scratch, a->sharpened, (saved_range){node, node->range});
  node->range = range;
}

static void bound_integer(analysis *a, gs_node *node, __int128 least, __int128 greatest) {
  if (least < node->range.least) least = node->range.least;
  if (greatest > node->range.greatest) greatest = node->range.greatest;
  if (least > greatest) return;
  sharpen(a, node, gs_range_of_integers((int64_t)least, (int64_t)greatest));
  // Folding turns (i + 1) - 1 into i, so what is learnt about i + 1 must reach i.
  if (node->op == GS_OP_ADD && node->is_plain && gs_is_constant(gs_operand(node, 1)))
    bound_integer(a, gs_operand(node, 0), least - gs_operand(node, 1)->integer,
                  greatest - gs_operand(node, 1)->integer);
}

static void assume_integer_order(analysis *a, gs_node *low, gs_node *high, bool is_strict) {
  bound_integer(a, low, INT64_MIN, (__int128)high->range.greatest - is_strict);
  bound_integer(a, high, (__int128)low->range.least + is_strict, INT64_MAX);
}

// Near zero a GPU may flush, so a bound there is loosened instead.
static double just_below(double bound, bool is_strict) {
  if (fabs(bound) < 1e-37) return 1e-37;
  return is_strict ? nextafter(bound, -INFINITY) : bound;
}

static void bound_magnitude(analysis *a, gs_node *node, double most) {
  gs_range range = node->range;
  range.low = fmax(range.low, -most);
  range.high = fmin(range.high, most);
  range.may_be_nan = false;
  sharpen(a, node, range);
}

static void assume_float_order(analysis *a, gs_node *low, gs_node *high, bool is_strict,
                               bool excludes_nan) {
  gs_range below = low->range;
  gs_range above = high->range;
  // A comparison that failed says nothing about one side if the other may be NaN.
  if (excludes_nan || !high->range.may_be_nan)
    below.high = fmin(below.high, just_below(high->range.high, is_strict));
  if (excludes_nan || !low->range.may_be_nan)
    above.low = fmax(above.low, -just_below(-low->range.low, is_strict));
  if (excludes_nan) below.may_be_nan = above.may_be_nan = false;
  sharpen(a, low, below);
  sharpen(a, high, above);
  if (low->op == GS_OP_ABS && excludes_nan) bound_magnitude(a, gs_operand(low, 0), below.high);
}

static void assume_differs(analysis *a, gs_node *node, const gs_node *other) {
  if (!is_decided(other)) return;
  int64_t value = other->range.least;
  if (node->range.least == value) bound_integer(a, node, (__int128)value + 1, INT64_MAX);
  if (node->range.greatest == value) bound_integer(a, node, INT64_MIN, (__int128)value - 1);
}

static void assume_comparison(analysis *a, const gs_node *node, bool holds) {
  gs_node *left = gs_operand(node, 0);
  gs_node *right = gs_operand(node, 1);
  if (gs_is_float(left->type) != gs_is_float(right->type)) return;
  if (node->op != GS_OP_EQ) {
    bool is_strict = (node->op == GS_OP_LT) == holds;
    if (gs_is_float(left->type))
      assume_float_order(a, holds ? left : right, holds ? right : left, is_strict, holds);
    else
      assume_integer_order(a, holds ? left : right, holds ? right : left, is_strict);
  } else if (!gs_is_float(left->type) && holds) {
    assume_integer_order(a, left, right, false);
    assume_integer_order(a, right, left, false);
  } else if (!gs_is_float(left->type)) {
    assume_differs(a, left, right);
    assume_differs(a, right, left);
  }
}

static void assume(analysis *a, gs_node *condition, bool holds, int depth) {
  sharpen(a, condition, gs_range_of_integers(holds, holds));
  if (depth == DEEPEST_INFERENCE) return;
  switch (condition->op) {
  case GS_OP_NOT: assume(a, gs_operand(condition, 0), !holds, depth + 1); break;
  case GS_OP_AND:
  case GS_OP_OR:
    if (holds == (condition->op == GS_OP_AND))
      GS_EACH(part, condition->operands) assume(a, *part, holds, depth + 1);
    break;
  case GS_OP_EQ:
  case GS_OP_LT:
  case GS_OP_LE: assume_comparison(a, condition, holds); break;
  default: break;
  }
}

static gs_range range_if(analysis *a, gs_node *condition, bool holds, const gs_node *value) {
  int depth = a->sharpened.count;
  assume(a, condition, holds, 0);
  gs_range range = value->range;
  restore(a, depth);
  return range;
}

static void analyse_value(analysis *a, gs_node *node) {
  if (node->op == GS_OP_SELECT) {
    gs_node *condition = gs_operand(node, 0);
    node->range = gs_range_join(range_if(a, condition, true, gs_operand(node, 1)),
                                range_if(a, condition, false, gs_operand(node, 2)));
    return;
  }
  node->range = gs_range_of_operation(a->program, node, &node->is_plain);
  if (!gs_has_flag(node, GS_TAKES_INT) || !gs_is_integer(gs_operand(node, 0)->type)) return;
  gs_range all = node->range;
  GS_EACH(operand, node->operands) all = gs_range_join(all, (*operand)->range);
  bool shifts = node->op == GS_OP_SHL || node->op == GS_OP_SHR || node->op == GS_OP_SAR;
  bool needs_width = !node->is_plain || (shifts && gs_operand(node, 1)->range.greatest >= 31);
  node->work_type = needs_width ? GS_I64 : gs_range_type(all);
}

static void note_jump(analysis *a, const gs_node *jump, const gs_node *target) {
  a->work_left -= jump->operands.count;
  for (int i = 0; i < jump->operands.count; i++) {
    gs_range *incoming = &a->incoming[target->joined.items[i]->id];
    gs_range passed = gs_operand(jump, i)->range;
    *incoming = a->is_reached[target->id] ? gs_range_join(*incoming, passed) : passed;
  }
  a->is_reached[target->id] = true;
}

static gs_range widened(const gs_node *joined, gs_range needed) {
  static const int64_t floors[] = {1, 0, -1, -(1 << 30), INT32_MIN, -GS_MAX_ROWS, INT64_MIN};
  static const int64_t ceilings[] = {1, 1 << 30, INT32_MAX, UINT32_MAX, GS_MAX_ROWS, INT64_MAX};
  if (!gs_is_integer(joined->type)) return gs_range_of_type(joined->type);
  gs_range range = joined->range;
  for (int i = 0; range.least > needed.least; i++) range.least = floors[i];
  for (int i = 0; range.greatest < needed.greatest; i++) range.greatest = ceilings[i];
  return range;
}

typedef struct guess {
  gs_range needed, range;
  int visits;
} guess;

static void narrow_guess(gs_node *node, void *data) {
  guess *g = data;
  g->visits++;
  if (node->op != GS_OP_LT && node->op != GS_OP_LE) return;
  GS_EACH(operand, node->operands) {
    if (!gs_is_constant(*operand) || !gs_is_integer((*operand)->type)) continue;
    for (__int128 bound = (__int128)(*operand)->integer - 1; bound - 1 <= (*operand)->integer;
         bound++) {
      if (bound <= g->needed.least && bound > g->range.least) g->range.least = (int64_t)bound;
      if (bound >= g->needed.greatest && bound < g->range.greatest)
        g->range.greatest = (int64_t)bound;
    }
  }
}

// A walk that moves only after it has checked the new place stays within the constants that it
// compares with, so those are tried before wider bounds.
// A float that a loop only ever replaces, and never adds to, settles in the first turns.
static gs_range guessed(analysis *a, const gs_node *loop, const gs_node *joined, gs_range needed,
                        int turn) {
  guess g = {gs_range_join(joined->range, needed), widened(joined, needed), 0};
  if (gs_is_float(joined->type) && turn < (loop->is_walk ? 2 : 1)) return g.needed;
  if (gs_is_integer(joined->type) && loop->is_walk && turn < MOST_GUESSES)
    gs_ir_walk(loop->body, narrow_guess, &g);
  a->work_left -= g.visits;
  return g.range;
}

static void analyse_region(analysis *a, const gs_region *region);

static void analyse_turn(analysis *a, const gs_node *loop) {
  a->is_reached[loop->id] = false;
  note_jump(a, loop, loop);
  analyse_region(a, loop->body);
}

static void analyse_loop(analysis *a, const gs_node *loop) {
  for (int i = 0; i < loop->joined.count; i++)
    loop->joined.items[i]->range = gs_operand(loop, i)->range;
  bool has_grown = true;
  for (int turn = 0; has_grown; turn++) {
    if (a->work_left < 0)
      GS_EACH(joined, loop->joined) (*joined)->range = gs_range_of_type((*joined)->type);
    analyse_turn(a, loop);
    has_grown = false;
    GS_EACH(joined, loop->joined) {
      gs_range needed = a->incoming[(*joined)->id];
      if (gs_range_contains((*joined)->range, needed)) continue;
      (*joined)->range =
          a->work_left > 0 ? guessed(a, loop, *joined, needed, turn) : widened(*joined, needed);
      has_grown = true;
    }
  }
  if (a->work_left < 0) return;
  // Widening overshoots; what the jumps really pass is a bound too.
  GS_EACH(joined, loop->joined) (*joined)->range = a->incoming[(*joined)->id];
  analyse_turn(a, loop);
}

static void analyse_block(analysis *a, const gs_node *block) {
  a->is_reached[block->id] = false;
  analyse_region(a, block->body);
  GS_EACH(joined, block->joined)
    (*joined)->range =
        a->is_reached[block->id] ? a->incoming[(*joined)->id] : gs_range_of_type((*joined)->type);
}

// A condition's range here goes into the node's own, for gs_apply_ranges.
static void analyse_condition(analysis *a, gs_node *node) {
  gs_node *condition = gs_operand(node, 0);
  node->range = condition->range;
  if (node->op == GS_OP_IF) {
    int depth = a->sharpened.count;
    assume(a, condition, true, 0);
    analyse_region(a, node->body);
    restore(a, depth);
  }
  assume(a, condition, node->op != GS_OP_IF, 0);
}

static void analyse_region(analysis *a, const gs_region *region) {
  int depth = a->sharpened.count;
  a->work_left -= region->nodes.count;
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    switch (node->op) {
    case GS_OP_IF:
    case GS_OP_CHECK:
    case GS_OP_ASSUME: analyse_condition(a, node); break;
    case GS_OP_BLOCK: analyse_block(a, node); break;
    case GS_OP_LOOP: analyse_loop(a, node); break;
    case GS_OP_CALL:
      GS_EACH(result, node->joined) (*result)->range = gs_range_of_type((*result)->type);
      break;
    case GS_OP_JUMP: note_jump(a, node, node->target); break;
    default:
      if (node->type != GS_VOID) analyse_value(a, node);
      break;
    }
  }
  restore(a, depth);
}

static void set_leaf_ranges(gs_node *node, void *program) {
  GS_EACH(operand, node->operands)
    if (gs_has_flag(*operand, GS_IS_LEAF)) (*operand)->range = gs_range_of_leaf(program, *operand);
}

void gs_find_ranges(gs_program *program, gs_region *region) {
  analysis a = {.program = program,
                .incoming = GS_NEW_ARRAY(program->scratch, gs_range, program->node_count),
                .is_reached = GS_NEW_ARRAY(program->scratch, bool, program->node_count),
                .work_left = LEAST_WORK + (int64_t)VISITS_A_NODE * program->node_count};
  if (region == program->body) // which has most of the leaves, and is slow to walk
    GS_EACH(leaf, program->leaves) (*leaf)->range = gs_range_of_leaf(program, *leaf);
  else
    gs_ir_walk(region, set_leaf_ranges, program);
  analyse_region(&a, region);
}

static void apply_range(gs_node *node, void *program) {
  gs_ir_update_operands(node);
  bool has_condition = node->op == GS_OP_IF || node->op == GS_OP_CHECK || node->op == GS_OP_ASSUME;
  bool is_boolean = gs_has_flag(node, GS_IS_PURE) && node->type == GS_BOOL;
  if (!(has_condition || is_boolean) || !is_decided(node)) return;
  if (has_condition)
    node->operands.items[0] = gs_ir_bool(program, node->range.least);
  else
    node->replacement = gs_ir_bool(program, node->range.least);
}

void gs_apply_ranges(gs_program *program, gs_region *region) {
  gs_find_ranges(program, region);
  gs_ir_walk(region, apply_range, program);
}

static void narrow_value(gs_node *node) {
  if (gs_is_integer(node->type)) node->type = gs_range_type(node->range);
}

static void narrow_node(gs_node *node, void *unused) {
  (void)unused;
  narrow_value(node);
  GS_EACH(joined, node->joined) narrow_value(*joined);
}

void gs_narrow(gs_program *program, gs_region *region) {
  gs_find_ranges(program, region);
  gs_ir_walk(region, narrow_node, NULL);
}
