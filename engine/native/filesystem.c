#include "engine/native/filesystem.h"

#include "engine/native/modules.h"
#include "runtime/files.h"
#include "support/file_name.h"
#include "support/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY // for the size of its state
#include <xxhash.h>

enum { BLOCK_BYTES = 1 << 17 };
// A killed run takes a moment to let go of its lock.
enum { LOCK_TRIES = 60, LOCK_PAUSE_MICROSECONDS = 50000 };

static int push_outcome(lua_State *L, int error) {
  if (!error) {
    lua_pushboolean(L, true);
    return 1;
  }
  lua_pushnil(L);
  lua_pushstring(L, strerror(error));
  return 2;
}

static int read_facts(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  struct stat own, facts;
  if (lstat(path, &own) != 0) return push_outcome(L, errno);
  if (stat(path, &facts) != 0) facts = own;
  lua_newtable(L);
  gs_set_text(L, "kind",
              S_ISREG(facts.st_mode)   ? "file"
              : S_ISDIR(facts.st_mode) ? "folder"
                                       : "other");
  gs_set_boolean(L, "is_link", S_ISLNK(own.st_mode));
  gs_set_boolean(L, "is_own", facts.st_uid == geteuid());
  gs_set_integer(L, "device", (lua_Integer)facts.st_dev);
  gs_set_integer(L, "inode", (lua_Integer)facts.st_ino);
  gs_set_integer(L, "size", facts.st_size);
  gs_set_integer(L, "time", facts.st_mtim.tv_sec * 1000000000 + facts.st_mtim.tv_nsec);
  return 1;
}

static int real_path(lua_State *L) {
  gs_path real;
  lua_pushstring(L, realpath(luaL_checkstring(L, 1), real.text));
  return 1;
}

static int close_listing(lua_State *L) {
  DIR **listing = lua_touserdata(L, 1);
  if (*listing) closedir(*listing);
  *listing = NULL;
  return 0;
}

static int list_folder(lua_State *L) {
  const char *folder = luaL_checkstring(L, 1);
  DIR **listing = gs_new_userdata(L, sizeof(DIR *), "gpusim.Listing", close_listing);
  *listing = opendir(folder);
  lua_replace(L, 1);
  lua_newtable(L);
  for (const struct dirent *file; *listing && (file = readdir(*listing));) {
    if (strcmp(file->d_name, ".") == 0 || strcmp(file->d_name, "..") == 0) continue;
    lua_pushstring(L, file->d_name);
    gs_append(L);
  }
  close_listing(L);
  return 1;
}

// A path that is cut short lacks its Xs, and is then refused.
static gs_path pattern_argument(lua_State *L) {
  gs_path pattern;
  snprintf(pattern.text, sizeof pattern.text, "%sXXXXXX", luaL_checkstring(L, 1));
  return pattern;
}

static int make_private_folder(lua_State *L) {
  gs_path path = pattern_argument(L);
  if (!mkdtemp(path.text)) return push_outcome(L, errno);
  lua_pushstring(L, path.text);
  return 1;
}

static int close_stream(lua_State *L) {
  return luaL_fileresult(L, fclose(((luaL_Stream *)lua_touserdata(L, 1))->f) == 0, NULL);
}

static int open_nameless(lua_State *L) {
  gs_path path = pattern_argument(L);
  luaL_Stream *stream = gs_new_userdata(L, sizeof *stream, LUA_FILEHANDLE, NULL);
  int descriptor = mkostemp(path.text, O_CLOEXEC);
  if (descriptor < 0) return push_outcome(L, errno);
  unlink(path.text);
  stream->f = fdopen(descriptor, "w+b");
  if (!stream->f) {
    close(descriptor);
    return push_outcome(L, ENOMEM);
  }
  stream->closef = close_stream;
  return 1;
}

// Hands each block of a file to `take`. On failure the cause is in errno.
static bool read_blocks(const char *path, bool (*take)(void *taker, const char *block, size_t size),
                        void *taker) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  char block[BLOCK_BYTES];
  ssize_t size = 0;
  do size = read(descriptor, block, sizeof block);
  while (size > 0 ? take(taker, block, (size_t)size) : size < 0 && errno == EINTR);
  return gs_file_finish(descriptor, size == 0);
}

