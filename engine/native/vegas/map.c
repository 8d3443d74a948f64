// Lepage's refinement, with graded widths. By his rule alone, one bin spans all the way from a
// narrow peak to the cube's face. The peak's tail is then a sliver of that bin which no point
// visits, and neither the result nor its error knows of it. Here the wanted width may grow by at
// most SLOPE times the distance, so neighbouring bins differ by a bounded ratio.
#include "engine/native/vegas/map.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

static const double SLOPE = 4, LEVEL_RATIO = 2;

// An end bin in which the integrand is so many times as large as in the next ones may hold a pole.
// No variance bounds the error of that bin, so it shrinks until its share of the integral is
// negligible beside an ordinary bin's.
enum { POLE_NEIGHBOURS = 32 };
static const double POLE_EXCESS = 1.3, POLE_SHRINKAGE = 1e-3, NEGLIGIBLE_SHARE = 1e-3;

// Squares support a map if those of these two ranks differ by at most exp(LOG_SPREAD). The very
// largest are left out, as a singularity keeps them large on any map.
enum { UPPER_RANK = 4, LOWER_RANK = 32 };
static const double LOG_SPREAD = 1.3;

static double smaller(double a, double b) {
  return a < b ? a : b;
}

double gs_supported_power(const double *squares, int bins, int *hits) {
  double largest[LOWER_RANK] = {0};
  int ranks = bins < 4 * LOWER_RANK ? (bins + 3) / 4 : LOWER_RANK;
  *hits = 0;
  for (int i = 0; i < bins; i++) {
    *hits += squares[i] > 0;
    if (squares[i] <= largest[ranks - 1]) continue;
    int place = ranks - 1;
    for (; place > 0 && largest[place - 1] < squares[i]; place--)
      largest[place] = largest[place - 1];
    largest[place] = squares[i];
  }
  if (*hits < ranks) ranks = *hits;
  if (ranks == 0) return INFINITY;
  double spread = log(largest[(ranks - 1) * UPPER_RANK / LOWER_RANK]) - log(largest[ranks - 1]);
  if (spread <= LOG_SPREAD) return spread > 0 ? LOG_SPREAD / spread : INFINITY;
  // No power broadens a peak on a level background, and the background keeps its bins anyway.
  double level = largest[ranks - 1] * exp(-spread / 4);
  int on_level = 0;
  for (int i = 0; i < bins; i++) on_level += squares[i] > level;
  return on_level > bins / 2 ? 1 : LOG_SPREAD / spread;
}

// Turns the squares into the number of new bins that each old one claims. False if there is nothing
// to go by.
static bool find_claims(const double *squares, int bins, gs_refinement how, double *claims,
                        double *means) {
  int groups = 0;
  double total = 0;
  for (int first = 0; first < bins; first += how.group, groups++) {
    int size = bins - first < how.group ? bins - first : how.group;
    double sum = 0;
    for (int i = first; i < first + size; i++)
      sum += how.power < 1 ? pow(squares[i], how.power) : squares[i];
    total += means[groups] = size < how.group ? sum * how.group / size : sum;
  }
  double scale = 1 / (8 * total);
  if (!isnormal(scale) || groups == 1) return false;
  double claimed = 0;
  for (int g = 0; g < groups; g++) {
    double share =
        scale * (means[g > 0 ? g - 1 : g] + 6 * means[g] + means[g + 1 < groups ? g + 1 : g]);
    float logarithm = share > FLT_MIN ? logf((float)share) : (float)log(share);
    double claim = powf(logarithm < 0 ? (float)(share - 1) / logarithm : 1, (float)how.alpha);
    for (int i = g * how.group; i < (g + 1) * how.group && i < bins; i++)
      claimed += claims[i] = claim;
  }
  double to_bins = bins / claimed;
  for (int i = 0; i < bins; i++) claims[i] *= to_bins;
  return true;
}

// A stretch of the axis on which the wanted width is linear. It holds `bins` new bins.
typedef struct stretch {
  double first_width, slope, bins;
} stretch;

// The length of `bins` bins, after the first `passed`.
static inline double length_of(stretch s, double passed, double bins) {
  if (s.slope == 0) return bins * s.first_width;
  return s.first_width * exp(s.slope * passed) * expm1(s.slope * bins) / s.slope;
}

// An old bin's stretches: the wanted width rises from `left`, stays at `most`, and falls to
// `right`.
static int cut_bin(double length, double left, double most, double right, stretch out[3]) {
  double top = smaller(most, (left + right + SLOPE * length) / 2);
  int count = 0;
  if (left < top) out[count++] = (stretch){left, SLOPE, log(top / left) / SLOPE};
  double level = length - (2 * top - left - right) / SLOPE;
  if (level > 0) out[count++] = (stretch){top, 0, level / top};
  if (right < top) out[count++] = (stretch){top, -SLOPE, log(top / right) / SLOPE};
  return count;
}

// The wanted widths: at most `inside` in each old bin, and `at_edges` on their edges.
typedef struct grading {
  const gs_bin *axis;
  int bins;
  double *inside, *at_edges;
} grading;

