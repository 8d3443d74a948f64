#include "codegen/ir/twins.h"

enum { FEWEST_BUCKETS = 256 };

// A conversion's slot is only the site of its check.
static int slot_of(const gs_node *node) {
  return node->op == GS_OP_TO_INT ? 0 : node->slot;
}

static const gs_node *sorted_operand(const gs_node *node, int index) {
  bool is_swapped =
      gs_has_flag(node, GS_COMMUTES) && gs_operand(node, 0)->id > gs_operand(node, 1)->id;
  return gs_operand(node, is_swapped ? 1 - index : index);
}

static uint32_t hash_of(const gs_node *node) {
  uint64_t sum = (uint64_t)slot_of(node) << 24 | node->element << 16 | node->type << 8 | node->op;
  for (int i = 0; i < node->operands.count; i++)
    sum = sum * 0x9E3779B97F4A7C15U + (uint64_t)sorted_operand(node, i)->id;
  return (uint32_t)(sum * 0x9E3779B97F4A7C15U >> 32);
}

static bool are_twins(const gs_node *a, const gs_node *b) {
  if (a->op != b->op || a->type != b->type || slot_of(a) != slot_of(b) || a->element != b->element)
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (sorted_operand(a, i) != sorted_operand(b, i)) return false;
  return true;
}

static int *bucket_of(const gs_twins *twins, uint32_t hash) {
  return &twins->buckets[(uint64_t)hash * twins->bucket_count >> 32];
}

static void link_last(gs_twins *twins) {
  int *bucket = bucket_of(twins, GS_LAST(twins->entries).hash);
  GS_LAST(twins->entries).previous = *bucket;
  *bucket = twins->entries.count;
}

void gs_reserve_twins(gs_twins *twins, int count) {
  gs_twins larger = {twins->arena, .bucket_count = 2 * (uint32_t)count + FEWEST_BUCKETS};
  larger.buckets = GS_NEW_ARRAY(larger.arena, int, larger.bucket_count);
  larger.entries.capacity = (int)larger.bucket_count / 2;
  larger.entries.items = GS_NEW_ARRAY(larger.arena, gs_twin_entry, larger.entries.capacity);
  GS_EACH(entry, twins->entries) {
    GS_PUSH(larger.arena, larger.entries, *entry);
    link_last(&larger);
  }
  *twins = larger;
}

gs_node *gs_find_twin(const gs_twins *twins, const gs_node *node) {
  if (twins->entries.count == 0) return NULL;
  uint32_t hash = hash_of(node);
  for (int at = *bucket_of(twins, hash); at; at = twins->entries.items[at - 1].previous) {
    const gs_twin_entry *entry = &twins->entries.items[at - 1];
    if (entry->hash == hash && are_twins(entry->node, node)) return entry->node;
  }
  return NULL;
}

void gs_add_twin(gs_twins *twins, gs_node *node) {
  if (twins->entries.count == twins->entries.capacity)
    gs_reserve_twins(twins, 2 * twins->entries.count);
  GS_PUSH(twins->arena, twins->entries, (gs_twin_entry){node, hash_of(node), 0});
  link_last(twins);
}

void gs_forget_twins(gs_twins *twins, int count) {
  for (; twins->entries.count > count; twins->entries.count--)
    *bucket_of(twins, GS_LAST(twins->entries).hash) = GS_LAST(twins->entries).previous;
}
