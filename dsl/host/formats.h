// Decoders for the formats that input files come in.
#ifndef GS_DSL_HOST_FORMATS_H
#define GS_DSL_HOST_FORMATS_H

#include <lua.h>

// Opens the module "gpusim.json".
int gs_open_json(lua_State *L);

// Opens the module "gpusim.native.csv".
int gs_open_csv(lua_State *L);

// Opens the module "gpusim.bytes".
int gs_open_bytes(lua_State *L);

// Its functions in number_lists.c.
int gs_parse_numbers(lua_State *L);
int gs_unpack_numbers(lua_State *L);
int gs_pack_numbers(lua_State *L);

#endif
