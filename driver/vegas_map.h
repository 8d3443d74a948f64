// One axis of VEGAS's map, and how training moves its bins.
#ifndef GS_DRIVER_VEGAS_MAP_H
#define GS_DRIVER_VEGAS_MAP_H

#include <stdbool.h>

// An axis has one entry more than bins, with the edge at 1. The widths define the map: unlike the
// edges, they are as precise near 1 as near 0.
typedef struct gs_bin {
  double edge, width;
} gs_bin;

typedef struct gs_refinement {
  int group;         // how many neighbouring bins to take as one
  double alpha;      // how fast the bins move
  double power;      // of the squares
  double even_share; // of the bins that are spread evenly, whatever the squares say
  double narrowest;  // width of a bin
} gs_refinement;

// The power of the squares under which no few bins would outweigh the others; infinite if they are
// all alike. `hits` gets the number of bins that hold anything.
double gs_supported_power(const double *squares, int bins, int *hits);

// `squares` has each bin's sum of (J f)^2, or is NULL to only grade the widths. `scratch` has room
// for 3 * bins + 1 numbers.
void gs_refine_axis(gs_bin *axis, int bins, const double *squares, gs_refinement how,
                    double *scratch);

#endif
