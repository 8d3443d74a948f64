// Decides whether a loop unrolls, and finds what a real loop carries from turn to turn.
//
// A loop unrolls if it is short, or does no run-time work. Otherwise it stays a loop, unless its
// body cannot be compiled without knowing the turn, or indexes a small table of the kernel by it.
// fill.c takes back the unrolling of those that only fill a long list.
#include "codegen/ir/interval.h"
#include "dsl/eval/join.h"

#include <inttypes.h>

enum {
  SHORT_NODES = 8192,
  SMALL_TABLE_TURNS = 64,
  SMALL_TABLE_NODES = 16384,
  NODES_IN_A_DRAW = 100,
  FORCED_NODES = 300000,
  FORCED_OPEN_TURNS = 1024, // for a loop that may never be known to end
  PURE_STEPS = 8000000,
  MOST_ATTEMPTS = 1000,
  ATTEMPTS_TO_SETTLE = 4,
  DEEPEST_KEY = 8,
};

void gs_leave_loop_unless(gs_eval *ev, gs_loop *loop, gs_node *condition) {
  if (!ev->is_live) return;
  if (loop->is_probing && !gs_is_constant(condition) && loop->unroll_budget == 0) {
    loop->gave_up = true;
    ev->is_live = false;
    return;
  }
  gs_jump_if(ev, gs_ir_unary(&ev->builder, GS_OP_NOT, condition), &loop->exit, (gs_values){0});
}

// ---- Unrolling ----

static bool is_worth_going_on(const gs_eval *ev, const gs_loop *loop,
                              const gs_checkpoint *checkpoint, int64_t turns, int64_t steps) {
  const gs_mark *start = &checkpoint->mark;
  int64_t nodes = ev->program->requested - checkpoint->operations;
  bool is_open = loop->turns < 0 && loop->exit.edges.count > 0;
  if (loop->must_unroll) return true;
  if (loop->unroll_budget != FORCED_NODES)
    nodes += NODES_IN_A_DRAW * (int64_t)(ev->draws - checkpoint->draws);
  if (loop->unroll_budget > 0)
    return nodes <= loop->unroll_budget && steps <= PURE_STEPS &&
           !(is_open && turns >= FORCED_OPEN_TURNS);
  if (start->region->nodes.count == start->position)
    return steps <= PURE_STEPS && loop->turns <= PURE_STEPS / (steps / turns + 1);
  return !is_open && loop->turns <= ev->short_turns && turns <= ev->short_turns &&
         nodes <= SHORT_NODES;
}

// Leaves everything as it was if it gives up.
static bool try_to_unroll(gs_eval *ev, gs_loop *loop) {
  gs_checkpoint start = gs_save(ev);
  int64_t first_step = ev->steps;
  loop->first_serial = start.mark.serial;
  loop->rows_array = 0;
  loop->is_probing = true;
  loop->gave_up = false;
  loop->counter_node = NULL;
  for (int64_t turns = 1; ev->is_live && !loop->gave_up; turns++) {
    gs_spend(ev);
    gs_level level = gs_level_of(ev->scratch);
    loop->turn(ev, loop);
    if (!ev->is_live) break;
    gs_release(ev->scratch, level);
    loop->gave_up = !is_worth_going_on(ev, loop, &start, turns, ev->steps - first_step);
  }
  loop->is_probing = false;
  if (loop->gave_up) gs_restore(ev, &start);
  return !loop->gave_up;
}

static bool unroll_unless_filling(gs_eval *ev, gs_loop *loop) {
  gs_checkpoint start = gs_save(ev);
  if (!try_to_unroll(ev, loop)) return false;
  bool is_costly = loop->unroll_budget > 0 || ev->draws > start.draws;
  return loop->must_unroll || !is_costly || gs_roll_if_filling(ev, loop, &start) ||
         try_to_unroll(ev, loop);
}

// ---- Real loops ----

// Evaluates one turn from the state that `head` describes, and returns what the next turn needs.
static gs_join attempt(gs_eval *ev, gs_loop *loop, gs_join *head, bool is_settled) {
  gs_join next = {.ev = ev,
                  .mark = gs_set_mark(ev),
                  .span = loop->span,
                  .first_inner = ev->serial,
                  .is_loop = true,
                  .is_settled = is_settled};
  GS_EACH(cell, head->cells) GS_PUSH(ev->scratch, next.cells, *cell);
  ev->builder.span = loop->span;
  gs_node *node = gs_ir_emit(&ev->builder, GS_OP_LOOP, GS_VOID, NULL, NULL);
  node->is_walk = loop->is_walk;
  node->turns = loop->turns;
  GS_PUSH(ev->scratch, next.edges, (gs_edge){.jump = node, .trail = next.mark.trail});

  // Joining with the head itself keeps shapes from ever shrinking, so the attempts end.
  gs_enter_join(head, node);
  gs_edge from_head = gs_record_edge(ev, NULL);
  GS_PUSH(ev->scratch, next.edges, from_head);
  bool has_counter = loop->counter && loop->counter->value.kind == GS_DYNAMIC;
  loop->counter_node = has_counter ? loop->counter->value.node : NULL;

  ev->builder.region = node->body;
  loop->turn(ev, loop);
  if (ev->is_live) {
    gs_node *again = gs_ir_emit(&ev->builder, GS_OP_JUMP, GS_VOID, NULL, NULL);
    again->target = node;
    gs_edge back = gs_record_edge(ev, again);
    GS_PUSH(ev->scratch, next.edges, back);
  }
  ev->builder.region = next.mark.region;
  gs_undo_to(ev, next.mark.trail);
  gs_find_shapes(&next);
  return next;
}

