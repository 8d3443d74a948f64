// The evaluator's view of load-time values. They stay Lua values, and Lua evaluates them.
#include "dsl/eval/dependencies.h"
#include "dsl/eval/eval.h"
#include "dsl/host/chunks.h"
#include "dsl/host/pairs.h"

#include <string.h>

enum { BYTES_A_STEP = 16 }; // of a new string

typedef struct known_field {
  gs_value key, value;
} known_field;

// The anchor table maps each value to its gs_host, and each anchor number back to the value.
static gs_host *intern(gs_eval *ev) {
  lua_State *L = ev->L;
  lua_pushvalue(L, -1);
  lua_rawget(L, ev->anchors);
  gs_host *host = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (host) return host;
  host = GS_NEW(ev->objects, gs_host);
  host->anchor = ++ev->anchor_count;
  if (lua_type(L, -1) == LUA_TSTRING) {
    const char *text = lua_tolstring(L, -1, &host->length);
    ev->steps += (int64_t)(host->length / BYTES_A_STEP);
    host->text = gs_copy(ev->context, text, host->length);
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, ev->anchors, host->anchor);
  lua_pushvalue(L, -1);
  lua_pushlightuserdata(L, host);
  lua_rawset(L, ev->anchors);
  return host;
}

static gs_value top_value(gs_eval *ev) {
  lua_State *L = ev->L;
  switch (lua_type(L, -1)) {
  case LUA_TNIL: return gs_nil();
  case LUA_TBOOLEAN: return gs_boolean(lua_toboolean(L, -1));
  case LUA_TNUMBER:
    return lua_isinteger(L, -1) ? gs_integer(lua_tointeger(L, -1)) : gs_float(lua_tonumber(L, -1));
  case LUA_TSTRING: return (gs_value){GS_STRING, .host = intern(ev)};
  case LUA_TTABLE: return (gs_value){GS_HOST_TABLE, .host = intern(ev)};
  case LUA_TFUNCTION: return (gs_value){GS_HOST_FUNCTION, .host = intern(ev)};
  default: return (gs_value){GS_HOST_OTHER, .host = intern(ev)};
  }
}

gs_value gs_pop_host(gs_eval *ev) {
  gs_value value = top_value(ev);
  lua_pop(ev->L, 1);
  return value;
}

void gs_push_host(gs_eval *ev, gs_value known) {
  if (!lua_checkstack(ev->L, LUA_MINSTACK)) gs_reject(ev, "too many values in one call");
  switch (known.kind) {
  case GS_NIL: lua_pushnil(ev->L); break;
  case GS_BOOLEAN: lua_pushboolean(ev->L, (int)known.integer); break;
  case GS_INTEGER: lua_pushinteger(ev->L, known.integer); break;
  case GS_FLOAT: lua_pushnumber(ev->L, known.number); break;
  default:
    if (!gs_is_known(known)) gs_throw_internal(ev->context, "a run-time value was handed to Lua");
    lua_rawgeti(ev->L, ev->anchors, known.host->anchor);
  }
}

gs_value gs_string(gs_eval *ev, const char *text) {
  lua_pushstring(ev->L, text);
  return gs_pop_host(ev);
}

gs_value gs_literal(gs_eval *ev, const char *text, size_t length) {
  gs_host *known = gs_map_get(&ev->literals, (uintptr_t)text);
  if (known && known->length == length) return (gs_value){GS_STRING, .host = known};
  lua_pushlstring(ev->L, text, length);
  gs_value string = gs_pop_host(ev);
  gs_map_put(ev->objects, &ev->literals, (uintptr_t)text, string.host);
  return string;
}

static gs_value depend_on(gs_eval *ev, gs_dependency kind, gs_value object, gs_value key) {
  gs_push_host(ev, object);
  gs_push_host(ev, key);
  gs_dependency_read(ev->L, kind);
  gs_value entry[] = {gs_integer(kind), object, key, gs_pop_host(ev)};
  for (int i = 0; i < GS_COUNT(entry); i++) {
    gs_push_host(ev, entry[i]);
    lua_rawseti(ev->L, ev->dependencies, ++ev->dependency_count);
  }
  return entry[3];
}

gs_value gs_host_get(gs_eval *ev, gs_value table, gs_value key) {
  if (!gs_is_known(key)) return gs_nil();
  known_field *field = gs_map_get(&table.host->fields, gs_hash(key));
  if (field && gs_identical(field->key, key)) return field->value;
  field = GS_NEW(ev->objects, known_field);
  *field = (known_field){key, depend_on(ev, GS_ON_FIELD, table, key)};
  gs_map_put(ev->objects, &table.host->fields, gs_hash(key), field);
  gs_name(field->value, key.kind == GS_STRING ? key.host->text : table.host->name);
  return field->value;
}

gs_value gs_host_field(gs_eval *ev, gs_value table, const char *name) {
  return gs_host_get(ev, table, gs_string(ev, name));
}

gs_value gs_host_metatable(gs_eval *ev, gs_value value) {
  if (value.host->metatable.kind == GS_NONE)
    value.host->metatable = depend_on(ev, GS_ON_METATABLE, value, gs_nil());
  return value.host->metatable;
}

int64_t gs_host_length(gs_eval *ev, gs_value table) {
  if (!table.host->border)
    table.host->border = 1 + depend_on(ev, GS_ON_LENGTH, table, gs_nil()).integer;
  return table.host->border - 1;
}

gs_values gs_host_keys(gs_eval *ev, gs_value table) {
  gs_host *host = table.host;
  if (host->has_keys) return host->order.keys;
  int64_t count = depend_on(ev, GS_ON_KEY_COUNT, table, gs_nil()).integer;
  gs_push_host(ev, table);
  gs_pairs_push_keys(ev->L, -1);
  for (int64_t i = 1; i <= count; i++) {
    lua_rawgeti(ev->L, -1, i);
    gs_value key = gs_pop_host(ev);
    gs_host_get(ev, table, key); // with the count, this notices any change of keys
    GS_PUSH(ev->objects, host->order.keys, key);
  }
  lua_pop(ev->L, 2);
  host->has_keys = true;
  return host->order.keys;
}

gs_value gs_host_upvalue(gs_eval *ev, gs_host *closure, const char *name) {
  gs_value function = {GS_HOST_FUNCTION, .host = closure};
  int top = lua_gettop(ev->L);
  for (int number = 1;; number++) {
    gs_push_host(ev, function);
    const char *found = lua_getupvalue(ev->L, -1, number);
    lua_settop(ev->L, top);
    if (!found) return gs_none();
    if (strcmp(found, name) == 0) return depend_on(ev, GS_ON_UPVALUE, function, gs_integer(number));
  }
}

gs_values gs_host_call(gs_eval *ev, gs_values arguments) {
  lua_State *L = ev->L;
  int base = lua_gettop(L);
  gs_values results = {0};
  GS_EACH(argument, arguments) gs_push_host(ev, *argument);
  if (lua_pcall(L, arguments.count, LUA_MULTRET, 0) != LUA_OK) {
    gs_value error = gs_pop_host(ev);
    gs_raise(ev, "%s",
             error.kind == GS_STRING ? error.host->text
                                     : "a function failed while the kernel was compiled");
    return results;
  }
  if (!lua_checkstack(L, LUA_MINSTACK)) gs_reject(ev, "too many values in one call");
  for (int i = base; i <= lua_gettop(L); i++) {
    lua_pushvalue(L, i);
    gs_value result = gs_pop_host(ev);
    GS_PUSH(ev->scratch, results, result);
  }
  lua_settop(L, base - 1);
  return results;
}
