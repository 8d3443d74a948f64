#include "driver/api/text_histogram.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 25, BAR_LENGTH = 28, MOST_SPARKS = 32, EIGHTHS = 8 };

static void add_repeated(gs_text *text, const char *piece, int count) {
  for (int i = 0; i < count; i++) gs_text_add(text, piece);
}

// Bars start at the column of 0. There are eighths of blocks only for those that run to the right.
static const char *bar(gs_context *context, gs_scale scale, double value) {
  static const char *const PARTS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (isnan(value) || value == 0) return "";
  double zero = BAR_LENGTH * gs_scale_place(scale, 0);
  double length = fabs(BAR_LENGTH * gs_scale_place(scale, value) - zero);
  gs_text text = {.context = context};
  if (value > 0) {
    int eighths = (int)fmax(round(EIGHTHS * length), 1);
    add_repeated(&text, " ", (int)ceil(zero));
    add_repeated(&text, "█", eighths / EIGHTHS);
    gs_text_add(&text, PARTS[eighths % EIGHTHS]);
  } else {
    int halves = (int)round(2 * length), whole = halves / 2;
    const char *tip = halves == 0 ? "▕" : halves % 2 ? "▐" : "";
    add_repeated(&text, " ", (int)ceil(zero) - whole - (*tip != 0));
    gs_text_add(&text, tip);
    add_repeated(&text, "█", whole);
  }
  return gs_text_string(&text);
}

static const char *sparkline(gs_context *context, gs_scale scale, const gs_series *series) {
  static const char *const LEVELS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  gs_text text = {.context = context};
  GS_EACH(bin, series->bins) {
    int level = (int)fmin(EIGHTHS * gs_scale_place(scale, bin->mean), EIGHTHS - 1);
    gs_text_add(&text, isnan(bin->mean) ? "?" : bin->mean == 0 ? "·" : LEVELS[level]);
  }
  return gs_text_string(&text);
}

// Enough to tell one edge from the other.
static int digits_for(const gs_bin *bin) {
  double size = fmax(fabs(bin->from), fabs(bin->to));
  double digits = fmax(4, log10(size / (bin->to - bin->from)) + 3);
  return (int)fmin(size < 1e7 ? fmax(digits, log10(size) + 1) : digits, 17);
}

// "[2, 3]": the indices of a histogram in its array. Empty if it is alone. With two binned axes,
// "x 0 to 1" takes the place of the last index.
static const char *row_label(gs_context *context, const gs_histograms *histograms, int64_t row) {
  const gs_array *array = histograms->value->array;
  int rank = array->rank - (histograms->row_edges ? 2 : 1);
  int64_t rows = histograms->row_edges ? array->shape[rank] : 1;
  const char *indices =
      rank > 0 ? gs_readable_indices(context, rank, array->shape, row / rows) : "";
  if (!histograms->row_edges) return indices;
  gs_histograms across = {.edges = histograms->row_edges};
  gs_bin bin = {.from = gs_histograms_edge(&across, row % rows),
                .to = gs_histograms_edge(&across, row % rows + 1)};
  int digits = digits_for(&bin);
  return gs_format(context, "%s%sx %.*g to %.*g", indices, *indices ? " " : "", digits, bin.from,
                   digits, bin.to);
}

static int edge_digits(const gs_series *series) {
  int digits = 0;
  GS_EACH(bin, series->bins) digits = (int)fmax(digits, digits_for(bin));
  return digits;
}

static gs_row total_row(gs_context *context, const gs_histograms *histograms, const char *label,
                        gs_bin bin, const char *drawing) {
  double sum = bin.cells > 0 ? bin.mean * bin.cells : NAN;
  gs_row row = {{label, gs_readable_number(context, gs_number_real(sum), 10), "", ""}};
  if (histograms->error) row = gs_readable_estimate_row(context, label, sum, bin.error * bin.cells);
  row.cells[4] = drawing;
  return row;
}

static void add_bars(gs_context *context, gs_rows *rows, const gs_histograms *histograms,
                     int64_t row, const gs_series *series, gs_scale scale) {
  const char *indices = row_label(context, histograms, row);
  const char *gap = histograms->row_edges ? ", y " : *indices ? " " : "";
  int digits = edge_digits(series), width = 0;
  GS_EACH(bin, series->bins) {
    width = (int)fmax(width, strlen(gs_format(context, "%.*g", digits, bin->from)));
  }
  GS_EACH(bin, series->bins) {
    const char *label = gs_format(context, "  %s%s%*.*g to %.*g", indices, gap, width, digits,
                                  bin->from, digits, bin->to);
    GS_PUSH(context, *rows,
            total_row(context, histograms, label, *bin, bar(context, scale, bin->mean)));
  }
}

const char *gs_text_histogram_add(gs_context *context, gs_rows *rows,
                                  const gs_histograms *histograms) {
  int64_t count = histograms->count, bins = histograms->bins;
  bool has_bars = count == 1 || count * bins <= MOST_ROWS;
  int shown = (int)fmin(count, MOST_ROWS);
  gs_series series[MOST_ROWS] = {0};
  for (int i = 0; i < shown; i++)
    series[i] = gs_series_read(context, histograms, i, has_bars ? MOST_ROWS : MOST_SPARKS);
  gs_scale scale = gs_series_scale(histograms, series, shown);
  for (int i = 0; i < shown && has_bars; i++)
    add_bars(context, rows, histograms, i, &series[i], scale);
  for (int i = 0; i < shown && !has_bars; i++) {
    const char *label = gs_format(context, "  %s", row_label(context, histograms, i));
    gs_bin total = gs_series_read(context, histograms, i, 1).bins.items[0];
    GS_PUSH(context, *rows,
            total_row(context, histograms, label, total, sparkline(context, scale, &series[i])));
  }
  if (shown < count)
    GS_PUSH(
        context, *rows,
        (gs_row){{gs_format(context, "  and %s more", gs_readable_count(context, count - shown))}});

  gs_text text = {.context = context};
  if (count > 1) gs_text_format(&text, "%s × ", gs_readable_count(context, count));
  gs_text_format(&text, "%s bin%s", gs_readable_count(context, bins), bins == 1 ? "" : "s");
  if (!has_bars) {
    gs_text_format(&text, "%s from %g to %g, summed in each row",
                   histograms->row_edges ? ", y" : "", gs_histograms_edge(histograms, 0),
                   gs_histograms_edge(histograms, bins));
  } else if (series[0].group > 1) {
    gs_text_format(&text, ", %s to a row", gs_readable_count(context, series[0].group));
  }
  if (histograms->error && (!has_bars || series[0].group > 1))
    gs_text_add(&text, " as if independent");
  if (scale.is_log) gs_text_add(&text, ", on a log scale");
  return gs_text_string(&text);
}
