// A cell has one owner if its indices reveal the row and the lane of whichever sample uses it.
//
// An index is a sum of terms. The terms that all accesses share are like the digits of a number:
// one whose step is larger than the spread of all that is smaller can be read off the sum. And a
// quotient and a remainder that are both revealed reveal their dividend.
#include "codegen/passes/ownership.h"

#include <stdlib.h>

// With steps this small, sums could wrap around to one cell only for rows 2^32 and more apart.
static const int64_t LARGEST_STEP = (int64_t)1 << 32;
enum { MOST_VISITS = 64 }; // for one expression, whose parts may be shared many times over

typedef struct term {
  gs_node *node;
  __int128 step;
} term;

typedef struct sum {
  GS_LIST(term) terms;
  __int128 constant;
} sum;

// A term that all accesses have, and the node that it is in each.
typedef struct digit {
  gs_nodes nodes;
  __int128 step;
} digit;

typedef struct interval {
  __int128 least, greatest;
} interval;

typedef struct prover {
  gs_context *context;
  GS_LIST(gs_nodes) revealed;
} prover;

static bool are_alike(const gs_node *a, const gs_node *b, bool may_vary, int *visits) {
  if (++*visits > MOST_VISITS) return false;
  if (gs_has_flag(a, GS_IS_LEAF))
    return a == b && (may_vary || gs_is_constant(a) || a->op == GS_OP_PARAM);
  if (a->op != b->op || a->type != b->type || !gs_has_flag(a, GS_IS_PURE)) return false;
  if (a->op != GS_OP_TO_INT && a->slot != b->slot) return false;
  for (int i = 0; i < a->operands.count; i++)
    if (!are_alike(gs_operand(a, i), gs_operand(b, i), may_vary, visits)) return false;
  return true;
}

bool gs_are_same_in_all_samples(const gs_node *a, const gs_node *b) {
  return are_alike(a, b, false, &(int){0});
}

static bool are_same_in_one_sample(const gs_node *a, const gs_node *b) {
  return are_alike(a, b, true, &(int){0});
}

static __int128 magnitude(__int128 value) {
  return value < 0 ? -value : value;
}

// 0 unless the node multiplies by a constant.
static __int128 factor_of(const gs_node *node) {
  if (node->op == GS_OP_NEG) return -1;
  if (node->op == GS_OP_BARRIER) return 1;
  if (node->operands.count != 2 || !gs_is_constant(gs_operand(node, 1))) return 0;
  int64_t by = gs_operand(node, 1)->integer;
  if (node->op == GS_OP_SHL && by >= 0 && by < 63) return (int64_t)1 << by;
  return node->op == GS_OP_MUL ? by : 0;
}

static term *find_term(const sum *s, const gs_node *node) {
  GS_EACH(own, s->terms)
    if (are_same_in_one_sample(own->node, node)) return own;
  return NULL;
}

static void add_terms(gs_context *context, sum *s, gs_node *node, __int128 step, int *visits) {
  bool may_split = ++*visits <= MOST_VISITS;
  __int128 scaled = step * factor_of(node);
  if (gs_is_constant(node)) {
    s->constant += step * node->integer;
  } else if (may_split && (node->op == GS_OP_ADD || node->op == GS_OP_SUB)) {
    add_terms(context, s, gs_operand(node, 0), step, visits);
    add_terms(context, s, gs_operand(node, 1), node->op == GS_OP_ADD ? step : -step, visits);
  } else if (may_split && scaled && magnitude(scaled) <= LARGEST_STEP) {
    add_terms(context, s, gs_operand(node, 0), scaled, visits);
  } else if (find_term(s, node)) {
    find_term(s, node)->step += step;
  } else {
    GS_PUSH(context, s->terms, (term){node, step});
  }
}

// Takes the term out of all sums, if they all have it. Else the digit has no nodes.
static digit take_shared(gs_context *context, sum *sums, int count, term wanted) {
  digit shared = {.step = magnitude(wanted.step)};
  for (int i = 0; i < count; i++) {
    const term *own = find_term(&sums[i], wanted.node);
    if (!own || own->step != wanted.step) return (digit){0};
    GS_PUSH(context, shared.nodes, own->node);
  }
  for (int i = 0; i < count; i++) find_term(&sums[i], wanted.node)->step = 0;
  return shared;
}

