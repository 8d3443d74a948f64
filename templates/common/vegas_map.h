// Moves the bins on one axis of VEGAS's map, by a team.
//
// This is Lepage's refinement, with graded widths. By his rule alone, one bin spans all the way
// from a narrow peak to the cube's face. The peak's tail is then a sliver of that bin which no
// point visits, and neither the result nor its error knows of it. Here the wanted width may grow by
// at most GS_SLOPE times the distance, so neighbouring bins differ by a bounded ratio.
#ifndef GS_VEGAS_MAP_H
#define GS_VEGAS_MAP_H

#include "templates/common/teamwork.h"

#define GS_SLOPE 4.0
#define GS_LEVEL_RATIO 2.0
#define GS_PRECISE_SPAN 1e-6 // the least distance that is taken from two edges

enum { GS_SCRATCH_A_BIN = 4 };

// The widths define the map: unlike the edges, they are as precise near 1 as near 0.
typedef struct gs_bin {
  double edge, width;
} gs_bin;

// Both lists have one entry more than `count`, for the edge at 1.
typedef struct gs_axis {
  gs_bin *bins;
  double *rests; // from each bin's upper edge to 1
  int count;
} gs_axis;

// No variance bounds the error of an end bin that holds a pole. So that bin shrinks while the pole
// is open, which is until its share of the integral is negligible.
typedef enum gs_pole { GS_NO_POLE, GS_OPEN_POLE, GS_CLOSED_POLE } gs_pole;

typedef struct gs_refinement {
  int group;         // how many neighbouring bins to take as one
  double alpha;      // how fast the bins move
  double power;      // of the squares
  double even_share; // of the bins that are spread evenly, whatever the squares say
  double narrowest;  // width of a bin
  gs_pole poles[2];  // at 0 and at 1
} gs_refinement;

// Each group's mean, times its usual size. Gives their sum.
GS_FN double gs_average_groups(const double *squares, int bins, gs_refinement how, double *means,
                               double *powers) {
  gs_part own = gs_own_part(bins);
  for (int i = own.begin; i < own.end; i++)
    powers[i] = how.power < 1 ? pow(squares[i], how.power) : squares[i];
  gs_team_wait();
  own = gs_own_part((bins + how.group - 1) / how.group);
  double total = 0;
  for (int g = own.begin; g < own.end; g++) {
    const int first = g * how.group, size = bins - first < how.group ? bins - first : how.group;
    double sum = 0;
    for (int i = first; i < first + size; i++) sum += powers[i];
    total += means[g] = size < how.group ? sum * how.group / size : sum;
  }
  return gs_team_sum(total);
}

// Turns the squares into the number of new bins that each old one claims. False if there is nothing
// to go by.
GS_FN bool gs_find_claims(const double *squares, int bins, gs_refinement how, double *claims,
                          double *means) {
  const double scale = 1 / (8 * gs_average_groups(squares, bins, how, means, claims));
  const int last = (bins - 1) / how.group;
  if (!(scale > 1e-307 && scale < GS_INFINITY) || last == 0) return false;
  const gs_part own = gs_own_part(bins);
  double claimed = 0;
  for (int i = own.begin, g = i / how.group; i < own.end; g++) {
    const double share =
        scale * (means[g > 0 ? g - 1 : g] + 6 * means[g] + means[g < last ? g + 1 : g]);
    const double logarithm = log(share), damped = logarithm < 0 ? (share - 1) / logarithm : 1;
    const double claim = pow(damped, how.alpha);
    for (; i < (g + 1) * how.group && i < own.end; i++) claimed += claims[i] = claim;
  }
  const double to_bins = bins / gs_team_sum(claimed);
  for (int i = own.begin; i < own.end; i++) claims[i] *= to_bins;
  return true;
}

// The wanted widths: at most `inside` in each old bin, and `at_edges` on their edges.
typedef struct gs_grading {
  const gs_bin *bins;
  int count;
  double *inside, *at_edges;
} gs_grading;

