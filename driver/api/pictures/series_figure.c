#include "driver/api/pictures/series_figure.h"
#include "driver/api/pictures/series.h"
#include "driver/api/readable.h"

#include <math.h>

enum { LEAST_BIN_WIDTH = 4, MOST_MARKERS = 64, PANEL_GAP = 56, OUTSIDE_ROOM = 36 };
static const double HEADROOM = 0.05;

static const gs_colour LINE = {31, 95, 170}, AREA = {200, 220, 242}, ERROR_BAR = {20, 40, 80};
static const gs_colour RULE = {228, 228, 228};

static void fill_between(gs_canvas *canvas, gs_point a, gs_point b, gs_colour colour) {
  gs_canvas_fill(canvas,
                 (gs_box){lround(fmin(a.x, b.x)), lround(fmin(a.y, b.y)), lround(fmax(a.x, b.x)),
                          lround(fmax(a.y, b.y))},
                 colour);
}

// Upright and level lines cover whole pixels, which keeps them sharp.
static void draw_sharp_line(gs_canvas *canvas, gs_point a, gs_point b, gs_colour colour) {
  fill_between(canvas, (gs_point){fmin(a.x, b.x) - 1, fmin(a.y, b.y) - 1},
               (gs_point){fmax(a.x, b.x) + 1, fmax(a.y, b.y) + 1}, colour);
}

static void draw_level(gs_canvas *canvas, double left, double right, double y, gs_colour colour) {
  draw_sharp_line(canvas, (gs_point){left, y}, (gs_point){right, y}, colour);
}

static bool is_visible(const gs_panel *panel, const gs_bin *bin) {
  return gs_scale_place(panel->y, bin->mean) >= 0;
}

static gs_point centre_of(const gs_panel *panel, const gs_bin *bin) {
  return (gs_point){(gs_panel_x(panel, bin->from) + gs_panel_x(panel, bin->to)) / 2,
                    gs_panel_y(panel, bin->mean)};
}

static void draw_error_bars(gs_canvas *canvas, const gs_panel *panel, const gs_series *series) {
  GS_EACH(bin, series->bins) {
    if (!is_visible(panel, bin) || !(bin->error > 0)) continue;
    double x = centre_of(panel, bin).x, width = 2 * (gs_panel_x(panel, bin->to) - x);
    double low = gs_panel_y(panel, bin->mean - bin->error);
    double high = gs_panel_y(panel, bin->mean + bin->error), cap = fmin(floor(width / 5), 5);
    draw_sharp_line(canvas, (gs_point){x, low}, (gs_point){x, high}, ERROR_BAR);
    if (cap < 2) continue;
    draw_level(canvas, x - cap, x + cap, high, ERROR_BAR);
    if (low < panel->box.bottom) draw_level(canvas, x - cap, x + cap, low, ERROR_BAR);
  }
}

static void draw_steps(gs_canvas *canvas, const gs_panel *panel, const gs_series *series) {
  double base = gs_panel_y(panel, 0), before = base, right = 0;
  GS_EACH(bin, series->bins) {
    double y = isnan(bin->mean) ? base : gs_panel_y(panel, bin->mean);
    fill_between(canvas, (gs_point){gs_panel_x(panel, bin->from), base},
                 (gs_point){gs_panel_x(panel, bin->to), y}, AREA);
  }
  GS_EACH(bin, series->bins) {
    double y = isnan(bin->mean) ? base : gs_panel_y(panel, bin->mean);
    double left = gs_panel_x(panel, bin->from);
    right = gs_panel_x(panel, bin->to);
    if (y != before) draw_sharp_line(canvas, (gs_point){left, before}, (gs_point){left, y}, LINE);
    if (is_visible(panel, bin)) draw_level(canvas, left, right, y, LINE);
    before = y;
  }
  if (before != base)
    draw_sharp_line(canvas, (gs_point){right, before}, (gs_point){right, base}, LINE);
  draw_error_bars(canvas, panel, series);
}

static void draw_markers(gs_canvas *canvas, const gs_panel *panel, const gs_series *series) {
  GS_EACH(bin, series->bins) {
    gs_point centre = centre_of(panel, bin);
    centre.x = round(centre.x); // as its error bar is
    if (is_visible(panel, bin)) gs_canvas_stroke(canvas, &(gs_line){centre, centre}, 1, 10, LINE);
  }
  draw_error_bars(canvas, panel, series);
}

