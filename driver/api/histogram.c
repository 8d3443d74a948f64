#include "driver/api/histogram.h"

#include <math.h>
#include <string.h>

static const double VANISHING_SHARE = 0.01, WIDEST_LOG_RANGE = 1e20;
static const double LARGEST = 1e307, SMALLEST = 1e-300; // so that differences and logs are finite

static double number_at(gs_datum *datum, int64_t cell) {
  double number = gs_number_double(gs_array_number(datum->array, datum->field, cell));
  return isfinite(number) ? number : NAN;
}

static gs_datum *member_of_size(gs_datum *result, const char *name, int64_t cells) {
  gs_datum *member = gs_datum_member(result, name);
  return member && member->kind == GS_DATUM_ARRAY && member->array->cells == cells ? member : NULL;
}

gs_datum *gs_plot_hints(gs_datum *result) {
  gs_datum *hints = gs_datum_member(result, "plot");
  if (!hints) return NULL;
  if (hints->kind == GS_DATUM_BOOLEAN) return hints->boolean ? NULL : hints;
  return hints->kind == GS_DATUM_RECORD || hints->kind == GS_DATUM_LIST ? hints : NULL;
}

static bool asks_for_scale(gs_datum *result, const char *name) {
  gs_datum *scale = gs_datum_member(gs_plot_hints(result), "scale");
  return scale && scale->kind == GS_DATUM_STRING && strcmp(scale->string, name) == 0;
}

static gs_datum *rising_edges(gs_datum *result, const char *name, int64_t bins) {
  gs_datum *edges = member_of_size(result, name, bins + 1);
  if (!edges || !isfinite(number_at(edges, bins) - number_at(edges, 0))) return NULL;
  for (int64_t i = 0; i < bins; i++)
    if (!(number_at(edges, i + 1) >= number_at(edges, i))) return NULL;
  return edges;
}

bool gs_histograms_read(gs_datum *result, gs_histograms *histograms) {
  gs_datum *value = gs_datum_member(result, "value");
  int rank = value->array->rank;
  int64_t cells = value->array->cells, bins = value->array->shape[rank - 1];
  gs_datum *row_edges =
      rank > 1 ? rising_edges(result, "x_edges", value->array->shape[rank - 2]) : NULL;
  gs_datum *edges = rising_edges(result, row_edges ? "y_edges" : "edges", bins);
  if (!edges) return false;
  *histograms = (gs_histograms){.value = value,
                                .edges = edges,
                                .row_edges = row_edges,
                                .error = member_of_size(result, "stderr", cells),
                                .count = cells / bins,
                                .bins = bins,
                                .wants_linear = asks_for_scale(result, "linear"),
                                .wants_log = asks_for_scale(result, "log")};
  return true;
}

double gs_histograms_edge(const gs_histograms *histograms, int64_t bin) {
  double edge = number_at(histograms->edges, bin);
  return fabs(edge) < -1e-14 * number_at(histograms->edges, 0) ? 0 : edge; // but for rounding
}

// One that divides the cells is worth up to half the detail.
static int64_t choose_group(int64_t cells, int most_bins) {
  int64_t least = (cells + most_bins - 1) / most_bins;
  for (int64_t group = least; group <= 2 * least; group++)
    if (cells % group == 0) return group;
  return least;
}

static gs_bin merge(const gs_histograms *histograms, int64_t row, int64_t first, int64_t end) {
  gs_bin bin = {.from = gs_histograms_edge(histograms, first),
                .to = gs_histograms_edge(histograms, end)};
  for (int64_t i = first; i < end; i++) {
    int64_t cell = row * histograms->bins + i;
    double value = number_at(histograms->value, cell);
    if (isnan(value)) continue;
    bin.cells++;
    bin.mean += value / (end - first); // a plain sum could overflow
    bin.error = hypot(bin.error, histograms->error ? number_at(histograms->error, cell) : NAN);
  }
  bin.mean = bin.cells > 0 ? bin.mean * ((double)(end - first) / bin.cells) : NAN;
  bin.error = bin.cells > 0 ? bin.error / bin.cells : NAN;
  return bin;
}

gs_series gs_series_read(gs_context *context, const gs_histograms *histograms, int64_t row,
                         int most_bins) {
  int64_t cells = histograms->bins;
  gs_series series = {.group = choose_group(cells, most_bins)};
  for (int64_t first = 0; first < cells; first += series.group) {
    int64_t end = first + series.group < cells ? first + series.group : cells;
    GS_PUSH(context, series.bins, merge(histograms, row, first, end));
  }
  return series;
}

gs_scale gs_series_scale(const gs_histograms *histograms, const gs_series *series, int count) {
  double lo = 0, peak = 0, least_positive = INFINITY;
  for (int i = 0; i < count; i++) {
    GS_EACH(bin, series[i].bins) {
      lo = fmin(lo, bin->mean);
      peak = fmax(peak, bin->mean);
      if (bin->mean > 0) least_positive = fmin(least_positive, bin->mean);
    }
  }
  int balance = 0; // the bins that would vanish, less those that would show
  for (int i = 0; i < count; i++) {
    GS_EACH(bin, series[i].bins) {
      if (bin->mean > 0) balance += bin->mean < VANISHING_SHARE * peak ? 1 : -1;
    }
  }
  bool is_log = histograms->wants_log || (!histograms->wants_linear && lo == 0 && balance >= 0);
  if (is_log && peak > SMALLEST)
    return (gs_scale){true, fmax(least_positive, peak / WIDEST_LOG_RANGE) / 2, peak};
  return (gs_scale){false, fmax(lo, -LARGEST), lo == 0 && peak == 0 ? 1 : fmin(peak, LARGEST)};
}

double gs_scale_place(gs_scale scale, double number) {
  double place = scale.is_log ? log(fmax(number, scale.lo) / scale.lo) / log(scale.hi / scale.lo)
                              : (number - scale.lo) / (scale.hi - scale.lo);
  return fmin(fmax(place, 0), 1);
}
