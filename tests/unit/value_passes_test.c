// The passes that change what is computed, and in which type or order.
#include "codegen/ir/liveness.h"
#include "tests/unit/ir_sketch.h"

// ---- simplify ----

static void constants_fold_through_a_chain(sketch *s) {
  gs_node *sum = pure(s, GS_OP_ADD, integer(s, 2), integer(s, 3));
  gs_node *result = observe(s, pure(s, GS_OP_FLOOR_DIV, sum, integer(s, -2)));
  finish(s);
  run(s, gs_simplify);
  CHECK(observed(result) == integer(s, -3));
}

static void twins_merge_in_either_order_if_they_commute(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *y = unknown(s, GS_F64);
  gs_node *xy = observe(s, pure(s, GS_OP_MUL, x, y)), *yx = observe(s, pure(s, GS_OP_MUL, y, x));
  observe(s, pure(s, GS_OP_SUB, x, y));
  observe(s, pure(s, GS_OP_SUB, y, x));
  finish(s);
  run(s, gs_simplify);
  CHECK(observed(xy) == observed(yx));
  CHECK_INT(count(s, GS_OP_SUB), 2);
}

// With x infinite, both are NaN.
static void floats_keep_what_only_real_numbers_could_lose(sketch *s) {
  gs_node *x = unknown(s, GS_F64);
  gs_node *product = observe(s, pure(s, GS_OP_MUL, x, real(s, 0)));
  gs_node *difference = observe(s, pure(s, GS_OP_SUB, x, x));
  finish(s);
  run(s, gs_simplify);
  CHECK(!gs_is_constant(observed(product)) && !gs_is_constant(observed(difference)));
}

static void draws_and_loads_of_written_arrays_never_merge(sketch *s) {
  int fixed = new_array(s, 4, false), written = new_array(s, 4, true);
  for (int i = 0; i < 2; i++) {
    observe(s, draw(s));
    observe(s, load(s, fixed, integer(s, 8)));
    observe(s, load(s, written, integer(s, 8)));
  }
  finish(s);
  run(s, gs_simplify);
  CHECK_INT(count(s, GS_OP_UNIFORM), 2);
  CHECK_INT(count(s, GS_OP_LOAD), 1 + 2);
}

static void a_twin_counts_only_where_it_is_sure_to_have_run(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *before = pure(s, GS_OP_EXP, x, NULL);
  gs_node *branch = enter(s, GS_OP_IF, pure(s, GS_OP_LT, x, real(s, 1)));
  gs_node *inside = observe(s, pure(s, GS_OP_EXP, x, NULL));
  observe(s, pure(s, GS_OP_SIN, x, NULL));
  finish(s);
  leave(s, branch);
  observe(s, pure(s, GS_OP_SIN, x, NULL));
  finish(s);
  run(s, gs_simplify);
  CHECK(observed(inside) == before);
  CHECK_INT(count(s, GS_OP_SIN), 2);
}

// ---- remove_dead_code ----

// An unused draw still moves the generator on.
static void unused_values_go_and_effects_stay(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *unused_draw = draw(s);
  pure(s, GS_OP_SIN, pure(s, GS_OP_EXP, load(s, new_array(s, 4, true), integer(s, 0)), NULL), NULL);
  gs_node *condition = pure(s, GS_OP_LT, x, real(s, 1)), *guard = check(s, condition);
  finish(s);
  run(s, gs_remove_dead_code);
  CHECK(is_kept(s, unused_draw) && is_kept(s, condition) && is_kept(s, guard));
  CHECK_INT(all_nodes(s).count, 4);
}

static void a_loop_value_that_only_feeds_itself_goes(sketch *s) {
  gs_node *loop = enter(s, GS_OP_LOOP, real(s, 0));
  GS_PUSH(&s->context, loop->operands, integer(s, 0));
  gs_node *unused = joined(s, loop, GS_F64), *counter = joined(s, loop, GS_I64);
  observe(s, counter);
  gs_node *sum = pure(s, GS_OP_ADD, unused, real(s, 1));
  gs_node *next = pure(s, GS_OP_ADD, counter, integer(s, 1)), *again = jump(s, loop, sum, next);
  run(s, gs_remove_dead_code);
  CHECK(loop->joined.count == 1 && loop->joined.items[0] == counter);
  CHECK(gs_operand(loop, 0) == integer(s, 0) && gs_operand(again, 0) == next);
  CHECK(!is_kept(s, sum));
}

