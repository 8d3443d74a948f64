#include "dsl/host/errors.h"

#include "dsl/host/chunks.h"
#include "support/text.h"

#include <lauxlib.h>
#include <string.h>

enum {
  // Each level costs time in proportion to its number, so the middle of a deep stack is skipped.
  INNER_LEVELS = 64,
  OUTER_LEVELS = 16,
  MAX_CALLERS = 8,
};

typedef struct user_frame {
  gs_span span;
  char short_name[LUA_IDSIZE];
} user_frame;

typedef struct report {
  gs_context context;
  user_frame frames[INNER_LEVELS + OUTER_LEVELS]; // innermost first
  int frame_count;
  const char *message;
  gs_span origin; // has no source until it is known
  const char *text;
} report;

static bool has_field(lua_State *L, int index, const char *name) {
  lua_pushstring(L, name);
  bool is_present = lua_rawget(L, index) != LUA_TNIL;
  lua_pop(L, 1);
  return is_present;
}

static int stack_depth(lua_State *L) {
  lua_Debug frame;
  int present = 0, absent = 1;
  for (; lua_getstack(L, absent, &frame); absent *= 2) present = absent;
  while (absent - present > 1) {
    int middle = present + (absent - present) / 2;
    *(lua_getstack(L, middle, &frame) ? &present : &absent) = middle;
  }
  return absent;
}

static void collect_frames(lua_State *L, report *error) {
  int first_outer = stack_depth(L) - OUTER_LEVELS;
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame); level++) {
    gs_span span;
    if (gs_chunks_find_frame(L, &frame, &span) && !gs_is_library(span.source)) {
      user_frame *user = &error->frames[error->frame_count++];
      user->span = span;
      memcpy(user->short_name, frame.short_src, sizeof user->short_name);
    }
    if (level + 1 == INNER_LEVELS && first_outer > INNER_LEVELS) level = first_outer - 1;
  }
}

// A shortened name can fit several chunks, so the running ones are tried first.
static const char *find_prefix(lua_State *L, const report *error, gs_span *span) {
  for (int i = 0; i < error->frame_count; i++) {
    int line;
    const char *rest = gs_chunks_skip_prefix(error->message, error->frames[i].short_name, &line);
    *span = error->frames[i].span;
    if (rest && line == span->line) return rest;
  }
  return gs_chunks_find_prefix(L, error->message, span);
}

// Each rethrow adds a prefix in front, so the last one is the origin.
static void strip_prefixes(lua_State *L, report *error) {
  gs_span span;
  for (const char *rest; (rest = find_prefix(L, error, &span));) {
    error->message = rest;
    if (!gs_is_library(span.source)) error->origin = span;
  }
}

// What follows ":123", or NULL.
static const char *skip_number(const char *text) {
  size_t digits = text && *text == ':' ? strspn(text + 1, "0123456789") : 0;
  return digits ? text + 1 + digits : NULL;
}

// Whether it starts with "name:line:column: ". Prose before a time of day must not pass for a
// name, so one with spaces or only digits needs an excerpt to vouch for it.
static bool is_located(const char *message) {
  const char *end = strstr(message, ": ");
  if (!end || end > message + strcspn(message, "\n")) return false;
  for (const char *colon = message + 1; colon < end; colon++) {
    if (skip_number(skip_number(colon)) != end) continue;
    bool is_plain_name =
        message + strcspn(message, " ") > colon && message + strspn(message, "0123456789") < colon;
    return is_plain_name || strstr(end, "\n      | ");
  }
  return false;
}

static bool same_line(gs_span a, gs_span b) {
  return a.source == b.source && a.line == b.line;
}

static void add_callers(gs_text *text, const report *error) {
  int first = 0;
  while (first < error->frame_count && !same_line(error->frames[first].span, error->origin))
    first++;
  if (first == error->frame_count) first = 0; // the origin's frame is gone: this is a rethrow

  gs_span callee = error->origin;
  for (int i = first, shown = 0; i < error->frame_count; i++) {
    gs_span caller = error->frames[i].span;
    if (same_line(caller, callee)) continue;
    if (shown++ == MAX_CALLERS) {
      gs_text_add(text, "\n  ...");
      return;
    }
    gs_text_format(text, "\n  called from %s", gs_span_position(text->context, caller));
    callee = caller;
  }
}

static void write_report(void *data) {
  report *error = data;
  gs_context *context = &error->context;
  bool is_overflow = strcmp(error->message, "stack overflow") == 0 ||
                     strcmp(error->message, "C stack overflow") == 0;
  gs_text text = {.context = context};
  gs_text_format(&text, "%s: %s%s%s", gs_span_position(context, error->origin), error->message,
                 is_overflow ? ": is there a recursion that never ends?" : "",
                 gs_span_excerpt(context, error->origin));
  add_callers(&text, error);
  error->text = gs_text_string(&text);
}

int gs_errors_locate(lua_State *L) {
  lua_settop(L, 1);
  if (lua_istable(L, 1) && (has_field(L, 1, "usage") || has_field(L, 1, "message"))) return 1;

  report error = {.message = luaL_tolstring(L, 1, NULL)};
  collect_frames(L, &error);
  strip_prefixes(L, &error);
  if (!error.origin.source && error.frame_count > 0) error.origin = error.frames[0].span;
  bool is_written = error.origin.source && !is_located(error.message) &&
                    gs_protect(&error.context, write_report, &error);
  lua_pushstring(L, is_written ? error.text : error.message);
  gs_context_free(&error.context);
  return 1;
}
