// Where a GPU keeps a reducer's cells during a launch. Each layout has begin, add and end, and
// every thread of a block calls begin and end.
#ifndef GS_REDUCERS_CUH
#define GS_REDUCERS_CUH

#include "templates/common/extremes.h"
#include "templates/common/launch.h"
#include "templates/common/squares.h"
#include "templates/common/top.h"
#include "templates/cuda/warp.cuh"

extern __shared__ __align__(16) char gs_shared_bytes[];

// The plan P gives the operator's names, and the constants that the layout asks for.
template <class P>
GS_FN typename P::cell *gs_cell_at(const gs_output &output, u32 batch, u64 cell) {
  u32 copy = P::COPIES > 1 ? (blockIdx.x * GS_BLOCK + threadIdx.x) / GS_WARP % P::COPIES : 0;
  typename P::cell *cells = (typename P::cell *)output.cells;
  if (P::PER_SEGMENT) return cells + (copy * P::BATCHES + batch) * output.size + cell;
  if (P::CELLS * P::BATCHES * P::COPIES >> 32)
    return cells + (copy * P::BATCHES + batch) * P::CELLS + cell;
  return cells + ((copy * P::BATCHES + batch) * (u32)P::CELLS + (u32)cell);
}

// One cell in each thread's registers. Every block has its own copy, so sums repeat bit for bit.
template <class P>
struct gs_scalar {
  typename P::cell held;

  GS_FN void begin() {
    held = P::identity();
  }
  GS_FN void add(const gs_output &, u32, u64, typename P::item item) {
    held = P::add(held, item);
  }

  GS_FN void end(const gs_output &output, const gs_launch &) {
    typename P::cell total = gs_block_total<P>(held);
    typename P::cell *cells = (typename P::cell *)output.cells;
    if (threadIdx.x > 0) return;
#if GS_SAMPLES_PER_THREAD // there may be more blocks than copies
    P::merge(cells + blockIdx.x % (u32)output.copies, total);
#else
    cells[blockIdx.x] = P::combine(cells[blockIdx.x], total);
#endif
  }
};

// The same in shared memory, word by word so that lanes keep to their own banks.
template <class P>
struct gs_parked {
  static constexpr u32 WORDS = sizeof(typename P::cell) / 8;

  GS_FN u64 *word(u32 i) {
    return (u64 *)(gs_shared_bytes + P::SHARED_OFFSET) + i * GS_BLOCK + threadIdx.x;
  }

  GS_FN typename P::cell read() {
    u64 words[WORDS];
    GS_UNROLL
    for (u32 i = 0; i < WORDS; i++) words[i] = *word(i);
    typename P::cell cell;
    memcpy(&cell, words, sizeof cell);
    return cell;
  }

  GS_FN void write(typename P::cell cell) {
    u64 words[WORDS];
    memcpy(words, &cell, sizeof cell);
    GS_UNROLL
    for (u32 i = 0; i < WORDS; i++) *word(i) = words[i];
  }

  GS_FN void begin() {
    write(P::identity());
  }
  GS_FN void add(const gs_output &, u32, u64, typename P::item item) {
    write(P::add(read(), item));
  }
  GS_FN void end(const gs_output &output, const gs_launch &launch) {
    gs_scalar<P>{read()}.end(output, launch);
  }
};

// All cells of one batch in each thread's registers. A thread seldom changes its batch.
template <class P>
struct gs_registers {
  typename P::cell held[P::CELLS];
  u32 held_batch;

  GS_FN void begin() {
    held_batch = 0;
    GS_UNROLL
    for (typename P::cell &cell : held) cell = P::identity();
  }

  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item item) {
    if (P::BATCHES > 1 && batch != held_batch) {
      GS_UNROLL
      for (u32 i = 0; i < P::CELLS; i++)
        if (!gs_is_identity<P>(held[i])) P::merge(gs_cell_at<P>(output, held_batch, i), held[i]);
      begin();
      held_batch = batch;
    }
    GS_UNROLL
    for (u32 i = 0; i < P::CELLS; i++) {
      typename P::cell before = held[i];
      if (i == (u32)cell) before = P::add(before, item);
      held[i] = before;
    }
  }

  GS_FN void end(const gs_output &output, const gs_launch &) {
    GS_UNROLL
    for (u32 i = 0; i < P::CELLS; i++)
      gs_warp_merge<P>(gs_cell_at<P>(output, held_batch, i), held[i]);
  }
};

