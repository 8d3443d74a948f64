// A temporary folder and a record of warnings, for tests of the runtime.
#ifndef GS_TESTS_UNIT_SCRATCH_H
#define GS_TESTS_UNIT_SCRATCH_H

#include "runtime/files.h"
#include "runtime/runtime.h"
#include "tests/unit/check.h"

#include <ftw.h>
#include <sys/stat.h>

typedef struct scratch {
  gs_path folder;
  int warning_count;
  gs_status last_warning;
} scratch;

// Points XDG_CACHE_HOME at a new folder, whose name has a space and an accent.
static inline void scratch_open(scratch *scratch) {
  *scratch = (struct scratch){0};
  CHECK(gs_path_join(&scratch->folder, P_tmpdir, "gpusim tést XXXXXX"));
  CHECK(mkdtemp(scratch->folder.text));
  CHECK(setenv("XDG_CACHE_HOME", scratch->folder.text, 1) == 0);
}

static inline gs_path scratch_path(const scratch *scratch, const char *name) {
  gs_path path;
  CHECK(gs_path_join(&path, scratch->folder.text, name));
  return path;
}

static inline void scratch_write(const char *path, const void *data, size_t size) {
  FILE *file = fopen(path, "wb");
  CHECK(file);
  CHECK(fwrite(data, 1, size, file) == size);
  CHECK(fclose(file) == 0);
}

static inline void scratch_record_warning(void *data, const char *message) {
  scratch *scratch = data;
  scratch->warning_count++;
  snprintf(scratch->last_warning.message, sizeof scratch->last_warning.message, "%s", message);
}

static inline gs_warner scratch_warner(scratch *scratch) {
  return (gs_warner){scratch_record_warning, scratch};
}

static inline int scratch_remove(const char *path, const struct stat *facts, int type,
                                 struct FTW *walk) {
  (void)facts, (void)type, (void)walk;
  return remove(path);
}

static inline void scratch_close(scratch *scratch) {
  CHECK(nftw(scratch->folder.text, scratch_remove, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

#endif
