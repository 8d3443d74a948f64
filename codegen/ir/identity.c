#include "codegen/ir/identity.h"

#include "support/text.h"

#include <inttypes.h>
#include <string.h>
#define XXH_STATIC_LINKING_ONLY // for the size of its state
#include <xxhash.h>

typedef struct digest {
  XXH3_state_t state;
} digest;

static void add(digest *d, int64_t word) {
  XXH3_128bits_update(&d->state, &word, sizeof word);
}

static void add_value(digest *d, const gs_node *node) {
  int64_t bits;
  memcpy(&bits, &node->number, sizeof bits);
  const int64_t words[] = {node->op,
                           node->type,
                           node->slot,
                           node->element,
                           node->integer,
                           bits,
                           gs_has_flag(node, GS_IS_LEAF) ? 0 : node->id};
  XXH3_128bits_update(&d->state, words, sizeof words);
}

static void add_node(gs_node *node, void *d) {
  add_value(d, node);
  add(d, node->target ? node->target->id : 0);
  for (int i = 0; i < gs_own_operand_count(node); i++) add_value(d, gs_operand(node, i));
  GS_EACH(joined, node->joined) add_value(d, *joined);
}

static void add_reducer(digest *d, const gs_ir_reducer *reducer) {
  const int64_t words[] = {reducer->kind, reducer->cells, reducer->batches,
                           reducer->is_per_segment};
  for (int i = 0; i < GS_COUNT(words); i++) add(d, words[i]);
  GS_EACH(field, reducer->fields)
    if (field->identity) add_value(d, field->identity);
  gs_ir_walk_operator(reducer, add_node, d);
}

const char *gs_program_identity(gs_program *program) {
  digest d = {0};
  XXH3_128bits_reset(&d.state);
  const int64_t words[] = {program->real, program->fast_math, program->uniform_bits,
                           program->has_segments, program->lanes};
  for (int i = 0; i < GS_COUNT(words); i++) add(&d, words[i]);
  for (const char *letter = program->generator; *letter; letter++) add(&d, *letter);
  add(&d, program->philox_rounds);
  gs_ir_walk(program->body, add_node, &d);
  GS_EACH(table, program->tables)
    GS_EACH(value, table->values) add_value(&d, *value);
  GS_EACH(reducer, program->reducers) add_reducer(&d, reducer);
  XXH128_hash_t hash = XXH3_128bits_digest(&d.state);
  return gs_format(program->context, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}
