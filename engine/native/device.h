// Devices as Lua holds them, and the copies of arrays that live on them.
#ifndef GS_ENGINE_NATIVE_DEVICE_H
#define GS_ENGINE_NATIVE_DEVICE_H

#include "dsl/arrays/array.h"
#include "runtime/runtime.h"

gs_device *gs_device_argument(lua_State *L, int index);

typedef enum gs_access { GS_READS, GS_UPDATES, GS_OVERWRITES } gs_access;
// Where an array's bytes are on the device, once those that the access needs have been sent.
gs_address gs_array_on_device(lua_State *L, gs_device *device, gs_array *array, gs_access access);
// A new reference to the buffer that holds the array's present contents, or NULL if no GPU has
// them. It never changes while it is held, and may outlive the Lua state.
gs_buffer *gs_array_hold_buffer(const gs_array *array);
// From now on only the array's first bytes travel to and from its device.
void gs_array_exchange_only(gs_array *array, size_t bytes);

#endif
