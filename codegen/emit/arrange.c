#include "codegen/emit/arrange.h"

#include "codegen/emit/usage.h"

enum { MOST_LINES_OF_SHORT = 3 };

static const char DECLARATIONS_TITLE[] = "// What the model needs declared.";

typedef struct arranger {
  gs_text *out;
  const char *late_type;
  const char *title; // the latest one written
  bool was_long;     // the latest definition
} arranger;

static void add_range(arranger *a, const char *start, const char *end) {
  gs_text_add_bytes(a->out, start, (size_t)(end - start));
}

static bool is_long(const char *start, const char *end) {
  int lines = 1;
  for (const char *c = start; c < end && lines <= MOST_LINES_OF_SHORT; c++) lines += *c == '\n';
  return lines > MOST_LINES_OF_SHORT;
}

// As in the templates, short definitions stand together and a long one stands apart.
static void make_room(arranger *a, const char *title, bool is_long) {
  if (title && title != a->title) {
    gs_text_format(a->out, "\n%s\n", title);
    a->title = title;
  } else if (a->was_long || is_long) {
    gs_text_add(a->out, "\n");
  }
  a->was_long = is_long;
}

static void write_class(arranger *a, const gs_c_definition *class) {
  add_range(a, class->start, class->body + 1);
  GS_EACH(member, class->members) {
    if (!(*member)->is_used) continue;
    gs_text_add(a->out, *(*member)->start == '#' ? "\n" : "\n  ");
    add_range(a, (*member)->start, (*member)->end);
  }
  gs_text_add(a->out, "\n};");
}

static void write_definition(arranger *a, const gs_c_definition *definition, const char *title) {
  bool is_model = definition->section->is_model;
  make_room(a, title, is_model || is_long(definition->start, definition->end));
  if (is_model) add_range(a, definition->comment, definition->start);
  if (is_model && a->late_type && gs_head_mentions(definition, a->late_type))
    gs_text_format(a->out, "template <class %s>\n", a->late_type);
  if (definition->kind == GS_DEFINES_CLASS)
    write_class(a, definition);
  else
    add_range(a, definition->start, definition->end);
  gs_text_add(a->out, "\n");
}

static void write_declaration(arranger *a, const gs_c_definition *definition) {
  if (definition->kind != GS_DEFINES_FUNCTION) {
    write_definition(a, definition, DECLARATIONS_TITLE);
    return;
  }
  make_room(a, DECLARATIONS_TITLE, false);
  add_range(a, definition->start, definition->body - 1);
  gs_text_add(a->out, ";\n");
}

void gs_arrange(gs_text *out, gs_sections sections, const char *late_type) {
  gs_c_definitions all = gs_split_definitions(out->context, sections);
  gs_find_usage(out->context, all, late_type);
  arranger a = {.out = out, .late_type = late_type};
  GS_EACH(at, all)
    if ((*at)->is_needed_by_model && !(*at)->section->is_model) write_declaration(&a, *at);
  GS_EACH(at, all)
    if ((*at)->is_used && (*at)->section->is_model)
      write_definition(&a, *at, (*at)->section->title);
  GS_EACH(at, all) {
    bool is_written = (*at)->is_needed_by_model && (*at)->kind != GS_DEFINES_FUNCTION;
    if ((*at)->is_used && !(*at)->section->is_model && !is_written)
      write_definition(&a, *at, (*at)->section->title);
  }
}
