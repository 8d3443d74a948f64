// Scratch arenas: what is released comes back zeroed, and what is older stays.
#include "support/context.h"
#include "tests/unit/check.h"

#include <string.h>

static bool is_filled(const char *bytes, size_t length, char value) {
  for (size_t i = 0; i < length; i++)
    if (bytes[i] != value) return false;
  return true;
}

int main(void) {
  gs_context context = {0};
  gs_context *scratch = gs_new_scratch(&context);
  char *kept = memset(gs_alloc(scratch, 100), 1, 100);
  size_t allocated = context.allocated;
  gs_level level = gs_level_of(scratch);
  for (int round = 0; round < 3; round++) {
    for (size_t length = 1; length < 3000000; length = 3 * length + 1) {
      char *bytes = gs_alloc(scratch, length);
      CHECK(is_filled(bytes, length, 0));
      memset(bytes, 2, length);
    }
    CHECK(context.allocated > allocated + 1000000);
    gs_release(scratch, level);
    CHECK(context.allocated == allocated && is_filled(kept, 100, 1));
  }
  gs_context_free(&context);
  return 0;
}
