// Columns of typed numbers, and the tasks that copy between them.
#ifndef GS_BULK_COLUMNS_H
#define GS_BULK_COLUMNS_H

#include "templates/common/prelude.h"

enum { GS_AS_U8, GS_AS_U16, GS_AS_I32, GS_AS_U32, GS_AS_I64, GS_AS_F32, GS_AS_F64 };
enum { GS_MOST_COLUMNS = 8, GS_MOST_AXES = 8 };

// Cells count from 0.
typedef struct gs_column {
  char *bytes;
  i64 stride;
  int type;
} gs_column;

GS_FN bool gs_holds_floats(gs_column column) {
  return column.type >= GS_AS_F32;
}

// A float comes as an f64, and an integer as an i64.
GS_FN gs_word gs_load_cell(gs_column column, i64 cell) {
  const char *place = column.bytes + cell * column.stride;
  gs_word word = {0};
  if (column.type == GS_AS_F32)
    word.f64 = *(const float *)place;
  else if (column.type == GS_AS_F64 || column.type == GS_AS_I64)
    word = *(const gs_word *)place;
  else if (column.type == GS_AS_I32)
    word.integer = *(const i32 *)place;
  else if (column.type == GS_AS_U32)
    word.integer = *(const u32 *)place;
  else
    word.integer = column.type == GS_AS_U16 ? *(const u16 *)place : *(const u8 *)place;
  return word;
}

// The value must fit.
GS_FN void gs_store_cell(gs_column column, i64 cell, gs_word word) {
  char *place = column.bytes + cell * column.stride;
  if (column.type == GS_AS_F32)
    *(float *)place = (float)word.f64;
  else if (column.type == GS_AS_F64 || column.type == GS_AS_I64)
    *(gs_word *)place = word;
  else if (column.type == GS_AS_I32 || column.type == GS_AS_U32)
    *(u32 *)place = (u32)word.bits;
  else if (column.type == GS_AS_U16)
    *(u16 *)place = (u16)word.bits;
  else
    *(u8 *)place = (u8)word.bits;
}

// Which row of the source each row of the target gets, from 1. Without bytes, it gets its own.
typedef struct gs_picks {
  gs_column rows;
  i64 row_cells;
} gs_picks;

GS_FN i64 gs_picked_cell(gs_picks picks, i64 cell) {
  if (!picks.rows.bytes) return cell;
  const i64 row = picks.row_cells == 1 ? cell : cell / picks.row_cells;
  return cell + (gs_load_cell(picks.rows, row).integer - 1 - row) * picks.row_cells;
}

// A task takes one cell of all columns.
typedef struct gs_move {
  i64 tasks;
  gs_picks picks;
  int columns;
  gs_column to[GS_MOST_COLUMNS], from[GS_MOST_COLUMNS];
} gs_move;

GS_FN void gs_move_task(const gs_move *move, i64 cell) {
  const i64 picked = gs_picked_cell(move->picks, cell);
  GS_UNROLL
  for (int i = 0; i < GS_MOST_COLUMNS; i++)
    if (i < move->columns) gs_store_cell(move->to[i], cell, gs_load_cell(move->from[i], picked));
}

// A field in a layout that has no one stride. The stride of `column` is 1 byte.
typedef struct gs_tiling {
  gs_column column;
  int rank;
  struct {
    i64 extent, tile, outer, inner;
  } axes[GS_MOST_AXES];
} gs_tiling;

GS_FN i64 gs_tiled_offset(const gs_tiling *tiling, i64 cell) {
  i64 offset = 0;
  GS_NO_UNROLL
  for (int axis = tiling->rank - 1; axis >= 0; axis--) {
    const i64 index = cell % tiling->axes[axis].extent, tile = tiling->axes[axis].tile;
    offset += index / tile * tiling->axes[axis].outer + index % tile * tiling->axes[axis].inner;
    cell /= tiling->axes[axis].extent;
  }
  return offset;
}

typedef struct gs_move_tiled {
  i64 tasks;
  gs_picks picks;
  gs_tiling to, from;
} gs_move_tiled;

GS_FN void gs_move_tiled_task(const gs_move_tiled *move, i64 cell) {
  const i64 offset = gs_tiled_offset(&move->from, gs_picked_cell(move->picks, cell));
  gs_store_cell(move->to.column, gs_tiled_offset(&move->to, cell),
                gs_load_cell(move->from.column, offset));
}

// Sets a flag if any index is outside 1..most.
typedef struct gs_check_indices {
  i64 tasks;
  gs_column indices;
  i64 most;
  i64 *is_outside;
} gs_check_indices;

GS_FN void gs_check_indices_task(const gs_check_indices *check, i64 cell) {
  const i64 index = gs_load_cell(check->indices, cell).integer;
  if (index < 1 || index > check->most) *check->is_outside = 1;
}

#endif
