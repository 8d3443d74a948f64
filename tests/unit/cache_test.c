#include "runtime/cache.h"
#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

// An entry's key and contents both come from `text`.
static void store(gs_cache *cache, const char *text) {
  gs_cache_store(cache, gs_cache_key_of(text), (gs_bytes){(char *)text, strlen(text)});
}

static bool holds(gs_cache *cache, const char *text) {
  gs_bytes binary;
  if (!gs_cache_load(cache, gs_cache_key_of(text), &binary)) return false;
  CHECK(binary.size == strlen(text) && memcmp(binary.data, text, binary.size) == 0);
  free(binary.data);
  return true;
}

static gs_path path_of(const scratch *scratch, const char *text) {
  gs_cache_key key = gs_cache_key_of(text);
  char name[64];
  snprintf(name, sizeof name, "gpusim/%016" PRIx64 "%016" PRIx64 ".kernel", key.high, key.low);
  return scratch_path(scratch, name);
}

static void check_warned_once(const scratch *scratch, const char *cause) {
  CHECK_INT(scratch->warning_count, 1);
  CHECK_CONTAINS(scratch->last_warning.message, cause);
  CHECK_CONTAINS(scratch->last_warning.message, "XDG_CACHE_HOME to");
}

static void check_unusable(gs_cache *cache, scratch *scratch, const char *cause) {
  for (int i = 0; i < 2; i++) {
    CHECK(!holds(cache, "new"));
    store(cache, "new");
  }
  check_warned_once(scratch, cause);
}

static void check_recovers(gs_cache *cache, scratch *scratch, const char *text) {
  scratch->warning_count = 0;
  CHECK(!holds(cache, text));
  CHECK_CONTAINS(scratch->last_warning.message, "is damaged");
  store(cache, text);
  CHECK(holds(cache, text));
  CHECK_INT(scratch->warning_count, 1);
}

static void test_round_trip(gs_cache *cache, scratch *scratch) {
  CHECK(!holds(cache, "one"));
  store(cache, "one");
  CHECK(holds(cache, "one"));
  CHECK(!holds(cache, "two"));
  CHECK_INT(scratch->warning_count, 0);
}

static void test_any_damage_is_noticed(gs_cache *cache, scratch *scratch) {
  store(cache, "kernel");
  gs_path path = path_of(scratch, "kernel");
  gs_bytes entry;
  CHECK(gs_file_read(path.text, &entry));
  for (size_t i = 0; i < entry.size; i++) {
    entry.data[i] ^= 1;
    scratch_write(path.text, entry.data, entry.size);
    entry.data[i] ^= 1;
    check_recovers(cache, scratch, "kernel");
    scratch_write(path.text, entry.data, i);
    check_recovers(cache, scratch, "kernel");
  }
  scratch_write(path.text, entry.data, entry.size + 1);
  check_recovers(cache, scratch, "kernel");
  free(entry.data);
}

static void test_something_else_in_an_entrys_place(gs_cache *cache, scratch *scratch) {
  gs_path path = path_of(scratch, "kernel");
  store(cache, "another");
  CHECK(rename(path_of(scratch, "another").text, path.text) == 0);
  check_recovers(cache, scratch, "kernel");
  CHECK(unlink(path.text) == 0 && mkdir(path.text, S_IRWXU) == 0);
  check_recovers(cache, scratch, "kernel");
  CHECK(unlink(path.text) == 0 && mkfifo(path.text, S_IRWXU) == 0);
  check_recovers(cache, scratch, "kernel");
}

static void set_last_use(const char *path, time_t seconds) {
  const struct timespec times[] = {{seconds, 0}, {seconds, 0}};
  CHECK(utimensat(AT_FDCWD, path, times, 0) == 0);
}

static void test_least_recently_used_go_first(gs_cache *cache, scratch *scratch) {
  const char *texts[] = {"a", "b", "c"};
  for (int i = 0; i < 3; i++) {
    store(cache, texts[i]);
    set_last_use(path_of(scratch, texts[i]).text, 1000 + i);
  }
  gs_path stranger = scratch_path(scratch, "gpusim/notes.txt");
  scratch_write(stranger.text, "mine", 4);
  set_last_use(stranger.text, 1);
  struct stat facts;
  CHECK(stat(path_of(scratch, "a").text, &facts) == 0);
  cache->limit = 3 * (uint64_t)facts.st_size;
  CHECK(holds(cache, "a"));
  store(cache, "d");
  CHECK(!holds(cache, "b"));
  CHECK(holds(cache, "a") && holds(cache, "c") && holds(cache, "d"));
  CHECK(access(stranger.text, F_OK) == 0);
  CHECK_INT(scratch->warning_count, 0);
}

static void test_copies_of_sources_go_too(gs_cache *cache, scratch *scratch) {
  gs_path folders[2], copy;
  for (int i = 0; i < 2; i++) {
    CHECK(gs_cache_make_source_folder(cache, i ? "new" : "old", &folders[i]));
    CHECK(gs_path_join(&copy, folders[i].text, "model.lua"));
    scratch_write(copy.text, "text", 4);
    set_last_use(copy.text, 1000 + i);
  }
  cache->limit = 4;
  gs_cache_trim(cache);
  CHECK(access(folders[0].text, F_OK) != 0 && access(copy.text, F_OK) == 0);
  CHECK_INT(scratch->warning_count, 0);
}

