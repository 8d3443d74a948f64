// From a kernel request to source text.
#include "dsl/eval/compile.h"
#include "codegen/emit/emit.h"
#include "codegen/ir/identity.h"
#include "codegen/ir/names.h"
#include "codegen/passes/passes.h"
#include "codegen/passes/pipeline.h"
#include "codegen/schedule/architecture.h"
#include "dsl/eval/dependencies.h"
#include "engine/native/compiled.h"
#include "engine/native/kernel_limits.h"
#include "engine/native/modules.h"
#include "engine/native/source_paths.h"
#include "support/stop.h"

enum { REQUEST = 1, COMPILATION = 1, OPTIONS = 2 };

typedef struct job {
  lua_State *L;
  gs_compiled *compiled;
  gs_target target;
  bool may_stream, has_line_info;
  const char *last_pass; // if not NULL, the compilation stops there
  gs_stop stop;
} job;

static int release_compiled(lua_State *L) {
  gs_context_free(&((gs_compiled *)lua_touserdata(L, 1))->context);
  return 0;
}

static void describe_reducers(lua_State *L, gs_program *program) {
  lua_newtable(L);
  for (int i = 0; i < program->reducers.count; i++) {
    const gs_ir_reducer *reducer = &program->reducers.items[i];
    lua_newtable(L);
    gs_set_text(L, "layout", gs_reducer_layout_name(program->context, reducer));
    gs_set_integer(L, "copies", reducer->copies);
    for (int f = 0; f < reducer->fields.count; f++) {
      lua_pushstring(L, reducer->fields.items[f].type == GS_I64 ? "i64" : "f64");
      lua_rawseti(L, -2, f + 1);
    }
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "placements");
}

static void describe_arrays(lua_State *L, const gs_program *program) {
  lua_newtable(L);
  for (int i = 0; i < program->arrays.count; i++) {
    lua_pushstring(L, program->arrays.items[i].name ? program->arrays.items[i].name : "array");
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "array_names");
}

static void describe_derivatives(lua_State *L, const gs_program *program) {
  lua_newtable(L);
  GS_EACH(tag, program->nonzero_derivatives) {
    lua_pushboolean(L, true);
    lua_rawseti(L, -2, *tag);
  }
  lua_setfield(L, -2, "nonzero_derivatives");
}

static void describe_watched(lua_State *L, const gs_program *program) {
  gs_set_integer(L, "shadow_count", program->shadow_count);
  lua_newtable(L);
  GS_EACH(array, program->arrays) {
    if (!array->is_watched) continue;
    lua_newtable(L);
    gs_set_text(L, "name", array->result_name);
    gs_set_text(L, "written_at", gs_span_position(program->context, array->first_write));
    gs_set_integer(L, "slot", array - program->arrays.items + 1);
    gs_append(L);
  }
  lua_setfield(L, -2, "watched");
}

static void describe_pieces(lua_State *L, const gs_program *program) {
  lua_newtable(L);
  GS_EACH(piece, program->pieces) {
    lua_newtable(L);
    lua_pushlstring(L, piece->text, piece->length);
    lua_setfield(L, -2, "text");
    if (piece->type != GS_VOID) gs_set_text(L, "type", gs_is_float(piece->type) ? "f64" : "i64");
    gs_append(L);
  }
  lua_setfield(L, -2, "pieces");
}

static void add_warning(gs_node *node, void *data) {
  const job *j = data;
  gs_program *program = j->compiled->program;
  if (node->op != GS_OP_CHECK && node->op != GS_OP_FAIL) return;
  const gs_site *site = &program->sites.items[node->slot];
  if (!site->is_mistake) return;
  const char *position = gs_span_position(program->context, site->span);
  gs_set_text(j->L, position,
              gs_format(program->context, "%s: warning: a sample that gets here will fail: %s",
                        position, site->message));
}

// Returns false if the `stop_flag` in the table at `options` has ended it.
static bool run_stage(job *j, void (*stage)(void *job), int options) {
  gs_context *context = &j->compiled->context;
  lua_getfield(j->L, options, "stop_flag");
  j->stop.patience = lua_touserdata(j->L, -1);
  lua_pop(j->L, 1);
  context->stop = &j->stop;
  bool is_done = gs_protect(context, stage, j);
  context->stop = NULL;
  if (is_done) return true;
  lua_pushstring(j->L, context->error);
  gs_context_free(context);
  if (!gs_stop_is_due(&j->stop)) lua_error(j->L);
  return false;
}

static void run_evaluator(void *data) {
  const job *j = data;
  gs_program *program = gs_compile_kernel(&j->compiled->context, j->L, REQUEST);
  j->compiled->program = program;
  gs_set_text(j->L, "identity", gs_program_identity(program));
  describe_arrays(j->L, program);
  describe_derivatives(j->L, program);
}

static int evaluate(lua_State *L) {
  job j = {L, .compiled = gs_new_userdata(L, sizeof(gs_compiled), GS_COMPILED, release_compiled)};
  if (!run_stage(&j, run_evaluator, REQUEST)) return 0;
  lua_insert(L, -2);
  lua_setfield(L, -2, "program");
  return 1;
}

