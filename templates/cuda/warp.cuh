// Reductions over the lanes of a warp, for any operator.
#ifndef GS_WARP_CUH
#define GS_WARP_CUH

#include "templates/common/operators.h"

GS_FN u32 gs_warp_lane() {
  return threadIdx.x % GS_WARP;
}
GS_FN u32 gs_lanes_below() {
  return (1U << gs_warp_lane()) - 1;
}

template <class T>
GS_FN T gs_shuffle(T value, u32 from_lane) {
  u32 words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
  GS_UNROLL
  for (u32 &word : words) word = __shfl_sync(GS_ALL_LANES, word, from_lane);
  memcpy(&value, words, sizeof(T));
  return value;
}

template <class Op>
GS_FN bool gs_is_identity(typename Op::cell value) {
  typename Op::cell identity = Op::identity();
  u64 words[2][sizeof value / 8];
  memcpy(words[0], &value, sizeof value);
  memcpy(words[1], &identity, sizeof value);
  bool same = true;
  GS_UNROLL
  for (u32 i = 0; i < sizeof value / 8; i++) same &= words[0][i] == words[1][i];
  return same;
}

// The total ends up in lane 0.
template <class Op>
GS_FN typename Op::cell gs_warp_total(typename Op::cell value) {
  GS_NO_UNROLL
  for (u32 distance = GS_WARP / 2; distance > 0; distance /= 2) {
    typename Op::cell other = gs_shuffle(value, gs_warp_lane() + distance);
    if (gs_warp_lane() < distance) value = Op::combine(value, other);
  }
  return value;
}

// Reducers take turns with this, so that a model may have any number of them.
template <class Cell>
__shared__ Cell gs_warp_totals[GS_BLOCK / GS_WARP];

// The total ends up in thread 0.
template <class Op>
GS_FN typename Op::cell gs_block_total(typename Op::cell value) {
  typename Op::cell *warp_totals = gs_warp_totals<typename Op::cell>;
  GS_NO_UNROLL
  for (int level = 0; level < 2; level++) {
    value = gs_warp_total<Op>(value);
    if (level == 1) break;
    __syncthreads();
    if (gs_warp_lane() == 0) warp_totals[threadIdx.x / GS_WARP] = value;
    __syncthreads();
    value = threadIdx.x < GS_BLOCK / GS_WARP ? warp_totals[threadIdx.x] : Op::identity();
  }
  return value;
}

// Merges each lane's value into its address, with one atomic for all lanes that share an address.
// The whole warp must call this. A null address is skipped.
template <class Op>
GS_FN void gs_warp_merge(typename Op::cell *to, typename Op::cell value) {
  u32 peers = __match_any_sync(GS_ALL_LANES, (u64)to);
  u32 rank = __popc(peers & gs_lanes_below());
  u32 later = to ? peers & ~gs_lanes_below() << 1 : 0;
  // Each round pairs up the peers that remain, and the second of each pair drops out.
  for (u32 bit = 1; __any_sync(GS_ALL_LANES, later != 0); bit *= 2) {
    typename Op::cell other = gs_shuffle(value, __ffs(later) - 1);
    if (later && rank % (2 * bit) == 0) value = Op::combine(value, other);
    later &= __ballot_sync(GS_ALL_LANES, rank % (2 * bit) == 0);
  }
  if (to && rank == 0 && !gs_is_identity<Op>(value)) Op::merge(to, value);
}

#endif
