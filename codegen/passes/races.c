// Samples run in no fixed order, so none may change a cell that another uses. Where that cannot be
// proved, each access to the array first asks the cell's shadow (see templates/common/shadow.h).
#include "codegen/passes/ownership.h"
#include "codegen/passes/passes.h"

typedef struct survey {
  gs_program *program;
  gs_nodes *accesses; // for each array
} survey;

static gs_node *index_of(const gs_node *access, int axis) {
  return gs_operand(access, gs_own_operand_count(access) + axis);
}

static void collect_access(gs_node *node, void *data) {
  const survey *s = data;
  if (node->access) GS_PUSH(s->program->context, s->accesses[node->slot], node);
}

static const gs_node *first_store(gs_nodes accesses, int field) {
  GS_EACH(at, accesses)
    if ((*at)->op == GS_OP_STORE && (*at)->access->field == field) return *at;
  return NULL;
}

// Such as flags that are only ever set.
static bool only_stores_one_value(gs_nodes accesses) {
  GS_EACH(at, accesses) {
    if ((*at)->op != GS_OP_STORE) return false;
    const gs_node *first = first_store(accesses, (*at)->access->field);
    if (!gs_are_same_in_all_samples(gs_operand(*at, 1), gs_operand(first, 1))) return false;
  }
  return true;
}

static bool may_race(const gs_program *program, const gs_ir_array *array, gs_nodes accesses) {
  if (!first_store(accesses, 0) || only_stores_one_value(accesses)) return false;
  gs_nodes *axes = GS_NEW_ARRAY(program->context, gs_nodes, array->rank);
  for (int axis = 0; axis < array->rank; axis++)
    GS_EACH(at, accesses) GS_PUSH(program->context, axes[axis], index_of(*at, axis));
  return !gs_cells_have_one_owner(program, axes, array->rank);
}

// Bytes 1 and 2 stand for the first two indices.
static const char *describe_race(gs_context *context, const gs_ir_array *array,
                                 const gs_node *access) {
  const char *cell = array->rank == 1 ? "\1" : array->rank == 2 ? "{\1, \2}" : "{\1, \2, ...}";
  const char *change = access->op == GS_OP_STORE
                           ? ""
                           : gs_format(context, " (the array is written at %s)",
                                       gs_span_position(context, array->first_write));
  return gs_format(context,
                   "several samples use cell %s of '%s' and one of them changes it%s, so the "
                   "result would depend on their order; combine their values with a reducer, such "
                   "as gs.sum{shape = ...}, or read one array and write another",
                   cell, array->result_name, change);
}

static gs_node *with(gs_builder *builder, gs_op op, gs_node *node, int64_t constant) {
  return gs_ir_binary(builder, op, node, gs_ir_integer(builder->program, constant));
}

static gs_node *rows_of(gs_program *program, const gs_ir_array *array) {
  return array->rows_param ? gs_ir_input(program, GS_OP_PARAM, GS_I64, array->rows_param - 1)
                           : gs_ir_integer(program, array->rows);
}

static int64_t numbers_a_row(const gs_ir_array *array) {
  int64_t numbers = array->field_count;
  for (int axis = 1; axis < array->rank; axis++) numbers *= array->shape[axis];
  return numbers;
}

// The shadows of the watched arrays follow each other, as gpusim/races.lua expects.
static gs_node *shadow_place(gs_builder *builder, const gs_ir_array *array, const gs_node *access) {
  gs_program *program = builder->program;
  gs_node *cell =
      gs_ir_binary(builder, GS_OP_ADD, index_of(access, 0),
                   with(builder, GS_OP_MUL, rows_of(program, array), access->access->field));
  for (int axis = 1; axis < array->rank; axis++)
    cell = gs_ir_binary(builder, GS_OP_ADD, with(builder, GS_OP_MUL, cell, array->shape[axis]),
                        index_of(access, axis));
  for (const gs_ir_array *earlier = program->arrays.items; earlier < array; earlier++)
    if (earlier->is_watched)
      cell =
          gs_ir_binary(builder, GS_OP_ADD, cell,
                       with(builder, GS_OP_MUL, rows_of(program, earlier), numbers_a_row(earlier)));
  return cell;
}

static void guard_access(gs_builder *builder, const gs_node *access) {
  gs_program *program = builder->program;
  const gs_ir_array *array = &program->arrays.items[access->slot];
  gs_node *sample = gs_ir_sample(builder);
  gs_node *claim = gs_ir_new(builder, GS_OP_CLAIM, GS_BOOL, gs_operand(access, 0),
                             shadow_place(builder, array, access), sample);
  claim->slot = access->slot;
  claim->element = access->element;
  if (access->op == GS_OP_STORE) GS_PUSH(program->context, claim->operands, gs_operand(access, 1));
  gs_node *check =
      gs_ir_new(builder, GS_OP_CHECK, GS_VOID, gs_ir_append(builder, claim), NULL, NULL);
  gs_site site = access->access->site;
  site.message = describe_race(program->context, array, access);
  for (int axis = 0; axis < array->rank && axis < GS_COUNT(site.value_types); axis++) {
    gs_node *shown = with(builder, GS_OP_ADD, index_of(access, axis), 1);
    GS_PUSH(program->context, check->operands, shown);
    site.value_types[axis] = GS_I64;
  }
  check->slot = program->sites.count;
  GS_PUSH(program->context, program->sites, site);
  gs_ir_append(builder, check);
}

static void guard_region(gs_program *program, gs_region *region) {
  gs_region before = gs_ir_take_nodes(program, region);
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    gs_builder builder = {program, region, node->span};
    if (node->access) {
      if (program->arrays.items[node->slot].is_watched) guard_access(&builder, node);
      node->operands.count = gs_own_operand_count(node);
      node->access = NULL;
    }
    if (node->body) guard_region(program, node->body);
    gs_ir_append(&builder, node);
  }
}

static void watch(gs_program *program, gs_ir_array *array, gs_nodes accesses) {
  array->is_watched = true;
  array->first_write = first_store(accesses, 0)->span;
  program->shadow_count += array->rows * numbers_a_row(array);
}

static bool has_results_in_arrays(const gs_program *program) {
  GS_EACH(array, program->arrays)
    if (array->result_name) return true;
  return false;
}

void gs_guard_against_races(gs_program *program) {
  if (!has_results_in_arrays(program)) return;
  gs_remove_dead_code(program, program->body); // a record's unused fields are not read
  gs_find_ranges(program, program->body);
  survey s = {program, GS_NEW_ARRAY(program->context, gs_nodes, program->arrays.count)};
  gs_ir_walk(program->body, collect_access, &s);
  for (int i = 0; i < program->arrays.count && !program->unchecked; i++)
    if (may_race(program, &program->arrays.items[i], s.accesses[i]))
      watch(program, &program->arrays.items[i], s.accesses[i]);
  guard_region(program, program->body);
}
