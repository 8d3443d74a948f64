// A session's settings: checked as text, and handed to Lua as a table.
#ifndef GS_DRIVER_API_SETTINGS_H
#define GS_DRIVER_API_SETTINGS_H

#include "driver/api/gpusim.h"
#include "support/context.h"

#include <lua.h>

typedef struct gs_definition {
  struct gs_definition *next;
  const char *value;
  char name[];
} gs_definition;

// Zeroed settings hold the defaults. They are not in an arena, since a sweep changes them forever.
typedef struct gs_settings {
  char *values[GPUSIM_SETTING_COUNT];
  gs_definition *definitions;
} gs_settings;

void gs_settings_free(gs_settings *settings);

// Throws if there is none of this name.
gpusim_setting gs_settings_find(gs_context *context, const char *name);

// Both keep a copy of the text, or throw. A NULL value restores the default.
void gs_settings_set(gs_context *context, gs_settings *settings, gpusim_setting setting,
                     const char *value);
void gs_settings_define(gs_context *context, gs_settings *settings, const char *name,
                        const char *value);
void gs_settings_forget_definitions(gs_settings *settings);

// NULL for a setting that is unset and has no default.
const char *gs_settings_get(const gs_settings *settings, gpusim_setting setting);
void gs_settings_push(lua_State *L, const gs_settings *settings);

// Reads "4294967301", "1e10" or "2.5e9" without rounding. False unless that is an integer from 0
// to 2^63 - 1.
bool gs_parse_count(const char *text, int64_t *count);

#endif