static void draw_curve(gs_canvas *canvas, const gs_panel *panel, const gs_series *series,
                       bool has_errors) {
  GS_EACH(bin, series->bins) {
    double low = has_errors ? bin->mean - bin->error : bin->least;
    double high = has_errors ? bin->mean + bin->error : bin->greatest;
    if (!isnan(low))
      fill_between(canvas, (gs_point){gs_panel_x(panel, bin->from), gs_panel_y(panel, low)},
                   (gs_point){gs_panel_x(panel, bin->to), gs_panel_y(panel, high)}, AREA);
  }
  GS_EACH(bin, series->bins) {
    if (!is_visible(panel, bin)) continue;
    const gs_bin *before = bin > series->bins.items && is_visible(panel, bin - 1) ? bin - 1 : bin;
    gs_canvas_stroke(canvas, &(gs_line){centre_of(panel, before), centre_of(panel, bin)}, 1, 2.4,
                     LINE);
  }
}

static bool is_curve(const gs_plot *plot, const gs_series *series) {
  return !plot->is_histogram && (series->bins.count > MOST_MARKERS || series->group > 1);
}

static void draw_panel(gs_canvas *canvas, const gs_panel *panel, const gs_plot *plot,
                       const gs_series *series) {
  if (panel->y.lo < 0 && panel->y.hi > 0)
    draw_level(canvas, panel->box.left, panel->box.right, gs_panel_y(panel, 0), RULE);
  if (plot->is_histogram) {
    draw_steps(canvas, panel, series);
  } else if (is_curve(plot, series)) {
    draw_curve(canvas, panel, series, plot->has_errors);
  } else {
    draw_markers(canvas, panel, series);
  }
  gs_panel_frame(canvas, panel);
}

static gs_scale with_headroom(gs_scale scale, bool stands_on_zero) {
  if (scale.kind == GS_SCALE_LOG) {
    double factor = pow(scale.hi / scale.lo, HEADROOM);
    return gs_scale_between(scale.kind, stands_on_zero ? scale.lo : scale.lo / sqrt(factor),
                            scale.hi * factor);
  }
  double margin = HEADROOM * (scale.hi - scale.lo);
  return gs_scale_between(scale.kind, scale.lo == 0 && stands_on_zero ? 0 : scale.lo - margin,
                          scale.hi + margin);
}

// Bins that widen with x are taken as logarithmic.
static gs_scale x_scale(const gs_plot *plot) {
  const gs_plot_axis *axis = &plot->axes[plot->rank - 1];
  if (!plot->edges || axis->lo <= 0) return gs_plot_axis_scale(axis);
  double first = gs_plot_edge(plot, 1) - axis->lo;
  double last = axis->hi - gs_plot_edge(plot, axis->cells - 1);
  return last > 5 * first ? gs_scale_between(GS_SCALE_LOG, axis->lo, axis->hi)
                          : gs_plot_axis_scale(axis);
}

// "i = 2, j = 1"
static const char *row_caption(gs_context *context, const gs_plot *plot, int64_t row) {
  const char *caption = NULL;
  for (int i = plot->rank - 2; i >= 0; i--) {
    const char *position =
        gs_plot_axis_position(context, &plot->axes[i], row % plot->axes[i].cells);
    caption = caption ? gs_format(context, "%s, %s", position, caption) : position;
    row /= plot->axes[i].cells;
  }
  return caption;
}

static void note_undefined(gs_figure *figure, const gs_plot *plot, int64_t count) {
  if (count > 0)
    gs_figure_note(figure, "Left out as undefined or infinite: %s of %s values.",
                   gs_readable_count(figure->context, count),
                   gs_readable_count(figure->context, plot->cells));
}

static void note_gaps(gs_figure *figure, const gs_panel *panel, const gs_plot *plot,
                      const gs_series *series, int count) {
  int64_t undefined = plot->cells;
  int without_error = 0, hidden = 0, not_zero = 0;
  for (int i = 0; i < count; i++) {
    GS_EACH(bin, series[i].bins) {
      undefined -= bin->cells;
      if (bin->cells == 0) continue;
      without_error += isnan(bin->error);
      hidden += bin->mean != 0 && !is_visible(panel, bin);
      not_zero += bin->least != 0 || bin->greatest != 0;
    }
  }
  note_undefined(figure, plot, undefined);
  if (not_zero == 0 && undefined == 0) gs_figure_note(figure, "All values are 0.");
  if (plot->has_errors && without_error > 0)
    gs_figure_note(figure, "Drawn without an error, which is undefined: %d.", without_error);
  if (hidden > 0) gs_figure_note(figure, "Below the axis, and not 0: %d.", hidden);
}

static void note_marks(gs_figure *figure, const gs_plot *plot, const gs_series *series) {
  if (series->group > 1)
    gs_figure_note(figure, "Each %s is the mean of %s %s%s.", plot->is_histogram ? "step" : "point",
                   gs_readable_count(figure->context, series->group),
                   plot->is_histogram ? "bins" : "cells",
                   plot->has_errors ? ", with their errors taken as independent" : "");
  if (plot->has_errors) {
    gs_figure_note(figure, "%s ± one standard error.",
                   is_curve(plot, series) ? "The band is" : "Bars are");
  } else if (is_curve(plot, series) && series->group > 1) {
    gs_figure_note(figure, "The band runs from the least of them to the greatest.");
  }
}

