// A GPU as the worker of operations on whole arrays.
#ifndef GS_ENGINE_NATIVE_GPU_WORKER_H
#define GS_ENGINE_NATIVE_GPU_WORKER_H

#include "dsl/arrays/bulk/worker.h"
#include "engine/native/buffer_pool.h"

enum { GS_WORKER_TIMERS = 4 };

// It starts as zeros, and loads its kernels when it first needs them.
typedef struct gs_gpu_worker {
  gs_worker base;
  gs_device *device;
  gs_module *modules[2]; // for the other steps, and for the one that finishes tallies
  gs_kernel *kernels[GS_STEP_COUNT];
  gs_buffer_pool pool;

  // A ring. Each times a stretch of kernels, and is read when it is needed again.
  gs_submission *timers[GS_WORKER_TIMERS];
  bool is_unread[GS_WORKER_TIMERS];
  int timer, asked; // the latest, and the one that brings an answer
  bool is_timing;

  double kernel_seconds, compile_seconds;
  bool has_compiled;
} gs_gpu_worker;

// Begins an operation.
gs_worker *gs_gpu_worker_begin(gs_gpu_worker *worker, gs_device *device);
// Waits for its kernels, and pushes their seconds, those of loading them, and whether that has
// compiled any. All count from the last call.
int gs_gpu_worker_push_costs(lua_State *L, gs_gpu_worker *worker);
void gs_gpu_worker_close(gs_gpu_worker *worker);

#endif
