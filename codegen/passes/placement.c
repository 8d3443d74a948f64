// Decides where each value lives in the printed code, and what it is called.
#include "codegen/emit/printer.h"

#include <string.h>
#include <xxhash.h>

enum { DEEPEST_INLINING = 5 };

static void define(gs_printer *p, gs_node *value, const gs_node *scope, gs_phase phase) {
  gs_placement *placement = gs_placement_of(p, value);
  placement->scope = scope;
  placement->loop = p->loop;
  placement->phase = phase;
  bool may_inline = gs_has_flag(value, GS_IS_PURE) && !value->name;
  placement->storage = may_inline ? GS_STORAGE_INLINE : GS_STORAGE_LOCAL;
  GS_PUSH(p->context, p->values, value);
}

static void require_storage(gs_placement *placement, gs_storage least) {
  if (placement->storage < least) placement->storage = least;
}

static void use(gs_printer *p, const gs_node *value, const gs_node *user, gs_phase phase) {
  if (gs_has_flag(value, GS_IS_LEAF)) return;
  gs_placement *placement = gs_placement_of(p, value);
  // A loop's values are assigned one by one, so none may be read by an expression further on.
  bool is_simultaneous =
      user->op == GS_OP_JUMP && user->target->op == GS_OP_LOOP && user->operands.count > 1;
  if (placement->uses++ > 0 || placement->loop != p->loop || is_simultaneous ||
      placement->inline_depth >= DEEPEST_INLINING)
    require_storage(placement, GS_STORAGE_LOCAL);
  if (placement->scope && !gs_placement_of(p, placement->scope)->is_open)
    require_storage(placement, GS_STORAGE_HOISTED);
  if (phase == GS_PHASE_FINISH) placement->is_read_at_finish = true;
  if (placement->phase != phase) require_storage(placement, GS_STORAGE_STATE);
  int *depth = &gs_placement_of(p, user)->inline_depth;
  if (placement->storage == GS_STORAGE_INLINE && *depth <= placement->inline_depth)
    *depth = placement->inline_depth + 1;
}

static void survey(gs_printer *p, gs_node *node, const gs_node *scope, gs_phase phase) {
  GS_EACH(operand, node->operands) use(p, *operand, node, node == p->walk ? GS_PHASE_BEGIN : phase);
  GS_EACH(joined, node->joined) define(p, *joined, scope, phase);
  if (node->type != GS_VOID) define(p, node, scope, phase);
  if (!node->body) return;
  gs_placement_of(p, node)->is_open = true;
  const gs_node *outer_loop = p->loop;
  if (node->op == GS_OP_LOOP) p->loop = node;
  GS_IR_EACH(inner, node->body) survey(p, *inner, node, phase);
  p->loop = outer_loop;
  gs_placement_of(p, node)->is_open = false;
}

static void survey_walk(gs_printer *p, gs_node *block) {
  p->walk = block->body->nodes.items[0];
  survey(p, block, NULL, GS_PHASE_STEP);
  GS_EACH(joined, block->joined) require_storage(gs_placement_of(p, *joined), GS_STORAGE_STATE);
  GS_EACH(joined, p->walk->joined) require_storage(gs_placement_of(p, *joined), GS_STORAGE_STATE);
}

static const char *unique_name(gs_printer *p, const gs_node *value) {
  const char *base = gs_identifier(p->context, value->name);
  uint64_t key = XXH3_64bits(base, strlen(base));
  int *count = gs_map_get(&p->name_counts, key);
  if (!count) gs_map_put(p->context, &p->name_counts, key, count = GS_NEW(p->context, int));
  return gs_format(p->context, "%s_%d", base, ++*count);
}

static void name_values(gs_printer *p) {
  int kept = 0;
  GS_EACH(value, p->values) {
    gs_placement *placement = gs_placement_of(p, *value);
    if ((*value)->shares_with) continue;
    if (placement->storage != GS_STORAGE_INLINE) placement->name = unique_name(p, *value);
    p->values.items[kept++] = *value;
  }
  p->values.count = kept;
}

static void share_variables(gs_printer *p, const gs_node *block) {
  GS_EACH(result, block->joined) {
    if (!(*result)->shares_with) continue;
    gs_placement *owner = gs_placement_of(p, (*result)->shares_with);
    owner->is_read_at_finish = true;
    gs_placement_of(p, *result)->name = owner->name;
  }
}

gs_printer gs_printer_for(gs_program *program, const gs_region *region, int walk) {
  gs_printer p = {.program = program,
                  .context = program->context,
                  .placements = GS_NEW_ARRAY(program->scratch, gs_placement, program->node_count)};
  for (int i = 0; i < region->nodes.count; i++) {
    if (i == walk)
      survey_walk(&p, region->nodes.items[i]);
    else
      survey(&p, region->nodes.items[i], NULL,
             walk >= 0 && i > walk ? GS_PHASE_FINISH : GS_PHASE_BEGIN);
  }
  name_values(&p);
  if (walk >= 0) share_variables(&p, region->nodes.items[walk]);
  return p;
}
