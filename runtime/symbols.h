// Tables of functions from a library that is opened at run time. A list of X(name) expands into
// both the table's fields and their look-ups. Names are expanded first, because CUDA's headers
// define cuMemAlloc as cuMemAlloc_v2, and so on.
#ifndef GS_RUNTIME_SYMBOLS_H
#define GS_RUNTIME_SYMBOLS_H

#include <dlfcn.h>

// CUDA's libraries run threads and exit handlers of their own, so they are never unmapped.
#define GS_OPEN_FOR_GOOD (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)

#define GS_QUOTE(name) #name
#define GS_SYMBOL_FIELD(name) __typeof__(name) *(name);
// For a function with the variables `table` and `missing`; `table->library` is the open library.
#define GS_SYMBOL_LOOKUP(name)                                                                     \
  table->name = (__typeof__(name) *)gs_symbol_find(table->library, GS_QUOTE(name), &missing);

static inline void *gs_symbol_find(void *library, const char *name, const char **missing) {
  void *symbol = dlsym(library, name);
  if (!symbol) *missing = name;
  return symbol;
}

#endif
