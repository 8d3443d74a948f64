// What each cell holds on each edge of a join, and which cells the join must look at.
//
// The edges' trails form a tree. Going from each edge to the next visits every write twice at most,
// so the work does not grow with the product of edges and writes.
#include "dsl/eval/join.h"

typedef struct version {
  int first_edge;
  gs_value value;
} version;

typedef struct history {
  gs_cell *cell;
  GS_LIST(version) versions; // before the first, it has the value from the join's mark
  gs_value current;          // during the replay
  bool is_touched;           // since the last edge
  bool is_listed;            // among the join's cells
} history;
typedef GS_LIST(history *) histories;

typedef struct redone {
  const gs_write *write;
  history *history; // NULL for a variable that is out of scope
  gs_value before;
} redone;

typedef struct replay {
  gs_join *join;
  gs_context *scratch;
  histories all; // in the order of their first writes
  histories touched;
  GS_LIST(redone) path; // from the mark to the edge at hand
  GS_LIST(const gs_write *) ahead;
} replay;

static history *history_of(const gs_join *join, const gs_cell *cell) {
  return gs_map_get(&join->histories, (uintptr_t)cell);
}

gs_value gs_view(const gs_join *join, int edge, const gs_cell *cell) {
  const history *h = history_of(join, cell);
  int known = 0;
  for (int end = h ? h->versions.count : 0; known < end;) {
    int middle = (known + end) / 2;
    if (h->versions.items[middle].first_edge <= edge)
      known = middle + 1;
    else
      end = middle;
  }
  return known > 0 ? h->versions.items[known - 1].value : cell->value;
}

bool gs_is_same_on_all_edges(const gs_join *join, const gs_cell *cell) {
  const history *h = history_of(join, cell);
  return !h || h->versions.count == 0 || GS_LAST(h->versions).first_edge == 0;
}

bool gs_exists_on_all_edges(const gs_join *join, const gs_cell *cell) {
  if (gs_view(join, 0, cell->birth).kind == GS_NONE) return false;
  const history *h = history_of(join, cell->birth);
  if (!h || cell->birth->value.kind != GS_NONE) return true;
  GS_EACH(each, h->versions)
    if (each->value.kind == GS_NONE) return false;
  return true;
}

// ---- Replaying ----

static void change(replay *r, history *h, gs_value value) {
  h->current = value;
  if (!h->is_touched) GS_PUSH(r->scratch, r->touched, h);
  h->is_touched = true;
}

static void redo(replay *r, const gs_write *write) {
  gs_cell *cell = write->cell;
  history *h = history_of(r->join, cell);
  if (!h && (cell->birth || cell->serial < r->join->first_inner)) {
    h = GS_NEW(r->scratch, history);
    *h = (history){cell, .current = cell->value};
    gs_map_put(r->scratch, &r->join->histories, (uintptr_t)cell, h);
    GS_PUSH(r->scratch, r->all, h);
  }
  GS_PUSH(r->scratch, r->path, (redone){write, h, h ? h->current : gs_none()});
  if (h) change(r, h, write->value);
}

static int depth_of(const gs_write *write) {
  return write ? write->depth : 0;
}

static void go_to_edge(replay *r, const gs_write *write) {
  int shared = depth_of(write) - depth_of(r->join->mark.trail);
  for (; shared > 0 && (shared > r->path.count || r->path.items[shared - 1].write != write);
       shared--, write = write->previous)
    GS_PUSH(r->scratch, r->ahead, write);
  while (r->path.count > 0 && r->path.count > shared) {
    redone last = r->path.items[--r->path.count];
    if (last.history) change(r, last.history, last.before);
  }
  r->join->ev->steps += r->ahead.count;
  while (r->ahead.count > 0) redo(r, r->ahead.items[--r->ahead.count]);
}

