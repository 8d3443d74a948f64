// Growable lists in a context's arena. A zeroed list is empty.
#ifndef GS_SUPPORT_LIST_H
#define GS_SUPPORT_LIST_H

#include "support/context.h"

#define GS_LIST(type)                                                                              \
  struct {                                                                                         \
    type *items;                                                                                   \
    int count, capacity;                                                                           \
  }

// `item` must not itself push onto `list`.
#define GS_PUSH(context, list, ...)                                                                \
  ((list).items = gs_list_reserve(context, (list).items, (list).count, &(list).capacity,           \
                                  sizeof *(list).items),                                           \
   (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

// `item` points at each element in turn. The list must not grow meanwhile.
#define GS_EACH(item, list)                                                                        \
  for (__typeof__(&*(list).items) item = (list).items;                                             \
       (list).count > 0 && item < (list).items + (list).count; item++)

#define GS_LAST(list) ((list).items[(list).count - 1])

void *gs_list_grow(gs_context *context, void *items, int count, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

// Returns storage with room for one more item.
__attribute__((returns_nonnull)) static inline void *
gs_list_reserve(gs_context *context, void *items, int count, int *capacity, size_t item_size) {
  return count < *capacity ? items : gs_list_grow(context, items, count, capacity, item_size);
}

#endif