// Atomics on global memory, into as many copies as the plan has.
template <class P>
struct gs_replicated {
  GS_FN void begin() {}
  GS_FN void end(const gs_output &, const gs_launch &) {}

  GS_FN void merge(const gs_output &output, u32 batch, u64 cell, typename P::cell value) {
    P::merge(gs_cell_at<P>(output, batch, cell), value);
  }

  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item item) {
    if (P::PER_SEGMENT) output.present[cell] = 1;
    merge(output, batch, cell, P::from_item(item));
  }
};

// The same for exact sums, whose high halves lie side by side in the second copy until the fold.
template <class P>
struct gs_packed {
  GS_FN void begin() {}
  GS_FN void end(const gs_output &, const gs_launch &) {}

  static GS_FN double *highs(const gs_output &output) {
    return (double *)((typename P::cell *)output.cells + P::BATCHES * P::CELLS);
  }

  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item item) {
    const u32 place = batch * (u32)P::CELLS + (u32)cell;
    const double met = gs_atomic_fetch_add_f64(highs(output) + place, item);
    const double lost = P::add({met, 0}, item).low;
    if (lost != 0) gs_atomic_add_f64(&((typename P::cell *)output.cells)[place].low, lost);
  }
};

// The places of gs.top, in global memory. With one cell, a thread remembers the least value that it
// has seen there, and so seldom looks again.
template <class P>
struct gs_ranked {
  double least;

  GS_FN void begin() {
    least = -GS_INFINITY;
  }
  GS_FN void end(const gs_output &, const gs_launch &) {}

  GS_FN void add(const gs_output &output, u32, u64 cell, double item) {
    if (P::PER_SEGMENT) output.present[cell] = 1;
    if (P::PER_SEGMENT || P::CELLS > 1 || item > least)
      least = gs_top_insert((double *)output.cells + cell, output.size, P::BATCHES, item);
  }
};

// Atomics on the block's shared memory. A cell has a slot for each batch, and SPREAD of those, so
// that the lanes of a warp meet in neither an address nor a bank. Cells that find no room go
// straight to global memory.
template <class P>
struct gs_block_cells {
  static constexpr u32 SLOTS = P::SHARED_CELLS * P::BATCHES * P::SPREAD;

  GS_FN typename P::cell *slots() {
    return (typename P::cell *)(gs_shared_bytes + P::SHARED_OFFSET);
  }

  GS_FN void begin() {
    for (u32 i = threadIdx.x; i < SLOTS; i += GS_BLOCK) slots()[i] = P::identity();
#ifdef GS_HAS_BLOCK_VERSIONS
    for (u32 i = threadIdx.x; i < GS_BLOCK_VERSIONS; i += GS_BLOCK) gs_block_versions[i] = 0;
#endif
    __syncthreads();
  }

  GS_FN void merge(const gs_output &output, u32 batch, u64 cell, typename P::cell value) {
    if (P::SHARED_CELLS < P::CELLS && cell >= P::SHARED_CELLS)
      P::merge(gs_cell_at<P>(output, batch, cell), value);
    else
      P::merge(slots() + ((u32)cell * P::BATCHES + batch) * P::SPREAD + threadIdx.x % P::SPREAD,
               value);
  }

  GS_FN void end(const gs_output &output, const gs_launch &) {
    __syncthreads();
    for (u32 i = threadIdx.x; i < SLOTS / P::SPREAD; i += GS_BLOCK) {
      typename P::cell total = slots()[i * P::SPREAD];
      for (u32 slot = 1; slot < P::SPREAD; slot++)
        total = P::combine(total, slots()[i * P::SPREAD + slot]);
      if (!gs_is_identity<P>(total))
        P::merge(gs_cell_at<P>(output, i % P::BATCHES, i / P::BATCHES), total);
    }
  }
};

// The same for cells that seldom change, so that none is hot.
template <class P>
struct gs_block : gs_block_cells<P> {
  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item item) {
    this->merge(output, batch, cell, P::from_item(item));
  }
};

// The same for a sum of ones, in counters of 32 bits.
template <class P>
struct gs_counted {
  GS_FN u32 *slots() {
    return (u32 *)(gs_shared_bytes + P::SHARED_OFFSET);
  }

  GS_FN void begin() {
    for (u32 i = threadIdx.x; i < P::CELLS * P::BATCHES * P::SPREAD; i += GS_BLOCK) slots()[i] = 0;
    __syncthreads();
  }

  GS_FN u32 *slot_of(u32 batch, u64 cell) {
    return slots() + ((u32)cell * P::BATCHES + batch) * P::SPREAD + threadIdx.x % P::SPREAD;
  }

