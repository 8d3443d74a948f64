#include "codegen/emit/arrange.h"

#include "codegen/emit/usage.h"

#include <string.h>

enum { MOST_COLUMNS = 100 };

static const char DECLARATIONS_TITLE[] = "// What the model needs declared.";

typedef struct arranger {
  gs_text *out;
  const char *late_type;
  const char *title; // the latest one written
} arranger;

static void add_range(arranger *a, const char *start, const char *end) {
  gs_text_add_bytes(a->out, start, (size_t)(end - start));
}

static const char *after_spaces(const char *c) {
  return c + strspn(c, " \n");
}

// Braces around a single short line stay on that line.
static void add_helper(arranger *a, const char *start, const char *end) {
  const char *opening = memchr(start, '{', (size_t)(end - start));
  const char *inner = opening && opening[1] == '\n' ? after_spaces(opening + 1) : NULL;
  const char *inner_end = inner && inner < end ? memchr(inner, '\n', (size_t)(end - inner)) : NULL;
  const char *closing = inner_end ? after_spaces(inner_end) : NULL;
  if (!closing || *closing != '}' || memchr(closing, '\n', (size_t)(end - closing)) ||
      inner_end[-1] != ';' || memchr(inner, '/', (size_t)(inner_end - inner)) ||
      (opening - start) + (inner_end - inner) + (end - closing) + 5 > MOST_COLUMNS) {
    add_range(a, start, end);
    return;
  }
  gs_text_format(a->out, "%.*s{ %.*s %.*s", (int)(opening - start), start, (int)(inner_end - inner),
                 inner, (int)(end - closing), closing);
}

// The model's functions stand apart. Helpers stand together, under their template's title.
static void make_room(arranger *a, const char *title, bool is_model) {
  if (title && title != a->title) {
    gs_text_format(a->out, "\n%s\n", title);
    a->title = title;
  } else if (is_model) {
    gs_text_add(a->out, "\n");
  }
}

static void write_class(arranger *a, const gs_c_definition *class) {
  add_range(a, class->start, class->body + 1);
  GS_EACH(member, class->members) {
    if (!(*member)->is_used) continue;
    gs_text_add(a->out, *(*member)->start == '#' ? "\n" : "\n  ");
    add_helper(a, (*member)->start, (*member)->end);
  }
  gs_text_add(a->out, "\n};");
}

static void write_definition(arranger *a, const gs_c_definition *definition, const char *title) {
  bool is_model = definition->section->is_model;
  make_room(a, title, is_model);
  if (is_model) add_range(a, definition->comment, definition->start);
  if (is_model && a->late_type && gs_head_mentions(definition, a->late_type))
    gs_text_format(a->out, "template <class %s>\n", a->late_type);
  if (definition->kind == GS_DEFINES_CLASS)
    write_class(a, definition);
  else
    (is_model ? add_range : add_helper)(a, definition->start, definition->end);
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
