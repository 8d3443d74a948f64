#include "dsl/host/chunks.h"

#include "dsl/host/bytecode.h"
#include "dsl/host/text_file.h"
#include "dsl/syntax/lexer.h"
#include "dsl/syntax/parser.h"
#include "support/map.h"

#include <lauxlib.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Keys in the registry.
static const char CHUNK_TYPE[] = "gpusim.chunk";
static const char NEWEST_BY_NAME[] = "gpusim.chunks.newest"; // chunk name -> chunk
static const char KEPT[] = "gpusim.chunks.kept";             // name and text -> chunk
static const char DUMPS[] = "gpusim.chunks.dumps";           // chunk -> its bytecode
static const char TREES[] = "gpusim.chunks.trees";           // closure, weakly -> its tree

enum { STACK_SLOTS = 8 };

// A userdata, whose name and text lie in its user value.
typedef struct chunk {
  gs_source source;
  const char *chunk_name;
  char short_name[LUA_IDSIZE]; // as Lua's messages have it
  struct chunk *older, *newer; // with the same name and another text

  // These are made when first needed.
  const char *dump;
  gs_context context;                     // its error is the parser's
  GS_LIST(const gs_function *) functions; // in the order in which they start
  gs_map by_lines;                        // NULL where functions share their lines
} chunk;

// Goes before the first line. Lua makes no tail calls in the scope of such a variable, so a
// chunk's `return gs.model {...}` keeps the frame that an error message has to point at.
static const char KEEP_FRAME[] = "local _gpusim_keep_frame <close>;";

typedef struct reader {
  const gs_source *source;
  int pieces_read;
} reader;

static const char *read_piece(lua_State *L, void *data, size_t *length) {
  (void)L;
  reader *from = data;
  switch (from->pieces_read++) {
  case 0: *length = strlen(KEEP_FRAME); return KEEP_FRAME;
  case 1: *length = from->source->length; return from->source->text;
  default: return NULL;
  }
}

static int compile(lua_State *L, const char *chunk_name, const gs_source *source,
                   const char *mode) {
  return lua_load(L, read_piece, &(reader){source, 0}, chunk_name, mode);
}

static int free_chunk(lua_State *L) {
  chunk *self = lua_touserdata(L, 1);
  gs_context_free(&self->context);
  // A later finaliser must neither see the freed trees nor parse new ones.
  self->context.error = "the Lua state is closing";
  return 0;
}

// Pushes what identifies a chunk: whether it is library code, its name, a zero byte and its text.
static void push_key(lua_State *L, const char *chunk_name, const gs_source *source) {
  luaL_Buffer key;
  luaL_buffinit(L, &key);
  luaL_addchar(&key, gs_is_library(source));
  luaL_addlstring(&key, chunk_name, strlen(chunk_name) + 1);
  luaL_addlstring(&key, source->text, source->length);
  luaL_pushresult(&key);
}

// Replaces the key on top of the stack by a new chunk.
static chunk *new_chunk(lua_State *L, gs_source source) {
  const char *chunk_name = lua_tostring(L, -1) + 1;
  chunk *self = lua_newuserdatauv(L, sizeof *self, 1);
  *self = (chunk){.source = source, .chunk_name = chunk_name};
  self->source.text = chunk_name + strlen(chunk_name) + 1;
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, 1);
  if (luaL_newmetatable(L, CHUNK_TYPE)) {
    lua_pushcfunction(L, free_chunk);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);

  // Lua shortens names only for a function, and the real text may not give one.
  lua_Debug empty = {0};
  if (luaL_loadbuffer(L, "", 0, chunk_name) == LUA_OK)
    lua_getinfo(L, ">S", &empty);
  else
    lua_pop(L, 1);
  memcpy(self->short_name, empty.short_src, sizeof self->short_name);
  self->source.name = *chunk_name == '@' || *chunk_name == '=' ? chunk_name + 1 : self->short_name;
  return self;
}

static chunk *newest_chunk(lua_State *L, const char *chunk_name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, NEWEST_BY_NAME);
  lua_getfield(L, -1, chunk_name);
  chunk *newest = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return newest;
}

// Makes it the newest of its name, whether or not it was loaded before.
static void make_newest(lua_State *L, chunk *self) {
  chunk *newest = newest_chunk(L, self->chunk_name);
  if (newest == self) return;
  if (self->newer) self->newer->older = self->older;
  if (self->older) self->older->newer = self->newer;
  self->newer = NULL;
  self->older = newest;
  if (newest) newest->newer = self;
  luaL_getsubtable(L, LUA_REGISTRYINDEX, NEWEST_BY_NAME);
  lua_pushlightuserdata(L, self);
  lua_setfield(L, -2, self->chunk_name);
  lua_pop(L, 1);
}

