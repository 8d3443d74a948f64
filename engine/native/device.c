// Devices, and the copies of arrays that live on them.
#include "engine/native/device.h"
#include "engine/native/gpu_worker.h"
#include "engine/native/modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE "gpusim.Device"
#define OPEN_GPUS "gpusim.gpus" // in the registry: their handles, as weak keys

enum { KERNEL_ALIGNMENT = 256 }; // that kernels take for granted in an array

typedef struct device_handle {
  gs_device *device;
  gs_status warning; // waits here until Lua asks for it
  gs_gpu_worker worker;
} device_handle;

// What another GPU has of an array that it only reads.
typedef struct replica {
  struct replica *next;
  gs_buffer *buffer;
  int64_t writes; // the array's, when it was sent
} replica;

typedef struct device_copy {
  gs_array_mirror mirror; // first, so that the array's callbacks can find the rest
  gs_buffer *buffer;      // NULL if the memory is on loan
  size_t size;            // of the part that travels
  int lender;             // the number of the GPU, and the address there
  gs_address lent;
  replica *replicas;
  bool is_given_out; // others have held `buffer`, and their queued work may still use it
  bool is_pooled;
} device_copy;

static device_handle *handle_argument(lua_State *L, int index) {
  return luaL_checkudata(L, index, DEVICE);
}

gs_device *gs_device_argument(lua_State *L, int index) {
  return handle_argument(L, index)->device;
}

static int release_handle(lua_State *L) {
  device_handle *handle = handle_argument(L, 1);
  gs_gpu_worker_close(&handle->worker);
  gs_device_close(handle->device);
  handle->device = NULL;
  return 0;
}

static void push_open_gpus(lua_State *L) {
  luaL_checkstack(L, 4, NULL);
  if (luaL_getsubtable(L, LUA_REGISTRYINDEX, OPEN_GPUS)) return;
  lua_newtable(L);
  gs_set_text(L, "__mode", "k");
  lua_setmetatable(L, -2);
}

// Steps through the open GPUs: start with push_open_gpus and a nil. At the end both are popped.
static device_handle *next_gpu(lua_State *L) {
  while (lua_next(L, -2)) {
    lua_pop(L, 1);
    device_handle *handle = lua_touserdata(L, -1);
    if (handle->device) return handle;
  }
  lua_pop(L, 1);
  return NULL;
}

static void keep_warning(void *data, const char *message) {
  gs_status *warning = &((device_handle *)data)->warning;
  size_t used = strlen(warning->message);
  snprintf(warning->message + used, sizeof warning->message - used, "%s%s", used ? "\n" : "",
           message);
}

static int take_warning(lua_State *L) {
  char *message = handle_argument(L, 1)->warning.message;
  lua_pushstring(L, *message ? message : NULL);
  *message = '\0';
  return 1;
}

static int open_device(lua_State *L) {
  static const char *const kinds[] = {"cpu", "cuda", NULL};
  gs_device_kind kind = luaL_checkoption(L, 1, NULL, kinds);
  int number = (int)luaL_optinteger(L, 2, 0);
  device_handle *handle = gs_new_userdata(L, sizeof *handle, DEVICE, release_handle);
  gs_status status;
  handle->device = gs_device_open(kind, number, (gs_warner){keep_warning, handle}, &status);
  if (!handle->device) {
    lua_pushnil(L);
    lua_pushstring(L, status.message);
    return 2;
  }
  if (kind == GS_DEVICE_CUDA) {
    push_open_gpus(L);
    lua_pushvalue(L, -2);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  }
  const gs_device_info *info = gs_device_describe(handle->device);
  lua_pushstring(L, info->name);
  lua_pushstring(L, kind == GS_DEVICE_CUDA ? info->arch : NULL);
  lua_pushinteger(L, info->processors);
  if (kind != GS_DEVICE_CUDA) return 4;
  lua_newtable(L);
  gs_set_integer(L, "shared_bytes", info->shared_limit);
  gs_set_integer(L, "threads", info->thread_limit);
  gs_set_integer(L, "cache_bytes", info->cache_bytes);
  gs_set_boolean(L, "has_watchdog", info->has_watchdog);
  lua_pushinteger(L, info->count);
  return 6;
}

