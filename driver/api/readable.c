#include "driver/api/readable.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 15 };

const char *gs_readable_count(gs_context *context, int64_t count) {
  if (count > -1000 && count < 1000) return gs_format(context, "%d", (int)count);
  return gs_format(context, "%s,%03d", gs_readable_count(context, count / 1000),
                   abs((int)(count % 1000)));
}

const char *gs_readable_number(gs_context *context, gs_number number, int digits) {
  if (!number.is_float) return gs_format(context, "%" PRId64, number.integer);
  return isnan(number.real) ? "undefined" : gs_format(context, "%.*g", digits, number.real);
}

const char *gs_readable_seconds(gs_context *context, double seconds) {
  if (seconds >= 99.95) return gs_format(context, "%.0f s", seconds);
  if (seconds >= 0.9995 || seconds == 0) return gs_format(context, "%.3g s", seconds);
  if (seconds >= 0.9995e-3) return gs_format(context, "%.3g ms", seconds * 1e3);
  return gs_format(context, "%.3g µs", seconds * 1e6);
}

const char *gs_readable_indices(gs_context *context, int rank, const int64_t *shape, int64_t cell) {
  const char *text = "]";
  for (int axis = rank - 1; axis >= 0; axis--) {
    text =
        gs_format(context, "%s%" PRId64 "%s", axis > 0 ? ", " : "", cell % shape[axis] + 1, text);
    cell /= shape[axis];
  }
  return gs_format(context, "[%s", text);
}

// The power of ten of the leading digit, after rounding to `digits` of them.
static int leading_place(gs_context *context, double number, int digits) {
  const char *text = gs_format(context, "%.*e", digits - 1, number);
  return (int)strtol(strchr(text, 'e') + 1, NULL, 10);
}

static double round_to_place(double number, int place) {
  double unit = pow(10, place), units = round(number / unit);
  return units == 0 ? 0 : units * unit; // never -0
}

static const char *fixed(gs_context *context, double number, int last_place) {
  return gs_format(context, "%.*f", last_place < 0 ? -last_place : 0,
                   round_to_place(number, last_place));
}

static const char *scientific(gs_context *context, double number, int last_place) {
  double rounded = round_to_place(number, last_place);
  if (rounded == 0) return "0";
  return gs_format(context, "%.*e", leading_place(context, rounded, MOST_DIGITS) - last_place,
                   rounded);
}

static const char *percentage(gs_context *context, double fraction) {
  double percent = 100 * fraction;
  if (!(percent < 1e4)) return "";
  return gs_format(context, percent >= 99.5 ? "%.0f%%" : "%.2g%%", percent);
}

gs_estimate gs_readable_estimate(gs_context *context, double value, double error) {
  bool is_roundable = fabs(value) < 1e300 && error > 1e-300 && error < 1e300;
  if (!is_roundable)
    return (gs_estimate){gs_readable_number(context, gs_number_real(value), 10),
                         gs_readable_number(context, gs_number_real(error), 2), ""};
  gs_estimate estimate = {.error = gs_format(context, "%.1e", error),
                          .relative = percentage(context, error / fabs(value))};
  int last_place = leading_place(context, error, 2) - 1;
  int first_place = leading_place(context, fmax(fabs(value), error), MOST_DIGITS);
  if (first_place - last_place >= MOST_DIGITS) {
    estimate.value = gs_format(context, "%.*g", MOST_DIGITS, value);
  } else if (first_place >= -3 && first_place < 7) {
    estimate.value = fixed(context, value, last_place);
    estimate.error = fixed(context, error, last_place);
  } else {
    estimate.value = scientific(context, value, last_place);
  }
  return estimate;
}

int gs_readable_width(const char *text) {
  int width = 0;
  for (; *text; text++) width += (*text & 0xC0) != 0x80;
  return width;
}

void gs_readable_add_rows(gs_text *text, gs_rows *rows, const char *alignment) {
  int widths[GS_MOST_COLUMNS] = {0};
  GS_EACH(row, *rows) {
    for (int i = 0; row->cells[i]; i++) {
      bool counts = row->cells[i + 1] || tolower(alignment[i]) == 'r';
      if (counts && gs_readable_width(row->cells[i]) > widths[i])
        widths[i] = gs_readable_width(row->cells[i]);
    }
  }
  GS_EACH(row, *rows) {
    int spaces = 0; // owed, and paid only when text follows
    for (int i = 0; row->cells[i]; i++) {
      const char *cell = row->cells[i];
      int padding = widths[i] - gs_readable_width(cell);
      bool is_right = tolower(alignment[i]) == 'r';
      if (widths[i] > 0 || *cell) spaces += isupper(alignment[i]) ? 1 : 2;
      if (is_right) spaces += padding;
      if (*cell) {
        gs_text_format(text, "%*s%s", spaces, "", cell);
        spaces = 0;
      }
      if (!is_right) spaces += padding;
    }
    gs_text_add(text, "\n");
  }
}

gs_row gs_readable_estimate_row(gs_context *context, const char *label, double value,
                                double error) {
  gs_estimate estimate = gs_readable_estimate(context, value, error);
  return (gs_row){{label, estimate.value, gs_format(context, "± %s", estimate.error),
                   *estimate.relative ? gs_format(context, "(%s)", estimate.relative) : "", ""}};
}