static void keep(lua_State *L, const char *chunk_name, gs_source source) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, KEPT);
  push_key(L, chunk_name, &source);
  lua_pushvalue(L, -1);
  if (lua_rawget(L, -3) == LUA_TNIL) {
    lua_copy(L, -2, -1);
    new_chunk(L, source);
  }
  chunk *self = lua_touserdata(L, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  make_newest(L, self);
}

static bool find_line(const gs_source *source, int line, gs_span *span) {
  const char *at = source->text, *end = at + source->length;
  if (line < 1) return false;
  for (int current = 1; current < line;) {
    if (at == end) return false;
    char byte = *at++;
    if (byte != '\n' && byte != '\r') continue;
    if ((*at == '\n' || *at == '\r') && *at != byte) at++;
    current++;
  }
  at += strspn(at, " \t\v\f");
  *span = (gs_span){source, (int)(at - source->text), .line = line};
  return true;
}

const char *gs_chunks_skip_prefix(const char *message, const char *short_name, int *line) {
  size_t length = strlen(short_name);
  if (strncmp(message, short_name, length) != 0 || message[length] != ':') return NULL;
  char *end;
  long number = strtol(message + length + 1, &end, 10);
  if (number < 1 || number > INT_MAX || strncmp(end, ": ", 2) != 0) return NULL;
  *line = (int)number;
  return end + 2;
}

static const char *match_prefix(const chunk *self, const char *message, gs_span *span) {
  int line;
  const char *rest = gs_chunks_skip_prefix(message, self->short_name, &line);
  return rest && find_line(&self->source, line, span) ? rest : NULL;
}

typedef struct rejection {
  chunk *rejected;
  const char *lua_message;
} rejection;

static void throw_rejection(void *data) {
  const rejection *job = data;
  gs_context *context = &job->rejected->context;
  const gs_source *source = &job->rejected->source;
  gs_parse(context, source);
  // What remains are the limits of Lua's code generator and of its C stack.
  gs_span span;
  const char *rest = match_prefix(job->rejected, job->lua_message, &span);
  if (rest) gs_syntax_error(context, span, "%s", rest);
  gs_throw(context, "%s: %s", source->name,
           strstr(job->lua_message, "C stack overflow")
               ? "nested too deeply for Lua: move parts into variables or functions"
               : job->lua_message);
}

