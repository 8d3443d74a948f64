// Labels, jumps and branches.
//
// A jump that no run-time condition guards only moves the evaluator on. Any other leaves a JUMP and
// an edge. When a label with edges closes, the code since its mark is wrapped in a BLOCK, the state
// is undone to that mark, and the edges are joined.
#include "dsl/eval/join.h"

enum { DEEPEST_FORK = 200 };

gs_mark gs_set_mark(gs_eval *ev) {
  gs_begin_epoch(ev);
  return (gs_mark){ev->builder.region, ev->builder.region->nodes.count, ev->trail,
                   ev->program->node_count, ev->serial};
}

// Whether nothing inside the label has branched, or all that has is joined again.
static bool is_quiet(const gs_eval *ev, const gs_label *label) {
  return label->mark.region == ev->builder.region && label->edges.count == 0;
}

void gs_mark_labels(gs_eval *ev) {
  gs_mark mark = gs_set_mark(ev);
  for (gs_label *label = ev->labels; label && is_quiet(ev, label); label = label->outer) {
    label->mark = mark;
    label->span = ev->builder.span;
  }
}

void gs_open_label(gs_eval *ev, gs_label *label) {
  *label = (gs_label){.outer = ev->labels,
                      .frame = ev->frame,
                      .serial = ev->serial,
                      .mark.region = ev->builder.region};
  ev->labels = label;
}

gs_edge gs_record_edge(gs_eval *ev, gs_node *jump) {
  gs_edge edge = {.jump = jump, .trail = ev->trail, .serial = ev->serial++};
  gs_begin_epoch(ev);
  return edge;
}

static bool is_certain_to_reach(const gs_eval *ev, const gs_label *label) {
  for (const gs_label *inner = ev->labels; inner != label; inner = inner->outer)
    if (!is_quiet(ev, inner)) return false;
  return is_quiet(ev, label);
}

void gs_jump(gs_eval *ev, gs_label *label, gs_values values) {
  if (!ev->is_live) return;
  ev->is_live = false;
  if (is_certain_to_reach(ev, label)) {
    label->is_reached = true;
    label->values = values;
    return;
  }
  if (!label->block) label->block = gs_ir_new(&ev->builder, GS_OP_BLOCK, GS_VOID, NULL, NULL, NULL);
  gs_node *jump = gs_ir_emit(&ev->builder, GS_OP_JUMP, GS_VOID, NULL, NULL);
  jump->target = label->block;
  gs_edge edge = gs_record_edge(ev, jump);
  edge.values = gs_keep(ev, values);
  GS_PUSH(ev->objects, label->edges, edge);
}

static void wrap_in_block(gs_eval *ev, const gs_label *label) {
  gs_nodes *nodes = &ev->builder.region->nodes;
  gs_builder inside = {.program = ev->program, .region = label->block->body};
  for (int i = label->mark.position; i < nodes->count; i++) gs_ir_append(&inside, nodes->items[i]);
  nodes->count = label->mark.position;
  gs_ir_append(&ev->builder, label->block);
}

gs_values gs_close_label(gs_eval *ev, gs_label *label, gs_values values) {
  gs_jump(ev, label, values);
  ev->labels = label->outer;
  if (label->edges.count == 0) {
    ev->is_live = label->is_reached;
    return label->values;
  }
  wrap_in_block(ev, label);
  gs_undo_to(ev, label->mark.trail);
  // A Lua label opens with its block, and so before variables that are in scope at it.
  bool is_lua_label = label->statement && label->statement->kind == GS_STAT_LABEL;
  gs_join join = {.ev = ev,
                  .edges = label->edges,
                  .mark = label->mark,
                  .span = label->span,
                  .first_inner = is_lua_label ? label->mark.serial : label->serial};
  gs_find_shapes(&join);
  gs_connect_edges(&join);
  return gs_enter_join(&join, label->block);
}

gs_mark gs_begin_fork(gs_eval *ev, gs_node *condition) {
  if (ev->forks++ == DEEPEST_FORK)
    gs_reject(ev, "run-time branches are nested more than %d deep here; use a loop", DEEPEST_FORK);
  gs_mark_labels(ev);
  gs_mark fork = gs_set_mark(ev);
  ev->builder.region = gs_ir_emit(&ev->builder, GS_OP_IF, GS_VOID, condition, NULL)->body;
  return fork;
}

void gs_end_fork(gs_eval *ev, gs_mark fork) {
  gs_undo_to(ev, fork.trail);
  ev->builder.region = fork.region;
  ev->forks--;
  ev->is_live = true;
}

void gs_jump_if(gs_eval *ev, gs_node *condition, gs_label *label, gs_values values) {
  if (!ev->is_live) return;
  if (gs_is_constant(condition)) {
    if (condition->integer) gs_jump(ev, label, values);
    return;
  }
  gs_mark fork = gs_begin_fork(ev, condition);
  gs_jump(ev, label, values);
  gs_end_fork(ev, fork);
}

gs_checkpoint gs_save(gs_eval *ev) {
  ev->saved_insights = ev->insights.count;
  return (gs_checkpoint){gs_set_mark(ev), ev->forks,         ev->insights.count,
                         ev->draws,       ev->guarded_calls, ev->program->requested,
                         ev->frame,       ev->labels,        ev->loops,
                         ev->is_placing,  ev->program->real};
}

static void forget_insights(gs_eval *ev, int count) {
  while (ev->insights.count > count) {
    gs_insight insight = ev->insights.items[--ev->insights.count];
    insight.table->insights[insight.kind] = insight.previous;
  }
  ev->saved_insights = count;
}

void gs_restore(gs_eval *ev, const gs_checkpoint *checkpoint) {
  gs_undo_to(ev, checkpoint->mark.trail);
  ev->builder.region = checkpoint->mark.region;
  gs_nodes *nodes = &ev->builder.region->nodes;
  while (nodes->count > checkpoint->mark.position) nodes->items[--nodes->count]->region = NULL;
  ev->is_live = true;
  ev->forks = checkpoint->forks;
  forget_insights(ev, checkpoint->insights);
  ev->draws = checkpoint->draws;
  ev->guarded_calls = checkpoint->guarded_calls;
  ev->frame = checkpoint->frame;
  ev->labels = checkpoint->labels;
  ev->loops = checkpoint->loops;
  ev->is_placing = checkpoint->is_placing;
  ev->program->real = checkpoint->real;
  for (gs_label *label = ev->labels; label; label = label->outer) {
    label->is_reached = false;
    while (label->edges.count > 0 && GS_LAST(label->edges).serial >= checkpoint->mark.serial)
      label->edges.count--;
  }
}