static void stores_stay_only_in_lists_that_are_read(sketch *s) {
  gs_node *stores[2];
  for (int slot = 0; slot < 2; slot++) {
    GS_PUSH(&s->context, s->program.locals, (gs_ir_local){"list", GS_F64, 4});
    stores[slot] = node(s, GS_OP_LOCAL_STORE, GS_VOID, integer(s, 0), real(s, 1));
    stores[slot]->slot = slot;
  }
  observe(s, node(s, GS_OP_LOCAL_LOAD, GS_F64, unknown(s, GS_I64), NULL));
  finish(s);
  run(s, gs_remove_dead_code);
  CHECK(is_kept(s, stores[0]) && !is_kept(s, stores[1]));
}

// ---- apply_ranges ----

static bool is_decided_as(sketch *s, const gs_node *user, bool value) {
  return gs_operand(user, 0) == gs_ir_bool(&s->program, value);
}
static bool is_open(const gs_node *user) {
  return !gs_is_constant(gs_operand(user, 0));
}

static void ranges_decide_checks_up_to_their_very_bounds(sketch *s) {
  gs_node *digit = pure(s, GS_OP_MOD, unknown(s, GS_I64), integer(s, 10));
  gs_node *holds = check(s, pure(s, GS_OP_LE, digit, integer(s, 9)));
  gs_node *may_fail = check(s, pure(s, GS_OP_LT, digit, integer(s, 9)));
  gs_node *follows = check(s, pure(s, GS_OP_LE, digit, integer(s, 8)));
  gs_node *fails = check(s, pure(s, GS_OP_LT, digit, integer(s, 0)));
  finish(s);
  run(s, gs_apply_ranges);
  CHECK(is_decided_as(s, holds, true) && is_open(may_fail));
  CHECK(is_decided_as(s, follows, true) && is_decided_as(s, fails, false));
}

// NaN fails both x < 1 and 0 <= x.
static void a_failed_comparison_leaves_room_for_nan(sketch *s) {
  gs_node *x = unknown(s, GS_F64);
  gs_node *branch = enter(s, GS_OP_IF, pure(s, GS_OP_LT, x, real(s, 1)));
  gs_node *inside = check(s, pure(s, GS_OP_LT, x, real(s, 2)));
  finish(s);
  leave(s, branch);
  gs_node *after = check(s, pure(s, GS_OP_LE, real(s, 0.5), x));
  finish(s);
  run(s, gs_apply_ranges);
  CHECK(is_decided_as(s, inside, true) && is_open(after));
}

static void a_sum_that_may_wrap_around_has_no_sign(sketch *s) {
  gs_node *n = unknown(s, GS_I64);
  check(s, pure(s, GS_OP_LE, integer(s, 0), n));
  gs_node *sum = pure(s, GS_OP_ADD, n, integer(s, 1));
  gs_node *is_positive = check(s, pure(s, GS_OP_LT, integer(s, 0), sum));
  finish(s);
  run(s, gs_apply_ranges);
  CHECK(is_open(is_positive));
}

// i goes from 0 to 99.
static void a_counter_stays_within_its_loop_bounds(sketch *s) {
  gs_node *block = enter(s, GS_OP_BLOCK, NULL), *loop = enter(s, GS_OP_LOOP, integer(s, 0));
  gs_node *i = joined(s, loop, GS_I64);
  jump_if(s, pure(s, GS_OP_LE, integer(s, 100), i), block, NULL);
  gs_node *from_zero = check(s, pure(s, GS_OP_LE, integer(s, 0), i));
  gs_node *to_99 = check(s, pure(s, GS_OP_LE, i, integer(s, 99)));
  gs_node *to_98 = check(s, pure(s, GS_OP_LE, i, integer(s, 98)));
  jump(s, loop, pure(s, GS_OP_ADD, i, integer(s, 1)), NULL);
  leave(s, block);
  finish(s);
  run(s, gs_apply_ranges);
  CHECK(is_decided_as(s, from_zero, true) && is_decided_as(s, to_99, true) && is_open(to_98));
}

// ---- narrow ----

