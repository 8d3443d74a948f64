#include "codegen/emit/line_info.h"

#include "codegen/ir/names.h"
#include "support/text.h"

#include <string.h>
#include <xxhash.h>

typedef struct annotator {
  gs_context *context;
  gs_line_paths paths;
  gs_map spans;        // by the hash of their quotation
  gs_map source_paths; // by source
  gs_text out;
  int line_count;
  const gs_span *quoted; // NULL outside the model's statements
} annotator;

bool gs_suits_line_info(char character) {
  return character >= ' ' && character <= '~' && !strchr("\"\\?*%", character);
}

static char *suitable_copy(gs_context *context, const char *path) {
  char *copy = gs_copy(context, path, strlen(path));
  for (char *c = copy; *c; c++)
    if (!gs_suits_line_info(*c)) *c = '_';
  return copy;
}

static void note_span(gs_node *node, void *data) {
  annotator *a = data;
  if (!node->span.source) return;
  const char *quotation = gs_quotation(a->context, node->span);
  gs_map_put(a->context, &a->spans, XXH3_64bits(quotation, strlen(quotation)), &node->span);
}

static const char *path_of(annotator *a, const gs_source *source) {
  char *path = gs_map_get(&a->source_paths, (uintptr_t)source);
  if (path) return path;
  path = suitable_copy(a->context, a->paths.of_source(a->paths.data, source));
  gs_map_put(a->context, &a->source_paths, (uintptr_t)source, path);
  return path;
}

static void add_directive(annotator *a, int line, const char *path) {
  gs_text_format(&a->out, "#line %d \"%s\"\n", line, path);
  a->line_count++;
}

static void return_to_own_lines(annotator *a) {
  add_directive(a, a->line_count + 2, a->paths.own);
  a->quoted = NULL;
}

// A directive counts lines onward from itself, so each statement needs its own.
static void add_line(annotator *a, const char *line, size_t length) {
  size_t indent = strspn(line, " ");
  const gs_span *span = gs_map_get(&a->spans, XXH3_64bits(line + indent, length - indent));
  bool ends_statements = indent == 0 || strncmp(line + indent, "failed:", strlen("failed:")) == 0;
  if (span)
    a->quoted = span;
  else if (a->quoted && ends_statements && line[0] != '#')
    return_to_own_lines(a);
  else if (a->quoted)
    add_directive(a, a->quoted->line, path_of(a, a->quoted->source));
  gs_text_add_bytes(&a->out, line, length);
  gs_text_add(&a->out, "\n");
  a->line_count++;
}

const char *gs_add_line_info(gs_program *program, const char *code, gs_line_paths paths) {
  annotator a = {program->context, paths, .out.context = program->context};
  a.paths.own = suitable_copy(a.context, paths.own);
  gs_ir_walk_sample(program, note_span, &a);
  GS_EACH(reducer, program->reducers) gs_ir_walk_operator(reducer, note_span, &a);
  return_to_own_lines(&a);
  while (*code) {
    size_t length = strcspn(code, "\n");
    add_line(&a, code, length);
    code += length + (code[length] == '\n');
  }
  return gs_text_string(&a.out);
}
