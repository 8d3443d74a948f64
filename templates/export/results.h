// From an exported model's cells to its results.
#ifndef GS_EXPORT_RESULTS_H
#define GS_EXPORT_RESULTS_H

#include "templates/export/launch.h"
#include "templates/export/survey.h"
#include "templates/host/batches.h"
#include "templates/host/exact.h"
#include "templates/host/means.h"

// Index i, counted from 0, lies (i / tile) * outer + (i % tile) * inner bytes along its axis.
typedef struct {
  i64 extent, tile, outer, inner;
} gs_axis;

// The part of an axis that a hot spot has.
typedef struct {
  i64 extent, first, count;
} gs_box_axis;

typedef struct {
  double *values, *errors, *spreads;
  int64_t *counts;
  double samples, largest; // as in gs_evidence
  const double *batch_sums;
} gs_estimates;

static void *gs_new_cells(gs_state *s, u64 count, u64 size) {
  return gs_allocate(s, &s->of_results, count, size);
}

template <class T>
static T gs_first(const void *cells) {
  T first;
  memcpy(&first, cells, sizeof first);
  return first;
}

static bool gs_is_used(const gs_state *s, int slot) {
  return slot >= 0 && slot < s->form->used_channels;
}

// A channel's totals. Exact cells are rounded to ordinary ones.
static void *gs_read(gs_state *s, int slot) {
  const gs_channel_form *form = &s->form->channels[slot];
  const u64 count = form->batches * gs_channel_size(s, slot), size = form->width * sizeof(u64);
  void *cells = gs_is_used(s, slot) ? gs_download(s, s->outputs[slot].cells, count * size)
                                    : gs_new_cells(s, count, size);
  for (u64 i = 0; i < count && !gs_is_used(s, slot); i++)
    memcpy((char *)cells + i * size, form->identity, size);
  if (form->kind < GS_EXACT_SUMS) return cells;
  void *rounded = gs_new_cells(s, count, size);
  for (u64 i = 0; i < count; i++) {
    if (form->kind == GS_EXACT_SUMS)
      ((double *)rounded)[i] = gs_rounded(((gs_exact_sum_cell *)cells)[i]);
    else if (form->kind == GS_EXACT_MOMENTS)
      ((gs_moments_cell *)rounded)[i] = gs_rounded_moments(((gs_exact_moments_cell *)cells)[i]);
    else
      ((gs_stratum_cell *)rounded)[i] = gs_rounded_stratum(((gs_exact_stratum_cell *)cells)[i]);
  }
  return rounded;
}

static void *gs_read_presence(gs_state *s, int slot) {
  const u64 size = gs_channel_size(s, slot);
  return gs_is_used(s, slot) ? gs_download(s, s->outputs[slot].present, size)
                             : gs_new_cells(s, size, 1);
}

static void *gs_read_array(gs_state *s, int slot) {
  return gs_download(s, s->arrays[slot].used, s->arrays[slot].bytes);
}

// Copies cells of `size` bytes, so that the last axis varies fastest.
static void *gs_gather(gs_state *s, const void *from, i64 offset, u64 size,
                       std::initializer_list<gs_axis> axes) {
  i64 count = 1;
  for (gs_axis axis : axes) count *= axis.extent;
  char *to = (char *)gs_new_cells(s, count, size);
  for (i64 cell = 0; cell < count; cell++) {
    i64 place = offset, rest = cell;
    for (const gs_axis *axis = axes.end(); axis-- != axes.begin(); rest /= axis->extent) {
      const i64 index = rest % axis->extent;
      place += index / axis->tile * axis->outer + index % axis->tile * axis->inner;
    }
    memcpy(to + cell * size, (const char *)from + place, size);
  }
  return to;
}

// The same from a gs.layout. In each group, a cell starts at `place_bytes` times its place.
static void *gs_unplace(gs_state *s, const void *from, gs_packed_words packed, u64 cells,
                        u64 groups, u64 group_bytes, u64 place_bytes, u64 size) {
  const char *places =
      (char *)gs_unpack(s, &s->of_results, packed, gs_divided_up(cells * 4, 256) * 32);
  char *to = (char *)gs_new_cells(s, groups * cells, size);
  for (u64 i = 0; i < groups * cells; i++) {
    u32 place;
    memcpy(&place, places + i % cells * sizeof place, sizeof place);
    memcpy(to + i * size, (const char *)from + i / cells * group_bytes + place * place_bytes, size);
  }
  return to;
}