static void integers_get_the_narrowest_type_that_holds_them(sketch *s) {
  gs_node *n = unknown(s, GS_I64);
  gs_node *bits31 = pure(s, GS_OP_BIT_AND, n, integer(s, INT32_MAX));
  gs_node *bits32 = pure(s, GS_OP_ADD, bits31, integer(s, 1));
  gs_node *negative = pure(s, GS_OP_SUB, integer(s, -1), bits31);
  gs_node *too_negative = pure(s, GS_OP_SUB, integer(s, -2), bits31);
  gs_node *bits33 = pure(s, GS_OP_ADD, bits32, bits32);
  finish(s);
  run(s, gs_narrow);
  CHECK(bits31->type == GS_I32 && bits32->type == GS_U32 && negative->type == GS_I32);
  CHECK(too_negative->type == GS_I64 && bits33->type == GS_I64);
  CHECK_INT(bits31->work_type, GS_I64); // its operand is wide
}

// ---- order ----

// All terms first, then their sum. Returns the last addition.
static gs_node *sum_of_sines(sketch *s, int terms) {
  gs_node *x = unknown(s, GS_F64), **sines = GS_NEW_ARRAY(&s->context, gs_node *, terms);
  for (int i = 0; i < terms; i++)
    sines[i] = pure(s, GS_OP_SIN, pure(s, GS_OP_ADD, x, real(s, i + 1)), NULL);
  gs_node *sum = sines[0];
  for (int i = 1; i < terms; i++) sum = pure(s, GS_OP_ADD, sum, sines[i]);
  return sum;
}

static int peak_words(sketch *s) {
  return gs_find_liveness(&s->program, s->program.body).peak_words;
}

// The best order holds the sum so far and one term, and at most the next value beside them.
static void a_long_sum_takes_each_term_when_it_needs_it(sketch *s) {
  enum { TERMS = 100 };
  gs_node *first_draw = draw(s), *sum = sum_of_sines(s, TERMS), *result = observe(s, sum);
  finish(s);
  int size = all_nodes(s).count;
  CHECK(peak_words(s) >= 2 * TERMS);
  run(s, gs_order);
  CHECK(peak_words(s) <= 2 * 3);
  CHECK(all_nodes(s).count == size && observed(result) == sum);
  CHECK(position(s, first_draw) == 0 && position(s, result) == size - 2);
}

static void a_sum_that_fits_the_registers_keeps_its_order(sketch *s) {
  observe(s, sum_of_sines(s, GS_FEW_WORDS / 2 - 2));
  finish(s);
  gs_nodes before = all_nodes(s);
  run(s, gs_order);
  for (int i = 0; i < before.count; i++) CHECK_INT(position(s, before.items[i]), i);
}

// ---- fuse ----

// The value of arithmetic on three unknowns, which are 2, 3 and 5.
static double value_with(const gs_node *node, gs_node *const unknowns[3]) {
  for (int i = 0; i < 3; i++)
    if (node == unknowns[i]) return (double[]){2, 3, 5}[i];
  double a = value_with(gs_operand(node, 0), unknowns);
  double last = value_with(GS_LAST(node->operands), unknowns);
  return node->op == GS_OP_FMA ? a * value_with(gs_operand(node, 1), unknowns) + last
                               : gs_op_evaluate_float(node->op, a, last);
}

static void products_are_fused_under_fast_math_if_registers_are_short(sketch *s) {
  gs_node *x[] = {unknown(s, GS_F64), unknown(s, GS_F64), unknown(s, GS_F64)};
  gs_node *product = pure(s, GS_OP_MUL, x[0], x[1]), *negative = pure(s, GS_OP_NEG, product, NULL);
  gs_node *sums[] = {pure(s, GS_OP_ADD, product, x[2]), pure(s, GS_OP_SUB, product, x[2]),
                     pure(s, GS_OP_SUB, x[2], product), pure(s, GS_OP_SUB, negative, x[2])};
  const double expected[] = {11, 1, -1, -11};
  for (int i = 0; i < GS_COUNT(sums); i++) observe(s, sums[i]);
  observe(s, sum_of_sines(s, GS_FEW_WORDS + 1));
  finish(s);
  run(s, gs_fuse);
  CHECK(sums[0]->op == GS_OP_ADD);
  s->program.fast_math = true;
  run(s, gs_fuse);
  for (int i = 0; i < GS_COUNT(sums); i++)
    CHECK(sums[i]->op == GS_OP_FMA && value_with(sums[i], x) == expected[i]);
}

