#include "driver/api/pictures/grid_figure.h"
#include "driver/api/pictures/colour_bar.h"
#include "driver/api/readable.h"

#include <math.h>
#include <string.h>

enum { PLANE_LENGTH = 720, SLICE_LENGTH = 420, FRAME_LENGTH = 240, MOST_FRAMES = 6 };
enum { PANEL_GAP = 40, LEAST_PANEL_ROOM = 180, LEAST_BAR_HEIGHT = 300, MOST_BAR_HEIGHT = 720 };
static const double THINNEST_ASPECT = 0.12, STRETCHED_ASPECT = 0.6;

// The axes across and upwards in each slice. The third is the one that it cuts.
static const int SLICE_AXES[3][3] = {{0, 1, 2}, {0, 2, 1}, {1, 2, 0}};

typedef struct sheet {
  gs_figure *figure;
  const gs_plot *plot;
  int lengths[3]; // of each axis, in pixels
  bool is_stretched;
  int count, columns;
  gs_slice slices[3 * MOST_FRAMES];
  gs_panel panels[3 * MOST_FRAMES];
} sheet;

static int drawn_axes(const gs_plot *plot) {
  return plot->rank == 2 ? 2 : 3;
}

static bool share_a_unit(const gs_plot_axis *a, const gs_plot_axis *b) {
  return a == b || (a->is_index && b->is_index) ||
         (a->unit && b->unit && !strcmp(a->unit, b->unit));
}

static const gs_plot_axis *widest_of_its_unit(const gs_plot *plot, int axis) {
  const gs_plot_axis *widest = &plot->axes[axis];
  for (const gs_plot_axis *other = plot->axes; other < plot->axes + drawn_axes(plot); other++)
    if (share_a_unit(&plot->axes[axis], other) && other->hi - other->lo > widest->hi - widest->lo)
      widest = other;
  return widest;
}

// Axes of one unit get one scale, unless that makes a mere sliver. A cube's sides get `usual`
// pixels, and other shapes grow by up to `most_growth` while their slices take no more width.
static void choose_lengths(sheet *sheet, int usual, double most_growth) {
  const gs_plot *plot = sheet->plot;
  double aspects[3] = {1, 1, 1};
  for (int i = 0; i < drawn_axes(plot); i++) {
    const gs_plot_axis *axis = &plot->axes[i], *widest = widest_of_its_unit(plot, i);
    aspects[i] = (axis->hi - axis->lo) / (widest->hi - widest->lo);
    if (aspects[i] >= THINNEST_ASPECT) continue;
    aspects[i] = STRETCHED_ASPECT;
    sheet->is_stretched |= plot->rank > 2 || axis->unit;
  }
  double longest = usual * fmin(3 / (2 * aspects[0] + aspects[1]), most_growth);
  for (int i = 0; i < drawn_axes(plot); i++) {
    // Cells that take a whole number of pixels all look alike.
    double cells = widest_of_its_unit(plot, i)->cells;
    double length = longest >= 2 * cells ? round(longest / cells) * cells : longest;
    sheet->lengths[i] = (int)lround(aspects[i] * length);
  }
}

static void add_panel(sheet *sheet, gs_volume volume, const gs_cut *cut, const int axes[2],
                      const char *caption) {
  gs_context *context = sheet->figure->context;
  const gs_plot_axis *across = &sheet->plot->axes[axes[0]], *up = &sheet->plot->axes[axes[1]];
  int size[2] = {sheet->lengths[axes[0]], sheet->lengths[axes[1]]};
  sheet->slices[sheet->count] = gs_volume_slice(context, volume, cut, axes, size);
  sheet->panels[sheet->count++] = (gs_panel){.box = {0, 0, size[0], size[1]},
                                             .x = gs_plot_axis_scale(across),
                                             .y = gs_plot_axis_scale(up),
                                             .x_title = gs_plot_axis_title(context, across),
                                             .y_title = gs_plot_axis_title(context, up),
                                             .caption = caption};
}

static const char *cut_position(const sheet *sheet, const gs_cut *cut, int slice) {
  int axis = SLICE_AXES[slice][2];
  return gs_plot_axis_position(sheet->figure->context, &sheet->plot->axes[axis], cut->cell[axis]);
}

