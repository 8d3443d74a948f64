// From the batches of a large tally to its values and errors, in NumPy's order and their own type.
#ifndef GS_BULK_TALLIES_H
#define GS_BULK_TALLIES_H

#include "templates/bulk/columns.h"
#include "templates/common/batched_cell.h"

typedef struct gs_finish_tally {
  i64 tasks;
  const double *sums, *rows;
  i64 stride, batches;
  gs_tiling order; // in cells, not bytes; it has no axes if they are in NumPy's order already
  gs_column values, errors;
  bool are_clear; // whether those hold zeros, which take no memory while they are left alone
  i64 *overflows;
} gs_finish_tally;

GS_FN bool gs_is_unreached(const gs_finish_tally *tally, const double *sums) {
  for (i64 batch = 0; batch < tally->batches; batch++)
    if (sums[batch * tally->stride] != 0) return false;
  return true;
}

GS_FN void gs_finish_tally_task(const gs_finish_tally *tally, i64 cell) {
  const double largest_f32 = 0x1.fffffep127;
  const double *sums =
      tally->sums + (tally->order.rank ? gs_tiled_offset(&tally->order, cell) : cell);
  if (tally->are_clear && gs_is_unreached(tally, sums)) return;
  gs_word value = {0}, error = {0};
  gs_finish_batched_cell(sums, tally->stride, tally->rows, tally->batches, &value.f64, &error.f64);
  if (tally->values.type == GS_AS_F32 && (fabs(value.f64) > largest_f32 || error.f64 > largest_f32))
    *tally->overflows = 1;
  gs_store_cell(tally->values, cell, value);
  gs_store_cell(tally->errors, cell, error);
}

#endif