  GS_FN void add(const gs_output &, u32 batch, u64 cell, typename P::item) {
    atomicAdd(slot_of(batch, cell), 1);
  }

  GS_FN void end(const gs_output &output, const gs_launch &) {
    __syncthreads();
    for (u32 i = threadIdx.x; i < P::CELLS * P::BATCHES; i += GS_BLOCK) {
      i64 total = 0;
      for (u32 slot = 0; slot < P::SPREAD; slot++) total += slots()[i * P::SPREAD + slot];
      if (total > 0) P::merge(gs_cell_at<P>(output, i % P::BATCHES, i / P::BATCHES), total);
    }
  }
};

// Counters that may overflow.
template <class P>
struct gs_carried : gs_counted<P> {
  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item) {
    if (GS_IS_RARE(atomicAdd(this->slot_of(batch, cell), 1) == ~0U))
      P::merge(gs_cell_at<P>(output, batch, cell), 1LL << 32);
  }
};

// Extremes in registers, where all of a thread's rows are in one batch.
template <class P, class Real = double>
struct gs_striped {
  Real least, greatest;

  GS_FN void begin() {
    least = GS_INFINITY;
    greatest = -GS_INFINITY;
  }

  GS_FN void add(const gs_output &, u32, u64, double item) {
    least = item < least ? item : least;
    greatest = item > greatest ? item : greatest;
  }

  GS_FN void end(const gs_output &output, const gs_launch &launch) {
    const u32 batch = ((u32)launch.first + threadIdx.x) % P::BATCHES;
    gs_extremes_merge((gs_extremes_cell *)output.cells + batch, {least, greatest});
  }
};

template <class P>
struct gs_striped_f32 : gs_striped<P, float> {
  GS_FN void add(const gs_output &, u32, u64, double item) {
    this->least = fminf(this->least, (float)item);
    this->greatest = fmaxf(this->greatest, (float)item);
  }
};

// Scalar moments that also keep their values' extremes. A value between those needs no care. If the
// extremes are too far apart or too close for that, they are kept in the wrong order, so that no
// value is between them.
template <class P>
struct gs_bounded : gs_scalar<P> {
  gs_striped<P> bounds;

  GS_FN void begin() {
    gs_scalar<P>::begin();
    bounds.begin();
  }

  GS_FN gs_striped<P> extremes() {
    const bool is_turned = this->held.count > 0 && bounds.least > bounds.greatest;
    return is_turned ? gs_striped<P>{bounds.greatest, bounds.least} : bounds;
  }

  GS_FN void add(const gs_output &output, u32, u64, double item) {
    typename P::cell &held = this->held;
    if (GS_IS_RARE(item < bounds.least || item > bounds.greatest)) {
      if (held.count == 0) held.origin = item;
      bounds = extremes();
      bounds.add(output, 0, 0, item);
      const double range = bounds.greatest - bounds.least;
      if (range != 0 && gs_unit_for(range) != 1) {
        bounds = {bounds.greatest, bounds.least};
        held = P::add(held, item);
        held.count--;
        item = held.origin;
      }
    }
    held = gs_moments_add_near(held, item);
  }
};

// Extremes that such moments hand over at the end.
template <class P>
struct gs_borrowed : gs_striped<P> {
  GS_FN void add(const gs_output &, u32, u64, double) {}
};

#define GS_HAND_OVER_EXTREMES(name, lender, ...)                                                   \
  t->name.least = t->lender.extremes().least, t->name.greatest = t->lender.extremes().greatest;

// Keeps the cell that a thread adds to most in its registers, in front of other Memory, so that a
// hot cell does not serialise the kernel. The cell is chosen by a running majority vote.
template <class P, class Memory>
struct gs_hot_cell {
  static constexpr u32 MOST_VOTES = 64;
  Memory memory;
  typename P::cell held;
  u64 hot_cell;
  u32 hot_batch, votes;

  GS_FN void begin() {
    memory.begin();
    held = P::identity();
    hot_cell = hot_batch = votes = 0;
  }

  GS_FN void add(const gs_output &output, u32 batch, u64 cell, typename P::item item) {
    if (P::PER_SEGMENT) output.present[cell] = 1;
    if (!P::PER_SEGMENT && P::CELLS >> 32 == 0) hot_cell = (u32)hot_cell;
    if (cell == hot_cell && batch == hot_batch) {
      held = P::add(held, item);
      votes = min(votes + 2, MOST_VOTES);
      return;
    }
    typename P::cell value = P::from_item(item);
    if (votes == 0) {
      swap(held, value);
      swap(hot_cell, cell);
      swap(hot_batch, batch);
    } else {
      votes--;
    }
    memory.merge(output, batch, cell, value);
  }

