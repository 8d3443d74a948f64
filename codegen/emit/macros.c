#include "codegen/emit/macros.h"

enum { BODY_INDENT = 2, DEEPEST_EXPANSION = 32 };

typedef GS_LIST(gs_c_token) arguments; // each spans a whole argument

const gs_macro *gs_find_macro(const gs_macros *macros, gs_c_token name) {
  return gs_c_starts_with(name, "GS_") ? gs_map_get(&macros->by_name, gs_c_hash(name)) : NULL;
}

void gs_undefine_macro(gs_macros *macros, gs_c_token name) {
  gs_map_put(macros->context, &macros->by_name, gs_c_hash(name), NULL);
}

static int parameter_index(const gs_macro *macro, gs_c_token name) {
  for (int i = 0; name.kind == GS_C_NAME && i < macro->parameters.count; i++) {
    gs_c_token parameter = macro->parameters.items[i];
    if (gs_c_length(parameter) == gs_c_length(name) &&
        memcmp(parameter.start, name.start, gs_c_length(name)) == 0)
      return i;
  }
  return -1;
}

static bool writes_code(const gs_macros *macros, const gs_macro *macro) {
  gs_c_token first = gs_c_token_at(macro->body);
  if (!macro->takes_arguments) return first.kind == GS_C_NAME && first.end == macro->body_end;
  if (macro->ignores_rest) return true;
  GS_EACH_C_TOKEN(token, macro->body, macro->body_end) {
    const gs_macro *used = gs_find_macro(macros, token);
    if (gs_c_is(token, "##") || (*token.end == '(' && parameter_index(macro, token) >= 0) ||
        (used && used->takes_arguments && used->is_expanded))
      return true;
  }
  return macro->body == macro->body_end;
}

void gs_define_macro(gs_macros *macros, gs_c_token name, bool is_uncertain) {
  gs_macro *macro = GS_NEW(macros->context, gs_macro);
  const char *rest = name.end;
  macro->takes_arguments = *rest == '(';
  if (macro->takes_arguments) {
    rest = gs_c_closing(gs_c_token_at(rest)).end;
    macro->ignores_rest = memchr(name.end, '.', (size_t)(rest - name.end));
    GS_EACH_C_TOKEN(token, name.end, rest)
      if (token.kind == GS_C_NAME) GS_PUSH(macros->context, macro->parameters, token);
  }
  macro->body = gs_c_token_at(rest).start;
  macro->body_end = gs_c_directive_end(rest);
  macro->is_uncertain = is_uncertain;
  macro->is_expanded = !is_uncertain && writes_code(macros, macro);
  gs_map_put(macros->context, &macros->by_name, gs_c_hash(name), macro);
}

static void add_range(gs_text *out, const char *start, const char *end) {
  gs_text_add_bytes(out, start, (size_t)(end - start));
}

static arguments split_arguments(gs_context *context, gs_c_token opening, gs_c_token closing) {
  arguments given = {0};
  const char *start = gs_c_code_at(opening.end).start;
  GS_EACH_C_TOKEN(token, opening.end, closing.end) {
    if (gs_c_is(token, "(")) {
      token = gs_c_closing(token);
    } else if (gs_c_is(token, ",") || token.start == closing.start) {
      GS_PUSH(context, given, (gs_c_token){GS_C_LITERAL, start, token.start});
      start = gs_c_code_at(token.end).start;
    }
  }
  return given;
}

// What lies between two tokens of a body: spaces, or a continuation and the next line's indent.
static void add_gap(gs_text *out, const char *start, const char *end) {
  const char *newline = memrchr(start, '\n', (size_t)(end - start));
  if (newline) {
    gs_text_add(out, "\n");
    start = end - newline > BODY_INDENT ? newline + 1 + BODY_INDENT : end;
  }
  add_range(out, start, end);
}

static void expand(const gs_macros *macros, gs_text *out, const char *start, const char *end,
                   int indent, int depth);

static gs_text substitute(const gs_macros *macros, const gs_macro *macro, arguments given,
                          int depth) {
  gs_text text = {.context = macros->context};
  const char *previous_end = macro->body;
  bool follows_paste = false;
  GS_EACH_C_TOKEN(token, macro->body, macro->body_end) {
    bool is_paste = gs_c_is(token, "##");
    if (!is_paste && !follows_paste) add_gap(&text, previous_end, token.start);
    int index = parameter_index(macro, token);
    if (index >= 0 && index < given.count) {
      gs_c_token argument = given.items[index];
      if (follows_paste || gs_c_is(gs_c_token_at(token.end), "##"))
        add_range(&text, argument.start, argument.end);
      else
        expand(macros, &text, argument.start, argument.end, 0, depth + 1);
    } else if (!is_paste) {
      add_range(&text, token.start, token.end);
    }
    follows_paste = is_paste;
    previous_end = token.end;
  }
  return text;
}

static size_t start_of_last_line(const gs_text *text) {
  const char *newline = text->length ? memrchr(text->bytes, '\n', text->length) : NULL;
  return newline ? (size_t)(newline + 1 - text->bytes) : 0;
}

// Returns the end of the call. One that leaves its line empty takes that line with it.
static const char *expand_call(const gs_macros *macros, gs_text *out, const gs_macro *macro,
                               gs_c_token name, int depth) {
  arguments given = {0};
  const char *end = name.end;
  if (macro->takes_arguments) {
    gs_c_token opening = gs_c_token_at(name.end), closing = gs_c_closing(opening);
    given = split_arguments(macros->context, opening, closing);
    end = closing.end;
  }
  if (given.count < macro->parameters.count || depth > DEEPEST_EXPANSION)
    gs_throw_internal(macros->context, "cannot expand %.*s", (int)(end - name.start), name.start);
  gs_text body = substitute(macros, macro, given, depth);
  size_t line = start_of_last_line(out), indent = strspn(gs_text_string(out) + line, " ");
  const char *text = gs_text_string(&body);
  expand(macros, out, text, text + body.length, (int)indent, depth + 1);
  line = start_of_last_line(out);
  if (line == 0 || *end != '\n' || line + strspn(out->bytes + line, " ") < out->length) return end;
  out->length = line - 1;
  out->bytes[out->length] = '\0';
  return end;
}

static void expand(const gs_macros *macros, gs_text *out, const char *start, const char *end,
                   int indent, int depth) {
  const char *copied = start;
  GS_EACH_C_TOKEN(token, start, end) {
    if (token.kind == GS_C_NEWLINE && indent > 0) {
      add_range(out, copied, token.end);
      for (int i = 0; i < indent; i++) gs_text_add(out, " ");
      copied = token.end;
    }
    const gs_macro *macro = gs_find_macro(macros, token);
    if (!macro || !macro->is_expanded || (macro->takes_arguments && *token.end != '(')) continue;
    add_range(out, copied, token.start);
    copied = token.end = expand_call(macros, out, macro, token, depth);
  }
  add_range(out, copied, end);
}

void gs_expand_macros(const gs_macros *macros, gs_text *out, const char *start, const char *end) {
  expand(macros, out, start, end, 0, 0);
}
