// How templates are specialised, trimmed to what a kernel uses, and arranged around the model.
#include "codegen/emit/arrange.h"
#include "tests/unit/check.h"

#define CHECK_LACKS(text, part) CHECK_THAT(!strstr(text, part), "\"%s\" has \"%s\"", text, part)
#define CHECK_ORDER(text, first, second)                                                           \
  CHECK_THAT(strstr(text, first) && strstr(strstr(text, first), second),                           \
             "\"%s\" does not have \"%s\" after \"%s\"", text, second, first)

// What becomes of `code`, without the lines of `macros`.
static const char *preprocessed(gs_context *context, const char *macros, const char *code) {
  gs_preprocessor preprocessor = {.macros.context = context, .is_cuda = true};
  gs_preprocess(&preprocessor, NULL, macros);
  int before = preprocessor.sections.count;
  gs_preprocess(&preprocessor, NULL, code);
  return preprocessor.sections.count > before ? GS_LAST(preprocessor.sections).code : "";
}

static void check_condition(gs_context *context, const char *condition, const char *expected) {
  const char *code = gs_format(context, "#%s\nyes\n#else\nno\n#endif\n", condition);
  const char *result = preprocessed(context, "#define GS_FOUR 4\n#define GS_ZERO 0\n", code);
  CHECK_STRING(result, expected ? gs_format(context, "%s\n", expected) : code);
}

static void own_conditions_are_decided_and_others_stay(gs_context *context) {
  check_condition(context, "if GS_FOUR > 1 && GS_FOUR <= 4", "yes");
  check_condition(context, "if GS_ZERO || !GS_FOUR", "no");
  check_condition(context, "if 1 || GS_ZERO && GS_ZERO", "yes");
  check_condition(context, "if (1 || GS_ZERO) && GS_ZERO", "no");
  check_condition(context, "if 1 + GS_FOUR * 2 == 9 // a comment", "yes");
  check_condition(context, "ifdef GS_ZERO", "yes");
  check_condition(context, "ifndef GS_NEVER_SET", "yes");
  check_condition(context, "if GS_NEVER_SET", "no");
  check_condition(context, "ifdef __CUDACC__", "yes");
  check_condition(context, "if GS_ZERO && \\\n    __CUDA_ARCH__ >= 800", "no");
  check_condition(context, "if GS_FOUR && __CUDA_ARCH__ >= 800", NULL);
  check_condition(context, "ifndef __AVX__", NULL);
  check_condition(context, "if GS_FOUR - 4", NULL);
}

static void conditions_nest_and_chain(gs_context *context) {
  CHECK_STRING(preprocessed(context, "",
                            "#if 0\n#if 1\na\n#else\nb\n#endif\n#elif 1\nc\n#elif 1\nd\n#endif\n"),
               "c\n");
  CHECK_STRING(preprocessed(context, "", "#if 0\na\n#elif __AVX__\nb\n#else\nc\n#endif\n"),
               "#if __AVX__\nb\n#else\nc\n#endif\n");
  const char *on_own_macro = "#if GS_BYTES == 32\na\n#endif\n";
  CHECK_STRING(preprocessed(context, "#ifdef __AVX__\n#define GS_BYTES 32\n#endif\n", on_own_macro),
               on_own_macro);
}

static void macros_that_write_code_are_expanded(gs_context *context) {
  const char *macros = "#define GS_SIZE 4\n"
                       "#define GS_TWICE(x) (2 * (x))\n"
                       "#define GS_KIND gs_fast\n"
                       "#define GS_JOIN_NOW(a, b) a##b\n"
                       "#define GS_JOIN(a, b) GS_JOIN_NOW(a, b)\n"
                       "#define GS_BOTH(X) X(a, f(1, 2), 0) \\\n  X(b, , 0)\n"
                       "#define GS_NONE(X)\n"
                       "#define GS_USE(name, value, ...) \\\n  if (name##_on) \\\n    g(value);\n";
  const char *plain = "GS_TWICE(GS_SIZE) \"GS_KIND\" // GS_KIND\n";
  CHECK_STRING(preprocessed(context, macros, plain), plain);
  CHECK_STRING(preprocessed(context, macros, "GS_JOIN(GS_KIND, _next)(t);\n"),
               "gs_fast_next(t);\n");
  CHECK_STRING(preprocessed(context, macros, "{\n  GS_NONE(GS_USE)\n  GS_BOTH(GS_USE)\n}\n"),
               "{\n  if (a_on)\n    g(f(1, 2));\n  if (b_on)\n    g();\n}\n");
}

