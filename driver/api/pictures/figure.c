#include "driver/api/pictures/figure.h"

#include <math.h>

enum { FRAME = 2, MAJOR_TICK = 9, MINOR_TICK = 5, NUMBER_GAP = 18, TITLE_GAP = 18 };
enum { LINEAR_SPACING = 52, LOG_SPACING = 38, NUMBER_CLEARANCE = 18 };
// The canvas has room to spare on all sides, and only its inked part is saved.
enum { SPARE_ROOM = 160, SPARE_WIDTH = 700, LEAST_TITLE_ROOM = 1000 };
enum { NOTE_PITCH = 26, NOTE_GAP = 14 };

static const gs_lettering TITLE = {.height = 21, .thickness = 2.8};
static const gs_lettering LABEL = {.height = 17, .thickness = 2, .anchor = 0.5};
static const gs_lettering NUMBER = {.height = 15, .thickness = 1.8};

gs_lettering gs_figure_small_lettering(void) {
  return (gs_lettering){.height = 14, .thickness = 1.6, .colour = GS_GREY(70)};
}

gs_point gs_figure_open(gs_figure *figure, int width, int height) {
  figure->canvas =
      gs_canvas_new(figure->context, fmax(width, LEAST_TITLE_ROOM) + SPARE_ROOM + SPARE_WIDTH,
                    height + 3 * SPARE_ROOM);
  return (gs_point){SPARE_ROOM, SPARE_ROOM};
}

void gs_figure_note(gs_figure *figure, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const char *note = gs_format_list(figure->context, format, values);
  va_end(values);
  GS_PUSH(figure->context, figure->notes, note);
}

void gs_figure_close(gs_figure *figure) {
  gs_box drawn = figure->canvas->inked;
  gs_lettering title = TITLE, small = gs_figure_small_lettering();
  title.room = small.room = fmax(drawn.right - drawn.left, LEAST_TITLE_ROOM);
  gs_lettering_draw(figure->canvas, title, (gs_point){drawn.left, drawn.top - 26}, figure->title);
  gs_point position = {drawn.left, drawn.bottom + NOTE_PITCH + 8};
  GS_EACH(note, figure->notes) {
    double length = gs_lettering_length(figure->context, small, *note);
    if (position.x > drawn.left && position.x + length > drawn.right)
      position = (gs_point){drawn.left, position.y + NOTE_PITCH};
    gs_lettering_draw(figure->canvas, small, position, *note);
    position.x += length + NOTE_GAP;
  }
}

double gs_panel_x(const gs_panel *panel, double number) {
  gs_box box = panel->box;
  return box.left + (box.right - box.left) * gs_scale_place_within(panel->x, number);
}

double gs_panel_y(const gs_panel *panel, double number) {
  gs_box box = panel->box;
  return box.bottom - (box.bottom - box.top) * gs_scale_place_within(panel->y, number);
}

static double widest_label(gs_context *context, gs_ticks ticks) {
  double widest = 0;
  GS_EACH(tick, ticks) {
    if (tick->label) widest = fmax(widest, gs_lettering_length(context, NUMBER, tick->label));
  }
  return widest;
}

static int count_labels(gs_ticks ticks) {
  int count = 0;
  GS_EACH(tick, ticks) count += tick->label != NULL;
  return count;
}

static bool labels_fit(gs_context *context, gs_ticks ticks, int length, bool is_upright) {
  double room = is_upright ? NUMBER.height + 8 : widest_label(context, ticks) + NUMBER_CLEARANCE;
  double last = -INFINITY;
  GS_EACH(tick, ticks) {
    if (!tick->label) continue;
    if (fabs(tick->place - last) * length < room) return false;
    last = tick->place;
  }
  return true;
}

static gs_ticks choose_ticks(gs_context *context, gs_scale scale, int length, bool is_upright) {
  bool is_linear = scale.kind == GS_SCALE_LINEAR || scale.kind == GS_SCALE_INDEX;
  double spacing =
      is_linear ? fmax((double)LINEAR_SPACING / length, 0.08) : (double)LOG_SPACING / length;
  gs_ticks ticks = gs_scale_ticks(context, scale, spacing);
  // A short axis crowds its numbers, since it takes two to tell its scale.
  for (int tries = 0; tries < 8 && count_labels(ticks) < 2; tries++)
    ticks = gs_scale_ticks(context, scale, spacing /= 1.25);
  while (spacing < 1 && !labels_fit(context, ticks, length, is_upright))
    ticks = gs_scale_ticks(context, scale, spacing *= 1.25);
  return ticks;
}