bool gs_gpu_download(int gpu, void *to, gs_address from, size_t bytes, gs_status *status) {
  gs_device *device = gs_device_open(GS_DEVICE_CUDA, gpu, (gs_warner){0}, status);
  bool is_done = device && gs_device_download(device, to, from, bytes, status);
  gs_device_close(device);
  return is_done;
}

static gs_address address_of(const device_copy *copy) {
  return copy->buffer ? gs_buffer_address(copy->buffer) : copy->lent;
}

static bool lies_on(const device_copy *copy, const gs_device *device) {
  return copy->buffer ? gs_buffer_device(copy->buffer) == device
                      : copy->lender == gs_device_describe(device)->number;
}

static bool is_current_on(const device_copy *copy, const gs_device *device) {
  return copy && !copy->mirror.is_stale && lies_on(copy, device);
}

static void pull_part(lua_State *L, gs_array_mirror *mirror, void *to, size_t offset, size_t size) {
  const device_copy *copy = (device_copy *)mirror;
  gs_address from = address_of(copy) + offset;
  gs_status status;
  if (copy->buffer ? !gs_device_download(gs_buffer_device(copy->buffer), to, from, size, &status)
                   : !gs_gpu_download(copy->lender, to, from, size, &status))
    gs_native_fail(L, status.message);
}

static void pull(lua_State *L, gs_array_mirror *mirror, void *bytes) {
  pull_part(L, mirror, bytes, 0, ((device_copy *)mirror)->size);
}

// The device's handle stays on the stack, so that it lasts as long as the operation.
static gs_worker *begin_operation(lua_State *L, gs_array_mirror *mirror) {
  push_open_gpus(L);
  lua_pushnil(L);
  for (device_handle *handle; (handle = next_gpu(L));)
    if (lies_on((device_copy *)mirror, handle->device))
      return gs_gpu_worker_begin(&handle->worker, handle->device);
  return NULL;
}

static int take_bulk_costs(lua_State *L) {
  return gs_gpu_worker_push_costs(L, &handle_argument(L, 1)->worker);
}

static void release_copy(gs_array_mirror *mirror) {
  device_copy *copy = (device_copy *)mirror;
  while (copy->replicas) {
    replica *first = copy->replicas;
    copy->replicas = first->next;
    gs_buffer_release(first->buffer);
    free(first);
  }
  gs_buffer_release(copy->buffer);
  free(copy);
}

static device_copy *new_copy(bool is_ahead, gs_buffer *buffer, size_t size) {
  device_copy *copy = malloc(sizeof *copy);
  if (copy)
    *copy = (device_copy){{!is_ahead, is_ahead, pull, pull_part, begin_operation, release_copy},
                          buffer,
                          .size = size};
  return copy;
}

void gs_array_adopt_buffer(lua_State *L, gs_array *array, gs_buffer *buffer) {
  device_copy *copy = new_copy(true, buffer, array->size);
  if (!copy) gs_native_fail(L, "out of memory");
  gs_buffer_retain(buffer);
  copy->is_pooled = true;
  array->mirror = &copy->mirror;
}

gs_buffer *gs_allocate_on_device(lua_State *L, gs_device *device, size_t bytes) {
  gs_status status;
  gs_buffer *buffer = gs_buffer_new(device, bytes, &status);
  if (buffer) return buffer;
  lua_gc(L, LUA_GCCOLLECT); // arrays that are garbage may still hold device memory
  push_open_gpus(L);
  lua_pushnil(L);
  for (device_handle *handle; (handle = next_gpu(L));) gs_pool_trim(&handle->worker.pool);
  buffer = gs_buffer_new(device, bytes, &status);
  if (!buffer) gs_native_fail(L, status.message);
  return buffer;
}

