// What a program does and where, as Lua tables for the report.
#ifndef GS_DRIVER_NATIVE_SURVEY_H
#define GS_DRIVER_NATIVE_SURVEY_H

#include <lua.h>

// native.survey(program)
int gs_native_survey(lua_State *L);

#endif
