// Prints IR as code that is both CUDA C++ and C.
#ifndef GS_CODEGEN_EMIT_PRINTER_H
#define GS_CODEGEN_EMIT_PRINTER_H

#include "codegen/ir/names.h"
#include "codegen/schedule/schedule.h"
#include "support/text.h"

typedef enum gs_storage {
  GS_STORAGE_INLINE,  // written out at its one use
  GS_STORAGE_LOCAL,   // declared where it is computed
  GS_STORAGE_HOISTED, // used outside its braces, so declared at the function's top
  GS_STORAGE_STATE,   // passed from one phase to another
} gs_storage;

typedef enum gs_phase { GS_PHASE_BEGIN, GS_PHASE_STEP, GS_PHASE_FINISH } gs_phase;

typedef struct gs_placement {
  gs_storage storage;
  gs_phase phase;
  const char *name;
  const gs_node *scope; // the IF, BLOCK or LOOP that it is computed in
  const gs_node *loop;  // the innermost LOOP around it
  int uses, inline_depth;
  bool is_read_at_finish;
  bool is_open; // of a scope
} gs_placement;

typedef struct gs_printer {
  gs_program *program;
  gs_context *context;
  gs_placement *placements; // by id
  gs_nodes values;          // all that have a placement, in program order
  gs_map name_counts;
  const gs_node *loop;            // the innermost one, while placements are made
  const gs_node *walk;            // the LOOP whose body is gs_step
  const gs_ir_reducer *combining; // whose combine function this is
  bool is_adding;                 // or its add
  bool is_fetching;
  bool has_lane_math;     // math functions round as those of groups do
  bool is_grouped;        // expressions are those of lane `i` of a group
  bool is_in_vector_loop; // and that lane may be idle
} gs_printer;

// Decides each value's storage and name. `walk` is as in gs_schedule.
gs_printer gs_printer_for(gs_program *program, const gs_region *region, int walk);

static inline gs_placement *gs_placement_of(const gs_printer *printer, const gs_node *node) {
  return &printer->placements[node->id];
}

// A node's value as an expression of the given type.
const char *gs_print_value(const gs_printer *printer, const gs_node *node, gs_type type);
// The expression that computes a node.
const char *gs_print_computation(const gs_printer *printer, const gs_node *node);
const char *gs_print_negation(const gs_printer *printer, const gs_node *condition);
// The memory that a load or store names.
const char *gs_print_place(const gs_printer *printer, const gs_node *node);

// Prints gs_sample; or, if there is a walk, gs_begin, gs_step and gs_finish with their state.
// These three report their own failures.
void gs_print_sample(gs_text *out, gs_program *program, int walk, bool has_lane_math);
// Prints gs_sample_group, which runs a group of samples in SIMD lanes, with its state; or, if the
// group refills, a function for each phase. This rewrites the program, and so comes last.
void gs_print_group(gs_text *out, gs_program *program, const gs_schedule *schedule);
// Before the sample, which calls them. This gives all nodes new ids.
void gs_print_functions(gs_text *out, gs_program *program);
void gs_print_combine(gs_text *out, gs_program *program, int reducer);

static inline int gs_bits_of_draw(const gs_program *program, const gs_node *draw) {
  return draw->slot == GS_DRAW_COARSE ? GS_COARSE_BITS : program->uniform_bits;
}

#endif