static gs_ticks y_ticks(gs_context *context, const gs_panel *panel) {
  return choose_ticks(context, panel->y, panel->box.bottom - panel->box.top, true);
}

// How far the y axis's ticks and numbers reach from the box.
static double y_reach(gs_context *context, const gs_panel *panel) {
  if (panel->hides_y_numbers) return MAJOR_TICK;
  return NUMBER_GAP + widest_label(context, y_ticks(context, panel));
}

int gs_panel_left_room(gs_context *context, const gs_panel *panel) {
  return (int)(y_reach(context, panel) + (panel->y_title ? TITLE_GAP + LABEL.height : 0));
}

// The first of the pixels that a tick covers. At the ends it continues the frame.
static int tick_start(double place, int from, int to) {
  int middle = (int)lround(from + (to - from) * place);
  return middle - FRAME / 2 + (middle == fmax(from, to)) - (middle == fmin(from, to));
}

static void draw_label(gs_canvas *canvas, const char *text, gs_point position, bool runs_upwards,
                       int room) {
  gs_lettering style = LABEL;
  style.runs_upwards = runs_upwards;
  style.room = fmax(room + 20, 220);
  if (text) gs_lettering_draw(canvas, style, position, text);
}

static void draw_x_axis(gs_canvas *canvas, const gs_panel *panel) {
  gs_box box = panel->box;
  gs_lettering style = NUMBER;
  style.anchor = 0.5;
  gs_ticks ticks = choose_ticks(canvas->context, panel->x, box.right - box.left, false);
  GS_EACH(tick, ticks) {
    int x = tick_start(tick->place, box.left, box.right);
    int end = box.bottom + FRAME + (tick->label ? MAJOR_TICK : MINOR_TICK);
    gs_canvas_fill(canvas, (gs_box){x, box.bottom, x + FRAME, end}, GS_BLACK);
    if (tick->label)
      gs_lettering_draw(canvas, style, (gs_point){x + 1, box.bottom + 37}, tick->label);
  }
  draw_label(canvas, panel->x_title, (gs_point){(box.left + box.right) / 2.0, box.bottom + 70},
             false, box.right - box.left);
}

// `side` is -1 for the left and 1 for the right.
static void draw_y_axis(gs_canvas *canvas, const gs_panel *panel, int side) {
  gs_box box = panel->box;
  int edge = side < 0 ? box.left : box.right;
  gs_lettering style = NUMBER;
  style.anchor = side < 0;
  gs_ticks ticks = y_ticks(canvas->context, panel);
  GS_EACH(tick, ticks) {
    int y = tick_start(tick->place, box.bottom, box.top);
    int end = edge + side * (FRAME + (tick->label ? MAJOR_TICK : MINOR_TICK));
    gs_canvas_fill(canvas, (gs_box){fmin(edge, end), y, fmax(edge, end), y + FRAME}, GS_BLACK);
    if (tick->label && !panel->hides_y_numbers)
      gs_lettering_draw(canvas, style, (gs_point){edge + side * NUMBER_GAP, y + 8}, tick->label);
  }
  double reach = y_reach(canvas->context, panel) + TITLE_GAP + (side > 0 ? LABEL.height : 0);
  draw_label(canvas, panel->y_title, (gs_point){edge + side * reach, (box.top + box.bottom) / 2.0},
             true, box.bottom - box.top);
}

void gs_panel_frame(gs_canvas *canvas, const gs_panel *panel) {
  gs_box box = panel->box;
  gs_canvas_outline(canvas, box, FRAME, GS_BLACK);
  draw_label(canvas, panel->caption, (gs_point){(box.left + box.right) / 2.0, box.top - 14}, false,
             box.right - box.left);
  draw_x_axis(canvas, panel);
  draw_y_axis(canvas, panel, -1);
}

void gs_panel_frame_bar(gs_canvas *canvas, const gs_panel *panel) {
  gs_canvas_outline(canvas, panel->box, FRAME, GS_BLACK);
  draw_y_axis(canvas, panel, 1);
}
