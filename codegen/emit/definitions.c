#include "codegen/emit/definitions.h"

typedef struct splitter {
  gs_context *context;
  const gs_section *section;
  gs_map macros; // by name: those defined so far
} splitter;

static gs_c_definitions split(splitter *s, const char *text, gs_c_definition *owner,
                              const char **end);

static bool is_one_of(gs_c_token token, const char *symbols) {
  return token.kind == GS_C_SYMBOL && gs_c_length(token) == 1 && strchr(symbols, *token.start);
}

// Such as GS_FN and __attribute__, which stand around a declared name.
static bool is_qualifier(const splitter *s, gs_c_token token) {
  return gs_c_starts_with(token, "__") ||
         (gs_c_starts_with(token, "GS_") && gs_map_get(&s->macros, gs_c_hash(token)));
}

static gs_c_token past_qualifiers(const splitter *s, gs_c_token token) {
  while (is_qualifier(s, token)) {
    if (*token.end == '(') token = gs_c_closing(gs_c_token_at(token.end));
    token = gs_c_code_at(token.end);
  }
  return token;
}

static void add_name(splitter *s, gs_c_definition *definition, gs_c_token name) {
  GS_PUSH(s->context, definition->names, gs_c_hash(name));
}

static void add_enumerators(splitter *s, gs_c_definition *definition, gs_c_token opening) {
  const char *end = gs_c_closing(opening).start;
  GS_EACH_C_TOKEN(token, opening.start, end) {
    gs_c_token next = gs_c_code_at(token.end);
    if (is_one_of(token, "{,") && next.kind == GS_C_NAME) add_name(s, definition, next);
  }
}

static const char *read_conditional(splitter *s, gs_c_definition *whole, const char *directive) {
  for (;;) {
    const char *end = gs_c_directive_end(directive);
    if (!*directive || gs_c_is(gs_c_token_at(directive + 1), "endif")) return end;
    gs_c_definitions parts = split(s, end, NULL, &directive);
    GS_EACH(part, parts)
      GS_EACH(name, (*part)->names) GS_PUSH(s->context, whole->names, *name);
  }
}

// Like the other readers, returns the definition's end.
static const char *read_directive(splitter *s, gs_c_definition *definition) {
  gs_c_token keyword = gs_c_token_at(definition->start + 1), name = gs_c_token_at(keyword.end);
  if (gs_c_starts_with(keyword, "if")) return read_conditional(s, definition, definition->start);
  if (gs_c_is(keyword, "define")) {
    add_name(s, definition, name);
    gs_map_put(s->context, &s->macros, gs_c_hash(name), definition);
  }
  return gs_c_directive_end(definition->start);
}

static gs_c_token past_template_head(gs_c_token token) {
  if (!gs_c_is(token, "template")) return token;
  while (token.kind != GS_C_END && !gs_c_is(token, ">")) token = gs_c_code_at(token.end);
  return gs_c_code_at(token.end);
}

static const char *read_class(splitter *s, gs_c_definition *definition, gs_c_token opening) {
  const char *closing = NULL;
  definition->kind = GS_DEFINES_CLASS;
  definition->body = opening.start;
  definition->members = split(s, opening.end, definition, &closing);
  return *closing ? gs_c_code_at(closing + 1).end : closing;
}

// `last` ends the parameters.
static const char *read_function(const splitter *s, gs_c_definition *definition, gs_c_token last) {
  gs_c_token next = past_qualifiers(s, gs_c_code_at(last.end));
  if (gs_c_is(next, "const")) next = gs_c_code_at(next.end);
  if (!gs_c_is(next, "{")) return next.end;
  definition->kind = GS_DEFINES_FUNCTION;
  definition->body = next.start;
  return gs_c_closing(next).end;
}

static const char *read_declaration(splitter *s, gs_c_definition *definition) {
  gs_c_token token = past_template_head(gs_c_token_at(definition->start));
  bool calls_macro = gs_c_starts_with(token, "GS_") && *token.end == '(';
  if (calls_macro) return gs_c_closing(gs_c_token_at(token.end)).end;
  bool is_class = gs_c_is(token, "struct"), is_enum = false, is_in_value = false;
  while (token.kind != GS_C_END && !gs_c_is(token, ";")) {
    if (gs_c_is(token, "{") && is_class && definition->names.count > 0)
      return read_class(s, definition, token);
    if (gs_c_is(token, "{") && is_enum) add_enumerators(s, definition, token);
    if (gs_c_is(token, "(") && !is_in_value && definition->names.count > 0)
      return read_function(s, definition, gs_c_closing(token));
    if (is_one_of(token, "{(")) token = gs_c_closing(token);
    if (is_one_of(token, "=[,")) is_in_value = *token.start != ',';
    is_enum |= gs_c_is(token, "enum");
    bool is_keyword = gs_c_is(token, "enum") || gs_c_is(token, "struct") || gs_c_is(token, "union");
    gs_c_token next = past_qualifiers(s, gs_c_code_at(token.end));
    if (token.kind == GS_C_NAME && !is_keyword && !is_in_value && is_one_of(next, "(=,;[{:"))
      add_name(s, definition, token);
    token = next;
  }
  return token.end;
}

static bool ends_list(gs_c_token token) {
  if (token.kind == GS_C_END || gs_c_is(token, "}")) return true;
  if (!gs_c_is(token, "#")) return false;
  gs_c_token keyword = gs_c_token_at(token.end);
  return gs_c_starts_with(keyword, "el") || gs_c_is(keyword, "endif");
}

// Goes up to the end of the text, the class or the branch of an #if, which it puts in `end`.
static gs_c_definitions split(splitter *s, const char *text, gs_c_definition *owner,
                              const char **end) {
  gs_c_definitions found = {0};
  for (;;) {
    gs_c_definition read = {GS_DEFINES_OTHER, s->section, .owner = owner};
    gs_c_token token = gs_c_token_at(text);
    for (int newlines = 0; token.kind == GS_C_NEWLINE || token.kind == GS_C_COMMENT;
         token = gs_c_token_at(token.end)) {
      newlines = token.kind == GS_C_NEWLINE ? newlines + 1 : 0;
      if (newlines > 1) read.comment = NULL;
      if (newlines == 0 && !read.comment) read.comment = token.start;
    }
    *end = read.start = token.start;
    if (ends_list(token)) return found;
    if (!read.comment) read.comment = read.start;
    gs_c_definition *definition = gs_copy(s->context, &read, sizeof read);
    text = gs_c_is(token, "#") ? read_directive(s, definition) : read_declaration(s, definition);
    gs_c_token beside = gs_c_token_at(text);
    definition->end = text = beside.kind == GS_C_COMMENT ? beside.end : text;
    GS_PUSH(s->context, found, definition);
  }
}

gs_c_definitions gs_split_definitions(gs_context *context, gs_sections sections) {
  splitter s = {.context = context};
  gs_c_definitions all = {0};
  GS_EACH(section, sections) {
    const char *end = NULL;
    s.section = section;
    gs_c_definitions found = split(&s, section->code, NULL, &end);
    if (*end) gs_throw_internal(context, "a template has a stray %.40s", end);
    GS_EACH(definition, found) GS_PUSH(context, all, *definition);
  }
  return all;
}
