#include "runtime/cuda_library.h"

#include "runtime/status.h"
#include "runtime/symbols.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *setting(const char *variable) {
  const char *value = getenv(variable);
  return value && *value ? value : NULL;
}

bool gs_cuda_library_is_as_built(const gs_cuda_library *library, gs_path *path) {
  return !setting(library->variable) && library->built_folder &&
         gs_path_join(path, library->built_folder, library->names[0]) &&
         access(path->text, R_OK) == 0;
}

// The first failure is the one to tell.
static void *try_file(const char *file, gs_status *status) {
  void *handle = dlopen(file, GS_OPEN_FOR_GOOD);
  if (!handle && !*status->message) gs_status_set(status, "%s", dlerror());
  return handle;
}

// Without a folder, the loader searches.
static void *try_folder(const gs_cuda_library *library, const char *folder, gs_status *status) {
  void *handle = NULL;
  for (const char *const *name = library->names; *name && !handle; name++) {
    gs_path path;
    if (!folder || gs_path_join(&path, folder, *name))
      handle = try_file(folder ? path.text : *name, status);
  }
  return handle;
}

static void *search(const gs_cuda_library *library, gs_status *status) {
  if (setting(library->variable)) return try_file(setting(library->variable), status);
  void *handle = try_folder(library, library->built_folder, status);
  if (!handle) handle = try_folder(library, NULL, status);
  const char *toolkits[] = {setting("CUDA_HOME"), setting("CUDA_PATH"), "/usr/local/cuda"};
  const char *subfolders[] = {"lib64", "lib"};
  for (int i = 0; i < GS_COUNT(toolkits); i++) {
    for (int j = 0; j < GS_COUNT(subfolders) && toolkits[i] && !handle; j++) {
      gs_path folder;
      if (gs_path_join(&folder, toolkits[i], subfolders[j]))
        handle = try_folder(library, folder.text, status);
    }
  }
  return handle;
}

void *gs_cuda_library_open(const gs_cuda_library *library, gs_path *path, gs_status *status) {
  *status->message = '\0';
  void *handle = search(library, status);
  struct link_map *loaded;
  if (!handle) return NULL;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0) {
    gs_status_set(status, "%s", dlerror());
    return NULL;
  }
  snprintf(path->text, sizeof path->text, "%s", loaded->l_name);
  return handle;
}
