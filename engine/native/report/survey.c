// What a program does and where, as Lua tables for the report.
#include "codegen/ir/liveness.h"
#include "codegen/report/census.h"
#include "codegen/report/pressure.h"
#include "engine/native/compiled.h"
#include "engine/native/modules.h"

enum { MOST_CROWDED_LINES = 5 };

typedef struct job {
  lua_State *L;
  gs_program *program;
} job;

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

const luaL_Reg gs_survey_functions[] = {{"survey", survey}, {0}};
