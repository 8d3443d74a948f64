#include "support/span.h"

#include <string.h>

// How much of a long line is shown on each side of the span, in bytes.
enum { EXCERPT_REACH = 100 };

static bool is_continuation(char byte) {
  return ((unsigned char)byte & 0xC0) == 0x80;
}

static int count_characters(const char *from, const char *to) {
  int count = 0;
  for (; from < to; from++) count += !is_continuation(*from);
  return count;
}

static const char *line_start(gs_span span) {
  const char *start = span.source->text + span.offset;
  while (start > span.source->text && start[-1] != '\n' && start[-1] != '\r') start--;
  return start;
}

static const char *excerpt_start(gs_span span) {
  const char *at = span.source->text + span.offset;
  const char *start = line_start(span);
  if (at - start > EXCERPT_REACH) start = at - EXCERPT_REACH;
  while (start < at && (*start == ' ' || *start == '\t' || is_continuation(*start))) start++;
  return start;
}

int gs_span_column(gs_span span) {
  return 1 + count_characters(line_start(span), span.source->text + span.offset);
}

const char *gs_span_position(gs_context *context, gs_span span) {
  return gs_format(context, "%s:%d:%d", span.source->name, span.line, gs_span_column(span));
}

const char *gs_span_line(gs_context *context, gs_span span) {
  const char *at = span.source->text + span.offset;
  const char *start = excerpt_start(span);
  const char *end = at;
  while (*end && !strchr("\r\n", *end) && (end - at < EXCERPT_REACH || is_continuation(*end)))
    end++;
  char *line = gs_copy(context, start, (size_t)(end - start));
  for (char *c = line; *c; c++)
    if ((unsigned char)*c < ' ') *c = ' ';
  return line;
}

const char *gs_span_excerpt(gs_context *context, gs_span span) {
  int indent = count_characters(excerpt_start(span), span.source->text + span.offset);
  return gs_format(context, "\n%5d | %s\n      | %*s^", span.line, gs_span_line(context, span),
                   indent, "");
}
