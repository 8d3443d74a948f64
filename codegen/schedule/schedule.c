#include "codegen/schedule/schedule.h"

#include "codegen/passes/passes.h"
#include "codegen/schedule/cost.h"

#include <inttypes.h>

enum {
  WARP = 32,
  STATIC_SHARED_BYTES = 14 * 1024, // left for block reductions, versions and the scan's flags
  SPREAD_BYTES = 16 * 1024,
  MOST_AUTO_REGISTER_CELLS = 4,
  MOST_REGISTER_CELLS = 256,
  MOST_PARKED_BYTES = 128, // for each thread
  LIGHT_SCAN_BYTES_A_ROW = 9,
  MOST_SCAN_BYTES_A_ROW = 42,
  LONG_LOOP = 32,     // turns
  LONG_SAMPLE = 1000, // in the units of gs_cost
  LARGE_REDUCER_BYTES = 16 << 20,
};
static const int64_t MOST_PACKED_BYTES = 1LL << 31; // since packing doubles the memory

int gs_reducer_cell_bytes(const gs_ir_reducer *reducer) {
  int words = gs_reducer_kinds[reducer->kind].words;
  return 8 * (words ? words : reducer->fields.count);
}

int64_t gs_reducer_bytes(const gs_ir_reducer *reducer) {
  return reducer->cells * reducer->batches * gs_reducer_cell_bytes(reducer);
}

static bool is_single(const gs_ir_reducer *reducer) {
  return reducer->cells == 1 && reducer->batches == 1;
}

// Settles the layouts that are the same on both targets.
static bool place_common(gs_ir_reducer *reducer) {
  bool wants_registers =
      reducer->layout == GS_LAYOUT_AUTO || reducer->layout == GS_LAYOUT_REGISTERS;
  // Batches are replicas already.
  reducer->copies = reducer->layout == GS_LAYOUT_REPLICATED
                        ? (reducer->copies + reducer->batches - 1) / reducer->batches
                        : 1;
  reducer->spread = 1;
  if (reducer->kind == GS_REDUCER_COLLECT) {
    reducer->layout = GS_LAYOUT_GLOBAL;
  } else if (reducer->kind == GS_REDUCER_TOP) {
    reducer->layout = GS_LAYOUT_RANKED;
    reducer->copies = 1;
  } else if (reducer->kind == GS_REDUCER_EXTREMES) {
    reducer->layout =
        GS_LAYOUT_REPLICATED; // they are mostly read, so all threads can share one copy
  } else if (wants_registers && is_single(reducer)) {
    reducer->layout = reducer->is_per_segment ? GS_LAYOUT_RUN : GS_LAYOUT_SCALAR;
    reducer->copies = reducer->is_per_segment;
  } else {
    return reducer->layout == GS_LAYOUT_REPLICATED;
  }
  return true;
}

void gs_place_in_shared(gs_ir_reducer *reducer, gs_schedule *schedule, int room) {
  int64_t bytes_a_cell = (int64_t)reducer->batches * gs_reducer_cell_bytes(reducer);
  while (reducer->spread * reducer->batches < WARP &&
         gs_reducer_bytes(reducer) * reducer->spread * 2 <= SPREAD_BYTES)
    reducer->spread *= 2;
  int64_t fitting = room / (bytes_a_cell * reducer->spread);
  reducer->shared_cells = (int)(fitting < reducer->cells ? fitting : reducer->cells);
  reducer->layout = reducer->shared_cells > 0 ? GS_LAYOUT_SHARED : GS_LAYOUT_GLOBAL;
  reducer->shared_offset = schedule->shared_bytes;
  schedule->shared_bytes += (int)(reducer->shared_cells * bytes_a_cell * reducer->spread);
}

static void place_on_gpu(gs_context *context, gs_ir_reducer *reducer, gs_schedule *schedule,
                         int limit) {
  if (reducer->layout == GS_LAYOUT_AUTO) {
    // Two blocks should fit on a multiprocessor.
    bool suits_shared = schedule->shared_bytes + gs_reducer_bytes(reducer) <= limit / 2;
    reducer->layout = suits_shared ? GS_LAYOUT_SHARED : GS_LAYOUT_GLOBAL;
    if (reducer->cells <= MOST_AUTO_REGISTER_CELLS &&
        (reducer->batches == 1 || schedule->skeleton == GS_SKELETON_GRID))
      reducer->layout = GS_LAYOUT_REGISTERS;
  }
  if (reducer->is_per_segment) reducer->layout = GS_LAYOUT_GLOBAL;
  if (reducer->layout == GS_LAYOUT_REGISTERS && reducer->cells > MOST_REGISTER_CELLS)
    gs_throw(context,
             "reducer '%s' has %" PRId64 " cells, and the layout \"registers\" holds at most %d; "
             "use \"auto\", \"shared\" or \"global\"",
             reducer->name, reducer->cells, MOST_REGISTER_CELLS);
  if (reducer->layout == GS_LAYOUT_SHARED)
    gs_place_in_shared(reducer, schedule, limit - schedule->shared_bytes);
}

