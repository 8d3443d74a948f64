#include "codegen/report/census.h"

#include <stdlib.h>

enum { GUESSED_TURNS = 8, GUESSED_STEPS = 64 };

typedef struct counter {
  gs_program *program;
  gs_census census;
  bool *is_total; // by id
  gs_nodes pending;
  gs_map wide_lines;
  double most_work;
} counter;

// ---- The totals ----

// A library that makes models may keep sums of its own. A model's arithmetic is never taken for
// one, though it feeds a reducer too.
static bool may_be_total(const gs_node *value) {
  switch (value->op) {
  case GS_OP_JOINED:
  case GS_OP_SELECT:
  case GS_OP_TO_FLOAT: return true;
  case GS_OP_ADD:
  case GS_OP_MUL:
    return value->span.maker == GS_ROLE_TOTALS || value->span.maker == GS_ROLE_SUBJECT;
  default: return value->span.maker == GS_ROLE_TOTALS;
  }
}

static void offer_total(counter *c, gs_node *value) {
  if (value->type != GS_F64 || c->is_total[value->id] || !may_be_total(value)) return;
  c->is_total[value->id] = true;
  GS_PUSH(c->program->context, c->pending, value);
}

static void offer_reduced(gs_node *node, void *c) {
  if (node->op == GS_OP_REDUCE)
    GS_EACH(operand, node->operands) offer_total(c, *operand);
}

static void offer_joined_sources(counter *c, const gs_node *joined) {
  const gs_node *target = joined->target;
  int position = 0;
  while (target->joined.items[position] != joined) position++;
  if (target->op == GS_OP_LOOP) offer_total(c, gs_operand(target, position));
  GS_EACH(jump, target->jumps) offer_total(c, gs_operand(*jump, position));
}

static void find_totals(counter *c) {
  gs_ir_collect_jumps(c->program->context, c->program->body);
  gs_ir_walk_sample(c->program, offer_reduced, c);
  while (c->pending.count > 0) {
    const gs_node *value = c->pending.items[--c->pending.count];
    if (value->op == GS_OP_JOINED) offer_joined_sources(c, value);
    GS_EACH(operand, value->operands) offer_total(c, *operand);
  }
}

static bool serves_totals(const counter *c, const gs_node *node) {
  if (c->is_total[node->id]) return true;
  if (node->span.maker != GS_ROLE_TOTALS || node->type == GS_F64) return false;
  if (node->op == GS_OP_IS_FINITE || node->type == GS_F32)
    return true; // as a sampler's map is read
  GS_EACH(operand, node->operands)
    if (c->is_total[(*operand)->id]) return true;
  return false;
}

// ---- Kinds of work ----

static bool touches(const gs_node *node, gs_type type) {
  GS_EACH(operand, node->operands)
    if ((*operand)->type == type) return true;
  return node->type == type;
}

static bool is_function(const gs_node *node) {
  switch (node->op) {
  case GS_OP_ABS:
  case GS_OP_FLOOR:
  case GS_OP_CEIL:
  case GS_OP_TRUNC:
  case GS_OP_COPYSIGN: return false;
  default: return node->op == GS_OP_DIV || gs_ops[node->op].float_function;
  }
}

static gs_work arithmetic_kind(const counter *c, const gs_node *node) {
  if (touches(node, GS_F64)) {
    if (c->program->real == GS_F32 && serves_totals(c, node)) return GS_WORK_WIDE_TOTALS;
    return is_function(node) ? GS_WORK_F64_FUNCTIONS : GS_WORK_F64;
  }
  if (touches(node, GS_F32)) return is_function(node) ? GS_WORK_F32_FUNCTIONS : GS_WORK_F32;
  if (gs_operand(node, 0)->type == GS_BOOL) return GS_WORK_LOGIC;
  bool divides = node->op == GS_OP_FLOOR_DIV || node->op == GS_OP_MOD || node->op == GS_OP_REM;
  if (divides && !gs_is_constant(gs_operand(node, 1))) return GS_WORK_INTEGER_DIVISIONS;
  return node->work_type == GS_I64 ? GS_WORK_I64 : GS_WORK_I32;
}

