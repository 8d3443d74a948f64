#include "driver/api/pictures/colour_bar.h"

#include <math.h>
#include <stdlib.h>

enum { BAR_WIDTH = 26, SWATCH_HEIGHT = 20, SWATCH_PITCH = 30, POINT_HEIGHT = 18 };
static const double LEAST_LOG_RANGE = 10, WIDEST_LOG_RANGE = 1e12, WIDEST_SIGNED_RANGE = 1e6;
static const double FAINT_SHARE = 0.005; // of the cells, which may lie below a log scale
static const double FAINT_MEDIAN = 0.02; // of the largest size, below which signs get a log scale

static const gs_colour ZERO = {214, 214, 214}, UNDEFINED = {140, 140, 140};

static int compare_numbers(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

// `sizes` are those of the values other than 0, in rising order.
static gs_scale choose_scale(const gs_plot *plot, const double *sizes, int count, double lo,
                             double hi) {
  double largest = sizes[count - 1], faint = sizes[(int)(FAINT_SHARE * count)];
  bool is_wide =
      lo > 0 ? largest >= LEAST_LOG_RANGE * lo : sizes[count / 2] < FAINT_MEDIAN * largest;
  bool is_log = plot->wants_log || (is_wide && !plot->wants_linear);
  if (is_log && lo > 0) {
    // A few faint cells must not take up most of the colours.
    double least = sizes[0] < faint / 2 && faint < hi / 2 ? faint : sizes[0];
    return gs_scale_between(GS_SCALE_LOG, fmax(least, hi / WIDEST_LOG_RANGE), hi);
  }
  if (!is_log && (lo > 0 || hi < 0)) return gs_scale_between(GS_SCALE_LINEAR, lo, hi);
  gs_scale scale = gs_scale_between(GS_SCALE_LINEAR, -largest, largest);
  if (!is_log) return scale;
  scale.kind = GS_SCALE_SIGNED_LOG;
  scale.least = pow(10, floor(log10(fmax(sizes[count / 10], scale.hi / WIDEST_SIGNED_RANGE))));
  return scale;
}

gs_colour_bar gs_colour_bar_fit(gs_context *context, const gs_plot *plot, const gs_slice *slices,
                                int count) {
  gs_colour_bar bar = {0};
  GS_LIST(double) sizes = {0};
  double lo = INFINITY, hi = -INFINITY;
  for (const gs_slice *slice = slices; slice < slices + count; slice++) {
    for (int i = 0; i < slice->size[0] * slice->size[1]; i++) {
      double value = slice->values[i];
      bar.has_zeros |= value == 0;
      bar.has_undefined |= isnan(value) != 0;
      if (value == 0 || isnan(value)) continue;
      GS_PUSH(context, sizes, fabs(value));
      lo = fmin(lo, value);
      hi = fmax(hi, value);
    }
  }
  bar.has_values = sizes.count > 0;
  if (!bar.has_values) return bar;
  qsort(sizes.items, (size_t)sizes.count, sizeof(double), compare_numbers);
  bar.scale = choose_scale(plot, sizes.items, sizes.count, lo, hi);
  bar.has_values_below = lo < bar.scale.lo;
  for (int i = 0; i < GS_COLOUR_SHADES; i++) {
    double place = i / (GS_COLOUR_SHADES - 1.0);
    bool is_signed = bar.scale.lo == -bar.scale.hi;
    bar.shades[i] = is_signed ? gs_colour_diverging(place) : gs_colour_rising(place);
  }
  return bar;
}

static gs_colour shade_at(const gs_colour_bar *bar, double place) {
  return bar->shades[lround(fmin(fmax(place, 0), 1) * (GS_COLOUR_SHADES - 1))];
}

gs_colour gs_colour_bar_colour(const gs_colour_bar *bar, double value) {
  if (isnan(value)) return UNDEFINED;
  return value == 0 ? ZERO : shade_at(bar, gs_scale_place(bar->scale, value));
}

// A point below the bar says that its lowest colour also stands for smaller values.
static void draw_point(gs_canvas *canvas, gs_box bar, gs_colour colour) {
  for (int row = 0; row < POINT_HEIGHT; row++) {
    int inset = BAR_WIDTH * row / (2 * POINT_HEIGHT), y = bar.bottom + 2 + row;
    gs_canvas_fill(canvas, (gs_box){bar.left + inset, y, bar.right - inset, y + 1}, colour);
  }
  gs_point tip = {(bar.left + bar.right) / 2.0, bar.bottom + 2 + POINT_HEIGHT};
  gs_line sides[] = {{{bar.left - 1, bar.bottom + 1}, tip}, {{bar.right + 1, bar.bottom + 1}, tip}};
  gs_canvas_stroke(canvas, sides, 2, 2, GS_BLACK);
}

static void draw_swatch(gs_canvas *canvas, int left, int top, gs_colour colour, const char *text) {
  gs_box box = {left, top, left + BAR_WIDTH, top + SWATCH_HEIGHT};
  gs_canvas_fill(canvas, box, colour);
  gs_canvas_outline(canvas, box, 1, GS_GREY(70));
  gs_lettering_draw(canvas, gs_figure_small_lettering(), (gs_point){box.right + 18, box.bottom - 3},
                    text);
}

void gs_colour_bar_draw(gs_canvas *canvas, const gs_colour_bar *bar, gs_point corner, int height,
                        const char *title) {
  gs_box box = {corner.x, corner.y, corner.x + BAR_WIDTH, corner.y + height};
  int next = box.top;
  if (bar->has_values) {
    for (int y = box.top; y < box.bottom; y++)
      gs_canvas_fill(canvas, (gs_box){box.left, y, box.right, y + 1},
                     shade_at(bar, (box.bottom - y - 0.5) / height));
    gs_panel_frame_bar(canvas, &(gs_panel){.box = box, .y = bar->scale, .y_title = title});
    if (bar->has_values_below) draw_point(canvas, box, bar->shades[0]);
    next = box.bottom + SWATCH_PITCH;
  }
  if (bar->has_zeros) {
    draw_swatch(canvas, box.left, next, ZERO, "0");
    next += SWATCH_PITCH;
  }
  if (bar->has_undefined) draw_swatch(canvas, box.left, next, UNDEFINED, "undefined");
}