static void test_what_others_can_write_is_not_used(gs_cache *cache, scratch *scratch) {
  store(cache, "old");
  const mode_t modes[] = {0770, 0707, 01777};
  for (int i = 0; i < 3; i++) {
    CHECK(chmod(cache->folder.text, modes[i]) == 0);
    CHECK(!holds(cache, "old"));
    check_unusable(cache, scratch, "another user could put code there");
    CHECK(!gs_cache_make_source_folder(cache, "text", &(gs_path){0}));
  }
  CHECK(chmod(cache->folder.text, 0755) == 0);
  CHECK(holds(cache, "old") && !holds(cache, "new"));
  if (geteuid() == 0) {
    CHECK(chown(cache->folder.text, NOBODY, 0) == 0);
    CHECK(!holds(cache, "old"));
    CHECK(chown(cache->folder.text, 0, 0) == 0);
  }
  CHECK(chmod(path_of(scratch, "old").text, 0666) == 0);
  CHECK(!holds(cache, "old"));
  CHECK_CONTAINS(scratch->last_warning.message, "could have been changed by another user");
}

static void test_file_in_the_folders_place(gs_cache *cache, scratch *scratch) {
  scratch_write(cache->folder.text, "", 0);
  check_unusable(cache, scratch, "Not a directory");
}

static void test_read_only_folder(gs_cache *cache, scratch *scratch) {
  // Permissions do not bind root.
  bool is_root = geteuid() == 0;
  if (is_root) CHECK(chown(scratch->folder.text, NOBODY, NOBODY) == 0 && seteuid(NOBODY) == 0);
  store(cache, "old");
  CHECK(chmod(cache->folder.text, S_IRUSR | S_IXUSR) == 0);
  check_unusable(cache, scratch, "Permission denied");
  CHECK(holds(cache, "old"));
  CHECK(chmod(cache->folder.text, S_IRWXU) == 0);
  if (is_root) CHECK(seteuid(0) == 0);
}

static void test_failed_write_leaves_nothing(gs_cache *cache, scratch *scratch) {
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max}) == 0);
  store(cache, "new");
  CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
  check_warned_once(scratch, "File too large");
  CHECK(rmdir(cache->folder.text) == 0);
}

static void test_home_folder(gs_cache *cache, scratch *scratch) {
  CHECK(unsetenv("XDG_CACHE_HOME") == 0 && setenv("HOME", scratch->folder.text, 1) == 0);
  gs_cache_init(cache, scratch_warner(scratch));
  CHECK_STRING(cache->folder.text, scratch_path(scratch, ".cache/gpusim").text);
  test_round_trip(cache, scratch);
  CHECK(unsetenv("HOME") == 0);
  gs_cache_init(cache, scratch_warner(scratch));
  check_unusable(cache, scratch, "neither XDG_CACHE_HOME nor HOME is set");
}

static void test_concurrent_processes(gs_cache *cache, scratch *scratch) {
  enum { PROCESSES = 4, ROUNDS = 300 };
  for (int process = 0; process < PROCESSES; process++) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) continue;
    for (int round = 0; round < ROUNDS; round++) {
      store(cache, "contested");
      CHECK(holds(cache, "contested"));
    }
    CHECK_STRING(scratch->last_warning.message, "");
    _exit(0);
  }
  for (int process = 0; process < PROCESSES; process++) {
    int outcome;
    CHECK(wait(&outcome) > 0);
    CHECK_INT(outcome, 0);
  }
}

static void test_keys_keep_their_parts_apart(void) {
  gs_cache_key first = gs_cache_key_of("ab"), second = gs_cache_key_of("a");
  gs_cache_key_add(&first, "c");
  gs_cache_key_add(&second, "bc");
  CHECK(first.high != second.high && first.low != second.low);
}

static void run_on_empty_cache(void (*test)(gs_cache *cache, scratch *scratch)) {
  scratch scratch;
  gs_cache cache;
  scratch_open(&scratch);
  gs_cache_init(&cache, scratch_warner(&scratch));
  test(&cache, &scratch);
  scratch_close(&scratch);
}

int main(void) {
  test_keys_keep_their_parts_apart();
  run_on_empty_cache(test_round_trip);
  run_on_empty_cache(test_any_damage_is_noticed);
  run_on_empty_cache(test_something_else_in_an_entrys_place);
  run_on_empty_cache(test_least_recently_used_go_first);
  run_on_empty_cache(test_copies_of_sources_go_too);
  run_on_empty_cache(test_what_others_can_write_is_not_used);
  run_on_empty_cache(test_file_in_the_folders_place);
  run_on_empty_cache(test_read_only_folder);
  run_on_empty_cache(test_failed_write_leaves_nothing);
  run_on_empty_cache(test_home_folder);
  run_on_empty_cache(test_concurrent_processes);
  return 0;
}
