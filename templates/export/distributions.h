// The results of an exported model's gs.covariance and gs.quantiles.
#ifndef GS_EXPORT_DISTRIBUTIONS_H
#define GS_EXPORT_DISTRIBUTIONS_H

#include "templates/export/results.h"
#include "templates/host/covariance.h"
#include "templates/host/quantiles.h"

typedef struct {
  gs_covariances all;
  u8 *present;
} gs_covariance_results;

typedef struct {
  double *values, *lowers, *uppers, *levels;
  u8 *present;
} gs_quantile_results;

static gs_covariance_results gs_read_covariances(gs_state *s, int slot, i64 count, int dim,
                                                 const char *name) {
  const gs_channel_form *form = &s->form->channels[slot];
  const u64 bytes = gs_channel_size(s, slot) * form->width * sizeof(u64);
  const void *cells = gs_is_used(s, slot) ? gs_download(s, s->outputs[slot].cells, bytes) : NULL;
  gs_covariance_results made;
  made.all.matrices = (double *)gs_new_cells(s, count * dim * dim, sizeof(double));
  made.all.means = (double *)gs_new_cells(s, count * dim, sizeof(double));
  made.all.effective_counts = (double *)gs_new_cells(s, count, sizeof(double));
  made.all.counts = (int64_t *)gs_new_cells(s, count, sizeof(int64_t));
  made.present = (u8 *)gs_new_cells(s, count, 1);
  for (i64 cell = 0; cell < count; cell++) {
    if (!gs_finish_covariance(cells, form->kind == GS_EXACT_SUMS, cell, dim, made.all))
      gs_fail(s, GS_COVARIANCE_OVERFLOWS, name);
    made.present[cell] = made.all.counts[cell] > 0;
  }
  return made;
}

static gs_quantile_results gs_read_quantiles(gs_state *s, int sums, int extremes, i64 width,
                                             std::initializer_list<double> levels,
                                             const char *name) {
  const i64 count = gs_channel_size(s, sums) / width;
  const double *weights = (double *)gs_read(s, sums);
  const gs_extremes_cell *bounds = (gs_extremes_cell *)gs_read(s, extremes);
  gs_quantile_results made;
  made.values = (double *)gs_new_cells(s, count * levels.size(), sizeof(double));
  made.lowers = (double *)gs_new_cells(s, count * levels.size(), sizeof(double));
  made.uppers = (double *)gs_new_cells(s, count * levels.size(), sizeof(double));
  made.levels = (double *)gs_new_cells(s, levels.size(), sizeof(double));
  made.present = (u8 *)gs_new_cells(s, count, 1);
  memcpy(made.levels, levels.begin(), levels.size() * sizeof(double));
  for (i64 cell = 0, at = 0; cell < count; cell++) {
    const gs_bins bins = gs_bins_of_cell(weights, bounds, width, cell);
    if (!isfinite(bins.total)) gs_fail(s, GS_WEIGHTS_OVERFLOW, name);
    made.present[cell] = bins.total > 0;
    for (double level : levels) {
      const gs_quantile found = gs_find_quantile(bins, level);
      if (found.is_out_of_range)
        gs_fail(s, GS_QUANTILE_OUT_OF_RANGE, level, name, found.lower, found.upper);
      made.values[at] = found.value;
      made.lowers[at] = found.lower;
      made.uppers[at++] = found.upper;
    }
  }
  return made;
}

#endif
