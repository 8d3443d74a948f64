// Finds what the values on a join's edges have in common.
#include "dsl/eval/join.h"

enum { DEEPEST_COPY = 8 };

typedef struct option {
  gs_value class;
  int position;
} option;

static gs_shape *shape_of(gs_join *join, gs_value *sources, const char *name, int depth);

static gs_value *new_sources(const gs_join *join) {
  join->ev->steps += join->edges.count;
  gs_spend(join->ev);
  return GS_NEW_ARRAY(join->ev->scratch, gs_value, join->edges.count);
}

static gs_shape *same(gs_shape *shape, gs_value value) {
  shape->kind = GS_SHAPE_SAME;
  shape->value = value;
  return shape;
}

static gs_shape *poisoned(gs_join *join, gs_shape *shape, const char *problem) {
  const char *subject =
      shape->name ? gs_format(join->ev->context, "'%s'", shape->name) : "this value";
  const char *place = join->is_loop ? "in the loop at" : "after the branch at";
  return same(shape, gs_poison_value(join->ev, "%s %s, %s %s", place,
                                     gs_where(join->ev, join->span), subject, problem));
}

static bool outlives(const gs_join *join, gs_value value);

// A loop would make a new one in each turn.
static bool message_outlives(const gs_join *join, const gs_message *message) {
  GS_EACH(piece, message->pieces)
    if (piece->number && !outlives(join, (gs_value){GS_DYNAMIC, .node = piece->number}))
      return false;
  return !join->is_loop;
}

// Whether a value that only some edges have can be used after all of them.
static bool outlives(const gs_join *join, gs_value value) {
  switch (value.kind) {
  case GS_DYNAMIC:
    return gs_has_flag(value.node, GS_IS_LEAF) || value.node->id < join->mark.first_node;
  case GS_MESSAGE: return message_outlives(join, value.message);
  case GS_TABLE: return value.table->metatable.serial < join->mark.serial;
  case GS_CLOSURE: return !join->is_loop || value.closure->serial < join->mark.serial;
  default: return gs_is_known(value) || value.kind == GS_POISON;
  }
}

// All numbers are one class, and so are booleans. So are tables, once the kernel has made one.
static gs_value class_of(gs_value leaf, bool has_own_table) {
  if (gs_is_number(leaf)) return gs_float(0);
  if (gs_is_boolean(leaf)) return gs_boolean(false);
  return gs_is_table(leaf) && has_own_table ? gs_table_value(NULL) : leaf;
}

int gs_option_of(const gs_shape *choice, gs_value leaf) {
  const option *found =
      gs_map_get(&choice->classes, gs_hash(class_of(leaf, choice->has_own_table)));
  return found ? found->position : -1;
}

typedef struct projection {
  const gs_join *join;
  int edge;
  gs_value key;
} projection;

static gs_value project(gs_eval *ev, gs_value table, void *data) {
  const projection *field = data;
  if (table.kind == GS_HOST_TABLE) return gs_peek_field(ev, table, field->key);
  const gs_cell *cell = gs_find_field(table.table, field->key);
  return cell ? gs_view(field->join, field->edge, cell) : gs_nil();
}

// `seen` has the shape's fields by their keys' hashes, which can collide.
static bool has_field(const gs_shape *shape, const gs_map *seen, gs_value key) {
  const gs_shape *likely = gs_map_get(seen, gs_hash(key));
  if (!likely || gs_identical(likely->key, key)) return likely;
  GS_EACH(field, shape->parts)
    if (gs_identical((*field)->key, key)) return true;
  return false;
}

static void add_field(gs_join *join, gs_shape *shape, gs_map *seen, gs_value key, int depth) {
  if (has_field(shape, seen, key)) return;
  gs_value *sources = new_sources(join);
  for (int e = 0; e < join->edges.count; e++)
    sources[e] = gs_map_leaves(join->ev, shape->sources[e], project, &(projection){join, e, key});
  gs_shape *field =
      shape_of(join, sources, key.kind == GS_STRING ? key.host->text : shape->name, depth + 1);
  field->key = key;
  gs_map_put(join->ev->scratch, seen, gs_hash(key), field);
  GS_PUSH(join->ev->scratch, shape->parts, field);
}

