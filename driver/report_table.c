// A report as tables for a person.
#include "driver/readable.h"
#include "driver/result.h"

#include <math.h>
#include <string.h>

enum { DIGITS = 6 };

static double number_in(gs_datum *record, const char *name) {
  gs_datum *member = gs_datum_member(record, name);
  return member && member->kind == GS_DATUM_NUMBER ? gs_number_double(member->number) : NAN;
}

static const char *show_member(gs_context *context, gs_datum *record, const char *name) {
  gs_datum *member = gs_datum_member(record, name);
  if (member->kind == GS_DATUM_STRING) return member->string;
  return gs_readable_number(context, member->number, DIGITS);
}

// Adds a table with a row for each record of `list`. A record's occupancy is a fraction.
static void add_listing(gs_text *text, gs_datum *list, const gs_row *keys, const gs_row *headings,
                        const char *alignment) {
  gs_context *context = text->context;
  if (!list || list->members.count == 0) return;
  gs_rows rows = {0};
  GS_PUSH(context, rows, *headings);
  GS_EACH(record, list->members) {
    gs_row row = {{NULL}};
    for (int i = 0; keys->cells[i]; i++) {
      double number = number_in(*record, keys->cells[i]);
      row.cells[i] = strcmp(keys->cells[i], "occupancy") == 0 && isfinite(number)
                         ? gs_format(context, "%.0f%%", 100 * number)
                         : show_member(context, *record, keys->cells[i]);
    }
    GS_PUSH(context, rows, row);
  }
  gs_text_add(text, "\n");
  gs_readable_add_rows(text, &rows, alignment);
}

const char *gs_result_report_table(gs_context *context, gs_datum *report) {
  static const gs_row kernel_keys = {
      {"name", "block", "registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy"}};
  static const gs_row kernel_headings = {
      {"kernel", "block", "registers", "spill bytes", "stack bytes", "shared bytes", "occupancy"}};
  static const gs_row layout_keys = {{"name", "kind", "layout"}};
  gs_text text = {.context = context};
  gs_text_format(&text, "compiled for %s\n", show_member(context, report, "arch"));
  add_listing(&text, gs_datum_member(report, "kernels"), &kernel_keys, &kernel_headings, "lrrrrrr");
  add_listing(&text, gs_datum_member(report, "layouts"), &layout_keys, &layout_keys, "lll");
  return gs_text_string(&text);
}
