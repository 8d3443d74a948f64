#include "driver/api/pictures/scale.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LARGEST = 1e307, SMALLEST = 1e-300, FINEST = 1e-13;
static const double SLACK = 1e-9; // lets a tick at the very end survive rounding

gs_scale gs_scale_between(gs_scale_kind kind, double lo, double hi) {
  double floor = kind == GS_SCALE_LOG ? SMALLEST : -LARGEST;
  lo = fmin(fmax(lo, floor), LARGEST);
  hi = fmin(fmax(hi, floor), LARGEST);
  double size = fmax(fabs(lo), fabs(hi));
  if (hi - lo > FINEST * size && size > SMALLEST) return (gs_scale){kind, lo, hi, 0};
  if (kind == GS_SCALE_LOG) return (gs_scale){kind, lo / 10, hi * 10, 0};
  double margin = size > SMALLEST ? size / 10 : 1;
  return (gs_scale){kind, lo - margin, hi + margin, 0};
}

static double stretch(gs_scale scale, double number) {
  if (scale.kind == GS_SCALE_LOG) return number > 0 ? log10(number) : -INFINITY;
  if (scale.kind != GS_SCALE_SIGNED_LOG) return number;
  double size = fabs(number) / scale.least;
  return copysign(size > 1 ? 1 + log10(size) : size, number);
}

double gs_scale_place(gs_scale scale, double number) {
  double start = stretch(scale, scale.lo);
  return (stretch(scale, number) - start) / (stretch(scale, scale.hi) - start);
}

double gs_scale_place_within(gs_scale scale, double number) {
  return fmin(fmax(gs_scale_place(scale, number), 0), 1);
}

static const char *power_of_ten(gs_context *context, int exponent) {
  static const char *const RAISED[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  gs_text text = {.context = context};
  gs_text_add(&text, "10");
  for (const char *digit = gs_format(context, "%d", exponent); *digit; digit++)
    gs_text_add(&text, *digit == '-' ? "⁻" : RAISED[*digit - '0']);
  return gs_text_string(&text);
}

static const char *sign_of(double number) {
  return number < 0 ? "−" : "";
}

static const char *scientific(gs_context *context, double number, int digits) {
  char *mantissa = gs_format(context, "%.*e", digits - 1, fabs(number));
  char *end = strchr(mantissa, 'e');
  const char *power = power_of_ten(context, (int)strtol(end + 1, NULL, 10));
  while (end > mantissa + 1 && (end[-1] == '0' || end == mantissa + 2)) end--;
  *end = '\0';
  if (strcmp(mantissa, "1") == 0) return gs_format(context, "%s%s", sign_of(number), power);
  return gs_format(context, "%s%s×%s", sign_of(number), mantissa, power);
}

static bool reads_well_in_full(double size) {
  return size >= 2e-3 && size < 1e6;
}

const char *gs_scale_label(gs_context *context, double number, int digits) {
  if (number == 0) return "0";
  if (!reads_well_in_full(fabs(number))) return scientific(context, number, digits);
  int whole_digits = (int)log10(fabs(number) + 0.5) + 1;
  return gs_format(context, "%s%.*g", sign_of(number),
                   whole_digits > digits ? whole_digits : digits, fabs(number));
}

static void add_tick(gs_context *context, gs_ticks *ticks, gs_scale scale, double number,
                     const char *label) {
  double place = gs_scale_place(scale, number);
  if (place > -SLACK && place < 1 + SLACK) GS_PUSH(context, *ticks, (gs_tick){place, label});
}

double gs_scale_round_step(double size) {
  double unit = pow(10, floor(log10(size))), ratio = size / unit * (1 - SLACK);
  return unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static gs_ticks linear_ticks(gs_context *context, gs_scale scale, double spacing) {
  double size = fmax(fabs(scale.lo), fabs(scale.hi));
  double step = gs_scale_round_step((scale.hi - scale.lo) * fmin(spacing, 1));
  if (scale.kind == GS_SCALE_INDEX) step = fmax(step, 1);
  int last_place = (int)floor(log10(step) + SLACK);
  int first_place = (int)fmax(floor(log10(size) + SLACK), last_place);
  bool is_in_full =
      reads_well_in_full(size) || (first_place - last_place > 3 && size > 1 && size < 1e15);
  int exponent = is_in_full ? 0 : first_place; // one for all labels
  const char *factor = exponent ? gs_format(context, "×%s", power_of_ten(context, exponent)) : "";
  gs_ticks ticks = {0};
  for (int64_t i = floor(scale.lo / step); i <= (int64_t)ceil(scale.hi / step); i++) {
    const char *label =
        gs_format(context, "%s%.*f%s", sign_of(i), (int)fmax(exponent - last_place, 0),
                  fabs(i * step) / pow(10, exponent), factor);
    add_tick(context, &ticks, scale, i * step, i == 0 ? "0" : label);
  }
  return ticks;
}

static void add_decades(gs_context *context, gs_ticks *ticks, gs_scale scale, double spacing,
                        double sign) {
  bool is_signed = scale.kind == GS_SCALE_SIGNED_LOG;
  double decade = 1 / (stretch(scale, scale.hi) - stretch(scale, scale.lo));
  int first = (int)floor(log10(is_signed ? scale.least : scale.lo) + SLACK);
  double needed = ceil(spacing / decade);
  int stride = (int)(needed <= 4 ? needed : gs_scale_round_step(needed));
  bool labels_between = !is_signed && decade * log10(2) >= spacing && decade > 0.5;
  const char *(*spell)(gs_context *, double, int) = labels_between ? gs_scale_label : scientific;
  for (int exponent = first; exponent <= log10(scale.hi) + SLACK; exponent++) {
    // On a signed scale, labels keep their distance from the one at 0.
    bool has_label = (is_signed ? exponent - first + 1 : exponent) % stride == 0;
    double power = sign * pow(10, exponent);
    if (has_label || stride <= 10)
      add_tick(context, ticks, scale, power, has_label ? spell(context, power, 1) : NULL);
    for (int digit = 2; digit <= 9 && decade >= 1.2 * spacing; digit++) {
      has_label = labels_between && (digit == 2 || digit == 5);
      add_tick(context, ticks, scale, digit * power,
               has_label ? spell(context, digit * power, 1) : NULL);
    }
  }
}

gs_ticks gs_scale_ticks(gs_context *context, gs_scale scale, double spacing) {
  bool has_decades =
      scale.kind == GS_SCALE_SIGNED_LOG || (scale.kind == GS_SCALE_LOG && scale.hi >= 5 * scale.lo);
  if (!has_decades)
    return linear_ticks(context, scale, scale.kind == GS_SCALE_LOG ? 1.5 * spacing : spacing);
  gs_ticks ticks = {0};
  add_decades(context, &ticks, scale, spacing, 1);
  if (scale.kind == GS_SCALE_SIGNED_LOG) {
    add_tick(context, &ticks, scale, 0, "0");
    add_decades(context, &ticks, scale, spacing, -1);
  }
  return ticks;
}