  GS_FN void end(const gs_output &output, const gs_launch &launch) {
    if (!gs_is_identity<P>(held)) memory.merge(output, hot_batch, hot_cell, held);
    memory.end(output, launch);
  }

  template <class T>
  static GS_FN void swap(T &a, T &b) {
    T first = a;
    a = b;
    b = first;
  }
};

template <class P>
using gs_shared = gs_hot_cell<P, gs_block_cells<P>>;
template <class P>
using gs_global = gs_hot_cell<P, gs_replicated<P>>;

// The open segment's cell in registers. The segment kernels write it out.
template <class P>
struct gs_run {
  typedef P plan;
  typename P::cell held;
  u32 is_present; // a bool would be packed and unpacked at every turn

  GS_FN void begin() {
    held = P::identity();
    is_present = false;
  }

  GS_FN void add(const gs_output &, u32, u64, typename P::item item) {
    held = P::add(held, item);
    is_present = true;
  }

  GS_FN void end(const gs_output &, const gs_launch &) {}
};

#define GS_WRAP_OPERATOR(op)                                                                       \
  struct op##_operator {                                                                           \
    typedef op##_cell cell;                                                                        \
    typedef op##_item item;                                                                        \
    static GS_FN cell identity() {                                                                 \
      return op##_identity();                                                                      \
    }                                                                                              \
    static GS_FN cell from_item(item value) {                                                      \
      return op##_from_item(value);                                                                \
    }                                                                                              \
    static GS_FN cell add(cell a, item b) {                                                        \
      return op##_add(a, b);                                                                       \
    }                                                                                              \
    static GS_FN cell combine(cell a, cell b) {                                                    \
      return op##_combine(a, b);                                                                   \
    }                                                                                              \
    static GS_FN void merge(cell *to, cell value) {                                                \
      op##_merge(to, value);                                                                       \
    }                                                                                              \
  };
GS_OPERATORS(GS_WRAP_OPERATOR)

#define GS_PLAN_REDUCER(name, op, layout, per_segment, cells, batches, copies, shared_offset,      \
                        shared_cells, spread)                                                      \
  struct name##_plan : op##_operator {                                                             \
    static constexpr bool PER_SEGMENT = per_segment;                                               \
    static constexpr u64 CELLS = cells;                                                            \
    static constexpr u32 BATCHES = batches, COPIES = copies, SPREAD = spread;                      \
    static constexpr u32 SHARED_OFFSET = shared_offset, SHARED_CELLS = shared_cells;               \
  };
GS_PLANS(GS_PLAN_REDUCER)

// Stripes always hold extremes, and need no operator.
#define GS_PLAN_STRIPES(name, op, layout, per_segment, cells, batches, ...)                        \
  struct name##_plan {                                                                             \
    static constexpr u32 BATCHES = batches;                                                        \
  };
GS_STRIPES(GS_PLAN_STRIPES)

#define GS_DECLARE_REDUCER(name, op, layout, ...) gs_##layout<name##_plan> name;
#define GS_DEFINE_REDUCER(name, op, ...)                                                           \
  GS_FN void name##_reduce(gs_thread *t, u32 batch, u64 cell, op##_item item) {                    \
    t->name.add(t->args->name, batch, cell, item);                                                 \
  }
#define GS_BEGIN_REDUCER(name, ...) t->name.begin();
#define GS_END_REDUCER(name, ...) t->name.end(t->args->name, t->args->launch);

#ifdef GS_LEAST_BLOCKS
#define GS_BOUNDS __launch_bounds__(GS_BOUNDING_BLOCK, GS_LEAST_BLOCKS)
#elif GS_STREAM_ROWS > 1
// Left to itself, ptxas spills a few of the rows in flight to gain a little occupancy.
#define GS_BOUNDS __launch_bounds__(GS_BLOCK, 1)
#else
#define GS_BOUNDS __launch_bounds__(GS_BLOCK)
#endif

#define GS_ENTRY(name)                                                                             \
  extern "C" __global__ void GS_BOUNDS name(const __grid_constant__ gs_args kernel_args)
#define GS_ARGS (&kernel_args)
#define GS_THREAD_NUMBER ((u64)blockIdx.x * GS_BLOCK + threadIdx.x)
#define GS_THREAD_COUNT ((u64)gridDim.x * GS_BLOCK)

#endif
