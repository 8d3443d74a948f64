// Maps numbers to places from 0 to 1 along an axis or a colour bar, and finds round ticks.
#ifndef GS_DRIVER_API_PICTURES_SCALE_H
#define GS_DRIVER_API_PICTURES_SCALE_H

#include "support/list.h"

typedef enum gs_scale_kind {
  GS_SCALE_LINEAR,
  GS_SCALE_INDEX,     // linear, with ticks at whole numbers only
  GS_SCALE_LOG,       // lo > 0
  GS_SCALE_SIGNED_LOG // lo = -hi; linear up to `least`, which takes the room of one decade
} gs_scale_kind;

typedef struct gs_scale {
  gs_scale_kind kind;
  double lo, hi, least;
} gs_scale;

// Needs lo <= hi. Widens a range that doubles are too coarse to draw, and narrows a huge one.
gs_scale gs_scale_between(gs_scale_kind kind, double lo, double hi);

// Below 0 or above 1 for a number outside the range.
double gs_scale_place(gs_scale scale, double number);
// The same, held from 0 to 1.
double gs_scale_place_within(gs_scale scale, double number);

// The least of ..., 0.5, 1, 2, 5, 10, ... that is no less than `size`.
double gs_scale_round_step(double size);

typedef struct gs_tick {
  double place;
  const char *label; // NULL for a minor tick
} gs_tick;
typedef GS_LIST(gs_tick) gs_ticks;

// Labels lie at least `spacing` apart, as a share of the whole length.
gs_ticks gs_scale_ticks(gs_context *context, gs_scale scale, double spacing);

// A number as in print, to `digits` significant digits at most: "0.25", "−3×10⁻⁹", "10⁶".
const char *gs_scale_label(gs_context *context, double number, int digits);

#endif
