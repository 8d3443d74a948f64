// What follows each iteration of VEGAS's training: gs_pool_axis on all axes, and then
// gs_train_axis. A GPU does both, so that the host need not wait between iterations.
//
// A map that follows the few points which outweigh all others drops the second of two peaks, and
// most of a ridge, for good. So it is trained on a power of |f| that many points bear on. The power
// rises to 1 as the map closes in.
#ifndef GS_VEGAS_TRAINING_H
#define GS_VEGAS_TRAINING_H

#include "templates/common/vegas_map.h"

// Squares support a map if those of these two ranks differ by at most exp(GS_LOG_SPREAD). The very
// largest are left out, as a singularity keeps them large on any map.
enum { GS_UPPER_RANK = 4, GS_LOWER_RANK = 32 };
#define GS_LOG_SPREAD 1.3

// An end bin in which the integrand is so many times as large as in the next ones may hold a pole.
#define GS_POLE_EXCESS 1.3
// A pole that is still open at this width is nearly 1 / x, and its bin holds more than points show.
#define GS_DEEP_POLE 1e-40
#define GS_UNSEEN_FACTOR 10
#define GS_NEGLIGIBLE_SHARE 1e-3 // of an ordinary bin's

enum {
  GS_POLE_NEIGHBOURS = 32,
  GS_POINTS_A_GROUP = 200, // of bins, in one iteration
  GS_FEWEST_HITS = 16,     // bins that have seen the integrand, before the map moves
  GS_POWER_GROWTH = 2,     // beyond what the last iteration supported
  GS_MOST_POWER_GROWTH = 8,
  GS_FEWEST_GROUPS = 16,
  GS_COARSE_GROUPS = 32,
  GS_FINER_GROUPS = 128,
  GS_QUIET_SUPPORT = 8, // a supported power that shows the squares to have little noise
};

// This and the next two are cells of arrays, which training.lua makes.
typedef struct gs_training_state {
  double power;    // at most 1: the next iteration is on |f| to this power
  double settled;  // iterations that have supported the full power
  double pooled;   // iterations since the map last moved
  double measured; // iterations behind the `roots`; infinite if they were not on the full power
  double has_open_pole;
} gs_training_state;

typedef struct gs_axis_notes {
  double support;  // the power of the squares under which no few bins outweigh the others
  double hits;     // bins that hold anything
  double heaviest; // the largest share of the integral of |f| between two neighbouring floats
  double roots;    // the sum of the squares' roots
  double widest;   // of the bins, once the training may end
  double poles[2]; // each a gs_pole
} gs_axis_notes;

// How far apart the floats are that a draw makes of an axis. The draw takes the distance from 0 if
// `from` is negative, from 1 if it is positive, and else from the nearer end; it then adds `shift`.
typedef struct gs_spacing {
  double relative, from, shift;
} gs_spacing;

typedef struct gs_training {
  gs_bin *map;
  double *rests, *pooled, *scratch;
  const double *squares;    // of the latest iteration
  gs_training_state *state; // the latest, and a copy that stays the same while the axes move
  gs_axis_notes *notes;
  const gs_spacing *spacings;
  double alpha, narrowest;
  int dim, bins, spacings_an_axis, points;
  int done, warmup, most; // iterations
  bool starts_fine;
} gs_training;

GS_FN gs_axis gs_axis_of(const gs_training *t, int axis) {
  const i64 first = (i64)axis * (t->bins + 1);
  const gs_axis made = {t->map + first, t->rests + first, t->bins};
  return made;
}

// The next bin after `end` is at `end + step`.
GS_FN gs_pole gs_pole_at(gs_axis axis, const double *squares, int end, int step,
                         double negligible) {
  const double width = axis.bins[end].width, share = sqrt(squares[end]);
  if (axis.count < 2 || width > 1.01 * axis.bins[end + step].width) return GS_NO_POLE;
  bool is_matched = false;
  for (int first = 1; first <= GS_POLE_NEIGHBOURS && !is_matched; first += gs_team_size()) {
    const int i = first + gs_team_rank(), other = end + i * step;
    is_matched = gs_team_count(i <= GS_POLE_NEIGHBOURS && i < axis.count &&
                               share <= GS_POLE_EXCESS * sqrt(squares[other]) *
                                            (width / axis.bins[other].width));
  }
  return is_matched ? GS_NO_POLE : share > negligible ? GS_OPEN_POLE : GS_CLOSED_POLE;
}

