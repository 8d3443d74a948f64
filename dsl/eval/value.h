// What the partial evaluator knows about a Lua value.
#ifndef GS_DSL_EVAL_VALUE_H
#define GS_DSL_EVAL_VALUE_H

#include "codegen/ir/ir.h"
#include "dsl/syntax/ast.h"

typedef enum gs_kind {
  GS_NONE, // no value: a variable not yet born, or an option that cannot be
  // Known when the model loads.
  GS_NIL,
  GS_BOOLEAN,
  GS_INTEGER,
  GS_FLOAT,
  GS_STRING,
  GS_HOST_TABLE,
  GS_HOST_FUNCTION,
  GS_HOST_OTHER,
  // Made by the kernel.
  GS_DYNAMIC, // a number or boolean that the kernel computes
  GS_TABLE,   // its fields are cells, and so end up in registers
  GS_CLOSURE,
  GS_CHOICE,  // one of several values, picked at run time
  GS_MESSAGE, // text with run-time numbers in it, good only for `print`, `error` and `assert`
  GS_PLACE,   // a table's field, among those that a run-time index picks from
  // Only in cells.
  GS_STORED, // a number or boolean that has moved to a local array
  GS_POISON, // cannot be compiled, which matters only if it is read
} gs_kind;

typedef struct gs_value {
  gs_kind kind;
  bool is_padding; // in a list of values: on some paths the list ends before this one
  union {
    int64_t integer; // a boolean too
    double number;
    struct gs_host *host;
    gs_node *node;
    struct gs_table *table;
    struct gs_closure *closure;
    const struct gs_choice *choice;
    const struct gs_message *message;
    const struct gs_poison *poison;
    const struct gs_place *place;
    struct {
      int32_t local;
      int16_t position, is_boolean;
    } stored;
  };
} gs_value;
typedef GS_LIST(gs_value) gs_values;

// A variable or a table's field. Writes go through gs_assign, so that they can be undone.
typedef struct gs_cell {
  gs_value value;
  // Holds GS_NONE on the paths where this cell does not exist. NULL for a variable that nothing can
  // reach once its block has ended.
  struct gs_cell *birth;
  const char *name;
  int serial, epoch;
  int position;     // of a field: its key if that is a small positive integer, -1 for other numbers
  bool is_captured; // by a closure of the kernel
  bool is_read_only;
  bool outlives_loop; // declared in a loop that gotos make, and still in scope after it
  gs_value *homes;    // by type: GS_STORED for the slot of a local array that is kept for this cell
} gs_cell;
typedef GS_LIST(gs_cell *) gs_cells;

typedef struct gs_field {
  gs_value key;
  gs_cell *cell;
} gs_field;

// Something that a loop did, by which it could tell how far a list has been filled.
typedef enum gs_insight_kind {
  GS_MISSED, // read or made a nil element, or looked at all keys
  GS_COPIED,
  GS_MEASURED,
  GS_SKIPPED, // added an element that is not the last of a sequence
  GS_INSIGHT_KINDS
} gs_insight_kind;

// Of a table's fields that have a number for a key and are not nil. Every write keeps it true.
typedef struct gs_element_counts {
  int count;
  int irregular; // those without a position, and those that may yet be nil
  int64_t position_sum;
  // 1 + a local array that has them all in order, from `first_slot` on; 0 if none is known.
  int local, first_slot;
} gs_element_counts;

// A table's keys, as `next` gives them.
typedef struct gs_key_order {
  gs_values keys;
  int latest; // the position of the one that `next` gave last
} gs_key_order;

typedef struct gs_table {
  gs_cell metatable;        // first, and every field's `birth`
  GS_LIST(gs_field) fields; // all that any path has set; nil where absent
  gs_map *index;            // once there are many
  gs_key_order order;       // of all those fields, once it is needed
  gs_element_counts elements;
  int insights[GS_INSIGHT_KINDS]; // how many the evaluator had, with the latest of each kind
  // Joining different tables makes a copy. These may be the same table as this one at run time.
  GS_LIST(struct gs_table *) aliases;
  bool is_copy, may_be_captured;
  gs_cell *length; // while a loop fills elements that were made ahead of it
  const char *name;
} gs_table;

typedef struct gs_place {
  gs_table *table;
  gs_value key;
  gs_cell *cell;
} gs_place;

typedef struct gs_closure {
  const gs_function *function;
  gs_cell **upvalues;
  struct gs_host *host; // NULL if the kernel made it
  int serial;
} gs_closure;