static gs_box panel_size(int columns) {
  static const gs_box SIZES[] = {
      {0, 0, 1000, 620}, {0, 0, 640, 420}, {0, 0, 500, 340}, {0, 0, 400, 280}};
  return SIZES[columns - 1];
}

void gs_draw_series(gs_figure *figure, const gs_plot *plot) {
  gs_context *context = figure->context;
  int count = (int)gs_series_rows(plot), columns = count == 3 ? 3 : (int)ceil(sqrt(count));
  gs_box size = panel_size(columns);
  gs_series *series = GS_NEW_ARRAY(context, gs_series, count);
  const char **outside = GS_NEW_ARRAY(context, const char *, count);
  for (int i = 0; i < count; i++) {
    series[i] = gs_series_read(context, plot, i, size.right / (plot->edges ? LEAST_BIN_WIDTH : 1));
    outside[i] = gs_plot_outside(context, plot, i);
  }
  gs_panel panel = {.box = size,
                    .x = x_scale(plot),
                    .y = with_headroom(gs_series_scale(plot, series, count), plot->is_histogram),
                    .y_title = plot->label};
  int left_room = gs_panel_left_room(context, &panel);
  gs_point pitch = {size.right + PANEL_GAP,
                    GS_CAPTION_ROOM + size.bottom + GS_FOOT_ROOM + OUTSIDE_ROOM};
  gs_point corner = gs_figure_open(figure, left_room + columns * pitch.x,
                                   ceil((double)count / columns) * pitch.y);
  for (int i = 0; i < count; i++) {
    int column = i % columns, row = i / columns;
    panel.box = gs_box_moved(
        size, (gs_point){corner.x + left_room + column * pitch.x, corner.y + row * pitch.y});
    panel.caption = row_caption(context, plot, i);
    panel.x_title = gs_plot_axis_title(context, &plot->axes[plot->rank - 1]);
    panel.y_title = column == 0 ? plot->label : NULL;
    panel.hides_y_numbers = column > 0;
    draw_panel(figure->canvas, &panel, plot, &series[i]);
    if (!*outside[i]) continue;
    if (count == 1) {
      gs_figure_note(figure, "Outside the bins: %s.", outside[i]);
      continue;
    }
    gs_lettering small = gs_figure_small_lettering();
    small.room = pitch.x - 12;
    gs_lettering_draw(figure->canvas, small,
                      (gs_point){panel.box.left, panel.box.bottom + GS_FOOT_ROOM + 20}, outside[i]);
  }
  note_marks(figure, plot, series);
  note_gaps(figure, &panel, plot, series, count);
}

void gs_draw_distribution(gs_figure *figure, const gs_plot *plot, const char *name) {
  gs_context *context = figure->context;
  gs_series counts = {0};
  gs_plot histogram = {
      .is_histogram = true, .wants_linear = plot->wants_linear, .wants_log = plot->wants_log};
  gs_panel panel = {.box = panel_size(1),
                    .x = gs_scale_between(GS_SCALE_LINEAR, 0, 1),
                    .x_title = name,
                    .y_title = "records"};
  double counted = 0;
  if (gs_series_count(context, plot, &counts)) {
    gs_bin first = counts.bins.items[0];
    bool are_whole = first.to - first.from == 1 && first.from != floor(first.from);
    panel.x = gs_scale_between(are_whole ? GS_SCALE_INDEX : GS_SCALE_LINEAR, first.from,
                               GS_LAST(counts.bins).to);
    GS_EACH(bin, counts.bins) counted += bin->mean;
  }
  panel.y = with_headroom(gs_series_scale(&histogram, &counts, 1), true);
  if (panel.y.kind == GS_SCALE_LINEAR) panel.y.kind = GS_SCALE_INDEX;
  int left_room = gs_panel_left_room(context, &panel);
  gs_point corner = gs_figure_open(figure, left_room + panel.box.right, panel.box.bottom);
  panel.box = gs_box_moved(panel.box, (gs_point){corner.x + left_room, corner.y});
  if (counted > 0) draw_steps(figure->canvas, &panel, &counts);
  gs_panel_frame(figure->canvas, &panel);
  gs_figure_note(figure, "%s record%s, counted without weights.",
                 gs_readable_count(context, plot->cells), plot->cells == 1 ? "" : "s");
  note_undefined(figure, plot, plot->cells - (int64_t)counted);
}