static bool add_to_hash(void *state, const char *block, size_t size) {
  return XXH3_128bits_update(state, block, size) == XXH_OK;
}

static int checksum(lua_State *L) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  if (!read_blocks(luaL_checkstring(L, 1), add_to_hash, &state)) return push_outcome(L, errno);
  XXH128_hash_t hash = XXH3_128bits_digest(&state);
  char digits[33];
  snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  lua_pushstring(L, digits);
  return 1;
}

static bool add_to_file(void *file, const char *block, size_t size) {
  return fwrite(block, 1, size, file) == size;
}

static bool write_copy(FILE *file, const void *from) {
  return read_blocks(from, add_to_file, file);
}

static int copy(lua_State *L) {
  const char *from = luaL_checkstring(L, 1);
  return push_outcome(L, gs_output_file_write(luaL_checkstring(L, 2), write_copy, from));
}

static int prepare_to_replace(lua_State *L) {
  const char *earlier = luaL_checkstring(L, 2);
  int descriptor = open(luaL_checkstring(L, 1), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return push_outcome(L, errno);
  gs_output_file_inherit(descriptor, earlier);
  return push_outcome(L, gs_file_finish(descriptor, fsync(descriptor) == 0) ? 0 : errno);
}

typedef struct stem_request {
  gs_context context;
  const char *text;
} stem_request;

static void encode_stem(void *data) {
  stem_request *request = data;
  request->text = gs_file_stem(&request->context, request->text);
}

static int stem_of(lua_State *L) {
  stem_request request = {.text = luaL_checkstring(L, 1)};
  bool is_encoded = gs_protect(&request.context, encode_stem, &request);
  lua_pushstring(L, is_encoded ? request.text : request.context.error);
  gs_context_free(&request.context);
  return is_encoded ? 1 : lua_error(L);
}

typedef struct lock {
  bool is_held;
  int descriptor;
  gs_path path;
} lock;

static int release_lock(lua_State *L) {
  lock *held = lua_touserdata(L, 1);
  if (!held->is_held) return 0;
  unlink(held->path.text);
  close(held->descriptor);
  held->is_held = false;
  return 0;
}

// The last holder may have removed the file between its opening and its locking.
static bool is_still_there(const lock *held) {
  struct stat opened, named;
  return fstat(held->descriptor, &opened) == 0 && lstat(held->path.text, &named) == 0 &&
         opened.st_ino == named.st_ino;
}

// The lock belongs to the open file, so it also keeps apart two sessions of one process. Some
// clusters' file systems have no locks, which is no reason to refuse.
static int take_lock(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  lock *held = gs_new_userdata(L, sizeof *held, "gpusim.Lock", release_lock);
  lua_getmetatable(L, -1);
  lua_pushcfunction(L, release_lock);
  lua_setfield(L, -2, "__close");
  lua_pop(L, 1);
  if (snprintf(held->path.text, PATH_MAX, "%s", path) >= PATH_MAX)
    return push_outcome(L, ENAMETOOLONG);
  for (int attempt = 0; attempt < LOCK_TRIES; attempt++) {
    held->descriptor = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    if (held->descriptor < 0) return push_outcome(L, errno);
    bool is_locked = fcntl(held->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
    held->is_held = is_locked ? is_still_there(held) : errno != EACCES && errno != EAGAIN;
    if (held->is_held) {
      lua_pushboolean(L, is_locked);
      return 2;
    }
    close(held->descriptor);
    usleep(LOCK_PAUSE_MICROSECONDS);
  }
  lua_pushnil(L);
  lua_pushliteral(L, "another run is using it");
  lua_pushboolean(L, true);
  return 3;
}

int gs_open_filesystem(lua_State *L) {
  static const luaL_Reg functions[] = {{"facts", read_facts},
                                       {"real_path", real_path},
                                       {"list", list_folder},
                                       {"make_private_folder", make_private_folder},
                                       {"open_nameless", open_nameless},
                                       {"checksum", checksum},
                                       {"copy", copy},
                                       {"prepare_to_replace", prepare_to_replace},
                                       {"stem_of", stem_of},
                                       {"lock", take_lock},
                                       {0}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  return 1;
}