gs_buffer *gs_array_copy_buffer(lua_State *L, gs_device *device, const gs_array *array,
                                size_t bytes) {
  const device_copy *copy = (device_copy *)array->mirror;
  if (!is_current_on(copy, device)) return NULL;
  gs_buffer *buffer = gs_allocate_on_device(L, device, bytes);
  gs_address to = gs_buffer_address(buffer);
  size_t copied = bytes < copy->size ? bytes : copy->size;
  gs_status status;
  if (gs_device_copy(device, to, address_of(copy), copied, &status) &&
      gs_device_fill(device, to + copied, "", 1, bytes - copied, &status))
    return buffer;
  gs_buffer_release(buffer);
  gs_native_fail(L, status.message);
}

void gs_array_borrow(lua_State *L, gs_array *array, int gpu, gs_address address, size_t bytes) {
  device_copy *loan = new_copy(true, NULL, bytes);
  if (!loan) gs_native_fail(L, "out of memory");
  loan->lender = gpu;
  loan->lent = address;
  if (array->mirror) release_copy(array->mirror);
  array->mirror = &loan->mirror;
  array->writes++;
}

void gs_array_end_loan(gs_array *array) {
  if (!array->mirror || ((device_copy *)array->mirror)->buffer) return;
  release_copy(array->mirror);
  array->mirror = NULL;
}

static int end_loan(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  gs_array_peek(L, array);
  gs_array_end_loan(array);
  return 0;
}

static int fetch(lua_State *L) {
  gs_array_peek(L, gs_array_argument(L, 1));
  return 0;
}

// An array has a copy that kernels may write on one device at a time, and moves by way of the host.
static device_copy *copy_on(lua_State *L, gs_device *device, gs_array *array) {
  device_copy *old = (device_copy *)array->mirror;
  if (old && !old->buffer && is_current_on(old, device)) {
    old->buffer = gs_array_copy_buffer(L, device, array, array->size);
    old->size = array->size;
  }
  if (old && old->buffer && gs_buffer_device(old->buffer) == device) return old;
  gs_array_peek(L, array);
  gs_buffer *buffer = gs_allocate_on_device(L, device, array->size);
  device_copy *copy = new_copy(false, buffer, array->size);
  if (!copy) {
    gs_buffer_release(buffer);
    gs_native_fail(L, "out of memory");
  }
  if (old) release_copy(&old->mirror);
  array->mirror = &copy->mirror;
  return copy;
}

// Leaves the old buffer to those who hold it.
static void unshare(lua_State *L, device_copy *copy, size_t bytes) {
  gs_device *device = gs_buffer_device(copy->buffer);
  gs_buffer *own = gs_allocate_on_device(L, device, bytes);
  gs_status status;
  if (!copy->mirror.is_stale && !gs_device_copy(device, gs_buffer_address(own),
                                                gs_buffer_address(copy->buffer), bytes, &status)) {
    gs_buffer_release(own);
    gs_native_fail(L, status.message);
  }
  gs_buffer_release(copy->buffer);
  copy->buffer = own;
  copy->is_given_out = false;
}

// What a kernel will overwrite is only cleared, so that its padding too comes back defined.
static bool refresh(const device_copy *copy, const gs_array *array, gs_access access,
                    gs_status *status) {
  gs_device *device = gs_buffer_device(copy->buffer);
  gs_address address = gs_buffer_address(copy->buffer);
  if (access == GS_OVERWRITES) return gs_device_fill(device, address, "", 1, copy->size, status);
  return gs_device_upload(device, address, array->bytes, copy->size, status);
}

