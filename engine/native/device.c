// Devices, and the copies of arrays that live on them.
#include "engine/native/device.h"
#include "engine/native/modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE "gpusim.Device"

typedef struct device_copy {
  gs_array_mirror mirror; // first, so that the array's callbacks can find the rest
  gs_shared_device *shared;
  gs_address address;
  size_t size; // of the part that travels
} device_copy;

gs_shared_device *gs_device_argument(lua_State *L, int index) {
  return *(gs_shared_device **)luaL_checkudata(L, index, DEVICE);
}

gs_shared_device *gs_retain_device(gs_shared_device *shared) {
  shared->owners++;
  return shared;
}

void gs_release_device(gs_shared_device *shared) {
  if (!shared || --shared->owners > 0) return;
  if (shared->device) gs_device_close(shared->device);
  free(shared);
}

static int release_handle(lua_State *L) {
  gs_release_device(gs_device_argument(L, 1));
  return 0;
}

static void keep_warning(void *data, const char *message) {
  gs_status *warning = &((gs_shared_device *)data)->warning;
  size_t used = strlen(warning->message);
  snprintf(warning->message + used, sizeof warning->message - used, "%s%s", used ? "\n" : "",
           message);
}

static int take_warning(lua_State *L) {
  char *message = gs_device_argument(L, 1)->warning.message;
  lua_pushstring(L, *message ? message : NULL);
  *message = '\0';
  return 1;
}

static int open_device(lua_State *L) {
  static const char *const kinds[] = {"cpu", "cuda", NULL};
  gs_device_kind kind = luaL_checkoption(L, 1, NULL, kinds);
  int number = (int)luaL_optinteger(L, 2, 0);
  gs_shared_device **handle =
      gs_new_userdata(L, sizeof(gs_shared_device *), DEVICE, release_handle);
  *handle = calloc(1, sizeof **handle);
  if (!*handle) gs_native_fail(L, "out of memory");
  gs_shared_device *shared = gs_retain_device(*handle);
  gs_status status;
  shared->device = gs_device_open(kind, number, (gs_warner){keep_warning, shared}, &status);
  if (!shared->device) {
    lua_pushnil(L);
    lua_pushstring(L, status.message);
    return 2;
  }
  const gs_device_info *info = gs_device_describe(shared->device);
  lua_pushstring(L, info->name);
  lua_pushstring(L, kind == GS_DEVICE_CUDA ? info->arch : NULL);
  lua_pushinteger(L, info->processors);
  if (kind != GS_DEVICE_CUDA) return 4;
  lua_newtable(L);
  gs_set_integer(L, "shared_bytes", info->shared_limit);
  gs_set_integer(L, "threads", info->thread_limit);
  lua_pushboolean(L, info->has_watchdog);
  lua_setfield(L, -2, "has_watchdog");
  return 5;
}

static void pull(lua_State *L, gs_array_mirror *mirror, void *bytes) {
  const device_copy *copy = (device_copy *)mirror;
  gs_status status;
  if (!gs_device_download(copy->shared->device, bytes, copy->address, copy->size, &status))
    gs_native_fail(L, status.message);
}

static void release_copy(gs_array_mirror *mirror) {
  device_copy *copy = (device_copy *)mirror;
  gs_device_free(copy->shared->device, copy->address);
  gs_release_device(copy->shared);
  free(copy);
}

static device_copy *make_copy(lua_State *L, gs_shared_device *shared, gs_array *array) {
  gs_status status;
  gs_address address = 0;
  if (!gs_device_alloc(shared->device, array->size, &address, &status)) {
    // Arrays that are garbage may still hold device memory.
    lua_gc(L, LUA_GCCOLLECT);
    if (!gs_device_alloc(shared->device, array->size, &address, &status))
      gs_native_fail(L, status.message);
  }
  device_copy *copy = malloc(sizeof *copy);
  if (!copy) {
    gs_device_free(shared->device, address);
    gs_native_fail(L, "out of memory");
  }
  *copy = (device_copy){{.is_stale = true, .pull = pull, .release = release_copy},
                        gs_retain_device(shared),
                        address,
                        array->size};
  array->mirror = &copy->mirror;
  return copy;
}

// What a kernel will overwrite is only cleared, so that its padding too comes back defined.
static bool refresh(const device_copy *copy, const gs_array *array, gs_access access,
                    gs_status *status) {
  gs_device *device = copy->shared->device;
  if (access == GS_OVERWRITES)
    return gs_device_fill(device, copy->address, "", 1, copy->size, status);
  return gs_device_upload(device, copy->address, array->bytes, copy->size, status);
}

gs_address gs_array_on_device(lua_State *L, gs_shared_device *shared, gs_array *array,
                              gs_access access) {
  if (gs_device_describe(shared->device)->kind == GS_DEVICE_CPU)
    return (uintptr_t)(access == GS_READS ? gs_array_read(L, array) : gs_array_write(L, array));
  if (array->size == 0) return 0;
  device_copy *copy = array->mirror ? (device_copy *)array->mirror : make_copy(L, shared, array);
  gs_status status;
  if (copy->mirror.is_stale && !refresh(copy, array, access, &status))
    gs_native_fail(L, status.message);
  copy->mirror.is_stale = false;
  copy->mirror.is_ahead |= access != GS_READS;
  array->writes += access != GS_READS;
  return copy->address;
}

void gs_array_exchange_only(gs_array *array, size_t bytes) {
  if (array->mirror) ((device_copy *)array->mirror)->size = bytes;
}

const luaL_Reg gs_device_functions[] = {
    {"open_device", open_device}, {"take_warning", take_warning}, {0}};
