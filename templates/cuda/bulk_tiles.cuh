// The tasks that take a tile, as a block does them: neighbouring threads use neighbouring cells.
#include "templates/bulk/tasks.h"

constexpr u32 GS_BULK_WARPS = GS_BULK_BLOCK / GS_WARP, GS_TURNS = GS_TILE_CELLS / GS_BULK_BLOCK;
static_assert((int)GS_DIGITS == (int)GS_BULK_BLOCK, "each digit has a thread");

// ---- Sums ----

// A thread adds up a group in the host's order. The spare word keeps groups in different banks.
GS_FN void gs_sum_groups_in_block(const gs_sum_groups *level, i64 tile) {
  constexpr u32 GROUPS = GS_TILE_CELLS / GS_GROUP_SIZE;
  __shared__ gs_word groups[GROUPS][GS_GROUP_SIZE + 1];
  gs_word *members = level->members + tile * GS_TILE_CELLS;
  const i64 count = level->count - tile * GS_TILE_CELLS;
  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++) {
    const u32 i = turn * GS_BULK_BLOCK + threadIdx.x;
    groups[i / GS_GROUP_SIZE][i % GS_GROUP_SIZE].bits = i < count ? members[i].bits : 0;
  }
  __syncthreads();
  if (threadIdx.x < GROUPS && threadIdx.x * GS_GROUP_SIZE < count) {
    gs_word *group = groups[threadIdx.x], total = {0};
    for (u32 i = 0; i < GS_GROUP_SIZE; i++) {
      const gs_word own = group[i];
      group[i] = total;
      total = gs_add_words(total, own, level->is_float);
    }
    level->totals[tile * GROUPS + threadIdx.x] = total;
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < GS_TILE_CELLS && i < count; i += GS_BULK_BLOCK)
    members[i] = groups[i / GS_GROUP_SIZE][i % GS_GROUP_SIZE];
}

// ---- Resampling ----

// The first cell whose end is above the draw. A warp cuts the range into 32 at each step.
GS_FN i64 gs_parent_in_warp(const gs_find_parents *find, u32 draw) {
  i64 low = 0, high = find->cells - 1;
  while (low < high) {
    const i64 step = (high - low) / GS_WARP + 1;
    const i64 probe = min(low + (threadIdx.x % GS_WARP + 1) * step - 1, high);
    low += step * __popc(__ballot_sync(GS_ALL_LANES, GS_READ_ONLY(find->ends + probe) <= draw));
    high = min(low + step - 1, high);
  }
  return low;
}

// Each parent marks its first draw, and any that begins a warp. A draw takes the nearest mark.
GS_FN void gs_find_parents_in_block(const gs_find_parents *find, i64 tile) {
  __shared__ u32 marks[GS_TILE_CELLS];
  __shared__ i64 outermost[2];
  const u32 first = (u32)(tile * GS_TILE_CELLS), lane = threadIdx.x % GS_WARP;
  const u32 count = (u32)(gs_end_of_part(tile, GS_TILE_CELLS, find->draws) - first);
  const u32 warp = threadIdx.x / GS_WARP;
  if (warp < 2) {
    const i64 parent = gs_parent_in_warp(find, first + warp * (count - 1));
    if (lane == 0) outermost[warp] = parent;
  }
  for (u32 i = threadIdx.x; i < GS_TILE_CELLS; i += GS_BULK_BLOCK) marks[i] = 0;
  __syncthreads();

  const i64 low = outermost[0], high = outermost[1];
  for (i64 base = low + threadIdx.x; base <= high; base += GS_TILE_CELLS) {
    u32 starts[GS_TURNS], ends[GS_TURNS]; // all loads come first, so that they wait together
    GS_UNROLL
    for (u32 turn = 0; turn < GS_TURNS; turn++) {
      const i64 cell = base + turn * GS_BULK_BLOCK;
      starts[turn] = cell > low && cell <= high ? GS_READ_ONLY(find->ends + cell - 1) : first;
      ends[turn] = cell <= high ? GS_READ_ONLY(find->ends + cell) : first;
    }
    GS_UNROLL
    for (u32 turn = 0; turn < GS_TURNS; turn++) {
      const u32 end = min(ends[turn] - first, count);
      GS_NO_UNROLL
      for (u32 i = starts[turn] - first; i < end; i = (i | (GS_WARP - 1)) + 1)
        marks[i] = (u32)base + turn * GS_BULK_BLOCK + 1;
    }
  }
  __syncthreads();

  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++) {
    const u32 i = turn * GS_BULK_BLOCK + threadIdx.x, mark = marks[i];
    const u32 marked_so_far = __ballot_sync(GS_ALL_LANES, mark != 0) << (GS_WARP - 1 - lane);
    const gs_word parent = {__shfl_sync(GS_ALL_LANES, mark, lane - __clz(marked_so_far))};
    if (i < count) gs_store_cell(find->parents, (i64)first + i, parent);
  }
}

