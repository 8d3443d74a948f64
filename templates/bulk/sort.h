// A stable radix sort, from the lowest byte of the keys up. For each byte, the tiles count their
// digits, a prefix sum of the counts gives each its places, and the tiles move their cells there.
#ifndef GS_BULK_SORT_H
#define GS_BULK_SORT_H

#include "templates/bulk/sums.h"

enum { GS_DIGIT_BITS = 8, GS_DIGITS = 1 << GS_DIGIT_BITS, GS_KEY_DIGITS = 64 / GS_DIGIT_BITS };

typedef struct __attribute__((aligned(16))) gs_keyed {
  u64 key;
  i64 row; // from 1
} gs_keyed;

// Keys are in the order of their numbers, and no wider. Both zeros have one key, and NaN has the
// last.
GS_FN u64 gs_key_of(gs_column values, i64 cell) {
  gs_word number = gs_load_cell(values, cell);
  const u64 sign = 1ULL << 63, narrow_sign = 1ULL << 31;
  if (values.type == GS_AS_I32) return number.bits + narrow_sign;
  if (!gs_holds_floats(values)) return number.bits ^ sign;
  const bool is_negative = number.f64 < 0, is_nan = number.f64 != number.f64;
  if (values.type == GS_AS_F64)
    return is_nan ? ~0ULL : is_negative ? ~number.bits : number.bits | sign;
  number.f32 = (float)number.f64;
  return (u32)(is_nan ? ~0ULL : is_negative ? ~number.bits : number.bits | narrow_sign);
}

GS_FN u32 gs_digit_of(u64 key, int position) {
  return (u32)(key >> GS_DIGIT_BITS * position) % GS_DIGITS;
}

// A task takes a cell.
typedef struct gs_make_keys {
  i64 tasks;
  gs_column values;
  gs_keyed *keyed;
  u8 *differs; // for each position, whether the digits do; others need no pass
} gs_make_keys;

GS_FN void gs_make_keys_task(const gs_make_keys *make, i64 cell) {
  const gs_keyed keyed = {gs_key_of(make->values, cell), cell + 1};
  make->keyed[cell] = keyed;
  const u64 changes = keyed.key ^ gs_key_of(make->values, 0);
  GS_UNROLL
  for (int position = 0; position < GS_KEY_DIGITS; position++)
    if (gs_digit_of(changes, position) && !make->differs[position]) make->differs[position] = 1;
}

// A task takes a tile.
typedef struct gs_radix_pass {
  i64 tasks, cells;
  int position;
  const gs_keyed *from;
  gs_keyed *to;
  u32 *counts;         // by digit, and then by tile
  const gs_word *ends; // their prefix sums
} gs_radix_pass;

GS_FN void gs_count_digits_task(const gs_radix_pass *pass, i64 tile) {
  u32 counts[GS_DIGITS] = {0};
  const i64 end = gs_end_of_part(tile, GS_TILE_CELLS, pass->cells);
  for (i64 cell = tile * GS_TILE_CELLS; cell < end; cell++)
    counts[gs_digit_of(pass->from[cell].key, pass->position)]++;
  for (i64 digit = 0; digit < GS_DIGITS; digit++)
    pass->counts[digit * pass->tasks + tile] = counts[digit];
}

GS_FN i64 gs_first_place(const gs_radix_pass *pass, i64 tile, i64 digit) {
  const i64 entry = digit * pass->tasks + tile;
  return entry == 0 ? 0 : pass->ends[entry - 1].integer;
}

GS_FN void gs_place_digits_task(const gs_radix_pass *pass, i64 tile) {
  i64 places[GS_DIGITS];
  for (i64 digit = 0; digit < GS_DIGITS; digit++) places[digit] = gs_first_place(pass, tile, digit);
  const i64 end = gs_end_of_part(tile, GS_TILE_CELLS, pass->cells);
  for (i64 cell = tile * GS_TILE_CELLS; cell < end; cell++)
    pass->to[places[gs_digit_of(pass->from[cell].key, pass->position)]++] = pass->from[cell];
}

#endif
