// An entry is a file named after its key: an entry_header, then the binary. Entries appear whole,
// by rename, so processes share the folder without locks. An entry's time is that of its last use.
#include "runtime/cache.h"

#include "runtime/status.h"
#include "support/list.h"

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
#define SOURCES "sources"
enum { KEY_DIGITS = 32, SOURCE_DIGITS = 16, DEFAULT_LIMIT = 256 << 20 };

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

static bool is_private(const struct stat *facts) {
  return (facts->st_uid == geteuid() || facts->st_uid == 0) &&
         !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

// A folder that does not exist yet passes, and what is no folder fails when it is used.
static bool check_folder(gs_cache *cache) {
  struct stat facts;
  if (stat(cache->folder.text, &facts) != 0 || !S_ISDIR(facts.st_mode) || is_private(&facts))
    return true;
  if (!cache->warned_unusable)
    gs_warner_say(cache->warner,
                  "the kernel cache %s is not used, since another user could put code there. Make "
                  "it yours alone (chmod 700), or set XDG_CACHE_HOME to a folder that is",
                  cache->folder.text);
  cache->warned_unusable = true;
  return false;
}

static bool entry_path(const gs_cache *cache, gs_cache_key key, const char *ending, gs_path *path) {
  char name[NAME_MAX];
  snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64 SUFFIX "%s", key.high, key.low, ending);
  return !cache->fault && gs_path_join(path, cache->folder.text, name);
}

bool gs_cache_make_source_folder(gs_cache *cache, const char *text, gs_path *folder) {
  char name[NAME_MAX];
  snprintf(name, sizeof name, SOURCES "/%016" PRIx64, gs_cache_key_of(text).low);
  return !cache->fault && check_folder(cache) && gs_path_join(folder, cache->folder.text, name) &&
         gs_folder_make(folder);
}

// ---- Eviction ----

typedef struct file_use {
  const char *path;
  uint64_t size;
  struct timespec time;
  bool is_source;
} file_use;

typedef struct survey {
  gs_context context;
  const char *folder;
  GS_LIST(file_use) uses;
  uint64_t total;
} survey;

static size_t hex_digits(const char *name) {
  return strspn(name, "0123456789abcdef");
}

// Drafts match too, so that those left by a killed process go in their turn.
static bool is_entry(const char *name) {
  return hex_digits(name) == KEY_DIGITS && strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

// Another process may be evicting as well, so a file that has vanished is no fault.
static void add_file(survey *s, const char *path, bool is_source) {
  struct stat facts;
  if (lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return;
  GS_PUSH(&s->context, s->uses,
          (file_use){path, (uint64_t)facts.st_size, facts.st_mtim, is_source});
  s->total += (uint64_t)facts.st_size;
}

static void visit_folder(survey *s, const char *folder,
                         void (*visit)(survey *s, const char *path, const char *name)) {
  DIR *listing = opendir(folder);
  if (!listing) return;
  for (const struct dirent *file; (file = readdir(listing));)
    visit(s, gs_format(&s->context, "%s/%s", folder, file->d_name), file->d_name);
  closedir(listing);
}

static void visit_source(survey *s, const char *path, const char *name) {
  (void)name;
  add_file(s, path, true);
}

static void visit_source_folder(survey *s, const char *path, const char *name) {
  struct stat facts;
  if (hex_digits(name) == SOURCE_DIGITS && !name[SOURCE_DIGITS] && lstat(path, &facts) == 0 &&
      S_ISDIR(facts.st_mode))
    visit_folder(s, path, visit_source);
}

static void visit_top(survey *s, const char *path, const char *name) {
  if (is_entry(name)) add_file(s, path, false);
  if (strcmp(name, SOURCES) == 0) visit_folder(s, path, visit_source_folder);
}

static void take_survey(void *data) {
  visit_folder(data, ((survey *)data)->folder, visit_top);
}

static int compare_oldest_first(const void *left, const void *right) {
  struct timespec a = ((const file_use *)left)->time, b = ((const file_use *)right)->time;
  if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
  return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static bool evict(const file_use *use) {
  if (unlink(use->path) != 0 && errno != ENOENT) return false;
  if (!use->is_source) return true;
  gs_path folder;
  snprintf(folder.text, PATH_MAX, "%.*s", (int)(strrchr(use->path, '/') - use->path), use->path);
  rmdir(folder.text); // unless it holds another copy
  return true;
}

void gs_cache_trim(gs_cache *cache) {
  if (cache->fault || !check_folder(cache)) return;
  survey s = {.folder = cache->folder.text};
  bool done = gs_protect(&s.context, take_survey, &s);
  if (done && s.total > cache->limit)
    qsort(s.uses.items, (size_t)s.uses.count, sizeof(file_use), compare_oldest_first);
  for (int i = 0; done && i < s.uses.count && s.total > cache->limit; i++) {
    done = evict(&s.uses.items[i]);
    s.total -= s.uses.items[i].size;
  }
  if (!done) warn_unusable(cache, "trim");
  gs_context_free(&s.context);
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
  if (!check_folder(cache)) return false;
  struct stat facts = {0};
  if (!gs_file_read_with_facts(path.text, &entry, &facts) && errno != EISDIR) {
    if (errno != ENOENT) warn_unusable(cache, "read");
    return false;
  }
  // The open file's own facts count, since whoever can write to a parent can swap the folder.
  const char *fault = !unwrap(key, &entry)  ? "is damaged"
                      : !is_private(&facts) ? "could have been changed by another user"
                                            : NULL;
  if (fault) {
    free(entry.data);
    gs_warner_say(cache->warner, "the cached kernel %s %s, so it is compiled anew", path.text,
                  fault);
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
  if (!check_folder(cache)) return;
  if (publish(cache, key, binary))
    gs_cache_trim(cache);
  else
    warn_unusable(cache, "write to");
}
