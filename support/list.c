#include "support/list.h"

#include <string.h>

void *gs_list_grow(gs_context *context, void *items, int count, int *capacity, size_t item_size) {
  *capacity = count < 2 ? 2 : 2 * count;
  void *larger = gs_alloc(context, (size_t)*capacity * item_size);
  if (count > 0) memcpy(larger, items, (size_t)count * item_size);
  return larger;
}
