// A run's results as a table for a person.
#include "driver/api/readable.h"
#include "driver/api/result.h"
#include "driver/api/text_histogram.h"
#include "driver/api/tuning_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_INLINE_CELLS = 12, MOST_ROWS = 20, VALUE_DIGITS = 10, DETAIL_DIGITS = 6 };

static bool is_kind(gs_datum *datum, gs_datum_kind kind) {
  return datum && datum->kind == kind;
}

static double cell_of(gs_datum *datum, int64_t cell) {
  return gs_number_double(gs_array_number(datum->array, datum->field, cell));
}

static bool is_estimate(gs_datum *datum) {
  return is_kind(gs_datum_member(datum, "value"), GS_DATUM_NUMBER) &&
         is_kind(gs_datum_member(datum, "stderr"), GS_DATUM_NUMBER);
}

static bool holds_arrays(gs_datum *datum) {
  GS_EACH(member, datum->members) {
    if (holds_arrays(*member)) return true;
  }
  return datum->kind == GS_DATUM_ARRAY;
}

static void add_cells(gs_text *text, gs_datum *datum, int axis, int64_t *cell) {
  if (axis == datum->array->rank) {
    gs_number number = gs_array_number(datum->array, datum->field, (*cell)++);
    gs_text_add(text, gs_readable_number(text->context, number, DETAIL_DIGITS));
    return;
  }
  for (int64_t i = 0; i < datum->array->shape[axis]; i++) {
    gs_text_add(text, i == 0 ? "[" : ", ");
    add_cells(text, datum, axis + 1, cell);
  }
  gs_text_add(text, "]");
}

static void add_shape(gs_text *text, const gs_array *array) {
  for (int axis = 0; axis < array->rank; axis++)
    gs_text_format(text, "%s%" PRId64, axis > 0 ? " × " : "", array->shape[axis]);
  gs_text_add(text, array->cells == 1 ? " cell" : " cells");
}

// Cells of a mean, a minimum or a maximum that got nothing must not hide the others.
static void add_finite_part(gs_text *text, gs_datum *datum) {
  int64_t others = 0;
  double least = INFINITY, greatest = -INFINITY;
  for (int64_t cell = 0; cell < datum->array->cells; cell++) {
    double number = cell_of(datum, cell);
    others += !isfinite(number);
    if (!isfinite(number)) continue;
    least = fmin(least, number);
    greatest = fmax(greatest, number);
  }
  gs_text_format(text, ": %" PRId64 " undefined or infinite", others);
  if (least <= greatest) gs_text_format(text, ", the rest from %g to %g", least, greatest);
}

static void add_array(gs_text *text, gs_datum *datum) {
  gs_context *context = text->context;
  const gs_array *array = datum->array;
  if (array->cells > 0 && array->cells <= MOST_INLINE_CELLS) {
    add_cells(text, datum, 0, &(int64_t){0});
    return;
  }
  add_shape(text, array);
  if (array->cells == 0) return;
  gs_number total = gs_array_total(array, datum->field);
  if (!isfinite(gs_number_double(total))) {
    add_finite_part(text, datum);
    return;
  }
  gs_text_format(
      text, ": sum %s, min %s, max %s", gs_readable_number(context, total, DETAIL_DIGITS),
      gs_readable_number(context, gs_array_extreme(array, datum->field, false), DETAIL_DIGITS),
      gs_readable_number(context, gs_array_extreme(array, datum->field, true), DETAIL_DIGITS));
}

static void add_datum(gs_text *text, gs_datum *datum, int digits);

static void add_members(gs_text *text, gs_datum *datum, int digits) {
  bool is_list = datum->kind == GS_DATUM_LIST;
  int count = datum->members.count;
  int shown = is_list && count > MOST_INLINE_CELLS ? MOST_INLINE_CELLS : count;
  gs_text_add(text, is_list ? "[" : "{");
  for (int i = 0; i < shown; i++) {
    if (i > 0) gs_text_add(text, ", ");
    if (!is_list) gs_text_format(text, "%s = ", datum->members.items[i]->name);
    add_datum(text, datum->members.items[i], digits);
  }
  if (shown < count) gs_text_format(text, ", and %d more", count - shown);
  gs_text_add(text, is_list ? "]" : "}");
}

static void add_datum(gs_text *text, gs_datum *datum, int digits) {
  if (is_estimate(datum) && datum->members.count == 2) {
    gs_estimate estimate = gs_readable_estimate(text->context, gs_datum_number(datum, "value", NAN),
                                                gs_datum_number(datum, "stderr", NAN));
    gs_text_format(text, "%s ± %s", estimate.value, estimate.error);
    return;
  }
  switch (datum->kind) {
  case GS_DATUM_NUMBER:
    gs_text_add(text, gs_readable_number(text->context, datum->number, digits));
    break;
  case GS_DATUM_BOOLEAN: gs_text_add(text, datum->boolean ? "true" : "false"); break;
  case GS_DATUM_STRING: gs_text_add(text, datum->string); break;
  case GS_DATUM_ARRAY: add_array(text, datum); break;
  default: add_members(text, datum, digits);
  }
}

