#include "codegen/passes/pipeline.h"

#include "codegen/passes/passes.h"
#include "support/spelling.h"
#include "support/text.h"

#include <string.h>

// Verifying takes as long as the passes do, so a larger kernel is checked only before and after.
enum { MOST_VERIFIED_NODES = 100000 };

typedef struct pass {
  const char *name;
  void (*on_program)(gs_program *program);
  void (*on_region)(gs_program *program, gs_region *region);
} pass;

#define PROGRAM_PASS(name)                                                                         \
  { #name, gs_##name, NULL }
#define REGION_PASS(name)                                                                          \
  { #name, NULL, gs_##name }

// Each region runs through all the region passes, which come last.
static const pass PASSES[] = {
    {"evaluate", NULL, NULL},
    PROGRAM_PASS(guard_against_races),
    PROGRAM_PASS(begin_logs),
    PROGRAM_PASS(outline_calls),
    PROGRAM_PASS(stream),
    REGION_PASS(remove_dead_code),
    REGION_PASS(restructure),
    REGION_PASS(simplify),
    REGION_PASS(remove_dead_code),
    REGION_PASS(restructure),
    REGION_PASS(place_nan_traps),
    REGION_PASS(place_checks),
    REGION_PASS(simplify),
    REGION_PASS(apply_ranges),
    REGION_PASS(simplify),
    REGION_PASS(restructure),
    REGION_PASS(remove_dead_code),
    REGION_PASS(restructure),
    REGION_PASS(simplify),
    REGION_PASS(restructure),
    REGION_PASS(remove_dead_code),
    REGION_PASS(fuse),
    REGION_PASS(order),
    REGION_PASS(narrow),
    REGION_PASS(drop_assumptions),
    REGION_PASS(remove_dead_code),
    REGION_PASS(coarsen_draws),
};

static const char *numbered_name(gs_context *context, int index) {
  int run = 1;
  for (int i = 0; i < index; i++) run += strcmp(PASSES[i].name, PASSES[index].name) == 0;
  return run == 1 ? PASSES[index].name : gs_format(context, "%s.%d", PASSES[index].name, run);
}

int gs_find_pass(gs_context *context, const char *name) {
  gs_spelling spelling = {.typed = name};
  gs_text listing = {.context = context};
  for (int i = 0; i < GS_COUNT(PASSES); i++) {
    const char *known = numbered_name(context, i);
    if (strcmp(known, name) == 0) return i;
    gs_spelling_offer(&spelling, known);
    gs_text_format(&listing, "%s%s", i > 0 ? ", " : "", known);
  }
  gs_throw(context, "there is no pass '%s'%s The passes are, in order: %s", name,
           gs_spelling_hint(context, spelling, "."), gs_text_string(&listing));
}

static void end_pass(gs_program *program, gs_region *region, int index, int last) {
  gs_throw_if_stopped(program->context);
  gs_release(program->scratch, (gs_level){0});
  if (program->node_count <= MOST_VERIFIED_NODES || index == 0 || index == last)
    gs_verify(program, region, PASSES[index].name);
}

static void run_program_passes(gs_program *program, bool may_stream, int last) {
  for (int i = 0; i <= last && !PASSES[i].on_region; i++) {
    if (PASSES[i].on_program == gs_stream && !may_stream) continue;
    if (PASSES[i].on_program) PASSES[i].on_program(program);
    end_pass(program, program->body, i, last);
  }
}

static void run_region_passes(gs_program *program, gs_region *region, int last) {
  // Passes take memory for each id, which would add up over many functions.
  if (program->functions.count > 0) gs_ir_renumber(program, region);
  if (region != program->body) gs_verify(program, region, "the passes over the program");
  for (int i = 0; i <= last; i++) {
    if (!PASSES[i].on_region) continue;
    PASSES[i].on_region(program, region);
    end_pass(program, region, i, last);
  }
}

void gs_optimise_until(gs_program *program, bool may_stream, int last) {
  run_program_passes(program, may_stream, last);
  run_region_passes(program, program->body, last);
  GS_EACH(function, program->functions) run_region_passes(program, function->body, last);
  GS_EACH(reducer, program->reducers) {
    if (reducer->combine) run_region_passes(program, reducer->combine, last);
    if (reducer->add) run_region_passes(program, reducer->add, last);
  }
  if (program->functions.count > 0) gs_ir_renumber(program, NULL);
}

void gs_optimise(gs_program *program, bool may_stream) {
  gs_optimise_until(program, may_stream, GS_COUNT(PASSES) - 1);
}
