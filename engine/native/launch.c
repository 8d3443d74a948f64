#include "engine/native/launch.h"

#include "codegen/emit/emit.h"
#include "engine/native/device.h"
#include "runtime/status.h"
#include "support/text.h"
#include "templates/common/uniform.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  CPU_BLOCKS = 256,
  SMALL_PRIVATE_BYTES = 8192,
  CPU_BLOCKS_A_THREAD = 4,
  CPU_SPAN = 1024,
  SHORT_REFILLED_STRETCH = 64,
  LONG_REFILLED_STRETCH = 8192,
  QUEUED_CHUNKS = 256,
};

static bool find_kernel(gs_launcher *l, gs_kernel **kernel, const char *name, int shared_bytes,
                        gs_status *status) {
  *kernel = gs_module_kernel(l->module, name, l->schedule.block, shared_bytes, status);
  return *kernel;
}

// A fixed number makes sums repeat bit for bit on up to 64 threads. It is given up where clearing
// and folding each block's own cells would outweigh a short launch.
static int cpu_blocks(const gs_program *program, int threads) {
  int64_t bytes = 0;
  GS_EACH(reducer, program->reducers)
    if (reducer->layout == GS_LAYOUT_PRIVATE)
      bytes += reducer->cells * reducer->batches * gs_reducer_cell_bytes(reducer);
  int needed = threads * CPU_BLOCKS_A_THREAD;
  return needed > CPU_BLOCKS || bytes > SMALL_PRIVATE_BYTES ? needed : CPU_BLOCKS;
}

static void free_slot(gs_launch_slot *slot) {
  gs_submission_free(slot->submission);
  gs_buffer_release(slot->controls);
  free(slot);
}

static gs_launch_slot *add_slot(gs_launcher *l, gs_status *status) {
  gs_launch_slot *slot = gs_allocate(sizeof *slot, status);
  if (!slot) return NULL;
  slot->controls = gs_buffer_new(l->device, QUEUED_CHUNKS * sizeof(gs_control), status);
  if (slot->controls)
    slot->submission = gs_submission_new(l->device, sizeof(gs_control) + GS_RETURNED_BYTES, status);
  if (!slot->submission) {
    free_slot(slot);
    return NULL;
  }
  slot->next = l->slots;
  return l->slots = slot;
}

bool gs_launcher_open(gs_launcher *launcher, gs_unit unit, const char *kernel, bool *cached,
                      gs_status *status) {
  gs_launcher *l = launcher;
  l->module = gs_module_load(l->device, unit, cached, status);
  if (!l->module || !find_kernel(l, &l->main, kernel, l->schedule.shared_bytes, status) ||
      !find_kernel(l, &l->fold, "gs_fold", 0, status))
    return false;
  if (l->program->has_segments && !find_kernel(l, &l->partition, "gs_partition", 0, status))
    return false;
  if (gs_combine_can_fail(l->program) &&
      !find_kernel(l, &l->report_combine, "gs_report_combine", 0, status))
    return false;
  l->blocks = gs_kernel_resident_blocks(l->main);
  if (!l->schedule.is_cuda) l->blocks = cpu_blocks(l->program, l->blocks);
  return add_slot(l, status);
}

void gs_launcher_close(gs_launcher *launcher) {
  while (launcher->slots) {
    gs_launch_slot *slot = launcher->slots;
    launcher->slots = slot->next;
    free_slot(slot);
  }
  gs_buffer_release(launcher->span_segments);
  if (launcher->module) gs_module_free(launcher->module);
}

gs_grid gs_grid_of(const gs_program *program, const gs_schedule *schedule, int blocks) {
  return (gs_grid){schedule->block,
                   program->lanes,
                   schedule->samples_per_thread,
                   schedule->stream_rows,
                   schedule->skeleton == GS_SKELETON_GRID,
                   schedule->skeleton == GS_SKELETON_SCAN,
                   blocks};
}

static gs_grid grid_of(const gs_launcher *l) {
  return gs_grid_of(l->program, &l->schedule, l->blocks);
}

static int blocks_for(const gs_launcher *l, uint64_t threads) {
  return l->schedule.is_cuda ? gs_gpu_blocks(grid_of(l), threads)
                             : (int)gs_smaller(threads, l->blocks);
}

