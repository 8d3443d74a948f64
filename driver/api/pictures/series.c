#include "driver/api/pictures/series.h"

#include <math.h>

enum { MOST_COUNTING_BINS = 100 };
static const double VANISHING_SHARE = 0.01, WIDEST_LOG_RANGE = 1e20;

int64_t gs_series_rows(const gs_plot *plot) {
  return plot->cells / plot->axes[plot->rank - 1].cells;
}

// One that divides the cells is worth up to half the detail.
static int64_t choose_group(int64_t cells, int most_bins) {
  int64_t least = (cells + most_bins - 1) / most_bins;
  for (int64_t group = least; group <= 2 * least; group++)
    if (cells % group == 0) return group;
  return least;
}

static gs_bin merge(const gs_plot *plot, int64_t row_start, int64_t first, int64_t end) {
  gs_bin bin = {gs_plot_edge(plot, first), gs_plot_edge(plot, end), .least = NAN, .greatest = NAN};
  for (int64_t cell = row_start + first; cell < row_start + end; cell++) {
    double value = gs_plot_value(plot, cell);
    if (isnan(value)) continue;
    bin.cells++;
    bin.mean += value / (end - first); // a plain sum could overflow
    bin.error = hypot(bin.error, gs_plot_error(plot, cell));
    bin.least = fmin(bin.least, value);
    bin.greatest = fmax(bin.greatest, value);
  }
  bin.mean = bin.cells > 0 ? bin.mean * ((double)(end - first) / bin.cells) : NAN;
  bin.error = bin.cells > 0 ? bin.error / bin.cells : NAN;
  return bin;
}

gs_series gs_series_read(gs_context *context, const gs_plot *plot, int64_t row, int most_bins) {
  int64_t cells = plot->axes[plot->rank - 1].cells;
  gs_series series = {.group = choose_group(cells, most_bins)};
  for (int64_t first = 0; first < cells; first += series.group) {
    int64_t end = first + series.group < cells ? first + series.group : cells;
    GS_PUSH(context, series.bins, merge(plot, row * cells, first, end));
  }
  return series;
}

bool gs_series_count(gs_context *context, const gs_plot *plot, gs_series *counts) {
  double least = INFINITY, greatest = -INFINITY;
  bool are_whole = true;
  for (int64_t cell = 0; cell < plot->cells; cell++) {
    double value = gs_plot_value(plot, cell);
    if (isnan(value)) continue;
    least = fmin(least, value);
    greatest = fmax(greatest, value);
    are_whole &= value == floor(value) && fabs(value) < 1e12;
  }
  if (least > greatest) return false;
  gs_scale range = gs_scale_between(GS_SCALE_LINEAR, least, greatest);
  double bins = fmin(fmax(2 * sqrt(plot->cells), 10), MOST_COUNTING_BINS);
  double width = gs_scale_round_step((range.hi - range.lo) / bins);
  if (are_whole) width = least == greatest ? 1 : fmax(width, 1);
  // Whole numbers lie in the middle of their bins, and not on the edges.
  double start = floor(fmax(least, range.lo) / width) * width - (are_whole ? 0.5 : 0);
  int count = (int)fmax((fmin(greatest, range.hi) - start) / width, 0) + 1;
  *counts = (gs_series){.group = 1};
  for (int i = 0; i < count; i++)
    GS_PUSH(context, counts->bins,
            (gs_bin){start + i * width, start + (i + 1) * width, 0, NAN, NAN, NAN, 1});
  for (int64_t cell = 0; cell < plot->cells; cell++) {
    double place = (gs_plot_value(plot, cell) - start) / width;
    if (!isnan(place)) counts->bins.items[(int)fmin(fmax(place, 0), count - 1)].mean++;
  }
  return true;
}

gs_scale gs_series_scale(const gs_plot *plot, const gs_series *series, int count) {
  double lo = INFINITY, hi = -INFINITY, peak = 0, least_positive = INFINITY;
  bool has_negative = false;
  for (int i = 0; i < count; i++) {
    GS_EACH(bin, series[i].bins) {
      bool shows_range = !plot->has_errors && !plot->is_histogram;
      double error = plot->has_errors && !isnan(bin->error) ? bin->error : 0;
      lo = fmin(lo, shows_range ? bin->least : bin->mean - error);
      hi = fmax(hi, shows_range ? bin->greatest : bin->mean + error);
      peak = fmax(peak, bin->mean);
      if (bin->mean > 0) least_positive = fmin(least_positive, bin->mean);
      has_negative |= bin->mean < 0;
    }
  }
  int balance = 0; // the bins that would vanish, less those that would show
  for (int i = 0; i < count; i++) {
    GS_EACH(bin, series[i].bins) {
      if (bin->mean > 0) balance += bin->mean < VANISHING_SHARE * peak ? 1 : -1;
    }
  }
  bool is_log = plot->wants_log || (!plot->wants_linear && !has_negative && balance >= 0);
  if (is_log && peak > 0)
    return gs_scale_between(GS_SCALE_LOG, fmax(least_positive, peak / WIDEST_LOG_RANGE) / 2, hi);
  if (lo > hi) lo = hi = 0;
  if (plot->is_histogram || (lo > 0 && lo < hi / 2)) lo = has_negative ? fmin(lo, 0) : 0;
  if (plot->is_histogram) hi = fmax(hi, 0);
  return gs_scale_between(GS_SCALE_LINEAR, lo, lo == 0 && hi == 0 ? 1 : hi);
}