GS_FN double gs_supported_power(const double *squares, int bins, int hits) {
  int ranks = bins < 4 * GS_LOWER_RANK ? (bins + 3) / 4 : GS_LOWER_RANK;
  if (hits < ranks) ranks = hits;
  if (ranks == 0) return GS_INFINITY;
  const double upper =
      gs_value_of_rank(squares, bins, (ranks - 1) * GS_UPPER_RANK / GS_LOWER_RANK + 1);
  const double lower = gs_value_of_rank(squares, bins, ranks), spread = log(upper) - log(lower);
  if (spread <= GS_LOG_SPREAD) return spread > 0 ? GS_LOG_SPREAD / spread : GS_INFINITY;
  // No power broadens a peak on a level background, and the background keeps its bins anyway.
  const int on_level = gs_count_above(squares, bins, lower * exp(-spread / 4));
  return on_level > bins / 2 ? 1 : GS_LOG_SPREAD / spread;
}

// The large squares beside a pole are no noise, so the rest of the axis may speak for it.
GS_FN double gs_support_between(const gs_pole poles[2], const double *squares, int bins) {
  const int first = poles[0] ? GS_POLE_NEIGHBOURS : 0;
  const int count = bins - first - (poles[1] ? GS_POLE_NEIGHBOURS : 0);
  if (count == bins || count < 4 * GS_LOWER_RANK) return 0;
  const int hits = gs_count_above(squares + first, count, 0);
  return hits > count / 2
             ? gs_smaller(gs_supported_power(squares + first, count, hits), GS_QUIET_SUPPORT / 2.0)
             : 0;
}

GS_FN void gs_pool_axis(const gs_training *t, int axis) {
  const double *squares = t->squares + (i64)axis * t->bins;
  double *pooled = t->pooled + (i64)axis * t->bins, roots = 0;
  const bool has_earlier = t->state[0].pooled > 0;
  for (int i = gs_team_rank(); i < t->bins; i += gs_team_size())
    roots += sqrt(pooled[i] = has_earlier ? pooled[i] + squares[i] : squares[i]);
  roots = gs_team_sum(roots);
  const double negligible = GS_NEGLIGIBLE_SHARE * roots / t->bins;
  const gs_pole poles[2] = {gs_pole_at(gs_axis_of(t, axis), pooled, 0, 1, negligible),
                            gs_pole_at(gs_axis_of(t, axis), pooled, t->bins - 1, -1, negligible)};
  const int hits = gs_count_above(pooled, t->bins, 0);
  double support = gs_supported_power(pooled, t->bins, hits);
  if (support < 1) support = fmax(support, gs_support_between(poles, pooled, t->bins));
  if (gs_team_rank() > 0) return;
  gs_axis_notes *notes = t->notes + axis;
  notes->support = support;
  notes->hits = hits;
  notes->poles[0] = poles[0];
  notes->poles[1] = poles[1];
  if (axis == 0) t->state[1] = t->state[0];
}

// The most that lies between two neighbouring floats, from this thread's bins on.
GS_FN double gs_heaviest_float(gs_axis axis, const double *squares, gs_spacing spacing,
                               double least_step) {
  const gs_part own = gs_own_part(axis.count);
  double held = 0; // by the latest bins, which do not fill a step yet
  double width = 0, heaviest = 0;
  for (int i = own.begin; i < own.end || (width > 0 && i < axis.count); i++) {
    const gs_bin bin = axis.bins[i];
    const bool is_from_0 = spacing.from == 0 ? bin.edge < axis.rests[i] : spacing.from < 0;
    const double distance = (is_from_0 ? bin.edge : axis.rests[i]) + bin.width;
    const double shifted = fabs(distance + spacing.shift);
    const double step = spacing.relative * (distance > shifted ? distance : shifted) + least_step;
    held += squares ? sqrt(squares[i]) : 1;
    width += bin.width;
    if (width <= step) {
      if (held > heaviest) heaviest = held;
      continue;
    }
    if (held * step > heaviest * width) heaviest = held * step / width;
    held = width = 0;
  }
  return heaviest;
}