static void note_versions(replay *r, int edge) {
  GS_EACH(touched, r->touched) {
    history *h = *touched;
    gs_value last = h->versions.count > 0 ? GS_LAST(h->versions).value : h->cell->value;
    if (!gs_identical(last, h->current) || last.is_padding != h->current.is_padding)
      GS_PUSH(r->scratch, h->versions, (version){edge, h->current});
    h->is_touched = false;
  }
  r->touched.count = 0;
}

// ---- What was made on the way, and can still be reached ----

typedef struct search {
  const gs_join *join;
  gs_context *scratch;
  gs_map reached; // cells, closures and the options of choices
  gs_values pending;
} search;

static bool is_inner(const gs_join *join, const gs_cell *cell) {
  return cell->birth && cell->birth->serial >= join->first_inner;
}

static bool is_first_visit(search *s, const void *object) {
  if (gs_map_get(&s->reached, (uintptr_t)object)) return false;
  gs_map_put(s->scratch, &s->reached, (uintptr_t)object, s);
  return true;
}

static void offer(search *s, gs_value value) {
  s->join->ev->steps++;
  if (value.kind == GS_TABLE || value.kind == GS_CLOSURE || value.kind == GS_CHOICE)
    GS_PUSH(s->scratch, s->pending, value);
}

static void offer_contents(search *s, const gs_cell *cell) {
  offer(s, cell->value);
  const history *h = history_of(s->join, cell);
  if (h)
    GS_EACH(each, h->versions) offer(s, each->value);
}

// An outer table or variable can hold something inner only through a write, which is a root itself.
static void visit(search *s, gs_value value) {
  if (value.kind == GS_CHOICE) {
    if (is_first_visit(s, value.choice))
      GS_EACH(option, value.choice->options) offer(s, *option);
  } else if (value.kind == GS_CLOSURE) {
    for (int i = 0; i < value.closure->function->upvalues.count; i++) {
      const gs_cell *cell = value.closure->upvalues[i];
      if (is_inner(s->join, cell) && is_first_visit(s, cell)) offer_contents(s, cell);
    }
  } else if (is_inner(s->join, &value.table->metatable) && is_first_visit(s, value.table)) {
    offer_contents(s, &value.table->metatable);
    GS_EACH(field, value.table->fields) offer_contents(s, field->cell);
  }
}

static bool is_in_scope(const gs_join *join, const gs_cell *cell) {
  return !is_inner(join, cell) || (cell->outlives_loop && gs_exists_on_all_edges(join, cell));
}

static gs_map find_reachable(const replay *r) {
  search s = {r->join, .scratch = r->scratch};
  GS_EACH(h, r->all)
    if (is_in_scope(r->join, (*h)->cell)) offer_contents(&s, (*h)->cell);
  GS_EACH(edge, r->join->edges)
    GS_EACH(value, edge->values) offer(&s, *value);
  while (s.pending.count > 0) visit(&s, s.pending.items[--s.pending.count]);
  return s.reached;
}

// A cell born on only some edges lives on only in a closure that captured it.
static bool may_live_on(const gs_join *join, const gs_cell *cell) {
  return !cell->birth || gs_exists_on_all_edges(join, cell) ||
         (cell->is_captured && !join->is_loop);
}

void gs_find_changed_cells(gs_join *join) {
  replay r = {join, .scratch = join->ev->scratch};
  for (int e = 0; e < join->edges.count; e++) {
    go_to_edge(&r, join->edges.items[e].trail);
    note_versions(&r, e);
  }
  GS_EACH(cell, join->cells)
    if (history_of(join, *cell)) history_of(join, *cell)->is_listed = true;
  gs_map reachable = {0};
  bool has_searched = false;
  GS_EACH(h, r.all) {
    gs_cell *cell = (*h)->cell;
    if ((*h)->is_listed || !may_live_on(join, cell)) continue;
    if (!is_in_scope(join, cell) && !join->ev->has_object_keys) {
      if (!has_searched) reachable = find_reachable(&r);
      has_searched = true;
      if (!gs_map_get(&reachable, (uintptr_t)cell->birth)) continue;
    }
    GS_PUSH(r.scratch, join->cells, cell);
  }
}
