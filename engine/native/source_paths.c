#include "engine/native/source_paths.h"

#include "codegen/emit/line_info.h"
#include "codegen/ir/names.h"
#include "runtime/cache.h"
#include "support/output_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 100 };

static bool is_suitable(const char *path) {
  while (gs_suits_line_info(*path)) path++;
  return !*path;
}

static const char *plain_name(gs_context *context, const char *path) {
  const char *slash = strrchr(path, '/');
  char *name = gs_format(context, "%.*s", LONGEST_NAME, slash ? slash + 1 : path);
  for (char *c = name; *c; c++)
    if (!gs_suits_line_info(*c) || (c == name && *c == '.')) *c = '_';
  return *name ? name : "_";
}

// A copy's folder is named after its text, so that an old profile still finds what it measured.
static const char *path_for_copy(gs_context *context, const char *name, const char *text) {
  gs_cache cache;
  gs_cache_init(&cache, (gs_warner){0});
  gs_path folder, absolute;
  bool is_usable = gs_cache_make_source_folder(&cache, text, &folder) &&
                   realpath(folder.text, absolute.text) && is_suitable(absolute.text);
  return is_usable ? gs_format(context, "%s/%s", absolute.text, name) : name;
}

// Like the kernel cache, a copy is a convenience: the lines are right without it.
static void store_copy(const char *path, const char *text) {
  if (path[0] == '/') gs_output_file_write_text(path, text);
}

static const char *path_of_source(void *context, const gs_source *source) {
  gs_path real;
  struct stat facts;
  if (!gs_is_library(source) && realpath(source->name, real.text) && is_suitable(real.text) &&
      stat(real.text, &facts) == 0 && S_ISREG(facts.st_mode))
    return gs_format(context, "%s", real.text);
  const char *path = path_for_copy(context, plain_name(context, source->name), source->text);
  store_copy(path, source->text);
  return path;
}

const char *gs_with_source_paths(gs_program *program, const char *code) {
  gs_context *context = program->context;
  const char *name = gs_format(context, "%s.cu", gs_kernel_name(program));
  gs_line_paths paths = {path_of_source, context, path_for_copy(context, name, code)};
  const char *located = gs_add_line_info(program, code, paths);
  store_copy(paths.own, located);
  gs_cache cache;
  gs_cache_init(&cache, (gs_warner){0});
  gs_cache_trim(&cache);
  return located;
}