// Without `squares` all bins count alike.
GS_FN void gs_weigh_floats(const gs_training *t, int axis, const double *squares) {
  const gs_part own = gs_own_part(t->bins);
  const gs_spacing *spacings = t->spacings + (i64)axis * t->spacings_an_axis;
  double roots = 0, heaviest = 0;
  for (int i = own.begin; i < own.end; i++) roots += squares ? sqrt(squares[i]) : 1;
  for (int i = 0; i < t->spacings_an_axis; i++)
    heaviest = fmax(heaviest,
                    gs_heaviest_float(gs_axis_of(t, axis), squares, spacings[i], 4 * t->narrowest));
  for (int side = 0; squares && side < 2; side++) {
    const int end = side * (t->bins - 1);
    if (t->notes[axis].poles[side] == GS_OPEN_POLE &&
        gs_axis_of(t, axis).bins[end].width < GS_DEEP_POLE)
      heaviest = fmax(heaviest, GS_UNSEEN_FACTOR * sqrt(squares[end]));
  }
  roots = gs_team_sum(roots);
  heaviest = gs_team_max(heaviest);
  if (gs_team_rank() > 0) return;
  t->notes[axis].heaviest = roots > 0 ? heaviest / roots : 0;
  t->notes[axis].roots = roots;
}

GS_FN void gs_note_widest(const gs_training *t, int axis) {
  const gs_part own = gs_own_part(t->bins);
  double widest = 0;
  for (int i = own.begin; i < own.end; i++)
    widest = fmax(widest, gs_axis_of(t, axis).bins[i].width);
  widest = gs_team_max(widest);
  if (gs_team_rank() == 0) t->notes[axis].widest = widest;
}

// While few points have found the peaks, a coarse map gets there faster and more surely. `stage` is
// the part of the training that is done.
GS_FN gs_refinement gs_plan_refinement(const gs_training *t, int axis, double stage,
                                       double support) {
  const int finest = stage <= 0.3 ? GS_COARSE_GROUPS : stage <= 0.5 ? GS_FINER_GROUPS : t->bins;
  int groups = t->points / GS_POINTS_A_GROUP;
  if (groups < GS_FEWEST_GROUPS) groups = GS_FEWEST_GROUPS;
  if (groups > finest) groups = finest;
  gs_refinement how = {(t->bins + groups - 1) / groups,
                       t->alpha,
                       gs_smaller(support, 1),
                       0,
                       t->narrowest,
                       {(gs_pole)t->notes[axis].poles[0], (gs_pole)t->notes[axis].poles[1]}};
  // In few dimensions, an even share of a coarse map's bins keeps up the search for other peaks.
  if (stage <= 0.4 && t->dim <= 3) how.even_share = t->dim < 3 ? 0.5 : 0.3;
  // Lepage's damping slows with the logarithm of the groups. Where there is little noise to damp, a
  // fine map may move as fast as a coarse one.
  if (support >= GS_QUIET_SUPPORT)
    how.alpha *= fmax(log((double)t->bins / how.group) / log((double)GS_COARSE_GROUPS), 1.0);
  return how;
}

GS_FN void gs_train_axis(const gs_training *t, int axis) {
  gs_training_state state = t->state[1];
  double support = 0, hits = 0;
  state.has_open_pole = 0;
  for (const gs_axis_notes *notes = t->notes; notes < t->notes + t->dim; notes++) {
    support = fmax(support, notes->support);
    hits = fmax(hits, notes->hits);
    if (notes->poles[0] == GS_OPEN_POLE || notes->poles[1] == GS_OPEN_POLE) state.has_open_pole = 1;
  }
  state.pooled++;
  const int enough = t->bins / 4 < GS_FEWEST_HITS ? t->bins / 4 : GS_FEWEST_HITS;
  if (hits >= enough || (hits > 0 && t->done >= t->most / 3)) {
    const double *squares = t->pooled + (i64)axis * t->bins;
    if (state.power == 1 && support >= 1) state.settled++;
    if (t->done >= t->warmup) {
      gs_weigh_floats(t, axis, squares);
      state.measured = state.power == 1 ? state.pooled : GS_INFINITY;
    }
    const bool may_extend = t->most > t->warmup;
    const double counted =
        gs_smaller(t->done, may_extend ? state.settled + 0.4 * t->warmup : t->done);
    gs_refine_axis(gs_axis_of(t, axis), squares,
                   gs_plan_refinement(t, axis, t->starts_fine ? 1 : counted / t->warmup, support),
                   t->scratch + (i64)axis * GS_SCRATCH_A_BIN * (t->bins + 1));
    state.power =
        gs_smaller(state.power * gs_smaller(GS_POWER_GROWTH * support, GS_MOST_POWER_GROWTH), 1);
    state.pooled = 0;
  }
  if (t->done >= t->warmup) gs_note_widest(t, axis);
  if (axis == 0 && gs_team_rank() == 0) t->state[0] = state;
}

#endif
