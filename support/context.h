// The arena and error boundary of one compile. Everything allocated here is freed at once, except
// in a scratch arena, which gives memory back in the reverse order of its allocation.
#ifndef GS_SUPPORT_CONTEXT_H
#define GS_SUPPORT_CONTEXT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define GS_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

// A zeroed context is ready for use.
typedef struct gs_context {
  struct gs_arena_page *pages;
  struct gs_arena_page *spare; // emptied, and kept for the next need
  struct gs_context *owner;    // of a scratch arena
  struct gs_context *scratch;  // links an owner's scratch arenas
  size_t own_bytes;
  size_t allocated;     // by it and those together
  struct gs_stop *stop; // if not NULL, the work ends when that is due
  jmp_buf *boundary;
  const char *error; // what was last thrown
} gs_context;

// How full an arena is. A zeroed level is that of an empty one.
typedef struct gs_level {
  struct gs_arena_page *page;
  size_t used;
} gs_level;

void gs_context_free(gs_context *context);

// An arena that serves only to allocate from. It shares its owner's limit, and is freed with it.
gs_context *gs_new_scratch(gs_context *owner);
gs_level gs_level_of(const gs_context *scratch);
// Frees all that was allocated since the arena had that level.
void gs_release(gs_context *scratch, gs_level level);

// Runs `body`. Returns false if it threw, with the message in `context->error`.
bool gs_protect(gs_context *context, void (*body)(void *data), void *data);
_Noreturn void gs_throw(gs_context *context, const char *format, ...) GS_PRINTF(2);
void gs_throw_if_stopped(gs_context *context);
_Noreturn void gs_rethrow(gs_context *context);
// For faults of gpusim itself, as opposed to faults in a model.
_Noreturn void gs_throw_internal(gs_context *context, const char *format, ...) GS_PRINTF(2);

// Zeroed memory. Throws when there is none left.
void *gs_alloc(gs_context *context, size_t bytes) __attribute__((returns_nonnull));
#define GS_NEW(context, type) ((type *)gs_alloc(context, sizeof(type)))
#define GS_NEW_ARRAY(context, type, count)                                                         \
  ((type *)gs_alloc(context, sizeof(type) * (size_t)(count)))

// The copy is followed by a zero byte, and aligned for pointers and 64-bit numbers.
void *gs_copy(gs_context *context, const void *bytes, size_t length);
char *gs_format(gs_context *context, const char *format, ...) GS_PRINTF(2);
char *gs_format_list(gs_context *context, const char *format, va_list arguments);

#endif
