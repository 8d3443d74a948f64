#include "codegen/emit/emit.h"

#include "codegen/emit/arrange.h"
#include "codegen/emit/printer.h"
#include "codegen/emit/reducer_lists.h"
#include "codegen/schedule/group.h"

enum { VALUES_A_LINE = 8, DRAWS_IN_A_QUANTILE = 3 };
// GCC's time grows with the cube of the draws that it inlines into a single sample.
enum { MOST_INLINED_DRAWS = 256, MOST_INLINED_ON_CPU = 32 };

typedef struct emitter {
  gs_program *program;
  const gs_schedule *schedule;
  gs_preprocessor preprocessor;
  gs_text out; // what is generated for the next section
  bool uses_op[GS_OP_COUNT];
  bool *uses_table;
  int draws, quantiles;
} emitter;

// The titles of what the emitter writes itself. A template's is its first sentence.
static const char SETTINGS_TITLE[] = "// The settings of this kernel.";
static const char DATA_TITLE[] = "// The model's data and reducers.";
static const char MODEL_TITLE[] = "// ======== The model ========";

static void end_section(emitter *e, const char *title) {
  gs_preprocess(&e->preprocessor, title, gs_text_string(&e->out));
  e->out = (gs_text){.context = e->out.context};
}

// The model's code is never preprocessed.
static void end_model_section(emitter *e) {
  gs_section section = {MODEL_TITLE, gs_text_string(&e->out), .is_model = true};
  GS_PUSH(e->out.context, e->preprocessor.sections, section);
  e->out = (gs_text){.context = e->out.context};
}

static void paste(emitter *e, const char *path) {
  end_section(e, NULL);
  gs_include_template(&e->preprocessor, path);
}

static void note_uses(gs_node *node, void *data) {
  emitter *e = data;
  e->uses_op[node->op] = true;
  e->draws += node->op == GS_OP_UNIFORM || node->op == GS_OP_RANDOM_INTEGER;
  e->quantiles += node->op == GS_OP_NORMAL_QUANTILE;
  if (node->op == GS_OP_LOOKUP) e->uses_table[node->slot] = true;
}

static bool has_many_draws(const emitter *e) {
  if (!e->schedule->is_cuda) return e->draws > MOST_INLINED_ON_CPU;
  return e->draws + DRAWS_IN_A_QUANTILE * e->quantiles > MOST_INLINED_DRAWS;
}

static void emit_table(emitter *e, int slot) {
  const gs_ir_table *table = &e->program->tables.items[slot];
  gs_printer printer = {.program = e->program, .context = e->out.context};
  gs_type type = gs_table_type(e->program, table);
  gs_text_format(&e->out, "GS_DATA const %s %s[%d] = {", gs_type_name(type),
                 gs_table_name(e->program, slot), table->values.count);
  for (int i = 0; i < table->values.count; i++)
    gs_text_format(&e->out, "%s%s,", i % VALUES_A_LINE ? " " : "\n    ",
                   gs_print_value(&printer, table->values.items[i], type));
  gs_text_add(&e->out, "\n};\n\n");
}

static void emit_cell_type(emitter *e, int slot) {
  const gs_ir_reducer *reducer = &e->program->reducers.items[slot];
  gs_text_add(&e->out, "typedef struct {\n");
  for (int i = 0; i < reducer->fields.count; i++)
    gs_text_format(&e->out, "  %s %s;\n", gs_type_name(reducer->fields.items[i].type),
                   gs_field_name(e->program, reducer, i));
  gs_text_format(&e->out, "} %s_cell;\n\n", gs_reducer_name(e->program, slot));
}

static void emit_item_type(emitter *e, int slot) {
  const gs_ir_reducer *reducer = &e->program->reducers.items[slot];
  gs_text_add(&e->out, "typedef struct {\n");
  for (int i = 0; i < reducer->item_types.count; i++)
    gs_text_format(&e->out, "  %s given%d;\n", gs_type_name(reducer->item_types.items[i]), i);
  gs_text_format(&e->out, "} %s_item;\n\n", gs_reducer_name(e->program, slot));
}

static void emit_operator(emitter *e, int slot) {
  const gs_ir_reducer *reducer = &e->program->reducers.items[slot];
  const char *name = gs_reducer_name(e->program, slot);
  gs_printer printer = {.program = e->program, .context = e->out.context};
  if (reducer->add) emit_item_type(e, slot);
  gs_text_format(&e->out, "GS_FN %s_cell %s_identity(void) {\n  %s_cell identity = {", name, name,
                 name);
  GS_EACH(field, reducer->fields)
    gs_text_format(&e->out, "%s%s", field == reducer->fields.items ? "" : ", ",
                   gs_print_value(&printer, field->identity, field->type));
  gs_text_add(&e->out, "};\n  return identity;\n}\n\n");
  end_section(e, DATA_TITLE);
  gs_print_combine(&e->out, e->program, slot);
  end_model_section(e);
  gs_text_format(&e->out, "GS_%s_ITEMS(%s)\nGS_MODEL_OPERATOR(%s)\n\n",
                 reducer->add ? "OWN" : "CELL", name, name);
}

