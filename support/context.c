#include "support/context.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 64 * 1024 };
static const size_t ARENA_LIMIT = (size_t)4 << 30;

typedef struct gs_arena_page {
  struct gs_arena_page *next;
  size_t used, capacity;
  alignas(max_align_t) char bytes[];
} gs_arena_page;

void gs_context_free(gs_context *context) {
  while (context->pages) {
    gs_arena_page *page = context->pages;
    context->pages = page->next;
    free(page);
  }
  *context = (gs_context){0};
}

bool gs_protect(gs_context *context, void (*body)(void *data), void *data) {
  jmp_buf boundary;
  jmp_buf *outer = context->boundary;
  context->boundary = &boundary;
  if (setjmp(boundary)) {
    context->boundary = outer;
    return false;
  }
  body(data);
  context->boundary = outer;
  return true;
}

void gs_rethrow(gs_context *context) {
  longjmp(*context->boundary, 1);
}

void gs_throw(gs_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  context->error = gs_format_list(context, format, arguments);
  va_end(arguments);
  gs_rethrow(context);
}

void gs_throw_internal(gs_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = gs_format_list(context, format, arguments);
  va_end(arguments);
  gs_throw(context, "internal error in gpusim, please report it with this model: %s", message);
}

static gs_arena_page *add_page(gs_context *context, size_t bytes) {
  size_t capacity = bytes > PAGE_BYTES ? bytes : PAGE_BYTES;
  bool allowed = capacity <= ARENA_LIMIT - context->allocated;
  gs_arena_page *page = allowed ? calloc(1, sizeof *page + capacity) : NULL;
  if (!page) {
    context->error = "the compiler ran out of memory (its limit is 4 GiB): make the model smaller";
    gs_rethrow(context);
  }
  page->capacity = capacity;
  page->next = context->pages;
  context->pages = page;
  context->allocated += capacity;
  return page;
}

void *gs_alloc(gs_context *context, size_t bytes) {
  bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
  gs_arena_page *page = context->pages;
  if (!page || page->capacity - page->used < bytes) page = add_page(context, bytes);
  void *memory = page->bytes + page->used;
  page->used += bytes;
  return memory;
}

void *gs_copy(gs_context *context, const void *bytes, size_t length) {
  void *copy = gs_alloc(context, length + 1);
  if (length > 0) memcpy(copy, bytes, length);
  return copy;
}

char *gs_format_list(gs_context *context, const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
  va_end(measured);
  char *text = gs_alloc(context, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *gs_format(gs_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = gs_format_list(context, format, arguments);
  va_end(arguments);
  return text;
}