// Half of an exact sum's cell is seldom touched, and would crowd a large grid out of the cache.
static void pack_exact_sums(gs_program *program) {
  GS_EACH(reducer, program->reducers) {
    int64_t bytes = gs_reducer_bytes(reducer);
    if (reducer->kind == GS_REDUCER_EXACT_SUM && reducer->layout == GS_LAYOUT_REPLICATED &&
        reducer->copies == 1 && !reducer->is_per_segment && bytes > LARGE_REDUCER_BYTES &&
        bytes <= MOST_PACKED_BYTES) {
      reducer->layout = GS_LAYOUT_PACKED;
      reducer->copies = 2;
    }
  }
}

static bool has_large_reducer(const gs_program *program) {
  GS_EACH(reducer, program->reducers)
    if (reducer->kind != GS_REDUCER_COLLECT && gs_reducer_bytes(reducer) > LARGE_REDUCER_BYTES)
      return true;
  return false;
}

static void note_reducer(gs_node *node, void *is_used) {
  if (node->op == GS_OP_REDUCE) ((bool *)is_used)[node->slot] = true;
}

static void note_reducers_in_loop(gs_node *node, void *is_used) {
  if (node->op == GS_OP_LOOP) gs_ir_walk(node->body, note_reducer, is_used);
}

static void note_long_loop(gs_node *node, void *has_one) {
  if (node->op == GS_OP_LOOP && node->turns >= LONG_LOOP) *(bool *)has_one = true;
}

// Long samples in f64 are short of registers, and hardly notice a visit to shared memory.
static bool spares_registers(const gs_program *program, const gs_schedule *schedule) {
  if (schedule->walk >= 0) return true;
  if (schedule->skeleton != GS_SKELETON_GRID || program->real != GS_F64) return false;
  const gs_region *body = program->body;
  bool has_long_loop = false;
  gs_ir_walk_sample(program, note_long_loop, &has_long_loop);
  return has_long_loop || gs_cost_between(program, body, 0, body->nodes.count) >= LONG_SAMPLE;
}

// A scalar that only a long sample's start or end adds to need not hold registers in between.
static void park_scalars(gs_program *program, gs_schedule *schedule, int limit) {
  bool *is_busy = GS_NEW_ARRAY(program->context, bool, program->reducers.count);
  if (schedule->walk >= 0)
    gs_ir_walk(program->body->nodes.items[schedule->walk]->body, note_reducer, is_busy);
  else
    gs_ir_walk(program->body, note_reducers_in_loop, is_busy);
  GS_EACH(function, program->functions) gs_ir_walk(function->body, note_reducer, is_busy);
  int room = MOST_PARKED_BYTES;
  for (int i = 0; i < program->reducers.count; i++) {
    gs_ir_reducer *reducer = &program->reducers.items[i];
    int bytes = gs_reducer_cell_bytes(reducer);
    if (reducer->layout != GS_LAYOUT_SCALAR || is_busy[i] || bytes > room ||
        schedule->shared_bytes + bytes * schedule->block > limit)
      continue;
    reducer->layout = GS_LAYOUT_PARKED;
    reducer->shared_offset = schedule->shared_bytes;
    schedule->shared_bytes += bytes * schedule->block;
    room -= bytes;
  }
}

int gs_find_walk(const gs_region *body) {
  for (int i = 0; i < body->nodes.count; i++) {
    const gs_node *node = body->nodes.items[i];
    if (node->op == GS_OP_BLOCK && node->body->nodes.items[0]->is_walk) return i;
  }
  return -1;
}

// A run's cell is always the open segment's, so the body need not compute it.
static void forget_run_cell(gs_node *node, void *data) {
  gs_program *program = data;
  if (node->op == GS_OP_REDUCE && program->reducers.items[node->slot].layout == GS_LAYOUT_RUN)
    node->operands.items[1] = gs_ir_integer(program, 0);
}

static void note_segment_use(gs_node *node, void *is_used) {
  GS_EACH(operand, node->operands) {
    gs_op op = (*operand)->op;
    if (op == GS_OP_SEGMENT || op == GS_OP_SEGMENT_START || op == GS_OP_SEGMENT_END)
      *(bool *)is_used = true;
  }
}

