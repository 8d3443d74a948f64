#include "codegen/ir/identity.h"

#include "support/text.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

typedef struct digest {
  gs_context *context;
  GS_LIST(int64_t) words;
} digest;

static void add(digest *d, int64_t word) {
  GS_PUSH(d->context, d->words, word);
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
  for (int i = 0; i < GS_COUNT(words); i++) add(d, words[i]);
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
  if (reducer->combine) gs_ir_walk(reducer->combine, add_node, d);
}

const char *gs_program_identity(gs_program *program) {
  digest d = {.context = program->context};
  const int64_t words[] = {program->real, program->fast_math, program->uniform_bits,
                           program->has_segments, program->lanes};
  for (int i = 0; i < GS_COUNT(words); i++) add(&d, words[i]);
  for (const char *letter = program->generator; *letter; letter++) add(&d, *letter);
  gs_ir_walk(program->body, add_node, &d);
  GS_EACH(table, program->tables)
    GS_EACH(value, table->values) add_value(&d, *value);
  GS_EACH(reducer, program->reducers) add_reducer(&d, reducer);
  XXH128_hash_t hash = XXH3_128bits(d.words.items, d.words.count * sizeof *d.words.items);
  return gs_format(d.context, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}
