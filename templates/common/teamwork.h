// What any team can do. A team must have been included first.
#ifndef GS_TEAMWORK_H
#define GS_TEAMWORK_H

#include "templates/common/growth.h"

// One thread's neighbouring items of a list.
typedef struct gs_part {
  int begin, end;
} gs_part;

GS_FN gs_part gs_own_part(int count) {
  const int each = (count + gs_team_size() - 1) / gs_team_size(), begin = gs_team_rank() * each;
  const gs_part part = {begin < count ? begin : count, begin + each < count ? begin + each : count};
  return part;
}

GS_FN gs_scanned gs_team_sums(double own, bool is_backward) {
  return gs_team_scan(gs_growth_of(own, GS_INFINITY), is_backward);
}

GS_FN double gs_team_sum(double own) {
  return gs_team_sums(own, false).all.rise;
}

GS_FN double gs_team_max(double own) {
  return -gs_team_scan(gs_growth_of(0, -own), false).all.cap;
}

GS_FN int gs_count_above(const double *values, int count, double level) {
  int above = 0;
  for (int first = 0; first < count; first += gs_team_size()) {
    const int i = first + gs_team_rank();
    above += gs_team_count(i < count && values[i] > level);
  }
  return above;
}

// Within 1%, the value that is so many from the top. At least so many must be positive.
GS_FN double gs_value_of_rank(const double *values, int count, int rank) {
  gs_word value = {1};
  for (int bit = 62; bit >= 45; bit--) {
    const gs_word higher = {value.bits | 1ULL << bit};
    if (gs_count_above(values, count, higher.f64) >= rank) value = higher;
  }
  return value.f64;
}

#endif
