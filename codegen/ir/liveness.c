#include "codegen/ir/liveness.h"

typedef struct tracer {
  gs_context *scratch;
  gs_liveness liveness;
  int *end; // by id: the position of the last node within a LOOP
  int count;
  gs_nodes open_loops, values;
} tracer;

static void define(tracer *t, gs_node *value) {
  t->liveness.position[value->id] = t->liveness.last_use[value->id] = t->count;
  GS_PUSH(t->scratch, t->values, value);
}

static void number(tracer *t, gs_region *region) {
  GS_IR_EACH(item, region) {
    gs_node *node = *item;
    t->count++;
    define(t, node);
    int start = t->count;
    if (node->body) number(t, node->body);
    t->end[node->id] = t->count;
    GS_EACH(joined, node->joined) {
      define(t, *joined);
      if (node->op == GS_OP_LOOP) t->liveness.position[(*joined)->id] = start;
    }
  }
}

static void use(tracer *t, const gs_node *value, int position) {
  GS_EACH(loop, t->open_loops) {
    if (t->liveness.position[(*loop)->id] <= t->liveness.position[value->id]) continue;
    position = t->end[(*loop)->id];
    break;
  }
  if (t->liveness.last_use[value->id] < position) t->liveness.last_use[value->id] = position;
}

static void find_uses(tracer *t, gs_region *region) {
  GS_IR_EACH(item, region) {
    gs_node *node = *item;
    GS_EACH(operand, node->operands) use(t, *operand, t->liveness.position[node->id]);
    if (node->op == GS_OP_LOOP) GS_PUSH(t->scratch, t->open_loops, node);
    if (node->body) find_uses(t, node->body);
    if (node->op == GS_OP_LOOP) t->open_loops.count--;
  }
}

gs_liveness gs_find_liveness(gs_program *program, gs_region *region) {
  gs_context *scratch = program->scratch;
  tracer t = {scratch,
              {.position = GS_NEW_ARRAY(scratch, int, program->node_count),
               .last_use = GS_NEW_ARRAY(scratch, int, program->node_count)},
              .end = GS_NEW_ARRAY(scratch, int, program->node_count)};
  number(&t, region);
  find_uses(&t, region);
  int *change = GS_NEW_ARRAY(scratch, int, t.count + 1);
  GS_EACH(value, t.values) {
    change[t.liveness.position[(*value)->id]] += gs_words_of(*value);
    change[t.liveness.last_use[(*value)->id]] -= gs_words_of(*value);
  }
  for (int i = 0, words = 0; i <= t.count; i++) {
    words += change[i];
    if (words > t.liveness.peak_words) t.liveness.peak_words = words;
  }
  return t.liveness;
}