static void *gs_paste(void *whole, const void *box, std::initializer_list<gs_box_axis> axes) {
  i64 count = 1;
  for (gs_box_axis axis : axes) count *= axis.count;
  for (i64 cell = 0; cell < count; cell++) {
    i64 place = 0, rest = cell, stride = 1;
    for (const gs_box_axis *axis = axes.end(); axis-- != axes.begin(); rest /= axis->count) {
      place += (axis->first + rest % axis->count) * stride;
      stride *= axis->extent;
    }
    memcpy((u64 *)whole + place, (const u64 *)box + cell, sizeof(u64));
  }
  return whole;
}

// An extreme to which nothing was added has the limit of its own type.
static void *gs_read_clamped(gs_state *s, int slot, i64 least, i64 greatest) {
  int64_t *cells = (int64_t *)gs_read(s, slot);
  for (u64 i = 0; i < gs_channel_size(s, slot); i++)
    cells[i] = cells[i] < least ? least : cells[i] > greatest ? greatest : cells[i];
  return cells;
}

typedef struct {
  i64 count, kept;
  const u64 *words; // each record's start with its sample
} gs_records;

// A sample's own records were appended in order, so their places break the tie.
static int gs_by_sample(const void *first, const void *second) {
  const u64 *a = *(const u64 *const *)first, *b = *(const u64 *const *)second;
  return *a != *b ? (*a < *b ? -1 : 1) : (a > b) - (a < b);
}

// `refusal` is NULL if records may be dropped.
static gs_records gs_read_records(gs_state *s, int slot, const char *name, const char *refusal) {
  gs_records records = {0, 0, NULL};
  if (!gs_is_used(s, slot)) return records;
  const gs_output *output = &s->outputs[slot];
  const u64 width = s->form->channels[slot].width;
  records.count = *(i64 *)gs_download(s, output->cells, sizeof(i64));
  records.kept = gs_smaller(records.count, output->size);
  if (refusal && records.kept < records.count)
    gs_fail(s, "the reducer '%s' was given %lld records, but its capacity is %llu; %s", name,
            records.count, output->size, refusal);
  const u64 *all =
      (u64 *)gs_download(s, (u64 *)output->cells + 1, records.kept * width * sizeof(u64));
  const u64 **order = (const u64 **)gs_new_cells(s, records.kept, sizeof *order);
  u64 *sorted = (u64 *)gs_new_cells(s, records.kept * width, sizeof(u64));
  for (i64 i = 0; i < records.kept; i++) order[i] = all + i * width;
  const u64 *ends = (u64 *)gs_download(s, s->channels[slot].totals.bytes, s->parts * sizeof(u64));
  for (u64 part = 0, first = 0; first < (u64)records.kept; part++) {
    const u64 end = part < s->parts ? gs_smaller(ends[part], records.kept) : records.kept;
    qsort(order + first, end - first, sizeof *order, gs_by_sample);
    first = end;
  }
  for (i64 i = 0; i < records.kept; i++) memcpy(sorted + i * width, order[i], width * sizeof(u64));
  records.words = sorted;
  return records;
}

static gs_estimates gs_new_estimates(gs_state *s, u64 size) {
  gs_estimates made = {};
  made.values = (double *)gs_new_cells(s, size, sizeof(double));
  made.errors = (double *)gs_new_cells(s, size, sizeof(double));
  made.samples = (double)s->rows;
  return made;
}

static i64 gs_rows_of_cell(const gs_state *s, int slot, u64 cell) {
  const gs_channel_form *form = &s->form->channels[slot];
  if (!form->is_per_segment) return s->rows;
  const u64 segment = cell / (form->cells * s->grid.lanes);
  return s->offsets[segment + 1] - s->offsets[segment];
}

static gs_estimates gs_by_moments(gs_state *s, int slot) {
  const u64 size = gs_channel_size(s, slot);
  const gs_moments_cell *cells = (gs_moments_cell *)gs_read(s, slot);
  gs_estimates made = gs_new_estimates(s, size);
  for (u64 i = 0; i < size; i++)
    gs_finish_tally_cell(cells[i], (double)gs_rows_of_cell(s, slot, i), made.values + i,
                         made.errors + i);
  return made;
}

