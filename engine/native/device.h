// Devices as Lua holds them, and the copies of arrays that live on them.
#ifndef GS_ENGINE_NATIVE_DEVICE_H
#define GS_ENGINE_NATIVE_DEVICE_H

#include "dsl/arrays/array.h"
#include "runtime/runtime.h"
#include "templates/common/prelude.h"

// As a kernel's arguments hold it.
static inline void *gs_pointer_to(gs_address address) {
  gs_word word = {address};
  return word.bytes;
}

gs_device *gs_device_argument(lua_State *L, int index);

typedef enum gs_access { GS_READS, GS_UPDATES, GS_OVERWRITES } gs_access;
// Where an array's bytes are on the device, once those that the access needs have been sent.
gs_address gs_array_on_device(lua_State *L, gs_device *device, gs_array *array, gs_access access);
// A new reference to the buffer that holds the array's present contents, or NULL if no GPU has
// them in one of the array's own. It never changes while it is held, and may outlive the Lua
// state.
gs_buffer *gs_array_hold_buffer(const gs_array *array);
// Where a GPU has newer bytes than the host; empty if none has. The second call takes a copy of
// these in place of a download.
gs_byte_range gs_array_written_part(const gs_array *array);
void gs_array_receive(gs_array *array, const void *bytes);
// From now on only the array's first bytes travel to and from its device.
void gs_array_exchange_only(gs_array *array, size_t bytes);

// A new buffer with the array's first bytes, which do not pass through the host if `device` has
// them. Otherwise NULL.
gs_buffer *gs_array_copy_buffer(lua_State *L, gs_device *device, const gs_array *array,
                                size_t bytes);
// For an array that has no memory on the host yet. It retains the buffer, which is a pool's.
void gs_array_adopt_buffer(lua_State *L, gs_array *array, gs_buffer *buffer);
// Raises an error if there is no room, even after collecting garbage.
gs_buffer *gs_allocate_on_device(lua_State *L, gs_device *device, size_t bytes);

// Gives the array the contents of memory on a GPU that is not gpusim's, which must last until the
// loan ends. Kernels on that GPU read it in place, and whatever writes to the array makes a copy.
void gs_array_borrow(lua_State *L, gs_array *array, int gpu, gs_address address, size_t bytes);
// Unless the array has been read or peeked at since it borrowed, its contents are then undefined.
void gs_array_end_loan(gs_array *array);
// From the GPU of that number, which need not be open.
bool gs_gpu_download(int gpu, void *to, gs_address from, size_t bytes, gs_status *status);

#endif
