// Writes the default generator's words for a test suite: words ORDER | RNG_test stdin32.
// Build it with `cc -O2 -I. bench/plain/words.c`.
#define GS_PHILOX_ROUNDS 7
#include "templates/common/philox.h"

#include <stdio.h>
#include <string.h>

enum { BLOCKS_AT_ONCE = 1 << 12 };

typedef enum order { SAMPLES, FIRST_WORDS, ONE_SAMPLE, STREAMS, SEEDS, ORDER_COUNT } order;
static const char *const NAMES[] = {"samples", "first-words", "one-sample", "streams", "seeds"};

static gs_words block_at(order chosen, u64 i) {
  gs_key key = gs_make_key(chosen == SEEDS ? i % 1024 : 0, chosen == STREAMS ? i % 1024 : 0);
  switch (chosen) {
  case SAMPLES: return gs_philox_block(&key, i / 2, i % 2);
  case ONE_SAMPLE: return gs_philox_block(&key, i >> 32, (u32)i);
  case FIRST_WORDS:
    return (gs_words){gs_philox_block(&key, 4 * i, 0).x, gs_philox_block(&key, 4 * i + 1, 0).x,
                      gs_philox_block(&key, 4 * i + 2, 0).x, gs_philox_block(&key, 4 * i + 3, 0).x};
  default: return gs_philox_block(&key, i / 1024, 0);
  }
}

int main(int count, char **words) {
  order chosen = 0;
  while (count == 2 && chosen < ORDER_COUNT && strcmp(words[1], NAMES[chosen]) != 0) chosen++;
  if (count != 2 || chosen == ORDER_COUNT) {
    fputs("usage: words samples|first-words|one-sample|streams|seeds\n", stderr);
    return 2;
  }
  static gs_words blocks[BLOCKS_AT_ONCE];
  for (u64 next = 0;;) {
    for (int i = 0; i < BLOCKS_AT_ONCE; i++) blocks[i] = block_at(chosen, next++);
    if (fwrite(blocks, sizeof blocks, 1, stdout) != 1) return 0;
  }
}
