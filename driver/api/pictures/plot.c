#include "driver/api/pictures/plot.h"
#include "driver/api/pictures/hints.h"
#include "driver/api/readable.h"

#include <math.h>

static double finite_or_nan(double number) {
  return isfinite(number) ? number : NAN;
}

// Of an array's cell, or of a number, which counts as an array of one cell.
static double number_at(gs_datum *datum, int64_t cell) {
  if (datum && datum->kind == GS_DATUM_NUMBER) return gs_number_double(datum->number);
  if (!datum || datum->kind != GS_DATUM_ARRAY) return NAN;
  return gs_number_double(gs_array_number(datum->array, datum->field, cell));
}

static gs_datum *member_of_size(gs_datum *result, const char *name, int64_t cells) {
  gs_datum *member = gs_datum_member(result, name);
  return member && member->kind == GS_DATUM_ARRAY && member->array->cells == cells ? member : NULL;
}

static gs_datum *number_member(gs_datum *record, const char *name) {
  gs_datum *member = gs_datum_member(record, name);
  return member && member->kind == GS_DATUM_NUMBER ? member : NULL;
}

bool gs_plot_can_read(gs_datum *value) {
  if (!value) return false;
  if (value->kind == GS_DATUM_ARRAY) return value->array->cells > 0;
  if (value->kind != GS_DATUM_LIST) return false;
  GS_EACH(item, value->members) {
    if (!number_member(*item, "value")) return false;
  }
  return value->members.count > 0;
}

static void read_edges(gs_plot *plot) {
  gs_plot_axis *axis = &plot->axes[plot->rank - 1];
  gs_datum *edges = member_of_size(plot->result, "edges", axis->cells + 1);
  if (!edges) return;
  double lo = number_at(edges, 0), hi = number_at(edges, axis->cells);
  double even_width = (hi - lo) / axis->cells;
  bool are_even = true;
  for (int64_t i = 0; i < axis->cells; i++) {
    double width = number_at(edges, i + 1) - number_at(edges, i);
    if (!(width >= 0 && isfinite(even_width))) return;
    are_even &= fabs(width - even_width) <= 0.01 * even_width;
  }
  plot->edges = edges;
  plot->is_histogram = true;
  plot->label = "value in each bin";
  plot->has_even_bins = are_even;
  *axis = (gs_plot_axis){.cells = axis->cells, .label = "x", .lo = lo, .hi = hi, .at = NAN};
}

static void drop_single_axes(gs_plot *plot) {
  int rank = 0;
  for (int i = 0; i < plot->rank; i++) {
    bool is_needed = i == plot->rank - 1 && (plot->edges || rank == 0);
    if (plot->axes[i].cells > 1 || is_needed) plot->axes[rank++] = plot->axes[i];
  }
  plot->rank = rank;
}

gs_plot gs_plot_read(gs_context *context, gs_datum *result, gs_datum *value, gs_datum *hints) {
  const gs_array *array = value->kind == GS_DATUM_ARRAY ? value->array : NULL;
  gs_plot plot = {.result = result, .value = value, .label = "value"};
  plot.cells = array ? array->cells : value->members.count;
  plot.rank = array ? array->rank : 1;
  for (int i = 0; i < plot.rank; i++) {
    int64_t cells = array ? array->shape[i] : plot.cells;
    plot.axes[i] =
        (gs_plot_axis){cells, gs_format(context, "%c", 'i' + i), NULL, true, 0.5, cells + 0.5, NAN};
  }
  plot.error = member_of_size(result, "stderr", plot.cells);
  plot.present = member_of_size(result, "present", plot.cells);
  plot.has_errors = plot.error || (!array && number_member(value->members.items[0], "stderr"));
  read_edges(&plot);
  if (hints) plot.problem = gs_hints_apply(context, hints, &plot);
  drop_single_axes(&plot);
  return plot;
}

// An integer minimum or maximum that got nothing still holds its type's limit.
static bool is_wide_limit(gs_element element, gs_number number) {
  const gs_element_info *type = &gs_elements[element];
  if (number.is_float || type->greatest < INT32_MAX) return false;
  return number.integer == type->greatest || (number.integer == type->least && type->least < 0);
}