static void override_layouts(lua_State *L, gs_program *program) {
  static const char *const layouts[] = {"auto",   "registers",  "shared",
                                        "global", "replicated", NULL};
  lua_getfield(L, OPTIONS, "reducer_layouts");
  for (int i = 0; i < program->reducers.count; i++) {
    if (lua_rawgeti(L, -1, i + 1) == LUA_TTABLE) {
      program->reducers.items[i].copies = (int)gs_integer_field(L, -1, "copies");
      lua_getfield(L, -1, "layout");
      program->reducers.items[i].layout = luaL_checkoption(L, -1, NULL, layouts);
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

static void describe_schedule(lua_State *L, const gs_schedule *schedule) {
  static const char *const skeletons[] = {"cpu", "grid", "persistent", "spans", "scan"};
  gs_set_text(L, "skeleton", schedule->is_cuda ? skeletons[schedule->skeleton] : "cpu");
  gs_set_integer(L, "block", schedule->block);
  gs_set_boolean(L, "has_walk", schedule->walk >= 0);
}

// Fused operations would spoil exact sums, and differ between a group and a single sample.
static bool may_round_freely(const gs_program *program, bool is_cuda) {
  return program->fast_math && (is_cuda || !program->is_reproducible);
}

static void run_emitter(void *data) {
  job *j = data;
  lua_State *L = j->L;
  gs_compiled *compiled = j->compiled;
  gs_program *program = compiled->program;
  gs_optimise(program, j->may_stream);
  if (program->is_reproducible) gs_require_exact_combines(program);
  gs_check_kernel_limits(program, j->target.is_cuda);
  compiled->schedule = gs_choose_schedule(program, j->target);
  const char *source = gs_emit(program, &compiled->schedule);
  if (j->has_line_info) source = gs_with_source_paths(program, source);
  compiled->unit = (gs_unit){.source = source,
                             .fast_math = may_round_freely(program, j->target.is_cuda),
                             .line_info = j->has_line_info};
  gs_set_text(L, "source", source);
  gs_set_text(L, "kernel", gs_kernel_name(program));
  gs_set_integer(L, "row_limit", program->row_limit);
  describe_schedule(L, &compiled->schedule);
  describe_reducers(L, program);
  describe_watched(L, program);
  describe_pieces(L, program);
  lua_newtable(L);
  gs_ir_walk_sample(program, add_warning, j);
  lua_setfield(L, -2, "warnings");
}

static void run_first_passes(void *data) {
  const job *j = data;
  gs_program *program = j->compiled->program;
  gs_optimise_until(program, j->may_stream, gs_find_pass(program->context, j->last_pass));
  gs_set_integer(j->L, "row_limit", program->row_limit);
  lua_newtable(j->L);
  lua_setfield(j->L, -2, "warnings");
}

static int knob(lua_State *L, const char *name) {
  return (int)gs_integer_field(L, OPTIONS, name);
}

static int emit(lua_State *L) {
  lua_getfield(L, COMPILATION, "program");
  job j = {L, .compiled = luaL_checkudata(L, -1, GS_COMPILED),
           .target.knobs = {knob(L, "block"), knob(L, "registers"), knob(L, "unroll"),
                            knob(L, "samples_per_thread"), knob(L, "refill"), knob(L, "lockstep"),
                            knob(L, "simd")}};
  if (lua_getfield(L, OPTIONS, "arch") == LUA_TSTRING) {
    j.target.is_cuda = true;
    j.target.shared_limit = gs_cuda_shared_limit(lua_tostring(L, -1));
    j.target.thread_limit = gs_cuda_thread_limit(lua_tostring(L, -1));
    if (lua_getfield(L, OPTIONS, "limits") == LUA_TTABLE) { // a device's own
      j.target.shared_limit = (int)gs_integer_field(L, -1, "shared_bytes");
      j.target.thread_limit = (int)gs_integer_field(L, -1, "threads");
    }
    lua_pop(L, 1);
    if (!j.target.shared_limit)
      gs_native_fail(
          L, lua_pushfstring(
                 L, "gpusim does not know the architecture %s; use one from sm_70 to sm_120",
                 lua_tostring(L, -1)));
  }
  lua_getfield(L, OPTIONS, "may_stream");
  j.may_stream = j.target.is_cuda && lua_toboolean(L, -1);
  lua_getfield(L, OPTIONS, "line_info");
  j.has_line_info = lua_toboolean(L, -1);
  lua_getfield(L, OPTIONS, "last_pass");
  j.last_pass = lua_tostring(L, -1);
  override_layouts(L, j.compiled->program);
  lua_pushvalue(L, COMPILATION);
  lua_pushboolean(L, run_stage(&j, j.last_pass ? run_first_passes : run_emitter, OPTIONS));
  return 1;
}

static void run_dump(void *data) {
  const job *j = data;
  lua_pushstring(j->L, gs_dump(j->compiled->program));
}

static int dump(lua_State *L) {
  job j = {L, .compiled = luaL_checkudata(L, 1, GS_COMPILED)};
  if (!gs_protect(&j.compiled->context, run_dump, &j)) gs_native_fail(L, j.compiled->context.error);
  return 1;
}

typedef struct param_search {
  gs_program *program;
  int slot;
  bool is_found;
} param_search;

static void search_param(void *data) {
  param_search *search = data;
  search->is_found = gs_param_reaches_reducers(search->program, search->slot);
}

static int param_reaches_reducers(lua_State *L) {
  gs_compiled *compiled = luaL_checkudata(L, 1, GS_COMPILED);
  param_search search = {compiled->program, .slot = (int)luaL_checkinteger(L, 2) - 1};
  if (!gs_protect(&compiled->context, search_param, &search))
    gs_native_fail(L, compiled->context.error);
  lua_pushboolean(L, search.is_found);
  return 1;
}

static int dependencies_hold(lua_State *L) {
  int changed = gs_first_changed_dependency(L, 1);
  lua_pushboolean(L, !changed);
  for (int part = 1; changed && part <= 3; part++) lua_rawgeti(L, 1, changed + part);
  return changed ? 4 : 1;
}

const luaL_Reg gs_compile_functions[] = {{"evaluate", evaluate},
                                         {"emit", emit},
                                         {"dump", dump},
                                         {"param_reaches_reducers", param_reaches_reducers},
                                         {"dependencies_hold", dependencies_hold},
                                         {0}};