// Replaces Lua's message on top of the stack by a better one.
static void explain_rejection(lua_State *L, const char *chunk_name, gs_source source) {
  push_key(L, chunk_name, &source);
  chunk *rejected = new_chunk(L, source);
  rejection job = {rejected, lua_isstring(L, -2) ? lua_tostring(L, -2) : ""};
  gs_protect(&rejected->context, throw_rejection, &job);
  lua_pushstring(L, rejected->context.error);
  gs_context_free(&rejected->context);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static bool load(lua_State *L, const char *chunk_name, gs_source source, const char *mode) {
  luaL_checkstack(L, STACK_SLOTS, NULL);
  const char *name = *chunk_name == '@' || *chunk_name == '=' ? chunk_name + 1 : "this string";
  if (source.length > 0 && source.text[0] == LUA_SIGNATURE[0]) {
    lua_pushfstring(
        L, "cannot load %s: it is precompiled; kernels are made from Lua text, so load the source",
        name);
    return false;
  }
  if (source.length > GS_MAX_SOURCE_BYTES) {
    lua_pushfstring(L, "cannot load %s: it is larger than %d MiB; split it", name,
                    GS_MAX_SOURCE_MIB);
    return false;
  }
  int status = compile(L, chunk_name, &source, mode);
  if (status == LUA_OK)
    keep(L, chunk_name, source);
  else if (status != LUA_ERRMEM && strchr(mode, 't'))
    explain_rejection(L, chunk_name, source);
  return status == LUA_OK;
}

bool gs_chunks_load_text(lua_State *L, const char *chunk_name, const char *text, size_t length,
                         const char *mode) {
  gs_source source = {.text = text, .length = length, .role = GS_ROLE_MODEL};
  return load(L, chunk_name, source, mode);
}

static gs_role role_in_library(const char *name) {
  if (strstr(name, "/kernel/")) return GS_ROLE_HARNESS;
  if (strstr(name, "/reducers/") || strstr(name, "/samplers/")) return GS_ROLE_TOTALS;
  return strchr(name, '/') == strrchr(name, '/') ? GS_ROLE_TOOL : GS_ROLE_SUBJECT;
}

bool gs_chunks_load_library(lua_State *L, const char *name, const char *text, size_t length) {
  gs_source source = {.text = text, .length = length, .role = role_in_library(name)};
  bool is_loaded = load(L, lua_pushfstring(L, "@%s", name), source, "t");
  lua_remove(L, -2);
  return is_loaded;
}

static uint64_t lines_key(int first_line, int last_line) {
  return (uint64_t)first_line << 32 | (uint32_t)last_line;
}

static void list_functions(chunk *self, const gs_function *function) {
  GS_PUSH(&self->context, self->functions, function);
  uint64_t key = lines_key(function->first_line, function->last_line);
  size_t known_keys = self->by_lines.count;
  gs_map_put(&self->context, &self->by_lines, key, (void *)function);
  if (self->by_lines.count == known_keys) gs_map_put(&self->context, &self->by_lines, key, NULL);
  for (int i = 0; i < function->children.count; i++)
    list_functions(self, function->children.items[i]);
}

static void parse(void *data) {
  chunk *self = data;
  list_functions(self, gs_parse(&self->context, &self->source));
}

static bool ensure_parsed(chunk *self) {
  if (self->functions.count == 0 && !self->context.error) gs_protect(&self->context, parse, self);
  return !self->context.error;
}

static bool ensure_dumped(lua_State *L, chunk *self) {
  if (self->dump) return true;
  luaL_getsubtable(L, LUA_REGISTRYINDEX, DUMPS);
  if (compile(L, self->chunk_name, &self->source, "t") != LUA_OK) {
    lua_pop(L, 2);
    return false;
  }
  gs_bytecode_dump(L);
  const char *dump = lua_tostring(L, -1);
  lua_rawsetp(L, -2, self);
  lua_pop(L, 1);
  self->dump = dump;
  return true;
}

// The first chunk from `newest` on that holds the closure at `index`, and its rank there.
static chunk *search_bytecode(lua_State *L, int index, chunk *newest, int *rank) {
  lua_pushvalue(L, index);
  gs_bytecode_dump(L);
  chunk *found = newest;
  for (; found; found = found->older) {
    *rank = ensure_dumped(L, found) ? gs_bytecode_rank(found->dump, lua_tostring(L, -1)) : -1;
    if (*rank >= 0) break;
  }
  lua_pop(L, 1);
  return found;
}

// The chunk of the value at `index`, whose "S" fields it fills in.
static chunk *find_chunk(lua_State *L, int index, lua_Debug *info) {
  if (!lua_isfunction(L, index) || lua_iscfunction(L, index)) return NULL;
  luaL_checkstack(L, STACK_SLOTS, NULL);
  lua_pushvalue(L, index);
  lua_getinfo(L, ">S", info);
  chunk *newest = newest_chunk(L, info->source);
  int rank;
  return newest && newest->older ? search_bytecode(L, index, newest, &rank) : newest;
}

static const gs_function *find_tree(lua_State *L, int index) {
  lua_Debug info;
  chunk *self = find_chunk(L, index, &info);
  if (!self || !ensure_parsed(self)) return NULL;
  const gs_function *alone =
      gs_map_get(&self->by_lines, lines_key(info.linedefined, info.lastlinedefined));
  if (alone) return alone;
  int rank;
  return search_bytecode(L, index, self, &rank) == self ? self->functions.items[rank] : NULL;
}

static void push_tree_cache(lua_State *L) {
  if (luaL_getsubtable(L, LUA_REGISTRYINDEX, TREES)) return;
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

const gs_function *gs_chunks_find_function(lua_State *L, int index) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, STACK_SLOTS, NULL);
  push_tree_cache(L);
  lua_pushvalue(L, index);
  lua_rawget(L, -2);
  const gs_function *tree = lua_touserdata(L, -1);
  if (!tree && (tree = find_tree(L, index))) {
    lua_pushvalue(L, index);
    lua_pushlightuserdata(L, (void *)tree);
    lua_rawset(L, -4);
  }
  lua_pop(L, 2);
  return tree;
}

const char *gs_chunks_parse_error(lua_State *L, int index) {
  lua_Debug info;
  chunk *self = find_chunk(L, lua_absindex(L, index), &info);
  return self && !ensure_parsed(self) ? self->context.error : NULL;
}

bool gs_chunks_find_line(lua_State *L, const char *chunk_name, int line, gs_span *span) {
  luaL_checkstack(L, STACK_SLOTS, NULL);
  const chunk *self = newest_chunk(L, chunk_name);
  return self && find_line(&self->source, line, span);
}

bool gs_chunks_find_frame(lua_State *L, lua_Debug *frame, gs_span *span) {
  lua_getinfo(L, "Slf", frame);
  lua_Debug info;
  const chunk *self = find_chunk(L, lua_gettop(L), &info);
  lua_pop(L, 1);
  return self && find_line(&self->source, frame->currentline, span);
}

const char *gs_chunks_find_prefix(lua_State *L, const char *message, gs_span *span) {
  luaL_checkstack(L, STACK_SLOTS, NULL);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, NEWEST_BY_NAME);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const char *rest = match_prefix(lua_touserdata(L, -1), message, span);
    if (rest) {
      lua_pop(L, 3);
      return rest;
    }
  }
  lua_pop(L, 1);
  return NULL;
}
