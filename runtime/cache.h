// The disk cache of compiled kernels. It only ever saves time, so its faults are warnings.
// Its entries are run as code, so it uses only a folder and files that no other user can change.
#ifndef GS_RUNTIME_CACHE_H
#define GS_RUNTIME_CACHE_H

#include "runtime/files.h"
#include "runtime/runtime.h"

// A hash of everything that decides what a compiler makes. Start from gs_cache_key_of.
typedef struct gs_cache_key {
  uint64_t high, low;
} gs_cache_key;

gs_cache_key gs_cache_key_of(const char *source);
void gs_cache_key_add(gs_cache_key *key, const char *text);
// Adds a file's resolved path, size and time, which name a compiler's version without running it.
// False if there is no such file.
bool gs_cache_key_add_file(gs_cache_key *key, const char *path);

typedef struct gs_cache {
  gs_path folder;    // empty if the environment names none
  const char *fault; // why it is empty
  uint64_t limit;    // on the entries' total size, in bytes
  gs_warner warner;
  bool warned_unusable;
} gs_cache;

// Touches no file: the folder is made when there is something to store.
void gs_cache_init(gs_cache *cache, gs_warner warner);
bool gs_cache_load(gs_cache *cache, gs_cache_key key, gs_bytes *binary);
void gs_cache_store(gs_cache *cache, gs_cache_key key, gs_bytes binary);

// Makes the folder for copies of a source text. The copies count towards the limit too.
bool gs_cache_make_source_folder(gs_cache *cache, const char *text, gs_path *folder);
// Removes the least recently used entries and copies, down to the limit. Storing does so itself.
void gs_cache_trim(gs_cache *cache);

#endif
