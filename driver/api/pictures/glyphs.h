// The shapes of a plain stroke font: ASCII, Greek, the accents of western Europe, and some signs.
#ifndef GS_DRIVER_API_PICTURES_GLYPHS_H
#define GS_DRIVER_API_PICTURES_GLYPHS_H

#include <stdbool.h>
#include <uchar.h>

// y runs upwards from the baseline. Descenders reach -20.
enum { GS_CAPITAL_HEIGHT = 70, GS_SMALL_HEIGHT = 50 };

// A path is a list of strokes with ';' between them. A stroke joins up a list of these:
//   X Y                    a point, which alone makes a dot
//   qCX CY X Y             a parabola to a point, with a control point
//   aX Y RX RY FROM TO     an elliptic arc about a centre, between two angles in degrees
typedef struct gs_glyph {
  const char *path;
  const char *accent; // a path about x = 0 that suits a small letter, or NULL
  int level;          // 1 in a superscript, -1 in a subscript
} gs_glyph;

// False if the font lacks the character.
bool gs_glyph_find(char32_t character, gs_glyph *glyph);

#endif
