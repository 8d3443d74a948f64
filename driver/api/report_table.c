// A report as tables for a person.
#include "codegen/report/census.h"
#include "driver/api/readable.h"
#include "driver/api/result.h"

#include <string.h>

enum { DIGITS = 10, MOST_F64_LINES = 8, MOST_LIVE_NAMES = 10 };

typedef struct heading {
  const char *key, *text;
} heading;

// The kernels' table has all but the last.
static const heading FIGURES[] = {
    {"block", "block"},
    {"registers", "registers"},
    {"spill_bytes", "spill bytes"},
    {"stack_bytes", "stack bytes"},
    {"shared_bytes", "shared bytes"},
    {"occupancy", "occupancy"},
    {"live_registers", "live values, in registers"},
};

#define WORK_HEADING(id, key, text) {#key, text},
static const heading WORK[] = {GS_WORK_KINDS(WORK_HEADING)};
#undef WORK_HEADING

// ---- Values ----

// An empty list if there is no such member.
static gs_datum *part(gs_context *context, gs_datum *record, const char *name) {
  gs_datum *member = gs_datum_member(record, name);
  return member ? member : gs_copy(context, &(gs_datum){.kind = GS_DATUM_LIST}, sizeof(gs_datum));
}

static const char *show(gs_context *context, gs_datum *datum) {
  if (datum->kind == GS_DATUM_STRING) return datum->string;
  if (datum->kind == GS_DATUM_NUMBER) return gs_readable_number(context, datum->number, DIGITS);
  if (datum->kind == GS_DATUM_BOOLEAN) return datum->boolean ? "true" : "false";
  gs_text text = {.context = context};
  GS_EACH(item, datum->members) {
    const char *format = (*item)->members.count > 0 ? "{%s}" : "%s";
    if (text.length > 0) gs_text_add(&text, ", ");
    if ((*item)->name) gs_text_format(&text, "%s = ", (*item)->name);
    gs_text_format(&text, format, show(context, *item));
  }
  return gs_text_string(&text);
}

static const char *shown(gs_context *context, gs_datum *record, const char *name) {
  return show(context, part(context, record, name));
}

static const char *figure(gs_context *context, const char *key, double number, const char *plus) {
  const char *sign = number < 0 ? "" : plus;
  if (strcmp(key, "occupancy") == 0) return gs_format(context, "%s%.4g%%", sign, 100 * number);
  return gs_format(context, "%s%.*g", sign, DIGITS, number);
}

static const char *position(gs_context *context, gs_datum *line) {
  return gs_format(context, "%s:%s", shown(context, line, "file"), shown(context, line, "line"));
}

static void add_table(gs_text *text, gs_rows *rows, const char *alignment) {
  gs_text_add(text, "\n");
  gs_readable_add_rows(text, rows, alignment);
}

// ---- Kernels ----

static const char *limit_of(gs_context *context, gs_datum *kernel) {
  const char *limits = shown(context, kernel, "limited_by");
  gs_datum *next = gs_datum_member(kernel, "next_occupancy");
  if (!next) return *limits ? limits : "nothing";
  gs_datum *registers = gs_datum_member(next, "registers");
  gs_datum *bytes = gs_datum_member(next, "shared_bytes");
  return gs_format(context, "%s (%s with %s%s%s)", limits,
                   figure(context, "occupancy", gs_datum_number(next, "occupancy", 0), ""),
                   registers ? show(context, registers) : "", registers && bytes ? " and " : "",
                   bytes ? gs_format(context, "%s bytes", show(context, bytes)) : "");
}

static void add_usage(gs_text *text, gs_datum *kernels) {
  gs_context *context = text->context;
  const int count = GS_COUNT(FIGURES) - 1;
  gs_rows rows = {0};
  gs_row row = {{"kernel"}};
  for (int i = 0; i < count; i++) row.cells[i + 1] = FIGURES[i].text;
  row.cells[count + 1] = "limited by";
  GS_PUSH(context, rows, row);
  GS_EACH(kernel, kernels->members) {
    row.cells[0] = shown(context, *kernel, "name");
    for (int i = 0; i < count; i++)
      row.cells[i + 1] =
          figure(context, FIGURES[i].key, gs_datum_number(*kernel, FIGURES[i].key, 0), "");
    row.cells[count + 1] = limit_of(context, *kernel);
    GS_PUSH(context, rows, row);
  }
  add_table(text, &rows, "lrrrrrrl");
}