static replica *replica_on(lua_State *L, gs_device *device, const gs_array *array) {
  device_copy *copy = (device_copy *)array->mirror;
  for (replica *each = copy->replicas; each; each = each->next)
    if (gs_buffer_device(each->buffer) == device) return each;
  gs_buffer *buffer = gs_allocate_on_device(L, device, array->size);
  replica *added = malloc(sizeof *added);
  if (!added) {
    gs_buffer_release(buffer);
    gs_native_fail(L, "out of memory");
  }
  *added = (replica){copy->replicas, buffer, .writes = -1};
  return copy->replicas = added;
}

static gs_address read_elsewhere(lua_State *L, gs_device *device, gs_array *array) {
  replica *own = replica_on(L, device, array);
  gs_address address = gs_buffer_address(own->buffer);
  gs_status status;
  if (own->writes != array->writes &&
      !gs_device_upload(device, address, gs_array_peek(L, array), array->size, &status))
    gs_native_fail(L, status.message);
  own->writes = array->writes;
  return address;
}

gs_address gs_array_on_device(lua_State *L, gs_device *device, gs_array *array, gs_access access) {
  if (gs_device_describe(device)->kind == GS_DEVICE_CPU)
    return (uintptr_t)(access == GS_READS ? gs_array_read(L, array) : gs_array_write(L, array));
  if (array->size == 0) return 0;
  device_copy *copy = (device_copy *)array->mirror;
  if (access == GS_READS && is_current_on(copy, device) && address_of(copy) % KERNEL_ALIGNMENT == 0)
    return address_of(copy);
  if (access == GS_READS && copy && !lies_on(copy, device)) return read_elsewhere(L, device, array);
  copy = copy_on(L, device, array);
  bool changes = access != GS_READS || copy->mirror.is_stale;
  if (changes && copy->is_given_out) unshare(L, copy, array->size);
  gs_status status;
  if (copy->mirror.is_stale && !refresh(copy, array, access, &status))
    gs_native_fail(L, status.message);
  copy->mirror.is_stale = false;
  copy->mirror.is_ahead |= access != GS_READS;
  array->writes += access != GS_READS;
  return gs_buffer_address(copy->buffer);
}

static int is_clear(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  const char *bytes = gs_array_peek(L, array);
  lua_pushboolean(L, !bytes[0] && memcmp(bytes, bytes + 1, array->size - 1) == 0);
  return 1;
}

static int clear(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  device_copy *copy = (device_copy *)array->mirror;
  if (copy && copy->buffer && !copy->mirror.is_stale) {
    copy->mirror.is_stale = true; // so that its contents are dropped
    gs_array_on_device(L, gs_buffer_device(copy->buffer), array, GS_OVERWRITES);
  } else {
    memset(gs_array_write(L, array), 0, array->size);
  }
  return 0;
}

gs_buffer *gs_array_hold_buffer(const gs_array *array) {
  device_copy *copy = (device_copy *)array->mirror;
  if (!copy || !copy->buffer || copy->mirror.is_stale || copy->is_pooled) return NULL;
  copy->is_given_out = true;
  return gs_buffer_retain(copy->buffer);
}

gs_byte_range gs_array_written_part(const gs_array *array) {
  const device_copy *copy = (device_copy *)array->mirror;
  if (!copy || !copy->mirror.is_ahead) return (gs_byte_range){0};
  return (gs_byte_range){address_of(copy), copy->size};
}

void gs_array_receive(gs_array *array, const void *bytes) {
  gs_byte_range part = gs_array_written_part(array);
  if (part.bytes == 0) return;
  memcpy(array->bytes, bytes, part.bytes);
  array->mirror->is_ahead = false;
}

void gs_array_exchange_only(gs_array *array, size_t bytes) {
  if (array->mirror) ((device_copy *)array->mirror)->size = bytes;
}

const luaL_Reg gs_device_functions[] = {{"open_device", open_device},
                                        {"take_warning", take_warning},
                                        {"take_bulk_costs", take_bulk_costs},
                                        {"end_loan", end_loan},
                                        {"fetch", fetch},
                                        {"is_clear", is_clear},
                                        {"clear", clear},
                                        {0}};
