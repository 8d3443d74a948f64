// How a program runs on a target: which kernel it goes into, and where its reducers live.
#ifndef GS_CODEGEN_SCHEDULE_SCHEDULE_H
#define GS_CODEGEN_SCHEDULE_SCHEDULE_H

#include "codegen/ir/ir.h"

// What a model or the tuner asks for. 0 leaves the choice to the schedule.
typedef struct gs_knobs {
  int block;
  int registers; // the most for a thread
  int unroll;    // samples, or steps of a walk, in one turn of the kernel's loop
  int samples_per_thread;
  int refill;         // scales the schedule's `patience`, in percent; negative for none
  int lockstep, simd; // positive for yes, negative for no
} gs_knobs;

typedef struct gs_target {
  bool is_cuda;
  int shared_limit; // bytes for one block
  int thread_limit; // of one multiprocessor
  gs_knobs knobs;
} gs_target;

typedef enum gs_skeleton {
  GS_SKELETON_CPU,
  GS_SKELETON_GRID,
  GS_SKELETON_PERSISTENT,
  GS_SKELETON_SPANS,
  GS_SKELETON_SCAN
} gs_skeleton;

typedef struct gs_schedule {
  bool is_cuda;
  gs_skeleton skeleton;
  int block;
  // So many blocks of so many threads must fit on a multiprocessor, which caps the registers.
  int least_blocks, bounding_block; // both 0 leave that to the CUDA compiler
  int stream_rows;                  // how many rows' loads a thread keeps in flight
  int samples_per_thread;           // 0: as many as it takes for the launch to just fill the device
  int turns;                        // steps of a walk between two looks at the warp's idle lanes
  int patience;                     // steps that those may lose, in all, before they are refilled
  bool is_in_lockstep;              // the warps of a block start each sample together
  bool spares_registers;            // by keeping scalar reducers in shared memory
  bool keeps_cells_cached;          // atomic sums ask the L2 cache to evict their cells last
  int vector_lanes;                 // how many samples a CPU thread runs side by side
  int shared_bytes;                 // dynamic
  int walk; // the position in the body of the BLOCK around the step loop, or -1

  // On the CPU.
  bool runs_singly;      // there is code for one sample at a time, beside any for groups
  bool refills_groups;   // a lane whose walk has ended takes the next sample
  bool weighs_groups;    // the kernel gives up groups where too many of their lanes are idle
  const char *simd_note; // says what was chosen, and why
} gs_schedule;

// The position of the BLOCK around the step loop, or -1.
int gs_find_walk(const gs_region *body);

// Also settles each reducer's layout.
gs_schedule gs_choose_schedule(gs_program *program, gs_target target);

// Its parts for the CPU: the first for each reducer that is no scalar, the second at the end.
void gs_place_on_cpu(gs_ir_reducer *reducer);
void gs_schedule_on_cpu(gs_program *program, gs_schedule *schedule, gs_knobs knobs);

// Its parts for a GPU, once the reducers have their layouts.
void gs_choose_threads(gs_program *program, gs_schedule *schedule, gs_target target);
// `limit` and `room` count bytes of shared memory.
void gs_place_counters(gs_program *program, gs_schedule *schedule);
void gs_place_stripes(gs_program *program, gs_schedule *schedule, int limit);
void gs_place_in_shared(gs_ir_reducer *reducer, gs_schedule *schedule, int room);
void gs_schedule_walk(gs_program *program, gs_schedule *schedule, gs_knobs knobs);

int gs_reducer_cell_bytes(const gs_ir_reducer *reducer);
// Of one copy, with all its batches.
int64_t gs_reducer_bytes(const gs_ir_reducer *reducer);
// As reports show it.
const char *gs_reducer_layout_name(gs_context *context, const gs_ir_reducer *reducer);

#endif
