#include "engine/native/gpu_worker.h"

#include "engine/native/device.h"
#include "engine/native/modules.h"
#include "engine/native/template_source.h"
#include "support/clock.h"

#include <string.h>

static char *place(lua_State *L, gs_worker *self, gs_array *array, bool is_written) {
  gs_device *device = ((gs_gpu_worker *)self)->device;
  return gs_pointer_to(gs_array_on_device(L, device, array, is_written ? GS_UPDATES : GS_READS));
}

static void clear(lua_State *L, const gs_buffer *buffer, size_t bytes) {
  gs_status status;
  if (!gs_device_fill(gs_buffer_device(buffer), gs_buffer_address(buffer), "", 1, bytes, &status))
    gs_native_fail(L, status.message);
}

static bool has_inner_padding(const gs_array *array) {
  size_t used = 0;
  for (int i = 0; i < array->field_count; i++)
    used += (size_t)(array->cells * gs_elements[array->fields[i].element].size);
  return used + GS_ARRAY_ALIGNMENT <= array->size || array->size == GS_ARRAY_ALIGNMENT;
}

static gs_array *push(lua_State *L, gs_worker *self, const gs_array_plan *plan) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
  gs_array *array = gs_array_push_without_memory(L, plan);
  gs_buffer *buffer = gs_pool_take(L, &worker->pool, worker->device, array->size, true);
  gs_array_adopt_buffer(L, array, buffer);
  if (has_inner_padding(array)) clear(L, buffer, array->size);
  return array;
}

static void *scratch(lua_State *L, gs_worker *self, size_t bytes) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
  gs_buffer *buffer = gs_pool_take(L, &worker->pool, worker->device, bytes, false);
  if (bytes == sizeof(gs_word)) clear(L, buffer, bytes);
  return gs_pointer_to(gs_buffer_address(buffer));
}

static void load_kernel(lua_State *L, gs_gpu_worker *worker, gs_bulk_step step) {
#define KERNEL_NAME(name, type) "gs_bulk_" #name,
  static const char *const names[] = {GS_BULK_STEPS(KERNEL_NAME)};
  const bool is_for_tallies = step == GS_STEP_finish_tally;
  gs_module **module = &worker->modules[is_for_tallies];
  double start = gs_seconds_now();
  gs_status status;
  bool is_cached = true;
  if (!*module) {
    const char *path =
        is_for_tallies ? "templates/cuda/kernel_tally.cuh" : "templates/cuda/kernel_bulk.cuh";
    gs_unit unit = {.source = gs_push_cuda_template(L, path)};
    *module = gs_module_load(worker->device, unit, &is_cached, &status);
    lua_pop(L, 1);
  }
  if (*module)
    worker->kernels[step] = gs_module_kernel(*module, names[step], GS_BULK_BLOCK, 0, &status);
  if (!worker->kernels[step]) gs_native_fail(L, status.message);
  worker->has_compiled |= !is_cached;
  worker->compile_seconds += gs_seconds_now() - start;
}

// Returns the timer's answer.
static const void *read_timer(lua_State *L, gs_gpu_worker *worker, int timer) {
  if (!worker->is_unread[timer]) return NULL;
  worker->is_unread[timer] = false;
  gs_status status;
  double seconds = 0;
  const void *answer = gs_submission_wait(worker->timers[timer], &seconds, &status);
  if (!answer) gs_native_fail(L, status.message);
  worker->kernel_seconds += seconds;
  return answer;
}

static void start_timer(lua_State *L, gs_gpu_worker *worker) {
  if (worker->is_timing) return;
  worker->timer = (worker->timer + 1) % GS_WORKER_TIMERS;
  read_timer(L, worker, worker->timer);
  gs_submission **timer = &worker->timers[worker->timer];
  gs_status status;
  if (!*timer) *timer = gs_submission_new(worker->device, sizeof(gs_word), &status);
  if (!*timer || !gs_submission_begin(*timer, &status)) gs_native_fail(L, status.message);
  worker->is_timing = true;
}

static void stop_timer(lua_State *L, gs_gpu_worker *worker, const gs_byte_range *answer) {
  gs_status status;
  if (!gs_submission_end(worker->timers[worker->timer], answer, answer != NULL, &status))
    gs_native_fail(L, status.message);
  worker->is_timing = false;
  worker->is_unread[worker->timer] = true;
}

static void run(lua_State *L, gs_worker *self, gs_bulk_step step, const void *arguments,
                size_t size) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
#define TAKES_BLOCK(name, type) [GS_STEP_##name] = true,
  static const bool takes_block[GS_STEP_COUNT] = {GS_BULK_TILE_STEPS(TAKES_BLOCK)};
  i64 tasks = *(const i64 *)arguments;
  i64 blocks = takes_block[step] ? tasks : (tasks + GS_BULK_BLOCK - 1) / GS_BULK_BLOCK;
  if (blocks == 0) return;
  if (!worker->kernels[step]) load_kernel(L, worker, step);
  start_timer(L, worker);
  gs_status status;
  if (!gs_kernel_launch(worker->kernels[step], (int)blocks, arguments, size, &status))
    gs_native_fail(L, status.message);
}

static void ask(lua_State *L, gs_worker *self, const void *word) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
  start_timer(L, worker);
  stop_timer(L, worker, &(gs_byte_range){(uintptr_t)word, sizeof(gs_word)});
  worker->asked = worker->timer;
}

static gs_word answer(lua_State *L, gs_worker *self, const void *word) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
  (void)word;
  return *(const gs_word *)read_timer(L, worker, worker->asked);
}

static void finish(lua_State *L, gs_worker *self) {
  gs_gpu_worker *worker = (gs_gpu_worker *)self;
  if (worker->is_timing) stop_timer(L, worker, NULL);
  worker->pool.operation++;
}

gs_worker *gs_gpu_worker_begin(gs_gpu_worker *worker, gs_device *device) {
  worker->base = (gs_worker){place, push, scratch, run, ask, answer, finish};
  worker->device = device;
  worker->is_timing = false; // an operation that has failed did not finish
  worker->pool.operation++;
  return &worker->base;
}

int gs_gpu_worker_push_costs(lua_State *L, gs_gpu_worker *worker) {
  for (int timer = 0; timer < GS_WORKER_TIMERS; timer++) read_timer(L, worker, timer);
  lua_pushnumber(L, worker->kernel_seconds);
  lua_pushnumber(L, worker->compile_seconds);
  lua_pushboolean(L, worker->has_compiled);
  worker->kernel_seconds = worker->compile_seconds = 0;
  worker->has_compiled = false;
  return 3;
}

void gs_gpu_worker_close(gs_gpu_worker *worker) {
  for (int timer = 0; timer < GS_WORKER_TIMERS; timer++) gs_submission_free(worker->timers[timer]);
  gs_pool_close(&worker->pool);
  for (size_t i = 0; i < GS_COUNT(worker->modules); i++)
    if (worker->modules[i]) gs_module_free(worker->modules[i]);
  memset(worker, 0, sizeof *worker);
}