static gs_shape *table_shape(gs_join *join, gs_shape *shape, int depth) {
  gs_eval *ev = join->ev;
  if (depth == DEEPEST_COPY)
    return poisoned(join, shape,
                    "belongs to a structure whose depth depends on the run; a kernel's tables have "
                    "a fixed shape, so use a gs.stack");
  shape->kind = GS_SHAPE_TABLE;
  GS_PUSH(ev->scratch, join->tables, shape);
  gs_map seen = {0};
  add_field(join, shape, &seen, gs_none(), depth);
  for (int e = 0; e < join->edges.count; e++) {
    gs_values tables = gs_leaves(ev, shape->sources[e]);
    GS_EACH(table, tables) {
      shape->may_be_captured |= table->kind == GS_HOST_TABLE || table->table->may_be_captured;
      if (table->kind == GS_HOST_TABLE) {
        gs_values keys = gs_host_keys(ev, *table);
        GS_EACH(key, keys) add_field(join, shape, &seen, *key, depth);
        continue;
      }
      gs_note_insight(ev, table->table, GS_COPIED);
      GS_EACH(field, table->table->fields)
        if (gs_view(join, e, field->cell).kind != GS_NIL)
          add_field(join, shape, &seen, field->key, depth);
    }
  }
  return shape;
}

// An element that any edge has in a local array goes there on all of them.
static gs_shape *scalar_shape(gs_join *join, gs_shape *shape, gs_values leaves, int depth) {
  shape->kind = GS_SHAPE_SCALAR;
  shape->type = gs_scalar_type(join->ev, leaves);
  GS_EACH(leaf, leaves) {
    if (depth > 0 || leaf->kind != GS_STORED ||
        join->ev->program->locals.items[leaf->stored.local].type != shape->type)
      continue;
    bool is_kept = shape->value.stored.local > leaf->stored.local ||
                   (join->is_settled && gs_identical(shape->value, shape->sources[1]));
    if (shape->kind == GS_SHAPE_STORED && is_kept) continue;
    shape->kind = GS_SHAPE_STORED;
    shape->value = *leaf;
  }
  return shape;
}

typedef struct restriction {
  const gs_shape *choice;
  int position;
} restriction;

static gs_value restrict_to(gs_eval *ev, gs_value leaf, void *data) {
  (void)ev;
  const restriction *wanted = data;
  return gs_option_of(wanted->choice, leaf) == wanted->position ? leaf : gs_none();
}

static gs_shape *choice_shape(gs_join *join, gs_shape *shape, gs_values classes, int depth) {
  shape->kind = GS_SHAPE_CHOICE;
  for (int i = 0; i < classes.count; i++) {
    gs_value class = classes.items[i];
    gs_shape *part = NULL;
    if (class.kind == GS_FLOAT || class.kind == GS_BOOLEAN || class.kind == GS_TABLE) {
      gs_value *sources = new_sources(join);
      for (int e = 0; e < join->edges.count; e++)
        sources[e] =
            gs_map_leaves(join->ev, shape->sources[e], restrict_to, &(restriction){shape, i});
      part = shape_of(join, sources, shape->name, depth + (class.kind != GS_TABLE));
    } else {
      part = same(GS_NEW(join->ev->scratch, gs_shape), class);
    }
    if (part->kind == GS_SHAPE_SAME && part->value.kind == GS_POISON)
      return same(shape, part->value);
    part->key = class;
    GS_PUSH(join->ev->scratch, shape->parts, part);
  }
  return shape;
}

static gs_values find_classes(gs_join *join, gs_shape *shape, gs_values leaves) {
  gs_context *scratch = join->ev->scratch;
  gs_values classes = {0};
  GS_EACH(leaf, leaves) shape->has_own_table |= leaf->kind == GS_TABLE;
  GS_EACH(leaf, leaves) {
    if (gs_option_of(shape, *leaf) >= 0) continue;
    option *added = GS_NEW(scratch, option);
    *added = (option){class_of(*leaf, shape->has_own_table), classes.count};
    gs_map_put(scratch, &shape->classes, gs_hash(added->class), added);
    GS_PUSH(scratch, classes, added->class);
  }
  return classes;
}

