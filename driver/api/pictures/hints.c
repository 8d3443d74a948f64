#include "driver/api/pictures/hints.h"
#include "support/spelling.h"

#include <math.h>
#include <string.h>

typedef struct key {
  const char *name;
  gs_datum_kind kind;
} key;

static const key PLOT_KEYS[] = {
    {"label", GS_DATUM_STRING}, {"scale", GS_DATUM_STRING}, {"axes", GS_DATUM_LIST}, {0}};
static const key AXIS_KEYS[] = {{"label", GS_DATUM_STRING}, {"unit", GS_DATUM_STRING},
                                {"lo", GS_DATUM_NUMBER},    {"hi", GS_DATUM_NUMBER},
                                {"at", GS_DATUM_NUMBER},    {0}};

typedef struct hint_reader {
  gs_context *context;
  gs_datum *hints;
  gs_plot plot;
} hint_reader;

static void check_keys(gs_context *context, gs_datum *record, const key *keys, const char *path) {
  bool is_empty = record->kind == GS_DATUM_LIST && record->members.count == 0;
  if (record->kind != GS_DATUM_RECORD && !is_empty)
    gs_throw(context, "%s must be a table such as {label = \"energy\"}", path);
  GS_EACH(member, record->members) {
    gs_spelling spelling = {.typed = (*member)->name};
    const key *key = keys;
    for (; key->name && strcmp(key->name, spelling.typed) != 0; key++)
      gs_spelling_offer(&spelling, key->name);
    if (!key->name)
      gs_throw(context, "%s has no key '%s'%s", path, spelling.typed,
               gs_spelling_hint(context, spelling, ""));
    if ((*member)->kind != key->kind)
      gs_throw(context, "%s.%s must be a %s", path, key->name,
               key->kind == GS_DATUM_STRING   ? "string"
               : key->kind == GS_DATUM_NUMBER ? "number"
                                              : "list with a table for each axis");
  }
}

static const char *text_or(gs_datum *record, const char *name, const char *otherwise) {
  gs_datum *member = gs_datum_member(record, name);
  return member ? member->string : otherwise;
}

static void read_axis(gs_context *context, gs_datum *hints, const char *path, bool has_edges,
                      gs_plot_axis *axis) {
  check_keys(context, hints, AXIS_KEYS, path);
  gs_datum *lo = gs_datum_member(hints, "lo"), *hi = gs_datum_member(hints, "hi");
  gs_datum *at = gs_datum_member(hints, "at");
  if (lo || hi) {
    if (has_edges) gs_throw(context, "%s takes no lo and hi, since it has `edges`", path);
    axis->lo = lo ? gs_number_double(lo->number) : NAN;
    axis->hi = hi ? gs_number_double(hi->number) : NAN;
    axis->is_index = false;
    if (!(axis->lo < axis->hi && isfinite(axis->hi - axis->lo)))
      gs_throw(context, "%s needs both lo and hi, finite and with lo < hi", path);
  }
  axis->label = text_or(hints, "label", axis->label);
  axis->unit = text_or(hints, "unit", NULL);
  if (axis->unit && axis->is_index) gs_throw(context, "%s has a unit, so it needs lo and hi", path);
  if (!at) return;
  axis->at = gs_number_double(at->number);
  if (!(axis->at >= axis->lo && axis->at <= axis->hi))
    gs_throw(context, "%s.at must lie from %g to %g", path, axis->lo, axis->hi);
}

static void read_hints(void *data) {
  hint_reader *reader = data;
  gs_context *context = reader->context;
  gs_plot *plot = &reader->plot;
  check_keys(context, reader->hints, PLOT_KEYS, "plot");
  plot->label = text_or(reader->hints, "label", plot->label);
  const char *scale = text_or(reader->hints, "scale", "auto");
  plot->wants_linear = strcmp(scale, "linear") == 0;
  plot->wants_log = strcmp(scale, "log") == 0;
  if (!plot->wants_linear && !plot->wants_log && strcmp(scale, "auto") != 0)
    gs_throw(context, "plot.scale must be \"auto\", \"linear\" or \"log\", not \"%s\"", scale);
  gs_datum *axes = gs_datum_member(reader->hints, "axes");
  if (!axes) return;
  if (axes->members.count != plot->rank)
    gs_throw(context, "plot.axes must have a table for each axis: %d, not %d", plot->rank,
             axes->members.count);
  for (int i = 0; i < plot->rank; i++)
    read_axis(context, axes->members.items[i], gs_format(context, "plot.axes[%d]", i + 1),
              plot->edges && i == plot->rank - 1, &plot->axes[i]);
}

gs_datum *gs_hints_find(gs_datum *record) {
  gs_datum *hints = gs_datum_member(record, "plot");
  if (!hints) return NULL;
  if (hints->kind == GS_DATUM_BOOLEAN) return hints->boolean ? NULL : hints;
  return hints->kind == GS_DATUM_RECORD || hints->kind == GS_DATUM_LIST ? hints : NULL;
}

const char *gs_hints_apply(gs_context *context, gs_datum *hints, gs_plot *plot) {
  hint_reader reader = {context, hints, *plot};
  if (!gs_protect(context, read_hints, &reader)) return context->error;
  *plot = reader.plot;
  return NULL;
}