static void add_layouts(gs_text *text, gs_datum *layouts) {
  gs_context *context = text->context;
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"name", "kind", "layout"}});
  GS_EACH(item, layouts->members)
    GS_PUSH(context, rows,
            (gs_row){{shown(context, *item, "name"), shown(context, *item, "kind"),
                      shown(context, *item, "layout")}});
  if (rows.count > 1) add_table(text, &rows, "lll");
}

static void add_operations(gs_text *text, gs_datum *kernel) {
  gs_context *context = text->context;
  gs_datum *loop = part(context, kernel, "hot_loop"), *all = part(context, kernel, "operations");
  gs_datum *hot = part(context, loop, "operations"), *turns = gs_datum_member(loop, "turns");
  bool is_inner = gs_datum_member(loop, "line");
  bool is_f32 = strcmp(shown(context, kernel, "real"), "f32") == 0;
  if (is_inner)
    gs_text_format(text, "\n  hot loop: the %s at %s%s\n    %s\n", shown(context, loop, "kind"),
                   position(context, loop),
                   turns ? gs_format(context, ", up to %s turns", show(context, turns)) : "",
                   shown(context, loop, "source"));
  else
    gs_text_add(text, "\n  hot loop: the whole sample\n");
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"operations", "hot loop", is_inner ? "whole sample" : ""}});
  for (int i = 0; i < GS_WORK_COUNT; i++) {
    if (gs_datum_number(all, WORK[i].key, 0) == 0) continue;
    bool is_stray = is_f32 && (i == GS_WORK_F64 || i == GS_WORK_F64_FUNCTIONS);
    GS_PUSH(context, rows,
            (gs_row){{WORK[i].text, shown(context, hot, WORK[i].key),
                      is_inner ? shown(context, all, WORK[i].key) : "",
                      is_stray ? "<-- f64 in an f32 model" : ""}});
  }
  if (rows.count > 1) add_table(text, &rows, "lrrl");
}

static void add_f64_lines(gs_text *text, gs_datum *lines) {
  gs_context *context = text->context;
  int count = lines->members.count;
  if (count == 0) return;
  gs_text_add(text, "\n  warning: these lines do f64 work in an f32 model\n");
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"line", "operations", "in the hot loop"}});
  for (int i = 0; i < count && i < MOST_F64_LINES; i++) {
    gs_datum *line = lines->members.items[i];
    GS_PUSH(context, rows,
            (gs_row){{position(context, line), shown(context, line, "operations"),
                      shown(context, line, "hot_operations"), shown(context, line, "source")}});
  }
  if (count > MOST_F64_LINES)
    GS_PUSH(context, rows,
            (gs_row){{gs_format(context, "and %d more; --json has all", count - MOST_F64_LINES)}});
  add_table(text, &rows, "lrrl");
}

static const char *live_names(gs_context *context, gs_datum *values) {
  gs_text text = {.context = context};
  int count = values->members.count;
  for (int i = 0; i < count && i < MOST_LIVE_NAMES; i++) {
    gs_datum *group = values->members.items[i];
    gs_text_format(&text, "%s%s", i ? ", " : "  live: ", shown(context, group, "name"));
    if (gs_datum_number(group, "count", 0) > 1)
      gs_text_format(&text, " ×%s", shown(context, group, "count"));
  }
  if (count > MOST_LIVE_NAMES) gs_text_format(&text, " and %d more", count - MOST_LIVE_NAMES);
  return gs_text_string(&text);
}

static void add_live_lines(gs_text *text, gs_datum *lines) {
  gs_context *context = text->context;
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"most live values", "registers"}});
  const char *previous = "";
  GS_EACH(line, lines->members) {
    const char *names = live_names(context, part(context, *line, "values"));
    GS_PUSH(context, rows,
            (gs_row){{position(context, *line), shown(context, *line, "registers"),
                      shown(context, *line, "source")}});
    if (strcmp(names, previous) != 0) GS_PUSH(context, rows, (gs_row){{"", "", names}});
    previous = names;
  }
  if (rows.count > 1) add_table(text, &rows, "lrl");
}

