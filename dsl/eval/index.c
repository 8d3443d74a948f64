// Reading and writing fields, with metatables.
#include "dsl/eval/eval.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_CHAIN = 100 };

static gs_value leaf_metatable(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  if (gs_is_table(leaf)) return gs_peek_field(ev, leaf, gs_none());
  if (leaf.kind == GS_MESSAGE) leaf = gs_string(ev, "");
  return leaf.kind == GS_STRING || leaf.kind == GS_HOST_OTHER ? gs_host_metatable(ev, leaf)
                                                              : gs_nil();
}

gs_value gs_metatable(gs_eval *ev, gs_value value) {
  return gs_resolve(ev, gs_map_leaves(ev, value, leaf_metatable, NULL));
}

static gs_value peek_if_table(gs_eval *ev, gs_value leaf, void *key) {
  return gs_is_table(leaf) ? gs_peek_field(ev, leaf, *(gs_value *)key) : gs_nil();
}

gs_value gs_metamethod(gs_eval *ev, gs_value value, const char *name) {
  gs_value metatable = gs_metatable(ev, value);
  if (metatable.kind == GS_NIL) return metatable;
  gs_value key = gs_literal(ev, name, strlen(name));
  return gs_resolve(ev, gs_map_leaves(ev, metatable, peek_if_table, &key));
}

static gs_value as_key(gs_eval *ev, gs_value key, void *unused) {
  (void)unused;
  lua_Integer whole = 0;
  if (key.kind == GS_FLOAT && key.number == floor(key.number) &&
      lua_numbertointeger(key.number, &whole))
    return gs_integer(whole);
  if (key.kind == GS_DYNAMIC && gs_is_boolean(key))
    return gs_choose(ev, key.node, GS_VALUES(ev, gs_boolean(false), gs_boolean(true)), NULL);
  if (key.kind == GS_MESSAGE)
    gs_reject(
        ev, "a string made from run-time values cannot be a key; use a list indexed by the number");
  if (key.kind == GS_TABLE && key.table->is_copy)
    gs_reject(ev, "a table chosen at run time cannot be a key; use a number as the key");
  return key;
}

typedef struct access {
  gs_value object, key, value;
  bool may_miss, is_raw;
  bool needs_code; // some leaf cannot be read without running or branching
} access;

static gs_value peek_key(gs_eval *ev, gs_value key, void *data) {
  access *a = data;
  gs_value object = a->object;
  for (int hops = 0; hops < LONGEST_CHAIN && gs_is_table(object) && key.kind != GS_DYNAMIC;
       hops++) {
    gs_value found = key.kind == GS_NIL ? key : gs_peek_field(ev, object, key);
    if (a->is_raw || (found.kind != GS_NIL && found.kind != GS_CHOICE)) return found;
    object = gs_metamethod(ev, object, "__index");
    if (object.kind == GS_NIL) return found;
    if (found.kind == GS_CHOICE) break;
  }
  a->needs_code = true;
  return gs_nil();
}

static gs_value peek_object(gs_eval *ev, gs_value object, void *data) {
  access *a = data;
  a->object = object;
  return gs_map_leaves(ev, a->key, peek_key, a);
}

static gs_value index_either_way(gs_eval *ev, const access *a, gs_value object, gs_value key) {
  return a->is_raw ? gs_raw_index(ev, object, key, a->may_miss)
                   : gs_index(ev, object, key, a->may_miss);
}

static gs_values index_object_case(gs_eval *ev, gs_value object, void *data) {
  const access *a = data;
  return gs_one(ev, index_either_way(ev, a, object, a->key));
}

static gs_values index_key_case(gs_eval *ev, gs_value key, void *data) {
  const access *a = data;
  return gs_one(ev, index_either_way(ev, a, a->object, key));
}

static gs_value place_in(gs_eval *ev, gs_value table, void *key) {
  return gs_place_of(ev, table, *(gs_value *)key);
}

static bool picks_own_table(gs_value object) {
  return object.kind == GS_CHOICE && gs_all_leaves(object, gs_is_own_table);
}

