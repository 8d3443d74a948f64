// VEGAS's training gives one map in teams of any size. OpenMP's threads stand in for a GPU's block.
#include "templates/common/growth.h"
#include "tests/unit/check.h"

#include <omp.h>

enum { MOST_THREADS = 16, DIM = 3, MOST_BINS = 100, ITERATIONS = 4 };

static int gs_team_size(void) {
  return omp_get_num_threads();
}

static int gs_team_rank(void) {
  return omp_get_thread_num();
}

static void gs_team_wait(void) {
#pragma omp barrier
}

static gs_scanned gs_team_scan(gs_growth own, bool is_backward) {
  static gs_growth offered[MOST_THREADS];
  int rank = is_backward ? gs_team_size() - 1 - gs_team_rank() : gs_team_rank();
  offered[rank] = own;
  gs_team_wait();
  gs_scanned scanned = {.all = {0, INFINITY}};
  for (int other = 0; other < gs_team_size(); other++) {
    if (other == rank) scanned.before = scanned.all;
    scanned.all = gs_chain(scanned.all, offered[other]);
  }
  gs_team_wait();
  return scanned;
}

static int gs_team_count(bool holds) {
  return (int)gs_team_scan((gs_growth){holds, INFINITY}, false).all.rise;
}

#include "templates/common/vegas_training.h"

typedef struct trained {
  gs_bin map[DIM * (MOST_BINS + 1)];
  double rests[DIM * (MOST_BINS + 1)];
  gs_training_state state[2];
  gs_axis_notes notes[DIM];
} trained;

// A constant, a narrow peak at 1/3, and a pole at 0.
static double integrand(int axis, double x) {
  return axis == 0 ? 1 : axis == 1 ? exp(-2000 * (x - 1.0 / 3) * (x - 1.0 / 3)) : 1 / sqrt(x);
}

static void train(trained *out, int bins, int threads) {
  static double squares[DIM * MOST_BINS];
  static double pooled[DIM * MOST_BINS];
  static double scratch[DIM * GS_SCRATCH_A_BIN * (MOST_BINS + 1)];
  const gs_spacing spacings[DIM] = {{0x1p-24, -1, 0}, {0x1p-24, 0, 0}, {0x1p-24, 1, 0}};
  *out = (trained){.state = {{.power = 1}}};
  gs_training t = {out->map,
                   out->rests,
                   pooled,
                   scratch,
                   squares,
                   out->state,
                   out->notes,
                   spacings,
                   .alpha = 1.1,
                   .narrowest = 1e-100,
                   .dim = DIM,
                   .bins = bins,
                   .spacings_an_axis = 1,
                   .points = 1 << 14,
                   .warmup = ITERATIONS,
                   .most = ITERATIONS};
  for (int i = 0; i < DIM * (bins + 1); i++) {
    int bin = i % (bins + 1);
    out->map[i] = (gs_bin){(double)bin / bins, bin < bins ? 1.0 / bins : 0};
    out->rests[i] = 1 - out->map[i].edge - out->map[i].width;
  }
  for (t.done = 1; t.done <= ITERATIONS; t.done++) {
    for (int i = 0; i < DIM * bins; i++) {
      gs_bin bin = out->map[i + i / bins];
      squares[i] = pow(bin.width * integrand(i / bins, bin.edge + bin.width / 2), 2);
    }
    for (int task = 0; task < 2 * DIM; task++) {
#pragma omp parallel num_threads(threads)
      if (task < DIM)
        gs_pool_axis(&t, task);
      else
        gs_train_axis(&t, task - DIM);
    }
  }
}

static bool is_close(double a, double b) {
  return fabs(a - b) <= 1e-5 * fabs(b);
}

static void test_teams_agree(int bins, int threads) {
  static trained alone;
  static trained team;
  train(&alone, bins, 1);
  train(&team, bins, threads);
  for (int i = 0; i < DIM * (bins + 1); i++) {
    CHECK(is_close(team.map[i].width, alone.map[i].width));
    CHECK(is_close(team.map[i].edge, alone.map[i].edge));
    CHECK(is_close(team.rests[i], alone.rests[i]));
  }
  CHECK(team.state[0].power == alone.state[0].power);
  for (int axis = 0; axis < DIM; axis++)
    CHECK(is_close(team.notes[axis].roots, alone.notes[axis].roots));
}

static void test_the_map_follows_the_integrand(void) {
  static trained made;
  train(&made, MOST_BINS, 3);
  const gs_bin *flat = made.map;
  const gs_bin *peak = flat + MOST_BINS + 1;
  const gs_bin *pole = peak + MOST_BINS + 1;
  for (int i = 0; i < MOST_BINS; i++) {
    CHECK(is_close(flat[i].width, 1.0 / MOST_BINS));
    CHECK(fabs(peak[i].edge + peak[i].width - peak[i + 1].edge) < 1e-14);
  }
  CHECK(fabs(peak[MOST_BINS / 4].edge - 1.0 / 3) < 0.04);
  CHECK(fabs(peak[3 * MOST_BINS / 4].edge - 1.0 / 3) < 0.04);
  CHECK(pole[0].width < 1e-3 / MOST_BINS);
}

int main(void) {
  test_the_map_follows_the_integrand();
  test_teams_agree(MOST_BINS, 7);
  test_teams_agree(9, 12);
  return 0;
}