static void add_slices(sheet *sheet, gs_volume volume, const gs_cut *cut) {
  static const int BINS_ACROSS[2] = {1, 0};
  bool is_plane = sheet->plot->rank == 2;
  choose_lengths(sheet, is_plane ? PLANE_LENGTH : SLICE_LENGTH, is_plane ? 1 : 1.6);
  sheet->columns = is_plane ? 1 : 3;
  for (int i = 0; i < sheet->columns; i++)
    add_panel(sheet, volume, cut, is_plane && sheet->plot->edges ? BINS_ACROSS : SLICE_AXES[i],
              is_plane ? NULL : cut_position(sheet, cut, i));
}

// A row for each slice, and a column for each frame.
static void add_frames(sheet *sheet, const gs_cut *cut) {
  gs_context *context = sheet->figure->context;
  const gs_plot_axis *fourth = &sheet->plot->axes[3];
  int64_t stride = (fourth->cells + MOST_FRAMES - 1) / MOST_FRAMES;
  sheet->columns = (int)((fourth->cells + stride - 1) / stride);
  choose_lengths(sheet, FRAME_LENGTH, 1);
  for (int i = 0; i < 3 * sheet->columns; i++) {
    int row = i / sheet->columns, column = i % sheet->columns;
    add_panel(sheet, gs_volume_frame(sheet->plot, column * stride), cut, SLICE_AXES[row],
              row == 0 ? gs_plot_axis_position(context, fourth, column * stride) : NULL);
    sheet->panels[i].hides_y_numbers = column > 0;
    if (column > 0) sheet->panels[i].y_title = NULL;
  }
  gs_figure_note(sheet->figure, "Rows: %s; %s; %s.", cut_position(sheet, cut, 0),
                 cut_position(sheet, cut, 1), cut_position(sheet, cut, 2));
  if (stride > 1)
    gs_figure_note(sheet->figure, "Columns: %d of the %s cells along %s.", sheet->columns,
                   gs_readable_count(context, fourth->cells), gs_plot_axis_name(context, fourth));
}

// Moves the panels from the origin to their places, and returns the box around them all.
static gs_box arrange(sheet *sheet) {
  int pitches[MOST_FRAMES] = {0}, tallest[3] = {0}, rooms[MOST_FRAMES] = {0};
  for (int i = 0; i < sheet->count; i++) {
    gs_panel *panel = &sheet->panels[i];
    int row = i / sheet->columns, column = i % sheet->columns;
    rooms[column] = fmax(rooms[column], gs_panel_left_room(sheet->figure->context, panel));
    pitches[column] = fmax(pitches[column], fmax(panel->box.right, LEAST_PANEL_ROOM));
    tallest[row] = fmax(tallest[row], panel->box.bottom);
  }
  gs_box whole = {0};
  int left = 0, bottom = -GS_FOOT_ROOM - GS_CAPTION_ROOM / 2;
  for (int i = 0; i < sheet->count; i++) {
    int row = i / sheet->columns, column = i % sheet->columns;
    if (column == 0) bottom += GS_FOOT_ROOM + GS_CAPTION_ROOM / 2 + tallest[row];
    left = rooms[column] + (column == 0 ? 0 : left + pitches[column - 1] + PANEL_GAP);
    gs_box *box = &sheet->panels[i].box;
    *box = (gs_box){left, bottom - box->bottom, left + box->right, bottom};
    whole.right = fmax(whole.right, box->right);
    whole.bottom = bottom;
  }
  return whole;
}

// The slice's value that a pixel along one of its axes shows.
static int value_under(const sheet *sheet, const gs_slice *slice, int side, int pixel) {
  int axis = slice->axes[side];
  int64_t cell = (2 * pixel + 1) * sheet->plot->axes[axis].cells / (2 * sheet->lengths[axis]);
  return (int)(cell / slice->group[side]);
}

