// Blocks, with their labels and gotos. The statements that a backward goto repeats become a loop.
#include "dsl/eval/eval.h"

static const gs_values NOTHING = {0};

void gs_execute_jump(gs_eval *ev, const gs_stat *statement) {
  for (gs_label *label = ev->labels; label && label->frame == ev->frame; label = label->outer) {
    bool is_loop_exit = label->statement && label->statement->kind != GS_STAT_LABEL;
    if (statement->kind == GS_STAT_BREAK ? is_loop_exit
                                         : label->statement == statement->as.target) {
      gs_jump(ev, label, NOTHING);
      return;
    }
  }
  gs_reject(ev, "this goto enters the middle of a loop that another goto makes; write that loop "
                "with `while` or `repeat`");
}

static int last_jump_to(const gs_stat *label, gs_block block, int first);

static bool jumps_to(const gs_stat *label, const gs_stat *statement) {
  switch (statement->kind) {
  case GS_STAT_GOTO: return statement->as.target == label;
  case GS_STAT_DO: return last_jump_to(label, statement->as.block, 0) >= 0;
  case GS_STAT_IF:
    return last_jump_to(label, statement->as.branch.then, 0) >= 0 ||
           last_jump_to(label, statement->as.branch.otherwise, 0) >= 0;
  case GS_STAT_WHILE:
  case GS_STAT_REPEAT:
  case GS_STAT_NUMERIC_FOR:
  case GS_STAT_GENERIC_FOR: return last_jump_to(label, statement->as.loop.body, 0) >= 0;
  default: return false;
  }
}

// Below `first` if there is none.
static int last_jump_to(const gs_stat *label, gs_block block, int first) {
  int last = block.count - 1;
  while (last >= first && !jumps_to(label, block.items[last])) last--;
  return last;
}

// The last statement of the loop that begins at this one; its own position if none does.
static int end_of_loop(gs_block block, int start) {
  int end = start;
  for (int i = start; i <= end; i++) {
    int last =
        block.items[i]->kind == GS_STAT_LABEL ? last_jump_to(block.items[i], block, i + 1) : i;
    if (last > end) end = last;
  }
  return end;
}

typedef struct goto_loop {
  gs_loop loop; // first, so that a turn can find the rest
  const gs_stat *label;
  gs_block body;
} goto_loop;

static void goto_turn(gs_eval *ev, gs_loop *loop) {
  const goto_loop *g = (goto_loop *)loop;
  gs_label again;
  gs_open_label(ev, &again);
  again.statement = g->label;
  gs_execute(ev, g->body);
  gs_jump(ev, &loop->exit, NOTHING);
  gs_close_label(ev, &again, NOTHING);
}

// It never unrolls, because the locals that it declares are still in scope after it.
static void execute_goto_loop(gs_eval *ev, gs_block block, int start, int end) {
  goto_loop g = {{.turn = goto_turn, .turns = GS_RUN_TIME_TURNS},
                 block.items[start],
                 {block.items + start + 1, end - start, 0}};
  int outer_loops = ev->frame->goto_loops;
  gs_open_loop(ev, &g.loop, g.label);
  g.loop.exit.statement = NULL; // neither `break` nor `goto` means it
  ev->frame->goto_loops++;
  gs_run_loop(ev, &g.loop);
  ev->frame->goto_loops = outer_loops;
  gs_close_label(ev, &g.loop.exit, NOTHING);
}

// A later label encloses an earlier one.
static void open_labels(gs_eval *ev, gs_block block) {
  gs_block labels = {0};
  for (int i = 0; i < block.count; i = end_of_loop(block, i) + 1)
    if (block.items[i]->kind == GS_STAT_LABEL) GS_PUSH(ev->scratch, labels, block.items[i]);
  for (int i = labels.count - 1; i >= 0; i--) {
    gs_open_label(ev, GS_NEW(ev->scratch, gs_label));
    ev->labels->statement = labels.items[i];
  }
}

void gs_execute(gs_eval *ev, gs_block block) {
  if (!ev->is_live) return;
  open_labels(ev, block);
  for (int i = 0; i < block.count; i++) {
    if (block.items[i]->kind != GS_STAT_LABEL) {
      if (ev->is_live) gs_execute_statement(ev, block.items[i]);
      continue;
    }
    gs_close_label(ev, ev->labels, NOTHING);
    int end = end_of_loop(block, i);
    if (end > i) execute_goto_loop(ev, block, i, end);
    i = end;
  }
}
