// The measurements of codegen/report, as Lua tables.
#include "codegen/ir/liveness.h"
#include "codegen/report/census.h"
#include "codegen/report/pressure.h"
#include "codegen/report/usage.h"
#include "engine/native/compiled.h"
#include "engine/native/modules.h"
#include "runtime/cuda_binary.h"
#include "support/stop.h"

enum { MOST_CROWDED_LINES = 5 };

typedef struct job {
  lua_State *L;
  gs_program *program;
} job;

// ---- What a program does, and where ----

static void push_position(lua_State *L, gs_span span) {
  lua_newtable(L);
  if (!span.source) return;
  gs_set_text(L, "file", span.source->name);
  gs_set_integer(L, "line", span.line);
}

static void push_line(const job *j, gs_span span) {
  push_position(j->L, span);
  if (span.source) gs_set_text(j->L, "source", gs_span_line(j->program->context, span));
}

static void set_operations(lua_State *L, const int *counts) {
  lua_newtable(L);
#define SET_COUNT(id, key, heading) gs_set_integer(L, #key, counts[GS_WORK_##id]);
  GS_WORK_KINDS(SET_COUNT)
#undef SET_COUNT
  lua_setfield(L, -2, "operations");
}

static void set_census(const job *j) {
  lua_State *L = j->L;
  gs_census census = gs_take_census(j->program);
  const gs_node *loop = census.hot_loop;
  set_operations(L, census.operations);
  push_line(j, loop ? loop->span : (gs_span){0});
  gs_set_text(L, "kind", !loop ? "sample" : loop->is_walk ? "step" : "loop");
  if (loop && loop->turns > 0) gs_set_integer(L, "turns", loop->turns);
  set_operations(L, census.hot_operations);
  lua_setfield(L, -2, "hot_loop");
  lua_newtable(L);
  GS_EACH(line, census.wide_lines) {
    push_line(j, (*line)->span);
    gs_set_integer(L, "operations", (*line)->operations);
    gs_set_integer(L, "hot_operations", (*line)->hot_operations);
    gs_append(L);
  }
  lua_setfield(L, -2, "f64_lines");
}

static void set_crowded_lines(const job *j) {
  lua_State *L = j->L;
  gs_crowded_lines lines = gs_find_crowded_lines(j->program, MOST_CROWDED_LINES);
  lua_newtable(L);
  GS_EACH(line, lines) {
    push_line(j, (*line)->span);
    gs_set_integer(L, "registers", (*line)->words);
    lua_newtable(L);
    GS_EACH(value, (*line)->values) {
      push_position(L, (*value)->span);
      gs_set_text(L, "name", (*value)->name);
      if ((*value)->span.maker != GS_ROLE_TOTALS) gs_set_text(L, "holder", (*value)->holder);
      gs_set_integer(L, "registers", gs_words_of(*value));
      gs_append(L);
    }
    lua_setfield(L, -2, "values");
    gs_append(L);
  }
  lua_setfield(L, -2, "live_lines");
}

static void run_survey(void *j) {
  set_census(j);
  set_crowded_lines(j);
}

static int survey(lua_State *L) {
  gs_compiled *compiled = luaL_checkudata(L, 1, GS_COMPILED);
  lua_newtable(L);
  if (!gs_protect(&compiled->context, run_survey, &(job){L, compiled->program}))
    gs_native_fail(L, compiled->context.error);
  return 1;
}

static int work_kinds(lua_State *L) {
  lua_newtable(L);
#define ADD_KIND(id, key, heading)                                                                 \
  lua_newtable(L);                                                                                 \
  gs_set_text(L, "key", #key);                                                                     \
  gs_set_text(L, "heading", heading);                                                              \
  gs_append(L);
  GS_WORK_KINDS(ADD_KIND)
#undef ADD_KIND
  return 1;
}

// ---- What its compiled kernels need ----

static int release_binary(lua_State *L) {
  gs_cuda_binary_free(lua_touserdata(L, 1));
  return 0;
}

static void set_occupancy(lua_State *L, double occupancy) {
  lua_pushnumber(L, occupancy);
  lua_setfield(L, -2, "occupancy");
}

static void set_limits(lua_State *L, const gs_architecture *arch, int block,
                       gs_kernel_usage usage) {
  static const char *const names[] = {"registers", "shared memory", "block size"};
  lua_newtable(L);
  for (int i = 0; i < GS_COUNT(names); i++) {
    if (!(usage.limits & 1 << i)) continue;
    lua_pushstring(L, names[i]);
    gs_append(L);
  }
  lua_setfield(L, -2, "limited_by");
  gs_kernel_usage next = usage;
  if (!gs_next_occupancy(arch, block, &next)) return;
  lua_newtable(L);
  set_occupancy(L, next.occupancy);
  if (next.registers < usage.registers) gs_set_integer(L, "registers", next.registers);
  if (next.shared_bytes < usage.shared_bytes) gs_set_integer(L, "shared_bytes", next.shared_bytes);
  lua_setfield(L, -2, "next_occupancy");
}

static void push_usage(lua_State *L, const gs_cuda_binary *binary, const gs_architecture *arch,
                       const char *name, gs_schedule schedule) {
  gs_kernel_usage usage;
  if (!gs_read_ptxas_log(binary->log, name, &usage))
    gs_native_fail(
        L, lua_pushfstring(L, "ptxas reported no kernel named '%s':\n%s", name, binary->log));
  usage.shared_bytes += schedule.shared_bytes;
  gs_find_occupancy(arch, schedule.block, &usage);
  lua_newtable(L);
  gs_set_text(L, "name", name);
  gs_set_integer(L, "registers", usage.registers);
  gs_set_integer(L, "spill_bytes", usage.spill_bytes);
  gs_set_integer(L, "stack_bytes", usage.stack_bytes);
  gs_set_integer(L, "shared_bytes", usage.shared_bytes);
  gs_set_integer(L, "block", schedule.block);
  set_occupancy(L, usage.occupancy);
  set_limits(L, arch, schedule.block, usage);
  gs_append(L);
}

static int build(lua_State *L) {
  const gs_compiled *compiled = luaL_checkudata(L, 1, GS_COMPILED);
  const char *kernel = luaL_checkstring(L, 2);
  const char *arch_name = luaL_checkstring(L, 3);
  gs_stop stop = {.patience = lua_touserdata(L, 4)};
  const gs_architecture *arch = gs_architecture_named(arch_name);
  luaL_argcheck(L, arch, 3, "unknown architecture");
  gs_cuda_binary *binary = gs_new_userdata(L, sizeof *binary, "gpusim.Binary", release_binary);
  gs_status status;
  gs_unit unit = compiled->unit;
  unit.stop = &stop;
  if (!gs_cuda_compile(unit, arch_name, binary, &status)) gs_native_fail(L, status.message);
  lua_newtable(L);
  gs_set_text(L, "ptx", binary->ptx);
  lua_pushlstring(L, binary->cubin, binary->cubin_size);
  lua_setfield(L, -2, "cubin");
  lua_newtable(L);
  gs_schedule helper = {.block = compiled->schedule.block};
  push_usage(L, binary, arch, kernel, compiled->schedule);
  if (compiled->program->has_segments) push_usage(L, binary, arch, "gs_partition", helper);
  push_usage(L, binary, arch, "gs_fold", helper);
  lua_setfield(L, -2, "kernels");
  return 1;
}

const luaL_Reg gs_report_functions[] = {
    {"survey", survey}, {"work_kinds", work_kinds}, {"build", build}, {0}};