double gs_plot_value(const gs_plot *plot, int64_t cell) {
  gs_datum *value = plot->value;
  if (value->kind == GS_DATUM_LIST)
    return finite_or_nan(number_at(number_member(value->members.items[cell], "value"), 0));
  gs_number number = gs_array_number(value->array, value->field, cell);
  if (is_wide_limit(value->array->fields[value->field].element, number)) return NAN;
  double real = gs_number_double(number);
  // A tally or a bin that got nothing is a true 0.
  bool is_absent = plot->present && !plot->error && number_at(plot->present, cell) == 0;
  return is_absent ? NAN : finite_or_nan(real);
}

double gs_plot_error(const gs_plot *plot, int64_t cell) {
  if (plot->error) return finite_or_nan(fabs(number_at(plot->error, cell)));
  if (!plot->has_errors) return NAN;
  gs_datum *error = number_member(plot->value->members.items[cell], "stderr");
  return finite_or_nan(fabs(number_at(error, 0)));
}

static double coordinate(const gs_plot_axis *axis, double cell) {
  double number = axis->lo + (axis->hi - axis->lo) * (cell / axis->cells);
  return fabs(number) < 1e-14 * fabs(axis->lo) ? 0 : number; // only rounding keeps it from 0
}

double gs_plot_edge(const gs_plot *plot, int64_t cell) {
  if (!plot->edges) return coordinate(&plot->axes[plot->rank - 1], cell);
  double edge = number_at(plot->edges, cell);
  return fabs(edge) < -1e-14 * number_at(plot->edges, 0) ? 0 : edge;
}

gs_scale gs_plot_axis_scale(const gs_plot_axis *axis) {
  return gs_scale_between(axis->is_index ? GS_SCALE_INDEX : GS_SCALE_LINEAR, axis->lo, axis->hi);
}

const char *gs_plot_axis_name(gs_context *context, const gs_plot_axis *axis) {
  bool is_letter = axis->label[0] && !axis->label[1];
  return axis->is_index && is_letter ? gs_format(context, "index %s", axis->label) : axis->label;
}

const char *gs_plot_axis_title(gs_context *context, const gs_plot_axis *axis) {
  const char *name = gs_plot_axis_name(context, axis);
  return axis->unit ? gs_format(context, "%s (%s)", name, axis->unit) : name;
}

const char *gs_plot_axis_position(gs_context *context, const gs_plot_axis *axis, int64_t cell) {
  if (axis->is_index)
    return gs_format(context, "%s = %s", axis->label, gs_readable_count(context, cell + 1));
  double centre = coordinate(axis, cell + 0.5), width = (axis->hi - axis->lo) / axis->cells;
  int digits = (int)fmin(fmax(log10(fabs(centre) / width), 0) + 4, 15);
  return gs_format(context, "%s = %s%s%s", axis->label, gs_scale_label(context, centre, digits),
                   axis->unit ? " " : "", axis->unit ? axis->unit : "");
}

static void add_outside(gs_text *text, const gs_plot *plot, const char *name, int64_t row) {
  gs_context *context = text->context;
  int64_t rows = plot->cells / plot->axes[plot->rank - 1].cells;
  const char *error_name = gs_format(context, "%s_stderr", name);
  gs_datum *value = member_of_size(plot->result, name, rows);
  gs_datum *error = member_of_size(plot->result, error_name, rows);
  if (!value && rows == 1) {
    value = number_member(plot->result, name);
    error = number_member(plot->result, error_name);
  }
  if (!value) return;
  double sum = 0;
  for (int64_t i = row < 0 ? 0 : row; i < (row < 0 ? rows : row + 1); i++)
    sum += number_at(value, i);
  if (sum == 0) return;
  gs_text_format(text, "%s%s ", text->length > 0 ? ", " : "", name);
  if (row < 0 || !error) {
    gs_text_add(text, gs_readable_number(context, gs_number_real(sum), 4));
    return;
  }
  gs_estimate estimate = gs_readable_estimate(context, sum, number_at(error, row));
  gs_text_format(text, "%s ± %s", estimate.value, estimate.error);
}

const char *gs_plot_outside(gs_context *context, const gs_plot *plot, int64_t row) {
  gs_text text = {.context = context};
  if (plot->edges) {
    add_outside(&text, plot, "under", row);
    add_outside(&text, plot, "over", row);
  }
  return gs_text_string(&text);
}