// SIMD lanes that refill run empty at the end of each stretch of rows, so those had better be long.
static uint64_t refilled_stretch(const gs_launcher *l, uint64_t count) {
  uint64_t each = gs_divided_up(count, gs_kernel_resident_blocks(l->main));
  uint64_t parts = gs_smaller(gs_larger(each / SHORT_REFILLED_STRETCH, 1), CPU_BLOCKS_A_THREAD);
  return gs_smaller(gs_divided_up(each, parts), LONG_REFILLED_STRETCH);
}

static uint64_t span_length(const gs_launcher *l, uint64_t count) {
  if (l->schedule.is_cuda || l->schedule.samples_per_thread)
    return gs_gpu_span_length(grid_of(l), count);
  if (l->schedule.refills_groups) return refilled_stretch(l, count);
  return gs_smaller(gs_divided_up(count, l->blocks), CPU_SPAN);
}

static bool reserve_spans(gs_launcher *l, uint64_t spans, gs_status *status) {
  if (l->span_segments && spans <= l->span_capacity) return true;
  gs_buffer_release(l->span_segments);
  l->span_segments = gs_buffer_new(l->device, (spans + 1) * sizeof(u64), status);
  l->span_capacity = l->span_segments ? spans : 0;
  return l->span_segments;
}

static bool launch_spans(gs_launcher *l, gs_launch *launch, size_t size, gs_status *status) {
  launch->span_length = span_length(l, launch->count);
  launch->spans = gs_divided_up(launch->count, launch->span_length);
  if (!reserve_spans(l, launch->spans, status)) return false;
  launch->span_segments = gs_pointer_to(gs_buffer_address(l->span_segments));
  uint64_t tasks = launch->spans * l->program->lanes;
  uint64_t threads = gs_threads_for_spans(grid_of(l), launch->spans);
  return gs_kernel_launch(l->partition, blocks_for(l, tasks + l->program->lanes), launch, size,
                          status) &&
         gs_kernel_launch(l->main, blocks_for(l, threads), launch, size, status);
}

static bool launch_chunk(gs_launcher *l, gs_launch *launch, size_t size, gs_status *status) {
  if (l->program->has_segments) return launch_spans(l, launch, size, status);
  bool claims = l->schedule.skeleton == GS_SKELETON_PERSISTENT;
  gs_address claimed = (uintptr_t)launch->control + offsetof(gs_control, claimed);
  if (claims && !gs_device_fill(l->device, claimed, "", 1, sizeof(u32), status)) return false;
  int blocks = l->schedule.is_cuda ? gs_gpu_blocks_for_rows(grid_of(l), launch->count)
                                   : blocks_for(l, launch->count);
  if (l->schedule.refills_groups)
    blocks = blocks_for(l, gs_divided_up(launch->count, refilled_stretch(l, launch->count)));
  return gs_kernel_launch(l->main, blocks, launch, size, status);
}

static bool fold(gs_launcher *l, const gs_launch *launch, size_t size, gs_status *status) {
  const gs_output *outputs = (const gs_output *)(launch + 1);
  uint64_t threads = 0;
  for (int i = 0; i < l->program->reducers.count; i++) {
    const gs_ir_reducer *reducer = &l->program->reducers.items[i];
    bool takes_block = l->schedule.is_cuda && reducer->copies == 0;
    threads +=
        gs_threads_to_fold(&outputs[i], reducer->batches, reducer->kind == GS_REDUCER_STRATUM,
                           takes_block ? l->schedule.block : 0);
  }
  // On the CPU a block takes every n-th cell, so more blocks would only share cache lines.
  int blocks = blocks_for(l, l->schedule.is_cuda ? threads : threads > 0);
  if (!gs_kernel_launch(l->fold, blocks, launch, size, status)) return false;
  return !l->report_combine || gs_kernel_launch(l->report_combine, 1, launch, size, status);
}

gs_launch_slot *gs_launcher_begin(gs_launcher *launcher, gs_status *status) {
  gs_launch_slot *slot = launcher->slots;
  while (slot && slot->is_taken) slot = slot->next;
  if (!slot) slot = add_slot(launcher, status);
  if (!slot || !gs_submission_begin(slot->submission, status)) return NULL;
  slot->is_taken = true;
  slot->range_count = 1;
  return slot;
}

// Gives the next chunk a record of failures that is clear.
static bool take_control(gs_launcher *l, gs_launch_slot *slot, gs_launch *launch,
                         gs_status *status) {
  bool is_clear = slot->chunks == 0 && slot->has_clear_control;
  slot->has_clear_control = false;
  launch->control = (gs_control *)gs_pointer_to(gs_buffer_address(slot->controls)) + slot->chunks++;
  return is_clear || gs_device_fill(l->device, (uintptr_t)launch->control, "\xFF", 1,
                                    sizeof(gs_control), status);
}

