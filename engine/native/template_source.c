#include "engine/native/template_source.h"

#include "codegen/emit/preprocess.h"
#include "dsl/native/values.h"
#include "support/text.h"

typedef struct source {
  lua_State *L;
  const char *path;
  gs_context context;
} source;

static void push_source(void *data) {
  source *s = data;
  gs_preprocessor preprocessor = {.macros.context = &s->context, .is_cuda = true};
  gs_include_template(&preprocessor, s->path);
  gs_text text = {.context = &s->context};
  GS_EACH(section, preprocessor.sections) gs_text_add(&text, section->code);
  lua_pushstring(s->L, gs_text_string(&text));
}

const char *gs_push_cuda_template(lua_State *L, const char *path) {
  source s = {L, .path = path};
  bool has_source = gs_protect(&s.context, push_source, &s);
  gs_context_free(&s.context);
  if (!has_source) gs_native_fail(L, "out of memory");
  return lua_tostring(L, -1);
}
