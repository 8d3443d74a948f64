// gpusim.native.csv: splits text into rows of cells with libcsv. gpusim.csv judges them.
#include "dsl/host/formats.h"
#include "dsl/native/values.h"

#include <csv.h>
#include <lauxlib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { TEXT = 1, DELIMITER, DECIMAL, ON_ROW, PARSER, CELLS }; // on the stack

typedef struct reader {
  lua_State *L;
  char decimal;
  lua_Integer count, line;
} reader;

// Lua's own reader would also take hexadecimal numbers.
static bool push_number(reader *r, const char *cell, size_t length) {
  char numeral[128];
  if (length >= sizeof numeral) return false;
  for (size_t i = 0; i < length; i++) {
    if (cell[i] != r->decimal && !strchr("0123456789+-eE ", cell[i])) return false;
    numeral[i] = (char)(cell[i] == r->decimal ? '.' : cell[i]);
  }
  numeral[length] = '\0';
  if (!lua_stringtonumber(r->L, numeral)) return false;
  if (isfinite(lua_tonumber(r->L, -1))) return true;
  lua_pop(r->L, 1);
  return false;
}

static void end_cell(void *cell, size_t length, void *data) {
  reader *r = data;
  if (!push_number(r, cell, length)) lua_pushlstring(r->L, cell, length);
  lua_rawseti(r->L, CELLS, ++r->count);
}

static void end_row(int terminator, void *data) {
  (void)terminator;
  reader *r = data;
  lua_pushvalue(r->L, ON_ROW);
  lua_pushvalue(r->L, CELLS);
  lua_pushinteger(r->L, r->count);
  lua_pushinteger(r->L, r->line);
  r->count = 0;
  lua_call(r->L, 3, 0);
}

static int free_parser(lua_State *L) {
  csv_free(lua_touserdata(L, 1));
  return 0;
}

// each_row(text, delimiter, decimal, on_row)
static int each_row(lua_State *L) {
  const char *text = luaL_checkstring(L, TEXT);
  reader r = {.L = L, .decimal = *luaL_checkstring(L, DECIMAL)};
  lua_settop(L, ON_ROW);
  struct csv_parser *parser = gs_new_userdata(L, sizeof *parser, "gpusim.CsvParser", free_parser);
  csv_init(parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(parser, (unsigned char)*luaL_checkstring(L, DELIMITER));
  lua_newtable(L);
  bool is_sound = true;
  while (is_sound && *text) {
    size_t length = strcspn(text, "\r\n");
    length += strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != '\0';
    r.line++;
    is_sound = csv_parse(parser, text, length, end_cell, end_row, &r) == length;
    text += length;
  }
  if (is_sound && csv_fini(parser, end_cell, end_row, &r) == 0) return 0;
  if (csv_error(parser) != CSV_EPARSE) return luaL_error(L, "not enough memory");
  lua_pushinteger(L, r.line);
  return 1;
}

int gs_open_csv(lua_State *L) {
  static const luaL_Reg functions[] = {{"each_row", each_row}, {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  return 1;
}
