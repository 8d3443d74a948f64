// Lua's basic functions, inside kernels.
#include "dsl/eval/eval.h"

static const gs_values NOTHING = {0};

static gs_value table_argument(gs_eval *ev, gs_values arguments, const char *function) {
  const char *before =
      gs_format(ev->context, "bad argument #1 to '%s' (table expected, got ", function);
  gs_value table = gs_check_passes(ev, gs_nth(arguments, 0), gs_is_table, before, ")");
  return gs_all_leaves(table, gs_is_table)
             ? table
             : gs_raise(ev, "%s%s)", before, gs_value_type_name(table));
}

gs_value gs_any_argument(gs_eval *ev, gs_values arguments, int index, const char *function) {
  if (index < arguments.count) return arguments.items[index];
  return gs_raise(ev, "bad argument #%d to '%s' (value expected)", index + 1, function);
}

static gs_value leaf_type(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  return gs_string(ev, gs_value_type_name(leaf));
}

static gs_values builtin_type(gs_eval *ev, gs_values arguments) {
  return gs_one(ev, gs_map_leaves(ev, gs_any_argument(ev, arguments, 0, "type"), leaf_type, NULL));
}

static void need_fixed_count(gs_eval *ev, gs_values values) {
  if (GS_LAST(values).is_padding)
    gs_reject(
        ev, "the number of these values depends on the run; return the same number on every path");
}

static gs_values builtin_select(gs_eval *ev, gs_values arguments) {
  gs_value selector = gs_nth(arguments, 0);
  int count = arguments.count - 1;
  if (gs_identical(selector, gs_string(ev, "#"))) {
    need_fixed_count(ev, arguments);
    return gs_one(ev, gs_integer(count));
  }
  selector = gs_need_integer(ev, selector, "argument 1 of 'select'");
  if (selector.kind != GS_INTEGER)
    gs_reject(ev, "'select' needs a position that is known at compile time; put the values in a "
                  "table and index that");
  if (!ev->is_live) return NOTHING;
  if (selector.integer < 0) need_fixed_count(ev, arguments);
  if (selector.integer == 0 || selector.integer < -count)
    return gs_one(ev, gs_raise(ev, "bad argument #1 to 'select' (index out of range)"));
  int64_t skipped = selector.integer < 0 ? count + selector.integer : selector.integer - 1;
  return skipped >= count ? NOTHING
                          : gs_values_of(ev, count - (int)skipped, arguments.items + 1 + skipped);
}

static gs_values builtin_rawget(gs_eval *ev, gs_values arguments) {
  gs_value table = table_argument(ev, arguments, "rawget");
  return gs_one(ev, gs_raw_index(ev, table, gs_any_argument(ev, arguments, 1, "rawget"), true));
}

static gs_values builtin_rawset(gs_eval *ev, gs_values arguments) {
  gs_value table = table_argument(ev, arguments, "rawset");
  gs_store(ev, table, gs_nth(arguments, 1), gs_any_argument(ev, arguments, 2, "rawset"), true);
  return gs_one(ev, table);
}

static gs_values builtin_rawequal(gs_eval *ev, gs_values arguments) {
  gs_value second = gs_any_argument(ev, arguments, 1, "rawequal");
  return gs_one(ev, gs_from_node(ev, gs_raw_equal(ev, gs_nth(arguments, 0), second)));
}

static bool has_length(gs_value leaf) {
  return leaf.kind == GS_STRING || gs_is_table(leaf);
}

static gs_values builtin_rawlen(gs_eval *ev, gs_values arguments) {
  gs_value object = gs_nth(arguments, 0);
  gs_reject_message(ev, object);
  if (!gs_all_leaves(object, has_length)) object = table_argument(ev, arguments, "rawlen");
  return ev->is_live ? gs_one(ev, gs_raw_length(ev, object)) : NOTHING;
}

static gs_values builtin_getmetatable(gs_eval *ev, gs_values arguments) {
  gs_value shown =
      gs_metamethod(ev, gs_any_argument(ev, arguments, 0, "getmetatable"), "__metatable");
  if (shown.kind == GS_CHOICE)
    gs_reject(ev, "whether this metatable is protected depends on the run");
  return gs_one(ev, shown.kind == GS_NIL ? gs_metatable(ev, gs_nth(arguments, 0)) : shown);
}