// ---- coarsen_draws ----

static void a_draw_is_coarse_only_if_no_use_shows_its_low_bits(sketch *s) {
  s->program.real = GS_F32;
  gs_node *centred = draw(s), *angle = draw(s), *logged = draw(s), *nudged = draw(s);
  gs_node *used_twice = draw(s);
  observe(s, pure(s, GS_OP_SUB, centred, real(s, 0.5)));
  observe(s, pure(s, GS_OP_COS, pure(s, GS_OP_MUL, angle, real(s, 6.283)), NULL));
  observe(s, pure(s, GS_OP_LOG, logged, NULL));
  observe(s, pure(s, GS_OP_ADD, nudged, real(s, 1e-6)));
  observe(s, pure(s, GS_OP_SUB, used_twice, real(s, 0.5)));
  observe(s, used_twice);
  finish(s);
  run(s, gs_coarsen_draws);
  CHECK(centred->slot == GS_DRAW_WHOLE && angle->slot == GS_DRAW_WHOLE);
  s->program.fast_math = true;
  run(s, gs_coarsen_draws);
  CHECK(centred->slot == GS_DRAW_COARSE && angle->slot == GS_DRAW_COARSE);
  CHECK(logged->slot == GS_DRAW_WHOLE && nudged->slot == GS_DRAW_WHOLE);
  CHECK(used_twice->slot == GS_DRAW_WHOLE);
}

// ---- stream ----

static gs_node *load_by_row(sketch *s, int array) {
  gs_node *loaded = load(s, array, pure(s, GS_OP_MUL, row(s), integer(s, 8)));
  loaded->is_streamed = true;
  return observe(s, loaded);
}

static void loads_by_row_become_fetches_that_limit_the_rows(sketch *s) {
  int long_array = new_array(s, 500, false), short_array = new_array(s, 70, false);
  gs_node *first = load_by_row(s, long_array), *again = load_by_row(s, long_array);
  gs_node *other = load_by_row(s, short_array);
  gs_node *anywhere = observe(s, load(s, new_array(s, 3, false), unknown(s, GS_I64)));
  finish(s);
  gs_stream(&s->program);
  verify(s);
  CHECK(observed(first)->op == GS_OP_FETCHED && observed(again) == observed(first));
  CHECK_INT(s->program.fetches.count, 2);
  CHECK_INT(s->program.fetches.items[observed(other)->slot]->slot, short_array);
  CHECK_INT(observed(anywhere)->op, GS_OP_LOAD);
  CHECK_INT(s->program.row_limit, 70);
}

static void a_sample_that_reads_a_written_array_does_not_stream(sketch *s) {
  gs_node *result = load_by_row(s, new_array(s, 70, false));
  observe(s, load(s, new_array(s, 3, true), integer(s, 0)));
  finish(s);
  gs_stream(&s->program);
  CHECK(observed(result)->op == GS_OP_LOAD && s->program.row_limit == GS_MAX_ROWS);
}

int main(void) {
  const sketch_test tests[] = {
      constants_fold_through_a_chain,
      twins_merge_in_either_order_if_they_commute,
      floats_keep_what_only_real_numbers_could_lose,
      draws_and_loads_of_written_arrays_never_merge,
      a_twin_counts_only_where_it_is_sure_to_have_run,
      unused_values_go_and_effects_stay,
      a_loop_value_that_only_feeds_itself_goes,
      stores_stay_only_in_lists_that_are_read,
      ranges_decide_checks_up_to_their_very_bounds,
      a_failed_comparison_leaves_room_for_nan,
      a_sum_that_may_wrap_around_has_no_sign,
      a_counter_stays_within_its_loop_bounds,
      integers_get_the_narrowest_type_that_holds_them,
      a_long_sum_takes_each_term_when_it_needs_it,
      a_sum_that_fits_the_registers_keeps_its_order,
      products_are_fused_under_fast_math_if_registers_are_short,
      a_draw_is_coarse_only_if_no_use_shows_its_low_bits,
      loads_by_row_become_fetches_that_limit_the_rows,
      a_sample_that_reads_a_written_array_does_not_stream,
  };
  run_tests(tests, GS_COUNT(tests));
  return 0;
}