// ---- Sorting ----

GS_FN void gs_count_digits_in_block(const gs_radix_pass *pass, i64 tile) {
  __shared__ u32 counts[GS_DIGITS];
  counts[threadIdx.x] = 0;
  const i64 first = tile * GS_TILE_CELLS + threadIdx.x;
  u64 keys[GS_TURNS];
  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++)
    keys[turn] = pass->from[min(first + turn * GS_BULK_BLOCK, pass->cells - 1)].key;
  __syncthreads();
  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++)
    if (first + turn * GS_BULK_BLOCK < pass->cells)
      atomicAdd(&counts[gs_digit_of(keys[turn], pass->position)], 1U);
  __syncthreads();
  pass->counts[threadIdx.x * pass->tasks + tile] = counts[threadIdx.x];
}

// How many cells with this digit the warp has had before this lane's. It adds them to `counts`.
GS_FN u32 gs_rank_in_warp(u32 digit, u32 *counts) {
  u32 peers = GS_ALL_LANES;
  GS_UNROLL
  for (u32 bit = 1; bit < GS_DIGITS; bit *= 2) {
    const u32 with_bit = __ballot_sync(GS_ALL_LANES, digit & bit);
    peers &= digit & bit ? with_bit : ~with_bit;
  }
  const u32 before = counts[digit], below = __popc(peers & ((1U << threadIdx.x % GS_WARP) - 1));
  __syncwarp();
  if (below == 0) counts[digit] = before + __popc(peers);
  __syncwarp();
  return before + below;
}

// The sum of the values of the block's earlier threads.
GS_FN u32 gs_sum_before(u32 value) {
  __shared__ u32 warp_totals[GS_BULK_WARPS];
  const u32 lane = threadIdx.x % GS_WARP, warp = threadIdx.x / GS_WARP;
  u32 sum = value;
  GS_UNROLL
  for (u32 distance = 1; distance < GS_WARP; distance *= 2) {
    const u32 other = __shfl_sync(GS_ALL_LANES, sum, lane - distance);
    if (lane >= distance) sum += other;
  }
  if (lane == GS_WARP - 1) warp_totals[warp] = sum;
  __syncthreads();
  for (u32 earlier = 0; earlier < warp; earlier++) sum += warp_totals[earlier];
  return sum - value;
}

// The tile is first sorted in shared memory, so that the cells of a digit go out together. The
// last is padded with cells that sort behind all others.
GS_FN void gs_place_digits_in_block(const gs_radix_pass *pass, i64 tile) {
  __shared__ gs_keyed sorted[GS_TILE_CELLS];
  __shared__ u32 counts[GS_BULK_WARPS][GS_DIGITS]; // and later the first places in `sorted`
  __shared__ i64 shifts[GS_DIGITS];                // from there to the places in the whole
  const i64 first = tile * GS_TILE_CELLS;
  const u32 count = (u32)(gs_end_of_part(tile, GS_TILE_CELLS, pass->cells) - first);
  const u32 warp = threadIdx.x / GS_WARP, own_digit = threadIdx.x;
  const i64 first_place = gs_first_place(pass, tile, own_digit);
  gs_keyed cells[GS_TURNS];
  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++) {
    const u32 i = (warp * GS_TURNS + turn) * GS_WARP + threadIdx.x % GS_WARP;
    cells[turn] = pass->from[first + min(i, count - 1)];
    if (i >= count) cells[turn].key = ~0ULL;
  }
  for (u32 each = 0; each < GS_BULK_WARPS; each++) counts[each][own_digit] = 0;
  __syncthreads();

  u32 ranks[GS_TURNS], total = 0;
  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++)
    ranks[turn] = gs_rank_in_warp(gs_digit_of(cells[turn].key, pass->position), counts[warp]);
  __syncthreads();

  for (u32 each = 0; each < GS_BULK_WARPS; each++) total += counts[each][own_digit];
  u32 place = gs_sum_before(total);
  shifts[own_digit] = first_place - place;
  for (u32 each = 0; each < GS_BULK_WARPS; each++) {
    const u32 in_warp = counts[each][own_digit];
    counts[each][own_digit] = place;
    place += in_warp;
  }
  __syncthreads();

  GS_UNROLL
  for (u32 turn = 0; turn < GS_TURNS; turn++)
    sorted[counts[warp][gs_digit_of(cells[turn].key, pass->position)] + ranks[turn]] = cells[turn];
  __syncthreads();
  for (u32 i = threadIdx.x; i < count; i += GS_BULK_BLOCK) {
    const gs_keyed cell = sorted[i];
    pass->to[shifts[gs_digit_of(cell.key, pass->position)] + i] = cell;
  }
}
