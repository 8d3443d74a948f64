// What an exported model consists of, and the memory of its launches.
#ifndef GS_EXPORT_STATE_H
#define GS_EXPORT_STATE_H

#include "templates/host/grid.h"
#include "templates/host/review.h"

typedef enum {
  GS_NUMBERS,
  GS_RECORDS,
  GS_STRATA_CELLS,
  GS_EXACT_SUMS,
  GS_EXACT_MOMENTS,
  GS_EXACT_STRATA
} gs_cell_kind;

// A reducer keeps its cells in one or more channels.
typedef struct {
  gs_cell_kind kind;
  u64 cells; // for one batch, segment and lane; of records, the capacity
  u64 batches;
  u64 copies; // 0 for one in each block
  u64 width;  // of a cell or a record, in words
  const u64 *identity;
  bool is_per_segment;
  bool is_overwritten; // the kernel writes every cell, so they need no clearing
  bool grows;
} gs_channel_form;

// Words in runs. A run starts with twice its length, plus 1 if it repeats the one word that
// follows.
typedef const u64 *gs_packed_words;

typedef struct {
  const char *name;
  u64 bytes, used_bytes;
  gs_packed_words contents; // NULL if the caller must supply them
  bool is_written;
  u64 row_bytes, row_numbers; // 0 unless a launch may give it any first extent
} gs_array_form;

// Bytes 1 and 2 in the message stand for the check's values, whose types are 'i', 'f' or 'd'.
typedef struct {
  u32 number;
  const char *position, *message, *types, *context;
} gs_site_form;

typedef struct {
  u32 stream, launches;   // the default stream, and the launches of the training
  int keys;               // the array with the scramblings of Sobol's points, or -1
  u64 words_before_keys;  // that the training has drawn
  int iterations;         // of VEGAS
  i64 strata;             // 0 unless VEGAS runs by strata
  gs_packed_words shares; // of the strata, or NULL
  int first_row;          // the param for the rows before an iteration, or -1
  int integral;           // its channel
} gs_sampler_form;

typedef struct {
  const void *main, *fold, *fill, *partition, *report_combine;
  gs_grid grid;
  int shared_bytes;
  bool claims_rows;
  u64 row_limit, shadows;
  int offset_bytes; // 0 without segments
  i64 segments;
  gs_packed_words offsets;
  // The first of the channels and arrays are the kernels' arguments.
  int channel_count, used_channels, param_count, array_count, used_arrays;
  const gs_channel_form *channels;
  const gs_array_form *arrays;
  const gs_site_form *sites; // the last has no message
  gs_sampler_form sampler;
} gs_model_form;

typedef struct {
  void *bytes;
  u64 size;
} gs_memory;

typedef struct {
  gs_memory cells, present, totals, identity;
  u64 capacity; // of records
} gs_channel;

typedef struct {
  gs_memory own, aligned;
  const void *given;
  void *used; // by the latest launch
  i64 rows;
  u64 bytes;
} gs_array_state;

typedef struct gs_block {
  struct gs_block *next;
  u64 padding;
} gs_block;

typedef struct {
  const gs_model_form *form;
  jmp_buf escape;
  char message[4096];
  bool is_open, is_launched;
  int device;
  cudaStream_t own_stream, stream;
  cudaEvent_t start, stop;
  gs_grid grid;
  gs_block *lasting, *of_launch, *of_results; // the host's memory
  gs_launch *arguments;                       // the rest follow
  gs_output *outputs;
  gs_word *words;
  gs_channel *channels;
  gs_array_state *arrays;
  gs_memory controls, spans, shadows, device_offsets, iteration_means;

  // Of the latest launch.
  u64 rows, seed;
  u32 rng_stream;
  bool has_own_params;       // or inputs, so that what the export has seen may not hold
  i64 segments, first_empty; // which counts from 1, and is 0 if there is none
  const i64 *offsets, *default_offsets;
  bool has_single_row, has_sent_default_offsets;
  u64 chunks, *chunk_rows; // the rows before each
  u32 parts;               // under strata
  int iteration_count;
  gs_iteration *iterations;
  double seconds;
} gs_state;

__attribute__((noreturn, format(printf, 2, 3))) static void gs_fail(gs_state *s, const char *format,
                                                                    ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(s->message, sizeof s->message, format, arguments);
  va_end(arguments);
  longjmp(s->escape, 1);
}

static void gs_check(gs_state *s, cudaError_t error, const char *action) {
  if (error == cudaSuccess) return;
  cudaGetLastError(); // so that the caller's next check does not meet it again
  gs_fail(s, "CUDA cannot %s: %s", action, cudaGetErrorString(error));
}

// Zeroed.
static void *gs_allocate(gs_state *s, gs_block **list, u64 count, u64 size) {
  gs_block *block = count < 1ULL << 48 ? (gs_block *)calloc(1, sizeof *block + count * size) : NULL;
  if (!block) gs_fail(s, "out of memory on the host");
  block->next = *list;
  *list = block;
  return block + 1;
}

static void gs_free_blocks(gs_block **list) {
  while (*list) {
    gs_block *first = *list;
    *list = first->next;
    free(first);
  }
}

// The contents are lost if it grows.
static void *gs_reserve(gs_state *s, gs_memory *memory, u64 size) {
  if (memory->bytes && size <= memory->size) return memory->bytes;
  void *bytes = memory->bytes;
  memory->bytes = NULL;
  if (bytes) {
    gs_check(s, cudaEventSynchronize(s->stop), "finish the launch before");
    gs_check(s, cudaFree(bytes), "free memory");
  }
  memory->size = gs_divided_up(gs_larger(size, 1), 256) * 256;
  gs_check(s, cudaMalloc(&bytes, memory->size), "allocate memory");
  return memory->bytes = bytes;
}

