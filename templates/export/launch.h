// Queues an exported model's kernels, and waits for them.
#ifndef GS_EXPORT_LAUNCH_H
#define GS_EXPORT_LAUNCH_H

#include "templates/common/stratum.h"
#include "templates/common/uniform.h"
#include "templates/export/request.h"
#include "templates/host/allot.h"

static const u64 GS_MOST_ROWS = 1ULL << 48, GS_MOST_SOBOL_ROWS = 1ULL << 37;
static const u32 GS_STREAM_STEP = 0x9e3779b9;

static void gs_clear(gs_state *s, void *to, int byte, u64 size) {
  if (size) gs_check(s, cudaMemsetAsync(to, byte, size, s->stream), "clear memory");
}

static void gs_copy_word(gs_state *s, void *to, const void *from) {
  gs_check(s, cudaMemcpyAsync(to, from, sizeof(u64), cudaMemcpyDeviceToDevice, s->stream),
           "copy a result");
}

static void gs_start_kernel(gs_state *s, const void *kernel, int blocks, void **arguments,
                            int shared_bytes) {
  if (blocks == 0) return;
  gs_check(s,
           cudaLaunchKernel(kernel, dim3(blocks), dim3((unsigned)s->grid.block), arguments,
                            shared_bytes, s->stream),
           "launch a kernel");
}

static void gs_run_kernel(gs_state *s, const void *kernel, int blocks) {
  void *arguments[] = {s->arguments};
  gs_start_kernel(s, kernel, blocks, arguments,
                  kernel == s->form->main ? s->form->shared_bytes : 0);
}

// Of one batch.
static u64 gs_channel_size(const gs_state *s, int slot) {
  const gs_channel_form *channel = &s->form->channels[slot];
  return channel->cells * (channel->is_per_segment ? s->segments * s->grid.lanes : 1);
}

static void gs_reset_cells(gs_state *s, int slot) {
  const gs_channel_form *form = &s->form->channels[slot];
  gs_channel *channel = &s->channels[slot];
  gs_output *output = &s->outputs[slot];
  if (form->kind == GS_RECORDS) {
    output->size = channel->capacity;
    output->copies = 1;
    output->cells = gs_reserve(s, &channel->cells, (1 + output->size * form->width) * sizeof(u64));
    return gs_clear(s, output->cells, 0, sizeof(u64));
  }
  output->size = gs_channel_size(s, slot);
  output->copies = form->copies ? form->copies : s->grid.blocks;
  u64 width = form->width, bits = 0;
  if ((double)output->copies * form->batches * output->size * width > 0x1p48)
    gs_fail(s, "a reducer is too large for so many segments");
  u64 words = output->copies * form->batches * output->size * width;
  output->cells = gs_reserve(s, &channel->cells, words * sizeof(u64));
  if (form->is_per_segment) output->present = (u8 *)gs_reserve(s, &channel->present, output->size);
  if (form->kind == GS_STRATA_CELLS)
    output->strata_totals = gs_reserve(s, &channel->totals, sizeof(gs_strata_totals));
  if (form->is_overwritten) return;
  if (output->present) gs_clear(s, output->present, 0, output->size);
  for (u64 i = 0; i < width; i++) bits |= form->identity[i];
  if (bits == 0) return gs_clear(s, output->cells, 0, words * sizeof(u64));
  void *arguments[] = {&output->cells, &channel->identity.bytes, &width, &words};
  gs_start_kernel(s, s->form->fill, gs_gpu_blocks(s->grid, words), arguments, 0);
}

// The proofs against races take different arrays to have different cells.
static void gs_refuse_overlaps(gs_state *s) {
  const gs_array_form *forms = s->form->arrays;
  for (int i = 0; i < s->form->array_count; i++)
    for (int j = 0; j < s->form->array_count && forms[i].is_written; j++) {
      const uintptr_t written = (uintptr_t)s->arrays[i].given,
                      other = (uintptr_t)s->arrays[j].given;
      if (i != j && written && other && written < other + s->arrays[j].bytes &&
          other < written + s->arrays[i].bytes)
        gs_fail(s, "'%s' and '%s' overlap, and the kernel writes to the first", forms[i].name,
                forms[j].name);
    }
}

// The check for races keeps two words for each number of the arrays that it watches.
static void gs_reset_shadows(gs_state *s) {
  u64 count = s->form->shadows;
  for (int i = 0; i < s->form->array_count; i++)
    if (s->form->arrays[i].is_written) count += s->arrays[i].rows * s->form->arrays[i].row_numbers;
  s->arguments->shadows = (struct gs_shadow *)gs_reserve(s, &s->shadows, count * 2 * sizeof(u64));
  gs_clear(s, s->arguments->shadows, 0, count * 2 * sizeof(u64));
}

