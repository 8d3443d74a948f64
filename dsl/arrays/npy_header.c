// A header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
#include "dsl/arrays/npy_header.h"

#include "dsl/arrays/array_private.h"

#include <ctype.h>
#include <errno.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 1 << 20, LARGEST_RECORD = 1 << 24, SHORTEST_ENTRY = 8 };

typedef struct header_parser {
  lua_State *L;
  const char *path;
  const char *next; // the text ends with a zero byte
  bool is_utf8;     // from version 3 on; Latin-1 before
  int names;        // the stack index of the set of field names, which also keeps them alive
  gs_npy_header header;
} header_parser;

static _Noreturn void fail_damaged(const header_parser *parser) {
  gs_array_fail(parser->L,
                "%s: the .npy header is damaged, or from Python 2; write the file again with "
                "numpy.save",
                parser->path);
}

static void skip_spaces(header_parser *parser) {
  while (isspace((unsigned char)*parser->next)) parser->next++;
}

static bool accept(header_parser *parser, const char *token) {
  skip_spaces(parser);
  if (strncmp(parser->next, token, strlen(token)) != 0) return false;
  parser->next += strlen(token);
  return true;
}

static void expect(header_parser *parser, const char *token) {
  if (!accept(parser, token)) fail_damaged(parser);
}

// Whether an item follows, given the number of items so far. Passes a comma and the closer.
static bool has_item(header_parser *parser, int count, const char *closer) {
  if (count == 0 || accept(parser, ",")) return !accept(parser, closer);
  expect(parser, closer);
  return false;
}

static long parse_code_point(header_parser *parser, int digit_count) {
  char digits[9] = {0};
  for (int i = 0; i < digit_count; i++) {
    if (!isxdigit((unsigned char)*parser->next)) fail_damaged(parser);
    digits[i] = *parser->next++;
  }
  long code = strtol(digits, NULL, 16);
  if (code == 0 || code > 0x10FFFF) fail_damaged(parser);
  return code;
}

static long parse_escape(header_parser *parser) {
  char letter = *parser->next++;
  switch (letter) {
  case 'n': return '\n';
  case 'r': return '\r';
  case 't': return '\t';
  case 'x': return parse_code_point(parser, 2);
  case 'u': return parse_code_point(parser, 4);
  case 'U': return parse_code_point(parser, 8);
  case '\\':
  case '\'':
  case '"': return letter;
  default: fail_damaged(parser);
  }
}

// Pushes the string, in UTF-8.
static const char *parse_string(header_parser *parser) {
  skip_spaces(parser);
  char quote = *parser->next;
  if (quote != '\'' && quote != '"') fail_damaged(parser);
  parser->next++;
  luaL_Buffer buffer;
  luaL_buffinit(parser->L, &buffer);
  for (char byte = *parser->next++; byte != quote; byte = *parser->next++) {
    if (byte == '\0') fail_damaged(parser);
    if (byte != '\\' && parser->is_utf8) {
      luaL_addchar(&buffer, byte);
    } else {
      lua_pushfstring(parser->L, "%U", byte == '\\' ? parse_escape(parser) : (unsigned char)byte);
      luaL_addvalue(&buffer);
    }
  }
  luaL_pushresult(&buffer);
  return lua_tostring(parser->L, -1);
}

static const char *advice_for_type(char kind) {
  switch (kind) {
  case 'O': return "pickled Python objects; save an array of numbers, such as a.astype(float)";
  case 'c': return "complex numbers; save numpy.stack([a.real, a.imag], -1) instead";
  case 'a':
  case 'S':
  case 'U': return "strings; convert them to numbers, or leave them out";
  case 'm':
  case 'M': return "dates or times; convert them with a.astype('int64')";
  default: return "a type that gpusim lacks; convert it with a.astype('float64')";
  }
}

