#include "codegen/emit/preprocess.h"

#include "codegen/emit/conditions.h"
#include "support/embedded.h"

typedef struct conditional {
  bool is_skipping;  // its present branch
  bool is_finished;  // no later branch can apply
  bool is_undecided; // its directives stay in the text
} conditional;

typedef struct file {
  gs_preprocessor *preprocessor;
  gs_context *context;
  const char *title;
  gs_text out;
  GS_LIST(conditional) open;
} file;

static bool is_skipping(const file *f) {
  return f->open.count > 0 && GS_LAST(f->open).is_skipping;
}

static bool is_uncertain(const file *f) {
  GS_EACH(each, f->open)
    if (each->is_undecided) return true;
  return false;
}

static void end_section(file *f) {
  if (f->out.length > 0)
    GS_PUSH(f->context, f->preprocessor->sections, (gs_section){f->title, f->out.bytes, false});
  f->out = (gs_text){.context = f->context};
}

static void keep_line(file *f, const char *prefix, const char *rest) {
  gs_text_add(&f->out, prefix);
  gs_text_add_bytes(&f->out, rest, (size_t)(gs_c_directive_end(rest) - rest));
  gs_text_add(&f->out, "\n");
}

static void enter_branch(file *f, gs_c_token keyword) {
  conditional *c = &GS_LAST(f->open);
  if (c->is_undecided) {
    keep_line(f, "#", keyword.start);
    return;
  }
  gs_verdict verdict = GS_FAILS;
  if (!c->is_finished)
    verdict = gs_c_is(keyword, "else") ? GS_HOLDS
                                       : gs_decide_condition(&f->preprocessor->macros, keyword,
                                                             f->preprocessor->is_cuda);
  c->is_skipping = verdict == GS_FAILS;
  c->is_finished |= verdict == GS_HOLDS;
  c->is_undecided = verdict == GS_UNDECIDED;
  if (c->is_undecided)
    keep_line(f, "#", gs_c_is(keyword, "elif") ? keyword.end - 2 : keyword.start);
}

static void include(file *f, gs_c_token quoted) {
  const char *path = gs_copy(f->context, quoted.start + 1, gs_c_length(quoted) - 2);
  if (is_uncertain(f))
    gs_throw_internal(f->context, "%s is included under a condition of the compiler's", path);
  end_section(f);
  gs_include_template(f->preprocessor, path);
}

static void obey(file *f, gs_c_token keyword) {
  gs_c_token first = gs_c_token_at(keyword.end);
  if (gs_c_starts_with(keyword, "if")) {
    conditional opened = {.is_finished = is_skipping(f)};
    GS_PUSH(f->context, f->open, opened);
    enter_branch(f, keyword);
  } else if (gs_c_starts_with(keyword, "el") || gs_c_is(keyword, "endif")) {
    if (f->open.count == 0) gs_throw_internal(f->context, "a template lacks an #if");
    if (!gs_c_is(keyword, "endif"))
      enter_branch(f, keyword);
    else if (f->open.items[--f->open.count].is_undecided)
      keep_line(f, "#", keyword.start);
  } else if (is_skipping(f)) {
    return;
  } else if (gs_c_is(keyword, "include") && first.kind == GS_C_LITERAL) {
    include(f, first);
  } else {
    if (gs_c_is(keyword, "define"))
      gs_define_macro(&f->preprocessor->macros, first, is_uncertain(f));
    if (gs_c_is(keyword, "undef")) gs_undefine_macro(&f->preprocessor->macros, first);
    keep_line(f, "#", keyword.start);
  }
}

static const char *next_directive(const char *text) {
  while (*text && *text != '#') {
    text = strchrnul(text, '\n');
    text += *text != '\0';
  }
  return text;
}

void gs_preprocess(gs_preprocessor *preprocessor, const char *title, const char *code) {
  gs_context *context = preprocessor->macros.context;
  file f = {preprocessor, context, title, .out.context = context};
  while (*code) {
    const char *directive = next_directive(code);
    if (!is_skipping(&f)) gs_expand_macros(&preprocessor->macros, &f.out, code, directive);
    if (!*directive) break;
    obey(&f, gs_c_token_at(directive + 1));
    code = gs_c_directive_end(directive);
    code += *code != '\0';
  }
  if (f.open.count > 0) gs_throw_internal(context, "a template lacks an #endif");
  end_section(&f);
}

static const char *first_sentence(gs_context *context, const char *comment) {
  size_t length = 0;
  while (comment[length] && !(comment[length] == '.' && strchr(" \n", comment[length + 1])))
    length++;
  return gs_copy(context, comment, length + 1);
}

void gs_include_template(gs_preprocessor *preprocessor, const char *path) {
  gs_context *context = preprocessor->macros.context;
  const gs_embedded_file *template = gs_embedded_find(path);
  if (!template) gs_throw_internal(context, "there is no template %s", path);
  if (gs_map_get(&preprocessor->included, (uintptr_t) template)) return;
  gs_map_put(context, &preprocessor->included, (uintptr_t) template, preprocessor);
  gs_preprocess(preprocessor, first_sentence(context, template->text),
                gs_c_code_at(template->text).start);
}