static bool may_be_metatable(gs_value leaf) {
  return gs_is_table(leaf) || leaf.kind == GS_NIL;
}

static gs_values builtin_setmetatable(gs_eval *ev, gs_values arguments) {
  gs_value table = table_argument(ev, arguments, "setmetatable");
  if (arguments.count < 2 || !gs_all_leaves(arguments.items[1], may_be_metatable))
    gs_raise(ev, "bad argument #2 to 'setmetatable' (nil or table expected)");
  if (gs_metamethod(ev, table, "__metatable").kind != GS_NIL)
    gs_raise(ev, "cannot change a protected metatable");
  if (!ev->is_live) return NOTHING;
  if (table.kind != GS_TABLE)
    gs_reject(ev, "a kernel can set the metatable only of a table that it has just made; copy this "
                  "one first");
  gs_set_field(ev, table.table, gs_none(), arguments.items[1]);
  return gs_one(ev, table);
}

static bool same_values(gs_values a, gs_values b) {
  for (int i = 0; i < a.count && i < b.count; i++)
    if (!gs_identical(a.items[i], b.items[i])) return false;
  return a.count == b.count;
}

static gs_values keys_of(gs_eval *ev, gs_value table) {
  gs_values tables = gs_leaves(ev, table);
  gs_values keys = gs_sorted_keys(ev, tables.items[0]);
  for (int i = 1; i < tables.count; i++)
    if (!same_values(keys, gs_sorted_keys(ev, tables.items[i])))
      gs_reject(ev, "which keys this table has depends on the run; give all the tables it may be "
                    "the same keys, or use ipairs");
  ev->steps += keys.count;
  return keys;
}

static int position_after(gs_eval *ev, const gs_key_order *order, gs_value key) {
  if (key.kind == GS_NIL) return 0;
  if (order->latest < order->keys.count && gs_identical(order->keys.items[order->latest], key))
    return order->latest + 1;
  ev->steps += order->keys.count / 4;
  for (int i = 0; i < order->keys.count; i++)
    if (gs_identical(order->keys.items[i], key)) return i + 1;
  gs_raise(ev, "invalid key to 'next'");
  return order->keys.count;
}

// nil after the last one.
static gs_value key_after(gs_eval *ev, gs_value table, gs_value key) {
  if (key.kind == GS_DYNAMIC || key.kind == GS_CHOICE)
    gs_reject(ev, "'next' needs a key that is known at compile time");
  gs_key_order *order =
      gs_is_table(table) ? gs_key_order_of(ev, table) : &(gs_key_order){keys_of(ev, table), 0};
  int position = position_after(ev, order, key);
  for (; position < order->keys.count && gs_is_cleared(table, order->keys.items[position]);
       position++)
    ev->steps++;
  order->latest = position;
  return position < order->keys.count ? order->keys.items[position] : gs_nil();
}

static gs_values builtin_next(gs_eval *ev, gs_values arguments) {
  gs_value table = table_argument(ev, arguments, "next");
  gs_value key = ev->is_live ? key_after(ev, table, gs_nth(arguments, 1)) : gs_nil();
  if (key.kind == GS_NIL) return gs_one(ev, key);
  if (key.kind > GS_STRING && gs_is_known(key))
    gs_reject(ev, "keys that are tables or functions have no fixed order, so the kernel would "
                  "differ from run to run; use a list");
  gs_value value = gs_raw_index(ev, table, key, true);
  if (!gs_all_leaves(value, gs_is_not_nil))
    gs_reject(ev,
              "which keys this table has depends on the run; set the same fields on every path");
  value.is_padding = false;
  return GS_VALUES(ev, key, value);
}

static gs_values builtin_next_element(gs_eval *ev, gs_values arguments) {
  gs_value position = gs_operate(ev, GS_OPERATOR_ADD, gs_nth(arguments, 1), gs_integer(1));
  gs_value element = gs_index(ev, gs_nth(arguments, 0), position, true);
  if (element.kind == GS_NIL) return gs_one(ev, gs_nil());
  gs_node *is_found = gs_leaf_passes(ev, element, gs_is_not_nil);
  element.is_padding = !gs_is_constant(is_found);
  return GS_VALUES(ev, gs_choose(ev, is_found, GS_VALUES(ev, gs_nil(), position), NULL), element);
}