static void paint(const sheet *sheet, const gs_slice *slice, gs_box box, const gs_colour_bar *bar) {
  gs_canvas *canvas = sheet->figure->canvas;
  int width = box.right - box.left, height = box.bottom - box.top;
  for (int y = 0, top = 1; y < height; y = top++) {
    int row = value_under(sheet, slice, 1, y);
    while (top < height && value_under(sheet, slice, 1, top) == row) top++;
    for (int x = 0, right = 1; x < width; x = right++) {
      int column = value_under(sheet, slice, 0, x);
      while (right < width && value_under(sheet, slice, 0, right) == column) right++;
      gs_canvas_fill(canvas,
                     (gs_box){box.left + x, box.bottom - top, box.left + right, box.bottom - y},
                     gs_colour_bar_colour(bar, slice->values[row * slice->size[0] + column]));
    }
  }
}

static void add_notes(const sheet *sheet, const gs_cut *cut, gs_grid_view view) {
  gs_figure *figure = sheet->figure;
  const gs_plot *plot = sheet->plot;
  if (cut->name) gs_figure_note(figure, "Slices through %s.", cut->name);
  gs_text summed = {.context = figure->context};
  for (int i = view == GS_VIEW_FRAMES ? 4 : 3; i < plot->rank; i++)
    gs_text_format(&summed, "%s%s", summed.length > 0 ? ", " : "",
                   gs_plot_axis_name(figure->context, &plot->axes[i]));
  if (summed.length > 0)
    gs_figure_note(figure, "Summed over %s%s.", gs_text_string(&summed),
                   view == GS_VIEW_ERRORS ? ", with the errors taken as independent" : "");
  int64_t merged = 1;
  for (int i = 0; i < sheet->count; i++)
    merged = fmax(merged, sheet->slices[i].group[0] * sheet->slices[i].group[1]);
  if (merged > 1)
    gs_figure_note(figure, "Each colour is the mean of up to %s cells.",
                   gs_readable_count(figure->context, merged));
  if (sheet->is_stretched) gs_figure_note(figure, "Not to scale: a thin side is stretched.");
  const char *outside = gs_plot_outside(figure->context, plot, -1);
  if (*outside) gs_figure_note(figure, "Outside the bins, in all: %s.", outside);
}

// Cells are painted at one size, so uneven bins can only go by their number.
static gs_plot with_even_cells(gs_plot plot) {
  gs_plot_axis *last = &plot.axes[plot.rank - 1];
  if (plot.edges && !plot.has_even_bins)
    *last = (gs_plot_axis){last->cells, "bin", NULL, true, 0.5, last->cells + 0.5, NAN};
  return plot;
}

void gs_draw_grid(gs_figure *figure, const gs_plot *plot, const gs_cut *cut, gs_grid_view view) {
  gs_plot drawn = with_even_cells(*plot);
  sheet sheet = {.figure = figure, .plot = &drawn};
  gs_volume volume = gs_volume_whole(&drawn);
  if (view == GS_VIEW_ERRORS) {
    volume.is_relative_error = true;
    drawn.label = "relative standard error";
    drawn.wants_linear = drawn.wants_log = false;
  }
  if (view == GS_VIEW_FRAMES) {
    add_frames(&sheet, cut);
  } else {
    add_slices(&sheet, volume, cut);
  }
  gs_box whole = arrange(&sheet);
  int bar_height = fmin(fmax(whole.bottom, LEAST_BAR_HEIGHT), MOST_BAR_HEIGHT);
  gs_point corner = gs_figure_open(figure, whole.right, fmax(whole.bottom, bar_height));
  corner.y += fmax(bar_height - whole.bottom, 0);
  gs_colour_bar bar = gs_colour_bar_fit(figure->context, &drawn, sheet.slices, sheet.count);
  for (int i = 0; i < sheet.count; i++) {
    gs_panel *panel = &sheet.panels[i];
    panel->box = gs_box_moved(panel->box, corner);
    paint(&sheet, &sheet.slices[i], panel->box, &bar);
    gs_panel_frame(figure->canvas, panel);
  }
  gs_point bar_corner = {corner.x + whole.right + PANEL_GAP, corner.y + whole.bottom - bar_height};
  gs_colour_bar_draw(figure->canvas, &bar, bar_corner, bar_height, drawn.label);
  add_notes(&sheet, cut, view);
}
