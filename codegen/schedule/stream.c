// Finds the loads whose place depends on row and lane alone. The kernel can then make them for
// several rows at once, ahead of the branches and checks that would otherwise hold them back.
#include "codegen/passes/passes.h"

// The body is repeated for each row in flight, and a long one hides its loads anyway.
enum { LARGEST_STREAMED_BODY = 400, MOST_FETCHES = 8 };

typedef struct survey {
  int size;
  const gs_program *program;
  bool is_unsuited;
} survey;

static void survey_node(gs_node *node, void *data) {
  survey *s = data;
  s->size++;
  // A row that fails is run a second time, and must then fail again.
  bool reads_own_writes = node->op == GS_OP_LOAD && s->program->arrays.items[node->slot].is_written;
  s->is_unsuited |= node->op == GS_OP_LOOP || reads_own_writes;
}

// A copy that later passes cannot narrow under conditions that hold only in the body.
static gs_node *copy_tree(gs_builder *builder, gs_node *node) {
  if (gs_has_flag(node, GS_IS_LEAF)) return node;
  gs_node *copy = gs_ir_new(builder, node->op, node->type, NULL, NULL, NULL);
  copy->slot = node->slot;
  copy->element = node->element;
  copy->is_plain = true;
  GS_EACH(operand, node->operands) {
    gs_node *part = copy_tree(builder, *operand);
    GS_PUSH(builder->program->context, copy->operands, part);
  }
  return copy;
}

static bool same_tree(const gs_node *a, const gs_node *b) {
  if (a->op != b->op || gs_has_flag(a, GS_IS_LEAF)) return a == b;
  for (int i = 0; i < a->operands.count; i++)
    if (!same_tree(gs_operand(a, i), gs_operand(b, i))) return false;
  return a->slot == b->slot;
}

static void stream_node(gs_node *node, void *data) {
  gs_program *program = data;
  gs_ir_update_operands(node);
  if (!node->is_streamed) return;
  const gs_ir_array *array = &program->arrays.items[node->slot];
  if (array->rows == 0) return;
  int slot = 0;
  while (slot < program->fetches.count && !same_tree(program->fetches.items[slot], node)) slot++;
  if (slot == MOST_FETCHES) return;
  if (slot == program->fetches.count) {
    gs_node *fetch = copy_tree(&(gs_builder){.program = program}, node);
    GS_PUSH(program->context, program->fetches, fetch);
  }
  node->replacement = gs_ir_input(program, GS_OP_FETCHED, node->type, slot);
  if (array->rows < program->row_limit) program->row_limit = array->rows;
}

void gs_stream(gs_program *program) {
  if (program->functions.count > 0) return;
  gs_remove_dead_code(program, program->body);
  survey s = {.program = program};
  gs_ir_walk(program->body, survey_node, &s);
  if (s.size <= LARGEST_STREAMED_BODY && !s.is_unsuited)
    gs_ir_walk(program->body, stream_node, program);
}
