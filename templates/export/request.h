// Checks what a launch is asked for, and keeps it.
#ifndef GS_EXPORT_REQUEST_H
#define GS_EXPORT_REQUEST_H

#include "templates/export/state.h"

static void gs_require_own_device(gs_state *s) {
  int device = 0;
  gs_check(s, cudaGetDevice(&device), "find the current GPU");
  if (device != s->device)
    gs_fail(s, "the state was made on GPU %d, but GPU %d is current", s->device, device);
}

static void gs_begin_request(gs_state *s, u64 samples, u64 seed) {
  s->is_launched = false;
  s->message[0] = 0;
  gs_require_own_device(s);
  gs_free_blocks(&s->of_launch);
  s->has_own_params = false;
  s->rows = samples;
  s->seed = seed;
}

static double gs_number_param(gs_state *s, const char *name, double value) {
  if (isnan(value)) gs_fail(s, "the param '%s' must be a number, not NaN", name);
  return value;
}

static void gs_give_array(gs_state *s, int slot, const void *data, const int64_t *shape,
                          std::initializer_list<i64> wanted) {
  const gs_array_form *array = &s->form->arrays[slot];
  const bool is_resized = array->row_bytes && data;
  if (is_resized && (shape[0] < 0 || shape[0] > UINT32_MAX))
    gs_fail(s, "'%s' must have from 0 to 2^32 - 1 rows, not %lld", array->name, (i64)shape[0]);
  int axis = 0;
  for (i64 extent : wanted)
    if (shape[axis++] != extent && !(is_resized && axis == 1))
      gs_fail(s,
              "axis %d of '%s' must have the extent %lld, not %lld: the kernel is compiled for the "
              "shape that the array had when it was exported",
              axis, array->name, extent, (i64)shape[axis - 1]);
  if (!data && !array->contents)
    gs_fail(s, "the input '%s' is too large to have been saved, so it needs `data`", array->name);
  if (array->is_written && (uintptr_t)data % 256 != 0)
    gs_fail(s, "the kernel writes to '%s', so its `data` must be aligned to 256 bytes",
            array->name);
  if (data) {
    cudaPointerAttributes memory;
    gs_check(s, cudaPointerGetAttributes(&memory, data), "look at an array's `data`");
    if (memory.type == cudaMemoryTypeUnregistered)
      gs_fail(s, "the `data` of '%s' must be memory of the GPU, as from cudaMalloc", array->name);
  }
  s->has_own_params |= data && !array->is_written;
  s->arrays[slot].given = data;
  s->arrays[slot].rows = shape[0];
  s->arrays[slot].bytes = is_resized ? shape[0] * array->row_bytes : array->used_bytes;
}

static void gs_look_at_offsets(gs_state *s, const i64 *offsets, i64 count) {
  if (offsets[0] != 0) gs_fail(s, "the segments' offsets must start at 0, not %lld", offsets[0]);
  for (i64 i = 1; i <= count; i++) {
    if (offsets[i] < offsets[i - 1])
      gs_fail(s, "the segments' offsets must not decrease, but offsets[%lld] is %lld after %lld", i,
              offsets[i], offsets[i - 1]);
    s->has_single_row |= offsets[i] - offsets[i - 1] == 1;
    if (offsets[i] == offsets[i - 1] && !s->first_empty) s->first_empty = i;
  }
  s->segments = count;
}

static void gs_give_segments(gs_state *s, const int64_t *given, i64 count) {
  if (count < 0 || count >= 1LL << 31)
    gs_fail(s, "the count of segments must be from 0 to 2^31 - 1, not %lld", count);
  if (!given && count != s->form->segments)
    gs_fail(s, "another count of segments than %lld needs `offsets`", s->form->segments);
  if (given || !s->has_sent_default_offsets) {
    s->has_sent_default_offsets = s->has_single_row = false;
    s->first_empty = 0;
    s->offsets = !given ? s->default_offsets
                        : (i64 *)memcpy(gs_allocate(s, &s->of_launch, count + 1, sizeof(i64)),
                                        given, (count + 1) * sizeof(i64));
    gs_look_at_offsets(s, s->offsets, count);
  }
  if (s->rows != 0 && s->rows != (u64)s->offsets[count])
    gs_fail(s, "the segments have %lld rows, so `samples` must be that or 0, not %llu",
            s->offsets[count], s->rows);
  s->rows = s->offsets[count];
}

#endif
