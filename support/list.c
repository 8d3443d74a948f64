#include "support/list.h"

#include <string.h>

void *gs_list_reserve(gs_context *context, void *items, int count, int *capacity,
                      size_t item_size) {
  if (count < *capacity) return items;
  *capacity = count < 2 ? 4 : 2 * count;
  void *larger = gs_alloc(context, (size_t)*capacity * item_size);
  if (count > 0) memcpy(larger, items, (size_t)count * item_size);
  return larger;
}