static void add_kernel(gs_text *text, gs_datum *kernel) {
  gs_context *context = text->context;
  if (!gs_datum_member(kernel, "operations")) return;
  gs_text_format(text, "\n%s: the %s kernel, in %s\n", shown(context, kernel, "name"),
                 shown(context, kernel, "role"), shown(context, kernel, "real"));
  if (gs_datum_member(kernel, "knobs"))
    gs_text_format(text, "\n  knobs: %s\n", shown(context, kernel, "knobs"));
  add_layouts(text, part(context, kernel, "layouts"));
  add_operations(text, kernel);
  add_f64_lines(text, part(context, kernel, "f64_lines"));
  add_live_lines(text, part(context, kernel, "live_lines"));
}

// ---- Changes ----

static gs_row change_row(gs_context *context, heading name, gs_datum *change) {
  return (gs_row){{name.text, figure(context, name.key, gs_datum_number(change, "old", 0), ""),
                   figure(context, name.key, gs_datum_number(change, "new", 0), ""),
                   figure(context, name.key, gs_datum_number(change, "change", 0), "+")}};
}

static void add_work_changes(gs_context *context, gs_rows *rows, gs_datum *changes,
                             const char *where, gs_datum *shown_already) {
  for (int i = 0; i < GS_WORK_COUNT; i++) {
    gs_datum *change = gs_datum_member(changes, WORK[i].key);
    double amount = gs_datum_number(change, "change", 0);
    if (amount == 0 ||
        amount == gs_datum_number(gs_datum_member(shown_already, WORK[i].key), "change", 0))
      continue;
    heading name = {WORK[i].key, gs_format(context, "%s: %s", where, WORK[i].text)};
    GS_PUSH(context, *rows, change_row(context, name, change));
  }
}

static const char *choice(gs_context *context, gs_datum *change, const char *when) {
  return gs_datum_member(change, when) ? shown(context, change, when) : "none";
}

static void add_kernel_changes(gs_text *text, gs_datum *kernel) {
  gs_context *context = text->context;
  const char *name = shown(context, kernel, "name"), *status = shown(context, kernel, "status");
  if (strcmp(status, "kept") != 0) {
    gs_text_format(text, "\n  %s: %s\n", name, status);
    return;
  }
  if (gs_datum_member(kernel, "old_name"))
    name = gs_format(context, "%s (was %s)", name, shown(context, kernel, "old_name"));
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{name, "old", "new", "change"}});
  for (int i = 0; i < GS_COUNT(FIGURES); i++) {
    gs_datum *change = gs_datum_member(kernel, FIGURES[i].key);
    if (change) GS_PUSH(context, rows, change_row(context, FIGURES[i], change));
  }
  gs_datum *hot = gs_datum_member(kernel, "hot_operations");
  add_work_changes(context, &rows, hot, "hot loop", NULL);
  add_work_changes(context, &rows, gs_datum_member(kernel, "operations"), "whole sample", hot);
  gs_datum *choices = part(context, kernel, "choices");
  GS_EACH(change, choices->members)
    GS_PUSH(context, rows,
            (gs_row){{(*change)->name, choice(context, *change, "old"),
                      choice(context, *change, "new")}});
  add_table(text, &rows, "lrrr");
}

static void add_changes(gs_text *text, gs_datum *against, const char *arch) {
  gs_context *context = text->context;
  const char *old_arch = shown(context, against, "arch");
  gs_text_format(text, "\nchanges since %s", shown(context, against, "file"));
  if (*old_arch && strcmp(old_arch, arch) != 0)
    gs_text_format(text, ", which was compiled for %s, not %s", old_arch, arch);
  gs_text_add(text, "\n");
  gs_datum *kernels = part(context, against, "kernels");
  GS_EACH(kernel, kernels->members) add_kernel_changes(text, *kernel);
}

const char *gs_result_report_table(gs_context *context, gs_datum *report) {
  gs_text text = {.context = context};
  const char *arch = shown(context, report, "arch");
  gs_datum *kernels = part(context, report, "kernels");
  gs_datum *against = gs_datum_member(report, "against");
  gs_text_format(&text, "compiled for %s\n", arch);
  add_usage(&text, kernels);
  GS_EACH(kernel, kernels->members) add_kernel(&text, *kernel);
  if (against) add_changes(&text, against, arch);
  return gs_text_string(&text);
}
