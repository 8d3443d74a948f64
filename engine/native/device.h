// Devices as Lua holds them, and the copies of arrays that live on them.
#ifndef GS_ENGINE_NATIVE_DEVICE_H
#define GS_ENGINE_NATIVE_DEVICE_H

#include "dsl/arrays/array.h"
#include "runtime/runtime.h"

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
