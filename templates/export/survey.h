// Checks error bars against the survey of what VEGAS's map leaves out. The export has made that,
// and gpusim/samplers/vegas/survey.lua explains it.
#ifndef GS_EXPORT_SURVEY_H
#define GS_EXPORT_SURVEY_H

#include "templates/export/state.h"

static const char GS_LEFT_OUT[] = "VEGAS's map all but leaves out a region that matters";
static const char GS_UNSURVEYED[] =
    "VEGAS's map leaves out regions, which were surveyed only for the default params";

static void gs_check_masses(gs_state *s, gs_estimate *integral, gs_packed_words packed, int classes,
                            double points) {
  const double *masses = (double *)gs_unpack(s, &s->of_results, packed, classes);
  const double least = 10 * integral->error * (double)s->rows;
  if (!(least < INFINITY)) return;
  double mass = 0;
  for (int i = (int)ceil(fmin(fmax(log(least) / 2 + classes / 2.0, 2), classes + 1)); i <= classes;
       i++)
    mass += masses[i - 1];
  if (mass / points > 2 * integral->error) gs_widen(integral, INFINITY, GS_LEFT_OUT);
}

// `plain` has the survey's value, its error and, of a mean, its count, or else -1.
static void gs_compare_with_survey(gs_state *s, gs_estimate *estimate, const double *plain) {
  if (s->has_own_params) return gs_widen(estimate, INFINITY, GS_UNSURVEYED);
  const double gap = fabs(plain[0] - estimate->value);
  const bool is_telling =
      plain[2] < 0 ? fabs(plain[0]) > fabs(estimate->value) : plain[2] >= 32 && plain[1] > 0;
  if (is_telling && gap > 3 * estimate->error + 4 * plain[1]) gs_widen(estimate, gap, GS_LEFT_OUT);
}

static void *gs_compare_cells(gs_state *s, const void *values, void *errors, const void *plain,
                              u64 count) {
  for (u64 i = 0; i < count; i++) {
    gs_estimate cell = {((const double *)values)[i], ((double *)errors)[i], NULL};
    gs_compare_with_survey(s, &cell, (const double *)plain + 3 * i);
    ((double *)errors)[i] = cell.error;
  }
  return errors;
}

#endif
