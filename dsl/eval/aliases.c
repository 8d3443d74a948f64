// Which tables the copies that a join makes may stand for, and which copies may be the same table.
#include "dsl/eval/join.h"

typedef struct finder {
  gs_join *join;
  gs_context *scratch;
  gs_map *copies; // for each edge: from a table to the shapes so far that copy it there
  gs_map linked;  // from a table or shape to the latest shape that it was linked to
} finder;

static bool is_new_link(finder *f, gs_shape *shape, const void *other) {
  if (gs_map_get(&f->linked, (uintptr_t)other) == shape) return false;
  gs_map_put(f->scratch, &f->linked, (uintptr_t)other, shape);
  return true;
}

static void link_to(finder *f, gs_shape *shape, int edge, gs_table *table) {
  gs_join *join = f->join;
  join->ev->steps++;
  gs_spend(join->ev);
  if (is_new_link(f, shape, table) && gs_exists_on_all_edges(join, &table->metatable)) {
    GS_PUSH(f->scratch, shape->aliases, table);
    join->alias_count++;
  }
  const gs_shapes *others = gs_map_get(&f->copies[edge], (uintptr_t)table);
  if (!others) return;
  join->ev->steps += others->count;
  GS_EACH(other, *others) {
    if (*other == shape || !is_new_link(f, shape, *other)) continue;
    GS_PUSH(f->scratch, shape->twins, *other);
    join->alias_count++;
  }
}

static void note_copy(finder *f, gs_shape *shape, int edge, const gs_table *table) {
  gs_shapes *copies = gs_map_get(&f->copies[edge], (uintptr_t)table);
  if (!copies) copies = GS_NEW(f->scratch, gs_shapes);
  if (copies->count == 0 || GS_LAST(*copies) != shape) GS_PUSH(f->scratch, *copies, shape);
  gs_map_put(f->scratch, &f->copies[edge], (uintptr_t)table, copies);
}

void gs_find_aliases(gs_join *join) {
  gs_context *scratch = join->ev->scratch;
  finder f = {join, scratch, .copies = GS_NEW_ARRAY(scratch, gs_map, join->edges.count)};
  GS_EACH(shape, join->tables)
    for (int e = 0; e < join->edges.count; e++) {
      gs_values sources = gs_leaves(join->ev, (*shape)->sources[e]);
      GS_EACH(source, sources) {
        if (source->kind != GS_TABLE) continue;
        link_to(&f, *shape, e, source->table);
        GS_EACH(alias, source->table->aliases) link_to(&f, *shape, e, *alias);
        note_copy(&f, *shape, e, source->table);
      }
    }
}
