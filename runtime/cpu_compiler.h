// The system's C compiler: $CC, or else cc.
#ifndef GS_RUNTIME_CPU_COMPILER_H
#define GS_RUNTIME_CPU_COMPILER_H

#include "runtime/cache.h"

// Adds the compiler and its options to `key`, without running it.
bool gs_cpu_compiler_identify(gs_unit unit, gs_cache_key *key, gs_status *status);
// Makes a shared library for this machine's processor.
bool gs_cpu_compile(gs_unit unit, gs_warner warner, gs_bytes *library, gs_status *status);

#endif