// Kernels count on the alignment of cudaMalloc, so an array that lacks it is copied.
static void gs_place_arrays(gs_state *s) {
  for (int i = 0; i < s->form->array_count; i++) {
    gs_array_state *array = &s->arrays[i];
    array->used = array->given ? (void *)array->given : array->own.bytes;
    if ((uintptr_t)array->used % 256 != 0) {
      array->used = gs_reserve(s, &array->aligned, array->bytes);
      gs_check(
          s, cudaMemcpyAsync(array->used, array->given, array->bytes, cudaMemcpyDefault, s->stream),
          "copy an input");
    }
    if (i < s->form->used_arrays) s->words[s->form->param_count + i].bytes = (char *)array->used;
  }
}

static void gs_send_offsets(gs_state *s, const i64 *offsets) {
  const u64 width = s->form->offset_bytes, count = s->segments + 1;
  const void *cells = offsets;
  if (width < sizeof(i64)) {
    char *narrow = (char *)gs_allocate(s, &s->of_launch, count, width);
    for (u64 i = 0; i < count; i++) memcpy(narrow + i * width, &offsets[i], width);
    cells = narrow;
  }
  void *to = gs_reserve(s, &s->device_offsets, count * width);
  gs_upload(s, to, cells, count * width);
  s->arguments->offsets = to;
}

// Each key is the first of two words, from a row that no sample has.
static void gs_send_scramblings(gs_state *s) {
  const gs_sampler_form *sampler = &s->form->sampler;
  const u64 size = s->form->arrays[sampler->keys].used_bytes;
  const gs_key key = gs_make_key(s->seed, s->rng_stream);
  u32 *keys = (u32 *)gs_allocate(s, &s->of_launch, size, 1);
  for (u64 i = 0; i < size / sizeof *keys; i++) {
    const u64 place = sampler->words_before_keys + 2 * i;
    const gs_words block = gs_philox_rounds(&key, GS_NO_ROW, (u32)(place / 4), GS_MOST_ROUNDS);
    const u32 words[] = {block.x, block.y, block.z, block.w};
    keys[i] = words[place % 4];
  }
  gs_upload(s, s->arrays[sampler->keys].used, keys, size);
}

static void gs_run_chunk(gs_state *s) {
  const gs_model_form *form = s->form;
  gs_launch *launch = s->arguments;
  if (!form->partition) {
    if (form->claims_rows)
      gs_clear(s, (char *)launch->control + offsetof(gs_control, claimed), 0, sizeof(u32));
    return gs_run_kernel(s, form->main, gs_gpu_blocks_for_rows(s->grid, launch->count));
  }
  launch->span_length = gs_gpu_span_length(s->grid, launch->count);
  launch->spans = gs_divided_up(launch->count, launch->span_length);
  const u64 size = (launch->spans + 1) * sizeof(u64);
  // Kernels that are queued may use the memory that this frees.
  if (s->spans.bytes && size > s->spans.size)
    gs_check(s, cudaStreamSynchronize(s->stream), "run a kernel");
  launch->span_segments = (u64 *)gs_reserve(s, &s->spans, size);
  gs_run_kernel(s, form->partition, gs_gpu_blocks(s->grid, (launch->spans + 1) * s->grid.lanes));
  gs_run_kernel(s, form->main,
                gs_gpu_blocks(s->grid, gs_threads_for_spans(s->grid, launch->spans)));
}

static void gs_fold_copies(gs_state *s) {
  u64 threads = 0;
  for (int i = 0; i < s->form->used_channels; i++) {
    const gs_channel_form *channel = &s->form->channels[i];
    threads +=
        gs_threads_to_fold(&s->outputs[i], channel->batches, channel->kind == GS_STRATA_CELLS,
                           channel->copies ? 0 : s->grid.block);
  }
  gs_run_kernel(s, s->form->fold, gs_gpu_blocks(s->grid, threads));
  if (s->form->report_combine) gs_run_kernel(s, s->form->report_combine, 1);
}

static u64 gs_chunks_for(const gs_state *s, u64 rows) {
  return gs_larger(
      gs_divided_up(rows + s->segments * GS_END_WEIGHT, gs_longest_chunk(s->grid.lanes)), 1);
}

// The streams are those of gs.run, which takes the next ones unless it is given one.
static u32 gs_stream_of_part(const gs_state *s, u32 part) {
  const gs_sampler_form *sampler = &s->form->sampler;
  return s->rng_stream +
         (sampler->launches + part) * (s->rng_stream == sampler->stream ? 1 : GS_STREAM_STEP);
}