static const char *arranged(gs_context *context, const char *helpers, const char *model,
                            const char *late_type) {
  const char *kernel = "extern void kernel(thread *t) {\n  sample(t);\n}\n";
  gs_section sections[] = {
      {"// helpers", helpers, false}, {"// model", model, true}, {"// kernel", kernel, false}};
  gs_text out = {.context = context};
  gs_arrange(&out, (gs_sections){sections, GS_COUNT(sections), GS_COUNT(sections)}, late_type);
  return gs_text_string(&out);
}

static void only_what_the_kernel_reaches_stays(gs_context *context) {
  const char *text = arranged(context,
                              "#include <math.h>\n"
                              "#define GS_FN static\n"
                              "#define GS_ALIGNED __attribute__((aligned(8)))\n"
                              "#define GS_SPARE 1\n"
                              "enum { FIRST, SECOND = 2 };\n"
                              "enum { UNNAMED };\n"
                              "typedef struct { int unread; } pair GS_ALIGNED;\n"
                              "const int low = 1, high = 2;\n"
                              "GS_FN int inner(pair p) { return SECOND + high; }\n"
                              "GS_FN int outer(pair p) { return inner(p); }\n"
                              "GS_FN int caller(pair p) { return outer(p); }\n"
                              "GS_FN int quoted(void) { return quoted(); }\n"
                              "#ifdef __AVX__\nint wide(void) { return 8; }\n"
                              "#else\nint wide(void) { return 1; }\n#endif\n"
                              "#ifdef __SSE__\nint narrow(void) { return 4; }\n#endif\n",
                              "void sample(thread *t) {\n  // quoted() { \"\n"
                              "  outer(wide());\n}\n",
                              NULL);
  static const char *const kept[] = {
      "<math.h>",  "#define GS_ALIGNED", "FIRST", "unread", "low = 1", "return SECOND", "return 8;",
      "return 1;", "// quoted() { \"\n"};
  static const char *const dropped[] = {"GS_SPARE", "UNNAMED", "caller", "int quoted", "__SSE__"};
  for (int i = 0; i < GS_COUNT(kept); i++) CHECK_CONTAINS(text, kept[i]);
  for (int i = 0; i < GS_COUNT(dropped); i++) CHECK_LACKS(text, dropped[i]);
  CHECK_ORDER(text, "} pair", "GS_FN int outer(pair p);");
  CHECK_ORDER(text, "GS_FN int outer(pair p);", "// model");
  CHECK_ORDER(text, "// model", "enum { FIRST");
  CHECK_ORDER(text, "// model", "return inner(p);");
}

static void a_class_keeps_the_members_that_are_named(gs_context *context) {
  const char *text =
      arranged(context,
               "int for_add(void) { return 1; }\n"
               "int for_merge(void) { return 2; }\n"
               "template <class P, class Q>\n"
               "struct cells : base<P> {\n"
               "  int held;\n"
               "  int own() { return for_add(); }\n"
               "  void add() { held += own(); }\n"
               "  void merge() { for_merge(); }\n"
               "};\n"
               "struct other {\n  void add() {}\n};\n",
               "void sample(thread *t) {\n  int merge;\n  cells<a, b>().add();\n}\n", NULL);
  CHECK_ORDER(text, "int held;\n  int own()", "void add() { held += own(); }\n};");
  CHECK_CONTAINS(text, "return 1;");
  CHECK_LACKS(text, "for_merge");
  CHECK_LACKS(text, "other");
}

static void a_late_type_and_its_functions_follow_the_model(gs_context *context) {
  const char *text = arranged(context,
                              "typedef struct { int row; } thread;\n"
                              "int draw(thread *t) { return t->row; }\n"
                              "int add(int a) { return a; }\n",
                              "void sample(thread *t) {\n  add(draw(t));\n}\n", "thread");
  CHECK_ORDER(text, "int add(int a);", "template <class thread>\nvoid sample(");
  CHECK_ORDER(text, "void sample(", "} thread;");
  CHECK_LACKS(text, "int draw(thread *t);");
}

static void run_all(void *context) {
  own_conditions_are_decided_and_others_stay(context);
  conditions_nest_and_chain(context);
  macros_that_write_code_are_expanded(context);
  only_what_the_kernel_reaches_stays(context);
  a_class_keeps_the_members_that_are_named(context);
  a_late_type_and_its_functions_follow_the_model(context);
}

int main(void) {
  gs_context context = {0};
  CHECK_THAT(gs_protect(&context, run_all, &context), "%s", context.error);
  gs_context_free(&context);
  return 0;
}
