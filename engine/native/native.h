// The module "gpusim.native", through which the Lua library reaches the compiler and the runtime.
// engine/lua/meta/native.lua describes its functions.
#ifndef GS_ENGINE_NATIVE_NATIVE_H
#define GS_ENGINE_NATIVE_NATIVE_H

#include "codegen/schedule/schedule.h"
#include "dsl/arrays/array.h"
#include "runtime/runtime.h"

#include <lauxlib.h>

int gs_open_native(lua_State *L);

extern const luaL_Reg gs_cell_functions[], gs_exact_functions[], gs_moment_functions[],
    gs_rank_functions[], gs_compile_functions[], gs_device_functions[], gs_launch_functions[],
    gs_random_functions[], gs_report_functions[], gs_sampler_functions[], gs_spool_functions[],
    gs_statistics_functions[], gs_survey_functions[], gs_tuning_functions[];

// A zeroed userdata that `release` finalises.
void *gs_new_userdata(lua_State *L, size_t size, const char *type, lua_CFunction release);
// Raises the message as it is.
_Noreturn void gs_native_fail(lua_State *L, const char *message);
lua_Integer gs_integer_field(lua_State *L, int table, const char *name);
// Both set a field of the table on top of the stack.
void gs_set_text(lua_State *L, const char *name, const char *text);
void gs_set_integer(lua_State *L, const char *name, lua_Integer value);
// Pops a value, and adds it to the end of the list below it.
void gs_append(lua_State *L);
gs_array *gs_array_argument(lua_State *L, int index);
// The bytes of an array argument, and those of a new array with one axis.
const void *gs_read_argument(lua_State *L, int index);
void *gs_push_flat(lua_State *L, gs_element element, int64_t cells);
// NULL if the field is nil.
gs_array *gs_array_field_of(lua_State *L, int table, const char *name);

#define GS_COMPILED "gpusim.Compiled"
typedef struct gs_compiled {
  gs_context context;
  gs_program *program;
  gs_schedule schedule;
  gs_unit unit;
} gs_compiled;

// Shared by all that hold its memory or modules, since Lua finalises them in any order.
typedef struct gs_shared_device {
  gs_device *device;
  int owners;
  gs_status warning; // waits here until Lua asks for it
} gs_shared_device;

gs_shared_device *gs_device_argument(lua_State *L, int index);
gs_shared_device *gs_retain_device(gs_shared_device *shared);
void gs_release_device(gs_shared_device *shared);

typedef enum gs_access { GS_READS, GS_UPDATES, GS_OVERWRITES } gs_access;
// Where an array's bytes are on the device, once those that the access needs have been sent.
gs_address gs_array_on_device(lua_State *L, gs_shared_device *shared, gs_array *array,
                              gs_access access);
// From now on only the array's first bytes travel to and from its device.
void gs_array_exchange_only(gs_array *array, size_t bytes);

#endif
