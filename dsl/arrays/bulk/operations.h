// Operations on whole arrays, which run where their array is.
#ifndef GS_DSL_ARRAYS_BULK_OPERATIONS_H
#define GS_DSL_ARRAYS_BULK_OPERATIONS_H

#include <lauxlib.h>

// Those of the module "gpusim.native.bulk". gpusim/bulk.lua checks their arguments.
extern const luaL_Reg gs_bulk_functions[];

#endif