static interval joined(interval a, interval b) {
  return (interval){a.least < b.least ? a.least : b.least,
                    a.greatest > b.greatest ? a.greatest : b.greatest};
}

static interval interval_of_sum(const sum *s) {
  interval all = {s->constant, s->constant};
  GS_EACH(own, s->terms) {
    gs_range range = own->node->range;
    all.least += own->step * (own->step > 0 ? range.least : range.greatest);
    all.greatest += own->step * (own->step > 0 ? range.greatest : range.least);
  }
  return all;
}

static __int128 spread_of_digit(const digit *d) {
  interval all = {INT64_MAX, INT64_MIN};
  GS_EACH(node, d->nodes)
    all = joined(all, (interval){(*node)->range.least, (*node)->range.greatest});
  return d->step * (all.greatest - all.least);
}

static int by_falling_step(const void *a, const void *b) {
  __int128 first = ((const digit *)a)->step, second = ((const digit *)b)->step;
  return (first < second) - (first > second);
}

// `values` has a node for each access, and two accesses to one cell agree on their values.
static void reveal_digits(prover *p, gs_nodes values) {
  sum *sums = GS_NEW_ARRAY(p->context, sum, values.count);
  for (int i = 0; i < values.count; i++)
    add_terms(p->context, &sums[i], values.items[i], 1, &(int){0});
  GS_LIST(digit) digits = {0};
  GS_EACH(own, sums[0].terms) {
    digit shared = take_shared(p->context, sums, values.count, *own);
    if (shared.step && !gs_are_same_in_all_samples(own->node, own->node))
      GS_PUSH(p->context, digits, shared);
  }
  if (digits.count == 0) return;
  qsort(digits.items, (size_t)digits.count, sizeof *digits.items, by_falling_step);
  interval rest = interval_of_sum(&sums[0]);
  for (int i = 1; i < values.count; i++) rest = joined(rest, interval_of_sum(&sums[i]));
  __int128 spread = rest.greatest - rest.least;
  GS_EACH(each, digits) spread += spread_of_digit(each);
  GS_EACH(each, digits) {
    spread -= spread_of_digit(each);
    if (each->step <= spread) return;
    GS_PUSH(p->context, p->revealed, each->nodes);
  }
}

static bool are_quotient_and_remainder(const gs_node *quotient, const gs_node *remainder) {
  if (quotient->operands.count != 2 || remainder->operands.count != 2 ||
      !are_same_in_one_sample(gs_operand(quotient, 0), gs_operand(remainder, 0)))
    return false;
  const gs_node *by = gs_operand(quotient, 1), *modulus = gs_operand(remainder, 1);
  if (quotient->op == GS_OP_FLOOR_DIV)
    return remainder->op == GS_OP_MOD && gs_are_same_in_all_samples(by, modulus);
  return (quotient->op == GS_OP_SAR || quotient->op == GS_OP_SHR) &&
         remainder->op == GS_OP_BIT_AND && gs_is_constant(by) && gs_is_constant(modulus) &&
         by->integer >= 0 && by->integer < 63 &&
         modulus->integer == ((int64_t)1 << by->integer) - 1;
}

static void reveal_dividend(prover *p, gs_nodes quotients) {
  gs_nodes dividends = {0};
  GS_EACH(quotient, quotients) GS_PUSH(p->context, dividends, gs_operand(*quotient, 0));
  reveal_digits(p, dividends);
}

bool gs_cells_have_one_owner(const gs_program *program, const gs_nodes *axes, int rank) {
  prover p = {.context = program->context};
  for (int axis = 0; axis < rank; axis++) reveal_digits(&p, axes[axis]);
  bool has_row = false, has_lane = program->lanes == 1;
  for (int i = 0; i < p.revealed.count && i < MOST_VISITS; i++) {
    const gs_node *latest = p.revealed.items[i].items[0];
    has_row |= latest->op == GS_OP_ROW;
    has_lane |= latest->op == GS_OP_LANE;
    for (int j = 0; j < i; j++) {
      const gs_node *earlier = p.revealed.items[j].items[0];
      if (are_quotient_and_remainder(latest, earlier) ||
          are_quotient_and_remainder(earlier, latest))
        reveal_dividend(&p, p.revealed.items[i]);
    }
  }
  return has_row && has_lane;
}