// A launch is one part, unless VEGAS runs by strata.
static void gs_run_part(gs_state *s, u32 part, u64 rows_before, u64 rows) {
  const gs_model_form *form = s->form;
  const u64 end = rows + s->segments * GS_END_WEIGHT, longest = gs_longest_chunk(s->grid.lanes);
  gs_launch *launch = s->arguments;
  launch->key = gs_make_key(s->seed, gs_stream_of_part(s, part));
  launch->total_rows = rows;
  launch->segments = (u32)s->segments;
  launch->is_fresh = form->partition && part == 0;
  for (int i = 0; i < form->used_channels; i++)
    if (s->outputs[i].strata_totals)
      gs_clear(s, s->outputs[i].strata_totals, 0, sizeof(gs_strata_totals));
  if (form->shadows) gs_reset_shadows(s);
  for (u64 chunk = 0; chunk < gs_chunks_for(s, rows); chunk++) {
    launch->first = chunk * longest;
    launch->count = gs_smaller(end - launch->first, longest);
    launch->grid_offset = gs_grid_offset(&launch->key, launch->first);
    launch->control = (gs_control *)s->controls.bytes + s->chunks;
    s->chunk_rows[s->chunks++] = rows_before + (form->partition ? 0 : launch->first);
    if (launch->count > 0) gs_run_chunk(s);
  }
  gs_fold_copies(s);
}

// Calls `visit` for each part of VEGAS's iterations, with whether it ends one.
template <class F>
static void gs_each_part(gs_state *s, F visit) {
  const i64 strata = s->form->sampler.strata, rows = s->rows;
  const i64 count = gs_larger(gs_smaller(s->form->sampler.iterations, rows / (2 * strata)), 1);
  for (i64 i = 0, done = 0; i < count; i++) {
    const i64 own = rows / count + (i < rows % count);
    for (const i64 last = done + own; done < last;) {
      const i64 part = strata > 1 ? gs_next_part(last - done, own, done) : own;
      visit(done, part, done + part == last);
      done += part;
    }
  }
}

// Each part numbers its samples from 0, so its records are sorted apart from the others.
static void gs_note_record_counts(gs_state *s, u32 part, u64 most_parts) {
  for (int i = 0; i < s->form->used_channels; i++) {
    if (s->form->channels[i].kind != GS_RECORDS) continue;
    u64 *counts = (u64 *)gs_reserve(s, &s->channels[i].totals, most_parts * sizeof(u64));
    gs_copy_word(s, counts + part, s->outputs[i].cells);
  }
}

static void gs_run_strata(gs_state *s, u64 chunks) {
  const gs_model_form *form = s->form;
  const gs_sampler_form *sampler = &form->sampler;
  const double *shares =
      sampler->shares ? (double *)gs_unpack(s, &s->of_launch, sampler->shares, sampler->strata)
                      : NULL;
  i64 *offsets = (i64 *)gs_allocate(s, &s->of_launch, sampler->strata + 1, sizeof(i64));
  double *means =
      (double *)gs_reserve(s, &s->iteration_means, sampler->iterations * sizeof(double));
  s->iterations =
      (gs_iteration *)gs_allocate(s, &s->of_launch, sampler->iterations, sizeof(gs_iteration));
  s->iteration_count = 0;
  s->has_single_row = false;
  i64 allotted = 0;
  gs_each_part(s, [&](i64 before, i64 rows, bool ends_iteration) {
    if (rows != allotted) {
      gs_allot_rows(offsets, sampler->strata, allotted = rows, shares);
      gs_look_at_offsets(s, offsets, sampler->strata);
      gs_send_offsets(s, offsets);
    }
    if (sampler->first_row >= 0) s->words[sampler->first_row].integer = before;
    gs_run_part(s, s->parts, before, rows);
    gs_note_record_counts(s, s->parts++, chunks);
    const void *totals = s->outputs[sampler->integral].strata_totals;
    if (!ends_iteration || !totals) return;
    gs_copy_word(s, means + s->iteration_count, totals);
    s->iterations[s->iteration_count++].rows = (double)(before + rows);
  });
}

static void gs_check_rows(gs_state *s) {
  const gs_model_form *form = s->form;
  if (s->rows == 0 && !form->offsets) gs_fail(s, "`samples` must be at least 1");
  const u64 most =
      gs_smaller(form->row_limit, form->sampler.keys >= 0 ? GS_MOST_SOBOL_ROWS : GS_MOST_ROWS);
  if (s->rows > most)
    gs_fail(s,
            "a launch of this kernel can have at most %llu samples, not %llu. For more, use "
            "several with different values of `rng_stream`, or export the model with larger arrays",
            most, s->rows);
}