// `ways` batches take rows at a time.
static void gs_count_batch_rows(double *counts, u64 batches, u64 ways, u64 rows) {
  const u64 stage =
      ways == batches ? rows : gs_smaller(gs_divided_up(rows, batches), 1 << 24) * ways;
  for (u64 batch = 0; batch < batches; batch++) counts[batch] = 0;
  for (u64 first = 0; first < rows; first += stage)
    for (u64 way = 0; way < ways; way++)
      counts[(first / stage * ways + way) % batches] +=
          (double)gs_rows_in_batch(gs_smaller(stage, rows - first), way, ways);
}

static gs_estimates gs_by_batches(gs_state *s, int slot, u64 ways) {
  const u64 size = gs_channel_size(s, slot), batches = s->form->channels[slot].batches;
  double *counts = (double *)gs_new_cells(s, batches, sizeof(double));
  gs_estimates made = gs_new_estimates(s, size);
  made.batch_sums = (double *)gs_read(s, slot);
  i64 counted = 0;
  for (u64 i = 0; i < size; i++) {
    const i64 rows = gs_rows_of_cell(s, slot, i);
    if (rows != counted) gs_count_batch_rows(counts, batches, ways, counted = rows);
    gs_finish_batched_cell(made.batch_sums + i, size, counts, batches, made.values + i,
                           made.errors + i);
  }
  return made;
}

static void gs_require_rows_in_strata(gs_state *s, int slot, const char *name) {
  if (s->first_empty && gs_is_used(s, slot))
    gs_fail(s,
            "segment %lld has no rows, but '%s' takes the segments as strata, and would leave that "
            "one out of its sum. Give it at least two rows, or give the tally per = \"segment\"",
            s->first_empty, name);
}

static gs_estimates gs_by_strata(gs_state *s, int slot, const char *name) {
  gs_require_rows_in_strata(s, slot, name);
  gs_strata_totals totals = {0, 0, 0, 0};
  if (gs_is_used(s, slot) && s->outputs[slot].strata_totals) {
    totals = *(gs_strata_totals *)gs_download(s, s->outputs[slot].strata_totals, sizeof totals);
  } else {
    const gs_stratum_cell *cells = (gs_stratum_cell *)gs_read(s, slot);
    for (u64 i = 0; i < gs_channel_size(s, slot); i++) totals = gs_add_stratum(totals, cells[i]);
  }
  gs_estimates made = gs_new_estimates(s, 1);
  *made.values = totals.mean;
  *made.errors = gs_error_of_strata(totals);
  made.largest = totals.largest;
  return made;
}

static gs_estimates gs_by_contrasts(gs_state *s, int slot, const char *name) {
  gs_require_rows_in_strata(s, slot, name);
  const u64 size = gs_channel_size(s, slot), pairs = s->form->channels[slot].batches / 2;
  const double *sums = (double *)gs_read(s, slot);
  gs_estimates made = gs_new_estimates(s, size);
  for (u64 i = 0; i < size; i++) {
    gs_finish_contrasted_cell(sums + i, size, pairs, (double)s->rows, made.values + i,
                              made.errors + i);
    if (s->has_single_row) made.errors[i] = NAN;
  }
  return made;
}

// `counts` is -1 unless the adds have weights.
static gs_estimates gs_means(gs_state *s, int adds, int counts, int clusters) {
  const u64 size = gs_channel_size(s, adds);
  const gs_moments_cell *cells = (gs_moments_cell *)gs_read(s, adds);
  const gs_moments_cell *own =
      gs_is_used(s, clusters) ? (gs_moments_cell *)gs_read(s, clusters) : NULL;
  gs_estimates made = gs_new_estimates(s, size);
  made.spreads = (double *)gs_new_cells(s, size, sizeof(double));
  made.counts = (int64_t *)(counts >= 0 ? gs_read(s, counts) : gs_new_cells(s, size, sizeof(i64)));
  for (u64 i = 0; i < size; i++) {
    if (counts < 0) made.counts[i] = (i64)cells[i].count;
    made.samples = (double)made.counts[i];
    gs_finish_mean_cell(cells[i], made.samples, made.values + i, made.errors + i, made.spreads + i);
    if (own) made.errors[i] = gs_error_of_clusters(cells[i], own[i], &made.samples);
  }
  return made;
}