static void add_column(header_parser *parser, const char *name, const char *type) {
  static const struct {
    const char *code;
    gs_element element;
  } types[] = {{"b1", GS_ELEMENT_U8},  {"u1", GS_ELEMENT_U8},  {"u2", GS_ELEMENT_U16},
               {"u4", GS_ELEMENT_U32}, {"u8", GS_ELEMENT_I64}, {"i1", GS_ELEMENT_I32},
               {"i2", GS_ELEMENT_I32}, {"i4", GS_ELEMENT_I32}, {"i8", GS_ELEMENT_I64},
               {"f2", GS_ELEMENT_F32}, {"f4", GS_ELEMENT_F32}, {"f8", GS_ELEMENT_F64}};
  gs_npy_header *header = &parser->header;
  const char *code = type + (*type && strchr("<>|=", *type));
  for (int i = 0; i < GS_COUNT(types); i++) {
    if (strcmp(code, types[i].code) != 0) continue;
    int size = code[1] - '0';
    header->columns[header->column_count++] = (gs_npy_column){
        .name = name,
        .kind = code[0],
        .size = size,
        .is_swapped = size > 1 && strchr("<>", *type) && *type != GS_NPY_NATIVE_ORDER,
        .offset = header->record_size,
        .element = types[i].element};
    header->record_size += size;
    return;
  }
  gs_array_fail(parser->L, "%s: %s (dtype '%s') holds %s", parser->path,
                name ? lua_pushfstring(parser->L, "field '%s'", name) : "the array", type,
                advice_for_type(*code));
}

// An aligned record has entries such as ('', '|V4') between its fields.
static void add_padding(header_parser *parser, const char *type) {
  long size = strncmp(type, "|V", 2) == 0 ? strtol(type + 2, NULL, 10) : 0;
  if (size <= 0 || size > LARGEST_RECORD - parser->header.record_size) fail_damaged(parser);
  parser->header.record_size += size;
}

// Returns the copy of the name that the set keeps alive.
static const char *keep_name(header_parser *parser, const char *name) {
  lua_State *L = parser->L;
  if (lua_getfield(L, parser->names, name) != LUA_TNIL)
    gs_array_fail(L, "%s: two fields are named '%s'; rename one", parser->path, name);
  const char *kept = lua_pushstring(L, name);
  lua_setfield(L, parser->names, name);
  return kept;
}

// entry: '(' (name | '(' title ',' name ')') ',' (type | entries) [',' shape] ')'
static void parse_entry(header_parser *parser) {
  int top = lua_gettop(parser->L);
  expect(parser, "(");
  bool has_title = accept(parser, "(");
  const char *name = parse_string(parser);
  if (has_title) {
    expect(parser, ",");
    name = parse_string(parser);
    expect(parser, ")");
  }
  expect(parser, ",");
  if (accept(parser, "["))
    gs_array_fail(parser->L,
                  "%s: field '%s' is a nested record; make its parts fields of their own",
                  parser->path, name);
  const char *type = parse_string(parser);
  if (has_item(parser, 2, ")"))
    gs_array_fail(parser->L,
                  "%s: field '%s' is a sub-array; save a['%s'] as an array of its own, "
                  "or make a field of each component",
                  parser->path, name, name);
  if (*name) {
    add_column(parser, keep_name(parser, name), type);
  } else {
    add_padding(parser, type);
  }
  lua_settop(parser->L, top);
}

// descr: type | '[' entry {',' entry} ']'
static void parse_descr(header_parser *parser) {
  if (!accept(parser, "[")) {
    add_column(parser, NULL, parse_string(parser));
    return;
  }
  for (int count = 0; has_item(parser, count, "]"); count++) parse_entry(parser);
  if (parser->header.column_count == 0)
    gs_array_fail(parser->L, "%s: its records have no fields; save an array of numbers",
                  parser->path);
}

static void parse_fortran_order(header_parser *parser) {
  parser->header.is_fortran_order = accept(parser, "True");
  if (!parser->header.is_fortran_order) expect(parser, "False");
}