// The selector is an index into the options, or a boolean where there are two.
typedef struct gs_choice {
  gs_node *selector;
  gs_values options;
  const char *name;
} gs_choice;

// Plain text, or a directive of string.format with its number.
typedef struct gs_piece {
  const char *text;
  size_t length;
  gs_node *number;
} gs_piece;
typedef GS_LIST(gs_piece) gs_pieces;

typedef struct gs_message {
  const char *text; // bytes 1 and 2 stand for the numbers
  gs_node *numbers[2];
  gs_pieces pieces; // the same with all its numbers, for `print`; none if `text` says it all
} gs_message;

typedef struct gs_poison {
  const char *reason;
} gs_poison;

typedef struct gs_eval gs_eval;
typedef gs_values gs_builtin(gs_eval *ev, gs_values arguments);

// A string, table, function or userdata of the Lua state.
typedef struct gs_host {
  int anchor;
  const char *text; // of a string
  size_t length;
  const char *name;   // the variable or field it was first read from
  gs_map fields;      // what has been read from a table
  gs_value metatable; // GS_NONE until it is read
  gs_key_order order;
  bool has_keys;
  int64_t border;                // 1 + its length, once that was read
  struct gs_captured_list *list; // once a run-time index has been used on it
  gs_closure *closure;
  gs_value treatment;  // of a function: what gpusim.kernel.builtins says; GS_NONE until it is read
  gs_builtin *builtin; // that the treatment names
  gs_op op;            // or else its operation, or GS_OP_COUNT
  int slot;            // 1 + its number as a param, array or reducer
} gs_host;

static inline gs_value gs_nil(void) {
  return (gs_value){.kind = GS_NIL};
}
static inline gs_value gs_none(void) {
  return (gs_value){.kind = GS_NONE};
}
static inline gs_value gs_boolean(bool truth) {
  return (gs_value){GS_BOOLEAN, .integer = truth};
}
static inline gs_value gs_integer(int64_t integer) {
  return (gs_value){GS_INTEGER, .integer = integer};
}
static inline gs_value gs_float(double number) {
  return (gs_value){GS_FLOAT, .number = number};
}
static inline gs_value gs_table_value(gs_table *table) {
  return (gs_value){GS_TABLE, .table = table};
}

static inline bool gs_identical(gs_value a, gs_value b) {
  return a.kind == b.kind && a.integer == b.integer;
}
static inline uint64_t gs_hash(gs_value value) {
  return (uint64_t)value.integer ^ (uint64_t)value.kind << 59;
}
static inline bool gs_is_known(gs_value value) {
  return value.kind >= GS_NIL && value.kind <= GS_HOST_OTHER;
}
static inline bool gs_is_not_nil(gs_value value) {
  return value.kind != GS_NIL;
}
static inline bool gs_may_be_true(gs_value value) {
  return value.kind != GS_NIL && !(value.kind == GS_BOOLEAN && !value.integer);
}
static inline bool gs_is_table(gs_value value) {
  return value.kind == GS_TABLE || value.kind == GS_HOST_TABLE;
}
static inline bool gs_is_own_table(gs_value value) {
  return value.kind == GS_TABLE;
}
static inline bool gs_is_function(gs_value value) {
  return value.kind == GS_CLOSURE || value.kind == GS_HOST_FUNCTION;
}
static inline bool gs_is_known_number(gs_value value) {
  return value.kind == GS_INTEGER || value.kind == GS_FLOAT;
}

static inline bool gs_is_boolean(gs_value value) {
  return value.kind == GS_BOOLEAN || (value.kind == GS_DYNAMIC && value.node->type == GS_BOOL) ||
         (value.kind == GS_STORED && value.stored.is_boolean);
}

static inline bool gs_may_be_false(gs_value value) {
  return !gs_may_be_true(value) || (gs_is_boolean(value) && value.kind != GS_BOOLEAN);
}

static inline bool gs_is_scalar(gs_value value) {
  return gs_is_known_number(value) || value.kind == GS_BOOLEAN || value.kind == GS_DYNAMIC ||
         value.kind == GS_STORED;
}

static inline bool gs_is_number(gs_value value) {
  return gs_is_scalar(value) && !gs_is_boolean(value);
}

static inline bool gs_is_whole(gs_value value) {
  return value.kind == GS_INTEGER || (value.kind == GS_DYNAMIC && gs_is_integer(value.node->type));
}

// nil outside the list.
static inline gs_value gs_nth(gs_values values, int index) {
  return index >= 0 && index < values.count ? values.items[index] : gs_nil();
}

#endif