void gs_make_loop(void *data) {
  gs_eval *ev = data;
  gs_loop *loop = ev->loops;
  ev->builder.span = loop->span;
  gs_mark_labels(ev);
  gs_checkpoint start = gs_save(ev);
  gs_join head = {.ev = ev};
  for (int attempts = 0; attempts < MOST_ATTEMPTS; attempts++) {
    gs_join next = attempt(ev, loop, &head, attempts >= ATTEMPTS_TO_SETTLE);
    if (gs_same_shapes(&head, &next)) {
      gs_connect_edges(&next);
      ev->is_live = false;
      return;
    }
    gs_restore(ev, &start);
    head = next;
  }
  ev->builder.span = loop->span;
  gs_reject(ev, "the variables of this loop change their shape on every turn; a kernel's tables "
                "have a fixed shape");
}

static void note_way_out(gs_node *node, void *can_end) {
  // A block that is still empty has not been closed, and so lies outside the loop.
  bool leaves = node->op == GS_OP_JUMP && node->target->op == GS_OP_BLOCK &&
                node->target->body->nodes.count == 0;
  if (leaves || node->op == GS_OP_FAIL || node->op == GS_OP_CHECK) *(bool *)can_end = true;
}

static void reject_if_endless(gs_eval *ev, const gs_loop *loop) {
  bool can_end = false;
  gs_ir_walk(GS_LAST(ev->builder.region->nodes)->body, note_way_out, &can_end);
  ev->builder.span = loop->span;
  if (!can_end) gs_reject(ev, "this loop never ends");
}

static void loop_or_unroll(gs_eval *ev, gs_loop *loop) {
  gs_checkpoint start = gs_save(ev);
  bool is_loop = gs_protect(ev->context, gs_make_loop, ev);
  const char *error = ev->context->error;
  bool can_unroll = loop->turns != GS_RUN_TIME_TURNS && !ev->is_exhausted;
  if (!is_loop && !can_unroll) gs_rethrow(ev->context);
  if (is_loop && (!can_unroll || loop->unroll_budget == 0)) {
    reject_if_endless(ev, loop);
    return;
  }
  gs_restore(ev, &start);
  if (!is_loop) loop->unroll_budget = FORCED_NODES;
  if (unroll_unless_filling(ev, loop)) return;
  if (is_loop) {
    gs_make_loop(ev);
  } else if (loop->turns < 0) {
    gs_throw(ev->context, "%s", error);
  } else {
    gs_throw(ev->context,
             "%s\n%s: note: this loop would have to be unrolled, but its %" PRId64
             " turns are over the budget for code size",
             error, gs_where(ev, loop->span), loop->turns);
  }
}

void gs_run_loop(gs_eval *ev, gs_loop *loop) {
  if (!ev->is_live) return;
  loop->outer = ev->loops;
  loop->first_step = ev->steps;
  ev->loops = loop;
  if (loop->must_unroll) loop->unroll_budget = FORCED_NODES;
  if (loop->turns == GS_RUN_TIME_TURNS || !unroll_unless_filling(ev, loop))
    loop_or_unroll(ev, loop);
  ev->loops = loop->outer;
}

// ---- Indices that unrolling would make constant ----

static gs_loop *loop_counted_by(const gs_eval *ev, const gs_node *node) {
  gs_loop *loop = ev->loops;
  while (loop && loop->counter_node != node) loop = loop->outer;
  return loop;
}

// Sets the key's range, if it is made of counters and constants alone.
static bool find_range(const gs_eval *ev, gs_node *key, int depth) {
  const gs_loop *loop = loop_counted_by(ev, key);
  if (loop || gs_is_constant(key)) {
    key->range = loop ? loop->bounds : gs_range_of_leaf(ev->program, key);
    return true;
  }
  if (depth == DEEPEST_KEY || key->type != GS_I64 || !gs_has_flag(key, GS_TAKES_INT)) return false;
  GS_EACH(operand, key->operands)
    if (!find_range(ev, *operand, depth + 1)) return false;
  bool is_plain = false;
  key->range = gs_range_of_operation(ev->program, key, &is_plain);
  return true;
}

static void wish_to_unroll(const gs_eval *ev, const gs_node *key, bool grows_table) {
  gs_loop *loop = loop_counted_by(ev, key);
  int budget = grows_table                                ? FORCED_NODES
               : loop && loop->turns <= SMALL_TABLE_TURNS ? SMALL_TABLE_NODES
                                                          : 0;
  if (loop && loop->unroll_budget < budget) loop->unroll_budget = budget;
  GS_EACH(operand, key->operands) wish_to_unroll(ev, *operand, grows_table);
}

void gs_note_local_index(gs_eval *ev, gs_node *key, gs_range extent, bool is_write) {
  if (find_range(ev, key, 0))
    wish_to_unroll(ev, key, is_write && !gs_range_contains(extent, key->range));
}