static const char *show(gs_context *context, gs_datum *datum, int digits) {
  gs_text text = {.context = context};
  if (datum) add_datum(&text, datum, digits);
  return gs_text_string(&text);
}

static const char *show_member(gs_context *context, gs_datum *record, const char *name) {
  return show(context, gs_datum_member(record, name), DETAIL_DIGITS);
}

// A result's fields, sorted by how they are shown. Those that don't fit their role are NULL.
typedef struct result_parts {
  gs_datum *value, *error, *edges, *row_edges, *hints, *derivatives;
  const char *summary; // of a value that has rows of its own
  gs_rows rows;
} result_parts;

static const char *cell_label(gs_context *context, const gs_array *array, int64_t cell) {
  return gs_format(context, "  %s", gs_readable_indices(context, array->rank, array->shape, cell));
}

static bool are_estimates(gs_datum *record) {
  if (!is_kind(record, GS_DATUM_RECORD)) return false;
  GS_EACH(member, record->members) {
    if (!gs_datum_member(*member, "value") || !gs_datum_member(*member, "stderr")) return false;
  }
  return true;
}

static result_parts find_parts(gs_context *context, gs_datum *result) {
  gs_datum *value = gs_datum_member(result, "value"), *error = gs_datum_member(result, "stderr");
  result_parts parts = {
      .value = value, .error = is_estimate(result) ? error : NULL, .hints = gs_plot_hints(result)};
  gs_datum *derivatives = gs_datum_member(result, "derivatives");
  if (are_estimates(derivatives)) parts.derivatives = derivatives;
  if (!is_kind(value, GS_DATUM_ARRAY)) return parts;
  const gs_array *array = value->array;
  if (is_kind(error, GS_DATUM_ARRAY) && error->array->cells == array->cells) parts.error = error;
  if (array->cells == 0) return parts;
  gs_histograms histograms;
  if (gs_histograms_read(result, &histograms)) {
    parts.edges = histograms.edges;
    parts.row_edges = histograms.row_edges;
    parts.summary = gs_text_histogram_add(context, &parts.rows, &histograms);
  } else if (parts.error && array->cells <= MOST_ROWS) {
    gs_text shape = {.context = context};
    add_shape(&shape, array);
    parts.summary = gs_text_string(&shape);
    for (int64_t cell = 0; cell < array->cells; cell++)
      GS_PUSH(context, parts.rows,
              gs_readable_estimate_row(context, cell_label(context, array, cell),
                                       cell_of(value, cell), cell_of(error, cell)));
  }
  return parts;
}

static gs_text *next_detail(gs_text *details) {
  if (details->length > 0) gs_text_add(details, ", ");
  return details;
}

static bool is_other_field(const result_parts *parts, gs_datum *field) {
  return field != parts->value && field != parts->error && field != parts->edges &&
         field != parts->row_edges && field != parts->hints && field != parts->derivatives;
}

// The number NAME_stderr, if the result has one for its number NAME.
static gs_datum *error_of(gs_context *context, gs_datum *result, gs_datum *field) {
  gs_datum *error = gs_datum_member(result, gs_format(context, "%s_stderr", field->name));
  return is_kind(field, GS_DATUM_NUMBER) && is_kind(error, GS_DATUM_NUMBER) ? error : NULL;
}

static bool is_error_of_another(gs_context *context, gs_datum *result, gs_datum *field) {
  GS_EACH(other, result->members) {
    if (*other != gs_datum_member(result, "value") && error_of(context, result, *other) == field)
      return true;
  }
  return false;
}

static const char *show_detail(gs_context *context, gs_datum *result, gs_datum *field) {
  gs_datum *error = error_of(context, result, field);
  if (!error) return show(context, field, DETAIL_DIGITS);
  gs_estimate estimate = gs_readable_estimate(context, gs_number_double(field->number),
                                              gs_number_double(error->number));
  return gs_format(context, "%s ± %s", estimate.value, estimate.error);
}

static const char *show_details(gs_context *context, gs_datum *result, const result_parts *parts) {
  gs_text details = {.context = context};
  gs_datum *note = gs_datum_member(result, "note");
  bool has_note = is_kind(note, GS_DATUM_STRING);
  GS_EACH(field, result->members) {
    if (!is_other_field(parts, *field) || holds_arrays(*field)) continue;
    if (is_error_of_another(context, result, *field)) continue;
    if (has_note && (*field == note || strcmp((*field)->name, "raw_stderr") == 0)) continue;
    gs_text_format(next_detail(&details), "%s %s", (*field)->name,
                   show_detail(context, result, *field));
  }
  if (has_note) gs_text_add(next_detail(&details), note->string);
  return gs_text_string(&details);
}