static gs_values builtin_tostring(gs_eval *ev, gs_values arguments);

static gs_values tostring_case(gs_eval *ev, gs_value leaf, void *unused) {
  (void)unused;
  return builtin_tostring(ev, gs_one(ev, leaf));
}

static gs_values handler_text_case(gs_eval *ev, gs_value result, void *unused) {
  (void)unused;
  gs_value text = gs_to_text(ev, result);
  return gs_one(ev,
                text.kind == GS_NONE ? gs_raise(ev, "'__tostring' must return a string") : text);
}

static gs_values builtin_tostring(gs_eval *ev, gs_values arguments) {
  gs_value value = gs_any_argument(ev, arguments, 0, "tostring");
  if (value.kind == GS_CHOICE) return gs_split(ev, value, tostring_case, NULL);
  gs_value handler = gs_metamethod(ev, value, "__tostring");
  if (handler.kind != GS_NIL) {
    gs_value result = gs_unpoisoned(ev, gs_nth(gs_call(ev, handler, gs_one(ev, value)), 0));
    return result.kind == GS_CHOICE ? gs_split(ev, result, handler_text_case, NULL)
                                    : handler_text_case(ev, result, NULL);
  }
  if (gs_is_boolean(value))
    return gs_one(ev,
                  gs_choose(ev, gs_to_node(ev, value, GS_BOOL),
                            GS_VALUES(ev, gs_string(ev, "false"), gs_string(ev, "true")), NULL));
  if (value.kind == GS_NIL) return gs_one(ev, gs_string(ev, "nil"));
  gs_value text = gs_to_text(ev, value);
  // Lua shows an object's address, which a kernel does not have.
  return gs_one(ev, text.kind == GS_NONE
                        ? gs_new_message(ev, (gs_message){.text = gs_value_type_name(value)})
                        : text);
}

static gs_values error_case(gs_eval *ev, gs_value message, void *unused) {
  (void)unused;
  gs_site *site = gs_check(ev, gs_ir_bool(ev->program, false), gs_message_from(ev, message));
  // The library guards its limits and its data, which no amount of testing a model makes safe. A
  // reducer's index is the model's own affair, like an array's.
  const gs_source *source = ev->span.source;
  if (site) site->is_essential = gs_is_library(source) && source->role != GS_ROLE_TOTALS;
  return NOTHING;
}

static gs_values builtin_error(gs_eval *ev, gs_values arguments) {
  return gs_split(ev, gs_nth(arguments, 0), error_case, NULL);
}

static gs_values builtin_assert(gs_eval *ev, gs_values arguments) {
  if (arguments.count == 0) return gs_one(ev, gs_any_argument(ev, arguments, 0, "assert"));
  gs_label holds;
  gs_open_label(ev, &holds);
  gs_jump_if(ev, gs_truth(ev, arguments.items[0]), &holds, NOTHING);
  if (ev->is_live)
    builtin_error(ev, gs_one(ev, arguments.count > 1 ? arguments.items[1]
                                                     : gs_string(ev, "assertion failed!")));
  gs_close_label(ev, &holds, NOTHING);
  gs_values results = gs_values_of(ev, arguments.count, arguments.items);
  results.items[0] = gs_assume_passes(ev, results.items[0], gs_may_be_true);
  return results;
}

const gs_named_builtin gs_base_builtins[] = {
    {"type", builtin_type},
    {"select", builtin_select},
    {"rawget", builtin_rawget},
    {"rawset", builtin_rawset},
    {"rawequal", builtin_rawequal},
    {"rawlen", builtin_rawlen},
    {"getmetatable", builtin_getmetatable},
    {"setmetatable", builtin_setmetatable},
    {"next", builtin_next},
    {"next_element", builtin_next_element},
    {"tostring", builtin_tostring},
    {"error", builtin_error},
    {"assert", builtin_assert},
    {0},
};