// Finds the first of `count` chunks that has failed, and its record. If none has, that is `count`,
// and `control` stays as it is.
static bool find_failed_chunk(const gs_launcher *l, const gs_launch_slot *slot, int count,
                              int *chunk, gs_control *control, gs_status *status) {
  gs_control controls[QUEUED_CHUNKS];
  if (!gs_device_download(l->device, controls, gs_buffer_address(slot->controls),
                          count * sizeof *controls, status))
    return false;
  for (*chunk = 0; *chunk < count && !gs_has_failed(&controls[*chunk]);) ++*chunk;
  if (*chunk < count) *control = controls[*chunk];
  return true;
}

bool gs_launcher_submit(gs_launcher *launcher, gs_launch_slot *slot, gs_launch *arguments,
                        size_t size, bool folds, gs_status *status) {
  gs_launcher *l = launcher;
  uint64_t end = arguments->first + arguments->count, longest = gs_longest_chunk(l->program->lanes);
  slot->chunks = 0;
  while (true) {
    if (slot->chunks == 0) slot->first = arguments->first;
    if (!take_control(l, slot, arguments, status)) return false;
    arguments->count = gs_smaller(end - arguments->first, longest - arguments->first % longest);
    arguments->grid_offset = gs_grid_offset(&arguments->key, arguments->first);
    if (arguments->count > 0 && !launch_chunk(l, arguments, size, status)) return false;
    if (arguments->first + arguments->count == end) break;
    if (slot->chunks == QUEUED_CHUNKS) {
      int failed = 0;
      if (!find_failed_chunk(l, slot, QUEUED_CHUNKS, &failed, &(gs_control){0}, status))
        return false;
      if (failed < QUEUED_CHUNKS) break;
      slot->chunks = 0;
    }
    arguments->first += arguments->count;
  }
  slot->ranges[0] = (gs_byte_range){(uintptr_t)arguments->control, sizeof(gs_control)};
  return (!folds || fold(l, arguments, size, status)) &&
         gs_submission_end(slot->submission, slot->ranges, slot->range_count, status);
}

bool gs_launcher_wait(const gs_launcher *launcher, gs_launch_slot *slot, gs_failure *failure,
                      double *seconds, gs_status *status) {
  const gs_program *program = launcher->program;
  const gs_control *answer = gs_submission_wait(slot->submission, seconds, status);
  if (!answer) return false;
  slot->returned = (const char *)(answer + 1);
  gs_control control = *answer;
  int chunk = 0;
  if (!find_failed_chunk(launcher, slot, slot->chunks - 1, &chunk, &control, status)) return false;
  uint64_t longest = gs_longest_chunk(program->lanes);
  uint64_t first = chunk == 0 ? slot->first : (slot->first / longest + chunk) * longest;
  *failure =
      gs_read_failure(&control, program->has_segments ? control.first_row : first, program->lanes);
  slot->has_clear_control = !failure->has_happened;
  return true;
}

static void add_number(gs_text *text, gs_type type, gs_word word) {
  double number = type == GS_F32 ? word.f32 : word.f64;
  if (gs_is_integer(type))
    gs_text_format(text, "%lld", word.integer);
  else if (isnan(number))
    gs_text_add(text, "nan");
  else
    gs_text_format(text, "%.*g", type == GS_F32 ? 7 : 14, number);
}

const char *gs_failure_text(gs_context *context, const gs_program *program, gs_failure failure,
                            int64_t stream) {
  const gs_site *site = &program->sites.items[failure.site];
  bool has_sample = failure.has_sample;
  gs_text text = {.context = context};
  gs_text_format(&text, "%s: ", gs_span_position(context, site->span));
  for (const char *c = site->message; *c; c++) {
    if (*c != 1 && *c != 2)
      gs_text_add_bytes(&text, c, 1);
    else if (has_sample)
      add_number(&text, site->value_types[*c - 1], failure.values[*c - 1]);
    else
      gs_text_add(&text, "?");
  }
  if (!has_sample)
    gs_text_add(&text, " (in a reducer's combine)");
  else if (stream >= 0)
    gs_text_format(&text, " (sample %llu, stream %" PRId64 ")", failure.row + 1, stream);
  else
    gs_text_format(&text, " (sample %llu)", failure.row + 1);
  gs_text_format(&text, "%s%s", gs_span_excerpt(context, site->span), site->calls);
  return gs_text_string(&text);
}