static gs_row leading_row(gs_context *context, gs_datum *result, const result_parts *parts) {
  gs_datum *value = parts->value;
  const char *details = show_details(context, result, parts);
  if (is_kind(value, GS_DATUM_NUMBER)) {
    gs_row row = {{result->name, show(context, value, VALUE_DIGITS), "", ""}};
    if (parts->error)
      row = gs_readable_estimate_row(context, result->name, gs_number_double(value->number),
                                     gs_number_double(parts->error->number));
    row.cells[4] = details;
    return row;
  }
  gs_text text = {.context = context};
  if (parts->summary) {
    gs_text_add(&text, parts->summary);
  } else if (value && !(value->kind == GS_DATUM_RECORD && holds_arrays(value))) {
    add_datum(&text, value, VALUE_DIGITS);
  }
  gs_text_format(&text, "%s%s", text.length > 0 && *details ? "; " : "", details);
  return (gs_row){{result->name, gs_text_string(&text)}};
}

static void add_field_row(gs_context *context, gs_rows *rows, gs_datum *field) {
  gs_row row = {{gs_format(context, "  %s", field->name), show(context, field, DETAIL_DIGITS)}};
  GS_PUSH(context, *rows, row);
}

static void add_result_rows(gs_context *context, gs_rows *rows, gs_datum *result) {
  result_parts parts = find_parts(context, result);
  GS_PUSH(context, *rows, leading_row(context, result, &parts));
  GS_EACH(row, parts.rows) GS_PUSH(context, *rows, *row);
  if (is_kind(parts.value, GS_DATUM_RECORD) && holds_arrays(parts.value)) {
    GS_EACH(field, parts.value->members) add_field_row(context, rows, *field);
  }
  GS_EACH(field, result->members) {
    if (is_other_field(&parts, *field) && holds_arrays(*field))
      add_field_row(context, rows, *field);
  }
  if (!parts.derivatives) return;
  GS_EACH(member, parts.derivatives->members) {
    gs_datum labelled = **member;
    int first = rows->count;
    labelled.name = gs_format(context, "d/d %s", labelled.name);
    add_result_rows(context, rows, &labelled);
    for (gs_row *row = rows->items + first; row < rows->items + rows->count; row++)
      row->cells[0] = gs_format(context, "  %s", row->cells[0]);
  }
}

static void add_heading(gs_text *text, gs_datum *run) {
  gs_context *context = text->context;
  gs_datum *samples = gs_datum_member(run, "samples");
  const char *device = show_member(context, run, "device");
  bool is_count = is_kind(samples, GS_DATUM_NUMBER) && !samples->number.is_float;
  gs_text_format(
      text, "%s: %s sample%s on %s%s, seed %s%s\n\n", show_member(context, run, "model"),
      is_count ? gs_readable_count(context, samples->number.integer)
               : show(context, samples, VALUE_DIGITS),
      gs_datum_number(run, "samples", NAN) == 1 ? "" : "s", show_member(context, run, "backend"),
      *device ? gs_format(context, " (%s)", device) : "", show_member(context, run, "seed"),
      gs_datum_member(run, "partial") ? " (partial: the run was stopped)" : "");
}

static void add_times(gs_text *text, gs_datum *run) {
  gs_context *context = text->context;
  gs_datum *seconds = gs_datum_member(run, "seconds"), *cached = gs_datum_member(run, "cached");
  double kernel = gs_datum_number(seconds, "kernel", NAN),
         rate = gs_datum_number(run, "samples", NAN) / kernel;
  gs_text_format(text, "\ncompile %s (%s), kernel %s",
                 gs_readable_seconds(context, gs_datum_number(seconds, "compile", NAN)),
                 is_kind(cached, GS_DATUM_BOOLEAN) && cached->boolean ? "cached" : "not cached",
                 gs_readable_seconds(context, kernel));
  if (isfinite(rate)) gs_text_format(text, " (%.3g samples/s)", rate);
  gs_text_format(text, ", total %s\n",
                 gs_readable_seconds(context, gs_datum_number(seconds, "total", NAN)));
}

const char *gs_result_run_table(gs_context *context, gs_datum *run) {
  if (gs_datum_member(run, "tuning")) return gs_tuning_table(context, run);
  gs_text text = {.context = context};
  gs_rows rows = {0};
  gs_datum *results = gs_datum_member(run, "results");
  GS_EACH(result, results->members) add_result_rows(context, &rows, *result);
  if (rows.count == 0) GS_PUSH(context, rows, (gs_row){{"no results"}});
  add_heading(&text, run);
  gs_readable_add_rows(&text, &rows, "llLll");
  add_times(&text, run);
  return gs_text_string(&text);
}
