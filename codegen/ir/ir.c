#include "codegen/ir/ir.h"

#include "codegen/ir/twins.h"

#include <string.h>

const char *gs_type_name(gs_type type) {
  static const char *const names[] = {"void", "bool", "i32", "u32", "i64", "float", "double"};
  return names[type];
}

gs_program *gs_ir_new_program(gs_context *context) {
  gs_program *program = GS_NEW(context, gs_program);
  program->context = context;
  program->scratch = gs_new_scratch(context);
  return program;
}

static gs_node *allocate(gs_program *program, gs_op op, gs_type type) {
  gs_node *node = GS_NEW(program->context, gs_node);
  node->op = op;
  node->type = node->work_type = type;
  node->id = program->node_count++;
  program->requested++;
  return node;
}

static gs_node *shared_leaf(gs_program *program, gs_map *leaves, uint64_t key, gs_op op,
                            gs_type type) {
  gs_node *node = gs_map_get(leaves, key);
  if (node) return node;
  node = allocate(program, op, type);
  gs_map_put(program->context, leaves, key, node);
  GS_PUSH(program->context, program->leaves, node);
  return node;
}

static gs_node *whole_constant(gs_program *program, gs_type type, int64_t value) {
  gs_node *node =
      shared_leaf(program, &program->constants[type], (uint64_t)value, GS_OP_CONSTANT, type);
  node->integer = value;
  return node;
}

gs_node *gs_ir_bool(gs_program *program, bool value) {
  return whole_constant(program, GS_BOOL, value);
}
gs_node *gs_ir_integer(gs_program *program, int64_t value) {
  return whole_constant(program, GS_I64, value);
}

gs_node *gs_ir_float(gs_program *program, gs_type type, double value) {
  if (type == GS_F32) value = (float)value;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  gs_node *node = shared_leaf(program, &program->constants[type], bits, GS_OP_CONSTANT, type);
  node->number = value;
  return node;
}

gs_node *gs_ir_zero(gs_program *program, gs_type type) {
  return gs_is_float(type) ? gs_ir_float(program, type, 0) : whole_constant(program, type, 0);
}

gs_node *gs_ir_input(gs_program *program, gs_op op, gs_type type, int slot) {
  uint64_t key = (uint64_t)slot << 16 | (uint64_t)op << 8 | type;
  gs_node *node = shared_leaf(program, &program->inputs, key, op, type);
  node->slot = slot;
  return node;
}

gs_node *gs_ir_new(gs_builder *builder, gs_op op, gs_type type, gs_node *a, gs_node *b,
                   gs_node *c) {
  gs_context *context = builder->program->context;
  gs_node *node = allocate(builder->program, op, type);
  node->span = builder->span;
  if (a) GS_PUSH(context, node->operands, a);
  if (b) GS_PUSH(context, node->operands, b);
  if (c) GS_PUSH(context, node->operands, c);
  if (op == GS_OP_IF || op == GS_OP_BLOCK || op == GS_OP_LOOP)
    node->body = GS_NEW(context, gs_region);
  return node;
}

gs_node *gs_ir_append(gs_builder *builder, gs_node *node) {
  GS_PUSH(builder->program->context, builder->region->nodes, node);
  node->region = builder->region;
  return node;
}

gs_node *gs_ir_emit(gs_builder *builder, gs_op op, gs_type type, gs_node *a, gs_node *b) {
  return gs_ir_append(builder, gs_ir_new(builder, op, type, a, b, NULL));
}

gs_node *gs_ir_add_joined(gs_builder *builder, gs_node *target, gs_type type) {
  gs_node *joined = gs_ir_new(builder, GS_OP_JOINED, type, NULL, NULL, NULL);
  joined->target = target;
  GS_PUSH(builder->program->context, target->joined, joined);
  return joined;
}

static gs_node *twin_in_view(const gs_builder *builder, const gs_node *node) {
  const gs_program *program = builder->program;
  gs_node *twin = program->twins ? gs_find_twin(program->twins, node) : NULL;
  return twin && twin->region == builder->region && twin->id >= program->first_twin ? twin : NULL;
}

static gs_node *build(gs_builder *builder, gs_op op, gs_type type, gs_node *a, gs_node *b,
                      gs_node *c) {
  gs_program *program = builder->program;
  gs_node *operands[] = {a, b, c};
  gs_node wanted = {.op = op,
                    .type = gs_ops[op].flags & GS_GIVES_BOOL ? GS_BOOL : type,
                    .operands = {operands, gs_ops[op].operand_count, 0}};
  gs_node *node = gs_fold(builder, &wanted);
  if (!node) node = twin_in_view(builder, &wanted);
  if (node) {
    program->requested++;
    return node;
  }
  node = gs_ir_append(builder, gs_ir_new(builder, op, wanted.type, operands[0], operands[1], c));
  if (program->twins) gs_add_twin(program->twins, node);
  return node;
}

gs_node *gs_ir_unary(gs_builder *builder, gs_op op, gs_node *a) {
  return build(builder, op, a->type, a, NULL, NULL);
}
gs_node *gs_ir_binary(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  return build(builder, op, a->type, a, b, NULL);
}
gs_node *gs_ir_select(gs_builder *builder, gs_node *condition, gs_node *yes, gs_node *no) {
  return build(builder, GS_OP_SELECT, yes->type, condition, yes, no);
}

