// Finds a library of the CUDA Toolkit at run time. The places, in order: the file that its variable
// names, and no other if that is set; the folder that the build saw; the loader's path; the
// toolkits at $CUDA_HOME, $CUDA_PATH and /usr/local/cuda.
#ifndef GS_RUNTIME_CUDA_LIBRARY_H
#define GS_RUNTIME_CUDA_LIBRARY_H

#include "runtime/files.h"
#include "runtime/runtime.h"

typedef struct gs_cuda_library {
  const char *variable, *built_folder; // the second is NULL if the build saw only headers
  const char *names[5];                // the preferred one first, and NULL after the last
} gs_cuda_library;

// Whether the first place to look is where the build saw it, and has it. Loads nothing.
bool gs_cuda_library_is_as_built(const gs_cuda_library *library, gs_path *path);
// A handle for dlsym, and its file. After a failure the status holds only the loader's words.
void *gs_cuda_library_open(const gs_cuda_library *library, gs_path *path, gs_status *status);

#endif