static gs_shape *varying_shape(gs_join *join, gs_shape *shape, int depth) {
  gs_values leaves = {0};
  bool has_number = false;
  bool has_table = false;
  for (int e = 0; e < join->edges.count; e++) {
    gs_values more = gs_leaves(join->ev, shape->sources[e]);
    GS_EACH(leaf, more) GS_PUSH(join->ev->scratch, leaves, *leaf);
  }
  GS_EACH(leaf, leaves) {
    if (leaf->kind == GS_POISON) return same(shape, *leaf);
    if (leaf->kind == GS_MESSAGE && !outlives(join, *leaf))
      return poisoned(
          join, shape,
          "is a string made from run-time values; print it or raise it where it is made");
    if (leaf->kind == GS_CLOSURE && !outlives(join, *leaf))
      return poisoned(join, shape,
                      "is a function made in an earlier turn; make it before the loop, and pass it "
                      "what varies");
    has_number |= gs_is_number(*leaf);
    has_table |= gs_is_table(*leaf);
  }
  if (has_number && has_table)
    return poisoned(join, shape,
                    "is a table on one path and a number on another; give it the same kind of "
                    "value on every path");
  gs_values classes = find_classes(join, shape, leaves);
  if (classes.count > 1) return choice_shape(join, shape, classes, depth);
  if (gs_is_scalar(gs_nth(leaves, 0))) return scalar_shape(join, shape, leaves, depth);
  return shape->has_own_table ? table_shape(join, shape, depth) : same(shape, gs_nth(leaves, 0));
}

// At depth 0 the sources are a cell's own contents; deeper ones are being copied.
static gs_shape *shape_of(gs_join *join, gs_value *sources, const char *name, int depth) {
  gs_shape *shape = GS_NEW(join->ev->scratch, gs_shape);
  shape->name = name;
  shape->sources = sources;
  gs_value only = gs_none();
  bool is_partial = false;
  for (int e = 0; e < join->edges.count; e++) {
    is_partial |= sources[e].kind == GS_NONE;
    if (sources[e].kind == GS_NONE) continue;
    if (only.kind != GS_NONE && !gs_identical(only, sources[e]))
      return varying_shape(join, shape, depth);
    only = sources[e];
  }
  bool is_usable = is_partial ? outlives(join, only) : depth == 0 || only.kind != GS_STORED;
  return is_usable ? same(shape, only) : varying_shape(join, shape, depth);
}

static gs_shape *cell_shape(gs_join *join, const gs_cell *cell) {
  if (gs_is_same_on_all_edges(join, cell))
    return same(GS_NEW(join->ev->scratch, gs_shape), gs_view(join, 0, cell));
  gs_value *sources = new_sources(join);
  for (int e = 0; e < join->edges.count; e++) sources[e] = gs_view(join, e, cell);
  return shape_of(join, sources, cell->name, 0);
}

static void add_carried_values(gs_join *join) {
  int fewest = join->edges.items[0].values.count;
  int most = 0;
  GS_EACH(edge, join->edges) {
    int certain = edge->values.count;
    while (certain > 0 && edge->values.items[certain - 1].is_padding) certain--;
    if (certain < fewest) fewest = certain;
    if (edge->values.count > most) most = edge->values.count;
  }
  for (int i = 0; i < most; i++) {
    gs_value *sources = new_sources(join);
    for (int e = 0; e < join->edges.count; e++) sources[e] = gs_nth(join->edges.items[e].values, i);
    gs_shape *shape = shape_of(join, sources, NULL, 0);
    shape->is_padding = i >= fewest;
    GS_PUSH(join->ev->scratch, join->shapes, shape);
  }
}

void gs_find_shapes(gs_join *join) {
  gs_find_changed_cells(join);
  GS_EACH(cell, join->cells) {
    gs_shape *shape = cell_shape(join, *cell);
    GS_PUSH(join->ev->scratch, join->shapes, shape);
  }
  add_carried_values(join);
  if (join->tables.count > 0) gs_find_aliases(join);
}

static bool are_same(gs_shapes a, gs_shapes b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; i++) {
    const gs_shape *x = a.items[i];
    const gs_shape *y = b.items[i];
    if (x->value.kind == GS_POISON && y->value.kind == GS_POISON) continue;
    if (x->kind != y->kind || x->type != y->type || x->may_be_captured != y->may_be_captured)
      return false;
    if (!gs_identical(x->value, y->value) || !gs_identical(x->key, y->key) ||
        !are_same(x->parts, y->parts))
      return false;
  }
  return true;
}

bool gs_same_shapes(const gs_join *a, const gs_join *b) {
  return a->alias_count == b->alias_count && are_same(a->shapes, b->shapes);
}
