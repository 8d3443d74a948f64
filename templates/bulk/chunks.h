// Moves the cells of a chunk between a column and registers. A GPU's threads each have a chunk,
// so their accesses lie apart, and are much faster if each takes 16 bytes.
#ifndef GS_BULK_CHUNKS_H
#define GS_BULK_CHUNKS_H

#include "templates/bulk/columns.h"

enum { GS_CHUNK_CELLS = 16, GS_TILE_CELLS = 2048 };

typedef struct __attribute__((aligned(16))) gs_narrow_cells {
  u32 bits[4];
} gs_narrow_cells;

typedef struct __attribute__((aligned(16))) gs_wide_cells {
  u64 bits[2];
} gs_wide_cells;

GS_FN i64 gs_end_of_part(i64 part, i64 length, i64 count) {
  return (part + 1) * length < count ? (part + 1) * length : count;
}

// The size of a cell if the chunk can be moved 16 bytes at a time, and else 0.
GS_FN i64 gs_packed_size(gs_column column, i64 chunk, i64 cells) {
  const i64 size = column.type == GS_AS_F64 || column.type == GS_AS_I64 ? 8 : 4;
  const bool is_packed = column.type > GS_AS_U16 && column.stride == size &&
                         (u64)column.bytes % 16 == 0 && (chunk + 1) * GS_CHUNK_CELLS <= cells;
  return is_packed ? size : 0;
}

// As gs_load_cell. Cells past the last are 0.
GS_FN void gs_load_chunk(gs_column column, i64 chunk, i64 cells, gs_word *words) {
  const i64 first = chunk * GS_CHUNK_CELLS, size = gs_packed_size(column, chunk, cells);
  const char *place = column.bytes + first * size;
  if (size == 4) {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i += 4) {
      const gs_narrow_cells part = ((const gs_narrow_cells *)place)[i / 4];
      for (int k = 0; k < 4; k++) {
        gs_word word = {part.bits[k]};
        if (column.type == GS_AS_F32) word.f64 = word.f32;
        if (column.type == GS_AS_I32) word.integer = (i32)part.bits[k];
        words[i + k] = word;
      }
    }
  } else if (size == 8) {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i += 2) {
      const gs_wide_cells part = ((const gs_wide_cells *)place)[i / 2];
      for (int k = 0; k < 2; k++) words[i + k].bits = part.bits[k];
    }
  } else {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i++)
      words[i].bits = first + i < cells ? gs_load_cell(column, first + i).bits : 0;
  }
}

// As gs_store_cell, for any type but f32.
GS_FN void gs_store_chunk(gs_column column, i64 chunk, i64 cells, const gs_word *words) {
  const i64 first = chunk * GS_CHUNK_CELLS, size = gs_packed_size(column, chunk, cells);
  char *place = column.bytes + first * size;
  if (size == 4) {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i += 4) {
      gs_narrow_cells part;
      for (int k = 0; k < 4; k++) part.bits[k] = (u32)words[i + k].bits;
      ((gs_narrow_cells *)place)[i / 4] = part;
    }
  } else if (size == 8) {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i += 2) {
      const gs_wide_cells part = {{words[i].bits, words[i + 1].bits}};
      ((gs_wide_cells *)place)[i / 2] = part;
    }
  } else {
    GS_UNROLL
    for (int i = 0; i < GS_CHUNK_CELLS; i++)
      if (first + i < cells) gs_store_cell(column, first + i, words[i]);
  }
}

#endif
