#include "driver/api/pictures/lettering.h"
#include "driver/api/pictures/glyphs.h"

#include <math.h>
#include <stdlib.h>

enum { CURVE_PIECES = 10, DEGREES_A_PIECE = 15, GAP = 17, SPACE_WIDTH = 17, DOT_RADIUS = 2 };
static const double SCRIPT_SIZE = 0.72;

// Text in the font's units.
typedef struct outline {
  gs_context *context;
  GS_LIST(gs_line) lines;
  GS_LIST(int) ends; // for each character, the number of lines up to its last
  double length;
  gs_point pen;
  bool is_pen_down;
} outline;

static void draw_to(outline *outline, gs_point point) {
  if (outline->is_pen_down)
    GS_PUSH(outline->context, outline->lines, (gs_line){outline->pen, point});
  outline->pen = point;
  outline->is_pen_down = true;
}

static gs_point read_pair(const char **path) {
  char *end;
  gs_point pair = {.x = strtol(*path, &end, 10)};
  pair.y = strtol(end, &end, 10);
  *path = end;
  return pair;
}

static void trace_arc(outline *outline, gs_point centre, gs_point radii, double from, double to) {
  int pieces = (int)ceil(fabs(to - from) / DEGREES_A_PIECE);
  for (int i = 0; i <= pieces; i++) {
    double angle = (from + (to - from) * i / pieces) * M_PI / 180;
    draw_to(outline, (gs_point){centre.x + radii.x * cos(angle), centre.y + radii.y * sin(angle)});
  }
}

static void trace_parabola(outline *outline, gs_point control, gs_point end) {
  gs_point start = outline->pen;
  for (int i = 1; i <= CURVE_PIECES; i++) {
    double t = (double)i / CURVE_PIECES, s = 1 - t;
    draw_to(outline, (gs_point){s * s * start.x + 2 * s * t * control.x + t * t * end.x,
                                s * s * start.y + 2 * s * t * control.y + t * t * end.y});
  }
}

static void trace(outline *outline, const char *path) {
  outline->is_pen_down = false;
  while (*path) {
    char command = *path;
    if (command == ' ' || command == ';') {
      outline->is_pen_down &= *path++ == ' ';
      continue;
    }
    if (command == 'a' || command == 'q') path++;
    gs_point point = read_pair(&path);
    if (command == 'a') {
      gs_point radii = read_pair(&path), angles = read_pair(&path);
      trace_arc(outline, point, radii, angles.x, angles.y);
    } else if (command == 'q') {
      trace_parabola(outline, point, read_pair(&path));
    } else if (!outline->is_pen_down && (*path == ';' || !*path)) {
      trace_arc(outline, point, (gs_point){DOT_RADIUS, DOT_RADIUS}, 0, 360);
    } else {
      draw_to(outline, point);
    }
  }
}

// Scales the lines from `first` on, and then shifts them.
static void move_lines(outline *outline, int first, double size, gs_point shift) {
  for (int i = first; i < outline->lines.count; i++) {
    gs_line *line = &outline->lines.items[i];
    line->from = (gs_point){line->from.x * size + shift.x, line->from.y * size + shift.y};
    line->to = (gs_point){line->to.x * size + shift.x, line->to.y * size + shift.y};
  }
}

static void add_glyph(outline *outline, gs_glyph glyph) {
  int first = outline->lines.count;
  trace(outline, glyph.path);
  gs_point corner = {*glyph.path ? 0 : SPACE_WIDTH, 0};
  for (int i = first; i < outline->lines.count; i++) {
    gs_line line = outline->lines.items[i];
    corner.x = fmax(corner.x, fmax(line.from.x, line.to.x));
    corner.y = fmax(corner.y, fmax(line.from.y, line.to.y));
  }
  if (glyph.accent) {
    int first_of_accent = outline->lines.count;
    trace(outline, glyph.accent);
    bool is_above = outline->pen.y > 0;
    move_lines(outline, first_of_accent, 1,
               (gs_point){corner.x / 2, is_above ? corner.y - GS_SMALL_HEIGHT : 0});
  }
  double size = glyph.level ? SCRIPT_SIZE : 1;
  double rise = glyph.level > 0 ? 38 : glyph.level < 0 ? -16 : 0;
  // Narrow signs would drown between their neighbours.
  double bearing = corner.x < 5 ? 2 : 0;
  double start = outline->length + (outline->ends.count > 0 ? GAP * size : 0) + bearing;
  move_lines(outline, first, size, (gs_point){start, rise});
  outline->length = start + corner.x * size + bearing;
  GS_PUSH(outline->context, outline->ends, outline->lines.count);
}

// Results have been checked to be UTF-8.
static char32_t read_character(const char **text) {
  unsigned char lead = (unsigned char)*(*text)++;
  char32_t character = lead & (lead >= 0xF0   ? 0x07
                               : lead >= 0xE0 ? 0x0F
                               : lead >= 0xC0 ? 0x1F
                                              : 0x7F);
  while ((**text & 0xC0) == 0x80) character = character << 6 | (*(*text)++ & 0x3F);
  return character;
}

// Stops, and returns false, at the first character that would start beyond `room`.
static bool add_text(outline *outline, const char *text, double room) {
  while (*text && outline->length <= room) {
    char32_t character = read_character(&text);
    gs_glyph glyph;
    if (gs_glyph_find(character, &glyph)) {
      add_glyph(outline, glyph);
    } else if (!add_text(outline, gs_format(outline->context, "[U+%04X]", character), room)) {
      return false;
    }
  }
  return !*text;
}

static outline set_text(gs_context *context, gs_lettering style, const char *text) {
  double room = style.room > 0 ? style.room * GS_CAPITAL_HEIGHT / style.height : INFINITY;
  outline whole = {.context = context}, cut = whole;
  if (add_text(&whole, text, room) && whole.length <= room) return whole;
  add_text(&cut, text, room - 2 * GS_CAPITAL_HEIGHT);
  add_text(&cut, "…", INFINITY);
  return cut;
}

double gs_lettering_length(gs_context *context, gs_lettering style, const char *text) {
  return set_text(context, style, text).length * style.height / GS_CAPITAL_HEIGHT;
}

static gs_point to_pixels(gs_lettering style, gs_point origin, gs_point point) {
  return style.runs_upwards ? (gs_point){origin.x - point.y, origin.y - point.x}
                            : (gs_point){origin.x + point.x, origin.y - point.y};
}

void gs_lettering_draw(gs_canvas *canvas, gs_lettering style, gs_point position, const char *text) {
  outline outline = set_text(canvas->context, style, text);
  double size = style.height / GS_CAPITAL_HEIGHT;
  move_lines(&outline, 0, size, (gs_point){-style.anchor * outline.length * size, 0});
  GS_EACH(line, outline.lines) {
    *line = (gs_line){to_pixels(style, position, line->from), to_pixels(style, position, line->to)};
  }
  int first = 0;
  GS_EACH(end, outline.ends) {
    if (*end > first)
      gs_canvas_stroke(canvas, outline.lines.items + first, *end - first, style.thickness,
                       style.colour);
    first = *end;
  }
  gs_text_format(&canvas->words, "%s\n", text);
}
