// Runs after the last launch: folds each reducer's copies into the first, and clears the others.
#include "templates/common/thread.h"

#define GS_FOLD_by_thread(name, op, batches, turn)                                                 \
  {                                                                                                \
    op##_cell *cells = (op##_cell *)GS_ARGS->name.cells;                                           \
    const u64 size = batches * GS_ARGS->name.size;                                                 \
    const u64 copies = GS_ARGS->name.copies;                                                       \
    for (u64 cell = GS_THREAD_NUMBER; copies > 1 && cell < size; cell += GS_THREAD_COUNT)          \
      for (u64 copy = 1; copy < copies; copy++) {                                                  \
        cells[cell] = op##_combine(cells[cell], cells[copy * size + cell]);                        \
        cells[copy * size + cell] = op##_identity();                                               \
      }                                                                                            \
  }

#ifdef __CUDACC__

// A scalar has a copy for each block of the main kernel: too many for one thread.
template <class P>
GS_FN void gs_fold_by_block(const gs_output &output) {
  typename P::cell *cells = (typename P::cell *)output.cells;
  typename P::cell total = P::identity();
  for (u64 copy = threadIdx.x; copy < output.copies; copy += GS_BLOCK) {
    total = P::combine(total, cells[copy]);
    cells[copy] = P::identity();
  }
  total = gs_block_total<P>(total);
  if (threadIdx.x == 0) cells[0] = total;
}

#define GS_FOLD_by_block(name, op, batches, turn)                                                  \
  if (blockIdx.x == turn % gridDim.x) gs_fold_by_block<name##_plan>(GS_ARGS->name);

template <class P>
GS_FN void gs_fold_packed(const gs_output &output) {
  typename P::cell *cells = (typename P::cell *)output.cells;
  double *highs = gs_packed<P>::highs(output);
  for (u64 i = GS_THREAD_NUMBER; i < P::BATCHES * P::CELLS; i += GS_THREAD_COUNT) {
    if (highs[i] == 0) continue;
    cells[i] = P::add(cells[i], highs[i]);
    highs[i] = 0;
  }
}

#define GS_FOLD_packed(name, op, batches, turn) gs_fold_packed<name##_plan>(GS_ARGS->name);

#endif

#define GS_FOLD_REDUCER(name, op, way, batches, turn) GS_FOLD_##way(name, op, batches, turn)
#define GS_SUM_STRATA(name, ...) gs_sum_strata(&GS_ARGS->name, GS_THREAD_NUMBER, GS_THREAD_COUNT);

GS_ENTRY(gs_fold) {
  GS_FOLDS(GS_FOLD_REDUCER)
  GS_STRATA(GS_SUM_STRATA)
}

#if GS_COMBINE_CAN_FAIL
GS_ENTRY(gs_report_combine) {
  if (GS_THREAD_NUMBER > 0) return;
  GS_ARGS->launch.control->combine_failure = gs_combine_failure - 1;
  gs_combine_failure = 0;
}
#endif