static inline int stretches_of(grading g, int bin, stretch out[3]) {
  // Most bins are like their neighbours, and a slope would only cost logarithms.
  if (g.inside[bin] < LEVEL_RATIO * smaller(g.at_edges[bin], g.at_edges[bin + 1])) {
    out[0] = (stretch){g.inside[bin], 0, g.axis[bin].width / g.inside[bin]};
    return 1;
  }
  return cut_bin(g.axis[bin].width, g.at_edges[bin], g.inside[bin], g.at_edges[bin + 1], out);
}

// The first and last of `at_edges` are given.
static void bound_growth(grading g) {
  for (int i = 1; i < g.bins; i++)
    g.at_edges[i] = smaller(g.at_edges[i - 1] + SLOPE * g.axis[i - 1].width,
                            smaller(g.inside[i - 1], g.inside[i]));
  g.at_edges[g.bins] =
      smaller(g.at_edges[g.bins], g.at_edges[g.bins - 1] + SLOPE * g.axis[g.bins - 1].width);
  for (int i = g.bins - 1; i >= 0; i--)
    g.at_edges[i] = smaller(g.at_edges[i], g.at_edges[i + 1] + SLOPE * g.axis[i].width);
}

// Grading asks for more bins than there are, so each takes an equal part of those asked for.
static void share_out(grading g, double *widths) {
  stretch parts[3];
  double each = 0;
  for (int old = 0; old < g.bins; old++)
    for (int i = stretches_of(g, old, parts) - 1; i >= 0; i--) each += parts[i].bins;
  each /= g.bins;
  int bin = 0;
  double room = each;
  widths[0] = 0;
  for (int old = 0; old < g.bins; old++)
    for (int i = 0, count = stretches_of(g, old, parts); i < count; i++) {
      double passed = 0;
      while (bin < g.bins - 1 && passed + room < parts[i].bins) {
        widths[bin++] += length_of(parts[i], passed, room);
        widths[bin] = 0;
        passed += room;
        room = each;
      }
      widths[bin] += length_of(parts[i], passed, parts[i].bins - passed);
      room -= parts[i].bins - passed;
    }
}

static void set_widths(gs_bin *axis, int bins, const double *widths) {
  double total = 0;
  for (int i = 0; i < bins; i++) total += widths[i];
  double edge = 0;
  double scale = 1 / total;
  for (int i = 0; i < bins; i++) {
    axis[i] = (gs_bin){smaller(edge, 1), widths[i] * scale};
    edge += axis[i].width;
  }
}

// The wanted width at the end of the axis whose bin is `end`. The next one is at `end + step`.
static double at_end(grading g, const double *squares, int end, int step, gs_refinement how) {
  double width = g.axis[end].width;
  if (!squares || how.power < 1 || how.alpha == 0 || width > 1.01 * g.axis[end + step].width)
    return g.inside[end];
  double share = sqrt(squares[end]);
  double largest_share = 0;
  for (int i = 1; i <= POLE_NEIGHBOURS && i < g.bins; i++) {
    double other = sqrt(squares[end + i * step]);
    if (share <= POLE_EXCESS * other * (width / g.axis[end + i * step].width)) return g.inside[end];
    largest_share = fmax(largest_share, other);
  }
  double unchanged = width * SLOPE / expm1(SLOPE);
  double wanted = share > NEGLIGIBLE_SHARE * largest_share
                      ? POLE_SHRINKAGE * smaller(g.inside[end], unchanged)
                      : unchanged;
  return fmax(wanted, how.narrowest);
}

void gs_refine_axis(gs_bin *axis, int bins, const double *squares, gs_refinement how,
                    double *scratch) {
  double *widths = scratch;
  grading g = {axis, bins, widths + bins, widths + 2 * (size_t)bins};
  if (bins < 2 || (squares && !find_claims(squares, bins, how, g.inside, widths))) return;
  double widest = 1 / fmax(how.even_share * bins, 1e-3);
  for (int i = 0; i < bins; i++) {
    double claim = squares ? g.inside[i] : 1;
    double wanted = axis[i].width < widest * claim ? axis[i].width / claim : widest;
    g.inside[i] = wanted > how.narrowest ? wanted : how.narrowest;
  }
  g.at_edges[0] = at_end(g, squares, 0, 1, how);
  g.at_edges[bins] = at_end(g, squares, bins - 1, -1, how);
  bound_growth(g);
  share_out(g, widths);
  set_widths(axis, bins, widths);
}

double gs_heaviest_float(const gs_bin *axis, const double *rests, int bins, const double *squares,
                         gs_spacing spacing, double *roots) {
  double held = 0; // by the latest bins, which do not fill a step yet
  double width = 0;
  double heaviest = 0;
  *roots = 0;
  for (int i = 0; i < bins; i++) {
    bool is_from_0 = spacing.from == 0 ? axis[i].edge < rests[i] : spacing.from < 0;
    double distance = (is_from_0 ? axis[i].edge : rests[i]) + axis[i].width;
    double shifted = fabs(distance + spacing.shift);
    double step = spacing.relative * (distance > shifted ? distance : shifted) + spacing.least;
    double mass = squares ? sqrt(squares[i]) : 1;
    *roots += mass;
    held += mass;
    width += axis[i].width;
    if (width <= step) {
      if (held > heaviest) heaviest = held;
      continue;
    }
    if (held * step > heaviest * width) heaviest = held * step / width;
    held = width = 0;
  }
  return *roots > 0 ? heaviest / *roots : 0;
}