// The scan kernel is for rows that come from memory and need not know their segment.
static void try_scan(gs_program *program, gs_schedule *schedule, int limit, int unroll) {
  bool knows_segment = false;
  gs_ir_walk(program->body, note_segment_use, &knows_segment);
  if (program->lanes > 1 || program->fetches.count == 0 || knows_segment || unroll == 1) return;
  int bytes_a_row = 0;
  GS_EACH(reducer, program->reducers)
    if (reducer->layout == GS_LAYOUT_RUN) bytes_a_row += gs_reducer_cell_bytes(reducer) + 1;
  int scan_rows = program->fetches.count == 1 && bytes_a_row <= LIGHT_SCAN_BYTES_A_ROW ? 16 : 8;
  if (unroll > 1) scan_rows = unroll;
  int rows = schedule->block * scan_rows;
  if (bytes_a_row > MOST_SCAN_BYTES_A_ROW || schedule->shared_bytes + rows * bytes_a_row > limit)
    return;
  schedule->skeleton = GS_SKELETON_SCAN;
  schedule->stream_rows = scan_rows;
  GS_EACH(reducer, program->reducers) {
    if (reducer->layout != GS_LAYOUT_RUN) continue;
    reducer->shared_offset = schedule->shared_bytes;
    schedule->shared_bytes += rows * (gs_reducer_cell_bytes(reducer) + 1);
  }
}

gs_schedule gs_choose_schedule(gs_program *program, gs_target target) {
  gs_knobs knobs = target.knobs;
  gs_schedule schedule = {.is_cuda = target.is_cuda,
                          .stream_rows = 1,
                          .turns = 1,
                          .samples_per_thread = knobs.samples_per_thread,
                          .walk = gs_find_walk(program->body)};
  if (program->has_segments)
    schedule.skeleton = GS_SKELETON_SPANS;
  else if (target.is_cuda)
    schedule.skeleton = schedule.walk >= 0 ? GS_SKELETON_PERSISTENT : GS_SKELETON_GRID;
  if (program->fetches.count > 0) schedule.stream_rows = program->fetches.count <= 2 ? 8 : 4;
  if (target.is_cuda && knobs.unroll && schedule.walk < 0) schedule.stream_rows = knobs.unroll;

  int limit = target.shared_limit - STATIC_SHARED_BYTES;
  GS_EACH(reducer, program->reducers) {
    if (place_common(reducer)) continue;
    if (target.is_cuda)
      place_on_gpu(program->context, reducer, &schedule, limit);
    else
      gs_place_on_cpu(reducer);
  }
  gs_ir_walk_sample(program, forget_run_cell, program);
  gs_remove_dead_code(program, program->body);
  GS_EACH(function, program->functions) gs_remove_dead_code(program, function->body);
  schedule.walk = gs_find_walk(program->body);
  if (!target.is_cuda) {
    gs_schedule_on_cpu(program, &schedule, knobs);
    return schedule;
  }
  pack_exact_sums(program);
  gs_place_counters(program, &schedule);
  gs_choose_threads(program, &schedule, target);
  schedule.keeps_cells_cached = has_large_reducer(program);
  schedule.spares_registers = spares_registers(program, &schedule);
  if (schedule.spares_registers) park_scalars(program, &schedule, limit);
  gs_place_stripes(program, &schedule, limit);
  if (program->has_segments) try_scan(program, &schedule, limit, knobs.unroll);
  if (schedule.walk >= 0) gs_schedule_walk(program, &schedule, knobs);
  return schedule;
}

const char *gs_reducer_layout_name(gs_context *context, const gs_ir_reducer *reducer) {
  switch (reducer->layout) {
  case GS_LAYOUT_SHARED:
    if (reducer->shared_cells == reducer->cells) return "shared";
    return gs_format(context, "shared (the first %d cells; the rest global)",
                     reducer->shared_cells);
  case GS_LAYOUT_PARKED: return "shared (a cell for each thread)";
  case GS_LAYOUT_COUNTED:
  case GS_LAYOUT_CARRIED:
  case GS_LAYOUT_BLOCK: return "shared";
  case GS_LAYOUT_RANKED:
  case GS_LAYOUT_GLOBAL: return "global";
  case GS_LAYOUT_PRIVATE: return "private";
  case GS_LAYOUT_PACKED: return gs_format(context, "replicated(%d)", reducer->batches);
  case GS_LAYOUT_REPLICATED:
    return gs_format(context, "replicated(%d)", reducer->copies * reducer->batches);
  default: return "registers";
  }
}