gs_node *gs_ir_convert(gs_builder *builder, gs_node *node, gs_type type) {
  return node->type == type ? node : build(builder, GS_OP_TO_FLOAT, type, node, NULL, NULL);
}

gs_node *gs_ir_between(gs_builder *builder, gs_node *integer, int64_t least, int64_t greatest) {
  gs_node *above = gs_ir_binary(builder, GS_OP_LE, gs_ir_integer(builder->program, least), integer);
  gs_node *below =
      gs_ir_binary(builder, GS_OP_LE, integer, gs_ir_integer(builder->program, greatest));
  return gs_ir_binary(builder, GS_OP_AND, above, below);
}

gs_node *gs_ir_sample(gs_builder *builder) {
  gs_program *program = builder->program;
  gs_node *row = gs_ir_input(program, GS_OP_ROW, GS_I64, 0);
  if (program->lanes == 1) return row;
  gs_node *first = gs_ir_binary(builder, GS_OP_MUL, row, gs_ir_integer(program, program->lanes));
  return gs_ir_binary(builder, GS_OP_ADD, first, gs_ir_input(program, GS_OP_LANE, GS_I64, 0));
}

gs_region gs_ir_take_nodes(gs_program *program, gs_region *region) {
  int count = region->nodes.count;
  gs_region copy = {{GS_NEW_ARRAY(program->scratch, gs_node *, count), count, count}};
  for (int i = 0; i < count; i++) copy.nodes.items[i] = region->nodes.items[i];
  region->nodes.count = 0;
  return copy;
}

void gs_ir_update_operands(gs_node *node) {
  GS_EACH(operand, node->operands)
    while ((*operand)->replacement) *operand = (*operand)->replacement;
}

void gs_ir_update_region(gs_region *region) {
  GS_IR_EACH(node, region) {
    gs_ir_update_operands(*node);
    if ((*node)->body) gs_ir_update_region((*node)->body);
  }
}

void gs_ir_walk(gs_region *region, void (*visit)(gs_node *node, void *data), void *data) {
  GS_IR_EACH(node, region) {
    visit(*node, data);
    if ((*node)->body) gs_ir_walk((*node)->body, visit, data);
  }
}

void gs_ir_walk_operator(const gs_ir_reducer *reducer, void (*visit)(gs_node *node, void *data),
                         void *data) {
  if (reducer->combine) gs_ir_walk(reducer->combine, visit, data);
  if (reducer->add) gs_ir_walk(reducer->add, visit, data);
}

void gs_ir_walk_sample(const gs_program *program, void (*visit)(gs_node *node, void *data),
                       void *data) {
  gs_ir_walk(program->body, visit, data);
  GS_EACH(function, program->functions) gs_ir_walk(function->body, visit, data);
}

static void give_id(gs_node *node, void *data) {
  gs_program *program = data;
  node->id = program->node_count++;
  GS_EACH(joined, node->joined) give_id(*joined, program);
}

void gs_ir_renumber(gs_program *program, gs_region *region) {
  program->node_count = program->leaves.count;
  for (int i = program->leaves.count - 1; i >= 0 && program->leaves.items[i]->id != i; i--)
    program->leaves.items[i]->id = i;
  if (region) {
    gs_ir_walk(region, give_id, program);
    return;
  }
  gs_ir_walk_sample(program, give_id, program);
  GS_EACH(reducer, program->reducers) gs_ir_walk_operator(reducer, give_id, program);
}

static void collect_jump(gs_node *node, void *context) {
  if (node->body) node->jumps.count = 0;
  if (node->op == GS_OP_JUMP) GS_PUSH(context, node->target->jumps, node);
}

void gs_ir_collect_jumps(gs_context *context, gs_region *region) {
  gs_ir_walk(region, collect_jump, context);
}

static void filter(gs_nodes *list, const gs_nodes *joined, bool (*keep)(const gs_node *joined)) {
  int kept = 0;
  for (int i = 0; i < list->count; i++)
    if (keep(joined->items[i])) list->items[kept++] = list->items[i];
  list->count = kept;
}

void gs_ir_filter_joined(gs_node *target, bool (*keep)(const gs_node *joined)) {
  GS_EACH(jump, target->jumps) filter(&(*jump)->operands, &target->joined, keep);
  if (target->op == GS_OP_LOOP) filter(&target->operands, &target->joined, keep);
  filter(&target->joined, &target->joined, keep);
}

static void note_local(gs_node *node, void *is_used) {
  if (node->op == GS_OP_LOCAL_LOAD) ((bool *)is_used)[node->slot] = true;
  GS_EACH(slot, node->lists) ((bool *)is_used)[*slot] = true;
}

bool *gs_ir_used_locals(gs_program *program, gs_region *region) {
  bool *is_used = GS_NEW_ARRAY(program->context, bool, program->locals.count);
  if (program->locals.count > 0) gs_ir_walk(region, note_local, is_used);
  return is_used;
}
