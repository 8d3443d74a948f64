// A white sheet of pixels to draw on. y runs downwards, and what falls outside is left out.
#ifndef GS_DRIVER_API_PICTURES_CANVAS_H
#define GS_DRIVER_API_PICTURES_CANVAS_H

#include "driver/api/pictures/colour.h"
#include "support/list.h"
#include "support/text.h"

// `right` and `bottom` are the first pixels beyond it.
typedef struct gs_box {
  int left, top, right, bottom;
} gs_box;

typedef struct gs_point {
  double x, y;
} gs_point;

static inline gs_box gs_box_moved(gs_box box, gs_point by) {
  return (gs_box){box.left + by.x, box.top + by.y, box.right + by.x, box.bottom + by.y};
}

typedef struct gs_line {
  gs_point from, to;
} gs_line;

typedef struct gs_canvas {
  gs_context *context;
  int width, height;
  gs_colour *pixels;
  gs_box inked;  // holds all that has been drawn
  gs_text words; // all text that has been drawn, a line for each
} gs_canvas;

gs_canvas *gs_canvas_new(gs_context *context, int width, int height);

void gs_canvas_fill(gs_canvas *canvas, gs_box box, gs_colour colour);
// Draws around the box, and leaves the box itself alone.
void gs_canvas_outline(gs_canvas *canvas, gs_box box, int thickness, gs_colour colour);
// Anti-aliased, with round ends. A line without length is a dot.
void gs_canvas_stroke(gs_canvas *canvas, const gs_line *lines, int count, double thickness,
                      gs_colour colour);

// Writes the inked part and a margin as a PNG file, with `words` as its description.
// Returns 0 or an errno.
int gs_canvas_save(const gs_canvas *canvas, const char *path);

#endif
