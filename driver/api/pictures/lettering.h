// Sets UTF-8 text in the stroke font. A character that the font lacks shows as "[U+4E2D]".
#ifndef GS_DRIVER_API_PICTURES_LETTERING_H
#define GS_DRIVER_API_PICTURES_LETTERING_H

#include "driver/api/pictures/canvas.h"

typedef struct gs_lettering {
  double height, thickness; // of capitals and of strokes, in pixels
  double anchor;            // the share of the text's length that lies before its position
  double room;              // if not 0, a longer text is cut short to this, and ends with "…"
  bool runs_upwards;
  gs_colour colour;
} gs_lettering;

double gs_lettering_length(gs_context *context, gs_lettering style, const char *text);
// `position` is on the baseline.
void gs_lettering_draw(gs_canvas *canvas, gs_lettering style, gs_point position, const char *text);

#endif