static void gs_submit(gs_state *s, cudaStream_t stream) {
  const gs_model_form *form = s->form;
  const i64 strata = form->sampler.strata;
  gs_check_rows(s);
  gs_refuse_overlaps(s);
  u64 chunks = 0;
  if (strata) {
    s->segments = strata;
    if (strata > 1) s->rows = gs_larger(s->rows, 2 * strata); // an error needs two in each
    gs_each_part(s, [&](i64, i64 rows, bool) { chunks += gs_chunks_for(s, rows); });
  } else {
    chunks = gs_chunks_for(s, s->rows);
  }
  s->stream = stream;
  gs_check(s, cudaStreamWaitEvent(stream, s->stop, 0), "use the stream");
  if (form->offsets && !s->has_sent_default_offsets) gs_send_offsets(s, s->offsets);
  s->has_sent_default_offsets = form->offsets && s->offsets == s->default_offsets;
  gs_place_arrays(s);
  if (form->sampler.keys >= 0) gs_send_scramblings(s);
  s->chunks = s->parts = 0;
  s->chunk_rows = (u64 *)gs_allocate(s, &s->of_launch, chunks, sizeof(u64));
  gs_clear(s, gs_reserve(s, &s->controls, chunks * sizeof(gs_control)), 0xFF,
           chunks * sizeof(gs_control));
  gs_check(s, cudaEventRecord(s->start, stream), "record an event");
  for (int i = 0; i < form->used_channels; i++) gs_reset_cells(s, i);
  if (strata)
    gs_run_strata(s, chunks);
  else
    gs_run_part(s, 0, 0, s->rows);
  gs_check(s, cudaEventRecord(s->stop, stream), "record an event");
  s->is_launched = true;
}

static void gs_report_failure(gs_state *s, gs_failure failure) {
  const gs_site_form *site = s->form->sites;
  while (site->message && site->number != failure.site) site++;
  char text[2048];
  u64 length = 0;
  for (const char *c = site->message ? site->message : "a check failed";
       *c && length + 64 < sizeof text; c++) {
    if ((*c != 1 && *c != 2) || !failure.has_sample) {
      text[length++] = *c == 1 || *c == 2 ? '?' : *c;
      continue;
    }
    const gs_word word = failure.values[*c - 1];
    const char type = site->types[*c - 1];
    const double number = type == 'f' ? word.f32 : word.f64;
    length += type == 'i' ? snprintf(text + length, 32, "%lld", word.integer)
                          : snprintf(text + length, 32, "%.*g", type == 'f' ? 7 : 14,
                                     isnan(number) ? NAN : number);
  }
  text[length] = 0;
  if (!failure.has_sample)
    gs_fail(s, "%s: %s (in a reducer's combine)%s", site->position, text, site->context);
  gs_fail(s, "%s: %s (sample %llu)%s", site->position, text, failure.row + 1, site->context);
}

// Returns whether a collector that grows has run out of room, and now has enough.
static bool gs_grow_collectors(gs_state *s) {
  bool has_grown = false;
  for (int i = 0; i < s->form->used_channels; i++) {
    if (!s->form->channels[i].grows) continue;
    const u64 count = *(u64 *)gs_download(s, s->outputs[i].cells, sizeof(u64));
    if (count <= s->outputs[i].size) continue;
    s->channels[i].capacity = count + count / 4;
    has_grown = true;
  }
  return has_grown;
}

static void gs_wait(gs_state *s) {
  if (!s->is_launched) gs_fail(s, "there is no launch to fetch");
  gs_require_own_device(s);
  gs_free_blocks(&s->of_results);
  float milliseconds = 0;
  gs_check(s, cudaEventSynchronize(s->stop), "run a kernel");
  gs_check(s, cudaEventElapsedTime(&milliseconds, s->start, s->stop), "time the launch");
  s->seconds = milliseconds / 1000.0;
  const gs_control *controls =
      (gs_control *)gs_download(s, s->controls.bytes, s->chunks * sizeof(gs_control));
  for (u64 i = 0; i < s->chunks; i++)
    if (gs_has_failed(&controls[i]))
      gs_report_failure(
          s, gs_read_failure(&controls[i],
                             s->chunk_rows[i] + (s->form->partition ? controls[i].first_row : 0),
                             s->grid.lanes));
  if (!gs_grow_collectors(s)) return;
  // A kernel cannot allocate, so the samples run again.
  s->is_launched = false;
  for (int i = 0; i < s->form->array_count; i++)
    if (s->form->arrays[i].is_written)
      gs_fail(s,
              "a gs.collect ran out of room, and the launch cannot be repeated since it writes to "
              "'%s'; raise the capacity",
              s->form->arrays[i].name);
  gs_submit(s, s->own_stream);
  gs_wait(s);
}

#endif
