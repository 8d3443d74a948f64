// What kinds of work a program does, in all and in its hot loop.
#ifndef GS_CODEGEN_REPORT_CENSUS_H
#define GS_CODEGEN_REPORT_CENSUS_H

#include "codegen/ir/ir.h"

// X(ID, key in the report, heading)
#define GS_WORK_KINDS(X)                                                                           \
  X(F32, f32, "f32 arithmetic")                                                                    \
  X(F32_FUNCTIONS, f32_functions, "f32 divisions and functions")                                   \
  X(F64, f64, "f64 arithmetic")                                                                    \
  X(F64_FUNCTIONS, f64_functions, "f64 divisions and functions")                                   \
  X(WIDE_TOTALS, wide_totals, "totals and maps, wide on purpose")                                  \
  X(I32, i32, "32-bit integers")                                                                   \
  X(I64, i64, "64-bit integers")                                                                   \
  X(INTEGER_DIVISIONS, integer_divisions, "integer divisions")                                     \
  X(LOGIC, logic, "logic and selects")                                                             \
  X(DRAWS, draws, "random draws")                                                                  \
  X(LOADS, loads, "loads")                                                                         \
  X(STORES, stores, "stores")                                                                      \
  X(LOCAL_MEMORY, local_memory, "local list accesses")                                             \
  X(REDUCER_ADDS, reducer_adds, "adds to reducers")                                                \
  X(CHECKS, checks, "checks")                                                                      \
  X(BRANCHES, branches, "branches")

#define GS_WORK_ENUM(id, key, heading) GS_WORK_##id,
typedef enum gs_work { GS_WORK_KINDS(GS_WORK_ENUM) GS_WORK_COUNT } gs_work;
#undef GS_WORK_ENUM

typedef struct gs_wide_line {
  gs_span span;
  int operations, hot_operations;
} gs_wide_line;

// Each operation counts once, however often it runs.
typedef struct gs_census {
  const gs_node *hot_loop; // NULL if that is the loop over the samples
  int operations[GS_WORK_COUNT], hot_operations[GS_WORK_COUNT];
  GS_LIST(gs_wide_line *) wide_lines; // that cause f64 work in an f32 model, the worst first
} gs_census;

gs_census gs_take_census(gs_program *program);

#endif
