// Colours, and colour maps whose lightness changes evenly.
#ifndef GS_DRIVER_API_PICTURES_COLOUR_H
#define GS_DRIVER_API_PICTURES_COLOUR_H

#include <stdint.h>

// In sRGB.
typedef struct gs_colour {
  uint8_t red, green, blue;
} gs_colour;

#define GS_GREY(level) ((gs_colour){level, level, level})
#define GS_BLACK GS_GREY(0)

// From dark violet at 0, through teal, to yellow at 1.
gs_colour gs_colour_rising(double place);
// From dark blue at 0, through white, to dark red at 1.
gs_colour gs_colour_diverging(double place);

#endif
