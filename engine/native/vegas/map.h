// One axis of VEGAS's map, and how training moves its bins.
#ifndef GS_ENGINE_NATIVE_VEGAS_MAP_H
#define GS_ENGINE_NATIVE_VEGAS_MAP_H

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

// How far apart the floats are that a draw makes of an axis. The draw takes the distance from 0 if
// `from` is negative, from 1 if it is positive, and else from the nearer end; it then adds `shift`.
typedef struct gs_spacing {
  double relative, least, from, shift;
} gs_spacing;

// The largest share of the integral of |f| that lies between two neighbouring floats. `rests` has
// the distances from the bins' upper edges to 1. Without `squares` all bins count alike. `roots`
// gets the sum of the squares' roots.
double gs_heaviest_float(const gs_bin *axis, const double *rests, int bins, const double *squares,
                         gs_spacing spacing, double *roots);

#endif
