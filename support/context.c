#include "support/context.h"

#include "support/stop.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

enum { PAGE_BYTES = 64 * 1024, HUGE_BYTES = 2 << 20, LARGE_PAGE_BYTES = 16 * HUGE_BYTES };
static const size_t ARENA_LIMIT = (size_t)4 << 30;

typedef struct gs_arena_page {
  struct gs_arena_page *next;
  size_t used, capacity;
  alignas(max_align_t) char bytes[];
} gs_arena_page;

static gs_context *owner_of(gs_context *context) {
  return context->owner ? context->owner : context;
}

static void free_pages(gs_context *arena) {
  while (arena->pages) {
    gs_arena_page *page = arena->pages;
    arena->pages = page->next;
    free(page);
  }
  free(arena->spare);
}

void gs_context_free(gs_context *context) {
  for (gs_context *scratch = context->scratch; scratch; scratch = scratch->scratch)
    free_pages(scratch);
  free_pages(context);
  *context = (gs_context){0};
}

gs_context *gs_new_scratch(gs_context *owner) {
  gs_context *scratch = GS_NEW(owner, gs_context);
  *scratch = (gs_context){.owner = owner, .scratch = owner->scratch};
  owner->scratch = scratch;
  return scratch;
}

gs_level gs_level_of(const gs_context *scratch) {
  return (gs_level){scratch->pages, scratch->pages ? scratch->pages->used : 0};
}

static void empty_to(gs_arena_page *page, size_t used) {
  ASAN_UNPOISON_MEMORY_REGION(page->bytes + used, page->used - used);
  memset(page->bytes + used, 0, page->used - used);
  ASAN_POISON_MEMORY_REGION(page->bytes + used, page->used - used);
  page->used = used;
}

void gs_release(gs_context *scratch, gs_level level) {
  while (scratch->pages != level.page) {
    gs_arena_page *page = scratch->pages;
    scratch->pages = page->next;
    owner_of(scratch)->allocated -= page->capacity;
    scratch->own_bytes -= page->capacity;
    // A large page is worth keeping only if it takes little to empty.
    if (scratch->spare || page->used > PAGE_BYTES) {
      free(page);
    } else {
      empty_to(page, 0);
      scratch->spare = page;
    }
  }
  if (level.page && level.page->used > level.used) empty_to(level.page, level.used);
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

void gs_throw_if_stopped(gs_context *context) {
  if (gs_stop_is_due(context->stop)) gs_throw(context, "the compilation was stopped");
}

void gs_throw_internal(gs_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = gs_format_list(context, format, arguments);
  va_end(arguments);
  gs_throw(context, "internal error in gpusim, please report it with this model: %s", message);
}

// A large kernel's passes would otherwise spend much of their time on page faults and TLB misses.
static void prefer_huge_pages(char *bytes, size_t length) {
  size_t skipped = -(uintptr_t)bytes % HUGE_BYTES;
  if (length >= skipped + HUGE_BYTES)
    madvise(bytes + skipped, (length - skipped) / HUGE_BYTES * HUGE_BYTES, MADV_HUGEPAGE);
}

static gs_arena_page *add_page(gs_context *arena, size_t bytes) {
  gs_context *context = owner_of(arena);
  size_t usual = arena->own_bytes > LARGE_PAGE_BYTES ? LARGE_PAGE_BYTES : PAGE_BYTES;
  size_t capacity = bytes > usual ? bytes : usual;
  gs_arena_page *page = NULL;
  if (arena->spare && arena->spare->capacity >= bytes) {
    page = arena->spare;
    capacity = page->capacity;
    arena->spare = NULL;
  } else if (capacity <= ARENA_LIMIT && context->allocated <= ARENA_LIMIT - capacity) {
    page = calloc(1, sizeof *page + capacity);
    if (page) prefer_huge_pages(page->bytes, capacity);
  }
  if (!page) {
    context->error = "the compiler ran out of memory (its limit is 4 GiB): make the model smaller";
    gs_rethrow(context);
  }
  page->capacity = capacity;
  page->next = arena->pages;
  arena->pages = page;
  context->allocated += capacity;
  arena->own_bytes += capacity;
  return page;
}

void *gs_alloc(gs_context *context, size_t bytes) {
  // A type's size is a multiple of its alignment.
  size_t mask = (bytes % alignof(max_align_t) ? sizeof(uint64_t) : alignof(max_align_t)) - 1;
  gs_arena_page *page = context->pages;
  size_t start = page ? (page->used + mask) & ~mask : 0;
  if (!page || start > page->capacity || page->capacity - start < bytes) {
    page = add_page(context, bytes);
    start = 0;
  }
  page->used = start + bytes;
  ASAN_UNPOISON_MEMORY_REGION(page->bytes + start, bytes);
  return page->bytes + start;
}

void *gs_copy(gs_context *context, const void *bytes, size_t length) {
  void *copy = gs_alloc(context, length + 1);
  if (length > 0) memcpy(copy, bytes, length);
  return copy;
}

char *gs_format_list(gs_context *context, const char *format, va_list arguments) {
  char start[256];
  va_list measured;
  va_copy(measured, arguments);
  size_t length = (size_t)vsnprintf(start, sizeof start, format, measured);
  va_end(measured);
  if (length < sizeof start) return gs_copy(context, start, length);
  char *text = gs_alloc(context, length + 1);
  vsnprintf(text, length + 1, format, arguments);
  return text;
}

char *gs_format(gs_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = gs_format_list(context, format, arguments);
  va_end(arguments);
  return text;
}
