// A GPU kernel's blocks, registers and warps. The rules come from what the tuner finds.
#include "codegen/ir/liveness.h"
#include "codegen/passes/passes.h"
#include "codegen/schedule/cost.h"
#include "codegen/schedule/schedule.h"

enum {
  NARROWEST_BOUND = 128,
  NARROW_BLOCK = 256,
  WIDE_BLOCK = 512,
  NARROW_BLOCK_BYTES = 24 * 1024, // the most that leaves room for a full set of narrow blocks
  REGISTER_FILE = 64 * 1024,
  REGISTER_GRANULE = 8,
  ALL_REGISTERS = 255,
  MOST_WORDS_IN_128_REGISTERS = 160, // a few spills cost less than half of the threads
  MOST_F32_WALK_WORDS_IN_64_REGISTERS = 68,
  HOT_CELL_WORDS = 3,
  MOST_NARROW_STATE_WORDS = 16,
  LEAST_ARITHMETIC = 100,  // below this cost, a sample needs threads more than registers
  CACHED_CODE_SIZE = 4000, // in the units of gs_cost
  SHORT_STEP_COST = 500,
  WARP = 32,
  STEP_OVERHEAD = 12,   // the vote and the loop
  REFILL_OVERHEAD = 80, // dealing rows and seeding generators
  MOST_PATIENCE = 4096,
};

// CUDA ignores bounds that a multiprocessor cannot meet. Narrow blocks would need too many of them,
// so the bounds then speak of wider ones, which is allowed.
static void cap_registers(gs_schedule *schedule, int registers, int thread_limit) {
  int block = schedule->block < NARROWEST_BOUND ? NARROWEST_BOUND : schedule->block;
  int too_many = registers / REGISTER_GRANULE * REGISTER_GRANULE + REGISTER_GRANULE;
  int needed = registers == ALL_REGISTERS ? 1 : REGISTER_FILE / (too_many * block) + 1;
  schedule->bounding_block = block;
  schedule->least_blocks = needed * block > thread_limit ? thread_limit / block : needed;
}

static int64_t reducer_words(const gs_program *program) {
  int64_t words = 0;
  GS_EACH(reducer, program->reducers) {
    int cell = gs_reducer_cell_bytes(reducer) / 4;
    if (reducer->layout == GS_LAYOUT_REGISTERS)
      words += reducer->cells * cell;
    else if (reducer->layout == GS_LAYOUT_SCALAR || reducer->layout == GS_LAYOUT_RUN)
      words += cell;
    else if ((reducer->layout == GS_LAYOUT_SHARED || reducer->layout == GS_LAYOUT_GLOBAL) &&
             reducer->kind != GS_REDUCER_COLLECT)
      words += cell + HOT_CELL_WORDS;
  }
  return words;
}

// A model's combine holds a second state beside the thread's own.
static int second_state_words(const gs_program *program) {
  int widest = 0;
  GS_EACH(reducer, program->reducers) {
    int words = reducer->combine ? gs_reducer_cell_bytes(reducer) / 4 : 0;
    if (words > widest) widest = words;
  }
  return widest > MOST_NARROW_STATE_WORDS ? widest : 0;
}

// What a caller holds stays alive while its function runs.
static int peak_words(gs_program *program) {
  int in_functions = 0;
  GS_EACH(function, program->functions) {
    int own = gs_find_liveness(program, function->body).peak_words;
    if (own > in_functions) in_functions = own;
  }
  return gs_find_liveness(program, program->body).peak_words + in_functions;
}

// Left to itself, ptxas reloads constants to stay within 32 registers, takes all 255 for long
// arithmetic that would run faster in 128, and falls back to 32 for what does not fit in 255.
static int registers_for(gs_program *program, const gs_schedule *schedule) {
  gs_region *body = program->body;
  int words = peak_words(program);
  int state_words = second_state_words(program);
  int64_t held_words = reducer_words(program) + state_words;
  if (words + 2 * state_words > MOST_WORDS_IN_128_REGISTERS) return ALL_REGISTERS;
  if (held_words > GS_FEW_WORDS / 2) return 0;
  // Without segments, some of the held words will be parked in shared memory.
  bool has_slack = program->real == GS_F32 && !program->has_segments;
  int most_in_64 = has_slack ? MOST_F32_WALK_WORDS_IN_64_REGISTERS : 64;
  if (schedule->walk >= 0) return words + held_words <= most_in_64 ? 64 : 128;
  if (words > GS_FEW_WORDS) return 128;
  bool computes = program->fetches.count == 0 &&
                  gs_cost_between(program, body, 0, body->nodes.count) >= LEAST_ARITHMETIC;
  return computes && words + held_words <= 64 ? 64 : 0;
}

static void note_open_loop(gs_node *node, void *has_one) {
  if (node->op == GS_OP_LOOP && node->turns <= 0) *(bool *)has_one = true;
}

// In a loop of unknown length, all would wait for the block's slowest sample.
static bool suits_lockstep(gs_program *program) {
  bool has_open_loop = false;
  gs_ir_walk_sample(program, note_open_loop, &has_open_loop);
  return !has_open_loop && gs_code_size(program, program->body) > CACHED_CODE_SIZE;
}

void gs_choose_threads(gs_program *program, gs_schedule *schedule, gs_target target) {
  gs_knobs knobs = target.knobs;
  int registers = knobs.registers ? knobs.registers : registers_for(program, schedule);
  bool streams_lanes = program->fetches.count > 0 && program->lanes > 1 && !registers &&
                       reducer_words(program) <= GS_FEW_WORDS / 2;
  bool is_wide = registers == 64 || registers == 128 || streams_lanes ||
                 schedule->shared_bytes > NARROW_BLOCK_BYTES;
  schedule->block = knobs.block                   ? knobs.block
                    : is_wide && registers <= 128 ? WIDE_BLOCK
                                                  : NARROW_BLOCK;
  if (registers) cap_registers(schedule, registers, target.thread_limit);
  schedule->is_in_lockstep = knobs.lockstep ? knobs.lockstep > 0 : suits_lockstep(program);
}

// Finished lanes wait for each other. That costs least when the steps that they lose are worth as
// much as one refill, which ends their samples and begins the next ones.
static int refill_patience(const gs_program *program, int walk, int percent) {
  const gs_region *body = program->body;
  int step_cost = STEP_OVERHEAD + gs_cost(program, body->nodes.items[walk]);
  int refill_cost = REFILL_OVERHEAD + gs_cost_between(program, body, 0, walk) +
                    gs_cost_between(program, body, walk + 1, body->nodes.count);
  int usual_cost = refill_cost / 2; // most samples skip much of it
  int64_t steps = (int64_t)WARP * usual_cost * percent / 100 / step_cost;
  return steps < MOST_PATIENCE ? (int)steps : MOST_PATIENCE;
}

void gs_schedule_walk(gs_program *program, gs_schedule *schedule, gs_knobs knobs) {
  int walk = schedule->walk;
  bool is_short = gs_cost(program, program->body->nodes.items[walk]) <= SHORT_STEP_COST;
  schedule->turns = knobs.unroll ? knobs.unroll : is_short ? 2 : 1;
  if (knobs.refill >= 0)
    schedule->patience =
        refill_patience(program, walk, knobs.refill ? knobs.refill : 100) / schedule->turns;
  if (schedule->patience > 0) gs_share_walk_results(program, walk);
  gs_verify(program, program->body, "gs_schedule_walk");
}
