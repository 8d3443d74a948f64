// Joins the states of several edges into one.
//
// Where the edges disagree about a cell, its shape says what they have in common: a number, a
// table of such shapes, a choice among them. Each part that varies becomes a JOINED value.
#ifndef GS_DSL_EVAL_JOIN_H
#define GS_DSL_EVAL_JOIN_H

#include "dsl/eval/eval.h"

typedef struct gs_shape gs_shape;
typedef GS_LIST(gs_shape *) gs_shapes;

typedef struct gs_join {
  gs_eval *ev;
  gs_edges edges;
  gs_mark mark;
  gs_span span;
  int first_inner; // variables from this serial on are out of scope after the join
  bool is_loop;
  bool is_settled;  // of a loop: elements stay in the local arrays that its head has them in
  gs_map histories; // by cell, for those that some edge has written
  gs_cells cells;
  gs_shapes shapes; // one for each cell, then one for each value that the edges carry
  gs_shapes tables; // all the table shapes among them
  int alias_count;
} gs_join;

// The state must have been undone to the join's mark.
void gs_find_shapes(gs_join *join);
bool gs_same_shapes(const gs_join *a, const gs_join *b);
// Gives `target` its JOINED values and assigns the cells. Returns the carried values.
gs_values gs_enter_join(gs_join *join, gs_node *target);
// Gives each edge's jump its operands.
void gs_connect_edges(gs_join *join);

// ---- Between the files that implement this ----

// Replays the edges' writes, and adds to `cells` those that can still be read after the join.
void gs_find_changed_cells(gs_join *join);
// What a cell holds on an edge.
gs_value gs_view(const gs_join *join, int edge, const gs_cell *cell);
bool gs_is_same_on_all_edges(const gs_join *join, const gs_cell *cell);
bool gs_exists_on_all_edges(const gs_join *join, const gs_cell *cell);
// Finds which tables each table shape may stand for.
void gs_find_aliases(gs_join *join);

typedef enum gs_shape_kind {
  GS_SHAPE_SAME,
  GS_SHAPE_SCALAR,
  GS_SHAPE_STORED,
  GS_SHAPE_TABLE,
  GS_SHAPE_CHOICE
} gs_shape_kind;

struct gs_shape {
  gs_shape_kind kind;
  const char *name;
  gs_value *sources; // on each edge; GS_NONE where a choice takes another option
  gs_value value;    // of SAME and STORED
  gs_type type;      // of SCALAR
  gs_value key;      // as a table's field, its key; as a choice's option, its class
  gs_shapes parts;
  gs_map classes; // of CHOICE: from a class to its position among the parts
  bool has_own_table, is_padding;

  bool may_be_captured;
  GS_LIST(gs_table *) aliases;
  gs_shapes twins; // other table shapes that may be the same table
  gs_table *table;
};

int gs_option_of(const gs_shape *choice, gs_value leaf);

#endif
