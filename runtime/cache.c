// An entry is a file named after its key: an entry_header, then the binary. Entries appear whole,
// by rename, so processes share the folder without locks. An entry's time is that of its last use.
#include "runtime/cache.h"

#include "runtime/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FORMAT "gpusim1"
#define SUFFIX ".kernel"
enum { KEY_DIGITS = 32, DEFAULT_LIMIT = 256 << 20 };

typedef struct entry_header {
  char format[sizeof FORMAT];
  gs_cache_key key;
  uint64_t size;
  gs_cache_key checksum;
} entry_header;

// ---- Keys ----

static gs_cache_key hash(const void *data, size_t size) {
  XXH128_hash_t result = XXH3_128bits(data, size);
  return (gs_cache_key){result.high64, result.low64};
}

// Parts are hashed apart, so that "ab", "c" differs from "a", "bc".
static void add_bytes(gs_cache_key *key, const void *data, size_t size) {
  gs_cache_key both[] = {*key, hash(data, size)};
  *key = hash(both, sizeof both);
}

gs_cache_key gs_cache_key_of(const char *source) {
  gs_cache_key key = {0};
  gs_cache_key_add(&key, FORMAT " " GS_VERSION);
  gs_cache_key_add(&key, source);
  return key;
}

void gs_cache_key_add(gs_cache_key *key, const char *text) {
  add_bytes(key, text, strlen(text));
}

bool gs_cache_key_add_file(gs_cache_key *key, const char *path) {
  gs_path resolved;
  struct stat facts;
  if (!realpath(path, resolved.text) || stat(resolved.text, &facts) != 0) return false;
  int64_t stamp[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
  gs_cache_key_add(key, resolved.text);
  add_bytes(key, stamp, sizeof stamp);
  return true;
}

// ---- The folder ----

void gs_cache_init(gs_cache *cache, gs_warner warner) {
  *cache = (gs_cache){.limit = DEFAULT_LIMIT, .warner = warner};
  const char *base = getenv("XDG_CACHE_HOME"), *name = "gpusim";
  if (!base || !*base) {
    base = getenv("HOME");
    name = ".cache/gpusim";
  }
  if (!base || !*base) {
    cache->fault = "neither XDG_CACHE_HOME nor HOME is set";
  } else if (!gs_path_join(&cache->folder, base, name)) {
    cache->fault = "the cache folder's path is too long";
    cache->folder.text[0] = '\0';
  }
}

// `action` failed for the reason in errno.
static void warn_unusable(gs_cache *cache, const char *action) {
  if (cache->warned_unusable) return;
  cache->warned_unusable = true;
  if (cache->fault)
    gs_warner_say(cache->warner,
                  "cannot cache kernels: %s. Set XDG_CACHE_HOME to a folder you can write to",
                  cache->fault);
  else
    gs_warner_say(cache->warner,
                  "cannot %s the kernel cache %s: %s. Runs may compile anew until you repair that "
                  "folder or set XDG_CACHE_HOME to one you can write to",
                  action, cache->folder.text, strerror(errno));
}

static bool entry_path(const gs_cache *cache, gs_cache_key key, const char *ending, gs_path *path) {
  char name[NAME_MAX];
  snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64 SUFFIX "%s", key.high, key.low, ending);
  return !cache->fault && gs_path_join(path, cache->folder.text, name);
}

// ---- Eviction ----

typedef struct entry_use {
  const char *name;
  uint64_t size;
  struct timespec time;
} entry_use;

