// What the tuner tried, as a table for a person.
#include "driver/api/tuning_table.h"

#include "driver/api/readable.h"

static const char *text_in(gs_datum *record, const char *name) {
  return gs_datum_member(record, name)->string;
}

static gs_row candidate_row(gs_context *context, gs_datum *candidate) {
  const char *tuning = text_in(candidate, "tuning"), *result = text_in(candidate, "result");
  if (!gs_datum_member(candidate, "seconds")) return (gs_row){{"", "", tuning, result}};
  return (gs_row){{gs_readable_seconds(context, gs_datum_number(candidate, "seconds", 0)),
                   gs_format(context, "%.3f", gs_datum_number(candidate, "speed", 0)), tuning,
                   result}};
}

static void add_kernel(gs_text *text, gs_datum *kernel) {
  gs_context *context = text->context;
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"time", "speed", "tuning", "result"}});
  GS_EACH(candidate, gs_datum_member(kernel, "candidates")->members)
    GS_PUSH(context, rows, candidate_row(context, *candidate));
  gs_text_format(text, "\n%s, %s samples a trial\n\n", text_in(kernel, "name"),
                 gs_readable_count(context, gs_datum_member(kernel, "samples")->number.integer));
  gs_readable_add_rows(text, &rows, "rrll");
  gs_text_add(text, "\n");
  if (gs_datum_number(kernel, "untried", 0) > 0)
    gs_text_format(text, "%.0f more did not fit the time; --tune-time gives more\n",
                   gs_datum_number(kernel, "untried", 0));
  if (gs_datum_member(kernel, "unchecked"))
    gs_text_format(text, "not compared, since two default runs differ in them: %s\n",
                   text_in(kernel, "unchecked"));
  const char *outcome = gs_datum_member(kernel, "stored")->boolean ? "stored" : "chose";
  if (gs_datum_number(kernel, "speed", 0) > 1)
    gs_text_format(text, "%s, at %.3f times the default's speed: tuning = %s\n", outcome,
                   gs_datum_number(kernel, "speed", 0), text_in(kernel, "winner"));
  else
    gs_text_format(text, "%s the default, since nothing was clearly faster\n", outcome);
}

const char *gs_tuning_table(gs_context *context, gs_datum *run) {
  gs_text text = {.context = context};
  gs_text_format(
      &text, "%s: tuned on %s (%s) in %s\n", text_in(run, "model"), text_in(run, "backend"),
      text_in(run, "device"),
      gs_readable_seconds(context, gs_datum_number(gs_datum_member(run, "seconds"), "total", 0)));
  GS_EACH(kernel, gs_datum_member(run, "tuning")->members) add_kernel(&text, *kernel);
  return gs_text_string(&text);
}