// shape: '(' {extent ','} ')'
static void parse_shape(header_parser *parser) {
  gs_npy_header *header = &parser->header;
  expect(parser, "(");
  for (; has_item(parser, header->rank, ")"); header->rank++) {
    if (header->rank == GS_ARRAY_MAX_RANK)
      gs_array_fail(parser->L, "%s: the array has more than %d axes; reshape it", parser->path,
                    GS_ARRAY_MAX_RANK);
    if (!isdigit((unsigned char)*parser->next)) fail_damaged(parser);
    char *end;
    header->shape[header->rank] = strtoll(parser->next, &end, 10);
    parser->next = end;
  }
  if (header->rank == 0) header->shape[header->rank++] = 1;
}

// dictionary: '{' key ':' value {',' key ':' value} '}', with each key once
static void parse_dictionary(header_parser *parser) {
  static const struct {
    const char *name;
    void (*parse)(header_parser *parser);
  } keys[] = {
      {"descr", parse_descr}, {"fortran_order", parse_fortran_order}, {"shape", parse_shape}};
  bool seen[GS_COUNT(keys)] = {false};
  int count = 0;
  expect(parser, "{");
  for (; has_item(parser, count, "}"); count++) {
    const char *name = parse_string(parser);
    int key = 0;
    while (key < GS_COUNT(keys) && strcmp(keys[key].name, name) != 0) key++;
    if (key == GS_COUNT(keys) || seen[key]) fail_damaged(parser);
    seen[key] = true;
    expect(parser, ":");
    keys[key].parse(parser);
  }
  if (count != GS_COUNT(keys)) fail_damaged(parser);
}

static size_t read_some(lua_State *L, FILE *file, const char *path, void *bytes, size_t size) {
  size_t count = fread(bytes, 1, size, file);
  if (ferror(file)) gs_array_fail(L, "cannot read %s: %s", path, strerror(errno));
  return count;
}

void gs_npy_read_bytes(lua_State *L, FILE *file, const char *path, void *bytes, size_t size) {
  if (read_some(L, file, path, bytes, size) != size)
    gs_array_fail(L, "%s: the file is truncated; copy or write it again", path);
}

// Returns the format's major version.
static int read_signature(lua_State *L, FILE *file, const char *path) {
  char magic[GS_NPY_MAGIC_LENGTH] = {0};
  size_t length = read_some(L, file, path, magic, sizeof magic);
  if (length == 0) gs_array_fail(L, "%s: the file is empty; write it again with numpy.save", path);
  if (memcmp(magic, "PK", 2) == 0)
    gs_array_fail(L, "%s: this is a .npz archive; unzip it and load one of its .npy files", path);
  if (memcmp(magic, GS_NPY_MAGIC, length) != 0)
    gs_array_fail(L, "%s: this is not a .npy file; write the data with numpy.save", path);
  unsigned char version[2];
  gs_npy_read_bytes(L, file, path, version, sizeof version);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    gs_array_fail(L, "%s: .npy version %d.%d is unknown; write the file as version 1, 2 or 3", path,
                  version[0], version[1]);
  return version[0];
}

gs_npy_header gs_npy_read_header(lua_State *L, FILE *file, const char *path) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  int version = read_signature(L, file, path);
  header_parser parser = {.L = L, .path = path, .is_utf8 = version >= 3};
  unsigned char digits[4] = {0};
  gs_npy_read_bytes(L, file, path, digits, version == 1 ? 2 : 4);
  size_t length = 0;
  for (int i = 3; i >= 0; i--) length = length << 8 | digits[i];
  if (length > LONGEST_HEADER) fail_damaged(&parser);

  char *text = lua_newuserdatauv(L, length + 1, 0);
  gs_npy_read_bytes(L, file, path, text, length);
  text[length] = '\0';
  parser.next = text;
  size_t most_columns = length / SHORTEST_ENTRY + 1;
  parser.header.columns = lua_newuserdatauv(L, most_columns * sizeof(gs_npy_column), 0);
  lua_newtable(L);
  parser.names = lua_gettop(L);
  parse_dictionary(&parser);
  if (parser.next + strspn(parser.next, " \n") != text + length) fail_damaged(&parser);
  return parser.header;
}