// GS_WORK_COUNT for what is no work.
static gs_work kind_of(const counter *c, const gs_node *node) {
  switch (node->op) {
  case GS_OP_SELECT: return GS_WORK_LOGIC;
  case GS_OP_UNIFORM:
  case GS_OP_RANDOM_INTEGER: return GS_WORK_DRAWS;
  case GS_OP_LOOKUP:
  case GS_OP_LOAD: return GS_WORK_LOADS;
  case GS_OP_PRINT:
  case GS_OP_STORE: return GS_WORK_STORES;
  case GS_OP_LOCAL_LOAD:
  case GS_OP_LOCAL_STORE: return GS_WORK_LOCAL_MEMORY;
  case GS_OP_REDUCE: // the extremes that a tally keeps for its checks are part of its add
    return c->program->reducers.items[node->slot].kind == GS_REDUCER_EXTREMES
               ? GS_WORK_COUNT
               : GS_WORK_REDUCER_ADDS;
  case GS_OP_CLAIM:
  case GS_OP_TRAP_NAN:
  case GS_OP_CHECK:
  case GS_OP_FAIL: return GS_WORK_CHECKS;
  case GS_OP_IF: return GS_WORK_BRANCHES;
  default: return gs_has_flag(node, GS_IS_PURE) ? arithmetic_kind(c, node) : GS_WORK_COUNT;
  }
}

// ---- The hot loop ----

static void weigh_loop(counter *c, const gs_node *loop, const gs_region *body, double runs);

// The operations of a region that lie in no loop of their own. A step's loops are part of it.
static int own_work(counter *c, const gs_region *region, double runs, bool is_in_step) {
  int work = 0;
  GS_IR_EACH(item, region) {
    const gs_node *node = *item;
    work += kind_of(c, node) != GS_WORK_COUNT;
    if (node->op == GS_OP_LOOP && !is_in_step) {
      double guess = node->is_walk ? GUESSED_STEPS : GUESSED_TURNS;
      weigh_loop(c, node, node->body, runs * (node->turns > 0 ? (double)node->turns : guess));
    } else if (node->body) {
      work += own_work(c, node->body, runs, is_in_step);
    } else if (node->op == GS_OP_CALL) {
      work += own_work(c, c->program->functions.items[node->slot].body, runs, is_in_step);
    }
  }
  return work;
}

static void weigh_loop(counter *c, const gs_node *loop, const gs_region *body, double runs) {
  double work = runs * own_work(c, body, runs, loop && loop->is_walk);
  if (work <= c->most_work) return;
  c->most_work = work;
  c->census.hot_loop = loop;
}

// ---- Counting ----

static void note_wide_line(counter *c, gs_span span, bool is_hot) {
  gs_context *context = c->program->context;
  gs_wide_line *line = gs_map_get(&c->wide_lines, gs_span_line_key(span));
  if (!line) {
    line = GS_NEW(context, gs_wide_line);
    line->span = span;
    gs_map_put(context, &c->wide_lines, gs_span_line_key(span), line);
    GS_PUSH(context, c->census.wide_lines, line);
  }
  line->operations++;
  line->hot_operations += is_hot;
}

static void count_region(counter *c, const gs_region *region, bool is_hot) {
  GS_IR_EACH(item, region) {
    const gs_node *node = *item;
    if (node->body) count_region(c, node->body, is_hot || node == c->census.hot_loop);
    if (node->op == GS_OP_CALL)
      count_region(c, c->program->functions.items[node->slot].body, is_hot);
    gs_work kind = kind_of(c, node);
    if (kind == GS_WORK_COUNT) continue;
    c->census.operations[kind]++;
    c->census.hot_operations[kind] += is_hot;
    bool is_wide = kind == GS_WORK_F64 || kind == GS_WORK_F64_FUNCTIONS;
    if (is_wide && c->program->real == GS_F32 && node->span.source)
      note_wide_line(c, node->span, is_hot);
  }
}

static int compare_worst_first(const void *left, const void *right) {
  const gs_wide_line *a = *(gs_wide_line *const *)left, *b = *(gs_wide_line *const *)right;
  if (a->hot_operations != b->hot_operations) return b->hot_operations - a->hot_operations;
  if (a->operations != b->operations) return b->operations - a->operations;
  return a->span.line - b->span.line;
}

gs_census gs_take_census(gs_program *program) {
  counter c = {program, .is_total = GS_NEW_ARRAY(program->context, bool, program->node_count)};
  find_totals(&c);
  weigh_loop(&c, NULL, program->body, 1);
  count_region(&c, program->body, !c.census.hot_loop);
  c.census.operations[GS_WORK_LOADS] += program->fetches.count;
  if (!c.census.hot_loop) c.census.hot_operations[GS_WORK_LOADS] += program->fetches.count;
  if (c.census.wide_lines.count > 0)
    qsort(c.census.wide_lines.items, (size_t)c.census.wide_lines.count, sizeof(gs_wide_line *),
          compare_worst_first);
  return c.census;
}
