// A team of one thread. See cuda/team.cuh.
#ifndef GS_TEAM_H
#define GS_TEAM_H

#include "templates/common/growth.h"

GS_FN int gs_team_size(void) {
  return 1;
}

GS_FN int gs_team_rank(void) {
  return 0;
}

GS_FN void gs_team_wait(void) {}

GS_FN int gs_team_count(bool holds) {
  return holds;
}

GS_FN gs_scanned gs_team_scan(gs_growth own, bool is_backward) {
  (void)is_backward;
  return (gs_scanned){{0, GS_INFINITY}, own};
}

#endif
