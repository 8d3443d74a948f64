#include "codegen/emit/reducer_lists.h"

#include "codegen/ir/names.h"

#include <inttypes.h>

static bool counts_in_integers(const gs_ir_reducer *reducer) {
  return !gs_reducer_kinds[reducer->kind].words && reducer->fields.items[0].type == GS_I64;
}

const char *gs_operator_name(const gs_program *program, int slot) {
  const gs_ir_reducer *reducer = &program->reducers.items[slot];
  if (reducer->kind == GS_REDUCER_MODEL) return gs_reducer_name(program, slot);
  if (reducer->is_near) return "gs_near_moments";
  const gs_reducer_info *info = &gs_reducer_kinds[reducer->kind];
  if (info->words) return gs_format(program->context, "gs_%s", info->name);
  return gs_format(program->context, "gs_%s_%s", info->name,
                   counts_in_integers(reducer) ? "i64" : "f64");
}

static bool has_cells(const gs_ir_reducer *reducer) {
  return reducer->kind != GS_REDUCER_COLLECT;
}
static bool is_run(const gs_ir_reducer *reducer) {
  return reducer->layout == GS_LAYOUT_RUN;
}
static bool is_in_stripes(const gs_ir_reducer *reducer) {
  return reducer->layout == GS_LAYOUT_STRIPED || reducer->layout == GS_LAYOUT_STRIPED_F32 ||
         reducer->layout == GS_LAYOUT_BORROWED;
}
static bool has_plan(const gs_ir_reducer *reducer) {
  return !is_in_stripes(reducer);
}
static bool is_stratum(const gs_ir_reducer *reducer) {
  return reducer->kind == GS_REDUCER_STRATUM;
}

// X(name, operator, layout, per segment, cells, batches, copies, shared offset, shared cells,
// spread)
static void emit_reducer_list(gs_text *out, const gs_program *program, const char *macro,
                              bool (*belongs)(const gs_ir_reducer *)) {
  static const char *const layouts[] = {
      "auto",    "registers", "shared",  "global",  "replicated", "scalar",
      "parked",  "private",   "run",     "block",   "striped",    "striped_f32",
      "bounded", "borrowed",  "counted", "carried", "packed",     "ranked"};
  gs_text_format(out, "#define %s(X)", macro);
  for (int i = 0; i < program->reducers.count; i++) {
    const gs_ir_reducer *r = &program->reducers.items[i];
    if (!has_cells(r) || !belongs(r)) continue;
    gs_text_format(out, " \\\n  X(%s, %s, %s, %d, %" PRId64 ", %d, %d, %d, %d, %d)",
                   gs_reducer_name(program, i), gs_operator_name(program, i), layouts[r->layout],
                   r->is_per_segment, r->cells, r->batches, r->copies, r->shared_offset,
                   r->shared_cells, r->spread);
  }
  gs_text_add(out, "\n");
}

// X(name, operator, way, batches, turn). On a GPU, the blocks take turns to fold the reducers that
// have a copy for each block.
static void emit_fold_list(gs_text *out, const gs_program *program, bool is_cuda) {
  gs_text_add(out, "#define GS_FOLDS(X)");
  for (int i = 0, turn = 0; i < program->reducers.count; i++) {
    const gs_ir_reducer *r = &program->reducers.items[i];
    if (!has_cells(r) || (is_cuda && r->copies == 1)) continue;
    bool is_by_block = is_cuda && r->copies == 0;
    const char *way = r->layout == GS_LAYOUT_PACKED ? "packed"
                      : is_by_block                 ? "by_block"
                                                    : "by_thread";
    gs_text_format(out, " \\\n  X(%s, %s, %s, %d, %d)", gs_reducer_name(program, i),
                   gs_operator_name(program, i), way, r->batches, turn);
    turn += is_by_block;
  }
  gs_text_add(out, "\n");
}

// X(name, lender)
static void emit_borrower_list(gs_text *out, const gs_program *program) {
  gs_text_add(out, "#define GS_BORROWED_EXTREMES(X)");
  for (int i = 0; i < program->reducers.count; i++)
    if (program->reducers.items[i].layout == GS_LAYOUT_BORROWED)
      gs_text_format(out, " \\\n  X(%s, %s)", gs_reducer_name(program, i),
                     gs_reducer_name(program, program->reducers.items[i].lender));
  gs_text_add(out, "\n");
}

// X(operator), once for each that a plan has.
static void emit_operator_list(gs_text *out, const gs_program *program) {
  bool is_listed[GS_REDUCER_KIND_COUNT][2] = {0};
  gs_text_add(out, "#define GS_OPERATORS(X)");
  for (int i = 0; i < program->reducers.count; i++) {
    const gs_ir_reducer *r = &program->reducers.items[i];
    if (!has_cells(r) || !has_plan(r)) continue;
    bool *is_known = &is_listed[r->kind][counts_in_integers(r) || r->is_near];
    if (!*is_known) gs_text_format(out, " \\\n  X(%s)", gs_operator_name(program, i));
    *is_known = r->kind != GS_REDUCER_MODEL;
  }
  gs_text_add(out, "\n");
}

void gs_emit_reducer_lists(gs_text *out, const gs_program *program, bool is_cuda) {
  emit_reducer_list(out, program, "GS_REDUCERS", has_cells);
  emit_reducer_list(out, program, "GS_RUNS", is_run);
  emit_reducer_list(out, program, "GS_PLANS", has_plan);
  emit_reducer_list(out, program, "GS_STRIPES", is_in_stripes);
  emit_reducer_list(out, program, "GS_STRATA", is_stratum);
  emit_borrower_list(out, program);
  emit_operator_list(out, program);
  emit_fold_list(out, program, is_cuda);
}
