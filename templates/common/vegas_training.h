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

enum {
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
} gs_training_state;

typedef struct gs_axis_notes {
  double support;  // the power of the squares under which no few bins outweigh the others
  double hits;     // bins that hold anything
  double heaviest; // the largest share of the integral of |f| between two neighbouring floats
  double roots;    // the sum of the squares' roots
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

GS_FN void gs_pool_axis(const gs_training *t, int axis) {
  const double *squares = t->squares + (i64)axis * t->bins;
  double *pooled = t->pooled + (i64)axis * t->bins;
  const bool has_earlier = t->state[0].pooled > 0;
  for (int i = gs_team_rank(); i < t->bins; i += gs_team_size())
    pooled[i] = has_earlier ? pooled[i] + squares[i] : squares[i];
  const int hits = gs_count_above(pooled, t->bins, 0);
  const double support = gs_supported_power(pooled, t->bins, hits);
  if (gs_team_rank() > 0) return;
  t->notes[axis].support = support;
  t->notes[axis].hits = hits;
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
  roots = gs_team_sum(roots);
  heaviest = gs_team_max(heaviest);
  if (gs_team_rank() > 0) return;
  t->notes[axis].heaviest = roots > 0 ? heaviest / roots : 0;
  t->notes[axis].roots = roots;
}

// While few points have found the peaks, a coarse map gets there faster and more surely. `stage` is
// the part of the training that is done.
GS_FN gs_refinement gs_plan_refinement(const gs_training *t, double stage, double support) {
  const int finest = stage <= 0.3 ? GS_COARSE_GROUPS : stage <= 0.5 ? GS_FINER_GROUPS : t->bins;
  int groups = t->points / GS_POINTS_A_GROUP;
  if (groups < GS_FEWEST_GROUPS) groups = GS_FEWEST_GROUPS;
  if (groups > finest) groups = finest;
  gs_refinement how = {(t->bins + groups - 1) / groups, t->alpha, gs_smaller(support, 1), 0,
                       t->narrowest};
  // In few dimensions, an even share of a coarse map's bins keeps up the search for other peaks.
  if (stage <= 0.4 && t->dim <= 3) how.even_share = t->dim < 3 ? 0.5 : 0.3;
  // Lepage's damping slows with the logarithm of the groups. Where there is little noise to damp, a
  // fine map may move as fast as a coarse one.
  if (support >= GS_QUIET_SUPPORT)
    how.alpha *= fmax(log((double)t->bins / how.group) / log((double)GS_COARSE_GROUPS), 1.0);
  return how;
}

GS_FN void gs_train_axis(const gs_training *t, int axis) {
  double support = 0, hits = 0;
  for (int other = 0; other < t->dim; other++) {
    support = fmax(support, t->notes[other].support);
    hits = fmax(hits, t->notes[other].hits);
  }
  gs_training_state state = t->state[1];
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
                   gs_plan_refinement(t, t->starts_fine ? 1 : counted / t->warmup, support),
                   t->scratch + (i64)axis * GS_SCRATCH_A_BIN * (t->bins + 1));
    state.power =
        gs_smaller(state.power * gs_smaller(GS_POWER_GROWTH * support, GS_MOST_POWER_GROWTH), 1);
    state.pooled = 0;
  }
  if (axis == 0 && gs_team_rank() == 0) t->state[0] = state;
}

#endif
