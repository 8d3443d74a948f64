// Numbers and columns as a person likes to read them.
#ifndef GS_DRIVER_API_READABLE_H
#define GS_DRIVER_API_READABLE_H

#include "support/list.h"
#include "support/number.h"
#include "support/text.h"

// "1,000,000"
const char *gs_readable_count(gs_context *context, int64_t count);
// An integer in full, a float to `digits` significant digits.
const char *gs_readable_number(gs_context *context, gs_number number, int digits);
// "850 µs", "4.02 ms", "12.3 s"
const char *gs_readable_seconds(gs_context *context, double seconds);
// "[2, 3]": the indices, from 1, of a cell that is counted from 0 in NumPy's order.
const char *gs_readable_indices(gs_context *context, int rank, const int64_t *shape, int64_t cell);
// The columns that UTF-8 text takes.
int gs_readable_width(const char *text);

typedef struct gs_estimate {
  const char *value;    // to the last place of the error
  const char *error;    // to two significant digits
  const char *relative; // "0.12%", or empty where that means nothing
} gs_estimate;

gs_estimate gs_readable_estimate(gs_context *context, double value, double error);

enum { GS_MOST_COLUMNS = 8 };

// A row ends at its first NULL. Its last cell doesn't widen its column, unless that is flush right.
typedef struct gs_row {
  const char *cells[GS_MOST_COLUMNS + 1];
} gs_row;
typedef GS_LIST(gs_row) gs_rows;

// The columns are the label, the value, its error, the relative error, and an empty one.
gs_row gs_readable_estimate_row(gs_context *context, const char *label, double value, double error);

// `alignment` has an 'l' or an 'r' for each column; a capital sets it one space, not two, after
// the column before.
void gs_readable_add_rows(gs_text *text, gs_rows *rows, const char *alignment);

#endif