// Takes the errors of means from batches. With `repeats`, only if a sample has added to a cell
// twice.
static gs_estimates gs_with_ratios(gs_state *s, gs_estimates means, int sums, int weights,
                                   int repeats) {
  if (repeats >= 0 && *(i64 *)gs_read(s, repeats) <= 0) return means;
  const u64 size = gs_channel_size(s, sums);
  const double *above = (double *)gs_read(s, sums), *below = (double *)gs_read(s, weights);
  for (u64 i = 0; i < size; i++)
    means.errors[i] =
        gs_error_of_ratio(above + i, below + i, size, s->form->channels[sums].batches);
  return means;
}

typedef struct {
  gs_state *state;
  int slot;
} gs_profile_source;

static const gs_extremes_cell *gs_read_profiles(void *source) {
  const gs_profile_source *own = (gs_profile_source *)source;
  return (gs_extremes_cell *)gs_read(own->state, own->slot);
}

// Either channel may be -1.
static gs_estimate gs_checked(gs_state *s, gs_estimates single, int stripes, int profiles) {
  gs_profile_source source = {s, profiles};
  gs_evidence evidence = {single.samples, single.largest, NULL, gs_read_profiles, &source, 0,
                          false};
  if (stripes >= 0) evidence.stripes = (gs_extremes_cell *)gs_read(s, stripes);
  if (profiles >= 0) evidence.axes = s->form->channels[profiles].cells / GS_PROFILE_CELLS;
  gs_estimate estimate = {*single.values, *single.errors, NULL};
  gs_review(&estimate, &evidence);
  return estimate;
}

// On Sobol's points, groups of the batches stand for iterations.
static void gs_group_batches(gs_state *s, const double *sums) {
  const int batches = (int)s->form->channels[s->form->sampler.integral].batches;
  const int count = (int)gs_smaller(s->form->sampler.iterations, batches);
  s->iterations = (gs_iteration *)gs_new_cells(s, count, sizeof(gs_iteration));
  s->iteration_count = 0;
  double rows = 0, sum = 0, before = 0;
  for (int batch = 0; batch < batches; batch++) {
    rows += (double)gs_rows_in_batch(s->rows, batch, batches);
    sum += sums[batch];
    if ((batch + 1) * count / batches == batch * count / batches || rows == before) continue;
    s->iterations[s->iteration_count].rows = before = rows;
    s->iterations[s->iteration_count++].value = sum / rows;
  }
}

// Rounding in the map leaves the relative error `least`.
static gs_agreement gs_check_iterations(gs_state *s, gs_estimate *estimate, gs_estimates raw,
                                        double least) {
  if (raw.batch_sums) {
    gs_group_batches(s, raw.batch_sums);
  } else {
    const double *means =
        (double *)gs_download(s, s->iteration_means.bytes, s->iteration_count * sizeof(double));
    for (int i = 0; i < s->iteration_count; i++) s->iterations[i].value = means[i];
  }
  const gs_agreement agreement =
      gs_review_iterations(estimate, *raw.errors, s->iterations, s->iteration_count);
  if (estimate->error > 0) estimate->error = fmax(estimate->error, least * fabs(estimate->value));
  return agreement;
}

// Draws are floats, so a launch integrates a staircase. Its heaviest step has the share `step` of
// the integral of |f|, or else `weight` of it outright. That integral is at least `scale`.
static void gs_allow_for_rounding(gs_state *s, gs_estimate *estimate, double spacing, double step,
                                  double weight, double scale) {
  scale = fmax(fabs(estimate->value), scale);
  const double share = weight > 0 ? fmax(step, weight / scale) : step;
  const double bound = 3 * fmax(share, spacing) * scale;
  const bool is_covered = bound < estimate->error && estimate->error < INFINITY;
  if (share > (is_covered ? 1e-2 : 1e-3))
    gs_fail(s,
            "the model's precision cannot resolve this integrand: about %.2g%% of the integral "
            "lies between two neighbouring values of a draw",
            100 * fmin(share, 1));
  if (estimate->error > 0 && estimate->error < bound) estimate->error = bound;
}

static const char *gs_note_on(gs_state *s, gs_estimate estimate) {
  if (!estimate.reason) return NULL;
  const u64 size = strlen(estimate.reason) + 32;
  char *note = (char *)gs_new_cells(s, size, 1);
  snprintf(note, size, "%s: %s", isinf(estimate.error) ? "no error bar" : "error bar widened",
           estimate.reason);
  return note;
}

#endif