// Drafts match too, so that those left by a killed process go in their turn.
static int is_entry(const struct dirent *file) {
  return strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS &&
         strncmp(file->d_name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static int compare_oldest_first(const void *left, const void *right) {
  struct timespec a = ((const entry_use *)left)->time, b = ((const entry_use *)right)->time;
  if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
  return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

// Another process may be evicting as well, so a file that has vanished is no fault.
static bool evict_among(const gs_cache *cache, struct dirent **files, int count) {
  entry_use *uses = calloc((size_t)count + 1, sizeof *uses);
  if (!uses) return false;
  size_t found = 0;
  uint64_t total = 0;
  gs_path path;
  for (int i = 0; i < count; i++) {
    struct stat facts;
    if (!gs_path_join(&path, cache->folder.text, files[i]->d_name)) continue;
    if (lstat(path.text, &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
    uses[found++] = (entry_use){files[i]->d_name, (uint64_t)facts.st_size, facts.st_mtim};
    total += (uint64_t)facts.st_size;
  }
  qsort(uses, found, sizeof *uses, compare_oldest_first);
  bool done = true;
  for (size_t i = 0; done && i < found && total > cache->limit; i++) {
    done = gs_path_join(&path, cache->folder.text, uses[i].name) &&
           (unlink(path.text) == 0 || errno == ENOENT);
    total -= uses[i].size;
  }
  free(uses);
  return done;
}

static bool evict(const gs_cache *cache) {
  struct dirent **files;
  int count = scandir(cache->folder.text, &files, is_entry, NULL);
  if (count < 0) return false;
  bool done = evict_among(cache, files, count);
  for (int i = 0; i < count; i++) free(files[i]);
  free(files);
  return done;
}

// ---- Entries ----

static entry_header header_for(gs_cache_key key, gs_bytes binary) {
  return (entry_header){FORMAT, key, binary.size, hash(binary.data, binary.size)};
}

// Checks the header at the front of `entry`, and strips it.
static bool unwrap(gs_cache_key key, gs_bytes *entry) {
  if (entry->size < sizeof(entry_header)) return false;
  gs_bytes binary = {entry->data + sizeof(entry_header), entry->size - sizeof(entry_header)};
  entry_header expected = header_for(key, binary);
  if (memcmp(entry->data, &expected, sizeof expected) != 0) return false;
  memmove(entry->data, binary.data, binary.size);
  entry->size = binary.size;
  return true;
}

bool gs_cache_load(gs_cache *cache, gs_cache_key key, gs_bytes *binary) {
  gs_path path;
  gs_bytes entry = {0};
  if (!entry_path(cache, key, "", &path)) return false; // the store that follows says why
  if (!gs_file_read(path.text, &entry) && errno != EISDIR) {
    if (errno != ENOENT) warn_unusable(cache, "read");
    return false;
  }
  if (!unwrap(key, &entry)) {
    free(entry.data);
    gs_warner_say(cache->warner, "the cached kernel %s is damaged, so it is compiled anew",
                  path.text);
    if (remove(path.text) != 0 && errno != ENOENT) warn_unusable(cache, "write to");
    return false;
  }
  if (utimensat(AT_FDCWD, path.text, NULL, 0) != 0 && errno != ENOENT)
    warn_unusable(cache, "write to");
  *binary = entry;
  return true;
}

// No fsync: an entry torn by a power cut fails its checksum.
static bool publish(const gs_cache *cache, gs_cache_key key, gs_bytes binary) {
  gs_path path, draft;
  if (!entry_path(cache, key, "", &path) || !entry_path(cache, key, ".XXXXXX", &draft) ||
      !gs_folder_make(&cache->folder))
    return false;
  int descriptor = mkostemp(draft.text, O_CLOEXEC);
  if (descriptor < 0) return false;
  entry_header header = header_for(key, binary);
  bool written = gs_file_write(descriptor, &header, sizeof header) &&
                 gs_file_write(descriptor, binary.data, binary.size);
  if (gs_file_finish(descriptor, written) && rename(draft.text, path.text) == 0) return true;
  int cause = errno;
  unlink(draft.text);
  errno = cause;
  return false;
}

void gs_cache_store(gs_cache *cache, gs_cache_key key, gs_bytes binary) {
  if (!publish(cache, key, binary))
    warn_unusable(cache, "write to");
  else if (!evict(cache))
    warn_unusable(cache, "trim");
}
