// Sweeps the program backward, again and again, until the values live at each loop's head settle.
#include "codegen/report/pressure.h"

#include "codegen/ir/liveness.h"

#include <stdlib.h>

typedef struct line_record {
  gs_crowded_line line; // first, so that a pointer to it is one to the record
  int rank;             // in the order of a sweep
  bool is_chosen;
} line_record;

typedef struct sweeper {
  gs_context *context;
  gs_nodes live;
  int *place; // by id: 1 + a value's position in `live`, or 0
  int words;
  gs_nodes *saved; // by id: what is live after an IF or BLOCK, or at a LOOP's head
  bool has_grown;
  gs_map records;
  gs_crowded_lines lines;
} sweeper;

static void add(sweeper *s, gs_node *value) {
  if (gs_words_of(value) == 0 || s->place[value->id]) return;
  GS_PUSH(s->context, s->live, value);
  s->place[value->id] = s->live.count;
  s->words += gs_words_of(value);
}

static void drop(sweeper *s, const gs_node *value) {
  int place = s->place[value->id];
  if (!place || s->live.count == 0) return;
  gs_node *last = s->live.items[--s->live.count];
  s->live.items[place - 1] = last;
  s->place[last->id] = place;
  s->place[value->id] = 0;
  s->words -= gs_words_of(value);
}

static void add_all(sweeper *s, const gs_nodes *values) {
  GS_EACH(value, *values) add(s, *value);
}

static void copy_live(const sweeper *s, gs_nodes *copy) {
  copy->count = 0;
  GS_EACH(value, s->live) GS_PUSH(s->context, *copy, *value);
}

static void note_point(sweeper *s, gs_span span) {
  if (!span.source || span.source->role < GS_ROLE_SUBJECT || s->words == 0) return;
  line_record *record = gs_map_get(&s->records, gs_span_line_key(span));
  if (!record) {
    record = GS_NEW(s->context, line_record);
    *record = (line_record){.line.span = span, .rank = s->lines.count};
    gs_map_put(s->context, &s->records, gs_span_line_key(span), record);
    GS_PUSH(s->context, s->lines, &record->line);
  }
  if (s->words < record->line.words) return;
  record->line.words = s->words;
  if (record->is_chosen) copy_live(s, &record->line.values);
}

static void sweep(sweeper *s, const gs_region *region);

static void sweep_scope(sweeper *s, const gs_node *node) {
  gs_nodes *saved = &s->saved[node->id];
  if (node->op == GS_OP_LOOP) sweep(s, node->body);
  GS_EACH(joined, node->joined) drop(s, *joined);
  s->has_grown |= node->op == GS_OP_LOOP && s->live.count > saved->count;
  copy_live(s, saved);
  if (node->op != GS_OP_LOOP) sweep(s, node->body);
  if (node->op == GS_OP_IF) add_all(s, saved);
}

// Leaves what is live at the region's start.
static void sweep(sweeper *s, const gs_region *region) {
  while (s->live.count > 0) drop(s, GS_LAST(s->live));
  for (int i = region->nodes.count - 1; i >= 0; i--) {
    const gs_node *node = region->nodes.items[i];
    bool is_work = !node->body && node->op != GS_OP_JUMP;
    if (is_work) note_point(s, node->span);
    if (node->body) sweep_scope(s, node);
    if (node->op == GS_OP_JUMP) add_all(s, &s->saved[node->target->id]);
    drop(s, node);
    add_all(s, &node->operands);
    if (is_work) note_point(s, node->span);
  }
}

static int compare_worst_first(const void *left, const void *right) {
  const line_record *a = *(line_record *const *)left, *b = *(line_record *const *)right;
  return a->line.words != b->line.words ? b->line.words - a->line.words : b->rank - a->rank;
}

gs_crowded_lines gs_find_crowded_lines(gs_program *program, int most) {
  gs_context *context = program->context;
  sweeper s = {context, .place = GS_NEW_ARRAY(context, int, program->node_count),
               .saved = GS_NEW_ARRAY(context, gs_nodes, program->node_count)};
  do {
    s.has_grown = false;
    sweep(&s, program->body);
  } while (s.has_grown);

  gs_crowded_lines chosen = {0};
  if (s.lines.count == 0) return chosen;
  qsort(s.lines.items, (size_t)s.lines.count, sizeof(gs_crowded_line *), compare_worst_first);
  bool has_own_line = false;
  GS_EACH(line, s.lines) {
    bool is_own = !gs_is_library((*line)->span.source);
    if (chosen.count >= most && (has_own_line || !is_own)) continue;
    has_own_line |= is_own;
    ((line_record *)*line)->is_chosen = true;
    GS_PUSH(context, chosen, *line);
  }
  sweep(&s, program->body);
  return chosen;
}