// GS_NONE if neither object nor key is a choice and reading needs code.
static gs_value index_leaves(gs_eval *ev, access a) {
  if (picks_own_table(a.object) && gs_is_known(a.key)) {
    gs_value loaded = gs_load_place(ev, gs_map_leaves(ev, a.object, place_in, &a.key));
    if (loaded.kind != GS_NONE) return loaded;
  }
  access peek = a;
  gs_value found = gs_map_leaves(ev, a.object, peek_object, &peek);
  if (!peek.needs_code) return gs_resolve(ev, found);
  if (a.key.kind == GS_CHOICE) return gs_nth(gs_split(ev, a.key, index_key_case, &a), 0);
  if (a.object.kind == GS_CHOICE) return gs_nth(gs_split(ev, a.object, index_object_case, &a), 0);
  return gs_none();
}

gs_value gs_raw_index(gs_eval *ev, gs_value table, gs_value key, bool may_miss) {
  if (!ev->is_live) return gs_nil();
  key = gs_map_leaves(ev, key, as_key, NULL);
  if (key.kind == GS_DYNAMIC) return gs_get_element(ev, table, key, may_miss);
  return index_leaves(ev, (access){table, key, .may_miss = may_miss, .is_raw = true});
}

// Whether a missing element could be supplied by __index.
static bool has_fallback_elements(gs_eval *ev, gs_value tables) {
  gs_values fallbacks = gs_leaves(ev, gs_metamethod(ev, tables, "__index"));
  GS_EACH(fallback, fallbacks) {
    gs_spend(ev);
    if (fallback->kind == GS_NIL) continue;
    if (!gs_is_table(*fallback) || gs_has_elements(ev, *fallback) ||
        has_fallback_elements(ev, *fallback))
      return true;
  }
  return false;
}

static gs_value index_with_fallback(gs_eval *ev, gs_value object, gs_value key, bool may_miss) {
  bool has_own = gs_is_table(object) && (key.kind != GS_DYNAMIC || gs_has_elements(ev, object));
  gs_value found = has_own ? gs_raw_index(ev, object, key, true) : gs_nil();
  gs_label done;
  gs_open_label(ev, &done);
  if (found.kind != GS_NIL) {
    gs_node *is_found = gs_leaf_passes(ev, found, gs_is_not_nil);
    gs_jump_if(ev, is_found, &done, gs_one(ev, gs_assume_passes(ev, found, gs_is_not_nil)));
  }
  gs_value handler = gs_metamethod(ev, object, "__index");
  gs_spend(ev);
  if (gs_all_leaves(handler, gs_is_function))
    found = gs_nth(gs_call(ev, handler, GS_VALUES(ev, object, key)), 0);
  else
    found = gs_index(ev, handler, key, may_miss);
  return gs_nth(gs_close_label(ev, &done, gs_one(ev, found)), 0);
}

static bool can_be_indexed(gs_value leaf) {
  return gs_is_table(leaf) || leaf.kind == GS_STRING || leaf.kind == GS_MESSAGE ||
         leaf.kind == GS_HOST_OTHER;
}

static gs_value indexable(gs_eval *ev, gs_value object) {
  if (object.kind == GS_CHOICE)
    object = gs_check_passes(ev, object, can_be_indexed, "attempt to index a ",
                             gs_format(ev->context, " value%s", gs_describe_operand(ev, 0)));
  if (gs_all_leaves(object, can_be_indexed)) return object;
  return gs_raise(ev, "attempt to index a %s value%s", gs_value_type_name(object),
                  gs_describe_operand(ev, 0));
}

