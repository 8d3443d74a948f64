// Where a GPU keeps the extremes that the checks on an error bar need.
#include "codegen/schedule/schedule.h"

#include <math.h>

enum { MOST_BLOCK_EXTREMES = 4 };

typedef struct {
  int count;
  gs_node *latest;
  gs_region *region; // of the latest
  bool has_wide_item;
} reducer_adds;

// Whether a float holds `factor` times the value exactly, as it does a hit or a miss.
static bool fits_float(const gs_node *value, double factor) {
  if (gs_is_constant(value)) {
    double number = factor * value->number;
    return number == 0 || (isnormal((float)number) && (float)number == number);
  }
  if (value->op == GS_OP_SELECT)
    return fits_float(gs_operand(value, 1), factor) && fits_float(gs_operand(value, 2), factor);
  if (factor != 1) return false;
  if (value->op == GS_OP_MUL && gs_is_constant(gs_operand(value, 1)))
    return fits_float(gs_operand(value, 0), gs_operand(value, 1)->number);
  return value->op == GS_OP_TO_FLOAT && gs_operand(value, 0)->type == GS_F32;
}

static void find_adds(gs_region *region, reducer_adds *adds) {
  GS_EACH(each, region->nodes) {
    gs_node *node = *each;
    if (node->body) find_adds(node->body, adds);
    if (node->op != GS_OP_REDUCE) continue;
    const gs_node *item = gs_operand(node, 2);
    reducer_adds *own = &adds[node->slot];
    own->count++;
    own->latest = node;
    own->region = region;
    own->has_wide_item |= item->type != GS_F64 || !fits_float(item, 1);
  }
}

// Whether whatever passes one of two nodes in a region passes the other too.
static bool run_together(const gs_region *region, const gs_node *a, const gs_node *b) {
  bool is_between = false;
  GS_EACH(node, region->nodes) {
    if (*node == a || *node == b) is_between = !is_between;
    if (is_between && (*node)->body) return false;
  }
  return true;
}

// The scalar moments that get just the values which the extremes get, or -1.
static int find_twin(const gs_program *program, const reducer_adds *adds, int extremes) {
  const reducer_adds *own = &adds[extremes];
  for (int i = 0; own->count == 1 && i < program->reducers.count; i++) {
    const gs_ir_reducer *reducer = &program->reducers.items[i];
    if (reducer->kind == GS_REDUCER_MOMENTS && reducer->layout == GS_LAYOUT_SCALAR &&
        adds[i].count == 1 && adds[i].region == own->region &&
        gs_operand(adds[i].latest, 2) == gs_operand(own->latest, 2) &&
        run_together(own->region, adds[i].latest, own->latest))
      return i;
  }
  return -1;
}

// Moments need to know their values' range anyway, so one test can serve both.
static void place_in_registers(gs_program *program, const reducer_adds *adds, int extremes) {
  gs_ir_reducer *reducer = &program->reducers.items[extremes];
  bool is_wide = adds[extremes].has_wide_item;
  int twin = is_wide ? find_twin(program, adds, extremes) : -1;
  if (twin < 0) {
    reducer->layout = is_wide ? GS_LAYOUT_STRIPED : GS_LAYOUT_STRIPED_F32;
    return;
  }
  program->reducers.items[twin].layout = GS_LAYOUT_BOUNDED;
  reducer->layout = GS_LAYOUT_BORROWED;
  reducer->lender = twin;
}

// A thread that strides over short samples can keep to one stripe. Other kernels use the shared
// memory that is left.
void gs_place_stripes(gs_program *program, gs_schedule *schedule, int limit) {
  reducer_adds *adds = GS_NEW_ARRAY(program->context, reducer_adds, program->reducers.count);
  find_adds(program->body, adds);
  GS_EACH(function, program->functions) find_adds(function->body, adds);
  int in_block = 0;
  for (int i = 0; i < program->reducers.count; i++) {
    gs_ir_reducer *reducer = &program->reducers.items[i];
    reducer->is_near = reducer->kind == GS_REDUCER_MOMENTS && reducer->layout == GS_LAYOUT_SCALAR &&
                       !adds[i].has_wide_item;
    if (!reducer->is_striped) continue;
    int bytes = (int)gs_reducer_bytes(reducer);
    if (schedule->skeleton == GS_SKELETON_GRID && !schedule->spares_registers &&
        schedule->block % reducer->batches == 0) {
      place_in_registers(program, adds, i);
    } else if (in_block++ < MOST_BLOCK_EXTREMES && schedule->shared_bytes + bytes <= limit) {
      gs_place_in_shared(reducer, schedule, bytes);
      reducer->layout = GS_LAYOUT_BLOCK;
    }
  }
}