GS_FN double gs_width_at_end(gs_grading g, int end, gs_pole pole, gs_refinement how) {
  if (pole == GS_NO_POLE || how.power < 1 || how.alpha == 0) return g.inside[end];
  const double unchanged = g.bins[end].width * GS_SLOPE / expm1(GS_SLOPE);
  if (pole == GS_CLOSED_POLE) return fmax(unchanged, how.narrowest);
  const double new_bins = gs_smaller(fmax(g.count / 128.0, 1.7), 6);
  return fmax(exp(-GS_SLOPE * new_bins) * gs_smaller(g.inside[end], unchanged), how.narrowest);
}

GS_FN gs_growth gs_growth_upward(gs_grading g, int bin, double at_1) {
  return gs_growth_of(GS_SLOPE * g.bins[bin].width,
                      bin + 1 < g.count ? gs_smaller(g.inside[bin], g.inside[bin + 1]) : at_1);
}

GS_FN gs_growth gs_growth_downward(gs_grading g, int bin) {
  return gs_growth_of(GS_SLOPE * g.bins[bin].width, g.at_edges[bin]);
}

GS_FN void gs_bound_growth(gs_grading g, double at_0, double at_1) {
  const gs_part own = gs_own_part(g.count);
  gs_growth chain = gs_growth_of(0, GS_INFINITY);
  for (int i = own.begin; i < own.end; i++) chain = gs_chain(chain, gs_growth_upward(g, i, at_1));
  double width = gs_grow(at_0, gs_team_scan(chain, false).before);
  for (int i = own.begin; i < own.end; i++) {
    g.at_edges[i] = width;
    width = gs_grow(width, gs_growth_upward(g, i, at_1));
    if (i + 1 == g.count) g.at_edges[g.count] = width;
  }
  chain = gs_growth_of(0, GS_INFINITY);
  for (int i = own.end - 1; i >= own.begin; i--) chain = gs_chain(chain, gs_growth_downward(g, i));
  chain = gs_team_scan(chain, true).before;
  width = gs_grow(g.at_edges[g.count], chain);
  for (int i = own.end - 1; i >= own.begin; i--)
    g.at_edges[i] = width = gs_grow(width, gs_growth_downward(g, i));
  gs_team_wait();
}

// A stretch of the axis on which the wanted width is linear. It holds `bins` new bins.
typedef struct gs_stretch {
  double first_width, slope, bins;
} gs_stretch;

// In an old bin the wanted width rises, stays level, and falls. Any of the three may be empty.
typedef struct gs_stretches {
  gs_stretch of[3];
} gs_stretches;

GS_FN gs_stretches gs_cut_bin(gs_grading g, int bin) {
  const double length = g.bins[bin].width, most = g.inside[bin];
  const double left = g.at_edges[bin], right = g.at_edges[bin + 1];
  gs_stretches cut = {{{left, GS_SLOPE, 0}, {most, 0, length / most}, {most, -GS_SLOPE, 0}}};
  // Most bins are like their neighbours, and a slope would only cost logarithms.
  if (most < GS_LEVEL_RATIO * gs_smaller(left, right)) return cut;
  const double top = gs_smaller(most, (left + right + GS_SLOPE * length) / 2);
  cut.of[1].first_width = cut.of[2].first_width = top;
  cut.of[0].bins = left < top ? log(top / left) / GS_SLOPE : 0;
  cut.of[1].bins = fmax(length - (2 * top - left - right) / GS_SLOPE, 0.0) / top;
  cut.of[2].bins = right < top ? log(top / right) / GS_SLOPE : 0;
  return cut;
}

// The length of an old bin from so many wanted bins into it up to so many.
GS_FN double gs_length_within(gs_grading g, int bin, double from, double to) {
  const gs_stretches cut = gs_cut_bin(g, bin);
  double length = 0;
  GS_UNROLL
  for (int i = 0; i < 3; i++) {
    const gs_stretch s = cut.of[i];
    const double passed = from > 0 ? from : 0, bins = gs_smaller(to, s.bins) - passed;
    if (bins > 0 && i == 1) length += bins * s.first_width;
    if (bins > 0 && i != 1)
      length += s.first_width * exp(s.slope * passed) * expm1(s.slope * bins) / s.slope;
    from -= s.bins;
    to -= s.bins;
  }
  return length;
}

