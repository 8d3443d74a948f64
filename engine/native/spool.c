// The work on a checkpoint's file that Lua cannot do: its checksum, and saving it on a thread of
// its own, so that kernels need not wait for the disk.
#include "engine/native/modules.h"
#include "support/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY // for the size of its state
#include <xxhash.h>

#define SAVING "gpusim.Saving"
#define SIGNATURE "gpusim checkpoint\n"
enum { BLOCK_BYTES = 1 << 17 };

static FILE *file_argument(lua_State *L, int index) {
  return ((luaL_Stream *)luaL_checkudata(L, index, LUA_FILEHANDLE))->f;
}

static bool copy_start(int from, int64_t length, FILE *to, XXH128_canonical_t *checksum) {
  char block[BLOCK_BYTES];
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (int64_t done = 0; done < length;) {
    errno = EIO;
    ssize_t size =
        pread(from, block, length - done < BLOCK_BYTES ? length - done : BLOCK_BYTES, done);
    if (size <= 0 || fwrite(block, 1, (size_t)size, to) != (size_t)size) return false;
    XXH3_128bits_update(&state, block, (size_t)size);
    done += size;
  }
  XXH128_canonicalFromHash(checksum, XXH3_128bits_digest(&state));
  return true;
}

static int copy_file(lua_State *L) {
  XXH128_canonical_t checksum;
  if (!copy_start(fileno(file_argument(L, 1)), luaL_checkinteger(L, 2), file_argument(L, 3),
                  &checksum))
    return luaL_fileresult(L, false, NULL);
  lua_pushlstring(L, (const char *)checksum.digest, sizeof checksum.digest);
  return 1;
}

typedef struct saving {
  const char *path;
  int spool, error;
  int64_t length;
  pthread_t thread;
  bool has_thread;
} saving;

static bool write_with_checksum(FILE *file, const void *data) {
  const saving *s = data;
  XXH128_canonical_t checksum;
  return copy_start(s->spool, s->length, file, &checksum) &&
         fwrite(checksum.digest, sizeof checksum.digest, 1, file) == 1;
}

static void *save(void *data) {
  saving *s = data;
  s->error = gs_output_file_write_durably(s->path, SIGNATURE, write_with_checksum, s);
  return NULL;
}

static int finish_saving(lua_State *L) {
  saving *s = luaL_checkudata(L, 1, SAVING);
  if (s->has_thread) pthread_join(s->thread, NULL);
  s->has_thread = false;
  lua_pushstring(L, s->error ? strerror(s->error) : NULL);
  return 1;
}

static int start_saving(lua_State *L) {
  bool may_use_thread = lua_toboolean(L, 4);
  saving *s = gs_new_userdata(L, sizeof *s, SAVING, finish_saving);
  *s = (saving){luaL_checkstring(L, 1), fileno(file_argument(L, 2)),
                .length = luaL_checkinteger(L, 3)};
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  s->has_thread = may_use_thread && pthread_create(&s->thread, NULL, save, s) == 0;
  if (!s->has_thread) save(s);
  return 1;
}

static int create_beside(lua_State *L) {
  const char *path = luaL_checkstring(L, 1), *ending = luaL_checkstring(L, 2);
  struct stat facts;
  if (stat(path, &facts) != 0) return luaL_fileresult(L, false, NULL);
  const char *name = lua_pushfstring(L, "%s%s", path, ending);
  for (int number = 2;; number++) {
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (facts.st_mode & 0777) | 0600);
    if (file >= 0) return close(file) == 0 ? 1 : luaL_fileresult(L, false, NULL);
    if (errno != EEXIST) return luaL_fileresult(L, false, NULL);
    lua_pop(L, 1);
    name = lua_pushfstring(L, "%s%s%d", path, ending, number);
  }
}

const luaL_Reg gs_spool_functions[] = {
    {"copy_file", copy_file},
    {"create_beside", create_beside},
    {"start_saving", start_saving},
    {"finish_saving", finish_saving},
    {0},
};