static int get_from_lua(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

static gs_value index_userdata(gs_eval *ev, gs_value object, gs_value key) {
  if (!gs_is_array(ev, object))
    gs_reject(ev,
              "a kernel cannot use this userdata%s; read what it holds before the model is built",
              gs_describe_operand(ev, 0));
  if (key.kind != GS_STRING) gs_reject(ev, "an array is read with a:get(i, ...), not a[i]");
  gs_value shape = strcmp(key.host->text, "shape") == 0 ? gs_open_shape(ev, object) : gs_none();
  if (shape.kind != GS_NONE) return shape;
  lua_pushcfunction(ev->L, get_from_lua);
  return gs_nth(gs_host_call(ev, GS_VALUES(ev, object, key)), 0);
}

gs_value gs_index(gs_eval *ev, gs_value object, gs_value key, bool may_miss) {
  if (ev->is_live && gs_is_table(object) && (key.kind == GS_STRING || key.kind == GS_INTEGER)) {
    gs_value plain = gs_peek_field(ev, object, key); // by far the commonest case
    if (plain.kind > GS_NIL && plain.kind < GS_CHOICE) return plain;
  }
  object = indexable(ev, object);
  if (!ev->is_live) return gs_nil();
  key = gs_map_leaves(ev, key, as_key, NULL);
  if (key.kind == GS_DYNAMIC && gs_all_leaves(object, gs_is_table) &&
      !has_fallback_elements(ev, object))
    return gs_raw_index(ev, object, key, may_miss);
  gs_value found = index_leaves(ev, (access){object, key, .may_miss = may_miss});
  if (found.kind != GS_NONE) return found;
  bool is_native =
      object.kind == GS_HOST_OTHER && !gs_function_of(ev, gs_metamethod(ev, object, "__index"));
  return is_native ? index_userdata(ev, object, key)
                   : index_with_fallback(ev, object, key, may_miss);
}

// ---- Writing ----

static gs_values store_object_case(gs_eval *ev, gs_value object, void *data) {
  const access *a = data;
  gs_store(ev, object, a->key, a->value, a->is_raw);
  return (gs_values){0};
}

static gs_values store_key_case(gs_eval *ev, gs_value key, void *data) {
  const access *a = data;
  gs_store(ev, a->object, key, a->value, a->is_raw);
  return (gs_values){0};
}

static void extend_length(gs_eval *ev, gs_cell *length, gs_value key) {
  if (!ev->is_live) return;
  key = gs_need_integer(ev, key, "an index");
  gs_node *is_longer = gs_compare_numbers(ev, GS_OP_LT, length->value, key);
  gs_assign(ev, length,
            gs_resolve(ev, gs_choose(ev, is_longer, GS_VALUES(ev, length->value, key), NULL)));
}

static void store_raw(gs_eval *ev, gs_value object, gs_value key, gs_value value) {
  if (!ev->is_live) return;
  if (object.kind != GS_TABLE) {
    const char *name =
        object.host->name ? gs_format(ev->context, " ('%s')", object.host->name) : "";
    if (object.host->name && strcmp(object.host->name, "_ENV") == 0 && key.kind == GS_STRING)
      gs_reject(ev,
                "a kernel cannot write to the global '%s', which all samples share; declare it "
                "with `local`, or add to a reducer",
                key.host->text);
    gs_reject(ev,
              "a kernel cannot write to a captured table%s, which all samples share; make the "
              "table inside the kernel, or add to a reducer",
              name);
  }
  if (key.kind == GS_NIL)
    gs_raise(ev, "table index is nil");
  else if (key.kind == GS_FLOAT && isnan(key.number))
    gs_raise(ev, "table index is NaN");
  else if (key.kind == GS_DYNAMIC)
    gs_set_element(ev, object.table, gs_element_key(ev, key), value);
  else
    gs_set_field(ev, object.table, key, value);
  if (object.table->length && gs_is_number(key)) extend_length(ev, object.table->length, key);
}

static void store_with_handler(gs_eval *ev, access a, gs_value handler) {
  bool has_own = a.key.kind != GS_DYNAMIC || gs_has_elements(ev, a.object);
  gs_node *is_present = gs_leaf_passes(
      ev, has_own ? gs_raw_index(ev, a.object, a.key, true) : gs_nil(), gs_is_not_nil);
  gs_label done;
  gs_open_label(ev, &done);
  if (is_present != gs_ir_bool(ev->program, false)) {
    bool is_certain = gs_is_constant(is_present);
    gs_mark fork = is_certain ? (gs_mark){0} : gs_begin_fork(ev, is_present);
    store_raw(ev, a.object, a.key, a.value);
    gs_jump(ev, &done, (gs_values){0});
    if (!is_certain) gs_end_fork(ev, fork);
  }
  gs_spend(ev);
  if (gs_all_leaves(handler, gs_is_function))
    gs_call(ev, handler, GS_VALUES(ev, a.object, a.key, a.value));
  else
    gs_store(ev, handler, a.key, a.value, false);
  gs_close_label(ev, &done, (gs_values){0});
}

static bool has_fixed_length(gs_value table) {
  return table.kind == GS_TABLE && !table.table->length;
}

static bool store_to_array(gs_eval *ev, access a) {
  if (!gs_all_leaves(a.object, has_fixed_length) || !gs_is_scalar(a.value)) return false;
  if (gs_is_known(a.key))
    return gs_store_place(ev, gs_map_leaves(ev, a.object, place_in, &a.key), a.value);
  return a.key.kind == GS_DYNAMIC && gs_metamethod(ev, a.object, "__newindex").kind == GS_NIL &&
         gs_set_element_of_any(ev, a.object, gs_element_key(ev, a.key), a.value);
}

void gs_store(gs_eval *ev, gs_value object, gs_value key, gs_value value, bool is_raw) {
  object = indexable(ev, object);
  if (!ev->is_live) return;
  access a = {object, gs_map_leaves(ev, key, as_key, NULL), value, .is_raw = is_raw};
  if (object.kind == GS_CHOICE) {
    if (!store_to_array(ev, a)) gs_split(ev, object, store_object_case, &a);
  } else if (a.key.kind == GS_CHOICE) {
    gs_split(ev, a.key, store_key_case, &a);
  } else if (gs_is_array(ev, object)) {
    gs_reject(ev, "an array is written with a:set(i, ..., v), not a[i] = v");
  } else if (!gs_is_table(object)) {
    gs_raise(ev, "attempt to index a %s value%s", gs_value_type_name(object),
             gs_describe_operand(ev, 0));
  } else {
    gs_value handler = is_raw ? gs_nil() : gs_metamethod(ev, object, "__newindex");
    if (handler.kind == GS_NIL)
      store_raw(ev, object, a.key, value);
    else
      store_with_handler(ev, a, handler);
  }
}

// Which of several borders Lua takes depends on how the table was built.
static void reject_holes(gs_eval *ev, const gs_table *table, int64_t length) {
  if (table->fields.count == length) return;
  ev->steps += table->fields.count / 4;
  GS_EACH(field, table->fields)
    if (field->key.kind == GS_INTEGER && field->key.integer > length &&
        field->cell->value.kind != GS_NIL)
      gs_reject(ev,
                "this list has no definite length, since element %" PRId64 " is nil and element "
                "%" PRId64 " is not; keep a count, as table.pack does",
                length + 1, field->key.integer);
}

static gs_value leaf_length(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  if (leaf.kind == GS_STRING) return gs_integer((int64_t)leaf.host->length);
  if (leaf.kind == GS_HOST_TABLE) return gs_integer(gs_host_length(ev, leaf));
  gs_note_insight(ev, leaf.table, GS_MEASURED);
  if (leaf.table->length) return leaf.table->length->value;
  if (gs_sequence_length(leaf.table) >= 0) return gs_integer(gs_sequence_length(leaf.table));
  for (int64_t length = 0;; length++) {
    const gs_cell *next = gs_find_field(leaf.table, gs_integer(length + 1));
    ev->steps += length % 2;
    if (!next || gs_read(ev, next).kind == GS_NIL) {
      reject_holes(ev, leaf.table, length);
      return gs_integer(length);
    }
    if (!gs_all_leaves(next->value, gs_is_not_nil))
      gs_reject(ev, "a kernel cannot grow or shrink a table by a run-time amount; fill it to its "
                    "full length first and keep a count, or use a gs.stack");
  }
}

gs_value gs_raw_length(gs_eval *ev, gs_value object) {
  return gs_resolve(ev, gs_map_leaves(ev, object, leaf_length, NULL));
}
