// Parses strings for the tests of the lexer and the parser.
#ifndef GS_TESTS_UNIT_SYNTAX_CHECK_H
#define GS_TESTS_UNIT_SYNTAX_CHECK_H

#include "dsl/syntax/parser.h"
#include "tests/unit/check.h"

typedef struct parse_job {
  gs_context *context;
  const gs_source *source;
  const gs_function *tree;
} parse_job;

static inline void run_parse_job(void *data) {
  parse_job *job = data;
  job->tree = gs_parse(job->context, job->source);
}

// NULL if the text is rejected, with the message in `context->error`.
static inline const gs_function *try_parse(gs_context *context, const char *text, size_t length) {
  gs_source source = {.name = "t.lua", .text = text, .length = length};
  parse_job job = {context, NULL, NULL};
  job.source = gs_copy(context, &source, sizeof source);
  gs_protect(context, run_parse_job, &job);
  return job.tree;
}

static inline const gs_function *parse(gs_context *context, const char *text) {
  const gs_function *tree = try_parse(context, text, strlen(text));
  CHECK_THAT(tree, "%s", context->error);
  return tree;
}

#endif
