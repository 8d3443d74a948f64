// Both maps are paths through Björn Ottosson's Oklab, where equal distances look equal.
#include "driver/api/pictures/colour.h"

#include <math.h>

static uint8_t encode(double light) {
  light = fmin(fmax(light, 0), 1);
  double level = light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
  return (uint8_t)lround(255 * level);
}

static gs_colour from_oklab(double lightness, double chroma, double hue_degrees) {
  double a = chroma * cos(hue_degrees * M_PI / 180), b = chroma * sin(hue_degrees * M_PI / 180);
  double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return (gs_colour){encode(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                     encode(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                     encode(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

gs_colour gs_colour_rising(double place) {
  // The chroma dips among the teals, where sRGB has little room.
  return from_oklab(0.26 + 0.67 * place, 0.095 + 0.24 * pow(place - 0.4, 2), 310 - 205 * place);
}

gs_colour gs_colour_diverging(double place) {
  double strength = fabs(2 * place - 1);
  return from_oklab(0.98 - 0.56 * strength, 0.15 * sin(0.6 * M_PI * strength),
                    place < 0.5 ? 258 : 28);
}
