// A session's settings: checked as text, and handed to Lua as a table.
#ifndef GS_DRIVER_SETTINGS_H
#define GS_DRIVER_SETTINGS_H

#include "driver/gpusim.h"
#include "support/list.h"

#include <lua.h>

// Zeroed settings hold the defaults.
typedef struct gs_settings {
  const char *values[GPUSIM_SETTING_COUNT];
  GS_LIST(const char *) definitions;
} gs_settings;

// Both throw if the text is wrong, and keep it in `context` otherwise.
void gs_settings_set(gs_context *context, gs_settings *settings, gpusim_setting setting,
                     const char *value);
void gs_settings_define(gs_context *context, gs_settings *settings, const char *definition);

// NULL for a setting that is unset and has no default.
const char *gs_settings_get(const gs_settings *settings, gpusim_setting setting);
void gs_settings_push(lua_State *L, const gs_settings *settings);

// Reads "4294967301", "1e10" or "2.5e9" without rounding. False unless that is an integer from 0
// to 2^63 - 1.
bool gs_parse_count(const char *text, int64_t *count);

#endif