GS_FN double gs_length_of_bins(gs_grading g, int begin, int end) {
  double length = g.bins[end].edge - g.bins[begin].edge;
  if (length > GS_PRECISE_SPAN) return length;
  length = 0;
  for (int i = begin; i < end; i++) length += g.bins[i].width;
  return length;
}

// The last bin from `low` on that starts at `place` or before.
GS_FN int gs_find_bin(const double *starts, int low, int count, double place) {
  int high = low + 2 < count && starts[low + 2] > place ? low + 1 : count - 1;
  while (low < high) {
    const int middle = (low + high + 1) / 2;
    if (starts[middle] <= place)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

// Grading asks for more bins than there are, so each takes an equal part of those asked for.
GS_FN void gs_share_out(gs_grading g, double *widths, double *starts) {
  const gs_part own = gs_own_part(g.count);
  double asked = 0;
  for (int i = own.begin; i < own.end; i++) {
    const gs_stretches cut = gs_cut_bin(g, i);
    starts[i] = asked;
    asked += cut.of[0].bins + cut.of[1].bins + cut.of[2].bins;
  }
  const gs_scanned sums = gs_team_sums(asked, false);
  for (int i = own.begin; i < own.end; i++) starts[i] += sums.before.rise;
  gs_team_wait();
  const double each = sums.all.rise / g.count;
  int first = own.begin > 0 ? gs_find_bin(starts, 0, g.count, own.begin * each) : 0;
  for (int i = own.begin; i < own.end; i++) {
    const double from = i * each, to = i + 1 < g.count ? (i + 1) * each : GS_INFINITY;
    const int last = gs_find_bin(starts, first, g.count, to);
    widths[i] = gs_length_within(g, first, from - starts[first], to - starts[first]);
    if (last > first)
      widths[i] +=
          gs_length_of_bins(g, first + 1, last) + gs_length_within(g, last, 0, to - starts[last]);
    first = last;
  }
}

GS_FN void gs_set_widths(gs_axis axis, const double *widths) {
  const gs_part own = gs_own_part(axis.count);
  double length = 0;
  for (int i = own.begin; i < own.end; i++) length += widths[i];
  const gs_scanned below = gs_team_sums(length, false), above = gs_team_sums(length, true);
  const double scale = 1 / below.all.rise;
  double edge = below.before.rise * scale, rest = above.before.rise * scale;
  for (int i = own.begin; i < own.end; i++) {
    axis.bins[i].edge = gs_smaller(edge, 1);
    edge += axis.bins[i].width = widths[i] * scale;
  }
  for (int i = own.end - 1; i >= own.begin; i--) {
    axis.rests[i] = rest;
    rest += axis.bins[i].width;
    if (i + 1 == axis.count) axis.rests[axis.count] = rest;
  }
}

// `squares` has each bin's sum of (J f)^2, or is null to only grade the widths. `scratch` has room
// for GS_SCRATCH_A_BIN numbers for each entry of the axis.
GS_FN void gs_refine_axis(gs_axis axis, const double *squares, gs_refinement how, double *scratch) {
  const i64 entries = axis.count + 1;
  double *widths = scratch, *starts = scratch + entries;
  const gs_grading g = {axis.bins, axis.count, scratch + 2 * entries, scratch + 3 * entries};
  if (g.count < 2 || (squares && !gs_find_claims(squares, g.count, how, g.inside, widths))) return;
  const double widest = 1 / fmax(how.even_share * g.count, 1e-3);
  const gs_part own = gs_own_part(g.count);
  for (int i = own.begin; i < own.end; i++) {
    const double claim = squares ? g.inside[i] : 1, width = g.bins[i].width;
    const double wanted = width < widest * claim ? width / claim : widest;
    g.inside[i] = wanted > how.narrowest ? wanted : how.narrowest;
  }
  gs_team_wait();
  gs_bound_growth(g, gs_width_at_end(g, 0, how.poles[0], how),
                  gs_width_at_end(g, g.count - 1, how.poles[1], how));
  gs_share_out(g, widths, starts);
  gs_set_widths(axis, widths);
}

#endif
