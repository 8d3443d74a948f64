// Replays the fuzzers' seeds and findings. Those whose name starts with "bad" must be refused, the
// others accepted, and every prefix of each must do no harm.
#include "runtime/files.h"
#include "tests/fuzz/targets.h"

#include <glob.h>
#include <unistd.h>

typedef bool target(const char *text, size_t length);

static void replay(const char *folder, target *judge, target *other) {
  gs_context context = {0};
  glob_t found;
  CHECK(glob(gs_format(&context, "%s/*", folder), 0, NULL, &found) == 0);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *path = found.gl_pathv[i];
    gs_bytes input;
    CHECK(gs_file_read(path, &input));
    CHECK_THAT(judge(input.data, input.size) == !strstr(path, "/bad"), "%s", path);
    for (size_t length = input.size + 1; length-- > 0;) {
      input.data[length] = '\0';
      judge(input.data, length);
      if (other) other(input.data, length);
    }
    free(input.data);
  }
  globfree(&found);
  gs_context_free(&context);
}

int main(void) {
  const char *root = getenv("GPUSIM_SOURCE_DIR");
  CHECK(root && chdir(root) == 0);
  replay("tests/fuzz/corpus/lua", fuzz_parser, fuzz_lexer);
  replay("tests/fuzz/corpus/npy", fuzz_npy, NULL);
  return 0;
}
