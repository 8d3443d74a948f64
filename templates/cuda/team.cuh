// A block as a team. All its threads must make the same calls, each of which is also a barrier.
#ifndef GS_TEAM_CUH
#define GS_TEAM_CUH

#include "templates/common/growth.h"

enum { GS_TEAM_SIZE = 1024 };

GS_FN int gs_team_size() {
  return GS_TEAM_SIZE;
}

GS_FN int gs_team_rank() {
  return threadIdx.x;
}

GS_FN void gs_team_wait() {
  __syncthreads();
}

GS_FN int gs_team_count(bool holds) {
  return __syncthreads_count(holds);
}

// Places count from the lane that comes first.
GS_FN gs_growth gs_growth_at(gs_growth own, int place, bool is_backward) {
  const int lane = is_backward ? 31 - place : place;
  return gs_growth_of(__shfl_sync(~0U, own.rise, lane), __shfl_sync(~0U, own.cap, lane));
}

GS_FN gs_growth gs_chain_in_warp(gs_growth own, int place, bool is_backward) {
  for (int distance = 1; distance < 32; distance *= 2) {
    const gs_growth earlier = gs_growth_at(own, (place - distance) & 31, is_backward);
    if (place >= distance) own = gs_chain(earlier, own);
  }
  return own;
}

GS_FN gs_scanned gs_team_scan(gs_growth own, bool is_backward) {
  __shared__ gs_growth warps[32];
  const int rank = is_backward ? GS_TEAM_SIZE - 1 - threadIdx.x : threadIdx.x;
  const int warp = rank / 32, place = rank % 32;
  const gs_growth so_far = gs_chain_in_warp(own, place, is_backward);
  const gs_growth in_warp = gs_growth_at(so_far, (place - 1) & 31, is_backward);
  __syncthreads();
  if (place == 31) warps[warp] = so_far;
  __syncthreads();
  if (warp == 0) warps[place] = gs_chain_in_warp(warps[place], place, is_backward);
  __syncthreads();
  gs_scanned scanned = {warp > 0 ? warps[warp - 1] : gs_growth_of(0, GS_INFINITY), warps[31]};
  if (place > 0) scanned.before = gs_chain(scanned.before, in_warp);
  return scanned;
}

#endif
