// Gives a kernel's line information files that a profiler can open. What is not on disk, or lies
// under a path that NVIDIA's tools would garble, is copied to the cache's folder `sources`.
#ifndef GS_ENGINE_NATIVE_SOURCE_PATHS_H
#define GS_ENGINE_NATIVE_SOURCE_PATHS_H

#include "codegen/ir/ir.h"

// `code` with #line directives. Where no copy can be made, these have just the file's name.
const char *gs_with_source_paths(gs_program *program, const char *code);

#endif
