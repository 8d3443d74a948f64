// Sums the strata where they are, which spares the host a pass over millions of segments.
#ifndef GS_FOLD_STRATA_H
#define GS_FOLD_STRATA_H

#include "templates/common/stratum.h"
#include "templates/common/thread.h"

#ifdef __CUDACC__
struct gs_strata_sum {
  typedef gs_strata_totals cell;
  static GS_FN cell identity() {
    return {};
  }
  static GS_FN cell combine(cell a, cell b) {
    return gs_combine_strata(a, b);
  }
};
#endif

// Every row has added to its segment's cell.
GS_FN void gs_sum_strata(const gs_output *output, u64 first, u64 stride) {
  gs_strata_totals own = {0, 0, 0, 0};
  for (u64 i = first; i < output->size; i += stride)
    own = gs_add_stratum(own, ((gs_stratum_cell *)output->cells)[i]);
#ifdef __CUDACC__
  own = gs_block_total<gs_strata_sum>(own);
  if (threadIdx.x > 0) return;
#endif
  gs_strata_totals *all = (gs_strata_totals *)output->strata_totals;
  gs_atomic_add_f64(&all->mean, own.mean);
  gs_atomic_add_f64(&all->variance, own.variance);
  gs_atomic_add_f64(&all->far_variance, own.far_variance);
  gs_max_f64_merge(&all->largest, own.largest);
}

#endif
