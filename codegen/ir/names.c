#include "codegen/ir/names.h"

#include <string.h>

enum { LONGEST_NAME = 48 };

static bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

const char *gs_identifier(gs_context *context, const char *name) {
  if (!name) return "v";
  size_t length = strlen(name);
  char *plain = gs_copy(context, name, length < LONGEST_NAME ? length : LONGEST_NAME);
  for (char *c = plain; *c; c++)
    if (!is_letter(*c) && (*c < '0' || *c > '9')) *c = '_';
  // Macros such as M_PI_2 look like a numbered name in capitals.
  bool may_be_macro = plain[0] >= 'A' && plain[0] <= 'Z' && strchr(plain, '_');
  bool is_free = is_letter(plain[0]) && !may_be_macro && strncmp(plain, "gs_", 3) != 0;
  return is_free ? plain : gs_format(context, "v_%s", plain);
}

const char *gs_comment(gs_context *context, const char *text) {
  char *safe = gs_copy(context, text, strlen(text));
  for (char *c = safe; *c; c++) {
    // A backslash, or its trigraph, would continue the comment onto the next line.
    bool may_join_lines = *c == '\\' || (*c == '?' && c[1] == '?');
    if ((unsigned char)*c < ' ' || (unsigned char)*c > '~' || may_join_lines) *c = '.';
  }
  return safe;
}

const char *gs_quotation(gs_context *context, gs_span span) {
  const char *slash = strrchr(span.source->name, '/');
  const char *file = slash ? slash + 1 : span.source->name;
  return gs_format(context, "// %s:%d: %s", gs_comment(context, file), span.line,
                   gs_comment(context, gs_span_line(context, span)));
}

static const char *numbered(const gs_program *program, const char *name, const char *kind,
                            int slot) {
  if (!name) return gs_format(program->context, "%s%d", kind, slot);
  return gs_format(program->context, "%s_%s%d", gs_identifier(program->context, name), kind, slot);
}

const char *gs_kernel_name(const gs_program *program) {
  return gs_format(program->context, "%s_kernel", gs_identifier(program->context, program->name));
}

const char *gs_param_name(const gs_program *program, int slot) {
  return numbered(program, program->params.items[slot].name, "param", slot);
}
const char *gs_array_name(const gs_program *program, int slot) {
  return numbered(program, program->arrays.items[slot].name, "array", slot);
}
const char *gs_table_name(const gs_program *program, int slot) {
  return numbered(program, program->tables.items[slot].name, "table", slot);
}
const char *gs_local_name(const gs_program *program, int slot) {
  return numbered(program, program->locals.items[slot].name, "list", slot);
}
const char *gs_function_name(const gs_program *program, int slot) {
  return numbered(program, program->functions.items[slot].name, "function", slot);
}
const char *gs_reducer_name(const gs_program *program, int slot) {
  return numbered(program, program->reducers.items[slot].name, "out", slot);
}
const char *gs_field_name(const gs_program *program, const gs_ir_reducer *reducer, int field) {
  return numbered(program, reducer->fields.items[field].name, "field", field);
}

const char *gs_element_type_name(gs_element element) {
  if (element == GS_ELEMENT_F32) return "float";
  return element == GS_ELEMENT_F64 ? "double" : gs_elements[element].name;
}