static void emit_reducers(emitter *e) {
  for (int i = 0; i < e->program->reducers.count; i++) {
    gs_reducer_kind kind = e->program->reducers.items[i].kind;
    if (kind == GS_REDUCER_MODEL || kind == GS_REDUCER_COLLECT) emit_cell_type(e, i);
    if (kind == GS_REDUCER_MODEL) emit_operator(e, i);
  }
  gs_emit_reducer_lists(&e->out, e->program, e->schedule->is_cuda);
}

static void emit_arguments(emitter *e) {
  const gs_program *program = e->program;
  if (program->has_segments)
    gs_text_format(&e->out, "typedef %s gs_offset_type;\n",
                   gs_element_type_name(program->offset_element));
  bool has_few_rows = program->row_limit <= UINT32_MAX ||
                      (program->has_segments && program->offset_element != GS_ELEMENT_I64);
  gs_text_format(&e->out, "typedef %s gs_row;\n\n", has_few_rows ? "u32" : "u64");
  gs_text_add(&e->out, "typedef struct {\n  gs_launch launch;\n");
  for (int i = 0; i < program->reducers.count; i++)
    gs_text_format(&e->out, "  gs_output %s;\n", gs_reducer_name(program, i));
  for (int i = 0; i < program->params.count; i++)
    gs_text_format(&e->out, "  gs_word %s;\n", gs_param_name(program, i));
  for (int i = 0; i < program->arrays.count; i++)
    gs_text_format(&e->out, "  char *%s;\n", gs_array_name(program, i));
  gs_text_add(&e->out, "} gs_args;\n\n");
}

static void emit_collectors(emitter *e) {
  for (int i = 0; i < e->program->reducers.count; i++) {
    if (e->program->reducers.items[i].kind != GS_REDUCER_COLLECT) continue;
    paste(e, "templates/common/collect.h");
    gs_text_format(&e->out, "GS_DEFINE_COLLECTOR(%s)\n\n", gs_reducer_name(e->program, i));
  }
}

static void emit_fetch(emitter *e) {
  const gs_nodes *fetches = &e->program->fetches;
  if (fetches->count == 0) {
    gs_text_add(&e->out,
                "typedef char gs_inputs;\n"
                "GS_FN gs_inputs gs_fetch(const gs_thread *t, u64 row) {\n  return 0;\n}\n");
    end_section(e, NULL);
    return;
  }
  gs_printer printer = gs_printer_for(e->program, &(gs_region){0}, -1);
  printer.is_fetching = true;
  gs_text_add(&e->out, "// What the kernel loads ahead of a sample.\ntypedef struct {\n");
  for (int i = 0; i < fetches->count; i++)
    gs_text_format(&e->out, "  %s value%d;\n", gs_element_type_name(fetches->items[i]->element), i);
  gs_text_add(&e->out, "} gs_inputs;\n\nGS_FN gs_inputs gs_fetch(const gs_thread *t, u64 row) {\n  "
                       "gs_inputs inputs = {0};\n");
  for (int i = 0; i < fetches->count; i++)
    gs_text_format(&e->out, "  inputs.value%d = %s;\n", i,
                   gs_print_place(&printer, fetches->items[i]));
  gs_text_add(&e->out, "  return inputs;\n}\n\n");
}

static void emit_group_reducer(emitter *e, int slot) {
  const gs_ir_reducer *reducer = &e->program->reducers.items[slot];
  const char *name = gs_reducer_name(e->program, slot);
  paste(e, gs_format(e->out.context, "templates/cpu/group_%s.h",
                     gs_reducer_kinds[reducer->kind].group_template));
  if (reducer->is_striped)
    gs_text_format(&e->out, "GS_DEFINE_STRIPED_GROUP_REDUCER(%s, %d)\n\n", name, reducer->batches);
  else
    gs_text_format(&e->out, "GS_DEFINE_GROUP_REDUCER(%s, %s)\n\n", name,
                   gs_operator_name(e->program, slot));
}

