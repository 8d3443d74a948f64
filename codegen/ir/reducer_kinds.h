// The operators that a reducer can have. This table feeds the evaluator, schedule and emitter.
#ifndef GS_CODEGEN_IR_REDUCER_KINDS_H
#define GS_CODEGEN_IR_REDUCER_KINDS_H

// X(ID, name, words in a cell, its template, the template of its form for groups)
// Without a count of words, a cell has one for each field of an item.
#define GS_REDUCER_KINDS(X)                                                                        \
  X(SUM, sum, 0, "operators", "operators")                                                         \
  X(MIN, min, 0, "operators", "operators")                                                         \
  X(MAX, max, 0, "operators", "operators")                                                         \
  X(EXTREMES, extremes, 2, "extremes", "moments")                                                  \
  X(EXACT_SUM, exact_sum, 2, "exact_sum", "exact")                                                 \
  X(MOMENTS, moments, 5, "moments", "moments")                                                     \
  X(EXACT_MOMENTS, exact_moments, 8, "exact_moments", "exact")                                     \
  X(WEIGHTED_MOMENTS, weighted_moments, 5, "weighted_moments", 0)                                  \
  X(EXACT_WEIGHTED_MOMENTS, exact_weighted_moments, 8, "exact_moments", 0)                         \
  X(STRATUM, stratum, 7, "stratum", "moments")                                                     \
  X(EXACT_STRATUM, exact_stratum, 10, "exact_moments", "exact")                                    \
  X(MODEL, model, 0, "model_operator", 0)                                                          \
  X(COLLECT, collect, 0, "operators", 0)                                                           \
  X(TOP, top, 1, "top", 0)

#define GS_REDUCER_ENUM(id, ...) GS_REDUCER_##id,
typedef enum gs_reducer_kind {
  GS_REDUCER_KINDS(GS_REDUCER_ENUM) GS_REDUCER_KIND_COUNT
} gs_reducer_kind;
#undef GS_REDUCER_ENUM

typedef struct gs_reducer_info {
  const char *name;
  int words;
  const char *template, *group_template;
} gs_reducer_info;

extern const gs_reducer_info gs_reducer_kinds[GS_REDUCER_KIND_COUNT];

#endif