// From memory that is not pinned, this takes the bytes before it returns.
static void gs_upload(gs_state *s, void *to, const void *from, u64 size) {
  if (size)
    gs_check(s, cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, s->stream),
             "copy to the GPU");
}

static void *gs_download(gs_state *s, const void *from, u64 size) {
  void *to = gs_allocate(s, &s->of_results, size, 1);
  if (size == 0) return to;
  gs_check(s, cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, s->own_stream),
           "copy from the GPU");
  gs_check(s, cudaStreamSynchronize(s->own_stream), "copy from the GPU");
  return to;
}

static void *gs_unpack(gs_state *s, gs_block **list, gs_packed_words packed, u64 count) {
  u64 *words = (u64 *)gs_allocate(s, list, count, sizeof *words);
  for (u64 done = 0; done < count;) {
    const u64 length = *packed / 2, repeats = *packed % 2;
    for (u64 i = 0; i < length; i++)
      memcpy(words + done++, packed + (repeats ? 1 : 1 + i), sizeof *words);
    packed += 1 + (repeats ? 1 : length);
  }
  return words;
}

static void gs_count_blocks(gs_state *s) {
  const gs_model_form *form = s->form;
  int processors = 0, each = 0;
  gs_check(s, cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, s->device),
           "describe the GPU");
  if (form->shared_bytes > 0)
    gs_check(
        s,
        cudaFuncSetAttribute(form->main, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             form->shared_bytes),
        "give the kernel its shared memory (were gpusimc and nvcc told this GPU's architecture?)");
  gs_check(s,
           cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, form->main, (int)form->grid.block,
                                                         form->shared_bytes),
           "load the kernel (was nvcc told this GPU's architecture?)");
  if (each == 0) gs_fail(s, "the kernel does not fit this GPU: export it with this GPU's --arch");
  s->grid = form->grid;
  s->grid.blocks = (u64)each * processors;
}

static void gs_open(gs_state *s, const gs_model_form *form) {
  s->form = form;
  s->channels = (gs_channel *)gs_allocate(s, &s->lasting, form->channel_count, sizeof(gs_channel));
  s->arrays =
      (gs_array_state *)gs_allocate(s, &s->lasting, form->array_count, sizeof(gs_array_state));
  s->arguments =
      (gs_launch *)gs_allocate(s, &s->lasting, 1,
                               sizeof(gs_launch) + form->used_channels * sizeof(gs_output) +
                                   (form->param_count + form->used_arrays) * sizeof(gs_word));
  s->outputs = (gs_output *)(s->arguments + 1);
  s->words = (gs_word *)(s->outputs + form->used_channels);
  gs_check(s, cudaGetDevice(&s->device), "find a GPU");
  gs_check(s, cudaStreamCreateWithFlags(&s->own_stream, cudaStreamNonBlocking), "use the GPU");
  gs_check(s, cudaEventCreate(&s->start), "make an event");
  gs_check(s, cudaEventCreate(&s->stop), "make an event");
  gs_count_blocks(s);
  s->stream = s->own_stream;
  for (int i = 0; i < form->used_channels; i++) {
    const gs_channel_form *channel = &form->channels[i];
    const u64 size = channel->width * sizeof(u64);
    s->channels[i].capacity = channel->cells;
    if (channel->kind != GS_RECORDS)
      gs_upload(s, gs_reserve(s, &s->channels[i].identity, size), channel->identity, size);
  }
  for (int i = 0; i < form->array_count; i++) {
    const gs_array_form *array = &form->arrays[i];
    s->arrays[i].bytes = array->used_bytes;
    if (array->contents)
      gs_upload(s, gs_reserve(s, &s->arrays[i].own, array->bytes),
                gs_unpack(s, &s->of_launch, array->contents, array->bytes / sizeof(u64)),
                array->bytes);
  }
  if (form->offsets)
    s->default_offsets = (i64 *)gs_unpack(s, &s->lasting, form->offsets, form->segments + 1);
  gs_check(s, cudaStreamSynchronize(s->stream), "copy to the GPU");
  gs_free_blocks(&s->of_launch);
  s->is_open = true;
}

static void gs_release(gs_memory memory) {
  if (memory.bytes) cudaFree(memory.bytes);
}

static void gs_close(gs_state *s) {
  if (s->stop) cudaEventSynchronize(s->stop);
  for (int i = 0; s->channels && i < s->form->used_channels; i++) {
    const gs_channel *own = &s->channels[i];
    for (gs_memory memory : {own->cells, own->present, own->totals, own->identity})
      gs_release(memory);
  }
  for (int i = 0; s->arrays && i < s->form->array_count; i++)
    for (gs_memory memory : {s->arrays[i].own, s->arrays[i].aligned}) gs_release(memory);
  for (gs_memory memory :
       {s->controls, s->spans, s->shadows, s->device_offsets, s->iteration_means})
    gs_release(memory);
  if (s->start) cudaEventDestroy(s->start);
  if (s->stop) cudaEventDestroy(s->stop);
  if (s->own_stream) cudaStreamDestroy(s->own_stream);
  for (gs_block **list : {&s->lasting, &s->of_launch, &s->of_results}) gs_free_blocks(list);
  free(s);
}

#endif