static void emit_group_services(emitter *e) {
  bool refills = e->schedule->refills_groups;
  paste(e, gs_format(e->out.context, "templates/cpu/%s_%s.h", refills ? "refill" : "group",
                     e->program->generator));
  if (refills) {
    paste(e, "templates/cpu/group_gather.h");
    gs_text_format(&e->out, "#define GS_DRAWS %d\n\n",
                   e->uses_op[GS_OP_UNIFORM] || e->uses_op[GS_OP_RANDOM_INTEGER]);
  }
  paste(e, "templates/cpu/group_draws.h");
  paste(e, "templates/cpu/group_operators.h");
  paste(e, "templates/cpu/group_division.h");
  if (e->uses_op[GS_OP_EXP] || e->uses_op[GS_OP_LOG]) paste(e, "templates/cpu/group_math.h");
  if (e->uses_op[GS_OP_NORMAL_QUANTILE]) paste(e, "templates/cpu/group_quantile.h");
  for (gs_op op = 0; op < GS_OP_COUNT; op++) {
    if (!e->uses_op[op] || gs_group_math_of(op) != GS_GROUP_MATH_LIBRARY) continue;
    paste(e, "templates/cpu/group_library.h");
    gs_text_format(&e->out, "GS_LIBRARY_FUNCTION_%d(%s)\n\n", gs_ops[op].operand_count,
                   gs_ops[op].name);
  }
  for (int i = 0; i < e->program->reducers.count; i++)
    if (gs_takes_whole_groups(&e->program->reducers.items[i])) emit_group_reducer(e, i);
}

static void emit_model(emitter *e) {
  bool has_groups = e->schedule->vector_lanes > 1;
  if (has_groups) emit_group_services(e);
  end_section(e, NULL);
  if (e->schedule->is_cuda || e->schedule->runs_singly) {
    emit_fetch(e);
    gs_print_functions(&e->out, e->program);
    gs_print_sample(&e->out, e->program, e->schedule->walk, has_groups);
    gs_text_add(&e->out, "\n");
  }
  if (has_groups) gs_print_group(&e->out, e->program, e->schedule);
  end_model_section(e);
}

const char *gs_emit(gs_program *program, const gs_schedule *schedule) {
  static const char *const skeletons[] = {
      "templates/cpu/kernel_cpu.h", "templates/cuda/kernel_grid.cuh",
      "templates/cuda/kernel_persistent.cuh", "templates/common/kernel_spans.h",
      "templates/cuda/kernel_scan.cuh"};
  gs_context *context = program->context;
  emitter e = {.program = program,
               .schedule = schedule,
               .preprocessor = {.macros.context = context, .is_cuda = schedule->is_cuda},
               .out = {.context = context},
               .uses_table = GS_NEW_ARRAY(context, bool, program->tables.count)};
  gs_ir_walk_sample(program, note_uses, &e);
  GS_EACH(reducer, program->reducers) gs_ir_walk_operator(reducer, note_uses, &e);

  gs_emit_settings(&e.out, program, schedule);
  if (has_many_draws(&e)) gs_text_add(&e.out, "#define GS_HAS_MANY_DRAWS\n\n");
  end_section(&e, SETTINGS_TITLE);
  paste(&e, "templates/common/arithmetic.h");
  if (e.uses_op[GS_OP_FMA]) paste(&e, "templates/common/fused.h");
  if (e.uses_op[GS_OP_DIGAMMA]) paste(&e, "templates/common/digamma.h");
  if (e.uses_op[GS_OP_NORMAL_QUANTILE]) paste(&e, "templates/common/quantile.h");
  paste(&e, gs_format(context, "templates/common/%s.h", program->generator));
  paste(&e, "templates/common/launch.h");
  paste(&e, "templates/common/operators.h");
  GS_EACH(reducer, program->reducers)
    paste(&e,
          gs_format(context, "templates/common/%s.h", gs_reducer_kinds[reducer->kind].template));

  for (int i = 0; i < program->tables.count; i++)
    if (e.uses_table[i]) emit_table(&e, i);
  emit_reducers(&e);
  emit_arguments(&e);
  end_section(&e, DATA_TITLE);
  paste(&e, schedule->is_cuda ? "templates/cuda/reducers.cuh" : "templates/cpu/reducers.h");
  paste(&e, "templates/common/thread.h");
  emit_collectors(&e);
  if (e.uses_op[GS_OP_CLAIM]) paste(&e, "templates/common/shadow.h");
  if (e.uses_op[GS_OP_BEGIN_LOG]) paste(&e, "templates/common/print.h");
  if (e.uses_op[GS_OP_TRAP_NAN]) paste(&e, "templates/common/nan_notes.h");

  emit_model(&e);

  if (!schedule->is_cuda)
    gs_text_format(&e.out, "#define GS_RUNS_SINGLY %d\n\n", schedule->runs_singly);
  if (schedule->runs_singly) paste(&e, "templates/common/sample.h");
  if (schedule->vector_lanes > 1)
    paste(&e,
          schedule->refills_groups ? "templates/cpu/refill_run.h" : "templates/cpu/group_run.h");
  paste(&e, skeletons[schedule->skeleton]);
  GS_EACH(reducer, program->reducers)
    if (reducer->kind == GS_REDUCER_STRATUM) paste(&e, "templates/common/fold_strata.h");
  paste(&e, "templates/common/fold.h");

  gs_emit_header(&e.out, program, schedule);
  gs_arrange(&e.out, e.preprocessor.sections, schedule->is_cuda ? "gs_thread" : NULL);
  return gs_text_string(&e.out);
}
